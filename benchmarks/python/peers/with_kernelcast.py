"""Kernelcast's Python client as a side. It also drops its futures on the clock."""

import functools
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

import kernelcast as kc
from peers import work
from peers.server import Job, System


@functools.cache
def kernel(name: str) -> kc.Kernel:
    return kc.load(work.SOURCE, entry=name)


class Kernelcast(System):
    def __init__(self, stack: ExitStack, cluster: str) -> None:
        client = kc.Client(workers=1, slots=2) if cluster == "embedded" else kc.Client(cluster)
        self._client = stack.enter_context(client)

    def call(self) -> Job:
        submit, add = self._client.submit, kernel("add")
        return lambda: submit(add, 20, 22).result()

    def tasks(self, name: str, seconds: Sequence[int]) -> Job:
        submit, gather, task = self._client.submit, self._client.gather, kernel(name)
        return lambda: gather([submit(task, first, second) for first, second in enumerate(seconds)])

    def stencil(self, width: int, rows: int, steps: int) -> Job:
        submit, blend = self._client.submit, kernel("blend")
        places = work.neighbours(range(width))

        def job() -> list[int]:
            row = list(range(width))
            for _ in range(rows):
                row = [submit(blend, row[a], row[b], row[c], steps) for a, b, c in places]
            return self._client.gather(row)

        return job

    def map(self, lengths: Sequence[int]) -> Job:
        columns = np.arange(len(lengths), dtype=np.uint64), np.array(lengths)
        task = kernel("work")
        return lambda: self._client.map(task, *columns).result().tolist()

    def map_rows(self, rows: np.ndarray) -> Job:
        square = kernel("square")

        def job() -> np.ndarray:
            results = self._client.map(square, rows).result()
            results[:: 4096 // 8].sum()  # A result may be mapped, with its pages yet to be touched.
            return results

        return job
