"""What `joblib.Memory.cache` returns for a kernel. Pickles of it name this module and class."""

from __future__ import annotations

from joblib.memory import MemorizedFunc, _build_func_identifier


class MemorizedKernel(MemorizedFunc):  # type: ignore[misc]
    """Picks its folder at each call, as what a kernel captures may change until its first use."""

    @property
    def func_id(self) -> str:
        is_constructed = "_func_code_info" in vars(self)
        if is_constructed:
            # A hit is a first use too, or a later miss could run other code than the folder's.
            self.func._code.digest()
        return str(_build_func_identifier(self.func))

    @func_id.setter
    def func_id(self, ignored: str) -> None:
        pass
