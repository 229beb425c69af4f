"""Kernelcast: a distributed task scheduler for compiled kernels."""

from ._client import Client
from ._errors import (
    ArgumentError,
    Cancelled,
    ClusterError,
    CompileError,
    Error,
    KernelCrashed,
    KernelError,
    LimitError,
    TaskTimeout,
)
from ._future import Future, Timing, as_completed
from ._kernel import Kernel, kernel
from ._native import Handle
from ._native import version as __version__
from ._sources import compile, load

__all__ = [
    "ArgumentError",
    "Cancelled",
    "Client",
    "ClusterError",
    "CompileError",
    "Error",
    "Future",
    "Handle",
    "Kernel",
    "KernelCrashed",
    "KernelError",
    "LimitError",
    "TaskTimeout",
    "Timing",
    "__version__",
    "as_completed",
    "compile",
    "kernel",
    "load",
]
