"""Exceptions that Numba's code raises, and the features that are refused.

PYTEST_DONT_REWRITE, since Numba compiles an `assert` here.
"""

import ctypes

import numba
import numpy as np
import pytest
from against_numba import check

import kernelcast as kc


class OutOfRange(ValueError):
    def __init__(self, name, value):
        super().__init__("bad " + name + f": {value!r}")


class Computing(Exception):
    def __init__(self, value):
        super().__init__("high" if value == 3 else "low")


def kinds(outcomes):
    return [type(outcome) for outcome in outcomes]


def test_constant_exceptions_arrive_as_numba_raises_them(client):
    def fail(case):
        if case == 0:
            raise ValueError("très mauvais")
        if case == 1:
            raise RuntimeError
        if case == 2:
            raise KeyError("key")
        if case == 3:
            raise TypeError("two", 2.5)
        if case == 4:
            raise OutOfRange("x", 4)
        assert case != 5, "five"
        return 1 // (case - 6)

    outcomes = check(client, fail, *[(case,) for case in range(8)])
    assert kinds(outcomes)[3:] == [TypeError, OutOfRange, AssertionError, ZeroDivisionError, int]


def test_run_time_arguments_are_spelled_as_numba_spells_them(client):
    def fail(case, x, name):
        if case == 0:
            raise ValueError(x)
        if case == 1:
            raise ValueError("got", case, x, name, (x, case > 0))
        if case == 2:
            raise KeyError(name)
        if case == 3:
            raise IndexError(f"{name} has no item {case}")
        if case == 4:
            raise OutOfRange(name, x)
        return x

    outcomes = check(client, fail, *[(case, 0.1, "it's π\n") for case in range(6)])
    assert kinds(outcomes) == [ValueError, ValueError, KeyError, IndexError, OutOfRange, float]


def test_a_class_that_computes_with_its_argument_gets_that_as_its_message():
    def fail(n):
        raise Computing(n)

    with pytest.raises(kc.KernelError, match=r"raised Computing: 3$"):
        kc.kernel(fail)(3)


def test_a_bad_axis_raises_numpys_error(client):
    x = np.ones((2, 3))
    outcomes = check(client, lambda x, axis: x.sum(axis=axis), (x, 1), (x, 2))
    assert kinds(outcomes) == [np.ndarray, np.exceptions.AxisError]


def test_a_very_long_message_is_cut_between_characters():
    def fail(count):
        raise ValueError("€" * count)

    with pytest.raises(kc.KernelError, match=r"€€€\.\.\.$"):
        kc.kernel(fail)(10_000)


@numba.njit
def positive(x):
    if x < 0:
        raise ValueError("negative", x)
    return x


def test_try_catches_what_a_callee_or_its_own_body_raises(client):
    def guarded(x):
        try:
            if x > 10:
                raise OverflowError(x)
            return positive(x)
        except Exception:
            return -1

    assert check(client, guarded, (3,), (-3,), (30,)) == [3, -1, -1]


def test_boundscheck_raises_index_error(client):
    x = np.arange(3.0)
    outcomes = check(client, lambda x, i: x[i], (x, 2), (x, 3), boundscheck=True)
    assert kinds(outcomes) == [float, IndexError]


def test_a_failed_allocation_raises_memory_error(client):
    outcomes = check(client, lambda n: np.ones(n), (2,), (2**58,), (-1,))
    assert kinds(outcomes) == [np.ndarray, MemoryError, ValueError]


def test_a_broadcast_error_has_no_path():
    with pytest.raises(kc.KernelError, match=r"unable to broadcast argument 1 to output array$"):
        kc.kernel(lambda x, y: x + y)(np.ones(2), np.ones(3))


def with_dict(n):
    return len({n: 1.0})


def with_typed_set(n):
    items = numba.typed.Set.empty(numba.int64)
    items.add(n)
    return len(items)


def with_object_mode(n):
    with numba.objmode(result="int64"):
        result = len(str(n))
    return result + 1


c_labs = ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_long)(("labs", ctypes.CDLL(None)))


@pytest.mark.parametrize(
    ("function", "feature"),
    [
        (with_dict, "dict"),
        (with_typed_set, "typed.Set"),
        (with_object_mode, "object mode"),
        (lambda n: c_labs(n), "ctypes"),
        (lambda n: print(range(n)), "can't print a value of type range"),
    ],
)
def test_what_needs_this_process_is_refused_by_name(function, feature):
    with pytest.raises(kc.CompileError, match=feature):
        kc.kernel(function)(3)
