"""The connection to a cluster, or an embedded one."""

from __future__ import annotations

import atexit
import operator
import os
import time
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeVar

from . import _callbacks, _columns, _native
from ._compiled import CompiledCode
from ._errors import ArgumentError, CompileError
from ._future import Future, follow_all
from ._kernel import Kernel, kernel_for, kernel_of

_T = TypeVar("_T")

_clients: set[weakref.ref[Client]] = set()


class Client(_native.ClientBase):
    """Runs kernels on a cluster. Safe to use from many threads.

    The cluster is the one of `cluster_file`, or else of KERNELCAST_CLUSTER. With neither, or with
    any other argument, it is an embedded one, which ends with the client: `workers` processes (1 by
    default) with `slots` each (by default they share the cores), and their cache in `cache_dir`.
    """

    def __init__(
        self,
        cluster_file: str | os.PathLike[str] | None = None,
        *,
        workers: int | None = None,
        slots: int | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        embedded = any(option is not None for option in (workers, slots, cache_dir))
        if embedded and cluster_file is not None:
            raise ArgumentError(
                "workers, slots and cache_dir describe an embedded cluster; "
                "leave out either them or the cluster file"
            )
        if not embedded and cluster_file is None:
            cluster_file = os.environ.get("KERNELCAST_CLUSTER") or None
        if cluster_file is None:
            count = _count("workers", workers, 1)
            super().__init__(count, _count("slots", slots, 0), _path("cache_dir", cache_dir or ""))
            self._where = f"an embedded cluster of {count} worker{'' if count == 1 else 's'}"
        else:
            super().__init__(_path("the cluster file", cluster_file))
            self._where = repr(os.fsdecode(cluster_file))
        _clients.add(weakref.ref(self, _clients.discard))

    def map(self, kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Calls the kernel once for each row, and returns one future for them all.

        Positional sequences are columns. Scalars and keywords go whole to every row.
        """
        began = time.perf_counter()
        kernel = kernel_for(kernel)
        name = kernel._code.name
        arguments, rows = _columns.stand_ins(name, args, isinstance(kernel._code, CompiledCode))
        resolving = time.perf_counter()
        try:
            resolved = kernel._code.resolve(arguments, kwargs)
        except CompileError as error:
            _columns.blame_missing_types(name, arguments, error)
            raise
        resolve_s = time.perf_counter() - resolving
        if resolved.outputs:
            raise ArgumentError(f"{name}: a map can't fill the caller's arrays; use its result")
        specialization = resolved.specialization
        columns = _columns.contents(specialization.definition, resolved.arguments)
        spent_s = time.perf_counter() - began
        return self._map(kernel, specialization, columns, rows, spent_s, resolve_s)

    def gather(
        self, futures: Iterable[Future[_T]], timeout: float | None = None, *, progress: bool = False
    ) -> list[_T]:
        """Their results, in order. Raises the error of the first in that order to have one.

        `timeout` is for all of them together.
        """
        if isinstance(futures, Future):
            raise TypeError("gather takes several futures; for one, use its result method")
        waited = tuple(futures)
        if progress:
            follow_all(waited, timeout)
        return _native.gather(waited, 0 if progress else timeout)

    def kernel(self, reference: str) -> Kernel:
        """One that the cluster has, by its published name or a unique prefix of its ID."""
        return kernel_of(self._find(_name(reference)))

    def publish(self, kernel: Callable[..., Any], name: str | None = None) -> str:
        """Keeps it on the cluster under this name, or else its own. Returns its ID."""
        code = kernel_for(kernel)._code
        specialization = code.only()
        if specialization is None:
            raise ArgumentError(
                f"{code.name}: its types come from its arguments, "
                "so publish kernel.specialize(*arguments) instead"
            )
        self._publish(specialization.definition, code.name if name is None else _name(name))
        return specialization.definition.id

    def status(self) -> dict[str, Any]:
        """Its "workers", "kernels" and "tasks", as `kernelcast status --json` has them."""
        return self._status()

    def close(self) -> None:
        """Cancels what hasn't ended, and ends an embedded cluster. Results stay readable."""
        self._close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        if not hasattr(self, "_where"):
            return "<Client: not connected>"
        return f"<Client of {self._where}{'' if self._is_open() else ': closed'}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a client can't be pickled or copied; make a new one from the cluster file")


Client.__module__ = "kernelcast"


def _count(name: str, given: int | None, default: int) -> int:
    count = default if given is None else operator.index(given)
    if abs(count) >= 2**31:
        raise ArgumentError(f"an embedded cluster can't have {count} {name}")
    return count


def _path(what: str, given: object) -> bytes:
    path = os.fsencode(given) if isinstance(given, str | bytes | os.PathLike) else None
    if path is None or b"\0" in path:
        raise ArgumentError(f"{what} must be a path, not {given!r:.80}")
    return path


def _name(given: object) -> str:
    if not isinstance(given, str) or not given.isprintable():
        raise ArgumentError(f"a kernel's name or ID must be printable text, not {given!r:.80}")
    return given


@atexit.register
def _close_all() -> None:
    for reference in _clients.copy():
        if (client := reference()) is not None:
            client.close()
    _callbacks.finish()
