"""Builds calls to the C runtime, and names the IR types that they take."""

from __future__ import annotations

from llvmlite import ir
from numba.core import cgutils

VOID = ir.VoidType()
INT32 = ir.IntType(32)
INT64 = ir.IntType(64)
POINTER = ir.IntType(8).as_pointer()


def call(builder: ir.IRBuilder, name: str, returned: ir.Type, *arguments: ir.Value) -> ir.Value:
    function_type = ir.FunctionType(returned, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def constant(module: ir.Module, value: ir.Constant) -> ir.GlobalVariable:
    variable = cgutils.add_global_variable(module, value.type, module.get_unique_name(".constant"))
    variable.linkage = "private"
    variable.global_constant = True
    variable.unnamed_addr = True
    variable.initializer = value
    return variable


def encode(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def c_string(module: ir.Module, text: str) -> ir.Constant:
    return constant(module, cgutils.make_bytearray(encode(text) + b"\0")).bitcast(POINTER)
