"""A kernel as parts that are named by their content, for engines that send each part only once.

A root names the other parts: each definition, and a Python kernel's function. A kernel that gains
a specialization gets a new root and one new definition. Nothing stores these, unlike pickles.
"""

from __future__ import annotations

import contextlib
import hashlib
import pickle
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _pickling, _specialized
from ._errors import CompileError
from ._native import Definition
from ._python import stored
from ._python.tables import Table

if TYPE_CHECKING:
    from ._kernel import Kernel

_PROTOCOL = 4


class Split(NamedTuple):
    root: str
    parts: Mapping[str, bytes]  # With the root.


class Root(NamedTuple):
    kind: str
    doc: str | None
    layout: Any  # The code's dump, with a name in place of each part.
    names: tuple[str, ...]  # Of the other parts.
    definitions: tuple[tuple[str, str, str], ...]  # The part, ID and name of each.


_splits: Table[tuple[str, str | None, bytes], Split] = Table(4096)


def settle(kernel: Kernel) -> None:
    """Runs Numba if the kernel's types need no arguments, so that no receiver has to."""
    with contextlib.suppress(CompileError):  # Its first call raises that.
        kernel._code.only()


def split(kernel: Kernel) -> Split:
    """Leaves out the kernel's options. It is a first use, but compiles nothing."""
    key = _pickling.kind_of(kernel._code), kernel.__doc__, kernel._code.dump()
    return _splits.get(key) or _splits.add(key, _split(*key), 2 * len(key[2]))


def read_root(content: bytes) -> Root:
    return Root(*pickle.loads(content))


def join(root: str, parts: Mapping[str, bytes]) -> Kernel:
    """Compiles nothing."""
    kind, doc, layout, _, _ = read_root(parts[root])
    return _pickling.load(kind, doc, _dump_of(kind, layout, parts))


def _split(kind: str, doc: str | None, dump: bytes) -> Split:
    parts: dict[str, bytes] = {}
    definitions = {}

    def add(content: bytes, is_definition: bool) -> str:
        name = hashlib.blake2b(content, digest_size=20).hexdigest()
        parts[name] = content
        if is_definition:
            definition = Definition.from_bytes(content)
            definitions[name] = name, definition.id, definition.name
        return name

    layout = _layout_of(kind, dump, add)
    root = kind, doc, layout, tuple(parts), tuple(definitions.values())
    return Split(add(pickle.dumps(root, _PROTOCOL), False), parts)


def _layout_of(kind: str, dump: bytes, add: Callable[[bytes, bool], str]) -> Any:
    if kind == "compiled":
        return add(dump, True)
    if kind == "python":
        whole = stored.decode(dump)
        function = add(stored.encode(whole._replace(specializations={})), False)
        made = whole.specializations.items()
        return function, {keys: (add(data[0], True), *data[1:]) for keys, data in made}
    data, is_python, general = _specialized.decode(dump)
    inner = general and _layout_of("python" if is_python else "compiled", general, add)
    return (add(data[0], True), *data[1:]), is_python, inner


def _dump_of(kind: str, layout: Any, parts: Mapping[str, bytes]) -> bytes:
    if kind == "compiled":
        return parts[layout]
    if kind == "python":
        function, named = layout
        made = {keys: (parts[data[0]], *data[1:]) for keys, data in named.items()}
        return stored.encode(stored.decode(parts[function])._replace(specializations=made))
    data, is_python, inner = layout
    general = inner and _dump_of("python" if is_python else "compiled", inner, parts)
    return _specialized.encode((parts[data[0]], *data[1:]), is_python, general)
