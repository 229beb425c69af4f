"""`multiprocessing.Pool` as a side."""

import multiprocessing
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from peers import work
from peers.server import Job, System

# Its ways of mapping. The second makes no call for each row, and only suits what NumPy can say.
ROWS, NUMPY_BLOCKS = range(2)


class Pool(System):
    def __init__(self, stack: ExitStack) -> None:
        self._pool = stack.enter_context(multiprocessing.get_context("fork").Pool(2))
        self._way = ROWS

    def use(self, way: int) -> None:
        self._way = way

    def call(self) -> Job:
        return lambda: self._pool.apply(work.add, (20, 22))

    def tasks(self, name: str, seconds: Sequence[int]) -> Job:
        return lambda: self._pool.starmap(getattr(work, name), enumerate(seconds), chunksize=1)

    def stencil(self, width: int, rows: int, steps: int) -> Job:
        """It has no graphs, so each step waits for all of the last."""

        def job() -> list[int]:
            row = list(range(width))
            for _ in range(rows):
                calls = [(*inputs, steps) for inputs in work.neighbours(row)]
                row = self._pool.starmap(work.blend, calls, chunksize=width // 2)
            return row

        return job

    def map_rows(self, rows: Any, chunk: int) -> Job:
        import numpy as np

        if self._way == NUMPY_BLOCKS:
            blocks = [rows[at : at + chunk] for at in range(0, len(rows), chunk)]
            return lambda: np.concatenate(self._pool.map(work.square, blocks, chunksize=1))
        numbers = rows.tolist()
        return lambda: self._pool.map(work.square, numbers, chunksize=chunk)
