"""The plugin for Dask's workers, which sees each call of a kernel, to count it or isolate it."""

from __future__ import annotations

import asyncio
import os
from typing import Any

from distributed import Scheduler, WorkerPlugin, get_worker
from distributed.core import Status
from distributed.utils import thread_state

from .. import _native
from .._kernel import Kernel
from ._runners import Runners

NAME = "kernelcast"

# One for each worker of this process. It is replaced rather than changed, for tasks' threads.
_hosts: tuple[Host, ...] = ()
# By kernel ID: the host whose call had the code compiled or loaded, if any did.
_loaders: dict[str, Host | None] = {}


class KernelcastWorker(WorkerPlugin):  # type: ignore[misc]
    name = NAME

    def __init__(self, cluster: str, isolate: bool) -> None:
        self._cluster = cluster
        self._isolate = isolate

    def setup(self, worker: Any) -> None:
        if NAME not in worker.extensions:
            worker.extensions[NAME] = Host(worker, self._cluster)
        self._host: Host = worker.extensions[NAME]
        self._host.isolate = self._isolate

    def transition(self, key: object, start: str, finish: str, **_: object) -> None:
        if finish not in ("executing", "long-running", "cancelled", "resumed"):
            self._host.end_task(key, finish == "memory")

    def teardown(self, worker: Any) -> None:
        if worker.status != Status.closing:
            self._host.isolate = False


class Host:
    """What lasts as long as the worker, though its plugin is replaced. The worker closes it."""

    def __init__(self, worker: Any, cluster: str) -> None:
        global _hosts
        self.worker = worker
        self.cluster = cluster
        self.isolate = False
        self.definitions_received = 0
        # Otherwise threads outside tasks may be those of the user's own program.
        self.owns_process = not any(each.id == cluster for each in list(Scheduler._instances))
        self._tasks_done = 0
        self._called: dict[object, dict[str, tuple[str, str | None]]] = {}  # By running task.
        self._runners = Runners(worker.state.nthreads)
        worker.handlers["kernelcast_counts"] = self._counts
        _hosts += (self,)
        _native.intercept_calls(_intercept)

    async def close(self) -> None:
        global _hosts
        await asyncio.to_thread(self._runners.close)
        _hosts = tuple(host for host in _hosts if host is not self)
        if not _hosts:
            _native.intercept_calls(None)

    def call(
        self, kernel: Kernel, specialization: _native.Specialization, inputs: list[Any]
    ) -> Any:
        definition = specialization.definition
        kernel_id = definition.id
        key = getattr(thread_state, "key", None)
        if key is not None and kernel_id not in (called := self._called.setdefault(key, {})):
            reference = getattr(kernel, "_reference", None)
            called[kernel_id] = definition.name, reference and reference.root
        if self.isolate:
            return self._runners.call(specialization, kernel._options, inputs)
        if kernel_id not in _loaders:
            _loaders.setdefault(kernel_id, None if kernel_id in _native.code_origins() else self)
        return NotImplemented

    def end_task(self, key: object, succeeded: bool) -> None:
        called = self._called.pop(key, None)
        if called and succeeded:
            self._tasks_done += 1
            self.worker.batched_send({"op": "kernelcast-done", "kernels": called})

    async def _counts(self) -> dict[str, Any]:
        compilations, cache_loads = await asyncio.to_thread(self._runners.counts)
        origins = _native.code_origins().items()
        own = [compiled for kernel_id, compiled in origins if _loaders.get(kernel_id) is self]
        return {
            "name": str(self.worker.name),
            "slots": self.worker.state.nthreads,
            "definitions_received": self.definitions_received,
            "compilations": compilations + own.count(True),
            "cache_loads": cache_loads + own.count(False),
            "tasks_done": self._tasks_done,
        }


def host_of(cluster: str) -> Host | None:
    host = _current_host()
    if host and host.cluster == cluster:
        return host
    return next((each for each in _hosts if each.cluster == cluster), None)


def _current_host() -> Host | None:
    try:
        host: Host | None = get_worker().extensions.get(NAME)
    except ValueError:  # Perhaps a thread that a task started.
        return next((each for each in _hosts if each.owns_process), None)
    return host


def _intercept(kernel: Kernel, specialization: _native.Specialization, inputs: list[Any]) -> Any:
    host = _current_host()
    return host.call(kernel, specialization, inputs) if host else NotImplemented


# A task's forked child is a process apart already, and can't use its parent's runners.
os.register_at_fork(after_in_child=lambda: _native.intercept_calls(None))
