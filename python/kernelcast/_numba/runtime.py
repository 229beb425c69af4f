"""The seam between Numba's code and the C runtime that is linked into each definition.

A row function is built in this order:

    begin_row(builder)
    ... unicode_from_utf8 for each string argument ...
    status, result = context.call_conv.call_function(...)
    fail_if_error(builder, status)
    ... store results; utf8_from_unicode and emit for those of unknown size ...
    end_row(builder)

The end of a row frees all that the row allocated, however it ends, so results need no decref.
Code that needs no runtime gets no calls on its good path. The row function must not be `nounwind`.
"""

# mypy: allow-subclassing-any

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from llvmlite import ir
from numba.core import cgutils, cpu, types

from . import printing, raising
from .runtime_calls import INT32, INT64, POINTER, VOID, call


class RuntimeContext(cpu.CPUContext):
    """The base of the private target's context: it lowers `raise` and `print` without CPython.

    The typing context needs no change. Numba's own `rtsys.library` must not be linked.
    """

    @cached_property
    def call_conv(self) -> raising.CallConvention:
        return raising.CallConvention(self)

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        if fn is print:
            return lambda builder, args, loc=None: printing.lower_print(self, builder, sig, args)
        return super().get_function(fn, sig, _firstcall)


@contextmanager
def compiling() -> Iterator[None]:
    """Wraps each compilation, inside `global_compiler_lock`: linear algebra then needs no SciPy."""
    from numba.np import arraymath, linalg

    changes = [
        (linalg, "ensure_blas", lambda: None),
        (linalg, "ensure_lapack", lambda: None),
        (linalg, "check_blas_return", lambda *_: None),  # It would call CPython.
        (arraymath, "_HAVE_BLAS", True),
    ]
    originals = [(module, name, getattr(module, name)) for module, name, _ in changes]
    for module, name, value in changes:
        setattr(module, name, value)
    try:
        yield
    finally:
        for module, name, value in originals:
            setattr(module, name, value)


def begin_row(builder: ir.IRBuilder) -> None:
    call(builder, "kernelcast_begin_row", VOID)


def end_row(builder: ir.IRBuilder) -> None:
    """Comes before every return of the row function."""
    call(builder, "kernelcast_end_row", VOID)


def fail_if_error(builder: ir.IRBuilder, status: Any) -> None:
    """Ends the row and the task with the exception in a `callconv.Status`, if it has one."""
    with builder.if_then(status.is_error, likely=False):
        exception = builder.bitcast(status.excinfoptr, POINTER)
        call(builder, "kernelcast_fail", VOID, status.code, exception)
        builder.unreachable()


def emit(
    builder: ir.IRBuilder, task: ir.Value, slot: int, data: ir.Value, extents: ir.Value
) -> None:
    """As `__kernelcast_emit`, with the row's `Call*` as `task`, but ends the row if that throws."""
    pointers = [builder.bitcast(value, POINTER) for value in (task, data, extents)]
    builder.call(_emitter(builder.module, slot), pointers)


def _emitter(module: ir.Module, slot: int) -> ir.Function:
    """Each slot has its own, since binding renumbers slots and so needs them to be constants."""

    def declare(name: str, returned: ir.Type, *taken: ir.Type) -> ir.Function:
        return cgutils.get_or_insert_function(module, ir.FunctionType(returned, taken), name)

    function = declare(module.get_unique_name(".emit"), VOID, POINTER, POINTER, POINTER)
    function.linkage = "internal"
    function.attributes.add("noinline")  # llvmlite omits a personality that stands alone.
    function.attributes.personality = declare("__gcc_personality_v0", INT32)
    start, returned, threw = (function.append_basic_block() for _ in range(3))
    task, data, extents = function.args
    hook = declare("__kernelcast_emit", VOID, POINTER, INT32, POINTER, POINTER)
    ir.IRBuilder(start).invoke(hook, [task, INT32(slot), data, extents], returned, threw)
    ir.IRBuilder(returned).ret_void()
    builder = ir.IRBuilder(threw)
    exception = builder.landingpad(ir.LiteralStructType([POINTER, INT32]), cleanup=True)
    end_row(builder)
    builder.resume(exception)
    return function


def offer(builder: ir.IRBuilder, task: ir.Value, array: Any) -> None:
    """Lets the caller keep the memory of the dense array that is emitted next, if that pays."""
    pointers = (builder.bitcast(value, POINTER) for value in (task, array.meminfo, array.data))
    size_bytes = builder.mul(array.nitems, array.itemsize)
    call(builder, "kernelcast_offer_array", VOID, *pointers, size_bytes)


def unicode_from_utf8(
    context: RuntimeContext, builder: ir.IRBuilder, data: ir.Value, size_bytes: ir.Value
) -> ir.Value:
    """A `types.unicode_type` value that lasts for the row. Invalid UTF-8 fails the task."""
    string = cgutils.alloca_once(builder, context.get_value_type(types.unicode_type))
    pointers = (builder.bitcast(value, POINTER) for value in (string, data))
    call(builder, "kernelcast_decode_utf8", VOID, *pointers, size_bytes)
    return builder.load(string)


def utf8_from_unicode(builder: ir.IRBuilder, string: ir.Value) -> tuple[ir.Value, ir.Value]:
    """The bytes of a `types.unicode_type` value, which last for the row, and their int64 count."""
    size_bytes = cgutils.alloca_once(builder, INT64)
    stored = builder.bitcast(cgutils.alloca_once_value(builder, string), POINTER)
    data = call(builder, "kernelcast_encode_utf8", POINTER, stored, size_bytes)
    return data, builder.load(size_bytes)
