"""A scheduler that ends on SIGUSR1 leaves its workers, clients and jobs to the next one."""

import signal

import pytest
from dashboard_rig import Cluster
from waiting import wait_until

import kernelcast as kc


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        yield made


def held_kernel(folder):
    """Gives its source file, a file that it makes as it starts, and one that it waits for."""
    source, runs, gate = folder / "held.c", folder / "runs", folder / "gate"
    source.write_text(f"""
        #include <stdio.h>
        #include <unistd.h>
        long held(long x) {{
          fclose(fopen("{runs}", "w"));
          while (access("{gate}", F_OK) != 0) usleep(1000);
          return x;
        }}""")
    return source, runs, gate


@pytest.mark.parametrize("flags", [(), ("--listen", "127.0.0.1:0", "--http", "0")])
def test_a_worker_and_a_client_carry_on_after_the_scheduler_steps_aside(cluster, flags):
    source, runs, gate = held_kernel(cluster.folder)
    held, twice = kc.load(source), kc.compile("long twice(long x) { return 2 * x; }")
    cluster.start_scheduler(*flags)
    worker = cluster.start_worker("a")
    with kc.Client(cluster.file) as client:
        assert client.submit(twice, 1).result(60) == 2
        running = client.submit(held, 4)
        wait_until(runs.exists)
        assert cluster.stop_scheduler(signal.SIGUSR1) == 0
        meanwhile = client.submit(twice, running)
        cluster.start_scheduler(*flags)
        gate.touch()
        assert (running.result(60), meanwhile.result(60)) == (4, 8)
    assert worker.poll() is None
    assert cluster.stop_scheduler(signal.SIGTERM) == 0
    assert worker.wait(60) == 0


def test_a_detached_job_carries_on_after_the_scheduler_steps_aside(cluster):
    source, runs, gate = held_kernel(cluster.folder)
    table, results = cluster.folder / "table.csv", cluster.folder / "results.csv"
    table.write_text("x\n1\n2\n3\n")
    cluster.start_scheduler()
    cluster.start_worker("a")
    job = cluster.kernelcast("map", source, table, "--detach").strip()
    wait_until(runs.exists)
    assert cluster.stop_scheduler(signal.SIGUSR1) == 0
    cluster.start_scheduler()
    gate.touch()
    cluster.kernelcast("jobs", "wait", job, "-o", results)
    assert [line.split(",")[:2] for line in results.read_text().split()[1:]] == [
        [x, x] for x in "123"
    ]
