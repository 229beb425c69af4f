"""The run time of typical array kernels, beside the same functions under `njit`."""

from collections.abc import Callable
from functools import partial

import numba
import numpy as np
from comparison import MILLISECONDS, at_most, begin_table, compare, timed, verify

import kernelcast as kc


def matrix_product(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def diffuse(start, steps):
    grid, after = start.copy(), start.copy()
    for _ in range(steps):
        for i in range(1, grid.shape[0] - 1):
            for j in range(1, grid.shape[1] - 1):
                after[i, j] = (
                    grid[i - 1, j] + grid[i + 1, j] + grid[i, j - 1] + grid[i, j + 1]
                ) / 4
        grid, after = after, grid
    return grid


def pairwise_distances(points):
    count, dimensions = points.shape
    distances = np.empty((count, count))
    for i in range(count):
        for j in range(count):
            squares = 0.0
            for k in range(dimensions):
                squares += (points[i, k] - points[j, k]) ** 2
            distances[i, j] = np.sqrt(squares)
    return distances


def damped_wave(t):
    return np.exp(-0.5 * t) * np.cos(20 * t) + 0.1 * t


def sort(x):
    return np.sort(x)


def _run_on_worker(
    client: kc.Client, kernel: kc.Kernel, arguments: tuple[object, ...], expected: object
) -> Callable[[], float]:
    def measure() -> float:
        future = client.submit(kernel, *arguments)
        verify(future.result(), expected)
        return future.timing.run

    return measure


def kernel_speed() -> None:
    """Strict floating point makes the two sides agree to the last bit."""
    random = np.random.default_rng(1).random
    workloads = [
        ("matrix product, 400 x 400", matrix_product, (random((400, 400)), random((400, 400)))),
        ("stencil, 512 x 512, 100 steps", diffuse, (random((512, 512)), 100)),
        ("distances, 1,000 points of 20", pairwise_distances, (random((1000, 20)),)),
        ("array expression, 1,000,000", damped_wave, (random(1_000_000),)),
        ("sort, 200,000", sort, (random(200_000),)),
    ]
    here, on_worker = [], []
    with kc.Client(workers=1, slots=1) as client:
        for name, function, arguments in workloads:
            kernel, native = kc.kernel(function), partial(numba.njit(function), *arguments)
            expected = native()
            baseline = timed(native, expected)
            here.append((name, timed(partial(kernel, *arguments), expected), baseline))
            on_worker.append((name, _run_on_worker(client, kernel, arguments, expected), baseline))
        for title, rows in (
            ("Array kernels in this process: the whole call", here),
            ("Array kernels on a worker: timing.run, which leaves out moving the data", on_worker),
        ):
            begin_table(title, "njit")
            for name, ours, theirs in rows:
                compare(name, MILLISECONDS, at_most(1.1), ours, theirs, rounds=21)
