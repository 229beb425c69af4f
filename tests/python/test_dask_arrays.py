"""Calling a kernel on Dask's collections: the graph that it gives, and what it refuses."""

import pickle
import platform
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numba
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import kernelcast as kc

SOURCE = r"""
#include <stdlib.h>
#include <string.h>
typedef struct { double low, high; } Range;
double total(const double *x, size_t n) { double s = 0; while (n) s += x[--n]; return s; }
void diff(const double *x, size_t n, double *y) {
  for (size_t i = 1; i < n; ++i) y[i - 1] = x[i] - x[i - 1];
}
void matmul(size_t m, size_t k, size_t n, const double a[m][k], const double b[k][n],
            double c[m][n]) {
  for (size_t i = 0; i < m; ++i)
    for (size_t j = 0; j < n; ++j)
      for (size_t l = 0; l < k; ++l) c[i][j] += a[i][l] * b[l][j];
}
int head(const double *x, size_t n, const char *sign, int count, double *y, Range *ends) {
  for (int i = 0; i < count; ++i) y[i] = strcmp(sign, "-") ? x[i] : -x[i];
  *ends = (Range){x[0], x[n - 1]};
  return n;
}
void saxpy(float a, const float *x, float *y, size_t n) { while (n--) y[n] += a * x[n]; }
double clamp(double x, Range r) { return x < r.low ? r.low : x > r.high ? r.high : x; }
int above(const double *x, size_t n, double least, double *y) {
  int found = 0;
  for (size_t i = 0; i < n; ++i) if (x[i] > least) y[found++] = x[i];
  return found;
}
const char *sign(double x) { return x < 0 ? "-" : "+"; }
double apply(double (*f)(double), double x) { return f(x); }
"""
SHAPES = {
    "total": "x[n]",
    "diff": "x[n] out y[n-1]",
    "matmul": "out c",
    "head": "x[n] out y[count] out ends[]",
    "saxpy": "x[n] inout y[n]",
    "above": "x[n] out y[n]:return",
}
RANGE = np.dtype([("low", "f8"), ("high", "f8")])
DATA = np.random.default_rng(1).random((6, 4, 5))


def c_kernel(entry):
    return kc.compile(SOURCE, entry=entry, shapes=SHAPES.get(entry, ""))


@kc.kernel
@numba.vectorize
def scaled(x, factor):
    return x * factor


@kc.kernel
@numba.guvectorize(["(f8[:], f8, f8[:], i4[:])"], "(n),()->(n),()")
def shifted(x, by, moved, count):
    moved[:] = x + by
    count[0] = len(x)


@kc.kernel
def plain(x):
    return x.sum()


@pytest.fixture(autouse=True)
def computing_fails():
    """Only `computed` may compute."""

    def refuse(*args, **kwargs):
        pytest.fail("something was computed")

    with dask.config.set(scheduler=refuse):
        yield


def computed(lazy):
    return pickle.loads(pickle.dumps(lazy)).compute(scheduler="threads")


def in_memory(value):
    return computed(value) if dask.is_dask_collection(value) else value


def check(kernel, *args, **kwargs):
    """The lazy call is true to the plain one, in each block too. Gives its results' chunks."""
    lazy = kernel(*args, **kwargs)
    wanted = kernel(*map(in_memory, args), **{k: in_memory(v) for k, v in kwargs.items()})
    pairs = list(zip(lazy, wanted, strict=True)) if type(wanted) is tuple else [(lazy, wanted)]
    for array, expected in pairs:
        assert isinstance(array, da.Array)
        assert array.shape == np.shape(expected)
        assert array.dtype == getattr(expected, "dtype", array.dtype)
        np.testing.assert_array_equal(computed(array), expected)
        for index in np.ndindex(array.numblocks):
            block = computed(array.blocks[index] if index else array)
            shape = tuple(chunks[i] for chunks, i in zip(array.chunks, index, strict=True))
            assert (block.shape, block.dtype) == (shape, array.dtype)
    return [array.chunks for array, _ in pairs]


@pytest.fixture
def x():
    return da.from_array(DATA, chunks=(4, 3, -1))


def test_a_ufunc_keeps_the_chunks_and_follows_numpys_dtypes(x):
    assert check(scaled, x.astype("f4"), np.float32(2)) == [x.chunks]
    assert check(kc.kernel(np.hypot), x.astype("f4"), 2.0) == [x.chunks]


def test_operands_broadcast_whatever_their_chunks(x):
    other = da.from_array(DATA[:, :1], chunks=(3, 1, 2))
    assert check(scaled, x, other) == [((3, 1, 2), (3, 1), (2, 2, 1))]
    assert check(scaled, DATA[0], factor=x) == [x.chunks]
    check(scaled, x, x.max())
    check(scaled, x.max(), 2.0)
    check(scaled, x[:0], 2.0)


