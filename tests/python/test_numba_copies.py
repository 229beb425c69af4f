"""A function that writes to an argument gets a copy, and no other pays for one."""

import numba
import numpy as np
import pytest

import kernelcast as kc

RECORD = np.dtype([("a", "f8")])


def assign(x):
    x[0] = 9
    return x


def through_a_view(x):
    x[::2][0] += 9
    return x


def in_place(x):
    x += 9
    return x


def through_a_list(x):
    views = [x[:1], x[1:]]
    for view in views:
        view[0] = 9
    return x


def tail(x, depth):
    return x if depth == 0 else tail(x[1:], depth - 1)[0:]


def through_a_returned_view(x):
    tail(x, int(x[2]))[0] = 9
    return x


def sort(x):
    x.sort()
    return x


def multiply_into(x):
    np.dot(np.ones((3, 3)), np.ones(3), x)
    return x


@pytest.mark.parametrize(
    "function",
    [
        assign,
        through_a_view,
        in_place,
        through_a_list,
        through_a_returned_view,
        sort,
        multiply_into,
    ],
)
def test_the_callers_array_never_changes(function):
    x = np.array([3.0, 2.0, 1.0])
    changed = kc.kernel(function)(x)
    assert x.tolist() == [3, 2, 1]
    assert changed.tolist() != [3, 2, 1]


def address(x):
    return x.ctypes.data


def test_only_the_written_argument_is_copied():
    def function(pair, y):
        pair[1][0] = pair[0][1:].sum() + tail(y, int(y[1]))[0] + np.dot(y, y)
        return pair[0].ctypes.data, pair[1].ctypes.data, y.ctypes.data, y[::2], pair[0][1:]

    arrays = [np.ones(4) for _ in range(3)]
    seen = kc.kernel(function)((arrays[0], arrays[1]), arrays[2])[:3]
    assert [at == address(array) for at, array in zip(seen, arrays, strict=True)] == [
        True,
        False,
        True,
    ]


def test_a_bound_array_starts_afresh_in_each_call():
    def bump(x, by):
        x[0] += by
        return x[0]

    kernel = kc.kernel(bump).bind(x=np.ones(2))
    assert [kernel(1), kernel(1)] == [2, 2]


def test_a_record_and_a_gufuncs_input_are_private_too():
    def bump(record):
        record.a += 1
        return record.a

    records = np.zeros(1, RECORD)
    assert (kc.kernel(bump)(records[0]), records["a"][0]) == (1, 0)

    @numba.guvectorize("(n)->()")
    def spoil(x, out):
        x[0] += 1
        out[0] = x[0]

    x, out = np.zeros((2, 2)), np.zeros(2)
    kc.kernel(spoil)(x, out)
    assert (x.any(), out.tolist()) == (False, [1, 1])


def test_a_change_that_is_not_returned_gets_a_warning():
    def fill(source, target):
        target[0] = source[0]

    with pytest.warns(UserWarning, match="fill writes to target and .* return target") as caught:
        assert kc.kernel(fill)(np.ones(1), np.ones(1)) is None
    assert caught[0].filename == __file__
