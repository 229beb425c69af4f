"""Array kernels, on a worker and through Numba."""

import numba
import numpy as np
import pytest
from exact_comparison import Cases, compare, floats, integers

case = Cases()
TAPS = np.array([0.25, 0.5, 0.25])
SQUARES = np.arange(300_000.0) ** 2
TRADE = np.dtype([("price", "f8"), ("size", "i4"), ("buy", "?")], align=True)


@case(floats(1000), floats(7, 9, dtype=np.float32), integers(99, dtype=np.uint8), floats(0))
def total(x):
    return x.sum()


@case(floats(101))
def moments(x):
    return x.mean(), x.var(), x.std()


@case(floats(50), np.array([1.0, np.nan, -1.0]), floats(0), raises=1)
def extremes(x):
    return x.min(), x.argmax()


@case((floats(4, 1), floats(5)), (floats(4, 3), floats(5)), raises=1)
def broadcast_expression(a, b):
    return 2 * a + b * b


@case(floats(300), floats(300, dtype=np.float32))
def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@case(floats(40), floats(40)[::-3], floats(2))
def smooth_with_global(x):
    out = np.zeros(len(x) - 2)
    for i in range(len(out)):
        for k in range(3):
            out[i] += TAPS[k] * x[i + k]
    return out


@case(299_999)
def large_global(i):
    return SQUARES[i]


@case(floats(9, 12), np.asfortranarray(floats(9, 12)))
def laplacian(grid):
    out = np.zeros(grid.shape)
    for i in range(1, grid.shape[0] - 1):
        for j in range(1, grid.shape[1] - 1):
            around = grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] + grid[i, j + 1]
            out[i, j] = around - 4 * grid[i, j]
    return out


@case(integers(8, 8, below=2, dtype=np.bool_))
def life_step(board):
    rows, columns = board.shape
    after = np.empty_like(board)
    for i, j in np.ndindex(rows, columns):
        alive = 0
        for di, dj in np.ndindex(3, 3):
            alive += board[(i + di - 1) % rows, (j + dj - 1) % columns]
        after[i, j] = alive == 3 or (alive == 4 and board[i, j])
    return after


@case(integers(5, 6, dtype=np.int16))
def views(x):
    return x.T, x[::-1, 1::2], x[2], x[:0]


@case((floats(12), 3), (floats(12), 5), raises=1)
def fold(x, rows):
    return x.reshape(rows, -1)


@case(floats(30), np.ones(3))
def masked(x):
    return x[x < 0], x > 0


@case((floats(5), -1), (floats(5), 5), raises=1)
@numba.njit(boundscheck=True)
def checked_index(x, i):
    return x[i]


@case(3, 0, -1, 2**62, raises=2)
def allocate(n):
    return np.full((n, 2), 7, np.int32)


@case(floats(20))
def running_total_in_place(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]
    return x


@case(floats(6, dtype=np.float32))
def reinterpret(x):
    return x.view(np.uint32), (x * 50).astype(np.int16)


@case(floats(8) + 1j * floats(8, seed=1))
def fourier(x):
    out = np.zeros_like(x)
    for k in range(len(x)):
        for j in range(len(x)):
            out[k] += x[j] * np.exp(-2j * np.pi * j * k / len(x))
    return out


@case(np.array([(10.5, 3, True), (11.0, 7, False), (9.75, 2, True)], TRADE))
def net_position(trades):
    cash = 0.0
    for trade in trades:
        cash += trade.price * (-trade.size if trade.buy else trade.size)
    return cash, trades[1:]


@case(integers(3, 4, 5))
def sum_over_axis(x):
    return x.sum(axis=1)


@case((floats(4), None), (floats(4), floats(4, seed=1)))
def optional_weights(x, weights):
    result = 0.0
    for i in range(len(x)):
        result += x[i] if weights is None else x[i] * weights[i]
    return result


@case(floats(12, 3))
@numba.njit(parallel=True)
def parallel_row_norms(x):
    out = np.empty(len(x))
    for i in numba.prange(len(x)):
        out[i] = np.sqrt(x[i, 0] ** 2 + x[i, 1] ** 2 + x[i, 2] ** 2)
    return out


@case(floats(1000), tolerance=1e-12)
@numba.njit(fastmath=True)
def fast_sum_of_squares(x):
    result = 0.0
    for value in x:
        result += value * value
    return result


@case((floats(5, 7), floats(7, 3)), (floats(5, 7), floats(5, 7)), raises=1, tolerance=1e-12)
def matrix_product(a, b):
    return a @ b


@case((floats(64, dtype=np.float32),) * 2, (floats(6, 4), floats(4)), tolerance=1e-5)
def dot_product(a, b):
    return np.dot(a, b)


@pytest.mark.parametrize("function_and_calls", case)
def test_a_worker_agrees_with_numba(client, function_and_calls):
    compare(client, *function_and_calls)
