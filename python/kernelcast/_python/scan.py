"""What a code object reads from outside itself, found once for each."""

from __future__ import annotations

import dis
import hashlib
import struct
from collections.abc import Iterator
from types import CodeType
from typing import Any

from .tables import Table

# The attributes that are read from a value, each with its own. The key WHOLE is there if the value
# is also used as it is, after which any attribute might be read.
Uses = dict[str, Any]
WHOLE = ""


class Scan(bytes):
    """Its value is a digest of the code, which leaves out files and lines."""

    code: CodeType
    globals: tuple[tuple[str, Uses], ...]
    cells: tuple[Uses, ...]
    words: tuple[str, ...]  # Whatever could be an attribute's name.


# By id, since equal code objects may differ in their file or in a NaN's bits. A Scan keeps its code
# alive, so the id is not reused.
_scans: Table[int, Scan] = Table(8192)


def scan(code: CodeType) -> Scan:
    return _scans.get(id(code)) or _scans.add(id(code), _scan(code))


def _scan(code: CodeType) -> Scan:
    global_uses: Uses = {}
    cell_uses: Uses = {}
    words: set[str] = set()
    for part in _nested(code):
        _note_uses(part, global_uses, cell_uses)
        words.update(part.co_names)
        words.update(c for c in part.co_consts if isinstance(c, str) and c.isidentifier())
    result = Scan(hashlib.blake2b(ascii(_content(code)).encode(), digest_size=32).digest())
    result.code = code
    result.globals = tuple(global_uses.items())
    result.cells = tuple(cell_uses.get(name, {WHOLE: {}}) for name in code.co_freevars)
    result.words = tuple(sorted(words))
    return result


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _note_uses(code: CodeType, global_uses: Uses, cell_uses: Uses) -> None:
    chain: Uses | None = None
    for instruction in dis.get_instructions(code):
        operation = instruction.opname
        if operation == "EXTENDED_ARG":
            continue
        if chain is not None:
            if operation in ("LOAD_ATTR", "LOAD_METHOD"):
                chain = chain.setdefault(instruction.argval, {})
                continue
            chain[WHOLE] = {}
            chain = None
        if operation in ("LOAD_GLOBAL", "LOAD_NAME"):
            chain = global_uses.setdefault(instruction.argval, {})
        elif operation == "LOAD_DEREF":
            chain = cell_uses.setdefault(instruction.argval, {})


def _content(value: object) -> object:
    """Something whose repr tells a constant's type and bits, whatever the hash seed."""
    if isinstance(value, CodeType):
        return (
            value.co_code,
            getattr(value, "co_exceptiontable", b""),
            (value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags),
            (value.co_names, value.co_varnames, value.co_freevars, value.co_cellvars),
            _content(value.co_consts),
        )
    if isinstance(value, tuple):
        return [_content(member) for member in value]
    if isinstance(value, frozenset):
        return ("set", sorted(ascii(_content(member)) for member in value))
    if isinstance(value, (float, complex)):
        return (type(value).__name__, struct.pack("<dd", value.real, value.imag))
    return value
