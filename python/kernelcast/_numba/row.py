"""The frame of a row function (see kernel_registry/compiler/row_function.hpp)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from . import runtime
from .runtime_calls import INT64

_SYMBOL = "__kernelcast_row"


class Row:
    """`builder` writes a body with Numba's calling convention, so its helpers can raise there."""

    def __init__(self, context: Any, module: ir.Module, slots: int) -> None:
        self.context = context
        self._kinds = [types.voidptr] * (1 + 2 * slots)
        body_type = context.call_conv.get_function_type(types.none, self._kinds)
        self._body = ir.Function(module, body_type, "kernelcast_row_body")
        self._body.linkage = "internal"
        self._body.attributes.add("alwaysinline")
        self.builder = ir.IRBuilder(self._body.append_basic_block())
        self._task, *self._pointers = context.call_conv.get_arguments(self._body)

    def data(self, slot: int) -> Any:
        return self._pointers[2 * slot]

    def shape(self, slot: int, rank: int) -> list[Any]:
        builder = self.builder
        extents = builder.bitcast(self._pointers[2 * slot + 1], INT64.as_pointer())
        lengths = [builder.load(builder.gep(extents, [INT64(axis)])) for axis in range(rank)]
        for length in lengths:
            length.set_metadata("range", builder.module.add_metadata([INT64(0), INT64(-(2**63))]))
        return lengths

    def emit(self, slot: int, data: Any, shape: Sequence[Any]) -> None:
        extents = cgutils.alloca_once_value(self.builder, cgutils.pack_array(self.builder, shape))
        runtime.emit(self.builder, self._task, slot, data, extents)

    def offer(self, array: Any) -> None:
        runtime.offer(self.builder, self._task, array)

    def finish(self) -> None:
        convention = self.context.call_conv
        convention.return_value(self.builder, self.context.get_dummy_value())
        row_type = ir.FunctionType(cgutils.int32_t, [cgutils.voidptr_t] * len(self._kinds))
        row = ir.Function(self._body.module, row_type, _SYMBOL)
        builder = ir.IRBuilder(row.append_basic_block())
        runtime.begin_row(builder)
        status, _ = convention.call_function(builder, self._body, types.none, self._kinds, row.args)
        runtime.fail_if_error(builder, status)
        runtime.end_row(builder)
        builder.ret(cgutils.int32_t(0))
