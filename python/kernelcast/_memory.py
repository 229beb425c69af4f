"""What `joblib.Memory` needs of a kernel. It offers no hooks, so the caller's frames tell."""

from __future__ import annotations

import hashlib
import re
import sys
from typing import TYPE_CHECKING, Any, SupportsIndex

if TYPE_CHECKING:
    from ._kernel import Kernel

_HASHING_PROTOCOL = 3
_GO_BETWEENS = (__name__, "kernelcast._kernel", "joblib.func_inspect")


def reduce_for_hash(kernel: Kernel, protocol: SupportsIndex) -> tuple[Any, ...] | None:
    """What stands for an argument that joblib hashes. None if `__reduce_ex__` has another caller.

    joblib hashes a pickle, and a Python kernel's own changes with each new type of argument.
    """
    if protocol != _HASHING_PROTOCOL or "joblib.hashing" not in sys.modules:
        return None
    caller = sys._getframe(1).f_back
    if caller is None or caller.f_globals.get("__name__") != "pickle":
        return None
    if not isinstance(caller.f_locals.get("self"), sys.modules["joblib.hashing"].Hasher):
        return None
    options = sorted(kernel._options.items())
    return tuple, (("kernelcast.Kernel", kernel._digest, kernel.__name__, options),)


def folder_name(kernel: Kernel) -> str:
    """Where Memory keeps its results. Kernels that shared a folder would get each other's.

    Memory asks as it wraps the kernel, which is no use of it, and again before each call.
    """
    wrapper = _calling_wrapper()
    if wrapper is not None:
        # A hit is a first use too, or a later miss could run other code than was recorded.
        kernel._code.digest()
        # The code may have changed since Memory last looked, so it must compare again.
        wrapper._func_code_info = None
        getattr(sys.modules["joblib.memory"], "_FUNCTION_HASHES", {}).pop(kernel, None)
    mark = hashlib.blake2b(repr(kernel).encode(errors="replace"), digest_size=16).hexdigest()
    return re.sub(r"\W", "_", kernel.__name__)[:48] + "-" + mark


def _calling_wrapper() -> Any:
    """The result of `Memory.cache` that is about to look for a call's result, if one asks."""
    frame = sys._getframe().f_back
    while frame is not None and frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") != "joblib.memory":
        return None
    return frame.f_locals.get("self") if frame.f_code.co_name == "_cached_call" else None
