"""A private Numba target, whose contexts and dispatchers the user's own functions never meet."""

# mypy: allow-subclassing-any
from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, dispatcher, fastmathpass, registry, sigutils, types, typing
from numba.core import target_extension as extension
from numba.core.compiler_lock import global_compiler_lock
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc
from numba.stencils.stencil import StencilFunc

from . import arrays, parameters, runtime
from .codegen import PortableCodegen
from .constants import Constants
from .naming import fresh_counters
from .provenance import Sightings, WatchedSelector, is_foreign, is_foreign_template
from .runtime_calls import INT64

NAME = "kernelcast"
OBJECT_MODE = "object mode (numba.objmode), since workers have no Python"

_HONOURED = (
    "fastmath",
    "error_model",
    "boundscheck",
    "inline",
    "forceinline",
    "no_rewrites",
    "_nrt",
)
_FIXED = {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "debug": False}


class Unsupported(Exception):
    """Names a feature that can't be part of a kernel."""


class Portable(extension.CPU):
    """Numba's overloads for the CPU apply."""


class LoweredCallable(types.Callable, types.Opaque):
    """The type of a callee that writes its own calls, and has no value at run time."""

    def lower(self, context: Any, builder: Any, sig: Any, args: Any) -> Any:
        raise NotImplementedError

    def get_call_signatures(self) -> tuple[tuple[Any, ...], bool]:
        return (), True

    def get_impl_key(self, sig: Any) -> Any:
        return self


class TypingContext(typing.Context):
    def init(self) -> None:
        self.sightings = Sightings()
        self.compiled: list[Dispatcher] = []  # With foreign code, for the kernel in hand.
        self.templates: set[Any] = set()  # The foreign ones that it has met.
        # Gives what stands in for one of the CPU target's functions.
        self.adopt: Callable[[Any], Any] = lambda function: function

    def resolve_value_type(self, val: Any) -> Any:
        if isinstance(val, dispatcher.LiftedCode):
            raise Unsupported(OBJECT_MODE)
        if isinstance(val, StencilFunc):
            raise Unsupported("numba.stencil; write its loops out")
        if isinstance(val, np.random.Generator | np.random.RandomState):
            raise Unsupported(
                f"a captured {type(val).__name__}, whose state is in this process; "
                "call np.random.seed and np.random's functions in the kernel"
            )
        if isinstance(val, np.ufunc) and self._lookup_global(val) is None:
            raise Unsupported(
                f"{val.__name__}, a numpy.ufunc that Numba has no code for, "
                'such as SciPy\'s or one built with target="parallel"'
            )
        val = self._adopted(val)
        if isinstance(getattr(val, "class_type", None), types.ClassType):
            self.sightings.note()
            return val.class_type
        return super().resolve_value_type(val)

    def _adopted(self, value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(self._adopted, value))
        if isinstance(value, FunctionType):
            return _ONE_THREAD.get(value, value)
        if isinstance(value, registry.CPUDispatcher | DUFunc | GUFunc):
            return self.adopt(value)
        return value

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        if isinstance(func, types.Function):
            self.sightings.note(all(map(is_foreign_template, func.templates)))
            self.templates.update(filter(is_foreign_template, func.templates))
        return super().resolve_function_type(func, args, kws)

    def forget_overloads(self) -> None:
        """Numba keeps what an overload chose, and with it the values that it read then."""
        while self.templates:
            chosen = getattr(self.templates.pop(), "_impl_cache", {})
            for key in [key for key in chosen if key[0] is self]:
                del chosen[key]

    def find_matching_getattr_template(self, typ: Any, attr: str) -> Any:
        found = super().find_matching_getattr_template(typ, attr)
        self.sightings.note(found is not None and is_foreign_template(type(found["template"])))
        return found


