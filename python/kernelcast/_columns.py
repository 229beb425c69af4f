"""Tells a map's columns from the arguments that every row shares, and finds their types."""

from __future__ import annotations

from collections.abc import Iterable, KeysView, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from ._arrays import as_array, read_array
from ._errors import ArgumentError
from ._native import Definition, Future, Handle, row_type
from ._signature import BYTES, STRING, Port, StandIn, Type

# The numbers of the C++ Layout.
_WHOLE, _DENSE, _LIST = range(3)

_NEVER_COLUMNS = (str, bytes, bytearray, np.generic, Mapping, Set, Future, Handle)
_ARRAY_PROTOCOLS = ("__array__", "__dlpack__", "__array_interface__")
_PYTHON_NUMBERS = {bool, int, float, complex}


class _Rows(NamedTuple):
    """The content of a column's StandIn. It has an array, a list, or both."""

    array: npt.NDArray[Any] | None = None
    items: list[Any] | None = None

    def size(self) -> int:
        return len(self.items or ()) if self.array is None else len(self.array)


def stand_ins(kernel: str, args: Sequence[Any], typed: bool) -> tuple[tuple[Any, ...], int]:
    """The arguments with a StandIn in place of each column, and the number of rows.

    A `typed` kernel doesn't take its types from the columns, so they need have none.
    """
    arguments = []
    sizes: dict[int, int] = {}
    for position, argument in enumerate(args, 1):
        try:
            column = _column(argument, typed)
        except ArgumentError as error:
            raise ArgumentError(f"{kernel}: argument {position} {error}") from None
        arguments.append(argument if column is None else column)
        if column is not None:
            sizes[position] = _rows_of(column).size()
    if not sizes and any(isinstance(argument, Future | Handle) for argument in args):
        raise ArgumentError(
            f"{kernel}: a future or a handle goes whole to every row, so the map has no column; "
            "pass future.result() to make one, or use submit for one call"
        )
    if not sizes:
        raise ArgumentError(
            f"{kernel}: a map needs a sequence among its positional arguments, with an item for "
            "each row; for one call, use submit"
        )
    first, rows = next(iter(sizes.items()))
    for position, size in sizes.items():
        if size != rows:
            raise ArgumentError(
                f"{kernel}: argument {position} has {size} rows, but argument {first} has {rows}; "
                "to give a whole array to every row, pass it by keyword"
            )
    return tuple(arguments), rows


def is_column(argument: Any) -> bool:
    """Whether it has rows, found without reading any."""
    if isinstance(argument, KeysView):
        return True
    if isinstance(argument, _NEVER_COLUMNS) or callable(argument):
        return False
    return isinstance(argument, Iterable) and getattr(argument, "ndim", 1) != 0


def blame_missing_types(kernel: str, arguments: Sequence[Any], error: Exception) -> None:
    """Raises a clearer error if the types that didn't compile were a guess."""
    if any(isinstance(each, StandIn) and _rows_of(each).items == [] for each in arguments):
        raise ArgumentError(
            f"{kernel}: an empty list doesn't tell the types of its rows; "
            "pass an empty array of the right dtype and rank, or a specialized kernel"
        ) from error


def contents(definition: Definition, arguments: Sequence[Any]) -> list[tuple[int, object]]:
    """The layout and the content of each input's column."""
    columns: list[tuple[int, object]] = [(_WHOLE, argument) for argument in arguments]
    # A wrong number of arguments is refused later, in the same words as for a task.
    for index, (port, argument) in enumerate(zip(definition.inputs, arguments, strict=False)):
        if isinstance(argument, StandIn):
            columns[index] = _content(definition.name, port, _rows_of(argument))
    return columns


def _content(kernel: str, port: Port, rows: _Rows) -> tuple[int, object]:
    if rows.array is None or len(rows.array) == 0:
        return _LIST, rows.items or []
    if port.type.is_list or port.type.dtype in (STRING, BYTES):
        return _LIST, rows.array if rows.items is None else rows.items
    axes = rows.array.ndim - 1
    if axes != port.type.rank:
        advice = "for a single call or for broadcasting, use submit"
        raise ArgumentError(
            f"{kernel}: each row of column {port.name} has shape {rows.array.shape[1:]}, but the "
            f"kernel takes a value of rank {port.type.rank}; {advice}"
        )
    # Python's own numbers convert by looser rules than an array of them.
    as_given = rows.items is not None and rows.array.dtype != port.type.dtype
    return _DENSE, rows.items if as_given else rows.array


def _rows_of(column: StandIn) -> _Rows:
    assert isinstance(column.content, _Rows)
    return column.content


def _column(argument: Any, typed: bool) -> StandIn | None:
    # A dict's keys are a Set, but one with an order.
    if isinstance(argument, KeysView):
        argument = list(argument)
    if isinstance(argument, _NEVER_COLUMNS) or callable(argument):
        return None
    if any(hasattr(argument, name) for name in _ARRAY_PROTOCOLS) or _has_buffer(argument):
        array = argument if isinstance(argument, np.ndarray) else read_array(argument)
        if array.dtype.kind not in "OUST" or array.ndim != 1:
            return _array_column(as_array(array))
        argument = array
    if not isinstance(argument, Iterable):
        return None
    items = list(argument)
    try:
        return _list_column(items)
    except ArgumentError:
        if not typed:
            raise
    # NumPy has no type for dicts or nested tuples, but a struct takes them. Each row is checked.
    return StandIn(Type(np.dtype(np.float64)), _Rows(items=items))


def _has_buffer(argument: Any) -> bool:
    try:
        memoryview(argument).release()
    except TypeError:
        return False
    return True


def _array_column(array: npt.NDArray[Any]) -> StandIn | None:
    return StandIn(Type(array.dtype, array.ndim - 1), _Rows(array)) if array.ndim else None


def _list_column(items: list[Any]) -> StandIn:
    first = items[0] if items else 0.0
    if isinstance(first, str | bytes | bytearray):
        return StandIn(Type(STRING if isinstance(first, str) else BYTES, 1), _Rows(items=items))
    if hasattr(first, "__len__") or hasattr(first, "__dlpack__"):
        return StandIn(row_type(items), _Rows(items=items))
    array = as_array(items)
    weak = set(map(type, items)) <= _PYTHON_NUMBERS
    return StandIn(Type(array.dtype), _Rows(array, items), weak)
