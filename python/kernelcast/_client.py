"""The connection to a cluster, or an embedded one."""

from __future__ import annotations

import atexit
import numbers
import operator
import os
import time
import weakref
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import _callbacks, _columns, _imap, _links, _native
from ._compiled import CompiledCode
from ._errors import ArgumentError, CompileError
from ._feeder import frozen
from ._future import Future, follow_all
from ._kernel import Kernel, kernel_for, kernel_of
from ._native import Handle

_T = TypeVar("_T")

_clients: set[weakref.ref[Client]] = set()


class Client(_native.ClientBase):
    """Runs kernels on a cluster. Safe to use from many threads.

    The cluster is the one of `cluster_file`, or else of KERNELCAST_CLUSTER. With neither, or with
    any of the next four arguments, it is an embedded one, which ends with the client: `workers`
    processes (1 by default) with `slots` each (by default they share the cores), and their cache in
    `cache_dir`. Each spills large values to disk beyond `memory`, in bytes or as text like "512M".

    A client carries on across a restart of the scheduler, for which it waits `reconnect_timeout`
    seconds: by default as KERNELCAST_RECONNECT_TIMEOUT says, or else the scheduler.
    """

    def __init__(
        self,
        cluster_file: str | os.PathLike[str] | None = None,
        *,
        workers: int | None = None,
        slots: int | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        memory: int | str | None = None,
        reconnect_timeout: float | None = None,
    ) -> None:
        reconnect_s = _seconds("reconnect_timeout", reconnect_timeout)
        embedded = any(option is not None for option in (workers, slots, cache_dir, memory))
        if embedded and cluster_file is not None:
            raise ArgumentError(
                "workers, slots, cache_dir and memory describe an embedded cluster; "
                "leave out either them or the cluster file"
            )
        if not embedded and cluster_file is None:
            cluster_file = os.environ.get("KERNELCAST_CLUSTER") or None
        if cluster_file is None:
            count = _count("workers", workers, 1)
            folder = _path("cache_dir", cache_dir or "")
            super().__init__(count, _count("slots", slots, 0), folder, _memory_bytes(memory))
            self._where = f"an embedded cluster of {count} worker{'' if count == 1 else 's'}"
        else:
            super().__init__(_path("the cluster file", cluster_file), reconnect_s)
            self._where = repr(os.fsdecode(cluster_file))
        _clients.add(weakref.ref(self, _clients.discard))

    def map(self, kernel: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Calls the kernel once for each row, and returns one future for them all.

        Positional sequences are columns. Scalars, keywords, handles and futures go to every row.
        """
        began = time.perf_counter()
        kernel = kernel_for(kernel)
        try:
            return self._start_map(kernel, args, kwargs, began)
        except ArgumentError:
            _links.explain(kernel._code, [*args, *kwargs.values()], "map")
            raise

    def _start_map(
        self, kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any], began: float
    ) -> Future[Any]:
        name = kernel._code.name
        arguments, rows = _columns.stand_ins(name, args, isinstance(kernel._code, CompiledCode))
        resolving = time.perf_counter()
        try:
            resolved = _links.resolve(kernel._code, arguments, kwargs)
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

    def imap(
        self, kernel: Callable[..., Any], /, *args: Any, **kwargs: Any
    ) -> Generator[Any, None, None]:
        """Yields each row's result in order, in bounded memory. Closing it cancels the rest.

        Arguments are as for `map`, but the iterables may be endless, and the shortest ends it. They
        are read on a thread of their own. A row's error is raised in its place, and has `.row`.
        """
        return _imap.imap(self, kernel_for(kernel), args, kwargs)

    def put(self, value: Any) -> Handle:
        """Copies a value to the cluster once, for any number of tasks to take as an argument."""
        if isinstance(value, Handle):
            return value
        try:
            return self._put(value)
        except ArgumentError:
            if not _links.holds_link(value):
                raise
        raise ArgumentError("put: it takes a value; give futures and handles to submit as they are")

    def reduce(self, kernel: Callable[..., Any], futures: Iterable[Any]) -> Future[Any]:
        """Combines futures, handles or values two at a time, in a balanced tree on the workers.

        The tree's shape depends only on their number, and it keeps their order.
        """
        kernel = kernel_for(kernel)
        if isinstance(futures, _links.LINKS):
            raise ArgumentError(
                f"{kernel.__name__}: reduce takes several futures, handles or values; "
                "for the rows of a map, pass its result(), or submit a kernel that takes them all"
            )
        if not _columns.is_column(futures):
            raise ArgumentError(
                f"{kernel.__name__}: reduce takes its items in order, as a list or another "
                f"ordered iterable, but got {type(futures).__name__}"
            )
        # Any other source may reuse its buffer for the next item.
        holds_all = isinstance(futures, list | tuple | np.ndarray)
        items = list(futures if holds_all else map(frozen, futures))
        if not items:
            raise ArgumentError(f"{kernel.__name__}: reduce needs at least one item")
        root = self._combine(kernel, items, 0, len(items))
        if isinstance(root, Future):
            return root
        # A handle can't hold a tuple.
        return self.submit(_itself, root) if isinstance(root, tuple) else self.put(root)._future

    def _combine(self, kernel: Kernel, items: Sequence[Any], first: int, end: int) -> Any:
        if end - first == 1:
            return items[first]
        middle = first + (end - first + 1) // 2
        left = self._combine(kernel, items, first, middle)
        return self.submit(kernel, left, self._combine(kernel, items, middle, end))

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
            timeout = follow_all(waited, timeout)
        return _native.gather(waited, timeout)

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
        """Its workers, kernels, tasks and values, as `kernelcast status --json` has them."""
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


def _itself(value: _T) -> _T:
    return value


def _seconds(name: str, given: object) -> float | None:
    if given is None:
        return None
    if isinstance(given, bool) or not isinstance(given, numbers.Real):
        raise ArgumentError(f"{name} must be a number of seconds, not {given!r}")
    return float(given)


def _memory_bytes(given: object) -> int:
    if given is None:
        return 0
    size = _native.parse_size(given) if isinstance(given, str) and given.isprintable() else given
    if (
        isinstance(size, bool)
        or not isinstance(size, numbers.Integral)
        or not 0 < int(size) < 2**63
    ):
        raise ArgumentError(
            f'memory is {given!r:.80}, but must be bytes above 0, or text such as "512M"'
        )
    return int(size)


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
