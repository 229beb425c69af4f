"""What code outside Numba has added to Numba's registries. Nothing has, until Numba is imported."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import FunctionType
from typing import Any

from . import library
from .scan import scan
from .tables import Lock

_TYPING = "numba.core.typing.templates"
_LOWERING = "numba.core.imputils"

_lock = Lock()
_seen: dict[tuple[str, str], int] = {}  # How much of each list, to which Numba only appends.
# Goes into `_seen` only once the entries are noted, since `templates_of` looks without the lock.
_reached: dict[tuple[str, str], int] = {}
_own: dict[FunctionType, list[Any]] = {}  # The typing templates of users' own functions.
_additions: set[tuple[str, str]] = set()  # The module and a description of each of the rest.


def templates_of(function: FunctionType) -> list[Any] | None:
    """One for each `overload` or `register_jitable` of a function that is no library's."""
    registry = getattr(sys.modules.get(_TYPING), "builtin_registry", None)
    if registry is None:
        return None
    if len(registry.globals) != _seen.get((_TYPING, "globals")):
        _catch_up()
    return _own.get(function)


def jitable_options(templates: list[Any]) -> Mapping[str, Any] | None:
    """If all they say is to compile the function itself, the options for that."""
    chooser = getattr(templates[0], "_overload_func", None)
    if len(templates) > 1 or not getattr(chooser, "__qualname__", "").startswith(
        "register_jitable."
    ):
        return None
    return dict(templates[0]._jit_options)


def additions() -> list[tuple[str, str]]:
    """Those that can change a function which never names them, such as an overload of `np.sum`."""
    with _lock:
        _catch_up()
        return sorted(_additions)


def _catch_up() -> None:
    with _lock:
        for target, kind in _new(_TYPING, "globals"):
            templates = getattr(kind, "templates", ())
            if isinstance(target, FunctionType) and not library.name_of(target):
                _own.setdefault(target, []).extend(templates)
                continue
            for template in templates:
                _note(target, _author(template))
        for template in _new(_TYPING, "attributes"):
            _note(getattr(template, "_attr", ""), _author(template))
        for implementation, target, *_ in _new(_LOWERING, "functions"):
            _note(target, implementation)
        for name in ("getattrs", "setattrs", "casts", "constants"):
            for implementation, *_ in _new(_LOWERING, name):
                _note(name, implementation)
        _seen.update(_reached)


def _new(module: str, name: str) -> list[Any]:
    entries = getattr(getattr(sys.modules.get(module), "builtin_registry", None), name, [])
    start = _seen.get((module, name), 0)
    fresh: list[Any] = entries[start:]
    _reached[module, name] = start + len(fresh)
    return fresh


def _author(template: Any) -> Any:
    """The function or class that somebody wrote, from which Numba made this template."""
    for name in ("_overload_func", "_definition_func"):
        if function := getattr(template, name, None):
            return function
    # `type_callable` keeps the function in the closure of a method of Numba's.
    for cell in getattr(getattr(template, "generic", None), "__closure__", None) or ():
        if isinstance(cell.cell_contents, FunctionType):
            return cell.cell_contents
    return template


def _note(target: object, author: Any) -> None:
    # A function's `__module__` may be that of another, which it wraps.
    module = str(getattr(author, "__globals__", {}).get("__name__") or author.__module__)
    if module.partition(".")[0] in ("numba", "kernelcast", "abc"):
        return
    name = target if isinstance(target, str) else library.name_of(target)
    if name is not None:
        code = scan(author.__code__).hex() if isinstance(author, FunctionType) else ""
        _additions.add((module, f"{name} {getattr(author, '__qualname__', '')} {code}"))
