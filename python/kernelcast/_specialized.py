"""A kernel's code, narrowed to one choice of argument types."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import Any

from ._code import Code, Resolved
from ._compiled import CompiledCode
from ._errors import ArgumentError
from ._native import Specialization
from ._python.code import PythonCode
from ._python.specializing import from_data, to_data

_PICKLE_PROTOCOL = 4


def specialized(code: Code, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Code:
    resolved = code.resolve(args, kwargs)
    if isinstance(code, CompiledCode) and resolved.specialization is code.only():
        return code
    given = sorted(map(id, (*args, *kwargs.values())))
    all_are_inputs = given == sorted(map(id, resolved.arguments))
    return SpecializedCode(resolved.specialization, None if all_are_inputs else code)


def encode(data: tuple[Any, ...], is_python: bool, general: bytes | None) -> bytes:
    return pickle.dumps((data, is_python, general), _PICKLE_PROTOCOL)


def decode(content: bytes) -> tuple[tuple[Any, ...], bool, bytes | None]:
    data, is_python, general = pickle.loads(content)
    return data, is_python, general


class SpecializedCode(CompiledCode):
    """Its arguments convert as a C kernel's do.

    If some of them are no inputs of the definition, as functions and tuples aren't, then `general`
    is the code that it came from, which sorts them out.
    """

    def __init__(self, specialization: Specialization, general: Code | None = None) -> None:
        super().__init__(specialization)
        self._general = general

    @classmethod
    def load(cls, content: bytes) -> SpecializedCode:
        data, is_python, general = decode(content)
        general_class = PythonCode if is_python else CompiledCode
        return cls(from_data(*data), None if general is None else general_class.load(general))

    def dump(self) -> bytes:
        if self._dumped is None:
            general = None if self._general is None else self._general.dump()
            is_python = isinstance(self._general, PythonCode)
            self._dumped = encode(to_data(self._specialization), is_python, general)
        return self._dumped

    def _identity(self) -> bytes:
        content, form, broadcasts = to_data(self._specialization)
        general = self._general and self._general.digest()
        return f"specialized {form!a} {broadcasts} {general} ".encode() + content

    def resolve(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
        if self._general is None:
            return super().resolve(args, kwargs)
        resolved = self._general.resolve(args, kwargs)
        if resolved.specialization.definition.id != self._definition.id:
            raise ArgumentError(
                f"{self.name}: it was specialized for other functions or types than these, "
                f"as {self.name}{self.describe()}"
            )
        return resolved._replace(specialization=self._specialization)
