"""Chooses the types that a function, ufunc or gufunc is compiled for, and lays out its slots."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.core import errors, types
from numba.np.numpy_support import as_dtype

from .._errors import ArgumentError
from .._forms import Data
from .._python.model import Argument, Constant, Snapshot, Value
from .._signature import Parameter, Type
from .inputs import Operand, Slots, numba_type
from .results import flatten
from .target import Dispatcher, Unsupported
from .ufuncs import Loop, Ufunc, element_of


@dataclass
class Entry:
    """The compiled function, and how a row calls it."""

    compiled: Any  # Numba's CompileResult.
    operands: list[Operand]
    form: Data
    returned: list[Type]
    axes: dict[int, tuple[str, ...]] = field(default_factory=dict)  # A gufunc's, by slot.


def entry_for(snapshot: Snapshot, arguments: tuple[Argument, ...], slots: Slots) -> Entry:
    labels = list(inspect.signature(snapshot.function, follow_wrapped=False).parameters)
    function = slots.callees.entry(snapshot)
    if isinstance(function, Ufunc):
        return _ufunc(function, labels, arguments, slots, snapshot.options.get("typed_as"))
    operands = [slots.operand(*pair) for pair in zip(labels, arguments, strict=True)]
    if function.declared:
        compiled = function.result_for(*_declared(function, operands))
    else:
        compiled = _inferred(function, operands)
    return Entry(compiled, operands, *flatten(compiled.signature.return_type))


def _inferred(function: Dispatcher, operands: list[Operand]) -> Any:
    try:
        return function.result_for(tuple(operand.kind for operand in operands))
    except errors.ForceLiteralArg as request:
        for operand in (operands[index] for index in request.requested_args):
            literal = types.maybe_literal(operand.constant)
            if literal in (None, operand.kind):
                raise Unsupported(
                    f"the argument {operand.label} as a literal, unless it is given with bind"
                ) from None
            operand.kind = literal
    return _inferred(function, operands)


def _declared(function: Dispatcher, operands: list[Operand]) -> Loop:
    given = tuple(operand.kind for operand in operands)
    chosen = function.choose(given)
    for taken, _ in function.declared:
        if chosen is None and len(taken) == len(given):
            chosen = function.choose(tuple(map(_as_it_may_have_been, operands, taken)))
    if chosen is None:
        raise _mismatch(function, given)
    return chosen


def _as_it_may_have_been(operand: Operand, taken: Any) -> Any:
    """Arrays arrive row-major whatever they were, and omitted arguments as constants."""
    if isinstance(operand.kind, types.Array) and isinstance(taken, types.Array):
        return operand.kind.copy(layout=taken.layout)
    if isinstance(operand.kind, types.List) and isinstance(taken, types.List | types.ListType):
        return taken if taken.dtype == operand.kind.dtype else operand.kind
    if isinstance(taken, types.Omitted) and operand.slot is None and operand.members is None:
        return taken if repr(taken.value) == repr(operand.constant) else operand.kind
    return operand.kind


def _mismatch(function: Dispatcher, given: Any) -> ArgumentError:
    def spell(kinds: Any) -> str:
        return f"({', '.join(map(str, kinds))})"

    declared = " or ".join(spell(taken) for taken, _ in function.declared)
    return ArgumentError(
        f"{function.py_func.__name__}: the arguments are {spell(given)}, but it is declared for "
        f"{declared}; convert them, or declare another signature"
    )


def _as_value(label: str, argument: Argument) -> Value:
    if isinstance(argument, Value):
        return argument
    if isinstance(argument, Constant):
        array = np.asarray(argument.value)
        if array.dtype.kind in "biufcV":
            return Value(
                Type(array.dtype, array.ndim), type(argument.value) in (int, float, complex)
            )
    raise Unsupported(f"anything but numbers and arrays as a ufunc's operand {label}")


def _as_numpy_casts(model: np.ufunc, values: list[Value]) -> list[Value]:
    """Numba alone would pick other loops, such as float32's to divide two int8."""
    numbers = {"i": int, "f": float, "c": complex}
    given = [v.type.dtype for v in values]
    weak = [numbers.get(d.kind, d) if v.weak else d for v, d in zip(values, given, strict=True)]
    try:
        *dtypes, result = model.resolve_dtypes((*weak, None))
    except TypeError as error:
        raise ArgumentError(f"{model.__name__}: {error}") from None
    # NumPy compares integers exactly, even those that don't fit the array's dtype.
    exact = result.kind == "b" and all(dtype.kind in "biu" for dtype in given)
    # The logical functions cast anything to bool, which a kernel's arguments don't do.
    if exact or dtypes[0].kind == "b":
        return values
    return [Value(Type(np.dtype("f") if dtype.char == "e" else dtype)) for dtype in dtypes]


def _loop(
    ufunc: Ufunc, labels: list[str], arguments: tuple[Argument, ...], model: np.ufunc | None
) -> Loop:
    values = [_as_value(*pair) for pair in zip(labels, arguments, strict=False)]
    if model is not None:
        values = _as_numpy_casts(model, values)
    if not ufunc.core.declared:
        pairs = zip(labels, values, strict=False)
        return ufunc.infer([numba_type(label, Type(value.type.dtype)) for label, value in pairs])
    dtypes = [value.type.dtype for value in values[: ufunc.nin]]
    loop = ufunc.choose(dtypes, [value.weak for value in values[: ufunc.nin]])
    if loop is None:
        raise _mismatch(ufunc.core, dtypes)
    return loop


def _ufunc(
    ufunc: Ufunc,
    labels: list[str],
    arguments: tuple[Argument, ...],
    slots: Slots,
    model: np.ufunc | None,
) -> Entry:
    declared, returned = _loop(ufunc, labels, arguments, model)
    kinds = tuple(k.copy(layout="C") if isinstance(k, types.Array) else k for k in declared)
    entry = Entry(ufunc.core.result_for(kinds, returned), [], [], [])
    forms = []
    for index, (label, kind) in enumerate(zip(labels, kinds, strict=True)):
        axes, dtype = (ufunc.inputs + ufunc.outputs)[index], as_dtype(element_of(kind))
        argument = arguments[index] if index < ufunc.nin else None
        if isinstance(argument, Constant):
            entry.operands.append(_bound(label, kind, np.array(argument.value, dtype), axes))
            continue
        entry.axes[len(slots.parameters)] = axes
        parameter = Parameter(
            label, Type(dtype, len(axes)), "output" if argument is None else "input"
        )
        entry.operands.append(slots.add(parameter, kind))
        if argument is None:
            forms.append(["value"] if axes else _scalar_form(dtype))
    if not ufunc.signature:
        kind = types.unliteral(entry.compiled.signature.return_type)
        if not isinstance(kind, types.Boolean | types.Number):
            raise Unsupported(f"{kind} as the result of a ufunc, which must be a number")
        entry.returned = [Type(as_dtype(kind))]
        forms = [_scalar_form(as_dtype(kind))]
    entry.form = forms[0] if len(forms) == 1 else ["tuple", forms] if forms else ["none"]
    return entry


def _bound(label: str, kind: Any, value: Any, axes: tuple[str, ...]) -> Operand:
    if axes or value.ndim:
        raise Unsupported(f"an array bound to the ufunc's operand {label}; pass it with each call")
    constant = value.reshape(1) if isinstance(kind, types.Array) else value[()]
    return Operand(label, kind, constant=constant)


def _scalar_form(dtype: np.dtype[Any]) -> Data:
    return ["value"] if dtype.names else ["typed", dtype.str]
