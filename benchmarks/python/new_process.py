"""The time from starting Python to the first result of a kernel that an earlier process used."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from comparison import MILLISECONDS, at_most, begin_table, compare, verify

PROGRAM = """
import numpy as np
import {modules}

{decorators}
def total(x):
    result = 0.0
    for value in x:
        result += value
    return result

print(total(np.arange(1000.0)), flush=True)
"""


def _first_result(script: Path, modules: str, *decorators: str) -> Callable[[], float]:
    script.write_text(PROGRAM.format(modules=modules, decorators="\n".join(decorators)))

    def measure() -> float:
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as child:
            line = child.stdout.readline()
            seconds = time.perf_counter() - began
        verify((line, child.returncode), ("499500.0\n", 0))
        return seconds

    return measure


def new_process() -> None:
    """The turn that warms up fills each side's cache."""
    begin_table("A new process, from its start to the first result", "Numba, cache=True")
    kernel, cached = "@kernelcast.kernel", "@numba.njit(cache=True)"
    with tempfile.TemporaryDirectory() as folder:
        theirs = _first_result(Path(folder, "alone.py"), "numba", cached)
        plain = _first_result(Path(folder, "plain.py"), "kernelcast", kernel)
        compare("a plain function", MILLISECONDS, at_most(1), plain, theirs)
        both = _first_result(Path(folder, "both.py"), "kernelcast, numba", kernel, cached)
        compare("an njit function", MILLISECONDS, at_most(1), both, theirs)
