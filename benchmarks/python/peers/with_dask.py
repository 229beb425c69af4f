"""Dask as a side: two worker processes of one thread, on loopback."""

import logging
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack

import dask
from dask.task_spec import Task, TaskRef
from distributed import Client
from local_dask import local_dask

from peers import work
from peers.server import Job, System

SETTINGS = {
    "distributed.scheduler.worker-saturation": float("inf"),
    "distributed.worker.profile.enabled": False,
    # It is suspended while others are measured.
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.tick.limit": "1h",
}


class Dask(System):
    def __init__(self, stack: ExitStack) -> None:
        dask.config.set(SETTINGS)
        self._cluster = local_dask(threads_per_worker=1, silence_logs=logging.ERROR)
        self._client = stack.enter_context(Client(stack.enter_context(self._cluster)))
        self._futures = []

    def call(self) -> Job:
        return lambda: self._client.submit(work.add, 20, 22, pure=False).result()

    def tasks(self, name: str, seconds: Sequence[int]) -> Job:
        """Its `map` makes a task and a future of each row, faster than a loop of `submit`."""

        def job() -> list[int]:
            firsts = range(len(seconds))
            self._futures = self._client.map(getattr(work, name), firsts, seconds, pure=False)
            return self._client.gather(self._futures)

        return job

    def stencil(self, width: int, rows: int, steps: int) -> Job:
        """It gets the whole graph at once, which is faster than a `submit` for each task."""

        def job() -> list[int]:
            name, graph, row = f"blend-{uuid.uuid4().hex}", {}, list(range(width))
            for step in range(rows):
                keys = [(name, step, at) for at in range(width)]
                for key, inputs in zip(keys, work.neighbours(row), strict=True):
                    graph[key] = Task(key, work.blend, *inputs, steps)
                row = [TaskRef(key) for key in keys]
            return list(self._client.get(graph, keys))

        return job

    def settle(self) -> None:
        self._futures = []
        deadline = time.monotonic() + 5
        while self._cluster.scheduler.tasks and time.monotonic() < deadline:
            time.sleep(0.005)
