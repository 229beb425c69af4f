"""Starts the built programs, and sees that they end."""

import subprocess
from pathlib import Path

from waiting import wait_until

PROGRAMS = Path(__file__).parents[2] / "build" / "bin"


class Programs:
    """Those of one cluster, with its state in `folder`. They are killed as the `with` ends."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.state = self.folder / "state"
        self.file = self.state / "cluster.json"
        self.scheduler = None
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in reversed(self.started):
            with program:  # Closes its pipes, and waits for it.
                program.kill()

    def start(self, program, *arguments, **options):
        self.started.append(subprocess.Popen([PROGRAMS / program, *arguments], **options))
        return self.started[-1]

    def start_scheduler(self, *flags, may_fail=False, **options):
        """Returns it once it is ready, or with `may_fail` once it has ended instead."""
        self.file.unlink(missing_ok=True)
        flags = ["--state-dir", self.state, *flags]
        self.scheduler = self.start("kernelcast-scheduler", *flags, **options)
        wait_until(lambda: self.file.exists() or self.scheduler.poll() is not None)
        assert may_fail or self.file.exists(), "the scheduler ended as it started"
        return self.scheduler

    def stop_scheduler(self, signal):
        """Returns its exit status."""
        self.scheduler.send_signal(signal)
        return self.scheduler.wait(60)


def has_ended(pid):
    """Of any process. One that nobody has waited for yet counts."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True
