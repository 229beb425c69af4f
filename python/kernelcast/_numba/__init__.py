"""The front end for Python: compiles a function with Numba, into a portable definition."""

from __future__ import annotations

from .._python.model import Argument, Compiled, Snapshot
from .versions import check_versions

__all__ = ["define"]


def define(snapshot: Snapshot, arguments: tuple[Argument, ...]) -> Compiled:
    """Takes one argument for each parameter. Raises `CompileError` or `ArgumentError`.

    A gufunc takes one for each input, and if it declares no signatures one for each output too.
    """
    check_versions(snapshot.function.__name__)
    from . import defining

    return defining.define(snapshot, arguments)
