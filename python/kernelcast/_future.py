"""The ways to wait for futures that are written in Python. `Future` itself is native."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from . import _callbacks
from ._native import Completions, Future

__all__ = ["Future", "Timing", "as_completed"]

_T = TypeVar("_T")

_REDRAW_S = 0.1


class Timing(NamedTuple):
    """Where a task's time went, in seconds. For a map, `transfer` and `run` are sums."""

    submit: float  #: Checking and copying the arguments, and waiting for room in the queue.
    queued: float  #: Waiting for a slot.
    compile: float  #: Compiling or fetching from a cache: Numba here, then LLVM on the worker.
    transfer: float  #: Moving the arguments and the result.
    run: float  #: In the kernel's own code.
    worker: str  #: The name of the worker that ran it; for a map, its last rows.
    memoized: bool = False

    def __repr__(self) -> str:
        times = ", ".join(f"{name}={getattr(self, name):.3g}" for name in self._fields[:5])
        return f"Timing({times}, worker={self.worker!r}, memoized={self.memoized})"


Timing.__module__ = "kernelcast"


class _Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._end = time.monotonic() + (float("inf") if timeout is None else timeout)

    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())


def as_completed(
    futures: Iterable[Future[_T]], timeout: float | None = None, *, progress: bool = False
) -> Generator[Future[_T], None, None]:
    """Yields each future once, as it ends, well or badly. They may be of several clients.

    Raises TimeoutError if it would have to wait beyond `timeout` seconds from this call.
    """
    deadline = _Deadline(timeout)
    completions = Completions()
    waiting = {id(future): future for future in futures}
    for tag, future in waiting.items():
        completions.watch(future, tag)
    ended = _ended(completions, waiting, deadline)
    return _with_bar(ended, len(waiting)) if progress else ended


def _ended(
    completions: Completions, waiting: dict[int, Future[_T]], deadline: _Deadline
) -> Generator[Future[_T], None, None]:
    total = len(waiting)
    while waiting:
        tag = completions.take(deadline.left())
        if tag is None:
            raise TimeoutError(f"{len(waiting)} of {total} futures are not done; they go on")
        yield waiting.pop(tag)


def _bar(total: int, unit: str, name: str | None = None) -> Any:
    from tqdm.auto import tqdm

    return tqdm(total=total, unit=unit, desc=name)


def _with_bar(ended: Iterable[Future[_T]], total: int) -> Generator[Future[_T], None, None]:
    with _bar(total, "task") as bar:
        for future in ended:
            bar.update()
            yield future


def follow(future: Future[Any], timeout: float | None) -> float:
    """Shows its rows as they end, until it is done or the time is up. Returns the time left."""
    deadline = _Deadline(timeout)
    name, _, rows = future._progress()
    with _bar(rows, "row", name) as bar:
        while True:
            done = future._wait(min(_REDRAW_S, deadline.left()))
            bar.update(future._progress()[1] - bar.n)
            if done or deadline.left() == 0:
                return deadline.left()


def follow_all(futures: Sequence[Future[Any]], timeout: float | None) -> float:
    """Shows them as they end, until the first error in order is known. Returns the time left."""
    deadline = _Deadline(timeout)
    good = 0
    ended = as_completed(futures, timeout, progress=True)
    with contextlib.closing(ended), contextlib.suppress(TimeoutError):
        for _ in ended:
            while good < len(futures) and futures[good].done():
                if futures[good].exception() is not None:
                    return deadline.left()
                good += 1
    return deadline.left()


def add_done_callback(future: Future[Any], callback: _callbacks.Callback) -> None:
    if not callable(callback):
        raise TypeError(f"a callback must be callable, but got {type(callback).__name__}")
    # `asyncio.wait` mistakes whatever has this method for its own future, and would never wake.
    if getattr(callback, "__module__", None) == "asyncio.tasks":
        raise TypeError(
            "asyncio.wait takes only asyncio's futures; use asyncio.ensure_future(future)"
        )
    _callbacks.for_users.add(callback, future)


async def awaited(future: Future[_T]) -> _T:
    """Cancelling this ends the wait alone, as a timeout of `result` does."""
    import asyncio

    if not future._fetch_now():
        loop = asyncio.get_running_loop()
        ended = asyncio.Event()

        def wake(_: Future[Any]) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(ended.set)

        tag = _callbacks.for_awaits.add(wake, future, fetched=True)
        try:
            await ended.wait()
        finally:
            _callbacks.for_awaits.remove(tag)
    return future.result()
