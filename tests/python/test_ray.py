"""Kernels on Ray. Each test's body runs in one driver process, since Ray takes over its process."""

import contextlib
import multiprocessing
import os
import pickle
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from cache_watch import entries_written
from local_ray import local_ray

import kernelcast as kc

_running = contextlib.ExitStack()


def start_ray():
    os.environ["PYTHONPATH"] = os.pathsep.join(import_paths())  # Workers import this module.
    _running.enter_context(local_ray(2, 200 << 20))


def stop_ray():
    _running.close()


def import_paths():
    here = Path(__file__).parent
    return str(here), str(here.parents[1] / "benchmarks" / "python")


def run_body(pickled):
    import ray

    import kernelcast.ray

    try:
        pickle.loads(pickled)(ray, kernelcast.ray.remote)
    except pytest.fail.Exception as failure:
        raise AssertionError(str(failure)) from failure


@pytest.fixture(scope="module")
def driver(cache_dir):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        process.submit(start_ray).result()
        yield process
        process.submit(stop_ray).result()


def on_ray(body):
    def test(driver):
        driver.submit(run_body, cloudpickle.dumps(body)).result()

    return test


def watch_cache():
    return entries_written(Path(os.environ["KERNELCAST_CACHE_DIR"]))


def stored_functions(name):
    from ray.experimental.internal_kv import _internal_kv_get, _internal_kv_list

    keys = _internal_kv_list(b"RemoteFunction", namespace=b"fun")
    functions = [pickle.loads(_internal_kv_get(key, namespace=b"fun")) for key in keys]
    return [each["function"] for each in functions if each["function_name"].endswith(name)]


def in_both_workers(ray, task, *args):
    """Has two worker processes call `task` at the same moment."""

    @ray.remote
    def meet(folder):
        Path(folder, str(os.getpid())).touch()
        deadline = time.monotonic() + 120
        while len(os.listdir(folder)) < 2 and time.monotonic() < deadline:
            time.sleep(0.005)
        return task(*args)

    with tempfile.TemporaryDirectory() as folder:
        results = ray.get([meet.remote(folder), meet.remote(folder)])
        assert len(os.listdir(folder)) == 2
    return results


@on_ray
def test_a_c_kernel_takes_values_references_and_keywords(ray, remote):
    code = (
        "double scaled(const double *x, long n, double by) "
        "{ double s = 0; while (n--) s += x[n]; return s * by; }"
    )
    scaled = remote(kc.compile(code, shapes="x[n]"))
    x = np.arange(4.0)
    with watch_cache() as written:
        first = scaled.remote(x, 1)
        assert isinstance(first, ray.ObjectRef)
        others = [scaled.remote(ray.put(x), by=first), scaled.remote(by=2, x=[1, 2])]
        assert ray.get([first, *others]) == [6, 36, 6]
        assert ray.get([scaled.remote(x, i) for i in range(50)]) == [6 * i for i in range(50)]
        assert ray.get(scaled.remote(np.ones((3, 2)), 2)).tolist() == [4, 4, 4]
        assert written(".native") == 1
    assert len(stored_functions("scaled")) == 1


@on_ray
def test_the_driver_runs_numba_once_for_each_choice_of_types(ray, remote):
    @remote
    def weighed(x, weight=3):
        """Its docstring."""
        return x.sum() * weight + 11

    assert (weighed.__name__, weighed.__doc__) == ("weighed", "Its docstring.")
    with watch_cache() as written:
        tasks = [weighed.remote(np.ones(i)) for i in range(20)]
        assert written(".python") == 1
        tasks += [weighed.remote(np.arange(3), weight=i) for i in range(20)]
        assert ray.get(tasks) == [3 * i + 11 for i in range(20)] * 2
        assert (written(".python"), written(".native")) == (2, 2)
    assert len(stored_functions("weighed")) == 2


