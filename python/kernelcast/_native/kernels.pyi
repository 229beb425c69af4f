from typing import Any

from .._code import Code, Form
from .definitions import Definition

class Specialization:
    """A definition with what Python needs to call it."""

    def __init__(
        self, definition: Definition, form: Form | None = None, broadcasts: bool = True
    ) -> None: ...
    @property
    def definition(self) -> Definition: ...
    @property
    def form(self) -> Form | None: ...
    @property
    def broadcasts(self) -> bool: ...
    def shape_of(self, input: int, argument: Any) -> tuple[int, ...]:
        """With any leading axes. It refuses what a call would refuse for this input."""

    def __call__(self, *arguments: Any) -> Any:
        """Runs in this process, with one argument for each input."""

class KernelBase:
    """The part of `Kernel` that every call goes through."""

    def __init__(
        self,
        code: Code,
        plain: KernelBase | None = None,
        timeout: float | None = None,
        retries: int | None = None,
        priority: int | None = None,
        threads: int | None = None,
        memoize: bool | None = None,
    ) -> None:
        """`plain` is a kernel with the same code, whose memory of types this one shares."""

    @property
    def _code(self) -> Code: ...
    @property
    def _plain(self) -> KernelBase | None: ...
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
