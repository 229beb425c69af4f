"""Other libraries' arrays as NumPy's."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from ._errors import ArgumentError
from ._signature import BYTES, STRING, Type

# The `dtype.char` of each kind of number that a kernel takes.
NUMBER_CODES = frozenset("?bBhHiIlLqQfdFD")

_MAX_RANK = 32
_NUMBERS = frozenset((float, int, bool, complex))


def as_array(obj: object) -> npt.NDArray[Any]:
    """`obj` as a plain ndarray, which shares its memory if it can.

    Takes numbers, nested sequences, and anything with the buffer protocol, `__array__` or DLPack.
    For anything else, the caller puts "argument x " before the ArgumentError's "is a dict, ...".
    """
    if type(obj) is np.ndarray:
        array = obj
    elif isinstance(obj, Mapping):  # NumPy would take a typed dict for an array of its keys.
        raise ArgumentError(f"is {_a(obj)}, which a kernel can't take")
    elif _hides_elements(obj):
        raise ArgumentError("has masked elements; use its `filled` or `compressed` method first")
    else:
        array = read_array(obj)
    if array.dtype.kind == "O":
        raise ArgumentError(_why_objects(obj, array))
    return array


def items_as(listed: Type, items: Any) -> list[Any]:
    """The items of a list, each in exactly the type that `list_type` found for them all."""
    if listed.dtype in (STRING, BYTES):
        return list(map(str if listed.dtype == STRING else bytes, items))
    arrays = [np.asarray(item, listed.dtype, order="C") for item in items]
    return [a if a.ndim == listed.rank else a.reshape((0,) * listed.rank) for a in arrays]


def _hides_elements(obj: object) -> bool:
    # Importing numpy.ma is slow, and only a subclass of ndarray can be one of its arrays.
    if not isinstance(obj, np.ndarray) or not hasattr(obj, "mask"):
        return False
    # The mask of an array of records has fields too.
    return bool(np.frombuffer(np.ma.getmask(obj).tobytes(), np.bool_).any())


def is_lazy(obj: Any) -> bool:
    """Whether it is one of Dask's collections, which reading would compute."""
    if not hasattr(type(obj), "__dask_graph__"):
        return False
    # One of xarray's has that method even if it is in memory.
    return bool(sys.modules["dask"].is_dask_collection(obj)) if "dask" in sys.modules else False


def _holds_lazy(obj: Any, depth: int = _MAX_RANK) -> bool:
    if not isinstance(obj, list | tuple):
        return is_lazy(obj)
    if depth == 0 or _NUMBERS.issuperset(map(type, obj)):
        return False
    return any(_holds_lazy(item, depth - 1) for item in obj)


def read_array(obj: Any) -> npt.NDArray[Any]:
    """Unlike `as_array`, this may give an array of Python objects."""
    if isinstance(obj, bytes) and not isinstance(obj, np.generic):
        return np.frombuffer(obj, np.uint8)
    if "dask" in sys.modules and _holds_lazy(obj):
        verb = "is" if is_lazy(obj) else "holds"
        raise ArgumentError(
            f"{verb} a Dask collection, which can't stay lazy here; compute it first"
        )
    try:
        if hasattr(obj, "__dlpack__") and not hasattr(obj, "__array__"):
            return np.from_dlpack(obj)
        return np.asarray(obj)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        if isinstance(obj, list | tuple) and "inhomogeneous" in str(error):
            raise ArgumentError("has rows of different lengths, so it is no array") from None
        raise ArgumentError(f"is {_a(obj)} that can't be read as an array: {error}") from error


def _why_objects(obj: object, array: npt.NDArray[Any]) -> str:
    if isinstance(obj, np.ndarray):
        return "is an array of Python objects; give it a numeric dtype with `astype`"
    verb = "holds" if array.ndim else "is"
    for item in array.flat:
        if isinstance(item, int) and not -(2**63) <= item < 2**64:
            return f"{verb} an integer of {item.bit_length()} bits, which doesn't fit 64"
        if not isinstance(item, int | float | complex | np.number | np.bool_):
            return f"{verb} {_a(item)}, which a kernel can't take"
    return f"is {_a(obj)} of Python objects; give it a numeric dtype"


def _a(obj: object) -> str:
    name = type(obj).__name__
    return "None" if obj is None else f"{'an' if name[0].lower() in 'aeiou' else 'a'} {name}"
