"""joblib's backend "kernelcast"."""

import functools
import itertools
import multiprocessing
import threading
from pathlib import Path

import joblib
import numba
import numpy as np
import pytest
from cache_watch import entries_written
from joblib import Parallel, delayed
from programs import has_ended
from waiting import wait_until

import kernelcast as kc
import kernelcast.joblib

GATE = """
    #include <stdio.h>
    #include <unistd.h>
    /* Writes its process ID to `note`, and returns once `gate` exists. */
    long wait_for(const char *gate, const char *note, long value) {
      FILE *file = fopen(note, "w");
      fprintf(file, "%d\\n", getpid());
      fclose(file);
      while (access(gate, F_OK)) usleep(1000);
      return value;
    }"""


@pytest.fixture
def configured(client):
    with joblib.parallel_config(backend="kernelcast", client=client):
        yield


@pytest.fixture(scope="module")
def twice():
    return kc.compile("long twice(long x) { return 2 * x; }")


class Gate:
    def __init__(self, folder):
        self.kernel = kc.compile(GATE)
        self.file, self.note = folder / "gate", folder / "note"

    def call(self, value):
        return delayed(self.kernel)(str(self.file), str(self.note), value)

    def process(self):
        wait_until(lambda: self.note.exists() and self.note.read_text().endswith("\n"))
        return Path("/proc", self.note.read_text().strip())


@pytest.fixture
def gate(tmp_path):
    made = Gate(tmp_path)
    yield made
    made.file.touch()


@pytest.mark.usefixtures("configured")
class TestCalls:
    @pytest.mark.parametrize("options", [{}, {"batch_size": 7}, {"pre_dispatch": "all"}])
    def test_results_come_in_order(self, twice, options):
        parallel = Parallel(**options)
        assert parallel(delayed(twice)(i) for i in range(3000)) == list(range(0, 6000, 2))
        assert parallel([]) == []

    def test_numba_functions_compile_once(self, cache_dir):
        @numba.njit
        def spread(x, scale=1.0):
            return scale * (x.max() - x.min()) + 21

        with entries_written(cache_dir) as written, Parallel() as parallel:
            for _ in range(2):
                calls = (delayed(spread)(np.arange(i + 1.0), scale=2.0) for i in range(40))
                assert parallel(calls) == [2 * i + 21 for i in range(40)]
            assert (written(".python"), written(".native")) == (1, 1)
        assert not spread.signatures

    def test_kinds_of_kernel_mix(self, twice):
        @numba.guvectorize(["(f8[:], f8[:])"], "(n)->(n)")
        def negated(x, out):
            out[:] = -x

        large, *rest = Parallel()(
            [
                delayed(negated)(np.ones(1 << 20)),
                delayed(numba.vectorize(lambda x: x + 1))(1),
                delayed(kc.kernel(lambda a, b: (b, a)))(1, b="b"),
                delayed(functools.partial(twice, x=1))(x=4),
            ]
        )
        assert (large.sum(), rest) == (-(1 << 20), [2, ("b", 1), 8])

    @pytest.mark.parametrize("n_jobs", [1, 2, -1])
    @pytest.mark.parametrize("other", [abs, np.negative, lambda x: x, functools.partial(abs), int])
    def test_any_other_callable_is_refused(self, twice, other, n_jobs):
        for good in (0, 100):
            calls = [delayed(twice)(1)] * good + [delayed(other)(1)]
            with pytest.raises(kc.ArgumentError, match="only kernels and Numba functions"):
                Parallel(n_jobs=n_jobs)(calls)

    def test_errors_keep_their_types_and_spare_the_next_call(self, twice):
        @kc.kernel
        def checked(x):
            if x == 50:
                raise ValueError("fifty")
            return x

        crash = kc.compile("#include <stdlib.h>\nvoid crash(void) { abort(); }")
        with Parallel() as parallel:
            with pytest.raises(ValueError, match="fifty") as caught:
                parallel(delayed(checked)(i) for i in itertools.count())
            assert isinstance(caught.value, kc.KernelError)
            with pytest.raises(kc.KernelCrashed):
                parallel([delayed(crash)()])
            with pytest.raises(kc.ArgumentError, match="twice"):
                parallel(delayed(twice)(x) for x in [*range(100), "text"])
            assert parallel([delayed(twice)(1)]) == [2]

    def test_a_generator_yields_before_the_rest_have_ended(self, twice, gate):
        results = Parallel(return_as="generator")([delayed(twice)(1), gate.call(5)])
        assert next(results) == 2
        gate.file.touch()
        assert list(results) == [5]

    def test_an_unordered_generator_yields_what_ends_first(self, twice, gate):
        results = Parallel(return_as="generator_unordered")([gate.call(5), delayed(twice)(1)])
        assert next(results) == 2
        gate.file.touch()
        assert list(results) == [5]

    def test_one_generator_can_feed_another(self, twice):
        first = Parallel(return_as="generator")(delayed(twice)(i) for i in range(200))
        assert Parallel()(delayed(twice)(i) for i in first) == list(range(0, 800, 4))

    def test_a_timeout_stops_the_native_code(self, gate):
        results = Parallel(timeout=0.05, return_as="generator")([gate.call(1)])
        process = gate.process()
        with pytest.raises(multiprocessing.TimeoutError):
            next(results)
        wait_until(lambda: not process.exists())

    def test_a_kernel_keeps_its_own_timeout(self, gate):
        gate.kernel = gate.kernel.options(timeout=0.05)
        with pytest.raises(kc.TaskTimeout):
            Parallel()([gate.call(1)])

    def test_closing_a_generator_stops_the_native_code(self, gate):
        results = Parallel(return_as="generator")([gate.call(1)])
        process = gate.process()
        with pytest.warns(UserWarning, match="cancelled"):
            results.close()
        wait_until(lambda: not process.exists())

    def test_a_failure_spares_another_parallel(self, gate):
        results = Parallel(return_as="generator")([gate.call(1)])
        with pytest.raises(kc.ArgumentError):
            Parallel()([delayed(abs)(1)])
        gate.file.touch()
        assert list(results) == [1]

    def test_no_thread_is_left(self, twice):
        assert Parallel()([delayed(twice)(1)]) == [2]
        wait_until(lambda: all(t.name != "kernelcast-joblib" for t in threading.enumerate()))


