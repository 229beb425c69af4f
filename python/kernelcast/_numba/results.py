"""Flattens what a function returns into a definition's results, as `_forms` reads them back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.np.numpy_support import as_dtype

from .._forms import Data
from .._signature import BYTES, STRING, Type
from . import arrays, lists, runtime
from .row import Row
from .runtime_calls import INT64
from .target import Unsupported

_LENGTH = np.dtype(np.int64)
_NUMBERS = (types.Boolean, types.Number)
_TIMES = (types.NPDatetime, types.NPTimedelta)
_COLLECTIONS = (types.List, types.Set, types.ListType)
_FEATURES = (
    (types.Generator, "a generator"),
    (types.DictType, "a typed dict"),
    (types.LiteralStrKeyDict, "a dict"),
    (types.ClassInstanceType, "a jitclass instance"),
    (types.EnumMember, "an enum member"),
    (types.Callable, "a function or a type"),
)


class Flat(NamedTuple):
    form: Data
    results: list[Type]


def flatten(kind: Any, listed: bool = False) -> Flat:
    """With `listed`, for an item of a list, where every result is a column."""
    kind = _plain(kind)
    rank = int(listed)
    if kind == types.none:
        return Flat(["none"], [])
    if isinstance(kind, (*_NUMBERS, types.Record)):
        return Flat(["value"], [Type(as_dtype(kind), rank)])
    if isinstance(kind, _TIMES):
        return Flat(["typed", as_dtype(kind).str], [Type(_LENGTH, rank)])
    if kind == types.unicode_type:
        columns = [Type(_LENGTH, 1), Type(np.dtype(np.uint8), 1)]
        return Flat(["text"], columns) if listed else Flat(["value"], [Type(STRING, 1)])
    if isinstance(kind, types.Bytes) and not listed:
        return Flat(["value"], [Type(BYTES, 1)])
    if isinstance(kind, types.Array):
        return _flatten_array(kind, listed)
    if isinstance(kind, types.Optional):
        form, results = flatten(kind.type, listed)
        return Flat(["optional", form], [Type(np.dtype(bool), rank), *results])
    if isinstance(kind, types.BaseTuple):
        return _flatten_tuple(kind, listed)
    if _is_list_value(kind) and not listed:
        return Flat(["value"], [flatten(kind.dtype).results[0]._replace(is_list=True)])
    if isinstance(kind, _COLLECTIONS):
        item, results = flatten(kind.dtype, listed=True)
        flat = Flat(["list", item], [Type(_LENGTH, 1), *results])
        if isinstance(kind.dtype, _NUMBERS) and not listed:
            flat = Flat(["numbers"], results)
        return Flat(["set", flat.form], flat.results) if isinstance(kind, types.Set) else flat
    feature = next((name for base, name in _FEATURES if isinstance(kind, base)), f"a {kind}")
    raise Unsupported(f"{feature} as a result; return numbers, strings, arrays, tuples or lists")


def _is_list_value(kind: Any) -> bool:
    """Any other list is spread over several results."""
    if not isinstance(kind, types.List | types.ListType):
        return False
    item = kind.dtype
    if isinstance(item, types.Array):
        return item.ndim > 0 and isinstance(item.dtype, (*_NUMBERS, types.Record))
    return item == types.unicode_type or isinstance(item, types.Bytes)


def _plain(kind: Any) -> Any:
    scalar = isinstance(kind, types.IntegerLiteral | types.BooleanLiteral | types.StringLiteral)
    return kind.literal_type if scalar else kind


def _flatten_array(kind: Any, listed: bool) -> Flat:
    timed = isinstance(kind.dtype, _TIMES) and kind.ndim > 0 and not listed
    if timed:
        return Flat(["typed", as_dtype(kind.dtype).str], [Type(_LENGTH, kind.ndim)])
    is_record = isinstance(kind.dtype, types.Record) and kind.ndim > 0
    if not isinstance(kind.dtype, _NUMBERS) and not is_record:
        raise Unsupported(f"an array of {kind.dtype} as a result")
    dtype = as_dtype(kind.dtype)
    if listed:
        return Flat(["array", kind.ndim], [Type(_LENGTH, 1), Type(dtype, 1)])
    return Flat(["value"] if kind.ndim else ["boxed", dtype.str], [Type(dtype, kind.ndim)])


def _flatten_tuple(kind: Any, listed: bool) -> Flat:
    members = [flatten(member, listed) for member in kind]
    form: Data = ["tuple", [member.form for member in members]]
    if isinstance(kind, types.BaseNamedTuple):
        named = kind.instance_class
        form = ["named", form[1], named.__module__, named.__qualname__, list(named._fields)]
    return Flat(form, [result for member in members for result in member.results])


def deliver(row: Row, kind: Any, value: Any, slots: Iterator[int]) -> None:
    """Stores or emits the results that `flatten` lists, in order."""
    context, builder = row.context, row.builder
    value, kind = context.cast(builder, value, kind, _plain(kind)), _plain(kind)
    if isinstance(kind, types.BaseTuple):
        for index, member in enumerate(kind):
            deliver(row, member, builder.extract_value(value, index), slots)
    elif isinstance(kind, types.Optional):
        _deliver_optional(row, kind, value, slots)
    elif _is_list_value(kind):
        lists.emit(row, next(slots), kind, value)
    elif isinstance(kind, _COLLECTIONS):
        _deliver_list(row, kind, value, slots)
    elif kind == types.unicode_type:
        data, size_bytes = runtime.utf8_from_unicode(builder, value)
        row.emit(next(slots), data, [size_bytes])
    elif isinstance(kind, types.Buffer):
        if kind.ndim == 0:
            arrays.copy_into(context, builder, kind, value, row.data(next(slots)), "C")
            return
        dense = value if kind.layout == "C" else arrays.owned_copy(context, builder, kind, value)
        array = context.make_array(kind)(context, builder, dense)
        if isinstance(kind, types.Array):
            row.offer(array)
        row.emit(next(slots), array.data, cgutils.unpack_tuple(builder, array.shape))
    elif kind != types.none:
        _store(row, kind, value, row.data(next(slots)))


def _store(row: Row, kind: Any, value: Any, data: Any) -> None:
    if isinstance(kind, types.Record):
        cgutils.raw_memcpy(row.builder, data, value, INT64(1), kind.size)
    else:
        place = row.builder.bitcast(data, row.context.get_data_type(kind).as_pointer())
        row.context.pack_value(row.builder, kind, value, place)


def _deliver_optional(row: Row, kind: Any, value: Any, slots: Iterator[int]) -> None:
    builder = row.builder
    optional = row.context.make_helper(builder, kind, value)
    present = cgutils.as_bool_bit(builder, optional.valid)
    flag = row.data(next(slots))
    _store(row, types.boolean, present, flag)
    own = [(next(slots), result) for result in flatten(kind.type).results]
    with builder.if_else(present) as (then, otherwise):
        with then:
            deliver(row, kind.type, optional.data, (slot for slot, _ in own))
        with otherwise:
            for slot, result in own:
                if result.rank > 0:
                    row.emit(slot, flag, [INT64(0)] * (1 if result.is_list else result.rank))
                else:
                    cgutils.memset(builder, row.data(slot), INT64(result.dtype.itemsize), 0)


class _Column:
    """Is walked twice: to count its elements, and once it has memory to fill them in."""

    def __init__(self, row: Row, result: Type) -> None:
        self._row, self._size = row, INT64(result.dtype.itemsize)
        self._count = cgutils.alloca_once_value(row.builder, INT64(0))
        self.data: Any = None

    def count(self) -> Any:
        return self._row.builder.load(self._count)

    def allocate(self) -> None:
        builder = self._row.builder
        self.data = arrays.allocate(
            self._row.context, builder, builder.mul(self.count(), self._size)
        )
        builder.store(INT64(0), self._count)

    def extend(self, count: Any) -> Any:
        """Where so many more elements go, or None while counting."""
        builder, start = self._row.builder, self.count()
        builder.store(builder.add(start, count), self._count)
        return (
            None if self.data is None else builder.gep(self.data, [builder.mul(start, self._size)])
        )

    def append(self, kind: Any, value: Any) -> None:
        if (place := self.extend(INT64(1))) is not None:
            _store(self._row, kind, value, place)


def _deliver_list(row: Row, kind: Any, value: Any, slots: Iterator[int]) -> None:
    columns = [_Column(row, result) for result in flatten(kind, listed=True).results]
    _append(row, kind, value, iter(columns))
    for column in columns:
        column.allocate()
    _append(row, kind, value, iter(columns))
    for column in columns[-len(flatten(kind).results) :]:
        row.emit(next(slots), column.data, [column.count()])


def _append(row: Row, kind: Any, value: Any, columns: Iterator[_Column]) -> None:
    context, builder = row.context, row.builder
    value, kind = context.cast(builder, value, kind, _plain(kind)), _plain(kind)
    if isinstance(kind, types.BaseTuple):
        for index, member in enumerate(kind):
            _append(row, member, builder.extract_value(value, index), columns)
    elif isinstance(kind, types.Optional):
        optional = context.make_helper(builder, kind, value)
        present = cgutils.as_bool_bit(builder, optional.valid)
        next(columns).append(types.boolean, present)
        with builder.if_then(present):
            _append(row, kind.type, optional.data, columns)
    elif isinstance(kind, _COLLECTIONS):
        items = lists.as_plain_list(row, kind, value)
        next(columns).append(types.int64, items.size)
        with cgutils.for_range(builder, items.size) as loop:
            _append(row, kind.dtype, items.getitem(loop.index), columns)
    elif kind == types.unicode_type:
        data, size_bytes = runtime.utf8_from_unicode(builder, value)
        next(columns).append(types.int64, size_bytes)
        if (place := next(columns).extend(size_bytes)) is not None:
            cgutils.raw_memcpy(builder, place, data, size_bytes, 1)
    elif isinstance(kind, types.Array):
        array, extents = context.make_array(kind)(context, builder, value), next(columns)
        for length in cgutils.unpack_tuple(builder, array.shape, kind.ndim):
            extents.append(types.int64, length)
        if (place := next(columns).extend(array.nitems)) is not None:
            arrays.copy_into(context, builder, kind, value, place, "C")
    elif kind != types.none:
        next(columns).append(kind, value)
