"""Notices code that goes into a kernel but is neither Numba's nor covered by a snapshot."""

# mypy: allow-subclassing-any
from __future__ import annotations

import os
from typing import Any

import numba
from numba.core import base

_OWN_FOLDERS = (os.path.dirname(numba.__file__) + os.sep, os.path.dirname(__file__) + os.sep)


def is_foreign(code: Any) -> bool:
    """Of a function, a class, or an instance that can be called."""
    if hasattr(code, "__code__"):
        if code.__code__.co_filename.startswith(_OWN_FOLDERS):
            return False
        module = code.__globals__.get("__name__")
    else:
        module = getattr(code, "__module__", None)
    return not f"{module}.".startswith(("numba.", f"{__package__}."))


def is_foreign_template(template: Any) -> bool:
    """Numba makes the classes of most templates itself, around a function that it was given."""
    for name in ("_overload_func", "_definition_func"):
        if hasattr(template, name):
            return is_foreign(getattr(template, name))
    generic = getattr(template, "generic", None)
    cells = getattr(generic, "__closure__", None) or ()
    # `type_callable` keeps its function in a cell.
    wrapped = [cell.cell_contents for cell in cells if hasattr(cell.cell_contents, "__code__")]
    if template.__module__ == "abc":
        return any(map(is_foreign, wrapped))
    return any(map(is_foreign, [template, *wrapped]))


class Sightings:
    """Counts foreign code, so that a step which met some can be told by the difference."""

    def __init__(self) -> None:
        self.count = 0

    def note(self, foreign: bool = True) -> None:
        self.count += foreign


class WatchedSelector(base.OverloadSelector):
    """A table of lowerings that reports the foreign ones which are used."""

    def __init__(self, sightings: Sightings) -> None:
        super().__init__()
        self._sightings = sightings

    def find(self, sig: Any) -> Any:
        found = super().find(sig)
        self._sightings.note(is_foreign(found))
        return found
