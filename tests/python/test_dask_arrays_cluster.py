"""Kernels in Dask's own functions and in everyday programs, on threads and on a cluster."""

import pickle
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numba
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask_rig import dask_client  # noqa: F401

import kernelcast as kc
import kernelcast.dask

EXAMPLE = Path(__file__).parents[2] / "examples" / "python" / "drawdown.py"
DATA = np.arange(2.0, 50.0).reshape(8, 6) ** 2

# Each fails on what Dask makes up: no elements, a zero, or a data frame's ones.
SOURCE = """
#include <stdlib.h>
double halve(double x) { if (x < 2) abort(); return x / 2; }
float spread(const double *x, size_t n) { if (n < 3) abort(); return x[n - 1] - x[0]; }
void rises(const double *x, size_t n, double *y) {
  if (n < 3) abort();
  for (size_t i = 1; i < n; ++i) y[i] = x[i] - x[i - 1];
}
"""


def halve(x):
    if x < 2:
        raise ValueError("made up")
    return x / 2


def spread(x, out):
    if len(x) < 3:
        raise ValueError("made up")
    out[0] = x[-1] - x[0]


def rises(x):
    if len(x) < 3:
        raise ValueError("made up")
    y = np.zeros(len(x))
    y[1:] = x[1:] - x[:-1]
    return y


def kernels_in(language):
    if language == "numba":
        as_gufunc = numba.guvectorize(["(f8[:], f4[:])"], "(n)->()")
        return kc.kernel(numba.vectorize(halve)), kc.kernel(as_gufunc(spread)), kc.kernel(rises)
    shapes = {"halve": "", "spread": "x[n]", "rises": "x[n] out y[n]"}
    return [kc.compile(SOURCE, entry=entry, shapes=each) for entry, each in shapes.items()]


def graphs(halve, spread, rises):
    """Each lazy result, by name, with what it should come to. None is told a dtype."""
    x, line = da.from_array(DATA, chunks=(4, -1)), da.from_array(DATA.ravel(), chunks=16)
    spreads = (DATA[:, -1] - DATA[:, 0]).astype("f4")
    steps = np.diff(DATA.ravel(), prepend=DATA[0, 0])
    frame = dd.from_pandas(pd.DataFrame({"a": DATA.ravel()}), npartitions=2)
    labelled = xr.DataArray(x.T, dims=("time", "place"))
    return {
        "calls": (spread(halve(x)), spreads / 2),
        "map_blocks": (x.map_blocks(halve), DATA / 2),
        "map_blocks of a masked array": (da.ma.masked_less(x, 0).map_blocks(halve), DATA / 2),
        "map_blocks of a wrapper": (x.map_blocks(lambda block: halve(block) + 1), DATA / 2 + 1),
        "map_blocks that drops an axis": (x.map_blocks(spread, drop_axis=1), spreads),
        "map_overlap": (line.map_overlap(rises, depth=1, boundary="nearest"), steps),
        "apply_gufunc": (da.apply_gufunc(spread, "(n)->()", x), spreads),
        "a Series": (halve(frame.a), DATA.ravel() / 2),
        "map_partitions": (frame.a.map_partitions(halve), DATA.ravel() / 2),
        "map_partitions of a wrapper": (
            frame.repartition(npartitions=1).map_partitions(lambda p: p.assign(b=rises(p.a))).b,
            steps,
        ),
        "apply_ufunc": (xr.apply_ufunc(halve, labelled, dask="parallelized"), DATA.T / 2),
        "apply_ufunc with a core": (
            xr.apply_ufunc(spread, labelled, input_core_dims=[["time"]], dask="parallelized"),
            spreads,
        ),
        "apply_ufunc, allowed": (
            xr.apply_ufunc(spread, labelled, input_core_dims=[["time"]], dask="allowed"),
            spreads,
        ),
    }


def check_graphs(kernels, scheduler):
    for name, (lazy, wanted) in graphs(*kernels).items():
        assert dask.is_dask_collection(lazy), name
        assert lazy.dtype == wanted.dtype, name
        found = np.asarray(lazy.compute(scheduler=scheduler))
        np.testing.assert_array_equal(found, wanted, name, strict=True)


@pytest.mark.parametrize("language", ["c", "numba"])
def test_dasks_functions_take_kernels_on_threads(language):
    check_graphs(kernels_in(language), "threads")


