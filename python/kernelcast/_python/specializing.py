"""Finds a function's definition for some arguments: in this process, on disk, or by compiling."""

from __future__ import annotations

import importlib
import marshal
from collections.abc import Iterator
from typing import Any

from .. import _forms, _native
from .._errors import CompileError, Error
from .._native import Definition, Specialization
from .._signature import Type
from . import churn
from .arguments import PRESET, Key
from .digest import digest
from .environment import environment
from .interface import call_of
from .model import Argument, Compiled, Constant, TupleOf, Value
from .reading import Reading
from .snapshot import Thawer, thaw
from .tables import Lock, Table

_ENTRY_FORMAT = 1

_made: Table[tuple[Reading, tuple[Key, ...], bytes], Specialization] = Table(4096)
_compiling = Lock()


def specialize(reading: Reading, keys: tuple[Key, ...]) -> Specialization:
    setting = environment()
    identity = (reading, keys, setting)
    if (found := _made.get(identity)) is not None:
        return found
    shortcut = _shortcut(digest(reading), keys, setting)
    found = _recall(shortcut)
    if found is None:
        with _compiling:
            if (found := _made.get(identity)) is not None:
                return found
            found = _compile_once(reading, keys, shortcut)
            # Before the lock is released, for the threads that wait for the same.
            _made.add(identity, found, reading.size_bytes + size_bytes(keys))
    found = _made.add(identity, found, reading.size_bytes + size_bytes(keys))
    churn.note_compilation((reading, *_constants(keys)))
    return found


def recall(function_digest: bytes | None, keys: tuple[Key, ...]) -> Specialization | None:
    """From the disk alone, for a function that is known only by its digest."""
    return _recall(_shortcut(function_digest, keys, environment()))


def to_data(specialization: Specialization) -> tuple[bytes, Any, bool]:
    """Plain data, which pickles hold too."""
    form = _forms.to_data(specialization.form)
    return specialization.definition.to_bytes(), form, specialization.broadcasts


def from_data(content: bytes, form: Any, broadcasts: bool) -> Specialization:
    return Specialization(Definition.from_bytes(content), _forms.from_data(form), broadcasts)


def size_bytes(keys: tuple[Key, ...]) -> int:
    return sum(reading.size_bytes for reading in _constants(keys))


def _constants(keys: tuple[Key, ...]) -> Iterator[Reading]:
    for key in keys:
        if key[0] == "constant":
            yield key[1]
        elif key[0] == "tuple":
            yield from _constants(key[1])


def _shortcut(function: bytes | None, keys: tuple[Key, ...], setting: bytes) -> bytes | None:
    """The key of the cache's entry that spares a process Numba. None if a part has no digest."""
    return function and digest(("python", _ENTRY_FORMAT, function, keys, setting))


def _recall(shortcut: bytes | None) -> Specialization | None:
    entry = shortcut and _native.recall(shortcut)
    if not entry:
        return None
    try:
        version, data = marshal.loads(entry)
        return from_data(*data) if version == _ENTRY_FORMAT else None
    except (Error, EOFError, TypeError, ValueError):
        return None


def _compile_once(
    reading: Reading, keys: tuple[Key, ...], shortcut: bytes | None
) -> Specialization:
    """Of the processes that share a cache and want the same at once, one runs Numba."""
    if shortcut is None:
        return _compile(reading, keys, None)
    return _native.in_turn(shortcut, lambda: _recall(shortcut) or _compile(reading, keys, shortcut))


def _compile(reading: Reading, keys: tuple[Key, ...], shortcut: bytes | None) -> Specialization:
    call = call_of(reading)
    thawer = Thawer(reading)
    arguments: list[Argument] = []
    for parameter, key in zip(call.parameters, keys, strict=False):
        if key == PRESET:
            arguments.append(Constant(thawer.preset(call.presets[parameter.name])))
        elif parameter.kind == "rest":
            leading = (Constant(thawer.preset(preset)) for preset in call.leading)
            arguments.append(TupleOf((*leading, *map(_argument, key[1]))))
        else:
            arguments.append(_argument(key))
    compiled = _define(call.name, thawer.preset(call.function), tuple(arguments))
    made = Specialization(compiled.definition, compiled.form, call.entry.kind != "function")
    if shortcut and compiled.repeatable:
        _native.remember(shortcut, marshal.dumps((_ENTRY_FORMAT, to_data(made))))
    return made


def _argument(key: Key) -> Argument:
    if key[0] == "value":
        return Value(Type(key[1], key[2]), key[3])
    if key[0] == "list":
        return Value(Type(key[1], key[2], is_list=True))
    if key[0] == "tuple":
        return TupleOf(tuple(map(_argument, key[1])), key[2])
    return Constant(thaw(key[1]) if key[0] == "constant" else None)


def _define(name: str, snapshot: Any, arguments: tuple[Argument, ...]) -> Compiled:
    try:
        importlib.import_module("numba")
    except ImportError as error:
        raise CompileError(
            f"{name}: compiling a Python function needs Numba ({error}); "
            'install it with pip install "kernelcast[numba]"'
        ) from error
    from .._numba import define

    return define(snapshot, arguments)
