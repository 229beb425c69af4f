"""Runs a Dask worker's kernels in other processes: those of a private embedded cluster."""

from __future__ import annotations

import threading
from typing import Any

from .._client import Client
from .._errors import Cancelled, ClusterError
from .._kernel import Kernel
from .._native import Specialization
from .._options import TaskOptions
from .._specialized import SpecializedCode


class Runners:
    """Starts them at the first call. They end with `close`, or with this process."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._lock = threading.Lock()
        self._client: Client | None = None
        self._closed = False

    def call(self, specialization: Specialization, options: TaskOptions, inputs: list[Any]) -> Any:
        if (options.get("threads") or 0) > self._slots:  # It would wait for ever.
            options = options | {"threads": self._slots}
        client = self._started()
        try:
            future = client.submit(Kernel(SpecializedCode(specialization), None, options), *inputs)
            if output := future.output:
                print(output, end="", flush=True)
            return future.result()
        except ClusterError:
            self._discard(client)
            raise

    def counts(self) -> tuple[int, int]:
        """Compilations, and loads from the cache."""
        try:
            workers = self._client.status()["workers"] if self._client else []
        except (Cancelled, ClusterError):
            workers = []
        return sum(w["compilations"] for w in workers), sum(w["cache_loads"] for w in workers)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._client:
            self._client.close()

    def _started(self) -> Client:
        with self._lock:
            if self._closed:
                raise Cancelled("this Dask worker is closing")
            if self._client is None:
                self._client = Client(workers=1, slots=self._slots)
            return self._client

    def _discard(self, client: Client) -> None:
        """So that the next call starts new ones."""
        with self._lock:
            if self._client is client:
                self._client = None
        client.close()
