"""A client whose scheduler or worker is killed."""

import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from programs import Programs
from waiting import wait_until

import kernelcast as kc


class Cluster(Programs):
    def start_worker(self):
        self.worker = self.start("kernelcast-worker", "--cluster", self.file, "--slots", "1")


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        made.start_scheduler()
        made.start_worker()
        yield made


@pytest.fixture(scope="module")
def advance():
    return kc.compile(
        "void advance(const double *x, long n, double *y) { while (n--) y[n] = x[n] + 1; }",
        language="c",
        shapes="x[n] out y[n]",
    )


@pytest.fixture(scope="module")
def twice():
    return kc.compile("long twice(long x) { return 2 * x; }", language="c")


def test_a_graph_and_its_put_carry_on_after_a_restart(cluster, advance):
    numbers = np.arange(100_000.0)
    with kc.Client(cluster.file) as client:
        handle = client.put(numbers)
        before = client.submit(advance, handle)
        wait_until(before.done)
        cluster.stop_scheduler(signal.SIGKILL)
        meanwhile = client.submit(advance, before)
        cluster.start_scheduler()
        assert np.array_equal(meanwhile.result(60), numbers + 2)
        assert np.array_equal(client.submit(advance, handle).result(60), numbers + 1)


def test_imap_carries_on_after_a_restart(cluster, twice):
    with kc.Client(cluster.file) as client:
        results = []
        for result in client.imap(twice, iter(range(100_000))):
            results.append(result)
            if result == 20:
                cluster.stop_scheduler(signal.SIGKILL)
                cluster.start_scheduler()
        assert results == list(range(0, 200_000, 2))


def test_a_result_that_went_with_its_worker_is_made_again(cluster, advance):
    with kc.Client(cluster.file) as client:
        value = client.put(np.zeros(100_000))
        for _ in range(20):
            value = client.submit(advance, value)
        wait_until(value.done)
        cluster.worker.kill()
        cluster.worker.wait()
        cluster.start_worker()
        assert np.array_equal(value.result(60), np.full(100_000, 20.0))


HOLD = """
#include <stdio.h>
#include <unistd.h>

long hold(const char *path) {
  char note[32];
  snprintf(note, sizeof note, "%d", getpid());
  if (symlink(note, path) != 0) return 7;
  for (;;) pause();
}
"""


def runner_at(path):
    """The process in which `hold` waits, as it does the first time that it gets a path."""
    wait_until(path.is_symlink)
    return int(path.readlink().name)


def test_a_dead_clients_task_is_cancelled_though_a_forked_child_lives(cluster, twice, tmp_path):
    code = """if True:
        import os, sys
        import kernelcast as kc

        client = kc.Client(sys.argv[1])
        future = client.submit(kc.compile(sys.argv[2], language="c"), sys.argv[3])
        if os.fork() == 0:
            print("forked", flush=True)
        sys.stdin.read()
        os._exit(0)
        """
    command = [sys.executable, "-c", code, cluster.file, HOLD, tmp_path / "runner"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"forked\n"
        runner_at(tmp_path / "runner")
        parent.kill()
        with kc.Client(cluster.file) as client:
            assert client.submit(twice, 1).result(60) == 2


def test_a_task_is_handed_back_when_sigterm_reaches_its_runner_first(cluster, tmp_path):
    with kc.Client(cluster.file) as client:
        future = client.submit(kc.compile(HOLD, language="c"), str(tmp_path / "runner"))
        runner = runner_at(tmp_path / "runner")
        began = time.monotonic()
        os.kill(runner, signal.SIGTERM)
        time.sleep(0.05)
        cluster.worker.terminate()
        cluster.worker.wait(60)
        was_in_time = time.monotonic() - began < 1
        cluster.start_worker()
        # On a machine so loaded that the runner's patience ran out, the crash is the right answer.
        assert (future.exception(60) and not was_in_time) or future.result() == 7


def test_sigterm_to_a_runner_alone_fails_its_task(cluster, tmp_path):
    with kc.Client(cluster.file) as client:
        future = client.submit(kc.compile(HOLD, language="c"), str(tmp_path / "runner"))
        os.kill(runner_at(tmp_path / "runner"), signal.SIGTERM)
        with pytest.raises(kc.KernelCrashed, match="SIGTERM"):
            future.result(60)


def test_futures_fail_once_the_scheduler_has_stayed_away(cluster, twice):
    cluster.worker.kill()
    with kc.Client(cluster.file, reconnect_timeout=0.5) as client:
        future = client.submit(twice, 1)
        cluster.stop_scheduler(signal.SIGKILL)
        with pytest.raises(kc.ClusterError, match=r"within 0\.5 s.*reconnect_timeout"):
            future.result(60)


def test_closing_ends_a_wait_for_a_scheduler_that_is_away(cluster, twice):
    cluster.worker.kill()
    client = kc.Client(cluster.file, reconnect_timeout=3600)
    future = client.submit(twice, 1)
    cluster.stop_scheduler(signal.SIGKILL)
    threading.Timer(0.1, client.close).start()
    with pytest.raises(kc.Cancelled):
        future.result(60)


def test_ctrl_c_ends_a_program_whose_scheduler_is_away(cluster, run_python):
    printed = run_python(
        """
        import os, signal, sys, threading
        import kernelcast as kc

        signal.signal(signal.SIGINT, signal.default_int_handler)
        client = kc.Client(sys.argv[1], reconnect_timeout=3600)
        os.kill(int(sys.argv[2]), signal.SIGKILL)
        try:
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            while True:
                client.status()
        except KeyboardInterrupt:
            print("interrupted")
        """,
        cluster.file,
        cluster.scheduler.pid,
    )
    assert printed == "interrupted"


@pytest.mark.parametrize("given", [-1, float("nan"), float("inf"), "5", True])
def test_a_reconnect_timeout_must_be_a_number_of_seconds(cluster, given):
    with pytest.raises(kc.ArgumentError, match=r"reconnect_timeout .*number of seconds"):
        kc.Client(cluster.file, reconnect_timeout=given)