class TargetContext(runtime.RuntimeContext):
    def init(self) -> None:
        self.is32bit = False
        self._internal_codegen = PortableCodegen(NAME)
        self.constants = Constants()
        self.subroutines: dict[Any, dict[Any, Any]] = defaultdict(dict)
        selector = functools.partial(WatchedSelector, self.typing_context.sightings)
        self._defns: Any = defaultdict(selector)
        self._casts, self._get_constants = selector(), selector()

    def subtarget(self, **changes: Any) -> Any:
        """These two are cached with the context that made them, and so with its settings."""
        made = super().subtarget(**changes)
        for name in ("nrt", "call_conv"):
            vars(made).pop(name, None)
        return made

    @property
    def cached_internal_func(self) -> dict[Any, Any]:
        """Numba's key leaves out these settings, so the first caller's would stick."""
        fastmath = frozenset(self.fastmath.flags) if self.fastmath else None
        return self.subroutines[fastmath, bool(self.enable_boundscheck), self.enable_nrt]

    @cached_internal_func.setter
    def cached_internal_func(self, _: dict[Any, Any]) -> None:
        pass

    def _compile_subroutine_no_cache(self, *args: Any, **kwargs: Any) -> Any:
        with fresh_counters():
            return super()._compile_subroutine_no_cache(*args, **kwargs)

    def post_lowering(self, mod: Any, library: Any) -> None:
        if self.fastmath:
            fastmathpass.rewrite_module(mod, self.fastmath)

    def get_executable(self, library: Any, fndesc: Any, env: Any) -> object:
        """Only a key, by which calls find the function."""
        library._ensure_finalized()
        return object()

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        if isinstance(fn, LoweredCallable):
            return lambda builder, args, loc=None: fn.lower(self, builder, sig, args)
        if isinstance(fn, types.Dispatcher) and isinstance(fn.dispatcher, registry.CPUDispatcher):
            # A jitclass holds its methods' dispatchers itself.
            own = self.typing_context.adopt(fn.dispatcher)
            own.compile(sig.as_function().args)
            fn = types.Dispatcher(own)
        return super().get_function(fn, sig, _firstcall)

    def get_constant_generic(self, builder: Any, ty: Any, val: Any) -> Any:
        if isinstance(ty, types.Dispatcher | LoweredCallable):
            return self.get_dummy_value()
        if isinstance(ty, types.FunctionType):
            return self._function_value(builder, self.typing_context._adopted(val), ty)
        if isinstance(ty, types.ExternalFunctionPointer):
            raise Unsupported(
                "a ctypes or cffi function pointer, which is an address in this process"
            )
        return super().get_constant_generic(builder, ty, val)

    def cast(self, builder: Any, val: Any, fromty: Any, toty: Any) -> Any:
        if isinstance(fromty, types.Dispatcher) and isinstance(toty, types.FunctionType):
            return self._function_value(builder, fromty.dispatcher, toty)
        return super().cast(builder, val, fromty, toty)

    def _function_value(self, builder: Any, function: Any, function_type: Any) -> Any:
        if not isinstance(function, Dispatcher):
            raise Unsupported(
                "a cfunc or other function pointer, which is an address in this process"
            )
        result = function.get_compile_result(function_type.signature)
        self.add_linking_libs([result.library])
        value = cgutils.create_struct_proxy(function_type)(self, builder)
        code = self.declare_function(builder.module, result.fndesc)
        value.jit_addr = builder.bitcast(code, cgutils.voidptr_t)
        return value._getvalue()

    def make_constant_array(self, builder: Any, typ: Any, ary: Any) -> Any:
        """Always as data: Numba would refer to a large or strided array by its address."""
        dense_type = typ.copy(layout="F" if typ.layout == "F" else "C")
        data = self.constants.pointer_to(builder.module, ary.tobytes(dense_type.layout))
        shape = [INT64(length) for length in ary.shape]
        return arrays.view(self, builder, dense_type, data, shape)


class _Descriptor(registry.CPUTarget):
    def __init__(self) -> None:
        super().__init__(NAME)
        self._toplevel_typing_context = TypingContext()
        self._toplevel_target_context = TargetContext(self._toplevel_typing_context, NAME)


extension.target_registry[NAME] = Portable
_descriptor = _Descriptor()
typing_context: TypingContext = _descriptor.typing_context
target_context: TargetContext = _descriptor.target_context


