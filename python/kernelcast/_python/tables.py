"""Tables that forget their oldest entries, and locks that survive a fork."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Lock:
    """Reentrant, and free in a forked child. For module-level use: it is never collected."""

    def __init__(self) -> None:
        self._renew()
        os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


_adding = Lock()


class Table(Generic[K, V]):
    """Bounded in entries and in bytes, though the newest entry stays whatever its size."""

    def __init__(self, max_entries: int, max_bytes: int = 256 << 20) -> None:
        self._max_entries = max_entries
        self._max_bytes = max_bytes
        self._values: dict[K, V] = {}
        self._sizes: dict[K, int] = {}
        self._size_bytes = 0
        self.get: Callable[[K], V | None] = self._values.get

    def add(self, key: K, value: V, size_bytes: int = 0) -> V:
        """Returns the value that the key has now, which is another thread's if that came first."""
        with _adding:
            if key in self._values:
                return self._values[key]
            self._sizes[key] = size_bytes
            self._values[key] = value
            self._size_bytes += size_bytes
            while len(self._values) > 1 and (
                len(self._values) > self._max_entries or self._size_bytes > self._max_bytes
            ):
                oldest = next(iter(self._values))
                del self._values[oldest]
                self._size_bytes -= self._sizes.pop(oldest)
            return value

    def items(self) -> list[tuple[K, V]]:
        with _adding:
            return list(self._values.items())
