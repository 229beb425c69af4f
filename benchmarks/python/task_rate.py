"""The rate of separately submitted tasks, beside the C++ client's on the same cluster."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from comparison import MILLIONS_PER_SECOND, at_least, begin_table, compare

import kernelcast as kc

PROGRAMS = Path(__file__).resolve().parents[2] / "build" / "bin"
TASKS = 500_000


def add(a, b):
    return a + b


@contextmanager
def _running(program: str, *arguments: object) -> Iterator[None]:
    command = [PROGRAMS / program, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextmanager
def _cluster() -> Iterator[Path]:
    """One worker with two slots, as in the C++ benchmark. Gives the cluster file."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(_running("kernelcast-scheduler", "--state-dir", folder))
        file, deadline = Path(folder, "cluster.json"), time.monotonic() + 30
        while not file.exists():
            if time.monotonic() > deadline:
                raise SystemExit("kernelcast-scheduler didn't start")
            time.sleep(0.01)
        stack.enter_context(_running("kernelcast-worker", "--cluster", file, "--slots", 2))
        yield file


def _python_rate(client: kc.Client, kernel: Callable[..., object]) -> float:
    """Submits them all, reads every result and drops the futures, as the C++ side does."""
    began = time.perf_counter()
    futures = [client.submit(kernel, index, 1) for index in range(TASKS)]
    for expected, future in enumerate(futures, 1):
        if future.result() != expected:
            raise SystemExit(f"add gave {future.result()}, not {expected}")
    del futures
    return TASKS / (time.perf_counter() - began)


def _cpp_rate(file: Path) -> float:
    command = [PROGRAMS / "kernelcast-bench", "--task-rate", str(TASKS), "--cluster", file]
    return float(subprocess.check_output(command))


def task_rate() -> None:
    begin_table("Separately submitted tasks", "the C++ client")
    kernels = {
        "a Python kernel": kc.kernel(add),
        "a C kernel": kc.compile("long add(long a, long b) { return a + b; }"),
        "a bare function, read each time": add,
    }
    with _cluster() as file, kc.Client(file) as client:
        for name, kernel in kernels.items():
            ours, theirs = partial(_python_rate, client, kernel), partial(_cpp_rate, file)
            goal = None if kernel is add else at_least(1 / 3)
            compare(name, MILLIONS_PER_SECOND, goal, ours, theirs, rounds=5)
