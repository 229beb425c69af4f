"""A scheduler beside a private Slurm, and kernels that can be held still and counted."""

import json
from contextlib import contextmanager

from command_rig import Desk
from waiting import wait_until

import kernelcast as kc

LARGE = 100_000  # So many numbers make a result that stays on its worker.

HELD = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void held(const char *gate, long n, long *y) {
  char open_gate[4096];
  snprintf(open_gate, sizeof open_gate, "%s.open", gate);
  int tally = open(gate, O_WRONLY | O_APPEND | O_CREAT, 0600);
  if (write(tally, ".", 1) != 1) abort();
  close(tally);
  while (access(open_gate, F_OK) != 0) usleep(10000);
  for (long i = 0; i < n; ++i) y[i] = i;
}
"""


class Gate:
    """Holds the tasks that it submits, and counts their runs."""

    def __init__(self, client, path):
        self.client, self.path = client, path
        self.kernel = kc.compile(HELD, language="c", shapes="out y[n]")

    def submit(self, count=1):
        return self.client.submit(self.kernel, str(self.path), count)

    def runs(self):
        return self.path.stat().st_size if self.path.exists() else 0

    def open(self):
        self.path.with_suffix(".open").touch()


class Site(Desk):
    def __init__(self, slurm, folder):
        super().__init__(folder)
        self.slurm = slurm
        self.environment["SLURM_CONF"] = slurm.environment["SLURM_CONF"]

    def ask(self, *arguments, **variables):
        done = self.kernelcast("slurm", arguments[0], "--json", *arguments[1:], **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def workers(self):
        status = json.loads(self.kernelcast("status", "--json").stdout)
        return {worker["name"]: worker["slots"] for worker in status["workers"]}

    def await_keeper(self, state):
        wait_until(lambda: self.ask("list")["keeper"]["state"] == state, 180)

    def log_of(self, job):
        return (self.file.with_suffix(".slurm") / "logs" / f"{job}.log").read_text()


@contextmanager
def site_in(slurm, folder):
    folder.mkdir(exist_ok=True)
    with Site(slurm, folder) as site:
        site.start_scheduler("--listen", "127.0.0.1:0")
        try:
            yield site
        finally:
            print(site.kernelcast("slurm", "list").stdout)
            site.kernelcast("slurm", "stop")
            slurm.cancel_all()
            for log in sorted(site.file.with_suffix(".slurm").rglob("*.log")):
                print(f"{log.name}:", log.read_text())
