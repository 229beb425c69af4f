"""Which functions count as the same, and what a snapshot of one holds. Nothing here compiles."""

import collections
import enum
import functools
import math
import struct
import types

import numba
import numpy as np
import pytest
from numba.extending import overload, register_jitable

import kernelcast as kc
from kernelcast._python.code import PythonCode, code_now
from kernelcast._python.digest import digest
from kernelcast._python.reading import read_function
from kernelcast._python.snapshot import take
from kernelcast._python.stored import seal
from kernelcast._python.tables import Table

Pair = collections.namedtuple("Pair", "a b")


class Colour(enum.IntEnum):
    RED = 1
    GREEN = 2


def capturing(value):
    return lambda: value


def defined(source, **names):
    exec(source, names)
    return names["f"]


def different_values():
    other_nan = struct.unpack("<d", struct.pack("<Q", 0x7FF8000000000001))[0]
    grid = np.arange(4).reshape(2, 2)
    return [
        *(1, 1.0, True, 1 + 0j, np.float32(1), np.float64(1), np.int64(1), np.True_, Colour.RED),
        *(0, 0.0, -0.0, False, 0j, complex(0, -0.0), None, math.nan, other_nan, "1", b"1"),
        *((1, 2), (1.0, 2), Pair(1, 2), ((1,), 2), (), slice(1, 2), np.dtype("f8"), np.float64),
        *(grid, grid.T, np.asfortranarray(grid), grid.ravel(), grid.view("u8"), np.array(1)),
        *(np.zeros(0), np.zeros((0, 2)), np.zeros(1, "i4,f4"), np.zeros(1, "f4,i4")),
        *(np.zeros(1, "i4,f4")[0], math.sin, np.sin, np.random.rand, numba.int32, numba.int64),
    ]


def test_values_count_by_type_and_bits_here_and_in_other_processes():
    first = [read_function(capturing(value)) for value in different_values()]
    again = [read_function(capturing(value)) for value in different_values()]
    assert first == again
    assert len(set(first)) == len(first)
    digests = [digest(reading) for reading in first]
    assert None not in digests
    assert len(set(digests)) == len(first)
    assert digests == [digest(reading) for reading in again]


def test_a_snapshot_holds_each_value_with_its_type_and_bits():
    for value in different_values():
        copy = take(capturing(value)).function()
        assert type(copy) is type(value)
        assert read_function(capturing(copy)) == read_function(capturing(value))


def test_a_reading_is_the_same_after_pickling():
    reading = read_function(capturing(tuple(different_values())))
    assert seal(reading).open("kernel") == reading


def test_constants_in_the_code_count_by_type_and_bits():
    sources = [f"f = lambda: {text}" for text in ("1", "1.0", "True", "0.0", "-0.0", "(0.0,)")]
    sources.append("f = lambda: (-0.0,)")
    assert len({code_now(defined(source)) for source in sources}) == len(sources)


def test_the_file_and_line_do_not_count():
    assert code_now(defined("f = lambda x: x + 1")) is code_now(defined("\n\nf = lambda x: x + 1"))


def test_an_array_that_changes_in_place_is_a_new_value_and_the_snapshot_keeps_the_old():
    table = np.zeros(3)
    function = capturing(table)
    before, snapshot = code_now(function), take(function)
    table[1] = 5
    assert code_now(function) is not before
    assert snapshot.function().tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "body",
    [
        "return outer.inner.rate",
        "return [outer.inner.rate for _ in range(1)][0]",
        "return (lambda: outer.inner.rate)()",
        "alias = outer; return alias.inner.rate",
        "alias = outer.inner; return alias.rate",
        "return (outer if outer.inner else None).inner.rate",
        "return modules[0].inner.rate",
        "return getattr(outer.inner, 'rate')",
    ],
)
def test_a_modules_attribute_is_read_however_it_is_reached(body):
    outer = types.ModuleType("outer")
    outer.inner = types.ModuleType("outer.inner")
    outer.inner.outer, outer.inner.rate = outer, 1
    function = defined(f"def f(): {body}", outer=outer, modules=(outer,))
    before, snapshot = code_now(function), take(function)
    outer.unrelated = 5
    assert code_now(function) is before
    outer.inner.rate = 2
    assert code_now(function) is not before
    assert snapshot.function() == 1


