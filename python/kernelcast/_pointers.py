"""Fits kernels and Python functions to the function pointers of C."""

from __future__ import annotations

import numpy as np

from ._code import Code
from ._errors import ArgumentError
from ._native import Definition, KernelBase, define_text
from ._python.code import code_now, is_python_function
from ._signature import BYTES, Callee, StandIn, Type

_C_TYPES = {
    np.dtype(np.bool_): "_Bool",
    np.dtype(np.int8): "signed char",
    np.dtype(np.int16): "short",
    np.dtype(np.int32): "int",
    np.dtype(np.int64): "long long",
    np.dtype(np.uint8): "unsigned char",
    np.dtype(np.uint16): "unsigned short",
    np.dtype(np.uint32): "unsigned",
    np.dtype(np.uint64): "unsigned long long",
    np.dtype(np.float32): "float",
    np.dtype(np.float64): "double",
    np.dtype(np.complex64): "float _Complex",
    np.dtype(np.complex128): "double _Complex",
}

# A number converts to its own kind, or to one that is further on.
_BREADTH = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}


def code_of(obj: object) -> Code | None:
    """A kernel's code, or a bare function's as it is now. None for anything else."""
    if isinstance(obj, KernelBase):
        return obj._code
    return code_now(obj) if is_python_function(obj) else None


def callee_for(code: Code, pointer: Callee) -> Definition:
    """The definition to bind. Whether it fits is for `Definition.bind` to say."""
    if (only := code.only()) is not None:
        return only.definition
    types = pointer.parameters
    # A last void* is for the callee's own data, which a Python function captures instead.
    if types and types[-1].dtype == BYTES:
        types = types[:-1]
    if any(each.rank != 0 for each in types):
        raise ArgumentError(
            f"{code.name}: the function pointer passes a pointer, whose length a Python function "
            "can't know; bind a C or C++ kernel with `shapes` instead"
        )
    resolved = code.resolve(tuple(StandIn(each, None) for each in types), {})
    definition = resolved.specialization.definition
    defaults = {
        port.name: argument
        for port, argument in zip(definition.inputs, resolved.arguments, strict=True)
        if not isinstance(argument, StandIn)
    }
    return _adapted(definition.bind(defaults) if defaults else definition, types, pointer)


def _adapted(callee: Definition, given: tuple[Type, ...], pointer: Callee) -> Definition:
    """Converts the number that a Python function returns, whose type Numba chose."""
    returned = callee.signature.returned
    wanted = pointer.returned
    if wanted is None or len(returned) != 1 or returned[0] == Type(wanted):
        return callee
    actual = returned[0].dtype
    taken = [port.type for port in callee.inputs]
    numbers = all(
        each.rank == 0 and each.dtype in _C_TYPES
        for each in (*given, *taken, returned[0], Type(wanted))
    )
    if not numbers or _BREADTH[actual.kind] > _BREADTH[wanted.kind]:
        return callee
    inner = ", ".join(_C_TYPES[each.dtype] for each in taken) or "void"
    outer = "".join(f", {_C_TYPES[each.dtype]} x{index}" for index, each in enumerate(given))
    passed = ", ".join(f"x{index}" for index in range(len(given)))
    source = (
        f"{_C_TYPES[wanted]} converted({_C_TYPES[actual]} (*f)({inner}){outer}) "
        f"{{ return f({passed}); }}"
    )
    return define_text(source.encode(), "c", {}).bind({"f": callee})
