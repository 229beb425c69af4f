"""Reads the rows of an `imap` on a thread of its own, so that a slow source holds up no result."""

from __future__ import annotations

import contextvars
import copy
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from ._arrays import NUMBER_CODES, read_array
from ._links import LINKS

Row = tuple[Any, ...]

_MAX_BYTES = 256 << 20
_LEAST_ROWS = 2  # Whatever their size, so that reading and running overlap.
_STOP_WAIT_S = 0.1
_NUMBERS = frozenset((float, bool, complex, *(np.dtype(code).type for code in NUMBER_CODES)))


def frozen(value: Any) -> Any:
    """What later changes to `value` don't reach, since a source may reuse its buffer."""
    if isinstance(value, (int, float, str, bytes, *LINKS)) or callable(value):
        return value
    if isinstance(value, np.ndarray | np.void):
        return value.copy()
    if isinstance(value, tuple):
        return tuple.__new__(
            type(value) if hasattr(value, "_fields") else tuple, map(frozen, value)
        )
    if isinstance(value, list):
        return list(map(frozen, value))
    if isinstance(value, Mapping):
        return {name: frozen(member) for name, member in value.items()}
    if isinstance(value, memoryview):
        return np.array(value)
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return read_array(value).copy()
    return copy.copy(value)


def _size_of(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sys.getsizeof(value) + sum(map(_size_of, value))
    return getattr(value, "nbytes", None) or sys.getsizeof(value)


def _kind_of(value: Any) -> object:
    kind = type(value)
    if kind is np.ndarray or kind is np.void:
        return kind, value.dtype, value.ndim
    if kind is int:
        return kind if -(2**63) <= value < 2**63 else None
    return kind if kind in _NUMBERS or kind is str or kind is bytes else None


def _examined(row: Row) -> tuple[Row, Hashable, int]:
    kinds = tuple(map(_kind_of, row))
    row = tuple(map(frozen, row))
    return row, None if None in kinds else kinds, sum(map(_size_of, row))


class Feeder:
    """Reads only as far ahead as it is allowed to. One thread uses it.

    It calls `wake` for the first row after each `expect`, and when the source ends.
    """

    def __init__(self, rows: Iterator[Row], wake: Callable[[], None]) -> None:
        #: Each row, its kind and its bytes. Rows of one kind, unless None, can share a map.
        self.ready: deque[tuple[Row, Hashable, int]] = deque()
        self.ended = False  #: Nothing more is added to `ready`.
        self.error: BaseException | None = None  #: What the source raised.
        self._wake = wake
        self._expected = False
        self._stopped = False
        self._allowed_rows = self._released_rows = self._released_bytes = 0
        self._change = threading.Condition()
        self._thread = threading.Thread(
            target=contextvars.copy_context().run,
            args=(self._run, rows),
            name="kernelcast-imap",
            daemon=True,
        )
        self._thread.start()

    def allow(self, rows: int, released_rows: int = 0, released_bytes: int = 0) -> None:
        """It may hold this many rows, and no longer holds the released ones."""
        with self._change:
            self._released_rows += released_rows
            self._released_bytes += released_bytes
            self._allowed_rows = self._released_rows + rows
            self._change.notify()

    def expect(self) -> None:
        self._expected = True

    def stop(self) -> None:
        """A source that is blocked is left to give one more row, which is dropped."""
        with self._change:
            self._stopped = True
            self._allowed_rows = 0
            self._change.notify()
        if self._thread is not threading.current_thread() and not sys.is_finalizing():
            self._thread.join(_STOP_WAIT_S)
        self.ready.clear()

    def _run(self, rows: Iterator[Row]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._read(rows)
        except BaseException as error:
            self.error = error
        self.ended = True
        self._wake()

    def _read(self, rows: Iterator[Row]) -> None:
        count = size_bytes = 0
        if not self._wait_for_room(count, size_bytes):
            return
        for row in rows:
            # A row of plain numbers needs no copy, and its size is of no account.
            kind = tuple(map(type, row))
            for value in row:
                if type(value) not in _NUMBERS and not (
                    type(value) is int and -(2**63) <= value < 2**63
                ):
                    entry = _examined(row)
                    size_bytes += entry[2]
                    self.ready.append(entry)
                    break
            else:
                self.ready.append((row, kind, 0))
            count += 1
            if self._expected:
                self._expected = False
                self._wake()
            full = count >= self._allowed_rows or size_bytes - self._released_bytes > _MAX_BYTES
            if full and not self._wait_for_room(count, size_bytes):
                return

    def _wait_for_room(self, count: int, size_bytes: int) -> bool:
        def has_room() -> bool:
            few = count - self._released_rows < _LEAST_ROWS
            light = size_bytes - self._released_bytes <= _MAX_BYTES
            return count < self._allowed_rows and (few or light)

        with self._change:
            self._change.wait_for(lambda: self._stopped or has_room())
            return not self._stopped
