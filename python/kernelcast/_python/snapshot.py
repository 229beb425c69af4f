"""Builds private copies of functions and values from a reading, for the front end to compile."""

from __future__ import annotations

import builtins
import dataclasses
import importlib
import struct
from collections.abc import Iterable
from types import CellType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from .._errors import CompileError
from . import library, overloads
from .call import Call, Preset, flatten
from .model import Snapshot
from .parts import make_function
from .reading import MISSING, Function, Node, Reading, read, read_function


def take(function: object) -> Snapshot:
    """The function as it is now."""
    return cast(Snapshot, thaw(read_function(function)))


def thaw(reading: Reading) -> Any:
    return Thawer(reading).value(reading[0])


class Thawer:
    """Makes each of one reading's functions once, so that recursion becomes a cycle."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        functions = {index: reading.function(index) for index in range(1, len(reading))}
        self._snapshots = {index: self._empty(index, f) for index, f in functions.items()}
        for index, function in functions.items():
            self._snapshots[index].options = self._by_name(function.options)
            self._snapshots[index].signatures = self._values(function.signatures)
        for index, function in functions.items():
            self._fill(self._snapshots[index], function)

    def value(self, node: Node) -> Any:
        if type(node) is not tuple:
            return node
        match node:
            case ("bool" | "bytes" | "dtype" | "numba" | "object", value):
                return value
            case ("float", bits):
                return struct.unpack("<d", bits)[0]
            case ("complex", bits):
                return complex(*struct.unpack("<dd", bits))
            case ("scalar", dtype, bits):
                return np.frombuffer(bits, dtype)[0]
            case ("array", dtype, shape, order, bits):
                return np.ndarray(shape, dtype, bits, order=order)
            case ("tuple" | "list" | "set" as kind, members):
                return getattr(builtins, kind)(self._values(members))
            case ("named", kind, members):
                return tuple.__new__(self.value(kind), self._values(members))
            case ("dict", pairs):
                return {self.value(key): self.value(value) for key, value in pairs}
            case ("slice", members):
                return slice(*self._values(members))
            case ("member", kind, name):
                return self.value(kind)[name]
            case ("ellipsis",):
                return ...
            case ("unsure", unsure):
                return unsure.value
        return self._code(node)

    def _code(self, node: Node) -> Any:
        match node:
            case ("module", name, attributes) if library.is_library(name):
                return _library_as_read(importlib.import_module(name), self._by_name(attributes))
            case ("module", name, attributes):
                module = ModuleType(name)
                vars(module).update(self._by_name(attributes))
                return module
            case ("library", module, name):
                return library.named(module, name)
            case ("function", index):
                return self._snapshots[index]
            case ("kernel", reading):
                return thaw(reading)
            case ("definition", token):
                return token.definition
            case ("partial", *_):
                return self._partial(node)
        raise CompileError("this kernel was pickled by a later release; upgrade Kernelcast")

    def _values(self, nodes: Iterable[Node]) -> tuple[Any, ...]:
        return tuple(self.value(node) for node in nodes)

    def _by_name(self, pairs: Iterable[tuple[str, Node]]) -> dict[str, Any]:
        return {name: self.value(node) for name, node in pairs if node != MISSING}

    def _empty(self, index: int, function: Function) -> Snapshot:
        code = function.scan.code
        names = {"__builtins__": builtins, "__name__": "__kernel__"}
        cells = tuple(CellType() for _ in code.co_freevars)
        return Snapshot(
            cast(Any, function.kind),
            FunctionType(code, names, function.name, None, cells),
            original=self._original(index, function),
            layout=function.layout,
        )

    def _original(self, index: int, function: Function) -> FunctionType | None:
        if function.overloaded is None:
            return self._reading.originals.get(index)
        original: FunctionType = function.overloaded[1]
        if not overloads.templates_of(original):
            raise CompileError(
                f"{function.name}: its Numba overload is not registered in this process; define "
                "both in a module that can be imported, or use these types before pickling"
            )
        return original

    def _fill(self, snapshot: Snapshot, function: Function) -> None:
        copy = snapshot.function
        names = (name for name, _ in function.scan.globals)
        copy.__globals__.update(self._by_name(zip(names, function.globals, strict=True)))
        for cell, node in zip(copy.__closure__ or (), function.cells, strict=True):
            if node != MISSING:
                cell.cell_contents = self.value(node)
        copy.__defaults__ = self._values(function.defaults) or None
        copy.__kwdefaults__ = self._by_name(function.keyword_defaults) or None

    def preset(self, preset: Preset) -> Any:
        thawer = self if preset.reading is self._reading else Thawer(preset.reading)
        return thawer.value(preset.node)

    def _partial(self, node: Node) -> Snapshot:
        """A function of the remaining parameters, which calls the partial's own."""
        call = flatten(self._reading, node)
        function = self._around_other(node) if call is None else self._around_function(call)
        return Snapshot("function", function)

    def _around_function(self, call: Call) -> FunctionType:
        callee = self.preset(call.function)
        by_position = all(parameter.kind != "rest" for parameter in call.parameters)
        if by_position:
            callee = _without_keyword_only(callee)
        names = {"_kc_callee": callee, "__name__": "__kernel__"}
        taken, passed, defaults = [], [], []
        for name, kind, _, bound in call.parameters:
            if kind == "rest":
                for position, preset in enumerate(call.leading):
                    names[f"_kc_{position}"] = self.preset(preset)
                    passed.append(f"_kc_{position}")
                taken.append(f"*{name}")
                passed.append(f"*{name}")
                continue
            if bound or (kind == "keyword" and name in call.presets):
                names[name] = self.preset(call.presets[name])
            else:
                taken.append(name)
                if name in call.presets:
                    defaults.append(self.preset(call.presets[name]))
                elif defaults:
                    raise CompileError(f"{call.name}: its partial must give a value for {name}")
            passed.append(f"{name}={name}" if kind == "keyword" and not by_position else name)
        body = f"_kc_callee({', '.join(passed)})"
        function = make_function(call.name, ", ".join(taken), body, names)
        function.__defaults__ = tuple(defaults) or None
        return function

    def _around_other(self, node: Node) -> FunctionType:
        target, fixed, keywords = self.value(node[1]), self._values(node[2]), self._by_name(node[3])
        names = {f"_kc_{key}": value for key, value in (*enumerate(fixed), *keywords.items())}
        passed = [f"_kc_{position}" for position in range(len(fixed))]
        passed += ["*rest", *(f"{key}=_kc_{key}" for key in keywords if key.isidentifier())]
        names |= {"callee": target, "__name__": "__kernel__"}
        return make_function("partial", "*rest", f"callee({', '.join(passed)})", names)


def _library_as_read(module: ModuleType, attributes: dict[str, Any]) -> ModuleType:
    """The module itself, unless somebody has since changed one of these attributes."""

    def is_current(name: str, value: object) -> bool:
        now = getattr(module, name, MISSING)
        return now is value or (not isinstance(value, ModuleType) and read(now) == read(value))

    if all(is_current(name, value) for name, value in attributes.items()):
        return module
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module) | attributes)
    return copy


def _without_keyword_only(snapshot: Snapshot) -> Snapshot:
    """Numba misplaces keyword-only arguments in a call from one of its functions to another."""
    function, code = snapshot.function, snapshot.function.__code__
    if not code.co_kwonlyargcount:
        return snapshot
    code = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
    copy = FunctionType(code, function.__globals__, function.__name__, None, function.__closure__)
    return dataclasses.replace(snapshot, function=copy)
