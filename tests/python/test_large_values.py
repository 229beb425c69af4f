"""Values that travel apart from messages: in shared memory, and between processes as if hosts."""

import asyncio
import contextlib
import os
import queue
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from programs import PROGRAMS
from waiting import wait_until

import kernelcast as kc

COUNT = 1 << 20
SIZE_BYTES = 8 * COUNT


@kc.kernel
def filled(value):
    return np.full(COUNT, value)


@kc.kernel
def total(x):
    return x.sum()


@contextlib.contextmanager
def program(name, host, *arguments):
    path = PROGRAMS / f"kernelcast-{name}"
    process = subprocess.Popen([path, *arguments], env=os.environ | {"KERNELCAST_HOST_ID": host})
    try:
        yield process
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """A client of two workers, and their processes. No two of them can share memory."""
    folder = tmp_path_factory.mktemp("hosts")
    file = folder / "cluster.json"
    with contextlib.ExitStack() as stack:
        stack.enter_context(
            program("scheduler", "head", "--state-dir", folder, "--listen", "127.0.0.1:0")
        )
        wait_until(file.exists)
        workers = [
            stack.enter_context(
                program("worker", name, "--cluster", file, "--slots", "1", "--name", name)
            )
            for name in "ab"
        ]
        client = stack.enter_context(kc.Client(file))
        wait_until(lambda: len(client.status()["workers"]) == 2)
        yield client, workers


@pytest.fixture(params=["one host", "several hosts"])
def cluster(request, client):
    return client if request.param == "one host" else request.getfixturevalue("hosts")[0]


def counted(client, what):
    status = client.status()
    return sum(process["values"][what] for process in (status, *status["workers"]))


def test_every_way_to_read_a_result_fetches_it(cluster):
    async def awaited():
        return await asyncio.gather(cluster.submit(filled, 2.0), cluster.submit(filled, 3.0))

    called = queue.Queue()
    cluster.submit(filled, 4.0).add_done_callback(lambda future: called.put(future.result()))
    results = [
        cluster.submit(filled, 1.0).result(60),
        *asyncio.run(awaited()),
        called.get(timeout=60),
        cluster.submit(filled, 5.0).result(progress=True),
        *cluster.gather([cluster.submit(filled, float(i)) for i in range(6, 26)], 60),
    ]
    assert [each.sum() / COUNT for each in results] == list(range(1, 26))


def test_changing_a_result_never_reaches_a_task(cluster):
    for future in (
        cluster.submit(filled, 1.0),
        cluster.submit(lambda: np.ones(10_000)),
        cluster.map(lambda x: x, np.ones(20_000)),
    ):
        result = future.result()
        result[:] = 2
        assert cluster.submit(total, future).result() == len(result)
        assert future.result() is result
        assert result[0] == 2


def test_results_are_mapped_keep_no_descriptor_and_outlive_their_client():
    with kc.Client(slots=1) as client:
        results = client.gather([client.submit(filled, float(i)) for i in range(3)])
        before = len(os.listdir("/proc/self/fd"))
        futures = [client.submit(lambda i: np.full(20_000, i), i) for i in range(100)]
        assert [each[0] for each in client.gather(futures)] == list(range(100))
        wait_until(lambda: len(os.listdir("/proc/self/fd")) < before + 10)
        unread = client.submit(filled, 9.0)
        assert unread.exception() is None
    spans = [
        line.split()[0].split("-")
        for line in Path("/proc/self/maps").read_text().splitlines()
        if "memfd:" in line
    ]
    assert any(int(start, 16) <= results[1].ctypes.data < int(end, 16) for start, end in spans)
    results[1] += 1
    assert [each[-1] for each in results] == [0, 2, 2]
    assert unread.result()[-1] == 9


def test_intermediate_results_and_unread_ones_stay_on_the_workers(hosts):
    client, _ = hosts
    sent, received = counted(client, "sent_bytes"), counted(client, "received_bytes")
    first = client.submit(filled, 1.0)
    second = client.submit(lambda x: x + 1, first)
    assert client.submit(total, second).result() == 2 * COUNT
    assert first.exception() is None
    assert second.done()
    assert second.timing.run > 0

    def to_client():
        return counted(client, "sent_bytes") - sent - (counted(client, "received_bytes") - received)

    assert to_client() < SIZE_BYTES / 2
    second.result()
    wait_until(lambda: to_client() >= SIZE_BYTES)


def test_a_put_value_reaches_each_host_once_and_is_freed_with_its_handle(hosts):
    client, _ = hosts
    received = counted(client, "received_bytes")
    handle = client.put(np.ones(COUNT))
    assert client.gather([client.submit(total, handle) for _ in range(100)]) == [COUNT] * 100
    assert 2 * SIZE_BYTES <= counted(client, "received_bytes") - received < 3.5 * SIZE_BYTES
    assert client.status()["values"]["memory_bytes"] >= SIZE_BYTES
    del handle
    wait_until(lambda: counted(client, "memory_bytes") == 0)


def test_a_tree_of_large_values_spans_hosts(hosts):
    client, _ = hosts
    summed = client.reduce(lambda a, b: a + b, [client.submit(filled, float(i)) for i in range(9)])
    assert (summed.result() == 36).all()


def test_a_fetch_heeds_timeouts_and_signals_and_leaves_the_event_loop_running(hosts):
    client, workers = hosts
    future = client.submit(filled, 1.0)
    assert future.exception() is None

    async def awaited():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(future, 0.05)

    former = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for worker in workers:
            worker.send_signal(signal.SIGSTOP)
            os.waitpid(worker.pid, os.WUNTRACED)
        for wait in (future.result, lambda timeout: client.gather([future], timeout)):
            with pytest.raises(TimeoutError, match="filled: its result was still on its way"):
                wait(0.05)
        asyncio.run(awaited())
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        with pytest.raises(KeyboardInterrupt):
            future.result()
    finally:
        signal.signal(signal.SIGALRM, former)
        for worker in workers:
            worker.send_signal(signal.SIGCONT)
    assert future.result(60).sum() == COUNT


def test_a_worker_spills_beyond_its_memory():
    with kc.Client(slots=1, memory="20M") as client:
        futures = [client.submit(filled, float(i)) for i in range(8)]
        assert all(future.exception() is None for future in futures)
        wait_until(lambda: counted(client, "memory_bytes") <= 20 << 20)
        assert counted(client, "spilled_bytes") >= 5 * SIZE_BYTES
        assert [each[-1] for each in client.gather(futures)] == list(range(8))


@pytest.mark.parametrize("memory", ["much", "", 0, -1, 1.5, True, 2**70])
def test_memory_must_be_a_size(memory):
    with pytest.raises(kc.ArgumentError, match="memory"):
        kc.Client(memory=memory)
