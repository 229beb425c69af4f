"""Names readings and argument keys by their content alone, so that other processes agree."""

from __future__ import annotations

import enum
import hashlib
import sys
from typing import Any

import numpy as np

from . import library, parts
from .reading import Reading, Unsure, read


class _NoContent(Exception):
    """Only its identity in this process tells what the value does."""


def digest(key: object) -> bytes | None:
    """None if some part has no such name."""
    hasher = hashlib.blake2b(digest_size=32)
    try:
        _feed(hasher, key)
    except _NoContent:
        return None
    return hasher.digest()


def _feed(hasher: hashlib.blake2b, key: Any) -> None:
    if isinstance(key, tuple):
        if isinstance(key, Reading):  # It may hold bytecode, which means what its Python says.
            hasher.update(f"{sys.implementation.cache_tag}".encode())
        hasher.update(b"(%d:" % len(key))
        for member in key:
            _feed(hasher, member)
    elif isinstance(key, bytes):
        hasher.update(b"b%d:" % len(key))
        hasher.update(key)
    elif key is None or isinstance(key, (int, str)):
        hasher.update(f"{key!a};".encode())
    else:
        hasher.update(b"o")
        _feed(hasher, _content(key))


def _content(value: Any) -> object:
    if isinstance(value, Unsure):
        raise _NoContent
    if isinstance(value, np.dtype):
        return _of_dtype(value)
    if isinstance(value, type):
        return _of_class(value)
    if parts.is_numbas(value, "core.typing.templates", "Signature"):
        return ("signature", value.return_type, tuple(value.args))
    return _of_numba_type(value)


def _of_dtype(dtype: np.dtype[Any]) -> object:
    if dtype.subdtype:
        return ("subarray", *dtype.subdtype)
    if dtype.fields is None:
        return ("dtype", dtype.str)
    fields = tuple((name, *dtype.fields[name][:2]) for name in dtype.names or ())
    return ("record", fields, dtype.itemsize, dtype.isalignedstruct)


def _of_class(kind: Any) -> object:
    if issubclass(kind, BaseException):
        # Its own methods write the message that is compiled in, from whatever they can reach.
        own = (vars(base) for base in kind.__mro__ if not library.is_library(base.__module__))
        if any(members.keys() & {"__new__", "__init__", "__str__"} for members in own):
            raise _NoContent
        return ("exception", tuple((base.__module__, base.__qualname__) for base in kind.__mro__))
    if issubclass(kind, enum.Enum):
        members = tuple((name, member.value) for name, member in kind.__members__.items())
        return ("enum", kind.__qualname__, issubclass(kind, enum.IntEnum), tuple(read(members)))
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        defaults = tuple(read(getattr(kind.__new__, "__defaults__", None)))
        return ("named", kind.__module__, kind.__qualname__, kind._fields, defaults)
    raise _NoContent


def _of_numba_type(value: Any) -> object:
    if not parts.is_numbas(value, "core.types", "Type"):
        raise _NoContent
    kind = type(value).__name__ if type(value).__module__.startswith("numba.") else None
    if kind in ("Integer", "Float", "Complex", "Boolean", "NoneType", "UnicodeType"):
        return (kind, value.name)
    if kind == "Array":
        return (kind, value.dtype, value.ndim, value.layout, value.mutable, value.aligned)
    if kind in ("Tuple", "UniTuple"):
        return (kind, tuple(value))
    if kind == "Record":
        return (kind, value.dtype)
    if kind == "Optional":
        return (kind, value.type)
    raise _NoContent