@on_ray
def test_workers_share_one_compilation_when_only_they_see_the_types(ray, remote):
    def busy_peak(x, f):
        return f(x.max()) + 12

    peak = remote(busy_peak)
    x = ray.put(np.arange(5.0))
    in_both_workers(ray, lambda: None)
    with watch_cache() as written:
        assert ray.get([peak.remote(x, lambda v: -v) for _ in range(20)]) == [8] * 20
        assert (written(".python"), written(".native")) == (1, 1)
    assert len(stored_functions("busy_peak")) == 1
    assert ray.get(peak.remote(x, f=kc.compile("double half(double v) { return v / 2; }"))) == 14


@on_ray
def test_numba_functions_work_bare_and_are_never_stale(ray, remote):
    import numba

    @numba.guvectorize(["(f8[:], f8[:])"], "(n)->()")
    def row_sum(x, out):
        out[0] = x.sum()

    rows = np.ones((2, 3))
    for argument in (rows, ray.put(rows)):
        assert ray.get(remote(row_sum).remote(argument)).tolist() == [3, 3]
    with pytest.raises(kc.ArgumentError, match="can't fill the caller's arrays"):
        remote(row_sum).remote(rows, out=np.zeros(2))

    offset = 1
    shifted = remote(numba.njit(lambda x: x + offset))
    assert ray.get([shifted.remote(1), shifted.remote(ray.put(1))]) == [2, 2]
    offset = 2
    assert ray.get([shifted.remote(1), shifted.remote(ray.put(1))]) == [3, 3]


@on_ray
def test_a_task_does_not_grow_with_its_kernel(ray, remote):
    from unittest import mock

    from ray._common import signature

    table = ",".join(map(str, np.random.default_rng(0).integers(1 << 60, size=20_000)))
    large = kc.compile(f"const long t[] = {{{table}}}; long look_up(long i) {{ return t[i]; }}")
    assert len(pickle.dumps(large)) > 100_000
    look_up, apply = remote(large), remote(lambda f, i: f(i))
    with mock.patch.object(signature, "flatten_args", wraps=signature.flatten_args) as sent:
        tasks = [look_up.remote(0), apply.remote(large, 0), apply.remote(large, ray.put(0))]
    assert ray.get(tasks) == [int(table.partition(",")[0])] * 3
    for call in sent.call_args_list:
        _, args, kwargs = call.args
        assert not kwargs
        assert all(each in (0, None) or isinstance(each, ray.ObjectRef) for each in args)
    assert sent.call_count == 3


@on_ray
def test_options_are_rays(ray, remote):
    @remote(num_returns=2, max_retries=0)
    def divided(a, b):
        return a // b, a % b

    assert ray.get(divided.remote(7, 2)) == [3, 1]
    assert ray.get(divided.options(num_returns=1, name="whole").remote(7, b=2)) == (3, 1)
    assert ray.get(remote()(lambda: 1).remote()) == 1
    with pytest.raises(ValueError, match="num_cpu"):
        remote(lambda: 1, num_cpu=1)
    with pytest.raises(ValueError, match="max_calls"):
        divided.options(max_calls=1)
    with pytest.raises(TypeError, match=r"divided\.remote\(\)"):
        divided(7, 2)

    one = kc.compile("int one(void) { return 1; }").options(threads=3)
    too_wide = remote(one).remote()
    assert ray.get(remote(one, num_cpus=1).remote()) == 1
    assert ray.wait([too_wide], timeout=0.1)[0] == []
    ray.cancel(too_wide)


@on_ray
def test_it_makes_nodes_of_a_dag(ray, remote):
    from ray.dag import InputNode

    add = remote(lambda a, b: a + b)
    with InputNode() as given:
        graph = add.options(name="last").bind(add.bind(given, 1), add.bind(2, 3))
    assert ray.get(graph.execute(10)) == 16


@on_ray
def test_other_tasks_can_submit_it_and_it_is_still_stored_once(ray, remote):
    tripled = remote(kc.compile("long tripled(long x) { return 3 * x; }"), num_cpus=0)

    @ray.remote
    def outer(inner, x):
        return ray.get(inner.remote(x))

    with watch_cache() as written:
        assert in_both_workers(ray, lambda: ray.get(tripled.remote(2))) == [6, 6]
        assert ray.get([outer.remote(tripled.options(name="inner"), 1), tripled.remote(3)]) == [
            3,
            9,
        ]
        assert written(".native") == 1
    assert len(stored_functions("tripled")) == 1


