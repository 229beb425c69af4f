"""Futures and handles among a call's arguments."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import Any, Literal

import numpy as np

from . import _forms
from ._code import Code, Resolved
from ._errors import ArgumentError
from ._native import Future, Handle
from ._outlines import Group, Leaf, Opaque
from ._python.code import PythonCode
from ._signature import StandIn

LINKS = (Future, Handle)

Use = Literal["task", "map", "call", "bind"]

_COLLECTIONS = (list, tuple, set, frozenset, deque, KeysView, ValuesView)
_MAX_DEPTH = 32  # No array has more axes.


def resolve(code: Code, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
    """As `code.resolve`. A future of a tuple comes out as a future of each of its members."""
    args, kwargs = with_stand_ins(code.name, args, kwargs)
    return _with_links(code.name, code.resolve(args, kwargs))


def resolve_task(code: Code, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
    """Gives `args` itself if the inputs are those, with futures spread. KernelBase calls this."""
    given, keywords = with_stand_ins(code.name, args, kwargs)
    resolved = code.resolve(given, keywords)
    spread = [
        each
        for argument, stand_in in zip(args, given, strict=True)
        for each in (_leaves(stand_in) if isinstance(argument, LINKS) else (argument,))
    ]
    inputs = resolved.arguments
    if not kwargs and len(spread) == len(inputs) and all(map(operator.is_, spread, inputs)):
        return resolved._replace(arguments=args)
    return _with_links(code.name, resolved)


def with_stand_ins(
    kernel: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], Mapping[str, Any]]:
    """Each future or handle, alone or within tuples, becomes a StandIn or a tuple of them."""

    def replaced(name: object, argument: Any) -> Any:
        try:
            return _replaced(argument, 0)
        except ArgumentError as error:
            raise ArgumentError(f"{kernel}: argument {name} {error}") from None

    given = tuple(replaced(position, each) for position, each in enumerate(args, 1))
    unchanged = all(map(operator.is_, given, args))
    return args if unchanged else given, {n: replaced(n, each) for n, each in kwargs.items()}


def _replaced(argument: Any, depth: int) -> Any:
    if isinstance(argument, LINKS):
        stand_in = _stand_in(argument)
        if not argument._outline.members:
            raise ArgumentError("is a future of a kernel that returns nothing, so leave it out")
        return stand_in
    if not isinstance(argument, tuple) or isinstance(argument, StandIn) or depth == _MAX_DEPTH:
        return argument
    members = [_replaced(member, depth + 1) for member in argument]
    if all(map(operator.is_, members, argument)):
        return argument
    return tuple.__new__(type(argument) if hasattr(argument, "_fields") else tuple, members)


def _stand_in(link: Any) -> Any:
    pattern = link._outline.pattern
    if isinstance(pattern, Leaf):
        return StandIn(pattern.type, link, pattern.weak)
    if isinstance(pattern, Group):
        return _forms.gather(pattern.form, [_stand_in(member) for member in link])
    if isinstance(pattern, Opaque):
        raise ArgumentError(
            f"is a future whose result is or holds {pattern.what}, which can't go from task to "
            "task; pass future.result(), or another member as future[i]"
        )
    return None


def _leaves(stand_in: Any) -> Iterator[StandIn]:
    if isinstance(stand_in, StandIn):
        yield stand_in
    elif isinstance(stand_in, tuple):
        for member in stand_in:
            yield from _leaves(member)


def _with_links(kernel: str, resolved: Resolved) -> Resolved:
    inputs = []
    for index, argument in enumerate(resolved.arguments):
        if isinstance(argument, StandIn):
            inputs.append(argument.content if isinstance(argument.content, LINKS) else argument)
            continue
        if any(_leaves(argument)):
            port = resolved.specialization.definition.inputs[index]
            raise ArgumentError(
                f"{kernel}: argument {port.name} is a future of a tuple, but the kernel takes one "
                "value there; pass one member as future[i], or each in turn as *future"
            )
        inputs.append(argument)
    return resolved._replace(arguments=tuple(inputs))


def explain(code: Code, arguments: Sequence[Any], use: Use) -> None:
    """After an ArgumentError, raises a clearer one if futures or handles were out of place.

    KernelBase and ClientBase call this.
    """
    kernel = code.name
    for argument in arguments:
        direct = isinstance(argument, LINKS)
        if use in ("call", "bind") and (direct or holds_link(argument)):
            fault = (
                "a call in this process can't take" if use == "call" else "bind can't compile in"
            )
            raise ArgumentError(
                f"{kernel}: {fault} a future or a handle; pass future.result() or the value that "
                "was put, or give the future or handle to client.submit"
            ) from None
        is_tuple = use == "task" and isinstance(argument, tuple) and isinstance(code, PythonCode)
        if not direct and not is_tuple and holds_link(argument):
            raise ArgumentError(
                f"{kernel}: a sequence of futures or handles is no array or column; use "
                "client.imap or client.submit for a task on each, client.reduce to combine them, "
                "or client.gather for their values"
            ) from None


def holds_link(argument: object) -> bool:
    level = [argument]
    seen = set()
    while level:
        item = level.pop()
        if isinstance(item, LINKS):
            return True
        if isinstance(item, np.ndarray) and item.dtype.kind == "O":
            members: Any = item.flat
        elif isinstance(item, dict):
            members = item.values()
        else:
            members = item if isinstance(item, _COLLECTIONS) else None
        if members is not None and id(item) not in seen:
            seen.add(id(item))
            level.extend(members)
    return False
