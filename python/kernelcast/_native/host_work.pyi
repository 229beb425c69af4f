from collections.abc import Callable
from typing import Any, TypeVar

from .kernels import Specialization

_T = TypeVar("_T")

def in_turn(key: bytes, work: Callable[[], _T], /) -> _T:
    """Calls `work`, after waiting for any process that is making the cache's entry for `key`."""

def intercept_calls(function: Callable[[Any, Specialization, list[Any]], Any] | None) -> None:
    """It gets each call's kernel and inputs, and returns NotImplemented to let it run here."""

def code_origins() -> dict[str, bool]:
    """By the ID of each kernel that has native code here: whether this process compiled it."""
