"""A Python kernel's ID follows from what it does, and from nothing else."""

import numba
import numpy as np

import kernelcast as kc

SOURCE = """
@numba.njit(inline="always")
def {helper}(v):
    return v[1:] * 2

def {name}({x}, {y}):
    {a} = {x} * {y} + {x}
    {b} = np.cumsum({helper}({a}))
    {c} = 0.0
    def inner({y}):
        return {y} + {b}[0] + {a}[0]
    for {i} in range(len({b})):
        if {b}[{i}] > {c}:
            {c}, {a} = inner({c}), {a}[::1].copy()
    if {c} < 0:
        raise ValueError("negative")
    return {c} + {a}.mean(), [{i} for {i} in {b}], "text"
"""

PROGRAM = """
import sys, numba, numpy as np, kernelcast as kc
source, path, earlier = sys.argv[1:]
numba.config.CPU_NAME = "generic" if earlier else None
x = np.ones(3)
if earlier:
    kc.kernel(numba.njit(fastmath=True)(lambda v: [i for i in v * v.mean() + v]))(x)
    numba.njit(lambda v: v.mean())(x)
scope = dict(np=np, numba=numba)
exec(compile(source, path, "exec"), scope)
print(kc.kernel(list(scope.values())[-1]).specialize(x, x).id)
"""


def test_the_id_is_the_same_whatever_the_process_cpu_path_and_names(run_python, tmp_path):
    keys = ["name", "helper", "x", "y", "a", "b", "c", "i"]
    one = SOURCE.format(**dict(zip(keys, "fgabcdeh", strict=True)))
    other = "\n\n" + SOURCE.format(**dict(zip(keys, "ZYzyxwut", strict=True)))
    ids = [
        run_python(PROGRAM, *how, PYTHONHASHSEED=seed, KERNELCAST_CACHE_DIR=tmp_path / str(seed))
        for seed, how in enumerate([(one, "a.py", ""), (other, "/b/c.py", "yes")])
    ]
    assert len(ids[0]) == 64
    assert ids[0] == ids[1]


def test_constants_and_options_change_the_id():
    functions = [lambda x: x + 0.0, lambda x: x + -0.0, lambda x: x * 3 + x]
    functions.append(numba.njit(fastmath=True)(functions[-1]))
    assert len({kc.kernel(function).specialize(np.float64(1)).id for function in functions}) == 4
