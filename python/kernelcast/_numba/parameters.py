"""Mends how Numba matches one function's call with another's defaults and keywords."""

# mypy: allow-subclassing-any
from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from numba.core import datamodel, types


class _ExactDefault(types.Omitted):
    """Numba's own type is shared by all equal values, such as 0.0 and -0.0, or (1,) and (1.0,)."""

    @property
    def key(self) -> int:
        return id(self.value)


datamodel.register_default(_ExactDefault)(datamodel.models.OmittedArgDataModel)


def with_exact_defaults(signature: inspect.Signature, kinds: Sequence[Any]) -> tuple[Any, ...]:
    """`kinds` has a type for each parameter."""
    return tuple(
        _ExactDefault(parameter.default) if _may_be_another(kind, parameter.default) else kind
        for parameter, kind in zip(signature.parameters.values(), kinds, strict=True)
    )


def _may_be_another(kind: Any, default: Any) -> bool:
    plain = default is None or type(default) in (bool, int, str)
    return type(kind) is types.Omitted and not plain and kind == types.Omitted(default)


def for_callers(signature: inspect.Signature, names: Sequence[str]) -> inspect.Signature:
    """With these names, and no keyword-only parameters, whose arguments Numba would misplace."""
    parameters = [
        p.replace(name=name) for p, name in zip(signature.parameters.values(), names, strict=True)
    ]
    if all(p.kind != p.VAR_POSITIONAL for p in parameters):
        parameters = [
            p.replace(kind=p.POSITIONAL_OR_KEYWORD) if p.kind == p.KEYWORD_ONLY else p
            for p in parameters
        ]
    # One that has no default may now follow one that has.
    return inspect.Signature(parameters, __validate_parameters__=False)


def has_keywords_after_rest(signature: inspect.Signature) -> bool:
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    return {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.KEYWORD_ONLY} <= kinds
