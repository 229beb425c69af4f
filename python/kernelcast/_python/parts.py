"""Finds the Python function and the options inside what Numba's decorators return."""

from __future__ import annotations

import functools
import sys
from collections.abc import Mapping
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from .._errors import ArgumentError, CompileError, Error
from . import library


class Parts(NamedTuple):
    function: FunctionType
    kind: str
    options: Mapping[str, Any]
    signatures: tuple[Any, ...] = ()
    layout: str = ""


def is_numbas(value: object, module: str, name: str) -> bool:
    """Whether it is an instance of that class, of which there is none unless Numba is imported."""
    return isinstance(value, getattr(sys.modules.get(f"numba.{module}"), name, ()))


def decorated(value: Any) -> Parts | None:
    """None unless it came from `njit`, `vectorize` or `guvectorize`."""
    if is_numbas(value, "core.dispatcher", "Dispatcher"):
        parts = _of_dispatcher(value)
    elif is_numbas(value, "np.ufunc.dufunc", "DUFunc"):
        inner = value._dispatcher
        signatures = tuple(inner.overloads) if value._frozen else ()
        parts = Parts(inner.py_func, "ufunc", _options(inner), signatures)
    elif is_numbas(value, "np.ufunc.gufunc", "GUFunc"):
        parts = _of_gufunc(value)
    else:
        return None
    if parts.options.get("forceobj"):
        raise CompileError(
            f"{parts.function.__name__}: forceobj=True asks for object mode, which needs Python, "
            "and workers have none; remove it"
        )
    return parts


def _options(dispatcher: Any) -> dict[str, Any]:
    options = dict(dispatcher.targetoptions)
    if dispatcher.locals:
        options["locals"] = dict(dispatcher.locals)
    return options


def _of_dispatcher(dispatcher: Any) -> Parts:
    function = dispatcher.py_func
    if dispatcher._compiler.pipeline_class is not sys.modules["numba.core.compiler"].Compiler:
        raise CompileError(f"{function.__name__}: a kernel can't have its own pipeline_class")
    signatures = () if dispatcher._can_compile else tuple(dispatcher.nopython_signatures)
    return Parts(function, "function", _options(dispatcher), signatures)


def _of_gufunc(gufunc: Any) -> Parts:
    builder = gufunc.gufunc_builder
    options = dict(builder.targetoptions)
    if builder.writable_args:
        options["writable_args"] = tuple(builder.writable_args)
    signatures = tuple(builder._sigs) if gufunc._frozen or not gufunc.is_dynamic else ()
    function = getattr(builder.py_func, "py_func", builder.py_func)
    return Parts(function, "gufunc", options, signatures, builder.signature)


def make_function(name: str, parameters: str, body: str, names: dict[str, Any]) -> FunctionType:
    """A function that returns the expression `body`, with `names` as its globals."""
    function: FunctionType = eval(f"lambda {parameters}: {body}", names)
    function.__code__ = function.__code__.replace(co_name=name)
    function.__name__ = function.__qualname__ = name
    return function


@functools.lru_cache(maxsize=1024)
def around_library(module: str, name: str) -> Parts:
    """A function that calls one such as `math.sin` or `np.add`, so that it can be a kernel."""
    callee = library.named(module, name)
    if isinstance(callee, np.ufunc) and callee.nout == 1 and callee.signature is None:
        kind, parameters = "ufunc", ", ".join(f"x{i + 1}" for i in range(callee.nin))
    else:
        kind, parameters = "function", "*args"
    function = make_function(name, parameters, f"callee({parameters})", {"callee": callee})
    return Parts(function, kind, {"typed_as": callee} if kind == "ufunc" else {})


def refusal(value: object) -> Error:
    """Why this can be neither a kernel nor a kernel's function argument."""
    name = getattr(value, "__name__", type(value).__name__)
    if isinstance(value, np.ufunc):
        return CompileError(
            f"{name}: this is a bare numpy.ufunc, such as Numba builds for "
            'target="parallel", and its Python function can\'t be reached; '
            'build it with target="cpu", and let the cluster run it in parallel'
        )
    if is_numbas(value, "core.ccallback", "CFunc"):
        return CompileError(
            f"{name}: a cfunc is an address in this process; use the plain function, or njit"
        )
    if type(value).__module__ == "ctypes" or hasattr(value, "argtypes"):
        return CompileError(
            f"{name}: a ctypes pointer is an address in this process; "
            "load the C source with kernelcast.load instead"
        )
    if not callable(value):
        return ArgumentError(f"a kernel is made from a function, not from {type(value).__name__}")
    if isinstance(value, MethodType):
        what = "a bound method"
    elif isinstance(value, type):
        what = "a class"
    else:
        what = f"a callable object ({type(value).__name__})"
    return ArgumentError(
        f"{name}: {what} can't be a kernel; write a function that takes what it needs as arguments"
    )
