"""Reads a function, and all that it reaches, into nested tuples that nothing can change.

A reading is both the fingerprint and the frozen copy: snapshots, digests and pickles are made from
it alone, so none can hold a value that its key leaves out. A node is None, an int, a str, or:

    ("bool", value)  ("float", bits)  ("complex", bits)  ("bytes", value)  ("dtype", dtype)
    ("scalar", dtype, bits)  ("array", dtype, shape, order, bits)  ("slice", nodes)
    ("tuple", nodes)  ("named", class node, nodes)  ("list", nodes)  ("set", nodes)
    ("dict", ((key node, node), ...))  ("member", class node, name)  ("ellipsis",)  ("missing",)
    ("module", name, ((attribute, node), ...))  ("library", module, name)
    ("numba", type or signature)  ("object", what counts by identity)  ("unsure", Unsure)
    ("function", index)  ("kernel", Reading)  ("definition", Token)
    ("partial", node, nodes, ((keyword, node), ...))

Pickles hold these, so a node's meaning never changes.
"""

from __future__ import annotations

import enum
import functools
import struct
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._arrays import as_array, items_as
from .._errors import ArgumentError, CompileError
from .._native import KernelBase, list_type
from . import library, overloads, parts
from .scan import WHOLE, Scan, Uses, scan

if TYPE_CHECKING:
    from .._native import Definition

Node = Any
MISSING = ("missing",)
_ANY_USE: Uses = {WHOLE: {}}
_AS_THEY_ARE = (int, float, complex, str, bytes, tuple, np.generic, np.dtype, enum.Enum)
_pack_float = struct.Struct("<d").pack


class Function(NamedTuple):
    """Names the members of a function's entry, which is a plain tuple for speed."""

    scan: Scan
    name: str
    globals: tuple[Node, ...]  # In the order of the scan's.
    cells: tuple[Node, ...]
    defaults: tuple[Node, ...]
    keyword_defaults: tuple[tuple[str, Node], ...]
    kind: str
    options: tuple[tuple[str, Node], ...]
    signatures: tuple[Node, ...]
    layout: str
    # If Numba has overloads of it: their nodes, which only tell when they change, and itself.
    overloaded: tuple[tuple[Node, ...], FunctionType] | None


class Reading(tuple[Any, ...]):
    """The node of the value that was read, then an entry for each function, from index 1."""

    originals: Mapping[int, FunctionType] = {}  # The plain functions, by index. Not compared.
    size_bytes = 0

    def function(self, index: int) -> Function:
        return Function._make(self[index])


class Unsure:
    """Holds a value that might change unseen, and so equals no other reading of it."""

    def __init__(self, value: object) -> None:
        self.value = value


class Token(str):
    """A definition, which compares by its ID and name."""

    definition: Definition

    @staticmethod
    def of(definition: Definition) -> Token:
        token = Token(f"{definition.id} {definition.name}")
        token.definition = definition
        return token


def read(value: object) -> Reading:
    return Reader().finish(Reader.value, value)


def read_function(value: object) -> Reading:
    """Refuses whatever can't be called in a kernel."""
    return Reader().finish(Reader.callee, value)


