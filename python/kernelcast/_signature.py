"""A definition's signature, as Python sees it."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

STRING: np.dtype[Any] = np.dtype("U")
BYTES: np.dtype[Any] = np.dtype("S")

Role = Literal["input", "output", "inout", "dimension", "function"]

# The length of an axis, as steps in postfix order: ("number", 3), ("variable", 0), ("add", 0) and
# so on. Variables count the parameters first, then the free variables. Empty allows any length.
Extent = tuple[tuple[str, int], ...]


class Type(NamedTuple):
    """An array of `rank` axes, where rank 0 is one element. `STRING` and `BYTES` have rank 1."""

    dtype: np.dtype[Any]
    rank: int = 0
    is_list: bool = False  # It is a list of such arrays, strings or bytes values.


class Callee(NamedTuple):
    """What a function pointer points to. A parameter of rank 1 is a pointer."""

    parameters: tuple[Type, ...]
    returned: np.dtype[Any] | None


class Parameter(NamedTuple):
    name: str
    type: Type
    role: Role = "input"
    extents: tuple[Extent, ...] = ()  # One for each axis, or none to allow any shape.
    callee: Callee | None = None
    of_setup: bool = False
    # What holds an output's final length. Slots count the parameters, then the returned values.
    trim_slot: int | None = None


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    returned: tuple[Type, ...]
    free_variables: tuple[str, ...] = ()


class Port(NamedTuple):
    """One argument or result."""

    name: str
    type: Type


class StandIn(NamedTuple):
    """Takes the place of an argument that has a type but is no one value: a column or a future."""

    type: Type
    content: object
    weak: bool = False  # It stands for Python's own numbers, rather than NumPy's.
