"""The rate of separately submitted tasks of a Python function, beside those of a C kernel."""

import time
from collections.abc import Callable
from functools import partial

from comparison import MILLIONS_PER_SECOND, begin_table, compare

import kernelcast as kc

TASKS = 500_000


def add(a, b):
    return a + b


def _rate(client: kc.Client, kernel: Callable[..., object]) -> float:
    """Submits them all, reads every result and drops the futures."""
    began = time.perf_counter()
    futures = [client.submit(kernel, index, 1) for index in range(TASKS)]
    for expected, future in enumerate(futures, 1):
        if future.result() != expected:
            raise SystemExit(f"add gave {future.result()}, not {expected}")
    del futures
    return TASKS / (time.perf_counter() - began)


def task_rate() -> None:
    begin_table("Separately submitted tasks", "a C kernel")
    kernels = {"a Python kernel": kc.kernel(add), "a bare function, read each time": add}
    with kc.Client(workers=1, slots=2) as client:
        in_c = partial(_rate, client, kc.compile("long add(long a, long b) { return a + b; }"))
        for name, kernel in kernels.items():
            compare(name, MILLIONS_PER_SECOND, None, partial(_rate, client, kernel), in_c, rounds=5)
