"""Runs the batches of one `joblib.Parallel` call as tasks, and reports each as it ends."""

from __future__ import annotations

import functools
import itertools
import signal
import threading
from collections.abc import Callable
from typing import Any

from ._client import Client
from ._errors import ArgumentError
from ._kernel import Kernel
from ._native import Completions, Future

_STOP = 0

_Call = tuple[Any, tuple[Any, ...], dict[str, Any]]


class Batch:
    def __init__(self, size: int, callback: Callable[[Batch], object]) -> None:
        self._results: list[Any] = [None] * size
        self._unfinished = size
        self._error: Exception | None = None
        self._callback = callback

    def results(self) -> list[Any]:
        if self._error is not None:
            raise self._error
        return self._results

    def record(self, index: int, outcome: Future[Any] | Exception) -> None:
        """Calls back at the first error, or else at the last result."""
        if self._error is not None:
            return
        if isinstance(outcome, Exception):
            self._error = outcome
        else:
            try:
                self._results[index] = outcome.result()
            except Exception as error:
                self._error = error
        self._unfinished -= 1
        if self._error is not None or self._unfinished == 0:
            self._callback(self)


class Batches:
    """It has a thread of its own: a callback reads the input, which may be another's output."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._completions = Completions()
        self._tags = itertools.count(_STOP + 1)
        self._waiting: dict[int, tuple[Batch, int, Future[Any] | Exception]] = {}
        self._closed = False
        self._thread: threading.Thread | None = None

    def submit(self, calls: list[_Call], callback: Callable[[Batch], object]) -> Batch:
        """An error goes to the callback too, since a callback may be the caller."""
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="kernelcast-joblib", daemon=True)
            self._thread.start()
        batch = Batch(len(calls), callback)
        for index, call in enumerate(calls):
            if self._closed:
                break
            tag = next(self._tags)
            try:
                future = _submit(self.client, *call)
                self._waiting[tag] = batch, index, future
                self._completions.watch(future, tag, True)
            except Exception as error:
                self._waiting[tag] = batch, index, error
                self._completions.add(tag)
                break
        if self._closed:
            self._cancel()
        return batch

    def close(self) -> None:
        """Stops the tasks that haven't ended. Any thread may call it, and more than once."""
        self._closed = True
        self._cancel()
        self._completions.add(_STOP)

    def _cancel(self) -> None:
        # The newest first, lest one start in the slot that an older one leaves.
        for tag in reversed(list(self._waiting)):
            entry = self._waiting.pop(tag, None)
            if entry is not None and isinstance(entry[2], Future):
                entry[2].cancel()

    def _run(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        while tag := self._completions.take():
            self._report(tag)

    def _report(self, tag: int) -> None:
        if entry := self._waiting.pop(tag, None):
            batch, index, outcome = entry
            batch.record(index, outcome)


def _submit(
    client: Client, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Future[Any]:
    while type(function) is functools.partial:
        function, args, kwargs = function.func, function.args + args, function.keywords | kwargs
    # A plain function isn't compiled unasked, since Numba's integers and globals aren't Python's.
    if not isinstance(function, Kernel) and not type(function).__module__.startswith("numba."):
        name = getattr(function, "__qualname__", None) or f"{function!r:.80}"
        raise ArgumentError(
            f'{name}: joblib\'s backend "kernelcast" runs only kernels and Numba functions; '
            'make it one with kernelcast.kernel, or use another backend, such as "loky"'
        )
    return client.submit(function, *args, **kwargs)
