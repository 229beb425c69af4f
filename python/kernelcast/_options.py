"""Checks the options of tasks and of definitions."""

from __future__ import annotations

import numbers
import operator
import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any, TypedDict

import numpy as np

from ._errors import ArgumentError

Path = str | os.PathLike[str]


class TaskOptions(TypedDict, total=False):
    timeout: float
    retries: int
    priority: int
    threads: int
    memoize: bool


_RANGES = {"retries": (0, 2**16 - 1), "priority": (-(2**31), 2**31 - 1), "threads": (1, 4096)}
# Beyond any run.
_FOREVER_S = 1e12

_TEXTS = ("entry", "shapes", "setup", "min_cpu")
_FLAGS = ("fast_math", "openmp", "debug")
_LISTS = ("defines", "include_dirs", "libraries")


def task_options(kernel: str, given: Mapping[str, Any]) -> TaskOptions:
    """Those that aren't None, as plain numbers and bools."""
    checked: Any = {}
    for name, value in given.items():
        if value is None:
            continue
        if name == "timeout":
            checked[name] = _seconds(kernel, value)
        elif name == "memoize":
            checked[name] = _flag(f"{kernel}: {name}", value)
        else:
            checked[name] = _count(kernel, name, value)
    options: TaskOptions = checked
    return options


def _seconds(kernel: str, value: Any) -> float:
    seconds = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real):
        raise ArgumentError(f"{kernel}: timeout is {value!r}, but must be a number of seconds")
    if seconds <= 0 or seconds != seconds:
        raise ArgumentError(f"{kernel}: timeout is {seconds} s, but must be more than 0")
    return float(seconds) if seconds < _FOREVER_S else _FOREVER_S


def _count(kernel: str, name: str, value: Any) -> int:
    least, most = _RANGES[name]
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or not least <= value <= most:
        raise ArgumentError(
            f"{kernel}: {name} is {value!r}, but must be an integer from {least} to {most}"
        )
    return operator.index(value)


def definition_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """As `define_files` and `define_text` take them."""
    options: dict[str, Any] = {}
    for name, value in given.items():
        if name not in (*_TEXTS, *_FLAGS, *_LISTS):
            raise ArgumentError(_unknown(name))
        if value is None:
            continue
        if name in _LISTS:
            options[name] = _list(name, value)
        elif name in _TEXTS:
            options[name] = _text(name, value)
        else:
            options[name] = _flag(name, value)
    return options


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentError(f"{name} is {value!r}, but must be True or False")
    return bool(value)


def _unknown(name: str) -> str:
    if name in TaskOptions.__annotations__:
        return f"{name} is an option of tasks, so give it to the kernel's `options` method"
    return f"there is no option {name}; there are {', '.join((*_TEXTS, *_LISTS, *_FLAGS))}"


def _text(name: str, value: object) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ArgumentError(f"{name} must be text, not {value!r}")
    return value


def _list(name: str, value: Any) -> list[str]:
    if name == "defines" and isinstance(value, Mapping):
        value = [_define(macro, meaning) for macro, meaning in value.items()]
    items = [value] if isinstance(value, str | bytes) or not isinstance(value, Iterable) else value
    return [
        _text(name, os.fspath(each) if isinstance(each, os.PathLike) else each) for each in items
    ]


def _define(macro: str, meaning: object) -> str:
    if meaning is None:
        return macro
    return f"{macro}={int(meaning) if isinstance(meaning, bool | np.bool_) else meaning}"
