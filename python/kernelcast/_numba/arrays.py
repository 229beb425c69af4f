"""Views and copies of arrays, in a row function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils, types

from .runtime_calls import INT64

_ALIGNMENT = 64


def item_size(context: Any, element: Any) -> int:
    return int(context.get_abi_sizeof(context.get_data_type(element)))


def view(context: Any, builder: Any, kind: Any, data: Any, shape: Sequence[Any]) -> Any:
    """Of dense memory that it doesn't own: row-major, unless the type's layout is "F"."""
    size = INT64(item_size(context, kind.dtype))
    strides, stride = [], size
    for length in shape if kind.layout == "F" else reversed(shape):
        strides.append(stride)
        stride = builder.mul(stride, length)
    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.bitcast(data, array.data.type),
        shape=list(shape),
        strides=strides if kind.layout == "F" else strides[::-1],
        itemsize=size,
        meminfo=None,
    )
    return array._getvalue()


def allocate(context: Any, builder: Any, size_bytes: Any) -> Any:
    """Memory that lasts until the row ends, however it ends."""
    owner = context.nrt.meminfo_alloc_aligned(builder, size_bytes, _ALIGNMENT)
    return context.nrt.meminfo_data(builder, owner)


def copy_into(context: Any, builder: Any, kind: Any, value: Any, data: Any, layout: str) -> Any:
    """Writes the elements densely at `data`, and returns a view of them."""
    source = context.make_array(kind)(context, builder, value)
    shape = cgutils.unpack_tuple(builder, source.shape, kind.ndim)
    dense_kind = types.Array(kind.dtype, kind.ndim, layout)
    dense = view(context, builder, dense_kind, data, shape)
    size = item_size(context, kind.dtype)
    if kind.layout == layout == "C" or kind.ndim == 0:
        cgutils.raw_memcpy(builder, data, source.data, source.nitems, size)
        return dense
    target = context.make_array(dense_kind)(context, builder, dense)
    # Only the strides can be trusted: Numba types some reshaped views as "F" although they aren't.
    strided = types.Array(kind.dtype, kind.ndim, "A")
    with cgutils.loop_nest(builder, shape, INT64) as indices:
        read = cgutils.get_item_pointer(context, builder, strided, source, indices)
        written = cgutils.get_item_pointer(context, builder, dense_kind, target, indices)
        cgutils.raw_memcpy(builder, written, read, INT64(1), size)
    return dense


def copy(context: Any, builder: Any, kind: Any, value: Any, layout: str = "C") -> Any:
    count = context.make_array(kind)(context, builder, value).nitems
    data = allocate(context, builder, builder.mul(count, INT64(item_size(context, kind.dtype))))
    return copy_into(context, builder, kind, value, data, layout)


def owned_copy(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A row-major copy that knows its owner, as a new array does."""
    count = context.make_array(kind)(context, builder, value).nitems
    size_bytes = builder.mul(count, INT64(item_size(context, kind.dtype)))
    owner = context.nrt.meminfo_alloc_aligned(builder, size_bytes, _ALIGNMENT)
    dense = copy_into(context, builder, kind, value, context.nrt.meminfo_data(builder, owner), "C")
    array = context.make_array(kind)(context, builder, dense)
    array.meminfo = owner
    return array._getvalue()
