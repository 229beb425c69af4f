"""Kernels from C, C++ and LLVM IR."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Literal

from ._errors import ArgumentError
from ._kernel import Kernel, kernel_of
from ._native import define_files, define_text
from ._options import Path, definition_options

_LANGUAGES = ("c", "cpp", "llvm")


def load(source: Path | Iterable[Path], /, **options: Any) -> Kernel:
    """The kernel in a source file, in several that are linked together, or in a `.kernel` file.

    The options are `entry`, `shapes`, `setup`, `defines`, `include_dirs`, `libraries`, `fast_math`,
    `openmp`, `debug` and `min_cpu`.
    """
    several = isinstance(source, Iterable) and not isinstance(source, str | bytes)
    given: Any = source if several else [source]
    return kernel_of(define_files([_path(each) for each in given], definition_options(options)))


def compile(
    code: str | bytes, /, language: Literal["c", "cpp", "llvm"] = "c", **options: Any
) -> Kernel:
    """The kernel in a piece of source text, or in LLVM bitcode. The options are those of `load`."""
    if not isinstance(code, str | bytes):
        raise ArgumentError(
            f"compile takes source text, not {type(code).__name__}; "
            "use `load` for a file, and `kernel` for a Python function"
        )
    if language not in _LANGUAGES:
        raise ArgumentError(f'language is {language!r}, but must be "c", "cpp" or "llvm"')
    content = code.encode(errors="surrogateescape") if isinstance(code, str) else code
    return kernel_of(define_text(content, language, definition_options(options)))


def _path(given: object) -> str:
    path = os.fsdecode(given) if isinstance(given, str | bytes | os.PathLike) else None
    if path is None or "\0" in path:
        raise ArgumentError(f"load takes the paths of files, not {given!r}")
    return path
