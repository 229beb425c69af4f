"""Runs Python kernels after importing the modules that are named, in that order."""

import importlib
import sys
from pathlib import Path

for name in sys.argv[1:]:
    importlib.import_module(name)
kc, numba, np = map(importlib.import_module, ("kernelcast", "numba", "numpy"))


def square(matrix):
    return matrix @ matrix + np.linalg.inv(np.eye(2))


matrix = np.arange(4.0).reshape(2, 2)
with kc.Client(workers=1, slots=1) as client:
    assert (client.submit(kc.kernel(square), matrix).result() == square(matrix)).all()
assert (kc.kernel(square)(matrix) == square(matrix)).all()
assert numba.njit(lambda x: x + 1)(1) == 2

# Numba's own LLVM is inside llvmlite. The environment's belongs in the compile helper alone.
assert "libLLVM" not in Path("/proc/self/maps").read_text()
