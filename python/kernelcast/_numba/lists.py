"""List values (see wire/list.hpp) as Numba's lists and back, in a row function."""

from __future__ import annotations

from typing import Any

from numba.core import cgutils, types
from numba.cpython.listobj import ListInstance

from . import arrays, runtime
from .row import Row
from .runtime_calls import INT64

_NUMBER_BYTES = 8


def _rank(item: Any) -> int:
    return 1 if item == types.unicode_type else int(item.ndim)


def _size_bytes(row: Row, item: Any, shape: list[Any]) -> Any:
    """With a string's final NUL."""
    if item == types.unicode_type:
        return row.builder.add(shape[0], INT64(1))
    size = INT64(arrays.item_size(row.context, item.dtype))
    for length in shape:
        size = row.builder.mul(size, length)
    return size


def _advance(builder: Any, cursor: Any, count: Any) -> Any:
    """Returns the pointer that it moves on."""
    place = builder.load(cursor)
    builder.store(builder.gep(place, [count]), cursor)
    return place


def _numbers_before(builder: Any, data: Any, size_bytes: Any, count: Any) -> Any:
    end = builder.bitcast(builder.gep(data, [size_bytes]), INT64.as_pointer())
    return builder.gep(end, [builder.neg(count)])


def load(row: Row, kind: Any, data: Any, size_bytes: Any) -> Any:
    context, builder, item = row.context, row.builder, kind.dtype
    if isinstance(item, types.Array):
        # A write to an array in a list can't be ruled out, and the input may be shared.
        shared, data = data, arrays.allocate(context, builder, size_bytes)
        cgutils.raw_memcpy(builder, data, shared, size_bytes, 1)
    found = cgutils.alloca_once(builder, INT64)
    builder.store(INT64(0), found)
    with builder.if_then(builder.icmp_signed(">", size_bytes, INT64(0))):
        builder.store(builder.load(_numbers_before(builder, data, size_bytes, INT64(1))), found)
    count = builder.load(found)
    numbers = builder.add(builder.mul(count, INT64(_rank(item))), INT64(1))
    table = cgutils.alloca_once_value(builder, _numbers_before(builder, data, size_bytes, numbers))
    elements = cgutils.alloca_once_value(builder, data)
    items = ListInstance.allocate(context, builder, kind, count)
    items.size = count
    with cgutils.for_range(builder, count) as loop:
        shape = [builder.load(_advance(builder, table, INT64(1))) for _ in range(_rank(item))]
        place = _advance(builder, elements, _size_bytes(row, item, shape))
        if item == types.unicode_type:
            value = runtime.unicode_from_utf8(context, builder, place, shape[0])
        else:
            value = arrays.view(context, builder, item, place, shape)
        items.inititem(loop.index, value, incref=True)
    return items.value


def as_plain_list(row: Row, kind: Any, value: Any) -> Any:
    """A ListInstance of a list, a typed list or a set."""
    if not isinstance(kind, types.List):
        listing = types.List(kind.dtype)(kind)
        value = row.context.compile_internal(
            row.builder, lambda items: list(items), listing, [value]
        )
        kind = listing.return_type
    return ListInstance(row.context, row.builder, kind, value)


def _contents(row: Row, item: Any, value: Any) -> tuple[Any, list[Any]]:
    """Where an item's elements are, and its shape."""
    if item == types.unicode_type:
        data, size_bytes = runtime.utf8_from_unicode(row.builder, value)
        return data, [size_bytes]
    array = row.context.make_array(item)(row.context, row.builder, value)
    return array.data, cgutils.unpack_tuple(row.builder, array.shape, item.ndim)


def emit(row: Row, slot: int, kind: Any, value: Any) -> None:
    """No dtype is aligned to more than the list's own numbers are."""
    context, builder, item = row.context, row.builder, kind.dtype
    items = as_plain_list(row, kind, value)
    count = items.size
    used = cgutils.alloca_once_value(builder, INT64(0))
    with cgutils.for_range(builder, count) as loop:
        _, shape = _contents(row, item, items.getitem(loop.index))
        builder.store(builder.add(builder.load(used), _size_bytes(row, item, shape)), used)
    numbers = builder.add(builder.mul(count, INT64(_rank(item))), INT64(1))
    words = builder.udiv(
        builder.add(builder.load(used), INT64(_NUMBER_BYTES - 1)), INT64(_NUMBER_BYTES)
    )
    size_bytes = builder.mul(builder.add(words, numbers), INT64(_NUMBER_BYTES))
    data = arrays.allocate(context, builder, size_bytes)
    cgutils.memset(builder, data, size_bytes, 0)
    table = cgutils.alloca_once_value(builder, _numbers_before(builder, data, size_bytes, numbers))
    elements = cgutils.alloca_once_value(builder, data)
    with cgutils.for_range(builder, count) as loop:
        each = items.getitem(loop.index)
        source, shape = _contents(row, item, each)
        place = _advance(builder, elements, _size_bytes(row, item, shape))
        if isinstance(item, types.Array):
            arrays.copy_into(context, builder, item, each, place, "C")
        else:
            cgutils.raw_memcpy(builder, place, source, shape[0], 1)
        for length in shape:
            builder.store(length, _advance(builder, table, INT64(1)))
    builder.store(count, builder.load(table))
    is_empty = builder.icmp_signed("==", count, INT64(0))
    row.emit(slot, data, [builder.select(is_empty, INT64(0), size_bytes)])
