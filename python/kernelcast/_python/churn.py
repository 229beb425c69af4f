"""Warns, once, about a function that compiles again and again because a value keeps changing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .._errors import warn
from .reading import Node, Reading
from .scan import Scan
from .tables import Lock, Table

_VALUES_BEFORE_WARNING = 4

_Site = tuple[Scan, str, int]  # A function's place in the source.


class _History:
    def __init__(self) -> None:
        self.hashes: defaultdict[str, set[int]] = defaultdict(set)  # Of each name's values.
        self.warned = False


_lock = Lock()
_histories: Table[_Site, _History] = Table(4096)


def note_compilation(readings: Iterable[Reading]) -> None:
    """`readings` are the kernel's and its function arguments'."""
    # Several closures of one function in a single kernel count as one value.
    captured: defaultdict[tuple[_Site, str, str], list[Node]] = defaultdict(list)
    for reading in readings:
        for site, function, name, node in _captured(reading):
            captured[site, function, name].append(node)
    changing = []
    with _lock:
        for (site, function, name), nodes in captured.items():
            history = _histories.get(site) or _histories.add(site, _History())
            if not history.warned:
                history.hashes[name].add(hash(tuple(nodes)))
                if len(history.hashes[name]) >= _VALUES_BEFORE_WARNING:
                    changing.append((history, function, name))
        for history, _, _ in changing:
            history.warned = True
            history.hashes.clear()
    if changing:
        _warn(changing[0][1], list(dict.fromkeys(name for _, _, name in changing)))


def _captured(reading: Reading) -> Iterator[tuple[_Site, str, str, Node]]:
    yield from _of_partial(reading, reading[0])
    for index in range(1, len(reading)):
        function = reading.function(index)
        code = function.scan.code
        positional = code.co_varnames[: code.co_argcount]
        for name, node in (
            *zip((name for name, _ in function.scan.globals), function.globals, strict=True),
            *zip(code.co_freevars, function.cells, strict=True),
            *zip(reversed(positional), reversed(function.defaults), strict=False),
            *function.keyword_defaults,
        ):
            for path, leaf in _leaves(name, node):
                yield _site(function.scan), function.name, path, leaf


def _of_partial(reading: Reading, node: Node) -> Iterator[tuple[_Site, str, str, Node]]:
    """Leaves out `bind`, whose target is a kernel, and whose caller asks for each compilation."""
    if type(node) is tuple and node[0] == "partial" and node[1][0] == "function":
        function = reading.function(node[1][1])
        names = function.scan.code.co_varnames
        for name, value in (*zip(names, node[2], strict=False), *node[3]):
            yield _site(function.scan), function.name, name, value


def _site(scan: Scan) -> _Site:
    return scan, scan.code.co_filename, scan.code.co_firstlineno


def _leaves(name: str, node: Node) -> Iterator[tuple[str, Node]]:
    if type(node) is tuple and node[0] == "module":
        for attribute, inner in node[2]:
            yield from _leaves(f"{name}.{attribute}", inner)
    # A function that is passed as an argument is compiled in too, so the advice wouldn't help.
    elif type(node) is not tuple or node[0] not in ("function", "library"):
        yield name, node


def _warn(function: str, names: list[str]) -> None:
    listed = " and ".join(f"'{name}'" for name in names)
    warn(
        f"{function} is compiled again for each new value of {listed}, which it captures; "
        f"pass {'it' if len(names) == 1 else 'each'} as an argument instead, to compile once",
        RuntimeWarning,
    )
