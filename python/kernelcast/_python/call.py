"""A function's parameters, with the values that its defaults and any partials give them."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .._errors import ArgumentError, CompileError
from .reading import Function, Node, Reading


class Parameter(NamedTuple):
    name: str
    kind: Literal["position", "either", "rest", "keyword"]
    optional: bool = False
    bound: bool = False  # A partial gave its value, so positional arguments pass over it.


class Preset(NamedTuple):
    reading: Reading
    node: Node


@dataclass
class Call:
    function: Preset
    parameters: list[Parameter]
    presets: dict[str, Preset]
    leading: list[Preset] = field(default_factory=list)  # What partials put first in *args.

    @property
    def entry(self) -> Function:
        return self.function.reading.function(self.function.node[1])

    @property
    def name(self) -> str:
        return self.entry.name


def flatten(reading: Reading, node: Node) -> Call | None:
    """None if there is no Python function inside."""
    if node[0] == "function":
        return _of_function(reading, node)
    if node[0] == "kernel":
        return flatten(node[1], node[1][0])
    call = flatten(reading, node[1]) if node[0] == "partial" else None
    if call is not None:
        for value in node[2]:
            _bind_next(call, Preset(reading, value))
        for name, value in node[3]:
            _bind_named(call, name, Preset(reading, value))
    return call


def _of_function(reading: Reading, node: Node) -> Call:
    function = reading.function(node[1])
    code = function.scan.code
    if code.co_flags & inspect.CO_VARKEYWORDS:
        raise CompileError(f"{function.name}: Numba can't compile **kwargs; name each parameter")
    positional = code.co_varnames[: code.co_argcount]
    named_count = code.co_argcount + code.co_kwonlyargcount
    defaults = dict(zip(reversed(positional), reversed(function.defaults), strict=False))
    defaults.update(function.keyword_defaults)
    parameters = [
        Parameter(name, "position" if i < code.co_posonlyargcount else "either", name in defaults)
        for i, name in enumerate(positional)
    ]
    if code.co_flags & inspect.CO_VARARGS:
        parameters.append(Parameter(code.co_varnames[named_count], "rest"))
    for name in code.co_varnames[code.co_argcount : named_count]:
        parameters.append(Parameter(name, "keyword", name in defaults))
    presets = {name: Preset(reading, value) for name, value in defaults.items()}
    return Call(Preset(reading, node), parameters, presets)


def _bind_next(call: Call, preset: Preset) -> None:
    for index, parameter in enumerate(call.parameters):
        if parameter.kind == "rest":
            call.leading.append(preset)
            return
        if parameter.kind != "keyword" and not parameter.bound:
            call.parameters[index] = Parameter(parameter.name, "position", True, True)
            call.presets[parameter.name] = preset
            return
    raise ArgumentError(f"{call.name}: its partial gives more arguments than it takes")


def _bind_named(call: Call, name: str, preset: Preset) -> None:
    for index, parameter in enumerate(call.parameters):
        if parameter.name == name and parameter.kind != "rest":
            call.parameters[index] = parameter._replace(optional=True, bound=True)
            call.presets[name] = preset
            return
    names = ", ".join(p.name for p in call.parameters if p.kind != "rest") or "none"
    raise ArgumentError(f"{call.name}: there is no parameter {name} to bind; it has {names}")
