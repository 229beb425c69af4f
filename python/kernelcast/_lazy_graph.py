"""A kernel's call on Dask arrays, as a graph with a task for each block."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.core import broadcast_shapes
from dask.base import tokenize

from ._arrays import as_array, is_lazy
from ._errors import ArgumentError
from ._kernel import Kernel
from ._lazy import unwrapped, with_samples
from ._lazy_shapes import Shape, result_shapes
from ._lazy_tasks import BlockCall, PartitionCall
from ._native import Specialization
from ._python.code import PythonCode
from ._python.tables import Table
from ._signature import BYTES, STRING, Port
from ._specialized import SpecializedCode

_narrowed: Table[tuple[Specialization, tuple[Any, ...]], Kernel] = Table(1024)


class Operand(NamedTuple):
    port: Port
    value: Any  # A Dask collection, or else the same for every block.
    shape: Shape

    @property
    def loop_rank(self) -> int:
        return len(self.shape) - self.port.type.rank if is_lazy(self.value) else 0


def lazy_call(kernel: Kernel, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    specialization, operands = _resolve(kernel, args, kwargs)
    definition = specialization.definition
    _require_arrays(kernel.__name__, definition.results)
    shapes = result_shapes(definition, [o.value for o in operands], [o.shape for o in operands])
    constants = {i: o.value for i, o in enumerate(operands) if not is_lazy(o.value)}
    dtypes = [port.type.dtype for port in definition.results]
    call = BlockCall(_narrow(kernel, specialization), constants, dtypes)
    lazy = [operand for operand in operands if is_lazy(operand.value)]
    if _is_over_series(lazy, definition.results):
        results = _series_call(call, lazy)
    else:
        results = _array_call(call, lazy, shapes)
    return tuple(results) if len(results) > 1 else results[0]


def _resolve(
    kernel: Kernel, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[Specialization, list[Operand]]:
    code, name = kernel._code, kernel.__name__
    if isinstance(code, PythonCode):
        interface = code._interface
        if interface.kind == "function":
            raise _takes_arrays_whole(name)
        if is_lazy(kwargs.get("out")) and all(p.name != "out" for p in interface.parameters):
            raise _has_outputs(name)
    elif (only := code.only()) is not None and not only.broadcasts:
        raise _takes_arrays_whole(name)
    samples, named = with_samples(args, kwargs)
    pairs = zip((*samples, *named.values()), (*args, *kwargs.values()), strict=True)
    collections = {id(sample): unwrapped(given) for sample, given in pairs if sample is not given}
    specialization, inputs, outputs = code.resolve(samples, named)
    if outputs:
        raise _has_outputs(name)
    return specialization, [
        _lazy_operand(specialization, index, value, collections[id(value)])
        if id(value) in collections
        else _plain_operand(specialization, index, value)
        for index, value in enumerate(inputs)
    ]


def _takes_arrays_whole(name: str) -> ArgumentError:
    return ArgumentError(
        f"{name}: it is no ufunc or gufunc, so it takes its arrays whole and can't be spread over "
        f"a Dask collection; use map_blocks or map_partitions for a call on each part, or "
        f"dask.delayed({name}) for one call on all of it"
    )


def _has_outputs(name: str) -> ArgumentError:
    return ArgumentError(
        f"{name}: a lazy call can't fill the outputs that it is given; use the array that it "
        "returns, with a signature for guvectorize if it has none"
    )


def _lazy_operand(specialization: Specialization, index: int, sample: Any, value: Any) -> Operand:
    definition = specialization.definition
    port = definition.inputs[index]
    lengths = getattr(value, "shape", ())  # A data frame's Scalar has none.
    shape = tuple(int(size) if isinstance(size, (int, np.integer)) else None for size in lengths)
    if port.type.is_list:
        raise ArgumentError(
            f"{definition.name}: argument {port.name} is a list, which can't be lazy"
        )
    try:
        specialization.shape_of(index, sample)
    except ArgumentError as error:
        axes = ",".join("?" if size is None else str(size) for size in shape)
        raise ArgumentError(
            str(error).replace(f"[{','.join('0' * len(shape))}]", f"[{axes}]", 1)
        ) from None
    return Operand(port, value, shape)


def _plain_operand(specialization: Specialization, index: int, value: Any) -> Operand:
    """It is copied, so that changing it afterwards doesn't change the graph."""
    port = specialization.definition.inputs[index]
    shape = specialization.shape_of(index, value)
    if port.type.is_list or port.type.dtype in (STRING, BYTES):
        is_view = isinstance(value, memoryview)
        return Operand(port, bytes(value) if is_view else copy.deepcopy(value), shape)
    if not shape:
        return Operand(port, copy.deepcopy(value), shape)
    is_literal = isinstance(value, (list, tuple, range))
    array = _of_literal(value, port.type.dtype) if is_literal else as_array(value)
    return Operand(port, da.from_array(array.reshape(shape), chunks=-1), shape)


