"""The data of constant arrays. Large ones join the module last, since each step would copy them."""

from __future__ import annotations

import hashlib
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

# Numba's own tables are smaller, so code that is kept for later kernels holds its own data.
_LARGE_BYTES = 1 << 18
_ALIGNMENT = 16


class Constants:
    """Those of the kernel in hand."""

    def __init__(self) -> None:
        self._large: dict[str, bytes] = {}

    def pointer_to(self, module: ir.Module, data: bytes) -> Any:
        name = f"kernelcast_data.{hashlib.sha256(data).hexdigest()}"
        if name not in module.globals:
            variable = ir.GlobalVariable(module, ir.ArrayType(cgutils.int8_t, len(data)), name)
            variable.global_constant = True
            variable.align = _ALIGNMENT
            if len(data) >= _LARGE_BYTES:
                self._large[name] = data
            else:
                variable.linkage = "linkonce_odr"
                variable.initializer = cgutils.make_bytearray(data)
        return module.globals[name]

    def define_in(self, module: llvm.ModuleRef) -> None:
        for name, data in self._large.items():
            escaped = data.hex("\\")
            part = llvm.parse_assembly(
                f'@{name} = constant [{len(data)} x i8] c"\\{escaped}", align {_ALIGNMENT}'
            )
            part.triple, part.data_layout = module.triple, module.data_layout
            module.link_in(part)

    def clear(self) -> None:
        self._large.clear()