def test_a_gufunc_gives_an_array_for_each_output(x):
    assert check(shifted, x, DATA[0, :, 0]) == [x.chunks, x.chunks[:2]]
    assert check(shifted, x[0, 0], 1) == [((5,),), ()]


def test_a_c_kernels_dimensions_are_filled_in_and_computed(x):
    assert check(c_kernel("total"), x) == [x.chunks[:2]]
    assert check(c_kernel("total"), x[0, 0]) == [()]
    assert check(c_kernel("diff"), x + 1) == [(*x.chunks[:2], (4,))]
    assert check(c_kernel("matmul"), x.rechunk({1: -1}), DATA[0].T) == [((4, 2), (4,), (4,))]


def test_strings_keywords_and_structs_pass_through_a_c_kernel(x):
    loop = x.chunks[:2]
    assert check(c_kernel("head"), x, count=3, sign="-") == [loop, (*loop, (3,)), loop]
    clamp = c_kernel("clamp")
    ranges = np.array([(0.1 * i, 0.6) for i in range(5)], RANGE)
    check(clamp, x, {"high": 0.6, "low": 0.3})
    check(clamp, x, [{"high": 0.6, "low": 0.1 * i} for i in range(5)])
    check(clamp, 0.25, da.from_array(ranges[["high", "low"]], chunks=2))


def test_an_inout_gives_a_copy_and_lists_convert_as_they_do_in_memory(x):
    y = x.astype("f4").persist(scheduler="threads")
    check(c_kernel("saxpy"), 2, [1, 2, 3, 4, 0.1], y)
    np.testing.assert_array_equal(computed(y), DATA.astype("f4"))


def test_a_function_argument_is_compiled_in(x):
    check(c_kernel("apply"), c_kernel("clamp").bind(r=(0.2, 0.4)), x)


def test_changing_an_argument_afterwards_leaves_the_graph_alone(x):
    row, number = np.ones(5), np.array(1.0)
    lazy = scaled(scaled(x, row), number)
    row[:] = number[...] = 7
    np.testing.assert_array_equal(computed(lazy), DATA)


def test_chunks_of_unknown_size_stay_unknown(x):
    rows = x[:, 0][x[:, 0, 0] > 0.4]
    lazy = c_kernel("diff")(rows)
    assert np.isnan(lazy.chunks[0]).all()
    np.testing.assert_array_equal(computed(lazy), np.diff(DATA[DATA[:, 0, 0] > 0.4, 0]))


def test_a_trimmed_output_has_an_unknown_length_and_needs_a_single_block(x):
    above = c_kernel("above")
    lazy = above(x[0, 0], 0.5)
    assert np.isnan(lazy.shape[0])
    np.testing.assert_array_equal(computed(lazy), DATA[0, 0][DATA[0, 0] > 0.5])
    with pytest.raises(kc.ArgumentError, match="above: a result's length isn't known"):
        above(x, 0.5)


def test_building_a_graph_compiles_no_native_code(x, written):
    kernel = kc.compile("double unseen(double x) { return x + 0.8125; }")
    lazy = kernel(x), x.map_blocks(kernel)
    assert written(".native", kernel.id) == 0
    np.testing.assert_array_equal(computed(lazy[0]), computed(lazy[1]))
    assert written(".native", kernel.id) == 1


def test_names_differ_exactly_when_the_calls_do(x):
    def twice(factor):
        return kc.compile(f"double f(double x, double y) {{ return {factor} * x / y; }}")

    def names():
        calls = [twice(2)(x, 0.0), twice(2)(x, -0.0), twice(3)(x, 0.0), twice(2)(0.0, x)]
        calls += [twice(2)(x, DATA), twice(2)(x, -DATA), twice(2).options(threads=2)(x, 0.0)]
        return [call.name for call in calls]

    assert names() == names()
    assert len(set(names())) == 7


def test_specialize_takes_a_dask_array_for_its_type(x):
    assert plain.specialize(x).id == plain.specialize(DATA).id


def test_xarrays_arrays_count_as_the_arrays_within_them(x):
    total = c_kernel("total")
    np.testing.assert_array_equal(computed(total(xr.DataArray(x))), total(xr.DataArray(DATA)))


@pytest.fixture
def table():
    return pd.DataFrame(DATA[:, 0, :2], columns=["a", "b"], index=range(10, 16))


def test_series_give_a_series_with_their_index(table):
    frame = dd.from_pandas(table, npartitions=3)
    lazy = frame.assign(c=scaled(frame.a, frame.b.repartition(npartitions=2)))
    assert lazy.c.dtype == np.float64
    pd.testing.assert_frame_equal(computed(lazy), table.assign(c=table.a * table.b))
    wanted = (table.a * table.b.max()).rename(None)
    pd.testing.assert_series_equal(computed(scaled(frame.a, frame.b.max())), wanted)
    with pytest.raises(ValueError, match="different indexes"):
        computed(scaled(frame.a, frame.b[frame.b > table.b.min()]))


