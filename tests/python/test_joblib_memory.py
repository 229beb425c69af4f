"""Kernels under joblib's own backends, and under `joblib.Memory`."""

import pickle
import platform
from pathlib import Path

import joblib
import numpy as np
import pytest
from cache_watch import entries_written

import kernelcast as kc


def test_joblibs_own_backends_run_kernels_and_compile_once(run_python, cache_dir):
    # Unless it is set, loky sets NUMBA_NUM_THREADS for its workers, whose entries then differ.
    with entries_written(cache_dir) as written:
        run_python(
            """
            import numpy as np
            from joblib import Parallel, delayed
            import kernelcast as kc

            @kc.kernel
            def total(x):
                return x.sum() + 31

            plus = kc.compile("long plus(long x) { return x + 32; }")
            large = np.ones(1 << 18)  # joblib maps it, read-only.
            calls = [delayed(total)(large), delayed(plus)(1)] * 4
            for backend in ("loky", "multiprocessing", "threading"):
                assert Parallel(2, backend=backend)(calls) == [large.size + 31, 33] * 4
        """,
            NUMBA_NUM_THREADS=1,
        )
        assert (written(".python"), written(".native")) == (1, 2)


PROGRAM = """
    import sys, joblib, numpy as np
    import kernelcast as kc

    memory = joblib.Memory("memory", verbose=0)
    rate = int(sys.argv[1])

    @kc.kernel
    def scaled(x):
        return x * rate

    @memory.cache
    def apply(kernels, x):
        return kernels["f"](x)

    if sys.argv[2] == "used":
        scaled(1.5)
    for kernel in (scaled, kc.compile(f"long scaled(long x) {{ return x * {rate}; }}")):
        for function, args in ((memory.cache(kernel), (5,)), (apply, ({"f": kernel}, 5))):
            print(function.check_call_in_cache(*args), function(*args))
"""


def test_other_processes_hit_until_the_code_changes(run_python):
    assert run_python(PROGRAM, 2, "new").splitlines() == ["False 10"] * 4
    assert run_python(PROGRAM, 3, "new").splitlines() == ["False 15"] * 4
    assert run_python(PROGRAM, 2, "used").splitlines() == ["True 10"] * 4


@pytest.fixture
def memory(tmp_path):
    return joblib.Memory(tmp_path, verbose=0)


def test_a_hash_outlasts_new_types_and_pickles_stay_whole():
    plus = kc.kernel(lambda x: x + 33)
    before = joblib.hash(plus)
    assert plus(1) == 34
    loaded = pickle.loads(pickle.dumps(plus, protocol=3))
    assert loaded(1) == 34
    assert joblib.hash(plus) == joblib.hash(loaded) == before
    assert joblib.hash(kc.kernel(lambda x: x + 34)) != before
    assert pickle.loads(pickle._dumps(plus, protocol=3))(1) == 34


@pytest.mark.parametrize(
    "make",
    [
        lambda: kc.compile("long times(long x, long by) { return x * by; }"),
        lambda: kc.kernel(lambda x, by: x * by),
    ],
)
def test_kernels_of_one_name_keep_their_own_results(memory, make):
    double, triple = (memory.cache(make().bind(by=by)) for by in (2, 3))
    assert [double(5), triple(5), double(5), triple(5)] == [10, 15, 10, 15]
    assert double.check_call_in_cache(5)
    assert triple.check_call_in_cache(5)


def test_wrapping_is_no_first_use_but_a_hit_is(memory):
    def scaled(x):
        return x * rate

    rate = 0
    first, second, third = (memory.cache(kc.kernel(scaled)) for _ in range(3))
    rate = 2
    assert first(5) == 10
    assert third(5) == 10
    rate = 3
    assert third(6) == 12
    assert [second(5), first(5), second(6)] == [15, 10, 18]


def test_a_forced_call_is_kept_under_the_values_that_it_ran_with(memory):
    def scaled(x):
        return x * rate

    rate = 2
    early, late = (memory.cache(kc.kernel(scaled)) for _ in range(2))
    assert early(100) == 200
    rate = 3
    assert late.call(100)[0] == 300
    assert late(100) == 300
    assert early(100) == 200


def test_a_helper_may_be_defined_after_the_wrapping(memory, monkeypatch):
    @memory.cache
    @kc.kernel
    def outer(x):
        return later(x)  # noqa: F821

    monkeypatch.setitem(globals(), "later", lambda x: x + 35)
    assert outer(np.int64(1)) == 36


def test_a_wrapped_kernel_pickles(memory):
    cached = memory.cache(kc.compile("long less(long x) { return x - 1; }"))
    assert cached(3) == 2
    loaded = pickle.loads(pickle.dumps(cached))
    assert loaded.check_call_in_cache(3)
    assert loaded(4) == 3


def test_a_stored_pickle_of_a_wrapped_kernel_still_loads(tmp_path, monkeypatch):
    # Never make it again: it stands for the pickles that users have kept.
    sample = Path(__file__).parent / "samples" / "memorized-1.pickle"
    monkeypatch.chdir(tmp_path)  # Its Memory is in the folder "memory".
    cached, numbers = pickle.loads(sample.read_bytes()), np.arange(4.0)
    assert cached.func_id == joblib.Memory("memory", verbose=0).cache(cached.func).func_id
    if platform.machine() == "x86_64":
        assert not cached.check_call_in_cache(numbers)
        assert cached(numbers) == 6
        assert cached.check_call_in_cache(numbers)
