"""What the Numba front end is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .._signature import Type

if TYPE_CHECKING:
    from .._code import Form
    from .._native import Definition


@dataclass(eq=False)
class Snapshot:
    """A function as it was at one moment, with all that it reads."""

    kind: Literal["function", "ufunc", "gufunc"]
    # A private copy, whose globals, cells and defaults nobody else can change. Among them, and in
    # their tuples and modules, a callee is a Snapshot, or if it is a compiled kernel a Definition.
    # Recursion makes cycles. Functions and modules that Numba itself implements stay as they are.
    function: FunctionType
    # What it was copied from, if that is a plain function, which may have a Numba overload.
    original: FunctionType | None = None
    # What Numba's decorator was given, such as fastmath, error_model, boundscheck and locals.
    options: Mapping[str, Any] = field(default_factory=dict)
    # The signatures that were declared, in Numba's own objects. Empty if any types will do.
    signatures: tuple[Any, ...] = ()
    layout: str = ""  # A gufunc's, such as "(n),()->(n)".


class Value(NamedTuple):
    """A number, record, string, array or list: one input of the definition."""

    type: Type
    # One of Python's own numbers, which gives way to an array's type in a ufunc.
    weak: bool = False


class TupleOf(NamedTuple):
    """Its members are inputs one after another."""

    members: tuple[Argument, ...]
    named: type | None = None  # A named tuple's class.


class Constant(NamedTuple):
    """Compiled in, and no input: None, a dtype, a Snapshot, a Definition, or a bound value."""

    value: Any


Argument = Value | TupleOf | Constant


class Compiled(NamedTuple):
    definition: Definition
    form: Form | None  # None if the results need no more than any kernel's do.
    # False if code that no Snapshot covers went into it, such as somebody's own Numba overload.
    repeatable: bool
