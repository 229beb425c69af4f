"""Gets a kernel's parts from Dask's scheduler, each of them once."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from distributed import Client, get_worker
from distributed.core import rpc

from .. import _parts
from .._errors import ClusterError
from .._kernel import Kernel
from .._python.tables import Lock, Table
from . import _scheduler, _worker

_fetching = Lock()
_received: Table[str, bytes] = Table(65536)


def fetch(cluster: str, root: str, name: str) -> Kernel:
    """Blocks, but needs no event loop of Dask's to run meanwhile."""
    with _fetching:
        try:
            parts, _ = _obtain(cluster, [root])
            listing = _parts.read_root(parts[root])
            others, new = _obtain(cluster, listing.names)
        except (OSError, LookupError) as error:
            raise ClusterError(f"{name}: can't get it from Dask's scheduler: {error}") from error
        if host := _worker.host_of(cluster):
            # A function that has no types yet stands for its definitions.
            counted = {part for part, _, _ in listing.definitions} or set(listing.names)
            host.definitions_received += len(counted & new)
        return _parts.join(root, parts | others)


def _obtain(cluster: str, names: Sequence[str]) -> tuple[dict[str, bytes], set[str]]:
    """The parts, and the names of those that weren't here."""
    parts = {name: part for name in names if (part := _received.get(name)) is not None}
    missing = [name for name in names if name not in parts]
    if missing:
        for name, part in _ask(cluster, missing).items():
            parts[name] = _received.add(name, part, len(part))
    if not parts.keys() >= set(names):
        raise LookupError("it doesn't have this kernel; submit the graph again")
    return parts, set(missing)


def _ask(cluster: str, names: list[str]) -> Mapping[str, bytes]:
    if store := _scheduler.stores.get(cluster):
        return store.parts_named(names)
    peer = _peer_of(cluster)
    request = _request(peer.scheduler.address, peer.connection_args, names)
    # This thread may be running an event loop already, for an `async def` task.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, request).result()


def _peer_of(cluster: str) -> Any:
    """A worker or client of that scheduler, in this process."""
    if host := _worker.host_of(cluster):
        return host.worker
    for client in list(Client._instances):
        if client.status == "running" and client._scheduler_identity.get("id") == cluster:
            return client
    # Clients go on sending references after the workers' plugin has been unregistered.
    with contextlib.suppress(ValueError):
        return get_worker()
    raise LookupError("this process has no worker or client of the cluster that it was sent to")


async def _request(address: str, connection_args: Any, names: list[str]) -> Mapping[str, bytes]:
    async with rpc(address, connection_args=connection_args) as scheduler:
        parts: Mapping[str, bytes] = await scheduler.kernelcast_parts(names=names)
        return parts
