"""What a lazy call runs for each block or partition.

A pickled graph calls `restore` by this module's name, with the arguments of its format. Every later
release must go on reading each format, so neither name may change.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._pickling import require_format

if TYPE_CHECKING:
    from ._kernel import Kernel

_FORMAT = 1


class BlockCall:
    """Takes the inputs that are not among `constants`, and gives an array for each result."""

    kind = "block"

    def __init__(
        self, kernel: Kernel, constants: Mapping[int, Any], dtypes: Sequence[np.dtype[Any]]
    ) -> None:
        self.kernel = kernel
        self.constants = constants
        self.dtypes = dtypes
        self.__name__ = kernel.__name__

    def __call__(self, *blocks: Any) -> Any:
        inputs = list(blocks)
        for position, value in self.constants.items():
            inputs.insert(position, value)
        result = self.kernel(*inputs)
        if len(self.dtypes) == 1:
            return np.asarray(result, self.dtypes[0])
        return tuple(map(np.asarray, result, self.dtypes))

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (_FORMAT, self.kind, self.kernel, self.constants, self.dtypes)

    def __dask_tokenize__(self) -> Any:
        from dask.base import normalize_token

        return self.kind, normalize_token((self.kernel, self.constants))


class PartitionCall(BlockCall):
    """Gives a data frame with a column for each result, and the index of its Series."""

    kind = "partition"

    def __call__(self, *parts: Any) -> Any:
        import pandas as pd

        indexes = [part.index for part in parts if isinstance(part, pd.Series)]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise ValueError(f"{self.__name__}: its Series have different indexes; align them")
        result = super().__call__(*parts)
        columns = result if isinstance(result, tuple) else (result,)
        return pd.DataFrame(dict(enumerate(columns)), indexes[0], copy=False)


_CLASSES = {each.kind: each for each in (BlockCall, PartitionCall)}


def restore(version: int, *fields: Any) -> BlockCall:
    require_format("a kernel's lazy call", version, _FORMAT)
    kind, kernel, constants, dtypes = fields
    return _CLASSES[kind](kernel, constants, dtypes)
