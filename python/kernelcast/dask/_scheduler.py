"""The plugin for Dask's scheduler, which keeps kernels' parts and counts their tasks."""

from __future__ import annotations

import asyncio
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from distributed import SchedulerPlugin
from distributed.protocol.pickle import dumps

from .. import _parts
from .._errors import ClusterError
from ._worker import NAME, KernelcastWorker

# Those of this process, by their schedulers' IDs.
stores: weakref.WeakValueDictionary[str, Store] = weakref.WeakValueDictionary()


class KernelcastScheduler(SchedulerPlugin):  # type: ignore[misc]
    name = NAME
    idempotent = True

    def start(self, scheduler: Any) -> None:
        # The store outlasts the plugin, since clients remember what they have sent it.
        if NAME not in scheduler.extensions:
            scheduler.extensions[NAME] = stores[scheduler.id] = Store(scheduler)


@dataclass
class _Counts:
    name: str
    root: str | None = None  # Of the function, if a worker made the definition from one.
    uploads: int = 0
    tasks_done: int = 0


class Store:
    def __init__(self, scheduler: Any) -> None:
        self._scheduler = scheduler
        self._parts: dict[str, bytes] = {}
        self._uploads: Counter[str | None] = Counter()  # By part.
        self._kernels: dict[str, _Counts] = {}
        self._isolate: bool | None = None  # Until the workers have their plugin.
        self._installing = asyncio.Lock()
        self._plain_identity = scheduler.handlers["identity"]
        scheduler.handlers.update(
            identity=self._identity,
            kernelcast_install=self._install,
            kernelcast_parts=self.parts_named,
            kernelcast_status=self._status,
        )
        scheduler.stream_handlers.update(
            {"kernelcast-store": self._store, "kernelcast-done": self._count_task}
        )

    def parts_named(self, names: Iterable[str]) -> dict[str, bytes]:
        return {name: self._parts[name] for name in names if name in self._parts}

    def _identity(self, **arguments: Any) -> Any:
        """Every client asks for this as it connects and every few seconds, and so learns of us."""
        identity = self._plain_identity(**arguments)
        return identity if self._isolate is None else identity | {NAME: True}

    async def _install(self, isolate: bool | None) -> dict[str, Any]:
        async with self._installing:
            wanted = bool(self._isolate) if isolate is None else isolate
            if wanted != self._isolate or NAME not in self._scheduler.worker_plugins:
                await self._install_on_workers(wanted)
                self._isolate = wanted
        return {"cluster": self._scheduler.id, "names": list(self._parts)}

    async def _install_on_workers(self, isolate: bool) -> None:
        scheduler = self._scheduler
        plugin = dumps(KernelcastWorker(scheduler.id, isolate))
        # As `register_worker_plugin`, which would fail for a worker that is just leaving.
        scheduler.worker_plugins[NAME] = plugin
        message = {"op": "plugin-add", "plugin": plugin, "name": NAME}
        for address, reply in (await scheduler.broadcast(msg=message, on_error="return")).items():
            trouble = reply if isinstance(reply, Exception) else reply.get("exception_text")
            if trouble and not isinstance(trouble, OSError):
                del scheduler.worker_plugins[NAME]  # It would stop new workers from starting.
                raise ClusterError(
                    f"the Dask worker {address} can't load the plugin ({trouble}); "
                    "install the same Kernelcast on every worker"
                )

    def _store(self, client: str, root: str, parts: Mapping[str, bytes]) -> None:
        self._parts.update(parts)
        self._uploads.update(parts.keys())
        for part, kernel_id, name in _parts.read_root(self._parts[root]).definitions:
            self._kernels.setdefault(kernel_id, _Counts(name)).uploads += part in parts
        message = {"op": "kernelcast-stored", "cluster": self._scheduler.id, "names": list(parts)}
        self._scheduler.client_send(client, message)

    def _count_task(self, worker: str, kernels: Mapping[str, tuple[str, str | None]]) -> None:
        for kernel_id, (name, root) in kernels.items():
            self._kernels.setdefault(kernel_id, _Counts(name, root)).tasks_done += 1

    async def _status(self) -> dict[str, Any]:
        message = {"op": "kernelcast_counts"}
        replies = await self._scheduler.broadcast(msg=message, on_error="ignore")
        # A worker that is just joining has no plugin yet, and answers with nothing.
        workers = filter(None, replies.values())
        kernels = [
            {
                "id": kernel_id,
                "name": counts.name,
                "uploads": counts.uploads or self._uploads[counts.root],
                "tasks_done": counts.tasks_done,
            }
            for kernel_id, counts in self._kernels.items()
        ]
        return {"workers": sorted(workers, key=lambda w: w["name"]), "kernels": kernels}
