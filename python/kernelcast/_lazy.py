"""Tells the calls that come from Dask, or hold its collections, from ordinary ones.

This module imports no Dask.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _lazy_probes
from ._arrays import is_lazy
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._kernel import Kernel


def intercept(kernel: Kernel, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Any:
    """NotImplemented if the kernel should run now.

    KernelBase calls this if Dask is imported and some argument may have come from it.
    """
    values = (*args, *kwargs.values()) if kwargs else args
    if any(map(is_lazy, values)):
        from ._lazy_graph import lazy_call

        return lazy_call(kernel, args, kwargs)
    for value in values:
        if _lazy_probes.looks_made_up(value):
            if not _lazy_probes.is_probing(sys._getframe().f_back):
                break
            return _lazy_probes.answer(kernel._code.resolve(args, kwargs), np.shape(value))
    return NotImplemented


def with_samples(
    args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], Mapping[str, Any]]:
    """Each Dask collection becomes a new array of its dtype and rank, which is never run on."""
    if not any(map(is_lazy, (*args, *kwargs.values()))):
        return args, kwargs
    return tuple(map(_sample, args)), {name: _sample(each) for name, each in kwargs.items()}


def _sample(value: Any) -> Any:
    if not is_lazy(value):
        return value
    meta = getattr(unwrapped(value), "_meta", None)
    # A Delayed has any attribute that is asked for.
    if meta is None or is_lazy(meta):
        raise ArgumentError(
            f"a kernel can't tell the type of a lazy {type(value).__name__}; make it a Dask array "
            "with dask.array.from_delayed, or call dask.delayed(kernel) instead"
        )
    return np.zeros((0,) * np.ndim(meta), _dtype_of(meta))


def _dtype_of(meta: Any) -> np.dtype[Any]:
    dtype = getattr(meta, "dtype", None)
    return dtype if isinstance(dtype, np.dtype) else np.asarray(meta).dtype


def unwrapped(collection: Any) -> Any:
    """The Dask array within one of xarray's, or else the collection itself."""
    xarray = sys.modules.get("xarray")
    is_wrapper = xarray is not None and isinstance(collection, (xarray.DataArray, xarray.Variable))
    return collection.data if is_wrapper else collection
