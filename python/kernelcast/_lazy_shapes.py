"""Works out the shapes of a kernel's results from those of its arguments, without running it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._native import Definition
from ._signature import Extent, Parameter, Signature

Shape = tuple[int | None, ...]  # None is a length that isn't known yet.


def _divide(left: int, right: int) -> int | None:
    """Towards zero. The task reports a division by zero."""
    if right == 0:
        return None
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATIONS: dict[str, Callable[[int, int], int | None]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": _divide,
}


def result_shapes(
    definition: Definition, arguments: Sequence[Any], shapes: Sequence[Shape], checked: bool = True
) -> list[Shape]:
    """Each result's own axes. If `checked`, it refuses lengths that no call could have."""
    signature = definition.signature
    parameters = signature.parameters
    slots = [s for s, p in enumerate(parameters) if p.role in ("input", "inout") and not p.of_setup]
    values = dict(zip(slots, arguments, strict=True))
    own = {
        slot: _own_axes(parameters[slot], values[slot], shape)
        for slot, shape in zip(slots, shapes, strict=True)
    }
    variables = _variables(parameters, values, own)
    for slot, parameter in enumerate(parameters):
        if slot not in own and parameter.role != "output":
            continue
        wanted = tuple(_evaluate(extent, variables) for extent in parameter.extents)
        if checked and (fault := _fault(parameter, own.get(slot), wanted)):
            raise ArgumentError(
                f"{definition.name}: {fault}; the kernel is "
                f"{definition.name}{definition.describe()}"
            )
        own.setdefault(slot, wanted)
    return _of_results(signature, own)


def _own_axes(parameter: Parameter, value: Any, shape: Shape) -> Shape:
    if parameter.type.is_list:
        return (len(value),)
    return shape[len(shape) - parameter.type.rank :]


def _variables(
    parameters: Sequence[Parameter], values: Mapping[int, Any], own: Mapping[int, Shape]
) -> dict[int, int]:
    known = {}
    for slot, value in values.items():
        is_number = isinstance(value, (int, np.integer, np.ndarray)) and np.ndim(value) == 0
        if is_number and parameters[slot].type.dtype.kind in "iu":
            known[slot] = int(value)
    for slot, shape in own.items():
        for extent, size in zip(parameters[slot].extents, shape, strict=False):
            is_alone = len(extent) == 1 and extent[0][0] == "variable"
            if is_alone and size is not None and extent[0][1] not in values:
                known.setdefault(extent[0][1], size)
    return known


def _evaluate(extent: Extent, variables: Mapping[int, int]) -> int | None:
    stack: list[int | None] = []
    for operation, value in extent:
        if operation in _OPERATIONS:
            right, left = stack.pop(), stack.pop()
            stack.append(
                None if left is None or right is None else _OPERATIONS[operation](left, right)
            )
        else:
            stack.append(value if operation == "number" else variables.get(value))
    return stack[0] if stack else None


def _fault(parameter: Parameter, given: Shape | None, wanted: Shape) -> str | None:
    if given is None:
        least = min((size for size in wanted if size is not None), default=0)
        return f"output {parameter.name} would have a length of {least}" if least < 0 else None
    for size, needed in zip(given, wanted, strict=False):
        if None not in (size, needed) and size != needed:
            return (
                f"argument {parameter.name} has an axis of length {size} where {needed} is needed"
            )
    return None


def _of_results(signature: Signature, own: Mapping[int, Shape]) -> list[Shape]:
    parameters = signature.parameters
    results: dict[int, Shape] = {
        slot: (None,) * returned.rank
        for slot, returned in enumerate(signature.returned, len(parameters))
    }
    for slot, parameter in enumerate(parameters):
        if parameter.role in ("output", "inout"):
            results[slot] = own[slot] if parameter.trim_slot is None else (None, *own[slot][1:])
    trims = {parameter.trim_slot for parameter in parameters}
    return [shape for slot, shape in results.items() if slot not in trims]
