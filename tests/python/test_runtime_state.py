"""What lasts from one row to the next: generators and output do, and memory doesn't."""

import collections
import math
import random

import numba
import numpy as np
import pytest
from against_numba import check

import kernelcast as kc


def test_a_seeded_kernel_draws_what_numba_draws(client):
    def draw(seed):
        np.random.seed(seed)
        random.seed(seed + 1)
        counts = np.random.poisson(3.0, 50), np.random.poisson(12.5, 2000)
        others = np.random.randint(0, 10**12), random.random(), random.gauss(0.0, 1.0)
        return np.random.random(1000), counts, np.random.normal(), others

    check(client, draw, (0,), (7,), (7,), (2**32 - 2,))


def maybe_seeded(seed):
    if seed:
        np.random.seed(seed)
    return np.random.normal()


def test_unseeded_tasks_draw_distinct_streams_even_after_a_seeded_one(client):
    kernel = kc.kernel(maybe_seeded)
    seeds = [5, 0, 0] * 20
    for draws in (
        [kernel(seed) for seed in seeds],
        [client.submit(kernel, seed).result() for seed in seeds],
        client.map(kernel, np.array(seeds)).result(),
    ):
        assert len(set(draws[::3])) == 1
        assert len(set(draws)) == 41


def test_a_forked_child_draws_its_own_stream(run_python):
    code = """
        import os, numpy as np, kernelcast as kc
        draw = kc.kernel(lambda: np.random.random())
        draw()
        for _ in range(2):
            if os.fork() == 0:
                print(draw(), flush=True)
                os._exit(0)
            os.wait()
        print(draw())
    """
    assert len(set(run_python(code).split())) == 3


def resident_bytes(process="self"):
    with open(f"/proc/{process}/statm") as file:
        return int(file.read().split()[1]) * 4096


def leaky(n, fails):
    rows = [np.ones(n), np.ones(n)]
    if fails:
        raise ValueError(f"{len(rows)} rows", rows[0][0])
    return rows[0]


@pytest.mark.parametrize("fails", [True, False])
def test_many_calls_do_not_grow_memory(fails):
    kernel = kc.kernel(leaky)
    kernel(1, False)
    before, failures = resident_bytes(), 0
    for _ in range(100_000):
        try:
            kernel(100, fails)
        except kc.KernelError:
            failures += 1
    assert failures == 100_000 * fails
    assert resident_bytes() - before < 2 << 20


def test_an_exception_from_a_compiled_callee_does_not_grow_memory():
    throw = kc.compile(
        'extern "C" double fail(double x) { if (x > 0) throw 1; return x; }', language="cpp"
    )

    def call(n):
        x = np.ones(n)
        return x * throw(x.sum())

    kernel = kc.kernel(call)
    kernel(0)
    before = resident_bytes()
    for _ in range(200):
        with pytest.raises(kc.KernelError, match="threw int"):
            kernel(100_000)
    assert resident_bytes() - before < 20 << 20


getpid = numba.types.ExternalFunction("getpid", numba.int32())


def test_raising_on_a_worker_does_not_grow_its_memory():
    with kc.Client(workers=1, slots=1) as client:
        kernel = kc.kernel(leaky)
        client.submit(kernel, 1, False).result()
        runner = client.submit(lambda: getpid()).result()
        before = resident_bytes(runner)
        for _ in range(200):
            with pytest.raises(kc.KernelError, match="2 rows"):
                client.submit(kernel, 100_000, True).result()
        assert resident_bytes(runner) - before < 20 << 20


def test_a_result_that_cannot_be_delivered_is_freed(run_python):
    code = """
        import resource, numpy as np, kernelcast as kc
        def mapped():
            return int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        @kc.kernel
        def kernel(n):
            x = np.empty(n, np.uint8)
            return x, x  # One at least must be copied.
        kernel(1)
        before = mapped()
        resource.setrlimit(resource.RLIMIT_AS, (before + (3 << 29), resource.RLIM_INFINITY))
        try:
            kernel(1 << 30)
        except Exception as error:
            print("Allocation failed" in str(error), (mapped() - before) >> 29)
    """
    assert run_python(code) == "False 0"


Point = collections.namedtuple("Point", "x y")


def test_print_spells_values_as_numba_does(client, capfd):
    def show(n, x, text):
        print("values:", n, np.uint64(n), x, np.float32(x), n > 0, None, text)
        print((n,), (x, text, ()), Point(n, x), [x, x], [text][:0], {n})
        print(complex(x, n), complex(0, x), x if n > 0 else None, np.arange(8).reshape(2, 2, 2))
        print()

    arguments = -3, 0.1, "π'\t"
    numba.njit(show)(*arguments)
    expected = capfd.readouterr().out
    assert expected.count("\n") == 8
    kernel = kc.kernel(show)
    kernel(*arguments)
    assert capfd.readouterr().out == expected
    assert client.submit(kernel, *arguments).output == expected


def test_floats_are_printed_as_python_prints_them(capfd):
    def show(values):
        for value in values:
            print(value)

    bits = np.random.default_rng(0).integers(0, 2**64, 2000, np.uint64).view(float).tolist()
    values = bits + [2.0**n for n in range(-1074, 1024)] + [10.0**n for n in range(-30, 30)]
    values += [0.0, -0.0, 123.456, math.inf, -math.inf, math.nan]
    kc.kernel(show)(np.array(values))
    assert capfd.readouterr().out.split() == list(map(repr, values))


def test_long_arrays_are_abridged_and_long_lines_are_not(capfd):
    kc.kernel(lambda x, text: print(x, text))(np.arange(2000, dtype="f4") / 10, "x" * 20_000)
    assert capfd.readouterr().out == f"[0.0 0.1 0.2 ... 199.7 199.8 199.9] {'x' * 20_000}\n"
