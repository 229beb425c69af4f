"""A gufunc on a Dask cluster, beside plain Numba and a function of NumPy's own."""

import dask.array as da
import numba
import numpy as np
from comparison import MILLISECONDS, Unit, at_most, begin_table, compare, timed, verify
from distributed import Client
from distributed.protocol import dumps
from isolation import run_isolated
from local_dask import local_dask

import kernelcast as kc
import kernelcast.dask

BYTES = Unit("B", 1)
ROWS = np.arange(64_000.0).reshape(640, 100) % 97  # Whole numbers add up exactly in any order.
SQUARES = np.vecdot(ROWS, ROWS)
CHUNKS = (80, -1)

as_gufunc = numba.guvectorize(["(float64[:], float64[:], float64[:])"], "(n),(n)->()")


def dot(x, y, out):
    total = 0.0
    for index in range(len(x)):
        total += x[index] * y[index]
    out[0] = total


def with_table(length: int):
    """A dot product that captures so many doubles, which don't compress."""
    table = np.random.default_rng(1).random(length)

    def weighted(x, y, out):
        total = np.floor(table[int(x[0]) % len(table)])
        for index in range(len(x)):
            total += x[index] * y[index]
        out[0] = total

    return as_gufunc(weighted)


def _repeated_compute(x: da.Array) -> None:
    """The clock covers building the graph too. No result stays on the cluster between calls."""
    kernel, gufunc = kc.kernel(as_gufunc(dot)), as_gufunc(dot)
    ours = timed(lambda: kernel(x, x).compute(), SQUARES, 3)
    name = "8 blocks of 80 rows"

    begin_table("A small gufunc graph on Dask, computed again and again", "Numba")
    theirs = timed(lambda: gufunc(x, x).compute(), SQUARES)
    compare(name, MILLISECONDS, at_most(0.2), ours, theirs, rounds=7)

    begin_table("The same graph", "np.vecdot")
    builtin = timed(lambda: np.vecdot(x, x).compute(), SQUARES, 3)
    compare(name, MILLISECONDS, at_most(1.2), ours, builtin, rounds=15)


def _count_task_bytes(dask_scheduler) -> None:
    """From now on, it records the size of each task that the scheduler sends to a worker."""
    sizes = dask_scheduler.task_bytes = []

    def watch(stream) -> None:
        send = stream.send

        def counting(*messages):
            for message in messages:
                if message["op"] == "compute-task":
                    frames = dumps([message["run_spec"]])
                    sizes.append(sum(memoryview(frame).nbytes for frame in frames))
            send(*messages)

        stream.send = counting

    for stream in dask_scheduler.stream_comms.values():
        watch(stream)


def _take_largest(dask_scheduler) -> int:
    largest = max(dask_scheduler.task_bytes)
    dask_scheduler.task_bytes.clear()
    return largest


def _task_size(client: Client, x: da.Array) -> None:
    client.run_on_scheduler(_count_task_bytes)

    def side(function):
        def measure() -> float:
            verify(function(x, x).compute(), SQUARES)
            return client.run_on_scheduler(_take_largest)

        return measure

    small, large = with_table(1), with_table(50_000)
    small_kernel, large_kernel = side(kc.kernel(small)), side(kc.kernel(large))
    begin_table("The largest task that Dask's scheduler sends for that graph", "Numba")
    compare("a small gufunc", BYTES, None, small_kernel, side(small), rounds=1)
    compare("one that captures 400 kB", BYTES, None, large_kernel, side(large), rounds=1)
    begin_table("The same tasks", "the small kernel")
    compare("one that captures 400 kB", BYTES, at_most(1.01), large_kernel, small_kernel, rounds=1)


def _measure() -> None:
    with local_dask(threads_per_worker=1) as cluster, Client(cluster) as client:
        kernelcast.dask.install(client)
        x = da.from_array(ROWS, chunks=CHUNKS).persist()
        _repeated_compute(x)
        _task_size(client, x)


def on_dask() -> None:
    run_isolated(__file__)


if __name__ == "__main__":
    _measure()
