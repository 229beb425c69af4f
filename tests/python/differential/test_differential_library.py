"""Sorting, containers, random numbers and NumPy's routines, on a worker and through Numba."""

import heapq
import random

import numpy as np
import pytest
from exact_comparison import Cases, compare, floats, integers

case = Cases()


@case(floats(200), np.array([2.0, np.nan, -np.inf, 1.0]), floats(0))
def sort(x):
    return np.sort(x)


@case(integers(100))
def stable_order(x):
    return np.argsort(x, kind="mergesort")


@case(floats(31), floats(30))
def median(x):
    return np.median(x)


@case((np.sort(floats(20)), floats(7)))
def find_bins(edges, x):
    return np.searchsorted(edges, x)


@case(integers(60), np.array([1, -1]), raises=1)
def counts(x):
    return np.bincount(x)


@case(floats(25), integers(25, dtype=np.int32))
def cumulative(x):
    return np.cumsum(x)


@case((floats(2, 3), floats(4, 3)), (floats(2, 3), floats(2, 4)), raises=1)
def join_rows(a, b):
    return np.concatenate((a, b))


@case(integers(4, 5, below=2))
def nonzero(x):
    return np.nonzero(x)


@case((0.0, 1.0, 7))
def ranges(low, high, n):
    return np.linspace(low, high, n), np.arange(n)


@case(50, 2)
def primes_below(n):
    found = []
    for candidate in range(2, n):
        for prime in found:
            if candidate % prime == 0:
                break
        else:
            found.append(candidate)
    return found


@case(np.array([1, 1, 2, 2, 2, 5]))
def run_lengths(x):
    runs = [(x[0], 0)]
    for value in x:
        if value == runs[-1][0]:
            runs[-1] = (value, runs[-1][1] + 1)
        else:
            runs.append((value, 1))
    return runs


@case(floats(10))
def ragged_prefixes(x):
    return [x[:n] for n in range(4)]


@case(2, 0, raises=1)
def pop_last(n):
    return list(range(n)).pop()


@case(integers(40))
def distinct(x):
    return set(x)


@case((floats(30), 4))
def smallest(x, count):
    heap = list(x)
    heapq.heapify(heap)
    return [heapq.heappop(heap) for _ in range(count)]


@case(0, 12345)
def monte_carlo_pi(seed):
    np.random.seed(seed)
    inside = 0
    for _ in range(2000):
        inside += np.random.random() ** 2 + np.random.random() ** 2 < 1
    return inside / 500


@case(7)
def normal_draws(seed):
    np.random.seed(seed)
    return np.random.normal(1.0, 2.0, 11), np.random.exponential(3.0)


@case((3, 100), (3, 2**40), (3, 0), raises=1)
def integer_draws(seed, below):
    np.random.seed(seed)
    return np.random.randint(0, below), np.random.poisson(40.0), np.random.binomial(20, 0.3)


@case((5, np.arange(20)))
def shuffle(seed, x):
    np.random.seed(seed)
    np.random.shuffle(x)
    return x


@case(99)
def standard_library_draws(seed):
    random.seed(seed)
    return random.random(), random.gauss(0.0, 1.0), random.randrange(1000)


@case((floats(4, 4), floats(4)), (np.zeros((4, 4)), floats(4)), raises=1, tolerance=1e-10)
def solve(a, b):
    return np.linalg.solve(a, b)


@pytest.mark.parametrize("function_and_calls", case)
def test_a_worker_agrees_with_numba(client, function_and_calls):
    compare(client, *function_and_calls)
