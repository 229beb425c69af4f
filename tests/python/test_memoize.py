"""Memoized tasks and calls. The kernel counts its runs in a file."""

import os
import pickle
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kernelcast as kc

SOURCE = """
#include <cstdio>
#include <span>
#include <stdexcept>
#include <vector>
#include <unistd.h>
std::vector<double> repeat(const char *log, std::span<const double> x, long n) {
  FILE *file = fopen(log, "a"); fputc('.', file); fclose(file);
  usleep(20000);
  if (n < 0) throw std::runtime_error("negative");
  return std::vector<double>(n, x[0]);
}
"""


@pytest.fixture(scope="module")
def repeat():
    return kc.compile(SOURCE, language="cpp").options(memoize=True)


@pytest.fixture
def log(tmp_path):
    return str(tmp_path / "runs")


def runs(log):
    with open(log) as file:
        return len(file.read())


def test_an_identical_task_is_answered_without_running(client, repeat, log):
    before = client.status()["memoized"]
    first = client.submit(repeat, log, [1.0], 2)
    assert not first.timing.memoized
    again = client.submit(repeat, log, client.put(np.ones(1)), 2)
    assert again.result().tolist() == [1.0, 1.0]
    assert again.timing.memoized
    assert runs(log) == 1
    assert client.status()["memoized"] == before + 1
    assert not client.submit(repeat, log, [2.0], 2).timing.memoized
    assert not client.submit(repeat.options(memoize=False), log, [1.0], 2).timing.memoized


@pytest.mark.parametrize("size", [0, 3, 100_000])
def test_calls_in_this_process_and_tasks_share_their_results(client, repeat, log, size):
    assert np.array_equal(
        repeat(log, [1.0], size), client.submit(repeat, log, [1.0], size).result()
    )
    assert np.array_equal(
        client.submit(repeat, log, [2.0], size).result(), repeat(log, [2.0], size)
    )
    assert runs(log) == 2


def test_a_hit_is_mapped_and_changing_it_changes_no_other(repeat, log, cache_dir):
    repeat(log, [1.0], 1 << 20)[:] = 5
    hit = repeat(log, [1.0], 1 << 20)
    with open("/proc/self/maps") as maps:
        spans = [line.split()[0].split("-") for line in maps if str(cache_dir) in line]
    assert any(int(start, 16) <= hit.ctypes.data < int(end, 16) for start, end in spans)
    hit[:] = 7
    assert (repeat(log, [1.0], 1 << 20) == 1).all()
    assert runs(log) == 1


def test_threads_that_make_the_same_call_run_it_once(repeat, log):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: repeat(log, [1.0], 20_000), range(8)))
    results[0][:] = 0
    assert all((each == 1).all() for each in results[1:])
    assert runs(log) == 1


def test_errors_are_never_kept(client, repeat, log):
    for _ in range(2):
        with pytest.raises(kc.KernelError, match=r"repeat: .*negative"):
            repeat(log, [1.0], -1)
        assert isinstance(client.submit(repeat, log, [1.0], -1).exception(), kc.KernelError)
    assert runs(log) == 4


def test_the_option_is_pickled_and_results_outlive_the_process(repeat, log, run_python, tmp_path):
    (tmp_path / "kernel").write_bytes(pickle.dumps(repeat))
    code = "import pickle, sys; print(pickle.load(open('kernel', 'rb'))(sys.argv[1], [4.0], 1))"
    assert run_python(code, log) == "[4.]"
    assert repeat(log, [4.0], 1).tolist() == [4.0]
    assert runs(log) == 1


def test_a_python_kernel_s_structure_and_a_broadcast_survive():
    pair = kc.kernel(lambda x: (x + 1, [x, x], "s")).options(memoize=True)
    assert pair(1) == pair(1) == (2, [1, 1], "s")
    twice = kc.compile("int twice(int x) { return 2 * x; }").options(memoize=True)
    for _ in range(2):
        assert twice([[1, 2]]).tolist() == [[2, 4]]
        assert twice([1, 2]).tolist() == [2, 4]


def test_the_option_is_a_bool(repeat):
    assert "memoize=True" in repr(repeat)
    with pytest.raises(kc.ArgumentError, match="repeat: memoize is 1, but must be True or False"):
        repeat.options(memoize=1)


def build_library(path, number):
    fresh = path.with_suffix(".new")
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", fresh]
    subprocess.run(command, input=f"int base(void) {{ return {number}; }}", text=True, check=True)
    return fresh


LINKED = "int base(void); int linked(int x) { return base() + x + %d; }"
CALL_LINKED = """
    import os, sys, kernelcast as kc
    linked = kc.compile(sys.argv[1], libraries=sys.argv[2]).options(memoize=True)
    linked(0)
    if sys.argv[3:]:
        os.replace(sys.argv[3], sys.argv[2])
    print(linked(1))
"""


def test_what_a_replaced_library_computes_is_not_kept_for_its_successor(run_python, tmp_path):
    library = tmp_path / "libbase.so"
    os.replace(build_library(library, 100), library)
    assert kc.compile(LINKED % 0, libraries=str(library))(0) == 100
    os.replace(build_library(library, 200), library)
    later = kc.compile(LINKED % 10, libraries=str(library)).options(memoize=True)
    with pytest.warns(RuntimeWarning, match="linked: not memoized"):
        assert later(1) == 111
    assert run_python(CALL_LINKED, LINKED % 10, library) == "211"


def test_a_library_that_is_replaced_after_a_hit_does_not_compute_for_the_old_one(
    run_python, tmp_path
):
    library = tmp_path / "libbase.so"
    os.replace(build_library(library, 100), library)
    run_python(CALL_LINKED.replace("linked(1)", ""), LINKED % 20, library)
    assert run_python(CALL_LINKED, LINKED % 20, library, build_library(library, 200)) == "121"


def test_a_new_runner_s_replaced_library_does_not_compute_for_the_old_one(tmp_path):
    library = tmp_path / "libbase.so"
    os.replace(build_library(library, 100), library)
    linked = kc.compile(LINKED % 30, libraries=str(library)).options(memoize=True)
    crash = kc.compile("void crash(void) { __builtin_trap(); }")
    with kc.Client(workers=1, slots=1) as client:
        assert client.submit(linked, 0).result() == 130
        os.replace(build_library(library, 200), library)
        assert isinstance(client.submit(crash).exception(), kc.KernelCrashed)
        assert client.submit(linked, 1).result() == 231
    os.replace(build_library(library, 100), library)
    with kc.Client(workers=1, slots=1) as client:
        assert client.submit(linked, 1).result() == 131
        again = client.submit(linked, 0)
        assert (again.result(), again.timing.memoized) == (130, True)


@pytest.mark.parametrize("options", [{"libraries": "m"}, {"openmp": True}, {"fast_math": True}])
def test_a_kernel_with_the_system_s_libraries_is_memoized(options, log):
    kernel = kc.compile(SOURCE, language="cpp", **options).options(memoize=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert kernel(log, [1.0], 1) == kernel(log, [1.0], 1) == [1.0]
    assert runs(log) == 1
