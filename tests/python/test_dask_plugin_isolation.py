"""Dask tasks whose kernels run in runner processes."""

import contextlib
import functools
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numba
import numpy as np
import psutil
import pytest
from dask_rig import local_cluster
from waiting import wait_until

import kernelcast as kc
import kernelcast.dask

CRASH = "#include <signal.h>\nint crash(int x) { if (x) raise(SIGSEGV); return 7; }"
PID = "#include <unistd.h>\nint pid(void) { return getpid(); }"


@pytest.fixture(scope="module")
def cluster(cache_dir):
    with local_cluster(n_workers=1) as client:
        kernelcast.dask.install(client)
        kernelcast.dask.install(client, isolate=True)
        yield client


def in_a_thread(kernel, x):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(kernel, x).result()


async def on_the_loop(kernel, x):
    return kernel(x)


def made_in_the_task(_, x):
    return kc.compile(CRASH)(x)


def derived(kernel, x):
    return kernel.bind(x=x).options(priority=1)()


def helpers_of(pid):
    helpers = []
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if "kernelcast" in child.name():
                helpers.append(child)
    return helpers


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("wrapper", [None, in_a_thread, on_the_loop, made_in_the_task, derived])
def test_a_crash_fails_one_task_however_the_kernel_is_called(cluster, wrapper):
    crash = kc.compile(CRASH)
    task = crash if wrapper is None else functools.partial(wrapper, crash)
    processes = cluster.run(os.getpid)
    with pytest.raises(kc.KernelCrashed, match="SIGSEGV"):
        cluster.submit(task, 1).result()
    assert cluster.submit(task, 0).result() == 7
    assert cluster.run(os.getpid) == processes


def test_a_timeout_stops_a_kernel(cluster):
    nap = kc.compile("#include <unistd.h>\nvoid nap(void) { sleep(600); }")
    with pytest.raises(kc.TaskTimeout):
        cluster.submit(nap.options(timeout=0.05, threads=64)).result(timeout=120)


def test_results_are_those_of_a_call_in_the_process(cluster, written):
    @kc.kernel
    @numba.guvectorize(["void(f8[:], f8[:])"], "(n)->(n)")
    def running(x, out):
        out[0] = x[0]
        for i in range(1, len(x)):
            out[i] = out[i - 1] + x[i]

    @kc.kernel
    def halves(pair, scale=2):
        if pair[0] < 0:
            raise ValueError("negative")
        return pair[0] / scale, (pair[1], "text")

    def fill(x):
        out = np.empty_like(x)
        running(x, out=out)
        result = running(x)
        result += out
        return result

    before = kernelcast.dask.status(cluster)["workers"][0]["compilations"]
    x = np.arange(400_000.0).reshape(4, -1)
    lazy = running(da.from_array(x, chunks=(2, -1)))
    np.testing.assert_array_equal(lazy.compute(scheduler=cluster), x.cumsum(-1))
    np.testing.assert_array_equal(cluster.submit(fill, x[:2]).result(), 2 * x[:2].cumsum(-1))
    assert written(".native", running.id) == 1
    assert kernelcast.dask.status(cluster)["workers"][0]["compilations"] == before + 1

    assert cluster.submit(halves, (1, 2)).result() == (0.5, (2, "text"))
    with pytest.raises(ValueError, match="negative"):
        cluster.submit(halves, (-1, 2)).result()


def test_only_an_explicit_setting_changes_it(cluster):
    pid = kc.compile(PID)
    (worker,) = cluster.run(os.getpid).values()
    in_worker = []
    for setting in ({}, {"isolate": False}, {}, {"isolate": True}):
        kernelcast.dask.install(cluster, **setting)
        in_worker.append(cluster.submit(pid, pure=False).result() == worker)
    assert in_worker == [False, True, True, False]
    assert pid() == os.getpid()


@pytest.mark.parametrize("killed", [True, False])
def test_nothing_outlives_the_worker_and_its_successor_isolates(cluster, killed):
    pid = kc.compile(PID)
    runner = cluster.submit(pid, pure=False).result()
    (worker,) = cluster.run(os.getpid).values()
    helpers = helpers_of(worker)
    assert runner in [helper.pid for helper in helpers]
    if killed:
        (address,) = cluster.nthreads()
        os.kill(worker, signal.SIGKILL)
        wait_until(lambda: set(cluster.nthreads()) - {address}, 120)
    else:
        cluster.restart(timeout=120)
    wait_until(lambda: all(map(has_ended, helpers)))
    assert cluster.submit(pid, pure=False).result() not in cluster.run(os.getpid).values()


def test_workers_in_the_programs_own_process_isolate_only_their_tasks():
    pid = kc.compile(PID)
    with local_cluster(processes=False, protocol="tcp://", n_workers=1) as client:
        kernelcast.dask.install(client, isolate=True)
        runner = psutil.Process(client.submit(pid).result())
        assert runner.pid != os.getpid() == pid()
        assert kernelcast.dask.status(client)["workers"][0]["tasks_done"] == 1
    wait_until(lambda: has_ended(runner))