def test_an_index_counts_as_a_series(table):
    frame = dd.from_pandas(table, npartitions=3)
    pd.testing.assert_series_equal(computed(scaled(frame.index, 2)), table.index.to_series() * 2)
    assert computed(scaled(frame.a, frame.index)).equals(table.a * table.index)


def test_calls_pickled_in_the_first_format_still_load():
    # Never make it again: it stands for the graphs that users have kept.
    sample = Path(__file__).parent / "samples" / "lazy-calls-1.pickle"
    on_block, on_partition = pickle.loads(sample.read_bytes())
    restore, (version, *fields) = on_block.__reduce__()
    with pytest.raises(kc.ArgumentError, match="upgrade Kernelcast"):
        restore(version + 1, *fields)
    if platform.machine() == "x86_64":
        np.testing.assert_array_equal(on_block(np.arange(2.0)), np.float32([5, 4]), strict=True)
        wanted = pd.DataFrame({0: np.float32([4, 3])}, [7, 8])
        pd.testing.assert_frame_equal(on_partition(pd.Series([1.0, 2.0], [7, 8])), wanted)


def test_a_data_frames_rows_are_a_gufuncs_arguments(table):
    frame, total = dd.from_pandas(table, npartitions=3), c_kernel("total")
    np.testing.assert_array_equal(computed(total(frame)), table.a + table.b)
    assert computed(total(frame.a.repartition(npartitions=1))) == total(table.a)
    assert computed(scaled(frame.a.max(), 2.0)) == 2 * table.a.max()
    with pytest.raises(kc.ArgumentError, match=r"in 3 chunks; join them with repartition"):
        total(frame.a)


REFUSED = {
    r"axis 2 of argument x whole, .* 3 chunks; .* rechunk\(\{2: -1\}\)": lambda x: c_kernel(
        "total"
    )(x.rechunk(2)),
    r"argument x is complex128\[6,4,5\], but": lambda x: c_kernel("total")(x.astype(complex)),
    r"argument a is float64\[5\], but": lambda x: c_kernel("matmul")(x[0, 0], DATA),
    "argument b has an axis of length 4 where 5": lambda x: c_kernel("matmul")(DATA, x),
    "output y would have a length of -1": lambda x: c_kernel("diff")(x[..., :0]),
    "argument count is": lambda x: c_kernel("head")(x, "-", 2**40),
    "length isn't known": lambda x: c_kernel("head")(x, "-", [1, 1, 1, 1]),
    r"don't broadcast: x has \(6, 4, 5\), factor has \(3,\)": lambda x: scaled(x, np.ones(3)),
    "argument x has the dtype float16": lambda x: scaled(x.astype("f2"), 1),
    "only numbers, structs and arrays": lambda x: c_kernel("sign")(x),
    "lazy call can't fill": lambda x: scaled(x, 2.0, out=np.empty(x.shape)),
    "can't fill the outputs": lambda x: scaled(DATA, 2.0, out=x),
    "plain: it is no ufunc or gufunc.* map_blocks": lambda x: plain(x),
    "takes its arrays whole": lambda x: plain.specialize(DATA)(x),
    "type of a lazy Delayed": lambda x: scaled(dask.delayed(abs)(1), 2.0),
    "holds a Dask collection": lambda x: scaled([[x.sum(), 1.0]], 2.0),
    "argument x holds a Dask collection": lambda x: plain([x, x]),
    "argument x is a Dask collection": lambda x: plain((x, 1)),
    "argument x .*(Dask collection|Array)": lambda x: c_kernel("total")([x[0, 0], x[0, 1]]),
    "is a Dask collection.* compute it first": lambda x: c_kernel("total").bind(x=x[0, 0]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cant_stay_lazy_is_refused_and_not_computed(x, message):
    with pytest.raises(kc.ArgumentError, match=message):
        REFUSED[message](x)


def test_a_kernelcast_client_computes_no_dask_array(x, client):
    total = c_kernel("total")
    for use in (client.submit, client.map, lambda _, value: client.put(value)):
        with pytest.raises(kc.ArgumentError, match="is a Dask collection"):
            use(total, x)


def test_ordinary_calls_import_no_dask(run_python):
    code = """
        import sys, numpy as np, kernelcast as kc
        class Numbers(np.ndarray): pass
        twice = kc.compile("double twice(double x) { return 2 * x; }")
        print(twice(np.ones(1).view(Numbers)), twice(np.zeros(0)), "dask" in sys.modules)
    """
    assert run_python(code) == "[2.] [] False"
