"""All that decides a function's definition besides the function, found without importing Numba."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
from importlib.machinery import PathFinder
from types import FunctionType
from typing import Any

import numpy as np

from .. import _native
from . import overloads
from .digest import digest


def environment() -> bytes:
    """Equal in two processes only if they would compile a function alike."""
    variables = tuple(sorted((k, os.environ[k]) for k in os.environ if k.startswith("NUMBA_")))
    extensions, their_packages = _extensions(tuple(sys.path))
    # An extension registers at Numba's first compilation, and its version stands for all that.
    additions = tuple(a for a in overloads.additions() if a[0].split(".")[0] not in their_packages)
    settings = (variables, _read(".numba_config.yaml"), _assigned_settings())
    result = digest((_installation(), settings, extensions, additions))
    assert result is not None
    return result


@functools.cache
def _installation() -> tuple[Any, ...]:
    versions = (sys.version, os.uname().machine, np.__version__, _native.version)
    return (versions, _package("numba"), _package("llvmlite"), _own_files())


def _package(name: str) -> tuple[Any, ...]:
    try:
        spec = PathFinder.find_spec(name) or importlib.util.find_spec(name)
    except ImportError:
        return ()
    if spec is None or spec.origin is None:
        return ()
    return (_read(os.path.join(os.path.dirname(spec.origin), "_version.py")), _stamp(spec.origin))


def _own_files() -> tuple[Any, ...]:
    """Sizes and times, which tell one build from the next where the version doesn't."""
    paths = [_native.__file__]
    for root in sys.modules["kernelcast"].__path__:
        paths += [os.path.join(root, name) for name in ("_forms.py", "_runtime.bc")]
        for part in ("_numba", "_python"):
            folder = os.path.join(root, part)
            paths += [os.path.join(folder, n) for n in _list(folder) if n.endswith((".py", ".bc"))]
    return tuple(_stamp(path) for path in paths)


@functools.lru_cache(maxsize=1)
def _extensions(path: tuple[str, ...]) -> tuple[tuple[Any, ...], frozenset[str]]:
    """Importing importlib.metadata to ask would take longer than the whole shortcut."""
    found, packages = [], set()
    for folder in path:
        for name in _list(folder or "."):
            if not name.endswith((".dist-info", ".egg-info")):
                continue
            file = os.path.join(folder, name, "entry_points.txt")
            section = _read(file).partition(b"[numba_extensions]")[2].partition(b"\n[")[0]
            if section:
                found.append((name, section, _stamp(file)))
            for line in section.decode(errors="replace").splitlines():
                packages.add(line.partition("=")[2].replace(":", ".").partition(".")[0].strip())
    return tuple(found), frozenset(packages - {""})


def _assigned_settings() -> tuple[Any, ...]:
    """What the program has set in `numba.config`."""
    config = sys.modules.get("numba.core.config")
    reloader = getattr(config, "_env_reloader", None)
    if reloader is None:
        return ()
    now = vars(config)
    derived = _derived_settings(reloader, tuple(reloader.old_environ.items()))
    return tuple((name, repr(now.get(name))) for name, value in derived if now.get(name) != value)


@functools.lru_cache(maxsize=1)
def _derived_settings(reloader: Any, variables: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """Numba keeps no copy of what it derived from the variables, so have it derive one aside."""
    derive = type(reloader).process_environ
    scratch = {k: v for k, v in derive.__globals__.items() if k not in derive.__code__.co_varnames}
    before = set(scratch)
    FunctionType(derive.__code__, scratch)(reloader, dict(variables))
    return sorted((name, value) for name, value in scratch.items() if name not in before)


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns


def _list(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
