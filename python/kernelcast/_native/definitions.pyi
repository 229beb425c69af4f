from collections.abc import Mapping, Sequence
from typing import Any

from .._signature import Port, Signature, Type

version: str

class Definition:
    """Equal if their IDs and labels are. It pickles as the content of a `.kernel` file."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def signature(self) -> Signature: ...
    @property
    def inputs(self) -> tuple[Port, ...]: ...
    @property
    def results(self) -> tuple[Port, ...]: ...
    def describe(self) -> str: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(content: bytes) -> Definition: ...
    def bind(self, values: Mapping[str, Any]) -> Definition:
        """By parameter name: a Definition for a function pointer, and a value for any other."""

def define_files(paths: Sequence[str], options: Mapping[str, Any]) -> Definition: ...
def define_text(code: bytes, language: str, options: Mapping[str, Any]) -> Definition: ...
def define_rows(
    name: str,
    signature: Signature,
    modules: Sequence[bytes],
    libraries: Sequence[str] = (),
    fast_math: bool = False,
) -> Definition:
    """From LLVM modules, text or bitcode, of which the first defines the row function.

    The others are linked in as far as they are reached. `fast_math` allows vector maths functions
    in calls that are marked fast, and changes no instruction.
    """

def recall(key: bytes) -> bytes | None:
    """What `remember` put in this host's cache, if it is still there and whole."""

def remember(key: bytes, content: bytes) -> None: ...
def list_type(value: object) -> Type | None:
    """None unless it holds strings, bytes values, or arrays whose shapes differ."""

def row_type(rows: Sequence[object]) -> Type:
    """What each of a map's rows converts to. Put "argument x " before its errors."""
