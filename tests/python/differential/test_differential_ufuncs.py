"""Ufuncs and gufuncs, on a worker and through Numba."""

import math

import numba
import numpy as np
import pytest
from exact_comparison import Cases, compare, floats, integers

case = Cases()
SINGLES = floats(5, dtype=np.float32)


@case((floats(3, 1), floats(4)), (SINGLES, SINGLES), (SINGLES, 2.0), (1.0, 2.0), (floats(0), 1.0))
@numba.vectorize(["float32(float32, float32)", "float64(float64, float64)"])
def relative_change(old, new):
    return (new - old) / abs(old)


@case(integers(2, 3, dtype=np.int32), floats(6)[::2])
@numba.vectorize
def lazily_typed_square(x):
    return x * x


@case(np.arange(30), np.arange(30, dtype=np.uint8), 97)
@numba.vectorize(["boolean(int64)"])
def is_square(n):
    return int(math.sqrt(n)) ** 2 == n


@case((integers(9, below=256, dtype=np.uint8), 200))
@numba.vectorize(["uint8(uint8, uint8)"])
def saturating_add(a, b):
    return min(a + b, 255)


@case(floats(2, 2, 2))
@numba.vectorize(["complex128(float64)"])
def phasor(angle):
    return complex(math.cos(angle), math.sin(angle))


@case(np.array([1.0, 4.0]), np.array([1.0, -4.0]), raises=1)
@numba.vectorize(["float64(float64)"])
def checked_root(x):
    if x < 0:
        raise ValueError("negative input")
    return math.sqrt(x)


@case((floats(3, 1), floats(4)))
def call_a_ufunc(old, new):
    return relative_change(old, new)


@case(floats(9), floats(2, 3, 9), floats(0, 4), floats(3, 0), integers(2, 4), floats(4, 6).T)
@numba.guvectorize(["(float64[:], float64[:])"], "(n)->()")
def row_total(x, out):
    out[0] = 0
    for value in x:
        out[0] += value


@case((floats(3, 8), 0.3), (floats(8), np.array([0.1, 0.9])), (SINGLES, np.float32(0.5)))
@numba.guvectorize(["(f4[:], f4, f4[:])", "(f8[:], f8, f8[:])"], "(n),()->(n)")
def moving_average(x, weight, out):
    out[0] = x[0]
    for i in range(1, len(x)):
        out[i] = weight * x[i] + (1 - weight) * out[i - 1]


@case(floats(4, 7), floats(7))
@numba.guvectorize(["(f8[:], f8[:], i8[:])"], "(n)->(),()")
def peak_and_place(x, peak, place):
    place[0] = 0
    for i in range(len(x)):
        if x[i] > x[place[0]]:
            place[0] = i
    peak[0] = x[place[0]]


@case((integers(5, 1, 2, 3), integers(2, 3, 4)))
@numba.guvectorize(["(i8[:, :], i8[:, :], i8[:, :])"], "(m,k),(k,n)->(m,n)")
def stacked_product(a, b, out):
    for i, j in np.ndindex(out.shape):
        out[i, j] = 0
        for k in range(len(b)):
            out[i, j] += a[i, k] * b[k, j]


@case(np.ones((2, 3)), np.array([[1.0, 1.0], [1.0, -1.0]]), raises=1)
@numba.guvectorize(["(f8[:], f8[:])"], "(n)->(n)")
def proportions(x, out):
    whole = x.sum()
    if whole == 0:
        raise ZeroDivisionError("the row sums to zero")
    for i in range(len(x)):
        out[i] = x[i] / whole


@pytest.mark.parametrize("function_and_calls", case)
def test_a_worker_agrees_with_numba(client, function_and_calls):
    compare(client, *function_and_calls)