def test_probes_get_the_results_types_for_any_structure():
    def summary(x, scale=2):
        return (x * scale).astype(np.int16), np.float32(x[2]), "text", [x, x[1:]]

    kernel, seen = kc.kernel(summary), []

    def first(block):
        seen.append(kernel(block))
        return seen[-1][0]

    assert da.ones(6, chunks=3).map_blocks(first).dtype == np.int16
    assert [type(member) for member in seen[-1]] == [np.ndarray, np.float32, str, list]


def test_real_blocks_that_look_like_probes_are_run():
    plus = kc.compile("double plus(double x) { return x + 1; }")
    assert plus(np.zeros(1)) == 1
    assert da.zeros(2, chunks=1).map_blocks(plus).compute(scheduler="sync").tolist() == [1, 1]


GUFUNC = """
import pickle, sys
import dask.array as da, numba, numpy as np
from dask.distributed import Client
import kernelcast as kc

@kc.kernel
@numba.guvectorize(["(float64[:], float64[:])"], "(n)->()", cache={cache})
def total(x, out):
    out[0] = x.sum() + {added}

x = da.arange(12.0).reshape(4, 3).rechunk((2, -1))
if __name__ == "__main__":
"""


@pytest.fixture
def run_script(tmp_path):
    def run(main, *arguments, added=0, cache=False):
        script = tmp_path / "program.py"
        body = textwrap.indent(textwrap.dedent(main), "    ")
        script.write_text(GUFUNC.format(added=added, cache=cache) + body)
        return printed_by(script, *arguments)

    return run


def printed_by(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_gufunc_from_main_runs_on_a_dask_array(dask_client, run_script, written):  # noqa: F811
    main = """
        with Client(sys.argv[1]):
            for _ in range(3):
                print(total(x).compute().tolist())
        print(total.id)
    """
    *results, kernel_id = run_script(main, dask_client.scheduler.address, added=100)
    assert results == ["[103.0, 112.0, 121.0, 130.0]"] * 3
    assert written(".native", kernel_id) == 1


def test_the_lazy_result_pickles_and_has_one_name_in_every_process(
    run_script, run_python, tmp_path
):
    main = """
        lazy = total(x)
        open(sys.argv[1], "wb").write(pickle.dumps(lazy))
        print(lazy.name)
    """
    stored = tmp_path / "lazy.pickle"
    assert run_script(main, stored) == run_script(main, stored)
    assert pickle.loads(stored.read_bytes()).chunks == ((2, 2),)
    reader = """
        import pickle, sys
        sys.modules["numba"] = None
        print(pickle.load(open(sys.argv[1], "rb")).compute().tolist())
    """
    empty_cache = tmp_path / "cache"
    assert run_python(reader, stored, KERNELCAST_CACHE_DIR=empty_cache) == "[3.0, 12.0, 21.0, 30.0]"


def test_submitting_a_cached_gufunc_leaves_the_workers_alive(dask_client, run_script):  # noqa: F811
    main = """
        with Client(sys.argv[1]) as client:
            for length in range(1, 5):
                print(client.submit(total, np.ones(length)).result())
    """
    workers = dask_client.run(lambda dask_worker: dask_worker.id)
    assert run_script(main, dask_client.scheduler.address, cache=True) == [
        "1.0",
        "2.0",
        "3.0",
        "4.0",
    ]
    assert dask_client.run(lambda dask_worker: dask_worker.id) == workers


@pytest.fixture(scope="module", params=["without the plugin", "with the plugin"])
def cluster(request, dask_client):  # noqa: F811
    """The plugin stays, so the tests that use this come last."""
    if request.param == "with the plugin":
        kernelcast.dask.install(dask_client)
    return dask_client


@pytest.mark.parametrize("language", ["c", "numba"])
def test_dasks_functions_take_kernels_on_a_cluster(cluster, language):
    check_graphs(kernels_in(language), cluster)


def test_the_example_finds_larger_falls_at_higher_volatility():
    falls = [float(re.search(r"fall ([\d.]+)%", line)[1]) for line in printed_by(EXAMPLE)]
    # A random walk's expected fall is sqrt(pi / 2) times its deviation, a little less in steps.
    in_logs = np.sqrt(np.pi / 2 * 250) * np.array([0.005, 0.01, 0.02])
    np.testing.assert_allclose(falls, 100 * (1 - np.exp(-in_logs)), rtol=0.1)
