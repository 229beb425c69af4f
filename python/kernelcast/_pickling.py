"""Kernels in pickles.

A pickle calls `restore` by this module's name, with the arguments of its format. Every later
release must go on reading each format, so neither name may change.
"""

from __future__ import annotations

import hashlib
from typing import TYPE_CHECKING, Any, NamedTuple

from ._code import Code
from ._compiled import CompiledCode
from ._errors import ArgumentError
from ._options import task_options
from ._python.code import PythonCode
from ._python.tables import Table
from ._specialized import SpecializedCode

if TYPE_CHECKING:
    from ._kernel import Kernel

_FORMAT = 1
_CLASSES: dict[str, type[CompiledCode | PythonCode]] = {
    "compiled": CompiledCode,
    "python": PythonCode,
    "specialized": SpecializedCode,
}
_KINDS: dict[type, str] = {code_class: kind for kind, code_class in _CLASSES.items()}

_Options = tuple[tuple[str, object], ...]
_known: Table[tuple[bytes, _Options], Kernel] = Table(4096)


class Pickled(NamedTuple):
    """`joblib.Memory` copies a kernel's attributes, so a wrapper's pickle may name this class."""

    token: bytes  # A hash of the rest.
    kind: str
    doc: str | None
    content: bytes


def reduce(kernel: Kernel) -> tuple[Any, ...]:
    content = kernel._code.dump()
    doc = kernel.__doc__
    pickled = kernel._pickled
    if pickled is None or pickled.content is not content or pickled.doc is not doc:
        kind = kind_of(kernel._code)
        pickled = kernel._pickled = Pickled(_token_of(kind, doc, content), kind, doc, content)
        _known.add((pickled.token, ()), kernel._with({}), len(content))
    return restore, (_FORMAT, tuple(sorted(kernel._options.items())), *pickled)


def require_format(what: str, version: int, known: int) -> None:
    if version != known:
        raise ArgumentError(
            f"{what} was pickled in format {version}, but this release reads format {known}; "
            "upgrade Kernelcast"
        )


def restore(version: int, *fields: Any) -> Kernel:
    require_format("this kernel", version, _FORMAT)
    options, token, kind, doc, content = fields
    kernel = _known.get((token, options))
    if kernel is not None:
        return kernel
    if options:
        plain = restore(version, (), token, kind, doc, content)
        kernel = plain._with(task_options(plain.__name__, dict(options)))
    else:
        kernel = _parse(Pickled(token, kind, doc, content))
    return _known.add((token, options), kernel, len(content))


def kind_of(code: Code) -> str:
    return _KINDS[type(code)]


def load(kind: str, doc: str | None, content: bytes) -> Kernel:
    from ._kernel import Kernel

    return Kernel(_CLASSES[kind].load(content), doc)


def _parse(pickled: Pickled) -> Kernel:
    token, kind, doc, content = pickled
    if token != _token_of(kind, doc, content):
        raise ArgumentError("this pickled kernel is damaged; pickle it again")
    return load(kind, doc, content)


def _token_of(kind: str, doc: str | None, content: bytes) -> bytes:
    text = "" if doc is None else f"{len(doc)} {doc}"
    digest = hashlib.blake2b(f"{kind} {text}\0".encode(errors="surrogatepass"), digest_size=32)
    digest.update(content)
    return digest.digest()
