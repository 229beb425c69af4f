"""A large array to a kernel and back on one host, beside Ray with its object store warm."""

import time
from collections.abc import Callable

import numpy as np
from comparison import MILLISECONDS, at_most, begin_table, compare, verify
from isolation import run_isolated
from local_ray import local_ray

import kernelcast as kc

COUNT = (256 << 20) // 8
PER_PAGE = 4096 // 8
ADD_ONE = "void add_one(const long *x, long n, long *y) { while (n--) *y++ = *x++ + 1; }"


def echo(x):
    return x


def add_one(x):
    return x + 1


def _warm_side(call: Callable[[], np.ndarray], expected: np.ndarray) -> Callable[[], float]:
    """The clock covers submitting, waiting, and touching each page, as both sides map results."""

    def once() -> float:
        began = time.perf_counter()
        result = call()
        result[::PER_PAGE].sum()
        seconds = time.perf_counter() - began
        verify(result, expected)
        return seconds

    # Each call may meet fresh pages until a side has been through all the memory that it reuses.
    for _ in range(16):
        once()
    return once


def _measure() -> None:
    begin_table("256 MiB to a kernel on this host, and back", "Ray")
    x = np.arange(COUNT)
    with kc.Client(workers=1, slots=2) as client, local_ray(2, 2 << 30) as ray:

        def row(name: str, kernel: object, function: Callable[[np.ndarray], np.ndarray]) -> None:
            remote, expected = ray.remote(function), function(x)
            ours = _warm_side(lambda: client.submit(kernel, x).result(), expected)
            theirs = _warm_side(lambda: ray.get(remote.remote(x)), expected)
            compare(name, MILLISECONDS, at_most(1), ours, theirs)

        row("return x", kc.kernel(echo), echo)
        row("return x + 1", kc.kernel(add_one), add_one)
        row("x + 1, as a C kernel", kc.compile(ADD_ONE, shapes="x[n] out y[n]"), add_one)


def large_array() -> None:
    run_isolated(__file__)


if __name__ == "__main__":
    _measure()
