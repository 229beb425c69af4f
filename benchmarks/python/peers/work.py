"""The tasks of kernels/work.c for the peers' workers, and what their results must be."""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2] / "kernels" / "work.c"
# Names the shared object that Clang has built from it.
LIBRARY_VARIABLE = "KERNELCAST_BENCH_LIBRARY"
_MASK = (1 << 64) - 1


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(os.environ[LIBRARY_VARIABLE])
    library.work.argtypes = [ctypes.c_ulong, ctypes.c_long]
    library.blend.argtypes = [*[ctypes.c_ulong] * 3, ctypes.c_long]
    library.work.restype = library.blend.restype = ctypes.c_ulong
    return library


# These two take less time in Python than a call of native code would.
def add(a: int, b: int) -> int:
    return a + b


def square(x: Any) -> Any:
    return x * x + 1


def work(seed: int, steps: int) -> int:
    return _library().work(seed, steps)


def blend(left: int, middle: int, right: int, steps: int) -> int:
    return _library().blend(left, middle, right, steps)


class Actor:
    """The same, for Ray's actors."""

    def add(self, a: int, b: int) -> int:
        return a + b

    def work(self, seed: int, steps: int) -> int:
        return work(seed, steps)

    def blend(self, left: int, middle: int, right: int, steps: int) -> int:
        return blend(left, middle, right, steps)


def neighbours(row: Sequence[Any]) -> list[tuple[Any, Any, Any]]:
    """The inputs of each task in the next step of a stencil whose ends meet."""
    return [(row[at - 1], row[at], row[(at + 1) % len(row)]) for at in range(len(row))]


@functools.cache
def _jump(steps: int) -> Callable[[int], int]:
    """What so many steps do to a number, found by squaring."""
    factor, offset, times, plus = 1, 0, 6364136223846793005, 1442695040888963407
    while steps:
        if steps % 2:
            factor, offset = factor * times & _MASK, (offset * times + plus) & _MASK
        times, plus, steps = times * times & _MASK, plus * (times + 1) & _MASK, steps // 2
    return lambda x: (x * factor + offset) & _MASK


def expected_work(lengths: Sequence[int]) -> list[int]:
    """Each task's seed is its index."""
    return [_jump(steps)(seed) for seed, steps in enumerate(lengths)]


def expected_stencil(width: int, rows: int, steps: int) -> list[int]:
    """The last row, which a wrong result anywhere before it changes."""
    row, jump = list(range(width)), _jump(steps)
    for _ in range(rows):
        row = [jump(left + 2 * middle + 4 * right) for left, middle, right in neighbours(row)]
    return row
