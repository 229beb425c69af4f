"""How a Python kernel is called. It is plain data, so a pickle has it without the function."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._errors import ArgumentError, CompileError
from .arguments import PRESET, Key, Sorter, declared_key
from .call import Call, Parameter, flatten
from .reading import Node, Reading
from .snapshot import thaw

_OMITTED = object()


class Interface(NamedTuple):
    name: str
    kind: str
    parameters: tuple[Parameter, ...]  # Without a gufunc's outputs.
    description: str
    ranks: tuple[int, ...]  # Of a ufunc's or gufunc's inputs, then its outputs.
    declared: bool  # It has signatures.
    only: tuple[Key, ...] | None  # The keys, if they are known without arguments.
    # Arrays bound to a ufunc or gufunc. They stay inputs, to broadcast.
    operands: Mapping[str, Node]

    def sort(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> tuple[tuple[Key, ...], tuple[Any, ...], tuple[Any, ...]]:
        """The keys, the inputs and the outputs. The inputs are `args` itself if types tell all."""
        universal = self.kind != "function"
        given = args
        outputs: tuple[Any, ...] = ()
        sorter = Sorter(universal)
        sorter.plain = not kwargs
        if universal:
            given, kwargs, outputs = self._split_outputs(args, kwargs)
        keys = []
        for parameter, value in zip(self.parameters, self._match(given, kwargs), strict=True):
            try:
                if value is _OMITTED and parameter.name in self.operands:
                    sorter.plain = False
                    keys.append(sorter.key(thaw(Reading([self.operands[parameter.name]]))))
                elif value is _OMITTED:
                    keys.append(PRESET)
                elif self.only and self.only[len(keys)][0] == "list":
                    keys.append(sorter.declared_list(self.only[len(keys)], value))
                elif parameter.kind == "rest":
                    keys.append(("tuple", sorter.keys(value), None))
                else:
                    keys.append(sorter.key(value))
            except (ArgumentError, CompileError) as error:
                joint = ": " if callable(value) else " "
                raise type(error)(f"{self.name}: argument {parameter.name}{joint}{error}") from None
        if universal:
            keys = self._core_keys(keys, outputs)
        return tuple(keys), args if sorter.plain and not outputs else tuple(sorter.inputs), outputs

    def _match(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> list[Any]:
        values: list[Any] = []
        used = named = 0
        missing = None
        for name, kind, optional, bound in self.parameters:
            if kind == "rest":
                values.append(args[used:])
                used = len(args)
            elif used < len(args) and kind != "keyword" and not bound:
                if kind == "either" and name in kwargs:
                    raise self._wrong(f"argument {name} is given twice")
                values.append(args[used])
                used += 1
            elif kind != "position" and name in kwargs:
                values.append(kwargs[name])
                named += 1
            else:
                values.append(_OMITTED)
                missing = missing or (None if optional else name)
        if used < len(args):
            raise self._wrong(f"it takes {used} positional arguments, not {len(args)}")
        if named < len(kwargs):
            known = {p.name for p in self.parameters if p.kind in ("either", "keyword")}
            raise self._wrong(f"there is no keyword argument {min(set(kwargs) - known)}")
        if missing:
            raise self._wrong(f"argument {missing} is missing")
        return values

    def _split_outputs(
        self, args: tuple[Any, ...], kwargs: Mapping[str, Any]
    ) -> tuple[tuple[Any, ...], Mapping[str, Any], tuple[Any, ...]]:
        taken = sum(not parameter.bound for parameter in self.parameters)
        args, outputs = args[:taken], args[taken:]
        if "out" in kwargs and all(parameter.name != "out" for parameter in self.parameters):
            if outputs:
                raise self._wrong("outputs are given both by position and as out=")
            kwargs = dict(kwargs)
            out = kwargs.pop("out")
            outputs = out if isinstance(out, tuple) else (out,)
        count = len(self.ranks) - len(self.parameters)
        if len(outputs) <= count and all(output is None for output in outputs):
            return args, kwargs, ()
        if len(outputs) != count:
            raise self._wrong(f"it has {count} outputs, but {len(outputs)} follow the inputs")
        needed = self.kind == "gufunc" and not self.declared
        given = [output for output in outputs if needed or output is not None]
        if not all(isinstance(output, np.ndarray) and output.flags.writeable for output in given):
            raise self._wrong("each output must be a writable NumPy array")
        return args, kwargs, outputs

    def _core_keys(self, keys: list[Key], outputs: tuple[Any, ...]) -> list[Key]:
        """With the ranks of one element of the loop, and outputs if their dtypes are needed."""
        if self.kind == "gufunc" and not self.declared:
            if not outputs and len(self.ranks) > len(keys):
                raise self._wrong(
                    "a gufunc without signatures takes its results' dtypes from its outputs, "
                    "so pass them as out=, or give guvectorize a signature"
                )
            keys += Sorter(True).keys(outputs)
        return [
            key if key is PRESET else ("value", key[1], rank, key[3])
            for key, rank in zip(keys, self.ranks, strict=False)
        ]

    def _wrong(self, what: str) -> ArgumentError:
        return ArgumentError(f"{self.name}: {what}; the call is {self.name}{self.description}")


def call_of(reading: Reading) -> Call:
    call = flatten(reading, reading[0])
    if call is None:
        raise ArgumentError("to fix arguments of a compiled kernel, use its `bind` method")
    return call


def interface_of(reading: Reading) -> Interface:
    call = call_of(reading)
    function = call.entry
    parameters = tuple(call.parameters)
    ranks: tuple[int, ...] = ()
    if function.kind == "ufunc":
        ranks = (0,) * (len(parameters) + 1)
    elif function.kind == "gufunc":
        inputs, _, outputs = function.layout.partition("->")
        ranks = _ranks(inputs) + _ranks(outputs)
        parameters = parameters[: len(_ranks(inputs))]
    description = _describe(call, parameters) + (f" {function.layout}" if function.layout else "")
    presets = {name: preset.node for name, preset in call.presets.items() if ranks}
    operands = {
        n: node for n, node in presets.items() if type(node) is tuple and node[0] == "array"
    }
    only = None if operands else _only(call, parameters, ranks)
    name = function.name.strip("<>")
    declared = bool(function.signatures)
    return Interface(name, function.kind, parameters, description, ranks, declared, only, operands)


def _ranks(layout: str) -> tuple[int, ...]:
    return tuple(len(re.findall(r"\w+", axes)) for axes in re.findall(r"\(([^)]*)\)", layout))


def _only(
    call: Call, parameters: tuple[Parameter, ...], ranks: tuple[int, ...]
) -> tuple[Key, ...] | None:
    function = call.entry
    if all(p.bound for p in parameters) and (function.kind != "gufunc" or function.signatures):
        return (PRESET,) * len(parameters)
    if len(function.signatures) != 1:
        return None
    keys = []
    declared = function.signatures[0][1].args
    for index, (parameter, numba_type) in enumerate(zip(parameters, declared, strict=False)):
        key = PRESET if parameter.bound else declared_key(numba_type)
        if key is None:
            return None
        keys.append(("value", key[1], ranks[index], False) if ranks and key is not PRESET else key)
    return tuple(keys)


def _describe(call: Call, parameters: tuple[Parameter, ...]) -> str:
    words: list[str] = []
    for name, kind, optional, bound in parameters:
        if bound:
            continue
        if kind == "keyword" and not any(word.startswith("*") for word in words):
            words.append("*")
        word = f"*{name}" if kind == "rest" else name
        words.append(f"{word}={_show(call.presets[name].node)}" if optional else word)
    return f"({', '.join(words)})"


def _show(node: Node) -> str:
    simple = type(node) is not tuple or node[0] in ("bool", "float", "complex", "scalar")
    text = repr(thaw(Reading([node]))) if simple else "..."
    return text if len(text) <= 24 else "..."
