"""Kernels on a Dask cluster: each is sent once, and compiled once on each host."""

from __future__ import annotations

from typing import Any

from .._errors import ArgumentError, ClusterError
from .._extras import require

require("dask", "dask", "distributed")

from distributed import Client

from . import _sending
from ._scheduler import KernelcastScheduler
from ._worker import NAME

__all__ = ["install", "status"]


def install(client: Client, *, isolate: bool | None = None) -> Any:
    """Adds the plugins to the client's cluster, for all its clients and its workers to come.

    With `isolate`, tasks run kernels in runner processes, so that a crash or a `timeout` fails one
    task. Leaving it out keeps the cluster's setting, which at first is off. With an asynchronous
    client, await the result.
    """
    _require_client("install", client)
    if isolate is not None and not isinstance(isolate, bool):
        raise ArgumentError(f"isolate must be True or False, not {isolate!r:.80}")
    return client.sync(_install, client, isolate)


def status(client: Client) -> Any:
    """A dict of the lists `workers` and `kernels`. With an asynchronous client, await it."""
    _require_client("status", client)
    return client.sync(_status, client)


async def _install(client: Client, isolate: bool | None) -> None:
    await client.register_plugin(KernelcastScheduler())
    reply = await client.scheduler.kernelcast_install(isolate=isolate)
    _sending.note_stored(reply["cluster"], reply["names"])


async def _status(client: Client) -> dict[str, list[dict[str, Any]]]:
    if NAME not in await client.scheduler.identity(n_workers=0):
        raise ClusterError("this cluster lacks the plugins; call kernelcast.dask.install(client)")
    reply = await client.scheduler.kernelcast_status()
    return {name: list(entries) for name, entries in reply.items()}


def _require_client(function: str, client: object) -> None:
    if not isinstance(client, Client):
        given = f"{type(client).__module__}.{type(client).__name__}"
        raise ArgumentError(f"{function} takes a dask.distributed.Client, not a {given}")
    if client.scheduler is None or client.status != "running":
        raise ClusterError(f"{function} needs a running Dask client, not a {client.status} one")
