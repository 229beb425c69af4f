"""The arguments of a kernel's function: their Numba types, and how a row produces each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.core import cgutils, errors, types
from numba.np.numpy_support import from_dtype
from numba.typed import List

from .._python.model import Argument, Constant, TupleOf
from .._signature import BYTES, STRING, Parameter, Type
from . import arrays, lists, runtime
from .callees import Callees
from .row import Row
from .runtime_calls import INT64
from .target import Unsupported, typing_context


@dataclass(eq=False)
class Operand:
    """Comes from a slot, from its members, or else from `constant`."""

    label: str
    kind: Any  # Its Numba type.
    slot: int | None = None
    rank: int = 0  # The slot's. A gufunc's core may take one number as an array of one.
    members: list[Operand] | None = None
    constant: Any = None
    is_output: bool = False


@dataclass
class Slots:
    """Collects a signature's parameters."""

    callees: Callees
    parameters: list[Parameter] = field(default_factory=list)

    def add(self, parameter: Parameter, kind: Any) -> Operand:
        self.parameters.append(parameter._replace(name=self.unused(parameter.name)))
        slot, is_output = len(self.parameters) - 1, parameter.role == "output"
        rank = 1 if parameter.type.is_list else parameter.type.rank
        return Operand(parameter.name, kind, slot, rank, is_output=is_output)

    def unused(self, name: str) -> str:
        while any(parameter.name == name for parameter in self.parameters):
            name += "_"
        return name

    def operand(self, label: str, argument: Argument) -> Operand:
        if isinstance(argument, Constant):
            return self._constant(label, argument.value)
        if not isinstance(argument, TupleOf):
            return self.add(Parameter(label, argument.type), numba_type(label, argument.type))
        names = getattr(argument.named, "_fields", range(len(argument.members)))
        pairs = zip(names, argument.members, strict=True)
        members = [self.operand(f"{label}_{name}", member) for name, member in pairs]
        kinds = [member.kind for member in members]
        kind = types.BaseTuple.from_types(kinds, argument.named or tuple)
        return Operand(label, kind, members=members)

    def _constant(self, label: str, value: Any) -> Operand:
        if isinstance(value, tuple):
            named = type(value) if hasattr(value, "_fields") else None
            return self.operand(label, TupleOf(tuple(map(Constant, value)), named))
        value = self.callees.convert(value)
        if isinstance(value, np.ndarray):
            value = np.array(value, dtype=value.dtype.newbyteorder("="), order="C")
        try:
            kind = typing_context.resolve_value_type(value)
        except (ValueError, errors.NumbaError):
            raise Unsupported(f"a {type(value).__name__} as the value of {label}") from None
        if isinstance(kind, types.Array):
            kind = kind.copy(readonly=False)
        elif isinstance(kind, types.List):
            of_arrays = isinstance(kind.dtype, types.Array)
            kind = types.List(kind.dtype.copy(readonly=False) if of_arrays else kind.dtype)
        return Operand(label, kind, constant=value)


def numba_type(label: str, given: Type) -> Any:
    if given.is_list:
        return types.List(numba_type(label, Type(given.dtype, given.rank)))
    if given.dtype == STRING:
        return types.unicode_type
    if given.dtype == BYTES:
        return types.Bytes(types.uint8, 1, "C", readonly=True)
    try:
        element = from_dtype(given.dtype)
    except (NotImplementedError, errors.NumbaError):
        raise Unsupported(f"the dtype {given.dtype} of {label}") from None
    return types.Array(element, given.rank, "C") if given.rank else element


def leaves(operand: Operand, taken: Any) -> Iterator[tuple[Operand, Any]]:
    """All but the tuples, in order, each with the type that the function takes it as."""
    if operand.members is None:
        yield operand, taken
        return
    kinds = taken.type if isinstance(taken, types.Optional) else taken
    for member, kind in zip(operand.members, kinds, strict=True):
        yield from leaves(member, kind)


def produce(row: Row, operand: Operand, taken: Any, private: set[Operand]) -> Any:
    """Its value as the type `taken`. Those in `private` are copied, so that they may be written."""
    context, builder, kind = row.context, row.builder, operand.kind
    if isinstance(taken, types.Omitted):
        return context.get_constant_null(taken)
    if isinstance(taken, types.Optional) and kind != types.none:
        value = produce(row, operand, taken.type, private)
        return context.make_optional_value(builder, taken.type, value)
    if operand.members is not None:
        pairs = zip(operand.members, taken, strict=True)
        return context.make_tuple(builder, taken, [produce(row, *pair, private) for pair in pairs])
    value = _constant(row, kind, operand.constant) if operand.slot is None else _load(row, operand)
    if isinstance(kind, types.Array) and (operand in private or taken.layout == "F"):
        layout = "F" if taken.layout == "F" else "C"
        value, kind = arrays.copy(context, builder, kind, value, layout), kind.copy(layout=layout)
    elif isinstance(kind, types.Record):
        place = cgutils.alloca_once(builder, context.get_data_type(kind))
        place.align = 16
        cgutils.raw_memcpy(builder, place, value, INT64(1), kind.size)
        value = place
    elif isinstance(kind, types.List) and isinstance(taken, types.ListType):
        return context.compile_internal(builder, lambda items: List(items), taken(kind), [value])
    return context.cast(builder, value, kind, taken)


def _constant(row: Row, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.List):
        items = [_constant(row, kind.dtype, item) for item in value]
        if isinstance(kind.dtype, types.Array):  # The kernel may write to them.
            items = [arrays.copy(row.context, row.builder, kind.dtype, item) for item in items]
        return row.context.build_list(row.builder, kind, items)
    if isinstance(kind, types.Dummy):
        return row.context.get_dummy_value()
    if isinstance(kind, types.Literal):
        return row.context.get_constant_generic(row.builder, kind.literal_type, value)
    return row.context.get_constant_generic(row.builder, kind, value)


def _load(row: Row, operand: Operand) -> Any:
    assert operand.slot is not None
    context, builder, kind = row.context, row.builder, operand.kind
    data, shape = row.data(operand.slot), row.shape(operand.slot, operand.rank)
    if kind == types.unicode_type:
        return runtime.unicode_from_utf8(context, builder, data, shape[0])
    if isinstance(kind, types.List):
        return lists.load(row, kind, data, shape[0])
    if isinstance(kind, types.Buffer):
        return arrays.view(context, builder, kind, data, shape or [INT64(1)] * kind.ndim)
    place = builder.bitcast(data, context.get_data_type(kind).as_pointer())
    return context.unpack_value(builder, kind, place)
