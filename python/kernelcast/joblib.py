"""Importing this gives joblib the backend "kernelcast", which runs calls on a cluster."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from . import _extras

_extras.require("joblib", "joblib")

from joblib import ParallelBackendBase, register_parallel_backend
from joblib._parallel_backends import AutoBatchingMixin, FallbackToBackend

from ._client import Client, _path
from ._errors import ArgumentError
from ._joblib_batches import Batch, Batches
from ._options import Path
from ._python.tables import Lock

__all__: list[str] = []

# By cluster file, with None for the embedded one. They are closed as the interpreter exits.
_shared: dict[str | None, Client] = {}
_connecting = Lock()
os.register_at_fork(after_in_child=_shared.clear)


class KernelcastBackend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    """Each call is a task, so joblib's batches only spare its own bookkeeping."""

    default_n_jobs = -1
    supports_retrieve_callback = True

    def __init__(
        self,
        client: Client | None = None,
        cluster_file: Path | None = None,
        nesting_level: int | None = None,
    ) -> None:
        super().__init__(nesting_level=nesting_level)
        if client is not None and not isinstance(client, Client):
            raise ArgumentError(f"client must be a kernelcast.Client, not {client!r:.80}")
        if client is not None and cluster_file is not None:
            raise ArgumentError("give joblib's backend either client or cluster_file, not both")
        self._given = client
        self._cluster_file = None if cluster_file is None else _absolute(cluster_file)
        self.parallel: Any = None

    def configure(self, n_jobs: int = -1, parallel: Any = None, **settings: Any) -> int:
        if parallel is not self.parallel:
            # All in a `parallel_config` get one backend, but an abort must spare the others' tasks.
            given = settings.get("client"), settings.get("cluster_file")
            client, file = (self._given, self._cluster_file) if given == (None, None) else given
            own = KernelcastBackend(client, file, self.nesting_level)
            own.parallel = parallel
            raise FallbackToBackend(own)
        return self.effective_n_jobs(n_jobs)

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        # With 1, joblib would make the calls itself, in this process.
        return max(2, self._client()._slots())

    def start_call(self) -> None:
        self.reset_batch_stats()
        self._batches = Batches(self._client())
        self._first_slots = self.effective_n_jobs(-1)

    def compute_batch_size(self) -> int:
        # joblib never adds to the batches under way, so they grow to fill workers that join.
        least: int = -(-self._batches.client._slots() // self._first_slots)
        # Its timeout is for a whole batch.
        timed = self.parallel.timeout is not None
        return max(1, least, 1 if timed else int(super().compute_batch_size()))

    def submit(self, func: Any, callback: Callable[[Batch], object]) -> Batch:
        return self._batches.submit(func.items, callback)

    def retrieve_result_callback(self, out: Batch) -> list[Any]:
        return out.results()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        self._batches.close()

    def stop_call(self) -> None:
        self._batches.close()

    def _client(self) -> Client:
        if self._given is not None:
            return self._given
        named = os.environ.get("KERNELCAST_CLUSTER")
        cluster_file = self._cluster_file or (_absolute(named) if named else None)
        with _connecting:
            client = _shared.get(cluster_file)
            if client is None or not client._is_open():
                client = _shared[cluster_file] = Client(cluster_file)
            return client


def _absolute(cluster_file: Path) -> str:
    return os.path.abspath(os.fsdecode(_path("cluster_file", cluster_file)))


register_parallel_backend("kernelcast", KernelcastBackend)
