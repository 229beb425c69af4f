"""Loading a memoized result and reading it through, beside pickle and joblib.

The clock covers the call and a sum over all of its result. Every side's file is in the page cache.
Each kernel starts its numbers from the clock, so that a second run would fail the check.
"""

import pickle
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from comparison import MILLISECONDS, at_most, begin_table, compare, verify

import kernelcast as kc

RECORDS = 2_000_000
NUMBERS = (256 << 20) // 8

SOURCE = """
#include <time.h>
typedef struct { long id; double price; int size; int venue; } Trade;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_nsec;
}
void trades(long n, Trade *y) {
  for (long i = 0, first = now(); i < n; ++i) y[i] = (Trade){first + i, i / 4.0, i % 100, i % 7};
}
void numbers(long n, long *y) {
  for (long i = 0, first = now(); i < n; ++i) y[i] = first + i;
}
"""


@dataclass
class Trade:
    id: int
    price: float
    size: int
    venue: int


def _side(load: Callable[[], Any], read: Callable[[Any], object]) -> Callable[[], float]:
    expected = read(load())

    def once() -> float:
        began = time.perf_counter()
        loaded = load()  # It is freed off the clock.
        total = read(loaded)
        seconds = time.perf_counter() - began
        verify(total, expected)
        return seconds

    return once


def _loaders(entry: str, count: int) -> Iterator[tuple[str, Callable[[], np.ndarray]]]:
    kernel = kc.compile(SOURCE, entry=entry, shapes="out y[n]").options(memoize=True)
    yield "called in-process", lambda: kernel(count)
    with kc.Client(workers=1, slots=1) as client:
        yield "from a cluster on this host", lambda: client.submit(kernel, count).result()


def _read_array(trades: np.ndarray) -> float:
    return float(sum(trades[field].sum() for field in ("id", "price", "size", "venue")))


def _read_objects(trades: list[Trade]) -> float:
    return sum(trade.id + trade.price + trade.size + trade.venue for trade in trades)


def records() -> None:
    begin_table("Two million memoized records, loaded and read through", "pickle.load")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trades.pickle")

        def unpickle() -> list[Trade]:
            with file.open("rb") as stream:
                return pickle.load(stream)

        for name, load in _loaders("trades", RECORDS):
            objects = [Trade(*fields) for fields in load().tolist()]
            file.write_bytes(pickle.dumps(objects, pickle.HIGHEST_PROTOCOL))
            verify(_read_array(load()), _read_objects(objects))
            del objects
            ours, theirs = _side(load, _read_array), _side(unpickle, _read_objects)
            compare(name, MILLISECONDS, at_most(0.1), ours, theirs, rounds=3)


def _numbers(count: int) -> np.ndarray:
    return np.arange(count) + time.monotonic_ns() % 10**9


def array() -> None:
    begin_table("A memoized array of 256 MiB, loaded and read through", "joblib.Memory")
    with tempfile.TemporaryDirectory() as folder:
        copied = joblib.Memory(folder, verbose=0).cache(_numbers)
        mapped = joblib.Memory(folder, mmap_mode="r", verbose=0).cache(_numbers)
        by_default = _side(lambda: copied(NUMBERS), np.sum)
        unchecked = _side(lambda: mapped(NUMBERS), np.sum)
        for name, load in _loaders("numbers", NUMBERS):
            ours = _side(load, np.sum)
            compare(name, MILLISECONDS, at_most(1), ours, by_default)
            compare('  beside mmap_mode="r", unchecked', MILLISECONDS, None, ours, unchecked)
