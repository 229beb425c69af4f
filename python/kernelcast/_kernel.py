"""A function that runs on a cluster, or in this process."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Callable
from datetime import timedelta
from typing import Any, SupportsIndex

import numpy as np

from . import _dask_pickling, _lazy, _links, _memory, _pickling
from ._code import Code
from ._compiled import CompiledCode
from ._errors import ArgumentError, CompileError
from ._native import Definition, KernelBase, Specialization
from ._options import Path, TaskOptions, task_options
from ._python.code import PythonCode, code_now, is_python_function
from ._python.tables import Table
from ._specialized import SpecializedCode, specialized

_bare_functions: Table[Code, Kernel] = Table(1024)


class Kernel(KernelBase):
    """A function for a client to submit. Calling it runs it in this process.

    `kernel`, `load` and `compile` make one. It never changes: `options`, `bind` and `specialize`
    return new kernels.
    """

    __module__ = "kernelcast"

    def __init__(
        self,
        code: Code,
        doc: str | None = None,
        options: TaskOptions | None = None,
        plain: KernelBase | None = None,
    ) -> None:
        if not hasattr(code, "resolve"):
            raise ArgumentError("make a Kernel with kernelcast.kernel, load or compile")
        self._options: TaskOptions = options or {}
        super().__init__(code, plain, **self._options)
        self.__name__ = self.__qualname__ = code.name
        self.__doc__ = doc
        self._pickled: _pickling.Pickled | None = None

    @property
    def id(self) -> str:
        """The kernel ID, as 64 hex digits. An untyped Python kernel has none until `specialize`."""
        return self._definition("an ID").id

    def specialize(self, /, *args: Any, **kwargs: Any) -> Kernel:
        """The kernel that a call with arguments of these types would run. Nothing is run."""
        args, keywords = _links.with_stand_ins(self.__name__, *_lazy.with_samples(args, kwargs))
        return Kernel(specialized(self._code, args, keywords), self.__doc__, self._options)

    def bind(self, /, **values: Any) -> Kernel:
        """A new kernel with these arguments compiled in. Each new value compiles."""
        try:
            code = self._code.bind(values) if values else self._code
        except (ArgumentError, CompileError):
            _links.explain(self._code, list(values.values()), "bind")
            raise
        return Kernel(code, self.__doc__, self._options)

    def options(
        self,
        *,
        timeout: float | timedelta | None = None,
        retries: int | None = None,
        priority: int | None = None,
        threads: int | None = None,
        memoize: bool | None = None,
    ) -> Kernel:
        """The same kernel, whose tasks have the options given here, and otherwise this one's.

        `timeout` is in seconds of running, `retries` counts further tries after a crash, a higher
        `priority` starts sooner, and `threads` reserves slots for OpenMP and BLAS. `memoize` is
        your word that the result depends on the arguments alone: it is then kept on disk, and an
        identical call gets it without running. A call in this process heeds only the last two.
        """
        given = {
            "timeout": timeout,
            "retries": retries,
            "priority": priority,
            "threads": threads,
            "memoize": memoize,
        }
        return self._with(self._options | task_options(self.__name__, given))

    def save(self, path: Path) -> None:
        """Writes a `.kernel` file, for `load`, the command line and C++."""
        content = self._definition("a .kernel file").to_bytes()
        target = pathlib.Path(path)
        if target.suffix != ".kernel":
            raise ArgumentError(f"{self.__name__}: the name {target} must end in .kernel")
        partial = target.with_name(f".{os.urandom(8).hex()}.partial")
        try:
            partial.write_bytes(content)
            partial.replace(target)
        except OSError as error:
            raise ArgumentError(
                f"{self.__name__}: can't write {target}: {error.strerror}"
            ) from error
        finally:
            if os.path.lexists(partial):
                partial.unlink()

    def __repr__(self) -> str:
        code = self._code
        parts = [f"{code.name}{code.describe()}"]
        # Asking a Python function's code for its definition might compile it.
        if not isinstance(code, PythonCode):
            parts.append(f"id={self.id[:16]}")
        if isinstance(code, PythonCode | SpecializedCode):
            parts.append(f"code={code.digest(use=False)[:16]}")
        parts += (f"{name}={value}" for name, value in sorted(self._options.items()))
        return f"<Kernel {', '.join(parts)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _dask_pickling.reduce(self) or _pickling.reduce(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _memory.reduce_for_hash(self, protocol) or self.__reduce__()

    @property
    def func_name(self) -> str:
        """The name under which `joblib.Memory` keeps its results."""
        return _memory.folder_name(self)

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return "kernelcast.Kernel", self._digest, tuple(sorted(self._options.items()))

    @property
    def _digest(self) -> str:
        """Names its code, without the options. This is a first use."""
        return self._code.digest()

    def _with(self, options: TaskOptions) -> Kernel:
        return Kernel(self._code, self.__doc__, options, self._plain or self)

    def _definition(self, wanted: str) -> Definition:
        only = self._code.only()
        if only is None:
            raise ArgumentError(
                f"{self.__name__}: it has {wanted} for each choice of argument types; "
                "choose one with `specialize(*arguments)`"
            )
        return only.definition

    def _fill(self, outputs: tuple[Any, ...], result: Any) -> Any:
        """Puts a ufunc's results in the arrays that its caller gave. KernelBase calls this."""
        results = list(result) if isinstance(result, tuple) else [result]
        for index, output in enumerate(outputs):
            if output is None:
                continue
            try:
                np.copyto(output, results[index], casting="same_kind")
            except (TypeError, ValueError) as error:
                raise ArgumentError(
                    f"{self.__name__}: its result doesn't fit the array given for it: {error}"
                ) from None
            results[index] = output
        return tuple(results) if isinstance(result, tuple) else results[0]


def kernel(function: Callable[..., Any], /) -> Kernel:
    """The kernel for a function, a lambda, or what `njit`, `vectorize` or `guvectorize` returned.

    It is compiled for the types of its arguments, and reads its globals and captured values at its
    first use. A kernel is returned as it is.
    """
    if isinstance(function, Kernel):
        return function
    _require_function(function)
    made = Kernel(PythonCode(function), getattr(function, "__doc__", None))
    for name in ("__module__", "__qualname__"):
        if isinstance(value := getattr(function, name, None), str):
            setattr(made, name, value)
    vars(made)["__wrapped__"] = function
    return made


def kernel_for(obj: object) -> Kernel:
    """A kernel itself, or the kernel for a bare function as it is now."""
    if isinstance(obj, Kernel):
        return obj
    _require_function(obj)
    code = code_now(obj)
    return _bare_functions.get(code) or _bare_functions.add(code, Kernel(code))


def kernel_of(definition: Definition) -> Kernel:
    return Kernel(CompiledCode(Specialization(definition)))


def _require_function(obj: object) -> None:
    if not is_python_function(obj):
        raise ArgumentError(
            f"{obj!r:.80} is neither a kernel nor a Python function; "
            "`kernelcast.load` and `kernelcast.compile` make kernels from C and C++"
        )
