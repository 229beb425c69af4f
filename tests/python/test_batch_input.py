"""What `kernelcast slurm` refuses, and what a worker makes of an allocation. No Slurm is needed."""

import os

import pytest
from command_rig import Desk

MOST_SLOTS = len(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with Desk(tmp_path_factory.mktemp("desk")) as started:
        started.environment["PATH"] = ""
        started.start_scheduler()
        yield started


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-- -N 2", "--nodes can't be"),
        ("-- -HN1-4", "1-4"),
        ("-- --nodes=3", "--max-workers"),
        ("-- --arr=1-9", "--array"),
        ("-- --wrap true", "--wrap"),
        ("-- -W", "--foreground"),
        ("--max-workers 2 -- --help", "submit nothing"),
        ("-- -M other", "SLURM_CLUSTERS"),
        ("-- -c 2 job.sh", '"job.sh" is no option'),
        ("-- -c 2 : -c 4", '":" is no option'),
        ("--workers 2 --idle-timeout 5", "--max-workers"),
        ("--max-workers 2 --idle-timeout soon", "--idle-timeout"),
        ("--workers 2 --max-workers 3", "--max-workers"),
        ("--workers 0", "workers"),
        ("--worker-option=--name=a", "--name"),
        ("-- -N1 --wait-all-nodes=1 -pNa", "Slurm's commands in its PATH"),
    ],
)
def test_what_cannot_work_is_refused_at_once(desk, words, complaint):
    done = desk.kernelcast("slurm", "start", *words.split())
    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.parametrize("action", ["start", "list", "stop"])
def test_a_cluster_that_is_not_there_is_unreachable(desk, action):
    assert desk.kernelcast("slurm", action, "--cluster", "absent.json").returncode == 3
    assert not (desk.folder / "absent.slurm").exists()


@pytest.mark.parametrize(
    ("allocation", "slots", "mebibytes"),
    [
        ({"CPUS_ON_NODE": 1, "MEM_PER_NODE": 512}, 1, 256),
        ({"CPUS_ON_NODE": 2, "CPUS_PER_TASK": 1, "MEM_PER_CPU": 200}, 1, 100),
        ({"CPUS_ON_NODE": 2, "MEM_PER_CPU": 200, "MEM_PER_NODE": 0}, min(2, MOST_SLOTS), 200),
        ({"CPUS_ON_NODE": 4, "STEP_TASKS_PER_NODE": "4(x2)", "MEM_PER_NODE": 800}, 1, 100),
    ],
)
def test_a_worker_takes_slots_and_memory_from_its_allocation(desk, allocation, slots, mebibytes):
    variables = {f"SLURM_{name}": value for name, value in allocation.items()}
    done = desk.run("kernelcast-worker", "--idle-timeout", "0.1", **variables)
    assert done.returncode == 0
    assert f"with {slots} slots and {mebibytes} MiB for large values" in done.stderr


def test_a_worker_refuses_an_idle_timeout_that_is_no_time(desk):
    done = desk.run("kernelcast-worker", "--idle-timeout", "0")
    assert (done.returncode, "--idle-timeout" in done.stderr) == (2, True)