def test_the_cluster_is_the_one_named(cluster_file, client, twice, monkeypatch):
    def done():
        with kc.Client(cluster_file) as watcher:
            return watcher.status()["tasks"]["done"]

    calls = [delayed(twice)(1)]
    with joblib.parallel_config(backend="kernelcast", cluster_file=cluster_file):
        assert Parallel(n_jobs=1)(calls) == [2]
    assert Parallel(backend="kernelcast", cluster_file=cluster_file)(calls) == [2]
    monkeypatch.setenv("KERNELCAST_CLUSTER", str(cluster_file))
    assert Parallel(backend="kernelcast")(calls) == [2]
    assert Parallel(backend="kernelcast", client=client)(calls) == [2]
    assert done() == 3
    kernelcast.joblib._shared.pop(str(cluster_file)).close()


def test_closing_the_client_ends_the_call(twice):
    with kc.Client(workers=1, slots=1) as own:

        def calls():
            for i in itertools.count():
                if i == 50:
                    own.close()
                yield delayed(twice)(i)

        with pytest.raises((kc.Cancelled, kc.ClusterError)):
            Parallel(backend="kernelcast", client=own)(calls())


def test_wrong_settings_are_refused(client, tmp_path):
    with pytest.raises(kc.ArgumentError, match=r"must be a kernelcast\.Client"):
        joblib.parallel_config(backend="kernelcast", client="cluster.json")
    with pytest.raises(kc.ArgumentError, match="not both"):
        joblib.parallel_config(backend="kernelcast", client=client, cluster_file="cluster.json")
    with pytest.raises(kc.Error, match=r"absent\.json"):
        Parallel(backend="kernelcast", cluster_file=tmp_path / "absent.json")([])
    with pytest.raises(ValueError, match="n_jobs == 0"):
        Parallel(0, backend="kernelcast", client=client)([])


def test_an_embedded_cluster_is_reused_and_goes_with_the_process(run_python):
    printed = run_python("""
        import os, psutil
        from joblib import Parallel, delayed
        import kernelcast as kc, kernelcast.joblib

        pid = kc.compile("#include <unistd.h>\\nint pid(void) { return getpid(); }")

        def worker():
            (runner,) = Parallel(backend="kernelcast")([delayed(pid)()])
            return psutil.Process(runner).ppid()

        first = worker()
        if (child := os.fork()) == 0:
            os._exit(worker() == first)
        assert os.waitpid(child, 0)[1] == 0
        assert worker() == first != os.getppid()
        unread = Parallel(backend="kernelcast", return_as="generator")([delayed(pid)()] * 100)
        print(*(each.pid for each in psutil.Process().children(recursive=True)))
    """)
    assert len(printed.split()) >= 3
    wait_until(lambda: all(map(has_ended, printed.split())))
