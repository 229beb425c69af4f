"""The core functions of ufuncs and gufuncs: choosing a loop, and calls from other Numba code."""

# mypy: allow-subclassing-any
from __future__ import annotations

import weakref
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba.core import datamodel, errors, types, typing
from numba.core.typing.npydecl import Numpy_rules_ufunc
from numba.np import npyimpl, numpy_support
from numba.np.ufunc.sigparse import parse_signature

from .target import Dispatcher, LoweredCallable

Loop = tuple[tuple[Any, ...], Any]  # The core's argument types, and its return type if declared.

_CATEGORIES = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}
_WEAK_FITS = {"i": "iufc", "f": "fc", "c": "c"}


def element_of(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, types.Array) else kind


class Ufunc:
    """Has the attributes of a NumPy ufunc that Numba's broadcasting code reads."""

    def __init__(self, core: Dispatcher, layout: str) -> None:
        self.core = core
        self.__name__ = core.py_func.__name__
        self.signature = layout or None
        self.gufunc_builder = SimpleNamespace(signature=layout)
        # The names of each operand's own axes.
        scalars: Any = [()] * core.py_func.__code__.co_argcount, [()]
        self.inputs, self.outputs = parse_signature(layout) if layout else scalars
        self.nin, self.nout = len(self.inputs), len(self.outputs)
        self.nargs = self.nin + self.nout
        self._numba_type_ = _UfuncType(self)

    def expected_ndims(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return tuple(map(len, self.inputs)), tuple(map(len, self.outputs))

    def choose(self, dtypes: Sequence[np.dtype[Any]], weak: Sequence[bool]) -> Loop | None:
        """The first declared loop that the inputs cast to safely, as NumPy picks it."""
        levels = [_CATEGORIES.get(dtype.kind, 3) for dtype in dtypes]
        strong = [level for level, yields in zip(levels, weak, strict=True) if not yields]
        # Python's numbers give way only if some array is of their kind or a higher one.
        give_way = bool(strong) and max(strong) >= max(levels)

        def fits(given: np.dtype[Any], yields: bool, taken: np.dtype[Any]) -> bool:
            if yields and give_way and given.kind in _WEAK_FITS:
                return taken.kind in _WEAK_FITS[given.kind]
            return bool(np.can_cast(given, taken))

        loops = [(loop, self.dtypes_of(loop)) for loop in self.core.declared]
        exact = [loop for loop, taken in loops if taken == list(dtypes) and not any(weak)]
        safe = [loop for loop, taken in loops if all(map(fits, dtypes, weak, taken))]
        return next(iter(exact + safe), None)

    def dtypes_of(self, loop: Loop) -> list[np.dtype[Any]]:
        return [numpy_support.as_dtype(element_of(kind)) for kind in loop[0][: self.nin]]

    def infer(self, elements: Sequence[Any]) -> Loop:
        """From the element types of the inputs, and of a gufunc's outputs."""
        ranks = [len(axes) for axes in self.inputs]
        if self.signature:
            ranks += [len(axes) or 1 for axes in self.outputs]
        pairs = zip(elements, ranks, strict=True)
        return tuple(types.Array(kind, rank, "A") if rank else kind for kind, rank in pairs), None

    def result_for(self, elements: Sequence[Any]) -> Any:
        """The compiled core for a call from Numba's code, whose rules aren't quite NumPy's."""
        if not self.core.declared:
            return self.core.result_for(
                *self.infer(elements[: self.nargs if self.signature else self.nin])
            )
        given = [numpy_support.as_dtype(kind) for kind in elements[: self.nin]]
        mixed = any(d.kind in "iu" for d in given) and any(d.kind in "fc" for d in given)
        for loop in self.core.declared:
            pairs = zip(given, self.dtypes_of(loop), strict=True)
            if all(numpy_support.ufunc_can_cast(a, b, mixed, "safe") for a, b in pairs):
                return self.core.result_for(*loop)
        raise errors.TypingError(f"{self.__name__} declares no signature for {tuple(elements)}")


class _UfuncType(LoweredCallable):
    def __init__(self, ufunc: Ufunc) -> None:
        self._ufunc = weakref.ref(ufunc)
        self._identity = object()
        super().__init__(f"ufunc({ufunc.__name__})")

    @property
    def key(self) -> object:
        return self._identity

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        ufunc: Any = self._ufunc()
        if kws or (ufunc.signature and len(args) != ufunc.nargs):
            raise errors.TypingError(
                f"{ufunc.__name__} takes its operands by position, all of them"
            )
        args = tuple(map(types.unliteral, args))
        elements, outputs, rank, layout = Numpy_rules_ufunc._handle_inputs(ufunc, args, kws)
        returned = ufunc.result_for(elements).signature.return_type
        if ufunc.signature:
            for kind, axes in zip(args, ufunc.inputs + ufunc.outputs, strict=True):
                if getattr(kind, "ndim", 0) < len(axes):
                    raise errors.TypingError(f"{kind} has too few axes for {ufunc.signature}")
            returned = types.none
        elif outputs:
            returned = outputs[0]
        elif rank > 0:
            returned = types.Array(returned, rank, layout)
        return typing.signature(returned, *args)

    def lower(self, context: Any, builder: Any, sig: Any, args: Any) -> Any:
        ufunc: Any = self._ufunc()
        result = ufunc.result_for([element_of(kind) for kind in sig.args])
        context.add_linking_libs([result.library])

        class Kernel(npyimpl._Kernel):
            dufunc = ufunc

            def generate(self, *values: Any) -> Any:
                inner, outer = result.signature, self.outer_sig
                passed = [
                    self.cast(
                        value, given if isinstance(taken, types.Array) else element_of(given), taken
                    )
                    for value, given, taken in zip(values, outer.args, inner.args, strict=False)
                ]
                returned = context.call_internal(builder, result.fndesc, inner, passed)
                return self.cast(returned, inner.return_type, outer.return_type)

        loop = npyimpl.numpy_gufunc_kernel if ufunc.signature else npyimpl.numpy_ufunc_kernel
        return loop(context, builder, sig, args, ufunc, Kernel)


datamodel.register_default(_UfuncType)(datamodel.models.OpaqueModel)
