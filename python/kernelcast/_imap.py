"""Runs a kernel over rows that may never end, and yields the results in order."""

from __future__ import annotations

import contextlib
import itertools
import operator
from collections import deque
from collections.abc import Generator, Hashable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._arrays import NUMBER_CODES
from ._columns import is_column
from ._errors import ArgumentError, ClusterError, Error
from ._feeder import Feeder, Row, frozen
from ._kernel import Kernel
from ._native import Completions, Future

if TYPE_CHECKING:
    from ._client import Client

_MAX_ROWS = 1 << 15
_MAX_RESULT_BYTES = 32 << 20
_WORK_AHEAD_S = 0.05  # For each slot.
# Rows that take less than both of these are batched into maps.
_SHORT_S = 1e-3
_SMALL_BYTES = 16 << 10
_LEAST_BATCH = 8  # A map costs about as much as this many tasks.
_SHARED_BYTES = 16 << 10  # From this size on, a whole array is put.


class _Batch(NamedTuple):
    outcome: Future[Any] | Error
    rows: int
    size_bytes: int


def imap(
    client: Client, kernel: Kernel, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Generator[Any, None, None]:
    """Checks and copies at once. The rest begins with the first result that is asked for."""
    name = kernel._code.name
    columns = [position for position, argument in enumerate(args) if is_column(argument)]
    if not columns:
        raise ArgumentError(
            f"{name}: imap needs an iterable among its positional arguments, with an item for "
            "each row; for one call, use submit"
        )
    rows = zip(*(args[position] for position in columns), strict=False)
    whole = [None if i in columns else _shared(client, each) for i, each in enumerate(args)]
    keywords = {keyword: _shared(client, each) for keyword, each in kwargs.items()}
    return _results(_Sender(client, kernel, whole, columns, keywords), _Window(client), rows)


def _shared(client: Client, value: Any) -> Any:
    numeric = type(value) is np.ndarray and value.dtype.char in NUMBER_CODES
    return client.put(value) if numeric and value.nbytes >= _SHARED_BYTES else frozen(value)


class _Window:
    """How many rows may be between the source and the reader, going by the latest results.

    This bounds memory. A batch is an ordinary map, so the library still cuts it into pieces.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._slots = max(client._slots(), 1)
        self.rows = 2 * self._slots
        self.batches = False

    def measure(self, rows: int, run_s: float, result_bytes: int) -> None:
        with contextlib.suppress(ClusterError):  # Results that are here stay readable.
            self._slots = max(self._client._slots(), 1)
        by_time = _WORK_AHEAD_S * self._slots * rows / max(run_s, 1e-9)
        by_size = _MAX_RESULT_BYTES * rows / max(result_bytes, 1)
        most = min(self.rows + rows, by_time, by_size, _MAX_ROWS)
        self.rows = max(int(most), 2 * self._slots)
        self.batches = run_s < _SHORT_S * rows and result_bytes < _SMALL_BYTES * rows


class _Sender:
    """Makes tasks and maps of rows."""

    def __init__(
        self,
        client: Client,
        kernel: Kernel,
        whole: list[Any],
        columns: list[int],
        keywords: Mapping[str, Any],
    ) -> None:
        self._client, self._kernel = client, kernel
        self._whole, self._columns, self._keywords = whole, columns, keywords
        self._unmappable: Hashable = None  # The latest kind of row that a map refused.

    def send(self, entries: list[tuple[Row, Hashable, int]], batches: bool) -> Iterator[_Batch]:
        for kind, group in itertools.groupby(entries, operator.itemgetter(1)):
            rows, _, sizes = zip(*group, strict=True)
            size_bytes = sum(sizes)
            fits = batches and len(rows) >= _LEAST_BATCH and size_bytes < _SMALL_BYTES * len(rows)
            if fits and kind not in (None, self._unmappable):
                try:
                    yield _Batch(self._map(rows), len(rows), size_bytes)
                    continue
                except Error:
                    # A task may broadcast where a map can't, and otherwise tells the row at fault.
                    self._unmappable = kind
            for row, size in zip(rows, sizes, strict=True):
                try:
                    yield _Batch(self._submit(row), 1, size)
                except Error as error:
                    yield _Batch(error, 1, size)
                    return

    def _arguments(self, values: Sequence[Any]) -> list[Any]:
        arguments = self._whole.copy()
        for position, value in zip(self._columns, values, strict=True):
            arguments[position] = value
        return arguments

    def _submit(self, row: Row) -> Future[Any]:
        return self._client.submit(self._kernel, *self._arguments(row), **self._keywords)

    def _map(self, rows: Sequence[Row]) -> Future[Any]:
        columns = [[row[index] for row in rows] for index in range(len(self._columns))]
        return self._client.map(self._kernel, *self._arguments(columns), **self._keywords)


class _Flight:
    """The rows that have left the source and have not been read."""

    def __init__(self, sender: _Sender, window: _Window, rows: Iterator[Row]) -> None:
        self._sender, self._window = sender, window
        self._news = news = Completions()
        self._batches: deque[_Batch] = deque()
        self._refused = False  # A row couldn't be sent, so no later one will be read.
        self._watched: object = None
        self.feeder = Feeder(rows, lambda: news.add(0))
        self.feeder.allow(window.rows)

    def next_done(self) -> _Batch | None:
        """Waits for the oldest batch, sending rows meanwhile. None after the last."""
        while True:
            ended = self.feeder.ended
            self._send()
            if self._batches:
                oldest = self._batches[0].outcome
                if isinstance(oldest, Error) or oldest.done():
                    self._watched = None
                    return self._batches.popleft()
                if self._watched is not oldest:
                    self._watched = oldest
                    self._news.watch(oldest, 0)
            elif ended:
                return None
            self.feeder.expect()
            if self._refused or not self.feeder.ready:
                self._news.take()
            while self._news.take(0) is not None:
                pass

    def close(self) -> None:
        self._watched = None
        for batch in reversed(self._batches):
            if not isinstance(batch.outcome, Error):
                batch.outcome.cancel()
        self._batches.clear()
        self.feeder.stop()

    def _send(self) -> None:
        ready, window = self.feeder.ready, self._window
        left = len(ready)
        while left and not self._refused:
            count = min(left, max(window.rows // 4, _LEAST_BATCH))
            left -= count
            entries = [ready.popleft() for _ in range(count)]
            self._batches.extend(self._sender.send(entries, window.batches))
            self._refused = isinstance(self._batches[-1].outcome, Error)


def _results(sender: _Sender, window: _Window, rows: Iterator[Row]) -> Generator[Any, None, None]:
    flight = _Flight(sender, window, rows)
    first_row = 0
    try:
        while batch := flight.next_done():
            if isinstance(batch.outcome, Error):
                batch.outcome.row = first_row
                raise batch.outcome
            results, error, run_s, result_bytes = batch.outcome._rows(first_row)
            count, size_bytes = batch.rows, batch.size_bytes
            del batch
            yield from results
            del results
            if error is not None:
                raise error
            first_row += count
            window.measure(count, run_s, result_bytes)
            flight.feeder.allow(window.rows, count, size_bytes)
        if flight.feeder.error is not None:
            raise flight.feeder.error
    finally:
        flight.close()
