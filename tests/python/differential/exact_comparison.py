"""Runs a function through Numba and on a worker, and requires the same outcome of both.

Two differences are by design, and are expected exactly. A typed list arrives as a plain list, so
that results need no Numba. The error for shapes that don't broadcast lacks its last line, which is
a path on the client, so that IDs don't depend on where Numba is installed.
"""

import copy
import re

import numba
import numpy as np
import pytest

import kernelcast as kc


def floats(*shape, dtype=np.float64, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def integers(*shape, below=10, dtype=np.int64, seed=0):
    return np.random.default_rng([seed, *shape]).integers(below, size=shape).astype(dtype)


class Cases(list):
    """A module's functions, each with its calls, as the parameters of one test.

    A call is a tuple of arguments, or one argument that isn't a tuple. `raises` is how many of a
    function's calls end in an exception, so that a mistake in a case can't pass as agreement.
    """

    def __call__(self, *calls, **options):
        def register(function):
            self.add(function, *calls, **options)
            return function

        return register

    def add(self, function, *calls, raises=0, tolerance=0):
        assert calls
        calls = [call if type(call) is tuple else (call,) for call in calls]
        self.append(pytest.param((function, calls, raises, tolerance), id=function.__name__))


def compare(client, function, calls, raises, tolerance):
    is_plain = type(function).__module__ == "builtins"
    reference = numba.njit(function) if is_plain else function
    futures = [client.submit(function, *arguments) for arguments in calls]
    raised = 0
    for arguments, future in zip(calls, futures, strict=True):
        try:
            expected = reference(*copy.deepcopy(arguments))
        except numba.NumbaError:
            raise
        except Exception as error:
            raised += 1
            assert_same_error(future.exception(timeout=120), error)
        else:
            assert_identical(future.result(timeout=120), expected, tolerance)
    assert raised == raises


def assert_same_error(actual, expected):
    assert isinstance(actual, kc.KernelError), f"{actual!r} is not {expected!r}"
    assert _nearest_builtin(actual) is _nearest_builtin(expected)
    name = type(expected).__name__
    message = re.sub(r'(?<=to output array)\nFile ".*", line \d+, ?$', "", str(expected))
    assert str(actual).endswith(f"{name}: {message}" if message else name), f"{actual}\n{message}"


def _nearest_builtin(error):
    return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")


def assert_identical(actual, expected, tolerance=0):
    if isinstance(expected, numba.typed.List):
        expected = list(expected)
    assert type(actual) is type(expected), f"{actual!r} is not {expected!r}"
    if isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_identical(*pair, tolerance)
    elif isinstance(expected, np.ndarray | np.generic | float | complex):
        _assert_identical_arrays(np.asarray(actual), np.asarray(expected), tolerance)
    else:
        assert actual == expected, f"{actual!r} is not {expected!r}"


def _assert_identical_arrays(actual, expected, tolerance):
    assert actual.dtype == expected.dtype, f"{actual.dtype} is not {expected.dtype}"
    assert actual.shape == expected.shape, f"{actual.shape} is not {expected.shape}"
    if expected.dtype.names:
        for name in expected.dtype.names:
            _assert_identical_arrays(actual[name], expected[name], tolerance)
    elif expected.dtype.kind == "c":
        _assert_identical_arrays(actual.real, expected.real, tolerance)
        _assert_identical_arrays(actual.imag, expected.imag, tolerance)
    elif expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected)
    elif tolerance:
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)
        # Equal floats differ only as zeros of two signs. LLVM leaves a NaN's bits unspecified.
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual)[zeros], np.signbit(expected)[zeros])
