"""Builds the tasks' native code for the peers, and finds how many of its steps take a second."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from peers import work
from peers.with_kernelcast import kernel

_STEPS = 2_000_000


def build(folder: Path) -> None:
    library = folder / "work.so"
    flags = ["-O3", "-march=native", "-fPIC", "-fno-semantic-interposition", "-shared"]
    subprocess.run(["clang-22", *flags, work.SOURCE, "-o", library], check=True)
    os.environ[work.LIBRARY_VARIABLE] = str(library)


def _step_s(function: Callable[[int, int], int]) -> float:
    began = time.perf_counter()
    function(1, _STEPS)
    return (time.perf_counter() - began) / _STEPS


def steps_per_second() -> float:
    """By the fastest of many runs of either build, so that noise can only lower an efficiency."""
    pairs = [(_step_s(work.work), _step_s(kernel("work"))) for _ in range(50)]
    theirs, ours = map(min, zip(*pairs, strict=True))
    print(
        f"  A step of work takes {1e9 * theirs:.3f} ns as Clang builds it, "
        f"and {1e9 * ours:.3f} ns as Kernelcast does",
        flush=True,
    )
    return 1 / min(theirs, ours)
