"""What stands behind a kernel, whichever language it is written in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from ._native import Specialization


class Form(Protocol):
    """Gives a definition's flat results the structure that its Python function returned."""

    def build(self, results: Sequence[Any]) -> Any:
        """From one call's results: arrays, and Python's own numbers and strings."""

    def build_stacked(self, results: Sequence[Any]) -> Any:
        """From a map's columns, or the results of a call that broadcast."""


class Resolved(NamedTuple):
    specialization: Specialization
    # One for each of its inputs. If this is the very tuple that was passed in, the same
    # specialization serves all later arguments of those types, and `resolve` needn't be asked.
    arguments: tuple[Any, ...]
    # Arrays that the caller gave for a ufunc's results. A call in this process fills them.
    outputs: tuple[Any, ...] = ()


class Code(Protocol):
    """Safe to use from many threads. Errors are `ArgumentError` and `CompileError`."""

    @property
    def name(self) -> str: ...

    def describe(self) -> str:
        """The call, such as "(x: float64[n]) -> float64" or "(x, scale=2)". Never compiles."""

    def resolve(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
        """Fills in defaults, orders keywords, binds functions and picks the types.

        A `StandIn` counts as a value of its type, and is passed through. A `Kernel` among the
        arguments has its code in `_code`.
        """

    def only(self) -> Specialization | None:
        """Its one specialization, if it needs no arguments to tell its types."""

    def bind(self, values: Mapping[str, Any]) -> Code:
        """With these parameters compiled in."""

    def digest(self, use: bool = True) -> str:
        """64 hex digits that other code never has, and that specializations don't change.

        Equal code has the same in every process, unless it captures what has no name but its
        identity. Without `use` this is no first use, and is of the function as it is now.
        """

    def dump(self) -> bytes:
        """What the class's `load` makes equal code from, in any process and any later release.

        The same object is returned until there is something to add.
        """
