"""What is known of a future's or a handle's value before it is there."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _forms
from ._native import Outline
from ._signature import BYTES, STRING, Port, Type

_PYTHON_NUMBERS = tuple(map(np.dtype, (np.float64, np.int64, np.bool_, np.complex128)))


class Leaf(NamedTuple):
    """One value, which a kernel takes as one input."""

    type: Type
    weak: bool  # It is read as one of Python's own numbers.


class Group(NamedTuple):
    """A tuple. Its form has no members, and only tells its class."""

    form: _forms.Data


class Opaque(NamedTuple):
    """Its type depends on its value, or is none that a kernel takes."""

    what: str


def of_results(form: Any, results: Sequence[Port], axes: int) -> Outline:
    """`axes` come from broadcasting, or are the one of a map's rows. Specialization calls this."""
    data = _forms.to_data(form)
    if data is None:
        values = [["value"]] * len(results)
        data = ["tuple", values] if len(values) > 1 else values[0] if values else ["none"]
    return _of_form(data, enumerate(port.type for port in results), axes)


def of_value(given: Type, weak: bool) -> Outline:
    """For a put. Handle calls this."""
    return _leaf(0, given, weak and given.dtype in _PYTHON_NUMBERS)


def _of_form(form: _forms.Data, results: Iterator[tuple[int, Type]], axes: int) -> Outline:
    kind = form[0]
    if kind in ("tuple", "named"):
        parts = [_of_form(member, results, axes) for member in form[1]]
        group = Group([kind, [], *form[2:]])
        members = [member for part in parts for member in part.members]
        key = f"{group.form}({', '.join(part.key for part in parts)})"
        return Outline(group, key, members, tuple(parts))
    if kind == "none":
        return Outline(None, "None", [], None)
    taken = list(itertools.islice(results, _forms.width(form)))
    if kind not in ("value", "typed", "boxed", "numbers"):
        return _opaque("a value that may be None" if kind == "optional" else f"a Python {kind}")
    member, given = taken[0]
    if kind == "typed" and np.dtype(form[1]) != given.dtype:
        return _opaque(f"a {np.dtype(form[1])}")
    if axes == 0:
        plain = kind == "value" and given.rank == 0
        return _leaf(member, given, plain and given.dtype in _PYTHON_NUMBERS)
    if given.is_list:
        return _opaque("a list of lists")
    if given.dtype in (STRING, BYTES):
        return _leaf(member, given._replace(is_list=True), False)
    return _leaf(member, given._replace(rank=given.rank + axes), False)


def _opaque(what: str) -> Outline:
    return Outline(Opaque(what), what, [], None)


def _leaf(member: int, given: Type, weak: bool) -> Outline:
    leaf = Leaf(given, weak)
    return Outline(leaf, repr(leaf), [member], None)
