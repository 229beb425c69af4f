"""Kernels in plain pickles."""

import copy
import pathlib
import pickle
import platform

import numpy as np
import pytest

import kernelcast as kc

SAMPLES = pathlib.Path(__file__).parent / "samples"

CALL = """
    import pickle, sys
    import numpy as np
    kernel = pickle.loads(open(sys.argv[1], "rb").read())
    print(kernel, kernel.__doc__, kernel(*eval(sys.argv[2])), "numba" in sys.modules, sep="|")
"""


@pytest.fixture
def elsewhere(run_python, tmp_path):
    """Calls a kernel in a new process: its repr, docstring and result, and if Numba was needed."""

    def call(kernel, arguments, **environment):
        path = tmp_path / "kernel.pickle"
        path.write_bytes(kernel if isinstance(kernel, bytes) else pickle.dumps(kernel))
        return run_python(CALL, path, arguments, **environment).split("|")

    return call


@pytest.fixture(scope="module")
def twice():
    return kc.compile("int twice(int x) { return 2 * x; }")


def test_a_compiled_kernel_works_in_a_process_with_an_empty_cache(twice, elsewhere, tmp_path):
    tuned = twice.options(timeout=2, threads=1)
    seen = elsewhere(tuned, "[4]", KERNELCAST_CACHE_DIR=tmp_path / "empty")
    assert seen == [repr(tuned), "None", "8", "False"]


def test_unpickling_compiles_nothing_that_the_cache_has(twice, elsewhere, cache_dir):
    def entries():
        return {path: path.stat().st_ino for path in cache_dir.rglob(f"{twice.id}*")}

    twice(1)
    before = entries()
    assert elsewhere(twice, "[4]")[2] == "8"
    assert entries() == before != {}


def test_a_python_kernel_brings_what_it_has_compiled_and_can_compile_more(elsewhere, tmp_path):
    scale = 3

    @kc.kernel
    def scaled(x):
        """Scales."""
        return x * scale, x

    assert scaled(1) == (3, 1)
    empty = {"KERNELCAST_CACHE_DIR": tmp_path / "empty"}
    assert elsewhere(scaled, "[2]", **empty) == [repr(scaled), "Scales.", "(6, 2)", "False"]
    assert elsewhere(scaled, "[0.5]", **empty)[2:] == ["(1.5, 0.5)", "True"]
    assert elsewhere(scaled.specialize(1), "[2]")[2:] == ["(6, 2)", "False"]


def test_a_kernel_with_a_function_compiled_in_pickles(elsewhere):
    apply = kc.compile("double apply(double (*f)(double), double x) { return f(x); }")
    assert elsewhere(apply.bind(f=lambda x: -x), "[2]")[2:] == ["-2.0", "False"]
    narrowed = apply.specialize(lambda x: -x, 1.0)
    assert elsewhere(narrowed, "[lambda x: -x, 2]")[2] == "-2.0"


def test_a_pickle_is_parsed_once_and_its_options_stay_its_own(twice):
    plain, tuned = pickle.dumps(twice), pickle.dumps(twice.options(retries=1))
    assert repr(pickle.loads(tuned)) == repr(twice.options(retries=1))
    assert repr(pickle.loads(plain)) == repr(copy.deepcopy(twice)) == repr(twice)
    assert pickle.loads(plain)._code is pickle.loads(tuned)._code


def test_equal_kernels_pickle_alike_and_other_names_do_not(twice):
    assert pickle.dumps(kc.compile("int twice(int x) { return 2 * x; }")) == pickle.dumps(twice)
    renamed = pickle.loads(pickle.dumps(kc.compile("int other(int y) { return 2 * y; }")))
    assert (renamed.id, renamed.__name__, renamed(y=1)) == (twice.id, "other", 2)


def test_a_damaged_or_newer_pickle_is_refused(twice):
    restore, (version, options, token, *rest) = twice.__reduce__()
    with pytest.raises(kc.ArgumentError, match="damaged"):
        restore(version, options, token[::-1], *rest)
    with pytest.raises(kc.ArgumentError, match="upgrade Kernelcast"):
        restore(version + 1)


# Never make these again: they stand for the pickles that users have kept.
@pytest.mark.parametrize("name", ["compiled", "python", "specialized"])
def test_a_pickle_of_the_first_format_still_loads(name):
    kernel = pickle.loads((SAMPLES / f"{name}-1.pickle").read_bytes())
    assert kernel.__name__ == "total"
    assert repr(kernel).endswith("retries=2, timeout=5.0>")
    if platform.machine() == "x86_64":
        assert kernel(np.arange(4.0)) == 6
    else:
        with pytest.raises(kc.CompileError, match="x86_64"):
            kernel(np.arange(4.0))
