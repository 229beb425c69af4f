"""What `joblib.Memory` needs of a kernel. It offers no hooks, so the caller's frames tell."""

from __future__ import annotations

import hashlib
import re
import sys
from typing import TYPE_CHECKING, Any, SupportsIndex

from ._dask_pickling import module_of

if TYPE_CHECKING:
    from ._kernel import Kernel

_HASHING_PROTOCOL = 3
_GO_BETWEENS = (__name__, "kernelcast._kernel", "joblib.func_inspect", "joblib.memory")


def reduce_for_hash(kernel: Kernel, protocol: SupportsIndex) -> tuple[Any, ...] | None:
    """What stands for an argument that joblib hashes. None if `__reduce_ex__` has another caller.

    joblib hashes a pickle, and a Python kernel's own changes with each new type of argument.
    """
    if protocol != _HASHING_PROTOCOL or "joblib.hashing" not in sys.modules:
        return None
    caller = sys._getframe(1).f_back
    if caller is None or module_of(caller) != "pickle":
        return None
    if not isinstance(caller.f_locals.get("self"), sys.modules["joblib.hashing"].Hasher):
        return None
    options = sorted(kernel._options.items())
    return tuple, (("kernelcast.Kernel", kernel._digest, kernel.__name__, options),)


def folder_name(kernel: Kernel) -> str:
    """Where Memory keeps its results. Kernels that shared a folder would get each other's.

    Memory asks as it wraps the kernel, which is no use of it. The wrapper is made to ask again.
    """
    wrapper = _wrapper_in_the_making()
    if wrapper is not None and type(wrapper) is sys.modules["joblib.memory"].MemorizedFunc:
        from ._memorized import MemorizedKernel

        wrapper.__class__ = MemorizedKernel
    mark = hashlib.blake2b(repr(kernel).encode(errors="replace"), digest_size=16).hexdigest()
    return re.sub(r"\W", "_", kernel.__name__)[:48] + "-" + mark


def _wrapper_in_the_making() -> Any:
    """The result of `Memory.cache`, if its constructor is asking."""
    frame = sys._getframe().f_back
    while frame is not None and module_of(frame) in _GO_BETWEENS:
        if module_of(frame) == "joblib.memory" and frame.f_code.co_name == "__init__":
            return frame.f_locals.get("self")
        frame = frame.f_back
    return None