class Reader:
    """Makes one reading. A `shallow` one has only parameters, and is no kernel's first use."""

    __slots__ = ("indices", "originals", "pending", "shallow", "size_bytes", "whole", "words")

    def __init__(self, shallow: bool = False, words: tuple[str, ...] = ()) -> None:
        self.shallow = shallow
        self.indices: dict[int, int] = {}
        # Each function's object, which keeps its id from being reused, and any decorator's parts.
        self.pending: list[tuple[Any, parts.Parts | None]] = []
        self.originals: dict[int, FunctionType] = {}
        self.size_bytes = 0
        self.whole = False  # A module is used as a value, so any function may read from it.
        self.words = words  # The attributes that are taken from such a module.

    def finish(self, root: Callable[[Reader, Any], Node], value: object) -> Reading:
        try:
            entries = [root(self, value)]
            for function, decorator in self.pending:  # It grows meanwhile.
                entries.append(self._entry(len(entries), function, decorator))
        except RecursionError:
            name = getattr(value, "__name__", "a kernel")
            raise CompileError(f"{name}: it reads a value that contains itself") from None
        if self.whole:
            words = {word for entry in entries[1:] for word in entry[0].words}
            if not words.issubset(self.words):
                again = Reader(self.shallow, tuple(sorted(words.union(self.words))))
                return again.finish(root, value)
        reading = Reading(entries)
        reading.originals = self.originals
        reading.size_bytes = self.size_bytes
        return reading

    def callee(self, value: Any) -> Node:
        if isinstance(value, functools.partial):
            return self._partial(self.callee(value.func), value)
        node = self.value(value)
        tag = node[0] if type(node) is tuple else None
        if tag in ("function", "kernel", "definition", "partial"):
            return node
        if tag == "library" and callable(value):
            return self._enqueue(value, parts.around_library(node[1], node[2]))
        raise parts.refusal(value)

    def value(self, value: Any, uses: Uses = _ANY_USE) -> Node:
        kind = type(value)
        if kind is float:
            return ("float", _pack_float(value))
        if kind is int or kind is str or value is None:
            return value
        if kind is FunctionType and not library.is_library(value.__globals__.get("__name__")):
            return self._enqueue(value, None)
        if kind is bool:
            return ("bool", value)
        if kind is tuple:
            return ("tuple", self._values(value))
        if isinstance(value, ModuleType):
            return self._module(value, uses, ())
        return self._callable(value) if callable(value) else self._data(value)

    def _values(self, values: Iterable[Any]) -> tuple[Node, ...]:
        return tuple([self.value(value) for value in values])

    def _by_name(self, values: Mapping[str, Any]) -> tuple[tuple[str, Node], ...]:
        return tuple([(name, self.value(values[name])) for name in sorted(values)])

    def _data(self, value: Any) -> Node:
        kind = type(value)
        if kind in (np.ndarray, np.memmap, np.recarray) and not value.dtype.hasobject:
            order = "F" if value.flags.fnc else "C"
            self.size_bytes += value.nbytes
            return ("array", value.dtype, value.shape, order, value.tobytes(order))
        if isinstance(value, np.generic) and value.dtype.itemsize and not value.dtype.hasobject:
            return ("scalar", value.dtype, value.tobytes())
        if isinstance(value, np.dtype):
            return ("dtype", value)
        if kind is complex:
            return ("complex", _pack_float(value.real) + _pack_float(value.imag))
        if kind is bytes:
            self.size_bytes += len(value)
            return ("bytes", value)
        if isinstance(value, enum.Enum) and value.name in kind.__members__:
            return ("member", self.value(kind), value.name)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return ("named", self.value(kind), self._values(value))
        if kind is list:
            return ("list", self._values(value))
        if kind in (set, frozenset):
            return ("set", self._values(sorted(value, key=repr)))
        if kind is dict:
            return (
                "dict",
                tuple(zip(self._values(value), self._values(value.values()), strict=True)),
            )
        if kind is slice:
            return ("slice", self._values((value.start, value.stop, value.step)))
        if parts.is_numbas(value, "core.cpu_options", "FastMathOptions"):
            return self.value(value.flags)
        return ("ellipsis",) if value is ... else ("unsure", Unsure(value))

    def _callable(self, value: Any) -> Node:
        if name := library.name_of(value):
            return ("library", *name)
        if isinstance(value, KernelBase):
            return self._kernel(value._code)
        if isinstance(value, functools.partial):
            return self._partial(self.value(value.func), value)
        if decorator := parts.decorated(value):
            return self._enqueue(value, decorator)
        if parts.is_numbas(value, "core.types", "Type"):
            return ("numba", value)
        if isinstance(value, (type, FunctionType, np.ufunc)) or parts.is_numbas(
            value, "core.extending", "_Intrinsic"
        ):
            return ("object", value)
        return ("unsure", Unsure(value))

    def _partial(self, target: Node, partial: functools.partial[Any]) -> Node:
        fixed = tuple([self._argument("of a partial", value) for value in partial.args])
        return ("partial", target, fixed, self.bound(partial.keywords))

    def bound(self, values: Mapping[str, Any]) -> tuple[tuple[str, Node], ...]:
        return tuple([(name, self._argument(name, values[name])) for name in sorted(values)])

    def _argument(self, name: str, value: Any) -> Node:
        """Takes what a call would take, such as a list for an array."""
        if value is None or isinstance(value, _AS_THEY_ARE) or callable(value):
            return self.value(value)
        try:
            if (listed := list_type(value)) is not None:
                return self.value(items_as(listed, value))
            array = as_array(value)
        except ArgumentError as error:
            raise ArgumentError(f"argument {name} {error}") from None
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        return self.value(array if array.ndim else array[()])

    def _kernel(self, code: Any) -> Node:
        if hasattr(code, "node_for"):
            return code.node_for(self)
        return ("definition", Token.of(code.only().definition))

    def _module(self, module: ModuleType, uses: Uses, outer: tuple[ModuleType, ...]) -> Node:
        found = {name: getattr(module, name, MISSING) for name in uses if name != WHOLE}
        whole = WHOLE in uses and not library.is_library(module.__name__)
        if whole and module not in outer:
            self.whole = True
            members = vars(module)
            found.update({word: members[word] for word in self.words if word in members})
        attributes = []
        for name, value in found.items():
            inner = uses.get(name, _ANY_USE)
            if isinstance(value, ModuleType):
                inner = inner | _ANY_USE if whole else inner
                attributes.append((name, self._module(value, inner, (*outer, module))))
            elif value is not MISSING:
                attributes.append((name, self.value(value)))
        return ("module", module.__name__, tuple(attributes))

    def _enqueue(self, value: object, decorator: parts.Parts | None) -> Node:
        index = self.indices.get(id(value))
        if index is None:
            self.pending.append((value, decorator))
            index = self.indices[id(value)] = len(self.pending)
        return ("function", index)

    def _entry(self, index: int, function: Any, decorator: parts.Parts | None) -> tuple[Any, ...]:
        rest: tuple[Any, ...] = ("function", (), (), "", None)
        if decorator is not None:
            function = decorator.function
            signatures = tuple([("numba", signature) for signature in decorator.signatures])
            options = self._by_name(decorator.options)
            rest = (decorator.kind, options, signatures, decorator.layout, None)
        elif not (templates := overloads.templates_of(function)):
            self.originals[index] = function
        elif (jitable := overloads.jitable_options(templates)) is not None:
            rest = ("function", self._by_name(jitable), (), "", None)
        else:
            choosers = self._values(getattr(t, "_overload_func", None) for t in templates)
            rest = ("function", (), (), "", (choosers, function))
        found = scan(function.__code__)
        defaults, keyword_defaults = function.__defaults__, function.__kwdefaults__
        return (
            found,
            function.__name__,
            self._globals(function, found) if found.globals and not self.shallow else (),
            self._cells(function, found) if found.cells and not self.shallow else (),
            self._values(defaults) if defaults else (),
            self._by_name(keyword_defaults) if keyword_defaults else (),
            *rest,
        )

    def _globals(self, function: Any, found: Scan) -> tuple[Node, ...]:
        names = function.__globals__
        nodes = []
        for name, uses in found.globals:
            value = names.get(name, MISSING)
            if value is MISSING:
                value = function.__builtins__.get(name, MISSING)
            nodes.append(MISSING if value is MISSING else self.value(value, uses))
        return tuple(nodes)

    def _cells(self, function: Any, found: Scan) -> tuple[Node, ...]:
        nodes = []
        for cell, uses in zip(function.__closure__, found.cells, strict=True):
            try:
                value = cell.cell_contents
            except ValueError:
                nodes.append(MISSING)
            else:
                nodes.append(self.value(value, uses))
        return tuple(nodes)