def _of_literal(value: Any, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    return np.array(_by_position(value, dtype) if dtype.names else value, dtype)


def _by_position(value: Any, dtype: np.dtype[Any]) -> Any:
    """A kernel matches a struct's fields by name, where NumPy goes by position."""
    if dtype.names is None:
        return value
    if isinstance(value, (dict, np.void)):
        return tuple(_by_position(value[name], dtype[name].base) for name in dtype.names)
    if hasattr(value, "_asdict"):
        return _by_position(value._asdict(), dtype)
    if isinstance(value, tuple) and len(value) == len(dtype.names):
        return tuple(_by_position(each, dtype[i].base) for i, each in enumerate(value))
    return [_by_position(each, dtype) for each in value]


def _require_arrays(name: str, results: Sequence[Port]) -> None:
    if not results or any(p.type.is_list or p.type.dtype in (STRING, BYTES) for p in results):
        raise ArgumentError(
            f"{name}: only numbers, structs and arrays of them can be the results of a call on a "
            f"Dask collection; call dask.delayed({name}) instead"
        )


def _narrow(kernel: Kernel, specialization: Specialization) -> Kernel:
    """It takes the definition's inputs, so a worker needs neither the function nor Numba."""
    key = specialization, tuple(sorted(kernel._options.items()))
    return _narrowed.get(key) or _narrowed.add(
        key, Kernel(SpecializedCode(specialization), None, kernel._options)
    )


def _is_over_series(operands: Sequence[Operand], results: Sequence[Port]) -> bool:
    ports = (*(operand.port for operand in operands), *results)
    return (
        all(port.type.rank == 0 and port.type.dtype.names is None for port in ports)
        and not any(isinstance(operand.value, da.Array) for operand in operands)
        and max(len(operand.shape) for operand in operands) == 1
    )


def _series_call(call: BlockCall, operands: Sequence[Operand]) -> list[Any]:
    """A Dask Series for each result, from Series and the scalars that they reduce to."""
    import dask.dataframe as dd
    import pandas as pd

    operands = [
        o._replace(value=o.value.to_series()) if isinstance(o.value, dd.Index) else o
        for o in operands
    ]
    first = next(operand.value for operand in operands if operand.shape)
    parts = [_divided_like(first, call.__name__, o) if o.shape else o.value for o in operands]
    columns = {index: np.zeros(0, dtype) for index, dtype in enumerate(call.dtypes)}
    function = PartitionCall(call.kernel, call.constants, call.dtypes)
    frame = dd.map_partitions(function, *parts, meta=pd.DataFrame(columns, first._meta.index))
    return [frame[column].rename(None) for column in columns]


def _divided_like(first: Any, name: str, operand: Operand) -> Any:
    series = operand.value
    if series.divisions == first.divisions:
        return series
    if not (series.known_divisions and first.known_divisions):
        raise ArgumentError(
            f"{name}: argument {operand.port.name} is partitioned unlike the Series before it; "
            "make them columns of one data frame"
        )
    return series.repartition(divisions=first.divisions)


def _array_call(call: BlockCall, operands: Sequence[Operand], shapes: Sequence[Shape]) -> list[Any]:
    name = call.kernel.__name__
    arrays = [_with_whole_core(name, operand) for operand in operands]
    loop = _loop_indices(name, operands, arrays)
    is_one_block = all(array.npartitions == 1 for array in arrays)
    if not is_one_block and any(None in shape for shape in shapes):
        raise ArgumentError(
            f"{name}: a result's length isn't known until it runs, and may differ between blocks; "
            "give it as output_sizes to dask.array.apply_gufunc, or call "
            f"dask.delayed({name}) on each block"
        )
    indexed: list[Any] = []
    for position, (operand, array) in enumerate(zip(operands, arrays, strict=True)):
        core = tuple(f"in{position}.{axis}" for axis in range(operand.port.type.rank))
        indexed += array, loop[len(loop) - operand.loop_rank :] + core
    token = tokenize(call, *((array.name, array.chunks) for array in arrays))
    has_core = any(operand.port.type.rank for operand in operands)

    def blocks(
        label: str, shape: Shape, dtype: Any, function: Any, *pairs: Any, **more: Any
    ) -> Any:
        axes = {f"out{axis}": math.nan if size is None else size for axis, size in enumerate(shape)}
        meta = np.zeros((0,) * (len(loop) + len(axes)), dtype)
        return da.blockwise(
            function,
            (*loop, *axes),
            *pairs,
            name=f"{label}-{token}",
            new_axes=axes,
            meta=meta,
            **more,
        )

    joined = {"concatenate": has_core or None}
    if len(shapes) == 1:
        return [blocks(name, shapes[0], call.dtypes[0], call, *indexed, **joined)]
    tuples = blocks(name, (), object, call, *indexed, **joined)
    return [
        blocks(f"{name}_{index}", shape, dtype, operator.getitem, tuples, loop, index, None)
        for index, (shape, dtype) in enumerate(zip(shapes, call.dtypes, strict=True))
    ]


def _with_whole_core(name: str, operand: Operand) -> Any:
    array = operand.value
    if not isinstance(array, da.Array):
        if not operand.shape:
            array = da.from_delayed(array.to_delayed(), (), array.dtype)
        else:
            array = array.to_dask_array()
    split = {axis: -1 for axis in range(operand.loop_rank, array.ndim) if array.numblocks[axis] > 1}
    if split:
        remedy = f"rechunk({split})" if array is operand.value else "repartition(npartitions=1)"
        raise ArgumentError(
            f"{name}: it needs axis {min(split)} of argument {operand.port.name} whole, but that "
            f"is in {array.numblocks[min(split)]} chunks; join them with {remedy}"
        )
    return array


def _loop_indices(name: str, operands: Sequence[Operand], arrays: Sequence[Any]) -> tuple[str, ...]:
    leading = [array.shape[: o.loop_rank] for o, array in zip(operands, arrays, strict=True)]
    try:
        rank = len(broadcast_shapes(*leading))
    except ValueError:
        shapes = (f"{o.port.name} has {each}" for o, each in zip(operands, leading, strict=True))
        raise ArgumentError(
            f"{name}: the arguments' leading axes don't broadcast: {', '.join(shapes)}"
        ) from None
    return tuple(f"loop{axis}" for axis in range(rank))
