"""Turns snapshots, and all that they refer to, into what the private target can call."""

from __future__ import annotations

import inspect
import sys
from types import CellType, FunctionType, ModuleType
from typing import Any

from numba.core import registry, targetconfig

from .._native import Definition
from .._python.model import Snapshot
from . import naming, parameters
from .compiled_callee import CompiledCallee
from .provenance import is_foreign
from .target import OBJECT_MODE, Dispatcher, Unsupported, typing_context
from .ufuncs import Ufunc


class Callees:
    """Those of one kernel. Numba's types refer to them weakly, so this keeps them alive."""

    def __init__(self) -> None:
        self.definitions: list[Definition] = []
        self.fast_math = False
        self._made: dict[Any, tuple[Any, Any]] = {}  # What was met, and what it became.
        self._namespaces: list[dict[str, Any]] = []

    def convert(self, value: Any) -> Any:
        if id(value) in self._made:
            return self._made[id(value)][1]
        if isinstance(value, Snapshot):
            return value.original if has_overload(value) else self.function(value)
        if isinstance(value, Definition):
            return self._compiled(value)
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(self.convert, value)) if value else value
        if isinstance(value, ModuleType) and sys.modules.get(value.__name__) is not value:
            module = self._keep(value, ModuleType(value.__name__))
            vars(module).update({name: self.convert(item) for name, item in vars(value).items()})
            return module
        return value

    def entry(self, snapshot: Snapshot) -> Any:
        """A `Dispatcher` or a `Ufunc`."""
        if not has_overload(snapshot):
            return self.convert(snapshot)
        taken = inspect.signature(snapshot.function).parameters.values()
        spellings = {
            inspect.Parameter.VAR_POSITIONAL: "*{}",
            inspect.Parameter.KEYWORD_ONLY: "{0}={0}",
        }
        passed = ", ".join(spellings.get(p.kind, "{}").format(p.name) for p in taken)  # type: ignore[call-overload]
        scope = {"_overloaded": snapshot.original}
        caller = eval(f"lambda {', '.join(p.name for p in taken)}: _overloaded({passed})", scope)
        return self._keep(caller, Dispatcher(caller, snapshot.options))

    def function(self, snapshot: Snapshot) -> Any:
        source, options = snapshot.function, dict(snapshot.options)
        if "objmode" in source.__code__.co_names:
            raise Unsupported(OBJECT_MODE)
        self.fast_math |= bool(options.get("fastmath"))
        signature = inspect.signature(source, follow_wrapped=False)
        # Numba's own inliner matches keywords against the code's names.
        inlined = options.get("inline", "never") != "never"
        names = naming.ordered_names(source.__code__, signature.parameters if inlined else ())
        options["locals"] = {
            names.get(name, name): kind for name, kind in (options.get("locals") or {}).items()
        }
        namespace = {"__name__": source.__globals__.get("__name__", "__main__")}
        self._namespaces.append(namespace)
        cells = tuple(CellType() for _ in source.__closure__ or ())
        code = naming.renamed(source.__code__, names)
        copy = FunctionType(
            code, namespace, source.__name__, self.convert(source.__defaults__), cells
        )
        copy.__qualname__ = source.__qualname__
        # Numba misnames a recursive call unless the function's module has been imported.
        copy.__module__ = "builtins"
        copy.__kwdefaults__ = {
            names.get(name, name): self.convert(value)
            for name, value in (source.__kwdefaults__ or {}).items()
        }
        made = self._keep(snapshot, _callable(snapshot, copy, options, list(signature.parameters)))
        # Only now, since these may lead back to the function.
        namespace.update({name: self.convert(value) for name, value in source.__globals__.items()})
        for name, cell, original in zip(
            code.co_freevars, cells, source.__closure__ or (), strict=True
        ):
            try:
                content = original.cell_contents
            except ValueError:
                raise Unsupported(f"the variable {name}, which has no value yet") from None
            cell.cell_contents = self.convert(content)
        return made

    def adopt(self, function: Any) -> Any:
        """For one of the CPU target's functions, which an overload or Numba itself brought in."""
        if isinstance(function, registry.CPUDispatcher):
            source = function.py_func
            # Numba makes a dispatcher of each inner function that it can't inline.
            inner = any(source.__globals__ is namespace for namespace in self._namespaces)
            if inner or not is_foreign(source):
                # Numba knows a recursive call by its dispatcher, and the flags differ by then.
                for met, made in self._made.values():
                    if met is function and isinstance(made, Dispatcher) and made.is_compiling:
                        return made
                # It inherits its caller's flags.
                key = id(function), targetconfig.ConfigStack.top_or_none()
                if key not in self._made:
                    options = {**function.targetoptions, "locals": function.locals}
                    self._made[key] = function, Dispatcher(source, options, covered=True)
                return self._made[key][1]
        typing_context.sightings.note()
        if id(function) not in self._made:
            from .._python.snapshot import take

            self._keep(function, self.convert(take(function)))
        return self._made[id(function)][1]

    def _compiled(self, definition: Definition) -> CompiledCallee:
        known = [other.id for other in self.definitions]
        if definition.id not in known:
            known.append(definition.id)
            self.definitions.append(definition)
        return CompiledCallee(definition, known.index(definition.id))

    def _keep(self, original: Any, made: Any) -> Any:
        self._made[id(original)] = original, made
        return made


def has_overload(snapshot: Snapshot) -> bool:
    original = snapshot.original
    return original is not None and typing_context._lookup_global(original) is not None


def _callable(
    snapshot: Snapshot, copy: FunctionType, options: dict[str, Any], names: list[str]
) -> Any:
    if snapshot.kind != "function":
        core = Dispatcher(
            copy, options | {"error_model": "numpy"}, snapshot.signatures, covered=True
        )
        return Ufunc(core, snapshot.layout)
    made = Dispatcher(copy, options, snapshot.signatures, covered=True)
    # Callers' keywords are the original names.
    made._compiler.pysig = parameters.for_callers(made._compiler.pysig, names)
    return made
