"""Compares a kernel, in this process and on a worker, with what Numba makes of its function."""

import numba
import numpy as np
import pytest

import kernelcast as kc


def assert_same(actual, expected, tolerance=0):
    if isinstance(expected, tuple):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, tolerance)
    elif isinstance(expected, str):
        assert actual == expected
    else:
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
        assert np.shape(actual) == np.shape(expected)
        assert np.asarray(actual).dtype == np.asarray(expected).dtype


def check(client, function, *calls, tolerance=0, **options):
    """Each call is a tuple of arguments. Returns what Numba returned or raised for each."""
    reference = numba.njit(**options)(function)
    kernel = kc.kernel(numba.njit(**options)(function))
    runs = (kernel, lambda *arguments: client.submit(kernel, *arguments).result())
    outcomes = []
    for arguments in calls:
        try:
            outcomes.append(reference(*arguments))
        except numba.NumbaError:
            raise
        except Exception as error:
            outcomes.append(error)
        for run in runs:
            _check_run(run, arguments, outcomes[-1], tolerance)
    return outcomes


def _check_run(run, arguments, expected, tolerance):
    if not isinstance(expected, Exception):
        assert_same(run(*arguments), expected, tolerance)
        return
    with pytest.raises(kc.KernelError) as caught:
        run(*arguments)
    builtin = next(kind for kind in type(expected).__mro__ if kind.__module__ == "builtins")
    assert isinstance(caught.value, builtin)
    name, message = type(expected).__name__, str(expected)
    assert str(caught.value).endswith(f"{name}: {message}" if message else name)
