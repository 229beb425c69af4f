"""Puts a reference in a graph in place of a kernel, and sends the kernel ahead of the graph."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from types import FrameType
from typing import Any

from .. import _parts
from .._dask_pickling import module_of
from .._kernel import Kernel
from ._reference import Reference, ReferencedKernel, restore
from ._worker import NAME

# By the ID of each scheduler that has the plugin: the parts that it is known to have.
_stored: dict[str, set[str]] = {}
# By a client's stream: the parts that are in it. Another client's graph could overtake those.
_sent: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()


def note_stored(cluster: str, names: Iterable[str]) -> None:
    _stored.setdefault(cluster, set()).update(names)


def reduce(kernel: Kernel, frame: FrameType | None) -> tuple[Any, ...] | None:
    """For a pickle that `frame`, in Dask's serializer, is making. None if it needs a whole one."""
    while frame and module_of(frame).startswith("distributed.protocol."):
        if frame.f_code.co_name == "create_pickled_sub_frames":  # A task, from the scheduler.
            if not isinstance(kernel, ReferencedKernel):
                return None
            return _reduced(kernel._reference, kernel)
        frame = frame.f_back
    if frame is None or frame.f_code.co_name != "_graph_to_futures":
        return None
    client = frame.f_locals["self"]
    # An asynchronous client's thread runs an event loop, which Numba must not hold up.
    if not client.asynchronous and not isinstance(kernel, ReferencedKernel):
        _parts.settle(kernel)
    reference = _reference_for(kernel, client)
    return reference and _reduced(reference, kernel)


def _reduced(reference: Reference, kernel: Kernel) -> tuple[Any, ...]:
    return restore, (*reference, tuple(sorted(kernel._options.items())))


def _reference_for(kernel: Kernel, client: Any) -> Reference | None:
    stream, identity = client.scheduler_comm, client._scheduler_identity
    cluster = identity.get("id")
    if client.status != "running" or stream is None or not (NAME in identity or cluster in _stored):
        return None
    if isinstance(kernel, ReferencedKernel):
        if kernel._reference.cluster == cluster:
            return kernel._reference
        kernel = kernel._whole()
    root, parts = _parts.split(kernel)
    # The client holds a lock from here until it has queued the graph in the same stream.
    sent, stored = _sent.setdefault(stream, set()), _stored.get(cluster, ())
    if new := {name: parts[name] for name in parts if name not in sent and name not in stored}:
        client._stream_handlers["kernelcast-stored"] = note_stored
        client._send_to_scheduler({"op": "kernelcast-store", "root": root, "parts": new})
        sent.update(new)
    return Reference(cluster, root, kernel._digest, kernel.__name__)
