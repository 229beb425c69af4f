"""Sorts one call's arguments into a definition's inputs and the keys that choose the definition.

A parameter's key is one of these. Pickles hold them, so their meaning never changes.

    ("value", dtype, rank, weak)  ("tuple", keys, named tuple class or None)
    ("list", dtype, rank): of its items
    ("constant", Reading)  ("none",)  ("preset",): its default, or what was bound
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from types import FunctionType
from typing import Any

import numpy as np

from .._arrays import NUMBER_CODES, as_array
from .._errors import ArgumentError
from .._native import list_type
from .._signature import BYTES, STRING, StandIn
from . import parts
from .reading import read, read_function

Key = tuple[Any, ...]
NONE: Key = ("none",)
PRESET: Key = ("preset",)


def value_key(dtype: Any, rank: int = 0, weak: bool = False) -> Key:
    return ("value", np.dtype(dtype), rank, weak)


_NUMBERS = {float: np.float64, int: np.int64, bool: np.bool_, complex: np.complex128}
_STRONG = {kind: value_key(dtype) for kind, dtype in _NUMBERS.items()}
_WEAK = {kind: value_key(dtype, 0, True) for kind, dtype in _NUMBERS.items()}


class Sorter:
    """Gives each argument's key, and collects the inputs. Put "argument x " before its errors."""

    __slots__ = ("inputs", "numbers", "plain", "universal")

    def __init__(self, universal: bool) -> None:
        self.universal = universal  # For a ufunc or gufunc, which takes only numbers and arrays.
        self.numbers = _WEAK if universal else _STRONG
        self.inputs: list[Any] = []
        self.plain = True  # Each argument so far is an input as it is, and its type tells its key.

    def key(self, value: Any) -> Key:
        kind = type(value)
        number = self.numbers.get(kind)
        if number is not None and (kind is not int or -(2**63) <= value < 2**63):
            self.inputs.append(value)
            return number
        if kind is np.ndarray and value.dtype.kind not in "OUST":
            return self._array(value, as_array(value))
        if isinstance(value, np.generic) and not isinstance(value, (str, bytes)):
            return self._array(value, value)
        if isinstance(value, (str, bytes)) and not self.universal:
            self.inputs.append(value)
            return value_key(STRING if isinstance(value, str) else BYTES, 1)
        self.plain = False
        if kind is StandIn:
            self.inputs.append(value)
            dtype, rank, is_list = value.type
            if is_list and self.universal:
                raise ArgumentError("is a list, but a ufunc takes only numbers and arrays")
            if is_list:
                return ("list", _native(dtype), rank)
            return ("value", _native(dtype), rank, value.weak and self.universal)
        constant = None if self.universal else self._constant(value)
        if constant is not None:
            return constant
        if not self.universal and (listed := self._list(value)) is not None:
            return listed
        array = as_array(value)
        return self._array(array, array)

    def keys(self, values: Sequence[Any]) -> tuple[Key, ...]:
        return tuple([self.key(value) for value in values])

    def declared_list(self, key: Key, value: Any) -> Key:
        """The value needn't tell its type, so it may be empty, or hold arrays of one shape."""
        self.plain = False
        self.inputs.append(value)
        return key

    def _constant(self, value: Any) -> Key | None:
        if type(value) is FunctionType:
            return ("constant", read_function(value))
        if value is None:
            return NONE
        if isinstance(value, tuple):
            return ("tuple", self.keys(value), type(value) if hasattr(value, "_fields") else None)
        if isinstance(value, (type, np.dtype, enum.Enum)) or parts.is_numbas(
            value, "core.types", "Type"
        ):
            return ("constant", read(value))
        return ("constant", read_function(value)) if callable(value) else None

    def _list(self, value: object) -> Key | None:
        found = list_type(value)
        if found is None:
            return None
        self.inputs.append(value)
        return ("list", found.dtype, found.rank)

    def _array(self, value: object, array: Any) -> Key:
        dtype = array.dtype
        if dtype.char not in NUMBER_CODES and not dtype.names:
            raise ArgumentError(
                f"has the dtype {dtype}, but a kernel takes bools, integers, floats and complex "
                "numbers of single or double precision, and records of them"
            )
        self.inputs.append(value)
        return ("value", _native(dtype), array.ndim, False)


def _native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    # `isnative` overlooks a field that is an array.
    return dtype if dtype.isnative and not dtype.names else dtype.newbyteorder("=")


def declared_key(numba_type: Any) -> Key | None:
    """For a parameter of a declared signature. None if the type doesn't settle it."""
    from numba.core import types
    from numba.np.numpy_support import as_dtype

    if isinstance(numba_type, (types.Number, types.Boolean, types.Record)):
        return value_key(as_dtype(numba_type))
    if isinstance(numba_type, types.Array):
        return value_key(as_dtype(numba_type.dtype), numba_type.ndim)
    if isinstance(numba_type, types.UnicodeType):
        return value_key(STRING, 1)
    if isinstance(numba_type, (types.List, types.ListType)):
        item = declared_key(numba_type.dtype)
        return ("list", item[1], item[2]) if item and item[0] == "value" and item[2] else None
    if isinstance(numba_type, types.BaseAnonymousTuple):
        members = tuple(declared_key(member) for member in numba_type)
        return None if None in members else ("tuple", members, None)
    return NONE if isinstance(numba_type, types.NoneType) else None