@on_ray
def test_an_array_in_the_object_store_is_read_in_place(ray, remote):
    code = """
        #include <stdio.h>
        /* 1 if the array is in memory that is shared between processes. */
        int is_shared(const double *x, long n) {
          unsigned long from, to, at = (unsigned long)x;
          char line[4096], mode[5];
          int shared = -1;
          FILE *maps = fopen("/proc/self/maps", "r");
          while (fgets(line, sizeof line, maps))
            if (sscanf(line, "%lx-%lx %4s", &from, &to, mode) == 3 && from <= at && at < to)
              shared = mode[3] == 's';
          fclose(maps);
          return shared;
        }"""
    is_shared = kc.compile(code, shapes="x[n]")
    address = kc.kernel(lambda x: x.ctypes.data)
    x = np.ones(1 << 18)
    stored = ray.put(x)
    assert is_shared(x) == 0
    assert ray.get([remote(is_shared).remote(stored), remote(is_shared).remote(x)]) == [1, 1]

    @ray.remote
    def compare(view):
        return view.flags.writeable, address(view) - view.ctypes.data

    assert ray.get(compare.remote(stored)) == (False, 0)


@on_ray
def test_an_array_in_the_object_store_is_never_written(ray, remote):
    def cleared(x):
        x[:] = 0
        return x

    code = "void clear(double *x, long n) { while (n--) x[n] = 0; }"
    stored = ray.put(np.ones(1 << 18))
    for clear in (cleared, kc.compile(code, shapes="inout x[n]")):
        assert not ray.get(remote(clear).remote(stored)).any()
        assert ray.get(stored).all()


@on_ray
def test_errors_keep_their_types(ray, remote):
    @remote
    def checked(x):
        if x < 0:
            raise ValueError("below zero")
        return x

    with pytest.raises(ValueError, match="below zero") as caught:
        ray.get(checked.remote(checked.remote(-1)))
    assert isinstance(caught.value, kc.KernelError)
    assert isinstance(caught.value, ray.exceptions.RayTaskError)
    with pytest.raises(kc.ArgumentError, match="checked"):
        checked.remote(1, 2)
    with pytest.raises(kc.ArgumentError, match="checked"):
        ray.get(checked.remote(ray.put({})))
    with pytest.raises(kc.CompileError):
        checked.remote("text")
    with pytest.raises(kc.CompileError):
        ray.get(checked.remote(ray.put("text")))
    for wrong in (dict, 3, checked):
        with pytest.raises(kc.ArgumentError):
            remote(wrong)


@on_ray
def test_a_crash_is_rays_to_report(ray, remote):
    crash = kc.compile("#include <unistd.h>\nvoid crash(void) { _exit(1); }")
    with pytest.raises(ray.exceptions.WorkerCrashedError):
        ray.get(remote(crash.options(retries=0)).remote())


@on_ray
def test_a_function_pointer_may_be_a_reference(ray, remote):
    at = remote(kc.compile("double at(double (*f)(double), double x) { return f(x); }"))
    third = kc.compile("double third(double x) { return x / 3; }")
    assert ray.get([at.remote(third, ray.put(6.0)), at.remote(ray.put(third), 9.0)]) == [2, 3]


@on_ray
def test_it_can_be_made_before_ray_starts_and_outlives_it(ray, remote):
    code = "long negated(long x) { return -x; }"
    before = remote(kc.compile(code))
    assert ray.get(before.remote(1)) == -1
    stop_ray()
    between = remote(kc.compile(code), max_retries=0).options(name="between")
    assert not ray.is_initialized()
    start_ray()
    with watch_cache() as written:
        assert ray.get([before.remote(2), between.remote(3)]) == [-2, -3]
        assert written(".native") == 0
