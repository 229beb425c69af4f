"""Kernels as Ray's remote functions. No Kernelcast scheduler is involved."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NoReturn, overload

from . import _extras

_extras.require("ray", "ray")

import ray

from ._kernel import Kernel, kernel, kernel_for
from ._ray_tasks import Functions

__all__ = ["RemoteKernel", "remote"]

# A kernel's task options that Ray has too.
_RAY_NAMES = {"retries": "max_retries", "threads": "num_cpus"}


class RemoteKernel:
    """What `remote` returns. It is used as Ray's own remote functions are."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        checked = kernel(function)
        self.__name__ = checked.__name__
        self.__doc__ = checked.__doc__
        self._function = function
        self._options = dict(options)
        own = {_RAY_NAMES[n]: value for n, value in checked._options.items() if n in _RAY_NAMES}
        self._functions = Functions(own | self._options)

    def remote(self, /, *args: Any, **kwargs: Any) -> Any:
        """Starts a task, and returns its ObjectRef, or a list of `num_returns` of them."""
        function, args, kwargs = self._task(args, kwargs, ray.ObjectRef)
        return function.remote(*args, **kwargs)

    def bind(self, /, *args: Any, **kwargs: Any) -> Any:
        """A node of a Ray DAG. Unlike a kernel's `bind`, it compiles no value in."""
        function, args, kwargs = self._task(args, kwargs, _graph_types())
        return function.bind(*args, **kwargs)

    def options(self, **options: Any) -> _WithOptions:
        """For tasks with these of Ray's options, and otherwise this one's."""
        self._functions.check(options)
        return _WithOptions(self, options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"a remote kernel can't be called directly; use {self.__name__}.remote()")

    def __repr__(self) -> str:
        return f"<RemoteKernel {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteKernel, (self._kernel(), self._options)

    def _kernel(self) -> Kernel:
        return kernel_for(self._function)

    def _task(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], pending: type | tuple[type, ...]
    ) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
        return self._functions.task(self._kernel(), args, kwargs, pending)


class _WithOptions:
    def __init__(self, base: RemoteKernel, options: dict[str, Any]) -> None:
        self._base = base
        self._options = options

    def remote(self, /, *args: Any, **kwargs: Any) -> Any:
        function, args, kwargs = self._base._task(args, kwargs, ray.ObjectRef)
        return function.options(**self._options).remote(*args, **kwargs)

    def bind(self, /, *args: Any, **kwargs: Any) -> Any:
        function, args, kwargs = self._base._task(args, kwargs, _graph_types())
        return function.options(**self._options).bind(*args, **kwargs)


@overload
def remote(function: Callable[..., Any], /, **options: Any) -> RemoteKernel: ...
@overload
def remote(**options: Any) -> Callable[[Callable[..., Any]], RemoteKernel]: ...
def remote(*functions: Callable[..., Any], **options: Any) -> Any:
    """As `ray.remote`, for a kernel or anything that `kernelcast.kernel` takes.

    The options are Ray's. With them alone, it returns a decorator. Ray needn't be running yet.
    """
    if len(functions) > 1:
        raise TypeError(f"remote takes one kernel, not {len(functions)}")
    return (
        RemoteKernel(functions[0], options) if functions else functools.partial(remote, **options)
    )


def _graph_types() -> tuple[type, ...]:
    from ray.dag import DAGNode

    return ray.ObjectRef, DAGNode