@pytest.mark.parametrize(
    "wrap", [lambda f: f, numba.njit, numba.vectorize, register_jitable, functools.partial]
)
def test_a_callees_globals_count(wrap):
    callee = defined("def f(x): return x * rate", rate=1)
    wrapped = wrap(callee)
    caller = defined("def f(x): return g(x)", g=wrapped)
    before = code_now(caller)
    assert code_now(caller) is before
    assert digest(read_function(caller)) is not None
    callee.__globals__["rate"] = 2
    assert code_now(caller) is not before


def test_defaults_and_numbas_options_count():
    def plain(x, a=1, *, b=1):
        return x

    codes = [code_now(plain)]
    plain.__defaults__ = (1.0,)
    codes.append(code_now(plain))
    plain.__kwdefaults__["b"] = 2
    codes.append(code_now(plain))
    for options in (
        {},
        {"fastmath": True},
        {"fastmath": {"nnan"}},
        {"boundscheck": True},
        {"error_model": "numpy"},
        {"locals": {"x": numba.float32}},
    ):
        codes.append(code_now(numba.njit(**options)(plain)))
        assert code_now(numba.njit(**options)(plain)) is codes[-1]
    assert len(set(codes)) == len(codes)


def test_recursion_becomes_a_cycle():
    snapshot = take(defined("def g(n): return f(n)\ndef f(n): return g(n - 1)"))
    assert snapshot.function.__globals__["g"].function.__globals__["f"] is snapshot


def test_an_object_whose_changes_cannot_be_seen_never_matches():
    function = capturing(bytearray(3))
    assert code_now(function) is not code_now(function)
    assert digest(read_function(function)) is None


def test_stubs_that_look_alike_differ_by_their_overloads():
    first, second = defined("def f(x): pass"), defined("def f(x): pass")
    overload(first)(lambda x: lambda x: 1)
    overload(second)(lambda x: lambda x: 2)
    assert code_now(capturing(first)) is not code_now(capturing(second))
    assert digest(read_function(capturing(first))) is None


def test_a_value_that_contains_itself_is_refused():
    loop = []
    loop.append(loop)
    with pytest.raises(kc.CompileError, match="contains itself"):
        code_now(capturing(loop))


class Scaler:
    def __call__(self, x):
        return x


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Scaler(), "callable object"),
        (lambda: Scaler().__call__, "bound method"),
        (lambda: Scaler, "a class"),
        (lambda: 3, "not from int"),
        (lambda: lambda **options: 0, r"\*\*kwargs"),
        (lambda: numba.jit(forceobj=True)(lambda x: x), "object mode"),
        (lambda: numba.cfunc("f8(f8)")(lambda x: x), "cfunc"),
        (lambda: numba.vectorize(["f8(f8)"], target="parallel")(lambda x: x), 'target="parallel"'),
        (lambda: functools.partial(lambda x: x, 1, 2), "more arguments"),
        (lambda: functools.partial(lambda x: x, y=2), "no parameter y"),
    ],
)
def test_what_cannot_be_a_kernel_is_refused_by_name(make, words):
    with pytest.raises(kc.Error, match=words):
        PythonCode(make())


def test_a_table_forgets_its_oldest_entries_by_count_and_by_size():
    table = Table(3, max_bytes=100)
    for key in "abcd":
        table.add(key, key, 10)
    assert [key for key, _ in table.items()] == ["b", "c", "d"]
    table.add("large", "large", 85)
    assert [key for key, _ in table.items()] == ["d", "large"]
    assert table.add("d", "another") == "d"
