"""Calls from Numba's code to a kernel that is a definition already, such as one written in C."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, datamodel, errors, types, typing
from numba.np.numpy_support import from_dtype

from .._native import Definition
from .._signature import Callee, Parameter, Type
from .runtime_calls import POINTER, VOID
from .target import LoweredCallable, Unsupported


class CompiledCallee:
    """The kernel's `index`th function pointer."""

    def __init__(self, definition: Definition, index: int) -> None:
        self._numba_type_ = _CalleeType(callee_of(definition), index)


def callee_of(definition: Definition) -> Callee:
    signature = definition.signature
    numbers = all(p.role == "input" and p.type.rank == 0 for p in signature.parameters)
    returned = signature.returned
    if not numbers or len(returned) > 1 or any(r.rank > 0 or r.dtype.names for r in returned):
        raise Unsupported(
            f"a call to {definition.name}{definition.describe()}, since Python code can call a "
            "compiled kernel only if it takes numbers or records, and returns at most one number"
        )
    return Callee(
        tuple(p.type for p in signature.parameters), returned[0].dtype if returned else None
    )


def parameter_for(definition: Definition, name: str) -> Parameter:
    return Parameter(name, Type(np.dtype(np.uint8)), "function", callee=callee_of(definition))


def _declare(module: ir.Module, name: str, count: int) -> Any:
    return cgutils.get_or_insert_function(module, ir.FunctionType(VOID, [POINTER] * count), name)


def connect(module: ir.Module, definition: Definition, index: int, slot: int) -> None:
    """Defines what Numba's code calls, which is compiled before the slots are known."""
    callee = callee_of(definition)
    count = len(callee.parameters) + (callee.returned is not None)
    function = _declare(module, f"kernelcast_callee.{index}", count)
    builder = ir.IRBuilder(function.append_basic_block())
    builder.call(_declare(module, f"__kernelcast_callee_{slot}", count), function.args)
    builder.ret_void()


class _CalleeType(LoweredCallable):
    def __init__(self, callee: Callee, index: int) -> None:
        returned = types.none if callee.returned is None else from_dtype(callee.returned)
        taken = (from_dtype(parameter.dtype) for parameter in callee.parameters)
        self._signature = typing.signature(returned, *taken)
        self._index = index
        super().__init__(f"kernel{index}[{self._signature}]")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        if kws:
            raise errors.TypingError(
                "a compiled kernel takes no keywords when Python code calls it"
            )
        return context.resolve_overload(self, [self._signature], args, kws)

    def get_call_signatures(self) -> tuple[tuple[Any, ...], bool]:
        return (self._signature,), False

    def lower(self, context: Any, builder: Any, sig: Any, args: Any) -> Any:
        returns = sig.return_type != types.none
        kinds = [*sig.args, sig.return_type] if returns else sig.args
        places = [cgutils.alloca_once(builder, context.get_data_type(kind)) for kind in kinds]
        for kind, value, place in zip(sig.args, args, places, strict=False):
            place.align = 16
            context.pack_value(builder, kind, value, place)
        function = _declare(builder.module, f"kernelcast_callee.{self._index}", len(places))
        builder.call(function, [builder.bitcast(place, POINTER) for place in places])
        if not returns:
            return context.get_dummy_value()
        return context.unpack_value(builder, sig.return_type, places[-1])


datamodel.register_default(_CalleeType)(datamodel.models.OpaqueModel)
