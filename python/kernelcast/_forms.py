"""Rebuilds what a Python function returned from its definition's flat results.

Pickles hold a form's data, so every later release must read all of these:

    ["value"]                 One result, as it is.
    ["none"]                  No result.
    ["typed", dtype]          One result, as a NumPy scalar or array of that dtype.
    ["boxed", dtype]          One number, as an array of rank 0.
    ["tuple", members]        Each member's results in turn.
    ["named", members, module, name, fields]
    ["optional", form]        A bool, then the form's results, which mean nothing if it is false.
    ["numbers"]               One array of rank 1, as a list.
    ["set", form]             The form of a list.
    ["list", item]            An array of lengths, then the item's results.

Within a list each result is a column: an array of rank 1 that all items are read from in turn. An
absent optional takes nothing from its form's columns. These two appear only there:

    ["array", rank]           Extents, then elements.
    ["text"]                  Sizes, then UTF-8 bytes.
"""

from __future__ import annotations

import functools
import math
import sys
from collections import namedtuple
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

Data = list[Any]

_WIDTHS = {"none": 0, "value": 1, "typed": 1, "boxed": 1, "numbers": 1, "array": 2, "text": 2}


class ResultForm:
    """A `_code.Form` that needs no Numba."""

    __slots__ = ("_data",)

    def __init__(self, data: Data) -> None:
        width(data)
        self._data = data

    def build(self, results: Sequence[Any]) -> Any:
        return _build(self._data, iter(results))

    def build_stacked(self, results: Sequence[Any]) -> Any:
        """Tuples hold columns. What no array can hold, such as an optional, is a list of rows."""
        return _build_stacked(self._data, iter(results))

    def to_data(self) -> Data:
        return self._data

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ResultForm) and self._data == other._data

    def __hash__(self) -> int:
        return hash(repr(self._data))

    def __reduce__(self) -> tuple[Any, ...]:
        return from_data, (self._data,)

    def __repr__(self) -> str:
        return f"ResultForm({self._data!r})"


def to_data(form: Any) -> Data | None:
    """Lists, strings and integers only, or None for no form."""
    return None if form is None else list(form.to_data())


def from_data(data: Data | None) -> ResultForm | None:
    """Raises ValueError for data from a later release."""
    return None if data is None else ResultForm(data)


def width(form: Data) -> int:
    """How many results it takes."""
    kind = form[0]
    if kind in ("tuple", "named"):
        return sum(width(member) for member in form[1])
    if kind in ("optional", "list"):
        return 1 + width(form[1])
    if kind == "set":
        return width(form[1])
    if kind not in _WIDTHS:
        raise ValueError(f"a result of the form {kind!r} needs a later release of Kernelcast")
    return _WIDTHS[kind]


@functools.cache
def _stand_in_class(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields, rename=True)


def gather(form: Data, members: list[Any]) -> Any:
    """A named tuple has its own class if this process has imported it, or else one like it."""
    if form[0] == "tuple":
        return tuple(members)
    module, name, fields = form[2], form[3], tuple(form[4])
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, part, None)
    is_tuple = isinstance(found, type) and issubclass(found, tuple)
    if not is_tuple or getattr(found, "_fields", None) != fields:
        found = _stand_in_class(name.rpartition(".")[2], fields)
    return tuple.__new__(found, members)


def _build(form: Data, results: Iterator[Any]) -> Any:
    kind = form[0]
    if kind == "value":
        return next(results)
    if kind == "typed":
        return np.asarray(next(results)).astype(form[1], copy=False)[()]
    if kind in ("tuple", "named"):
        return gather(form, [_build(member, results) for member in form[1]])
    if kind == "boxed":
        return np.array(next(results), dtype=form[1])
    if kind == "optional":
        present, *rest = islice(results, width(form))
        return _build(form[1], iter(rest)) if present else None
    if kind == "numbers":
        return next(results).tolist()
    if kind == "set":
        return set(_build(form[1], results))
    if kind == "list":
        return _reader(form, results)()
    return None


def _build_stacked(form: Data, results: Iterator[Any]) -> Any:
    kind = form[0]
    if kind in ("tuple", "named"):
        return gather(form, [_build_stacked(member, results) for member in form[1]])
    if kind == "none":
        return None
    if kind in ("value", "boxed", "typed"):
        column = next(results)
        if kind == "value":
            return column
        if isinstance(column, np.ndarray):
            return column.astype(form[1], copy=False)
        return [row if row is None else _build(form, iter([row])) for row in column]
    columns = [_rows_of(column) for column in islice(results, width(form))]
    return [
        None if any(part is None for part in row) else _build(form, iter(row))
        for row in zip(*columns, strict=True)
    ]


def _rows_of(column: Any) -> Any:
    plain = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.names is None
    return column.tolist() if plain else column


def _slicer(column: Any) -> Callable[[int], Any]:
    """Each call gives the next so many elements."""
    end = 0

    def take(count: int) -> Any:
        nonlocal end
        end += count
        return column[end - count : end]

    return take


def _reader(form: Data, columns: Iterator[Any]) -> Callable[[], Any]:
    """Each call gives the next item of this form within a list."""
    kind = form[0]
    if kind == "none":
        return lambda: None
    if kind in ("tuple", "named"):
        members = [_reader(member, columns) for member in form[1]]
        return lambda: gather(form, [member() for member in members])
    if kind == "set":
        items = _reader(form[1], columns)
        return lambda: set(items())
    column = next(columns)
    first: Iterator[Any] = iter(column.astype(form[1]) if kind == "typed" else _rows_of(column))
    if kind in ("value", "typed"):
        return first.__next__
    if kind in ("list", "optional"):
        item = _reader(form[1], columns)
        if kind == "optional":
            return lambda: item() if next(first) else None
        return lambda: [item() for _ in range(next(first))]
    take = _slicer(next(columns))
    if kind == "text":
        return lambda: take(next(first)).tobytes().decode("utf-8", "surrogatepass")

    def array() -> Any:
        shape = tuple(islice(first, form[1]))
        return take(math.prod(shape)).reshape(shape)

    return array
