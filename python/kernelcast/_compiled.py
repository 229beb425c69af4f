"""The code of a kernel that is a definition already: one from C, C++ or LLVM IR."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Hashable, Mapping
from typing import Any

from ._code import Code, Resolved
from ._errors import ArgumentError
from ._native import Definition, Specialization
from ._pointers import callee_for, code_of
from ._python.tables import Table

_MAX_BINDINGS = 256


class CompiledCode:
    def __init__(self, specialization: Specialization) -> None:
        self._specialization = specialization
        self._definition = specialization.definition
        self.name = self._definition.name
        parameters = [
            parameter
            for parameter in self._definition.signature.parameters
            if parameter.role in ("input", "inout", "function")
        ]
        self._names = tuple(each.name for each in parameters if not each.of_setup)
        self._setup_names = tuple(each.name for each in parameters if each.of_setup)
        self._pointers = {each.name: each.callee for each in parameters if each.callee is not None}
        self._bound: Table[Hashable, CompiledCode] = Table(_MAX_BINDINGS)
        self._dumped: bytes | None = None
        self._digest: str | None = None

    @classmethod
    def load(cls, content: bytes) -> CompiledCode:
        return cls(Specialization(Definition.from_bytes(content)))

    def dump(self) -> bytes:
        if self._dumped is None:
            self._dumped = self._definition.to_bytes()
        return self._dumped

    def digest(self, use: bool = True) -> str:
        if self._digest is None:
            self._digest = hashlib.blake2b(self._identity(), digest_size=32).hexdigest()
        return self._digest

    def _identity(self) -> bytes:
        return b"compiled " + self.dump()

    def describe(self) -> str:
        return self._definition.describe()

    def only(self) -> Specialization:
        return self._specialization

    def resolve(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
        if kwargs or len(args) != len(self._names):
            args = self._in_order(args, kwargs)
        if not self._pointers:
            return Resolved(self._specialization, args)
        values = dict(zip(self._names, args, strict=True))
        functions = {name: values.pop(name) for name in self._names if name in self._pointers}
        return Resolved(self.bind(functions)._specialization, tuple(values.values()))

    def bind(self, values: Mapping[str, Any]) -> CompiledCode:
        given = {
            name: self._code_for(name, value) if name in self._pointers else value
            for name, value in values.items()
        }
        key = self._key_of(given)
        if key is None:
            return self._bind_anew(given)
        return self._bound.get(key) or self._bound.add(key, self._bind_anew(given))

    def _bind_anew(self, given: Mapping[str, Any]) -> CompiledCode:
        values = dict(given)
        for name, pointer in self._pointers.items():
            if name in given:
                values[name] = callee_for(given[name], pointer)
        former = self._specialization
        return type(self)(
            Specialization(self._definition.bind(values), former.form, former.broadcasts)
        )

    def _code_for(self, name: str, value: object) -> Code:
        code = code_of(value)
        if code is None:
            raise ArgumentError(
                f"{self.name}: {name} is a function pointer, so give it a kernel or a Python "
                f"function, not {type(value).__name__}"
            )
        return code

    def _key_of(self, given: Mapping[str, Any]) -> Hashable | None:
        """Equal only for the very same values. None if one of them isn't quick to compare."""
        key: list[object] = []
        for name, value in given.items():
            kind = type(value)
            if kind is float:
                key += name, kind, struct.pack("d", value)
            elif name in self._pointers or kind in (int, bool, str):
                key += name, kind, value
            else:
                return None
        return tuple(key)

    def _in_order(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[Any, ...]:
        rest = self._names[len(args) :]
        if len(args) > len(self._names):
            raise self._wrong_call(f"got {len(args)} arguments")
        for name in kwargs:
            if name in self._setup_names:
                raise ArgumentError(
                    f"{self.name}: {name} is an argument of its setup, so give it with `bind`"
                )
            if name not in rest:
                fault = "twice" if name in self._names else "that it doesn't take"
                raise self._wrong_call(f"got an argument {name} {fault}")
        if missing := [name for name in rest if name not in kwargs]:
            raise self._wrong_call(f"got no argument for {', '.join(missing)}")
        return (*args, *(kwargs[name] for name in rest))

    def _wrong_call(self, fault: str) -> ArgumentError:
        return ArgumentError(f"{self.name}: {fault}; the kernel is {self.name}{self.describe()}")
