"""Calls functions as futures end, on threads that do nothing else."""

from __future__ import annotations

import itertools
import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from ._native import Completions, Future

Callback = Callable[[Future[Any]], object]

_STOP = 0


def call(callback: Callback, future: Future[Any]) -> None:
    """Logs what the callback raises, since its caller has no use for that."""
    try:
        callback(future)
    except BaseException:
        import logging

        logging.getLogger("kernelcast").exception("a callback of %r raised", future)


class Dispatcher:
    """Runs callbacks one at a time, as their futures end. Its thread starts with the first."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._completions = Completions()
        self._waiting: dict[int, tuple[Callback, Future[Any]]] = {}
        self._tags = itertools.count(_STOP + 1)
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None

    def add(self, callback: Callback, future: Future[Any], fetched: bool = False) -> int:
        """Keeps both until the call, or until `remove` is given the number returned.

        With `fetched`, a large result is brought here before the call.
        """
        self._start()
        tag = next(self._tags)
        self._waiting[tag] = callback, future
        try:
            self._completions.watch(future, tag, fetched)
        except BaseException:
            self.remove(tag)
            raise
        return tag

    def remove(self, tag: int) -> None:
        self._waiting.pop(tag, None)

    def finish(self) -> None:
        """Returns once the callbacks that are due have run, and the thread has ended."""
        with self._starting:
            thread = self._thread
        if thread is not None:
            self._completions.add(_STOP)
            thread.join()
            self._thread = None

    def _start(self) -> None:
        with self._starting:
            if self._thread is None:
                thread = threading.Thread(target=self._run, name=self._name, daemon=True)
                thread.start()
                self._thread = thread

    def _run(self) -> None:
        # No more than this one, since a program that a callback starts inherits the mask.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        while tag := self._completions.take():
            self._dispatch(tag)

    def _dispatch(self, tag: int) -> None:
        if entry := self._waiting.pop(tag, None):
            call(*entry)


# Apart, so that a slow callback holds up no `await`.
for_users = Dispatcher("kernelcast-callbacks")
for_awaits = Dispatcher("kernelcast-awaits")


def finish() -> None:
    for_users.finish()
    for_awaits.finish()
