"""What it costs to call, in this process, a function that arrives or is created again."""

import gc
import pickle
from collections.abc import Callable

import numba
import numpy as np
from comparison import MICROSECONDS, at_most, begin_table, compare, timed, verify

import kernelcast as kc

NUMBERS = np.arange(1000.0)
TOTAL = 499_500.0


def total(x):
    result = 0.0
    for value in x:
        result += value
    return result


def row_total(x, out):
    result = 0.0
    for value in x:
        result += value
    out[0] = result


def integrate(f, low, high, steps):
    width = (high - low) / steps
    area = 0.0
    for step in range(steps):
        area += f(low + (step + 0.5) * width)
    return area * width


def _unpickled_call(function: Callable[..., object], calls: int) -> Callable[[], float]:
    """Keeps the pickle, but not the function."""
    verify(function(NUMBERS), TOTAL)
    pickled = pickle.dumps(function)
    return timed(lambda: pickle.loads(pickled)(NUMBERS), TOTAL, calls)


def unpickle() -> None:
    """Numba is at its best: its dispatcher stays alive, so unpickling only has to find it."""
    begin_table("Unpickle, then call: a sum of 1,000 doubles", "Numba, dispatcher alive")
    alive = numba.njit(total)
    ours, theirs = _unpickled_call(kc.kernel(total), 1000), _unpickled_call(alive, 1000)
    gc.collect()
    compare("again and again", MICROSECONDS, at_most(1), ours, theirs)

    sources = (f"long add(long x) {{ return x + {index}; }}" for index in range(1000))
    others = [pickle.dumps(kc.compile(source)) for source in sources]

    def after_others(function: Callable[..., object]) -> Callable[[], float]:
        one_call = _unpickled_call(function, 1)

        def measure() -> float:
            for index, other in enumerate(others):
                verify(pickle.loads(other)(1), index + 1)
            return one_call()

        return measure

    ours, theirs = after_others(kc.kernel(total)), after_others(alive)
    gc.collect()
    compare("once, after 1,000 other kernels", MICROSECONDS, at_most(1), ours, theirs, rounds=51)


def unpickle_gufunc() -> None:
    """Numba builds a gufunc's loops again at each unpickling, even while the original lives."""
    begin_table("Unpickle, then call: the same as a gufunc", "Numba, original alive")
    as_gufunc = numba.guvectorize(["(float64[:], float64[:])"], "(n)->()")
    alive = as_gufunc(row_total)
    ours = _unpickled_call(kc.kernel(as_gufunc(row_total)), 1000)
    gc.collect()
    compare("again and again", MICROSECONDS, at_most(0.001), ours, _unpickled_call(alive, 1))


def new_lambda() -> None:
    begin_table("An integrator, given a new but identical lambda each time", "njit of the lambda")
    kernel, dispatcher = kc.kernel(integrate), numba.njit(integrate)
    area = integrate(lambda x: x * x + 1, 0.0, 1.0, 1000)
    ours = timed(lambda: kernel(lambda x: x * x + 1, 0.0, 1.0, 1000), area, 1000)
    theirs = timed(lambda: dispatcher(numba.njit(lambda x: x * x + 1), 0.0, 1.0, 1000), area)
    compare("1,000 steps", MICROSECONDS, at_most(0.001), ours, theirs)
