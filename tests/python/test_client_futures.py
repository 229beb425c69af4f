"""The ways in which a future ends, and those of waiting for it."""

import asyncio
import gc
import queue
import sys
import threading
import weakref

import numpy as np
import pytest
from waiting import wait_until

import kernelcast as kc


@pytest.fixture(scope="module")
def moody():
    """Returns its argument, unless that is one of the negative numbers that make it misbehave."""
    return kc.compile(
        r"""#include <cstdio>
            #include <stdexcept>
            int moody(int x) {
              if (x < 0) std::printf("got %d\xff\n", x);
              if (x == -1) throw std::domain_error("no way");
              if (x == -2) *static_cast<volatile int*>(nullptr) = 1;
              for (volatile int forever = x; forever == -3;) {}
              return x;
            }""",
        language="cpp",
    )


@pytest.fixture
def gate(client, tmp_path):
    """`gate.submit()` starts a task that returns 7 once `gate.open()` is called."""
    kernel = kc.compile(
        """#include <unistd.h>
           int gate(const char *path) { while (access(path, F_OK)) usleep(1000); return 7; }""",
        language="c",
    )

    class Gate:
        open = (tmp_path / "open").touch

        def submit(self):
            return client.submit(kernel, str(tmp_path / "open"))

    yield Gate()
    Gate.open()


def unfinished(client):
    tasks = client.status()["tasks"]
    return tasks["waiting"] + tasks["running"]


def test_a_wait_that_times_out_leaves_the_task_running(client, gate):
    future = gate.submit()
    waits = [
        future.result,
        future.exception,
        lambda timeout: client.gather([future], timeout),
        lambda timeout: client.gather([future], timeout, progress=True),
        lambda timeout: future.result(timeout, progress=True),
        lambda timeout: list(kc.as_completed([future], timeout)),
    ]
    for wait in waits:
        for timeout in (0, -1, 0.06):
            with pytest.raises(TimeoutError) as raised:
                wait(timeout)
            assert type(raised.value) is TimeoutError
    assert not future.done()
    assert repr(future) == "<Future of gate: pending>"
    gate.open()
    assert future.result(float("inf")) == 7
    assert repr(future) == "<Future of gate: done>"


def test_each_failure_has_its_own_error(client, moody):
    for kernel, x, kind in [
        (moody, -1, kc.KernelError),
        (moody, -2, kc.KernelCrashed),
        (moody.options(timeout=0.05), -3, kc.TaskTimeout),
    ]:
        future = client.submit(kernel, x)
        with pytest.raises(kind, match="moody"):
            future.result()
        assert type(future.exception()) is kind
        assert kind.__name__ in repr(future)


def test_cancelling_ends_a_future_once(gate):
    future = gate.submit()
    assert future.cancel()
    assert not future.cancel()
    assert isinstance(future.exception(), kc.Cancelled)


def test_dropping_a_future_cancels_its_task(client, gate):
    future = gate.submit()
    assert not gc.is_tracked(future)
    wait_until(lambda: unfinished(client) == 1)
    del future
    wait_until(lambda: unfinished(client) == 0)


def test_a_failed_future_is_freed_with_the_frame_that_raised(client, moody):
    def attempt():
        future = client.submit(moody, -1)
        try:
            future.result()
        except kc.KernelError:
            return weakref.ref(future)

    assert attempt()() is None


def test_a_future_has_what_its_task_printed(client, moody):
    assert client.submit(moody, 1).output == ""
    assert client.submit(moody, -4).output == "got -4\ufffd\n"
    assert client.submit(moody, -1).output == "got -1\ufffd\n"
    assert client.map(moody, [-5, 0, -1, -6]).output.split("\ufffd\n") == [
        "got -5", "got -1", "got -6", "",
    ]  # fmt: skip


def test_timing_counts_numba_as_compiling_and_only_once(client):
    kernel = kc.kernel(lambda x: x.sum() + 0.8125)
    first = client.submit(kernel, np.ones(3)).timing
    second = client.submit(kernel, np.ones(3)).timing
    assert first.compile > first.submit > 0
    assert second.compile == 0
    assert (second.worker, second.memoized) == ("local-1", False)
    assert second.run > 0


def test_gather_keeps_order_and_raises_without_waiting_for_later_futures(client, moody, gate):
    assert client.gather(client.submit(moody, x) for x in range(500)) == list(range(500))
    assert client.gather([]) == []
    for progress in (False, True):
        with pytest.raises(kc.KernelError, match="no way"):
            client.gather([client.submit(moody, -1), gate.submit()], progress=progress)
    with pytest.raises(TypeError, match="got int"):
        client.gather([1])


def test_as_completed_yields_each_future_once_as_it_ends(client, moody, gate):
    slow, failing, ended = gate.submit(), client.submit(moody, -1), client.submit(moody, 1)
    ended.result()
    futures = kc.as_completed([slow, failing, ended, failing])
    assert {next(futures), next(futures)} == {failing, ended}
    gate.open()
    assert list(futures) == [slow]
    with pytest.raises(TypeError, match="got NoneType"):
        kc.as_completed([None])


def test_a_callback_keeps_its_future_and_may_use_the_client(client, moody, gate, caplog):
    seen = queue.Queue()
    future = gate.submit()
    future.add_done_callback(lambda _: 1 / 0)
    future.add_done_callback(lambda done: seen.put(client.submit(moody, done.result()).result()))
    future.add_done_callback(seen.put)
    del future
    gate.open()
    assert seen.get(timeout=60) == 7
    seen.get(timeout=60).add_done_callback(lambda _: seen.put("late"))
    assert seen.get(timeout=60) == "late"
    assert "ZeroDivisionError" in caplog.text


def test_awaiting_gives_results_and_errors_while_a_callback_blocks(client, moody):
    async def main():
        assert await asyncio.gather(*(client.submit(moody, x) for x in range(99))) == [*range(99)]
        with pytest.raises(kc.KernelError):
            await client.submit(moody, -1)

    release = threading.Event()
    client.submit(moody, 0).add_done_callback(lambda _: release.wait())
    try:
        asyncio.run(main())
    finally:
        release.set()


def test_cancelling_an_await_ends_only_the_wait(client, gate):
    async def main():
        kept = gate.submit()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(kept, 0.02)
        assert not kept.done()
        return weakref.ref(kept)

    dropped = asyncio.run(main())
    gc.collect()
    assert dropped() is None
    wait_until(lambda: unfinished(client) == 0)


def test_progress_bars_reach_their_totals(client, moody, capsys):
    assert len(client.map(moody, range(321)).result(progress=True)) == 321
    assert client.gather([client.submit(moody, 1) for _ in range(12)], progress=True) == [1] * 12
    assert len([*kc.as_completed([client.submit(moody, 1) for _ in range(5)], progress=True)]) == 5
    shown = capsys.readouterr().err
    assert all(total in shown for total in ("321/321", "12/12", "5/5"))


def test_asyncio_wait_never_hangs_on_a_future(client):
    one = kc.compile("int one(void) { return 1; }")

    async def results(future):
        done, _ = await asyncio.wait([future], timeout=30)
        return [each.result() for each in done]

    async def wrapped():
        return await results(asyncio.ensure_future(client.submit(one)))

    assert asyncio.run(wrapped()) == [1]
    if sys.version_info < (3, 11):  # It wraps them itself.
        assert asyncio.run(results(client.submit(one))) == [1]
    else:
        with pytest.raises(TypeError, match="ensure_future"):
            asyncio.run(results(client.submit(one)))
