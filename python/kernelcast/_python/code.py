"""A Python function as a kernel's code."""

from __future__ import annotations

import os
import pickle
from collections.abc import Mapping
from typing import Any

from .._code import Resolved
from .._errors import ArgumentError, Error
from .._native import KernelBase, Specialization
from . import specializing, stored
from .arguments import Key
from .digest import digest
from .interface import Interface, interface_of
from .reading import Node, Reader, Reading, read_function
from .tables import Lock, Table

_freezing = Lock()
_peeking = False  # Under `_freezing`: the reading under way is no use of the kernels it reaches.
_by_reading: Table[Reading, PythonCode] = Table(4096)
_by_dump: Table[bytes, PythonCode] = Table(4096)


def is_python_function(value: object) -> bool:
    """Whether `PythonCode` is the one to take it, or else to say why it can't be a kernel."""
    return callable(value) and not isinstance(value, (type, KernelBase))


def code_now(function: object) -> PythonCode:
    """For a bare function, as it is at this moment. Equal functions get the same object."""
    return _code_for(read_function(function))


def _code_for(reading: Reading) -> PythonCode:
    return _by_reading.get(reading) or _by_reading.add(
        reading, PythonCode(reading), reading.size_bytes
    )


class PythonCode:
    """It reads the function, and all that it captures, at its first use.

    A use that fails doesn't count, so that a missing helper can still be defined afterwards.
    """

    def __init__(self, function: object) -> None:
        self._source: object = None  # Until a use has succeeded.
        self._reading: Reading | None = None
        self._being_read = False
        self._stored: stored.Stored | None = None  # What it was loaded from, or last dumped.
        self._made: Table[tuple[Key, ...], Specialization] = Table(1024)
        self._digest: str | None = None  # Once it is frozen.
        self._unique = os.urandom(32)  # For a function that has no digest.
        self._additions = 0  # Counts new specializations, each of which outdates the dump.
        self._dump = (-1, b"")  # That count when it was made, and the dump.
        if isinstance(function, stored.Stored):
            self._stored = function
            self._interface = function.interface
        elif isinstance(function, Reading):
            self._reading = function
            self._interface = interface_of(function)
        else:
            self._source = function
            self._interface = interface_of(Reader(shallow=True).finish(Reader.callee, function))

    @classmethod
    def load(cls, data: bytes) -> PythonCode:
        code = _by_dump.get(data)
        if code is None:
            code = cls(stored.decode(data))
            code._dump = (0, data)
            code = _by_dump.add(data, code, len(data))
        return code

    @property
    def name(self) -> str:
        return self._interface.name

    def describe(self) -> str:
        return self._interface.description

    def resolve(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
        interface, reading = self._view()
        keys, inputs, outputs = interface.sort(args, kwargs)
        found = self._made.get(keys) or self._specialize(reading, keys)
        return self.resolve(args, kwargs) if found is None else Resolved(found, inputs, outputs)

    def only(self) -> Specialization | None:
        if self._interface.only is None:
            return None
        interface, reading = self._view()
        keys = interface.only
        return (
            None
            if keys is None
            else self._made.get(keys) or self._specialize(reading, keys) or self.only()
        )

    def bind(self, values: Mapping[str, Any]) -> PythonCode:
        """This is a first use of the kernel, and the values are read now."""
        return _code_for(Reader().finish(self._bound, values))

    def digest(self, use: bool = True) -> str:
        if self._digest is None:
            if not use and self._source is not None:
                return (self._peek() or self._unique).hex()
            found = self._stored.function.digest if self._stored else digest(self._frozen())
            self._digest = (found or self._unique).hex()
        return self._digest

    def _peek(self) -> bytes | None:
        global _peeking
        with _freezing:
            before, _peeking = _peeking, True
            try:
                return digest(self._view()[1])
            except Error:
                return None
            finally:
                _peeking = before

    def dump(self) -> bytes:
        additions = self._additions
        if self._dump[0] == additions:
            return self._dump[1]
        function = self._stored.function if self._stored else stored.seal(self._frozen())
        made = dict(self._stored.specializations) if self._stored else {}
        for keys, specialization in self._made.items():
            if (name := digest(keys)) and name not in made:
                made[name] = specializing.to_data(specialization)
        if function.failure and not made:
            raise pickle.PicklingError(
                f"{self.name}: it captures something that can't be pickled ({function.failure})"
            )
        self._stored = stored.Stored(self._interface, function, made)
        data = stored.encode(self._stored)
        self._dump = (additions, data)
        _by_dump.add(data, self, len(data))
        return data

    def node_for(self, reader: Reader) -> Node:
        """For the reading of a function that calls this kernel, which is a use of it."""
        with _freezing:
            if self._source is not None and (self._being_read or reader.shallow):
                return reader.callee(self._source)
            peeked = self._view()[1] if _peeking else None
        reading = peeked or self._frozen()
        reader.size_bytes += reading.size_bytes
        return ("kernel", reading)

    def _bound(self, reader: Reader, values: Mapping[str, Any]) -> Node:
        try:
            return ("partial", self.node_for(reader), (), reader.bound(values))
        except ArgumentError as error:
            raise ArgumentError(f"{self.name}: {error}") from None

    def _view(self) -> tuple[Interface, Reading | None]:
        """What is frozen, or else the function as it is now. A loaded one stays unopened."""
        if self._source is None:
            return self._interface, self._reading
        with _freezing:
            if self._source is None:
                return self._view()
            self._being_read = True
            try:
                reading = read_function(self._source)
            finally:
                self._being_read = False
        return interface_of(reading), reading

    def _freeze(self, reading: Reading) -> Reading:
        """Returns the reading that counts, which is another thread's if that came first."""
        with _freezing:
            if self._reading is None:
                self._interface = interface_of(reading)
                self._reading = reading
                self._source = None
            return self._reading

    def _frozen(self) -> Reading:
        reading = self._view()[1]
        if reading is None:
            assert self._stored
            reading = self._stored.function.open(self.name)
        return self._freeze(reading)

    def _specialize(self, reading: Reading | None, keys: tuple[Key, ...]) -> Specialization | None:
        """None if another reading was frozen meanwhile."""
        size_bytes = specializing.size_bytes(keys)
        found = None
        if self._stored:
            if data := self._stored.specializations.get(digest(keys) or b""):
                return self._made.add(keys, specializing.from_data(*data), size_bytes)
            if reading is None:
                found = specializing.recall(self._stored.function.digest, keys)
        if found is None:
            reading = reading or self._frozen()
            found = specializing.specialize(reading, keys)
            if self._freeze(reading) != reading:
                return None
        found = self._made.add(keys, found, size_bytes)
        with _freezing:
            self._additions += 1
        return found
