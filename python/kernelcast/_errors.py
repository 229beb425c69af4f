"""The exceptions that Kernelcast raises, and how it warns."""

from __future__ import annotations

import builtins
import functools
import sys
import warnings
from typing import Any


class Error(Exception):
    """The base of every exception here."""

    #: The row of a `map` that failed, counted from 0. None for any other error.
    row: int | None = None


class CompileError(Error):
    """The source or its options don't make a kernel, or no worker could compile it."""


class ArgumentError(Error):
    """An argument, a file or a name given by the caller is wrong. Nothing was run."""


class KernelError(Error):
    """The kernel threw an exception. A Python kernel's is also of its own built-in type."""


class KernelCrashed(Error):
    """The kernel ended its process, by a signal or by exiting."""


class TaskTimeout(Error):
    """The task ran for longer than its `timeout`, and was stopped."""


class Cancelled(Error):
    """The task was cancelled, or its client was closed, before it finished."""


class ClusterError(Error):
    """The cluster can't be started or reached, or went away."""


class LimitError(Error):
    """Something is too large ever to fit; waiting would not help."""


# In the order of the C++ FailureKind.
_KINDS = (
    CompileError,
    ArgumentError,
    KernelError,
    KernelCrashed,
    TaskTimeout,
    Cancelled,
    ClusterError,
    LimitError,
)

for _class in (Error, *_KINDS):
    _class.__module__ = "kernelcast"


@functools.cache
def _also(name: str) -> type[KernelError]:
    """The subclass of both KernelError and that built-in type. It always takes a message."""

    def reduce(self: KernelError) -> tuple[Any, ...]:
        return raised_error, (name, *self.args), self.__dict__

    def initialize(self: KernelError, *args: object) -> None:
        self.args = args

    members = {
        "__module__": "kernelcast",
        "__init__": initialize,
        "__str__": BaseException.__str__,
        "__reduce__": reduce,
    }
    # The built-in type comes first, since some of them insist on their own `__new__`.
    return type("KernelError", (getattr(builtins, name), KernelError), members)


def raised_error(raised: str, *args: object) -> KernelError:
    """For what a Python kernel raised. `raised` comes from a worker, so it is only ever a name."""
    builtin = vars(builtins).get(raised)
    if (
        isinstance(builtin, type)
        and issubclass(builtin, Exception)
        and builtin.__module__ == "builtins"
        and builtin is not Exception
        and raised != "ExceptionGroup"  # It can't be made from a message alone.
    ):
        return _also(builtin.__name__)(*args)
    return KernelError(*args)


def error_for(kind: int, message: str, raised: str = "", row: int | None = None) -> Error:
    """`kind` is a FailureKind's number. Any other gives a plain Error."""
    kind_class = _KINDS[kind] if 0 <= kind < len(_KINDS) else Error
    error = raised_error(raised, message) if kind_class is KernelError else kind_class(message)
    if row is not None:
        error.row = row
    return error


def warn(message: str, category: type[Warning]) -> None:
    """At the line of the nearest caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] == "kernelcast":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
