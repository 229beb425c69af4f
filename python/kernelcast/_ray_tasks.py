"""Turns a kernel's call into a Ray function and its arguments.

The definition is in the function's closure. Ray stores a function once for each job, a worker
fetches it once, and tasks name it by ID. Unlike an object from `ray.put`, it outlives the process
that made it, and costs a task nothing.
"""

from __future__ import annotations

import hashlib
import pickle
import uuid
from collections.abc import Callable, Hashable
from typing import Any

import ray

from ._errors import ArgumentError
from ._kernel import Kernel, kernel_for
from ._python import parts
from ._python.code import PythonCode, is_python_function
from ._python.tables import Table
from ._specialized import SpecializedCode

_MAX_FUNCTIONS = 1024

_Task = tuple[Any, tuple[Any, ...], dict[str, Any]]
_Callees = dict[int | str, Kernel]  # The arguments that are functions, by position or keyword.


class Functions:
    """The Ray functions of one remote kernel, which all have the same options."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._made: Table[Hashable, Any] = Table(_MAX_FUNCTIONS)
        self._sample = self._decorate(lambda: None)

    def check(self, options: dict[str, Any]) -> None:
        """Raises what Ray does if `options` can't be given to these functions' tasks."""
        self._sample.options(**options)

    def task(
        self,
        kernel: Kernel,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        pending: type | tuple[type, ...],
    ) -> _Task:
        """Arguments of the `pending` types stand for values that only the worker will see."""
        if not any(isinstance(each, pending) for each in (*args, *kwargs.values())):
            return self._typed_here(kernel, args, kwargs)
        if not _takes_types_from_arguments(kernel):
            try:
                return self._typed_here(kernel, args, kwargs)
            except ArgumentError:
                pass  # A function may be among the pending. If not, the worker raises this again.
        return self._typed_by_worker(kernel, args, kwargs)

    def _typed_here(self, kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]) -> _Task:
        specialization, inputs, outputs = kernel._code.resolve(args, kwargs)
        if outputs:
            raise ArgumentError(
                f"{kernel.__name__}: a task can't fill the caller's arrays; use its result"
            )
        function = self._made.get(specialization)
        if function is None:
            typed = Kernel(SpecializedCode(specialization), None, kernel._options)
            function = self._made.add(specialization, self._function(typed, {}))
        return function, inputs, {}

    def _typed_by_worker(
        self, kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> _Task:
        places: list[tuple[int | str, Any]] = [*enumerate(args), *kwargs.items()]
        callees = {place: kernel_for(each) for place, each in places if _is_function(each)}
        key = (kernel._code, *((place, callee._code) for place, callee in callees.items()))
        function = self._made.get(key)
        if function is None:
            kernel._code.only()  # Declared types are compiled here, and go with it.
            function = self._made.add(key, self._function(kernel, callees))
        return function, *_replaced(args, kwargs, dict.fromkeys(callees))

    def _function(self, kernel: Kernel, callees: _Callees) -> Any:
        def run(*args: Any, **kwargs: Any) -> Any:
            if callees:
                args, kwargs = _replaced(args, kwargs, callees)
            return kernel(*args, **kwargs)

        run.__name__ = run.__qualname__ = kernel.__name__
        function = self._decorate(run)
        # Ray's ID for a function is random, so each process that submits it would store it again.
        stored = pickle.dumps((kernel, callees, self._options.get("max_calls")))
        function._uuid = uuid.UUID(bytes=hashlib.blake2b(stored, digest_size=16).digest())
        return function

    def _decorate(self, function: Callable[..., Any]) -> Any:
        return ray.remote(**self._options)(function) if self._options else ray.remote(function)


def _takes_types_from_arguments(kernel: Kernel) -> bool:
    code = kernel._code
    return isinstance(code._general if isinstance(code, SpecializedCode) else code, PythonCode)


def _is_function(value: object) -> bool:
    return isinstance(value, Kernel) or (is_python_function(value) and not _is_numba_type(value))


def _is_numba_type(value: object) -> bool:
    return parts.is_numbas(value, "core.types", "Type")


def _replaced(
    args: tuple[Any, ...], kwargs: dict[str, Any], values: dict[int | str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return (
        tuple(values.get(position, each) for position, each in enumerate(args)),
        {name: values.get(name, each) for name, each in kwargs.items()},
    )
