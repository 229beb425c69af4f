"""The format in which a Python kernel is pickled. Every later release must read it.

It is a pickled dict of plain data and dtypes. The function is in it as bytes, which only the Python
version that wrote them can open: a cloudpickle of its reading, with a list for each special object.
"""

from __future__ import annotations

import pickle
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from .._errors import ArgumentError, CompileError
from .._native import Definition
from .call import Parameter
from .digest import digest
from .interface import Interface
from .reading import Reading, Token, Unsure
from .scan import Scan, scan

_FORMAT = 1
_PROTOCOL = 4
_PYTHON = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"


class Sealed(NamedTuple):
    """A frozen function that has not been unpickled."""

    python: str
    digest: bytes | None
    content: bytes
    failure: str  # Why there is no content.

    def open(self, name: str) -> Reading:
        start = f"{name}: it was pickled before it was used with these types, and can't be compiled"
        advice = "call or `specialize` it with them before pickling"
        if self.python != _PYTHON:
            raise CompileError(
                f"{start}, since its bytecode is {self.python}'s and this is {_PYTHON}; {advice}"
            )
        if self.failure:
            raise CompileError(
                f"{start}, since its function didn't pickle ({self.failure}); {advice}"
            )
        try:
            reading: Reading = _restore(pickle.loads(self.content))
        except Exception as error:
            raise CompileError(f"{start} here: {error!r}; {advice}") from error
        return reading


class Stored(NamedTuple):
    interface: Interface
    function: Sealed
    specializations: Mapping[bytes, Any]  # By the digest of their keys.


def seal(reading: Reading) -> Sealed:
    import cloudpickle

    try:
        return Sealed(_PYTHON, digest(reading), cloudpickle.dumps(_plain(reading), _PROTOCOL), "")
    except Exception as error:  # A captured object's own `__reduce__` may raise anything.
        return Sealed(_PYTHON, digest(reading), b"", repr(error))


def encode(stored: Stored) -> bytes:
    parameters = tuple(tuple(parameter) for parameter in stored.interface.parameters)
    content = {
        "format": _FORMAT,
        "interface": stored.interface._asdict() | {"parameters": parameters},
        "function": stored.function._asdict(),
        "specializations": dict(sorted(stored.specializations.items())),
    }
    return pickle.dumps(content, _PROTOCOL)


def decode(data: bytes) -> Stored:
    try:
        content = pickle.loads(data)
        if content["format"] == _FORMAT:
            interface = content["interface"]
            interface["parameters"] = tuple(Parameter(*p) for p in interface["parameters"])
            function = Sealed(**content["function"])
            return Stored(Interface(**interface), function, content["specializations"])
    except (pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError) as error:
        raise ArgumentError(f"this pickled Python kernel is damaged: {error!r}") from error
    raise ArgumentError("this Python kernel was pickled by a later release; upgrade Kernelcast")


def _plain(node: Any) -> Any:
    if isinstance(node, Reading):
        return ["reading", tuple(map(_plain, node)), node.size_bytes]
    if isinstance(node, Scan):
        return ["code", node.code]
    if isinstance(node, Token):
        return ["definition", node.definition.to_bytes()]
    if isinstance(node, Unsure):
        return ["unsure", node.value]
    return tuple(map(_plain, node)) if type(node) is tuple else node


def _restore(data: Any) -> Any:
    if type(data) is not list:
        return tuple(map(_restore, data)) if type(data) is tuple else data
    if data[0] == "code":
        return scan(data[1])
    if data[0] == "definition":
        return Token.of(Definition.from_bytes(data[1]))
    if data[0] == "unsure":
        return Unsure(data[1])
    reading = Reading(map(_restore, data[1]))
    reading.size_bytes = data[2]
    return reading
