"""Keeps names, and what was compiled earlier, from changing the order of Numba's code.

Numba sorts variables by name to order their clean-up and the operands of array expressions.
"""

from __future__ import annotations

import dis
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import CodeType

from numba.core import ir_utils

_PREFIX = re.compile(r"kc\d{4}_")


def ordered_names(code: CodeType, keep: Collection[str] = ()) -> dict[str, str]:
    """New names for its variables, which sort in the order of first use."""
    names = list(code.co_varnames)
    if code.co_cellvars:
        used = (step.argval for step in dis.get_instructions(code) if step.opname == "STORE_DEREF")
        names += [name for name in used if name in code.co_cellvars]
    return {
        name: f"kc{index:04}_{name}"
        for index, name in enumerate(dict.fromkeys(names))
        if name.isidentifier() and name not in keep
    }


def renamed(
    code: CodeType, names: dict[str, str], keywords: frozenset[str] = frozenset()
) -> CodeType:
    """Inner functions are renamed too, but for parameters that a call may give by keyword."""
    keywords = keywords.union(*(item for item in code.co_consts if isinstance(item, tuple)))
    constants = tuple(
        renamed(item, ordered_names(item, keywords), keywords)
        if isinstance(item, CodeType)
        else item
        for item in code.co_consts
    )
    return code.replace(
        co_varnames=tuple(names.get(name, name) for name in code.co_varnames),
        co_cellvars=tuple(names.get(name, name) for name in code.co_cellvars),
        co_consts=constants,
    )


def with_own_names(message: str) -> str:
    return _PREFIX.sub("", message)


@contextmanager
def fresh_counters() -> Iterator[None]:
    """Numbers one function's temporaries and blocks as a new process would."""
    labels = ir_utils._the_max_label
    saved = ir_utils._unique_var_count, labels._value
    ir_utils._unique_var_count = labels._value = 0
    try:
        yield
    finally:
        ir_utils._unique_var_count, labels._value = saved