class Dispatcher(dispatcher.Dispatcher):
    """Compiles a function to IR. Declared signatures are compiled only when they are chosen."""

    targetdescr = _descriptor

    def __init__(
        self,
        function: Callable[..., Any],
        options: Mapping[str, Any],
        declared: tuple[Any, ...] = (),
        covered: bool = False,
    ) -> None:
        if options.get("forceobj"):
            raise Unsupported(f"object mode (forceobj=True on {function.__name__})")
        honoured = {name: options[name] for name in _HONOURED if name in options}
        super().__init__(function, dict(options.get("locals") or {}), honoured | _FIXED)
        self.declared = [sigutils.normalize_signature(sig) for sig in declared]
        self._foreign = not covered and is_foreign(function)

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres

    def compile(self, sig: Any) -> Any:
        sightings = typing_context.sightings
        before = sightings.count
        sightings.note(self._foreign or self in typing_context.compiled)
        try:
            with fresh_counters():
                return super().compile(sig)
        finally:
            if sightings.count != before and self not in typing_context.compiled:
                typing_context.compiled.append(self)

    def result_for(self, args: tuple[Any, ...], returned: Any = None) -> Any:
        self.compile(args if returned is None else returned(*args))
        return self.overloads[args]

    def choose(self, args: tuple[Any, ...]) -> tuple[tuple[Any, ...], Any] | None:
        """The declared argument and return types that Numba would convert these to."""
        cases = [typing.signature(types.none, *taken) for taken, _ in self.declared]
        chosen = typing_context.resolve_overload(self.py_func, cases, args, {})
        return None if chosen is None else self.declared[cases.index(chosen)]

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        if parameters.has_keywords_after_rest(self._compiler.pysig):
            raise Unsupported(
                f"a call to {self.py_func.__name__}, which has parameters after *args; "
                "put them before it"
            )
        pysig, args = super().fold_argument_types(args, kws)
        return pysig, args if self.declared else parameters.with_exact_defaults(pysig, args)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        pysig, args = self.fold_argument_types(args, kws)
        if not self.declared or self.is_compiling:
            return super().get_call_template(args, {})
        chosen = self.choose(tuple(args))
        cases = [] if chosen is None else [self.result_for(*chosen).signature]
        name = self.py_func.__name__
        return typing.make_concrete_template(name, key=name, signatures=cases), pysig, args, {}

    def get_function_type(self) -> Any:
        if len(self.declared) != 1:
            return None
        return types.FunctionType(self.result_for(*self.declared[0]).signature)

    def forget(self) -> None:
        for result in self.overloads.values():
            target_context._defns.pop(result.entry_point, None)
        self.overloads.clear()
        self._compiler._failed_cache.clear()


def _jit(**options: Any) -> Callable[[FunctionType], Dispatcher]:
    return lambda function: Dispatcher(function, options)


# A task has one thread, and `prange` is `range`.
_ONE_THREAD = {
    numba.get_num_threads: Dispatcher(lambda: 1, {}),
    numba.get_thread_id: Dispatcher(lambda: 0, {}),
    numba.set_num_threads: Dispatcher(lambda n: None, {}),
}

extension.dispatcher_registry[Portable] = Dispatcher
extension.jit_registry[Portable] = _jit


@contextmanager
def compiling(adopt: Callable[[Any], Any]) -> Iterator[None]:
    """Wraps the work on one kernel. Nothing compiled from foreign code outlasts it."""
    # A frame at the bottom of our own call stack names the target. `target_override` would also
    # redirect any of the user's functions that an overload happens to compile.
    bottom = SimpleNamespace(func=None)
    with global_compiler_lock, runtime.compiling():
        registry.cpu_target.target_context.refresh()
        before = typing_context.sightings.count
        outer, typing_context.adopt = typing_context.adopt, adopt
        try:
            with typing_context.callstack.register(Portable, None, bottom, ()):
                target_context.refresh()
                yield
        finally:
            typing_context.adopt = outer
            target_context.constants.clear()
            typing_context.forget_overloads()
            while typing_context.compiled:
                typing_context.compiled.pop().forget()
            if typing_context.sightings.count != before:
                target_context.subroutines.clear()
