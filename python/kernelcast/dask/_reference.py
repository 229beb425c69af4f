"""What a graph's reference to a kernel is unpickled as."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from .. import _dask_pickling, _pickling
from .._code import Code, Resolved
from .._kernel import Kernel
from .._native import KernelBase
from .._options import TaskOptions
from .._python.tables import Table
from ._fetching import fetch


class Reference(NamedTuple):
    cluster: str  # The ID of a scheduler that has the parts.
    root: str
    digest: str
    name: str


class _DeferredCode:
    """As much of `Code` as KernelBase uses."""

    def __init__(self, reference: Reference) -> None:
        self._reference = reference
        self.name = reference.name

    @functools.cached_property
    def kernel(self) -> Kernel:
        return fetch(self._reference.cluster, self._reference.root, self.name)

    def resolve(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Resolved:
        return self.kernel._code.resolve(args, kwargs)


class ReferencedKernel(Kernel):
    """Fetches its code at first use. Dask's event loops can name and pickle it without that."""

    def __init__(
        self, reference: Reference, options: TaskOptions, plain: ReferencedKernel | None = None
    ) -> None:
        self._reference = reference
        self._deferred: _DeferredCode = plain._deferred if plain else _DeferredCode(reference)
        super().__init__(cast(Code, self._deferred), None, options, cast(KernelBase, plain))

    @property
    def _code(self) -> Code:
        return self._deferred.kernel._code

    @property
    def _digest(self) -> str:
        return self._reference.digest

    def _with(self, options: TaskOptions) -> Kernel:
        return restore(*self._reference, tuple(sorted(options.items())))

    def _whole(self) -> Kernel:
        return self._deferred.kernel._with(self._options)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value}" for name, value in sorted(self._options.items()))
        return f"<Kernel {self.__name__}, code={self._digest[:16]}{options}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _dask_pickling.reduce(self) or _pickling.reduce(self._whole())


_Options = tuple[tuple[str, object], ...]
_restored: Table[tuple[Reference, _Options], ReferencedKernel] = Table(4096)


def restore(cluster: str, root: str, digest: str, name: str, options: _Options) -> ReferencedKernel:
    key = Reference(cluster, root, digest, name), options
    if (found := _restored.get(key)) is not None:
        return found
    plain = restore(cluster, root, digest, name, ()) if options else None
    return _restored.add(key, ReferencedKernel(key[0], cast(TaskOptions, dict(options)), plain))
