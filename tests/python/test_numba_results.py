"""What a Python kernel takes and returns, against what Numba does."""

import json
import pickle
from collections import namedtuple

import numba
import numpy as np
import pytest

import kernelcast as kc
from kernelcast import _forms

Point = namedtuple("Point", "x y")
RECORD = np.dtype([("a", "i1"), ("b", "f8"), ("c", "f4", (2,))])
GRID = np.arange(12.0).reshape(3, 4)
RECORDS = np.array([(1, 2.5, (3, 4)), (5, 6.5, (7, 8))], RECORD)


def assert_same(ours, theirs):
    if isinstance(theirs, np.void):
        assert ours.tolist()[:2] == theirs.tolist()[:2]
        return
    assert type(ours) is type(theirs)
    if isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    elif isinstance(theirs, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == theirs


CASES = {
    "numbers": (lambda x, z, b: (x * x, z * 2, not b), np.float32(1.5), 1 + 2j, True),
    "layouts": (lambda g: (g.T, g[::-1, 1::2], g[1], g[:0], g.T.reshape(2, 2, 3)), GRID),
    "nesting": (lambda x: ((x,), (), None, Point(1, (x, "é"))), 2.0),
    "tuple arguments": (lambda p, t: p.x + p.y[1] + t[0][1], Point(1, GRID[0]), ((1, 2.5), True)),
    "strings": (lambda s: (s + "→", len(s)), "añb"),
    "records": (lambda r, rs: (r.b + r.c[1], rs[::-1]), RECORDS[0], RECORDS),
    "a record": (lambda rs: rs[1], RECORDS),
    "numbers in a list": (lambda n: [i * 0.5 for i in range(n)], 3),
    "nested lists": (lambda g: [(i, "é", g[i:, ::2], [True] * i) for i in range(3)], GRID),
    "a set": (lambda n: {n, 2, n}, 3),
    "rank 0": (lambda x: np.array(x), 2.0),
    "a literal": (lambda: (1, "a", True),),
}


@pytest.mark.parametrize("case", CASES)
def test_results_are_those_of_numba(case):
    function, *arguments = CASES[case]
    assert_same(kc.kernel(function)(*arguments), numba.njit(function)(*arguments))


def maybe(x):
    if x > 0:
        return x, np.full(x, 2.0)
    return None


def test_an_optional_is_none_or_its_value(client):
    kernel = kc.kernel(maybe)
    assert kernel(0) is None
    assert_same(kernel(2), maybe(2))
    assert_same(client.map(kernel, [1, 0, 2]).result(), [maybe(1), None, maybe(2)])


def test_a_map_keeps_tuples_and_lists(client):
    result = client.map(lambda n: Point(n, list(range(n))), [1, 2]).result()
    assert_same(result, Point(np.array([1, 2]), [[0], [0, 1]]))


def test_stored_forms_are_read_without_their_classes():
    data = json.loads('["named", [["numbers"], ["typed", "<f4"]], "gone", "Pair", ["a", "b"]]')
    form = pickle.loads(pickle.dumps(_forms.from_data(data)))
    pair = form.build([np.arange(2), 1.5])
    assert (type(pair).__name__, pair.a, type(pair.b)) == ("Pair", [0, 1], np.float32)
    assert _forms.to_data(form) == data
    with pytest.raises(ValueError, match="later release"):
        _forms.from_data(["tuple", [["hologram"]]])


def test_stars_defaults_and_keywords_reach_callees():
    def scaled(x, by=2, plus=0):
        return x * by + plus

    def function(first, *rest, scale=None):
        total = scaled(first, plus=rest[1]) + len(rest)
        return total if scale is None else total * scale

    kernel = kc.kernel(function)
    assert kernel(1, 2, 3) == 7
    assert kernel(1, 2, 3, scale=0.5) == 3.5


def test_declared_signatures_convert_or_refuse():
    declared = numba.njit(["float32(int32, float64[::1, :])"])(lambda n, g: n + g[0, 1])
    kernel, grid = kc.kernel(declared), np.asfortranarray(GRID / 3)
    assert kernel(2, grid) == declared(2, grid)
    with pytest.raises(kc.ArgumentError):
        kernel(2, GRID[0])
    narrow = numba.njit("int8(int8)")(lambda n: n)
    assert kc.kernel(lambda n: narrow(n))(300) == 44


def test_a_constant_may_be_declared_omitted_or_needed_as_a_literal():
    declared = numba.njit([(numba.float64, numba.types.Omitted(2))])(lambda x, by=2: x * by)
    assert kc.kernel(declared)(3.0) == 6
    pick = kc.kernel(lambda pair, index: pair[numba.literally(index)])
    assert pick.bind(index=1)((1, 2.5)) == 2.5
    with pytest.raises(kc.CompileError, match="index as a literal"):
        pick((1, 2.5), 1)


def test_a_task_has_one_thread():
    assert kc.kernel(lambda: (numba.get_num_threads(), numba.get_thread_id()))() == (1, 0)


def test_options_are_honoured():
    assert kc.kernel(numba.njit(error_model="numpy")(lambda x: 1 / x))(0.0) == np.inf
    with pytest.raises(ZeroDivisionError):
        kc.kernel(lambda x: 1 / x)(0.0)
    with pytest.raises(IndexError):
        kc.kernel(numba.njit(boundscheck=True)(lambda x: x[9]))(GRID[0])

    @numba.njit(locals={"total": numba.float32}, parallel=True)
    def rounded(x):
        total = 0
        for i in numba.prange(len(x)):
            total += x[i]
        return total

    assert kc.kernel(rounded)(np.array([0.1])) == float(np.float32(0.1))


def test_a_ufunc_picks_the_loop_that_numpy_picks():
    add = numba.vectorize(["i4(i4, i4)", "f4(f4, f4)", "f8(f8, f8)"])(lambda a, b: a + b)
    kernel = kc.kernel(add)
    small, single = np.arange(3, dtype="i2"), np.arange(3, dtype="f4")
    for pair in [
        (small, 1),
        (small, 1.5),
        (single, 0.1),
        (single, GRID[:, :1]),
        (1, 2),
        (single[1], 2),
    ]:
        assert_same(kernel(*pair), add(*pair))
    with pytest.raises(kc.ArgumentError):
        kernel(1j, 1)


def spread(x, by, shifted, total):
    for i in range(len(x)):
        shifted[i] = x[i] + by
    total[0] = x.sum()


def test_a_gufunc_has_its_outputs_shapes_and_types():
    gufunc = numba.guvectorize(["f8[:], f8, f8[:], f4[:]"], "(n),()->(n),()")(spread)
    kernel = kc.kernel(gufunc)
    assert_same(kernel(GRID, GRID[:, 0]), gufunc(GRID, GRID[:, 0]))
    assert_same(kernel(GRID[0], 1), gufunc(GRID[0], 1))

    def caller(x):
        shifted, total = np.empty_like(x), np.empty(len(x), np.float32)
        gufunc(x, 2.0, shifted, total)
        return shifted, total

    assert_same(kc.kernel(caller)(GRID), gufunc(GRID, 2.0))
