"""The functions and classes of Python, NumPy and Numba, which are known by name and not copied."""

from __future__ import annotations

import importlib
import sys
from typing import Any

_PACKAGES = frozenset(
    {"builtins", "cmath", "heapq", "_heapq", "math", "numba", "numpy", "operator", "_operator"}
    | {"random"}
)
# Where those live that don't say so themselves, such as the methods of a hidden generator.
_HOMES = ("numpy", "numpy.random", "random")

# By id. Each entry keeps its object alive, and there are only as many as the libraries have.
_names: dict[int, tuple[tuple[str, str], object]] = {}


def is_library(module_name: object) -> bool:
    return isinstance(module_name, str) and module_name.partition(".")[0] in _PACKAGES


def name_of(value: object) -> tuple[str, str] | None:
    """The module and name that lead to this very object, if it is a library's."""
    if known := _names.get(id(value)):
        return known[0]
    name = getattr(value, "__name__", None)
    if not isinstance(name, str):
        return None
    for home in (getattr(value, "__module__", ""), *_HOMES):
        module = sys.modules.get(home) if is_library(home) else None
        if module is not None and vars(module).get(name) is value:
            _names[id(value)] = ((home, name), value)
            return home, name
    return None


def named(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)
