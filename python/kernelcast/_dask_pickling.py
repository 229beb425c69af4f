"""Tells why Dask is pickling a kernel, without importing Dask.

Dask pickles whole graphs with the standard pickler, and has no hook for an object inside one, so
only the callers tell its pickles from a user's. Callers that aren't recognised get a whole pickle,
which is always right.
"""

from __future__ import annotations

import sys
import weakref
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._kernel import Kernel

# Not all of our own modules: a kernel in what another kernel captures must be pickled whole.
_PICKLERS = (
    "kernelcast._kernel",
    "kernelcast.dask._reference",
    "cloudpickle.cloudpickle",
    "pickle",
)

_tokenized: weakref.WeakValueDictionary[str, Kernel] = weakref.WeakValueDictionary()


def reduce(kernel: Kernel) -> tuple[Any, ...] | None:
    """None unless Dask can do with less than a whole pickle."""
    if "dask" not in sys.modules:
        return None
    frame: FrameType | None = sys._getframe(1)
    while frame and module_of(frame) in _PICKLERS:
        frame = frame.f_back
    if frame is None:
        return None
    if module_of(frame) == "dask.tokenize":
        # It hashes the pickle of whatever holds the kernel, such as a closure, and loads it once.
        token = repr(kernel.__dask_tokenize__())
        _tokenized[token] = kernel
        return tokenized, (token,)
    if module_of(frame) == "distributed.protocol.pickle":
        from .dask import _sending

        return _sending.reduce(kernel, frame)
    return None


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def tokenized(token: str) -> Kernel | None:
    return _tokenized.get(token)
