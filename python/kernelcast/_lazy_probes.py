"""Answers Dask's probes from a kernel's signature.

To learn a function's dtype, Dask calls it in the client on empty arrays, on a single zero, or on
two rows of a data frame. Compiled code may crash or never end on those, so it isn't run.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

import numpy as np

from ._code import Resolved
from ._lazy_shapes import Shape, result_shapes
from ._signature import BYTES, STRING, Type

_PROBES = {
    "apply_infer_dtype": "dask.array.",
    "compute_meta": "dask.array.",
    "emulate": "dask.dataframe.",
}
_MAX_FRAMES = 8  # Between the probe and the kernel, for wrappers.
_SAMPLE_ROWS = 2


def looks_made_up(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.size <= 1 and not any(np.asarray(value).tobytes())
    pandas = sys.modules.get("pandas")
    is_frame = pandas is not None and isinstance(value, (pandas.Series, pandas.DataFrame))
    return is_frame and len(value) <= _SAMPLE_ROWS


def is_probing(frame: FrameType | None) -> bool:
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        package = _PROBES.get(frame.f_code.co_name)
        if package and frame.f_globals.get("__name__", "").startswith(package):
            return True
        frame = frame.f_back
    return False


def answer(resolved: Resolved, made_up: tuple[int, ...]) -> Any:
    """Zeros of the results' types. An axis of unknown length is like those of `made_up`."""
    specialization, arguments, _ = resolved
    definition = specialization.definition
    shapes = [specialization.shape_of(*each) for each in enumerate(arguments)]
    ranks = [port.type.rank + port.type.is_list for port in definition.inputs]
    loop = np.broadcast_shapes(
        *(s[: max(0, len(s) - r)] for s, r in zip(shapes, ranks, strict=True))
    )
    own = result_shapes(definition, arguments, shapes, checked=False)
    results = [
        _blank(port.type, loop + _settled(shape, made_up))
        for port, shape in zip(definition.results, own, strict=True)
    ]
    if (form := specialization.form) is not None:
        return form.build_stacked(results) if loop else form.build(results)
    return tuple(results) if len(results) > 1 else results[0] if results else None


def _settled(shape: Shape, made_up: tuple[int, ...]) -> tuple[int, ...]:
    like = made_up + (1,) * len(shape)
    return tuple(like[axis] if size is None else max(size, 0) for axis, size in enumerate(shape))


def _blank(given: Type, shape: tuple[int, ...]) -> Any:
    if given.is_list:
        return []
    if given.dtype in (STRING, BYTES):
        return "" if given.dtype == STRING else b""
    return np.zeros(shape, given.dtype)[()]
