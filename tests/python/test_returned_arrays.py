"""A new array leaves a kernel in the memory where it was made, and is freed exactly once."""

import ctypes
import time
from pathlib import Path

import numpy as np
import pytest

import kernelcast as kc

N = 100_000
SIZE_BYTES = 8 * N


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def allocated_bytes():
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = MallocInfo
    counts = mallinfo2().counts
    return counts[4] + counts[7]  # Mapped, and in use on the heap.


def leaked_arrays(call):
    call()
    before = allocated_bytes()
    for _ in range(20):
        call()
    return round((allocated_bytes() - before) / SIZE_BYTES)


def address(array):
    return array.ctypes.data


@kc.kernel
def sliced(n, start, stop):
    made = np.arange(float(n))
    part = made[start:stop]
    return part, part.ctypes.data


@kc.kernel
def shared(x):
    made = x + 1
    return made, made, made[1:], made[::-1], x, [made], x + 2, made.sum()


def check_shared(x, results):
    *arrays, (listed,), other, total = results
    arrays += [listed, other]
    made = x + 1
    for array, expected in zip(
        arrays, [made, made, made[1:], made[::-1], x, made, x + 2], strict=True
    ):
        np.testing.assert_array_equal(array, expected)
    assert total == made.sum()
    for index, array in enumerate(arrays):
        assert not any(np.shares_memory(array, later) for later in [x, *arrays[index + 1 :]])


@pytest.mark.parametrize(
    ("n", "start", "stop", "kept"),
    [(N, 0, N, True), (N, 3, N - 3, True), (N, 3, N // 4, False), (100, 3, 100, False)],
)
def test_a_large_array_that_fills_most_of_its_block_is_not_copied(n, start, stop, kept):
    part, made_at = sliced(n, start, stop)
    np.testing.assert_array_equal(part, np.arange(start, stop))
    assert (address(part) == made_at) == kept  # A copy is too well aligned to land at item 3.
    assert part.flags.writeable


def test_a_block_lasts_as_long_as_any_view_of_it():
    sliced(N, 0, N)
    before = allocated_bytes()
    view = sliced(N, 0, N)[0][5:]
    sliced(N, 0, N)[0].fill(0)
    np.testing.assert_array_equal(view, np.arange(5, N))
    assert round((allocated_bytes() - before) / SIZE_BYTES) == 1
    del view
    assert round((allocated_bytes() - before) / SIZE_BYTES) == 0


def test_results_never_share_memory_with_each_other_or_an_input(client):
    x = np.arange(float(N))
    check_shared(x, shared(x))
    check_shared(x, client.submit(shared, x).result())
    assert leaked_arrays(lambda: shared(x)) == 0


def test_a_changed_input_and_a_transposed_array_are_returned_whole():
    @kc.kernel
    def change(x):
        x[0, 1] = -1
        return x, (x + 1).T

    x = np.arange(float(N)).reshape(100, -1)
    expected = x.copy()
    expected[0, 1] = -1
    changed, transposed = change(x)
    np.testing.assert_array_equal(changed, expected)
    np.testing.assert_array_equal(transposed, (expected + 1).T)
    assert x[0, 1] == 1
    assert leaked_arrays(lambda: change(x)) == 0


def test_binding_keeps_the_block_with_its_result():
    bound = kc.kernel(sliced.__wrapped__).bind(start=0)
    part, made_at = bound(N, N)
    np.testing.assert_array_equal(part, np.arange(N))
    assert address(part) == made_at


def test_maps_and_broadcasts_gather_every_row(client, tmp_path):
    @kc.kernel
    def twice(value):
        made = np.full(N, value)
        return made, made

    values = np.arange(3.0)
    expected = np.repeat(values, N).reshape(3, N)
    twice.specialize(0.0).save(tmp_path / "twice.kernel")
    loaded = kc.load(tmp_path / "twice.kernel")
    for results in (loaded(values), client.map(twice, values).result()):
        np.testing.assert_array_equal(results, [expected, expected])
    assert leaked_arrays(lambda: loaded(values)) == 0


def test_a_failure_after_a_block_was_handed_over_frees_it():
    @kc.kernel
    def impossible(n, rows):
        made = np.ones(n)
        return made, np.lib.stride_tricks.as_strided(made, (rows, n), (0, 8))

    def call():
        with pytest.raises(MemoryError):
            impossible(N, 2**40)

    assert leaked_arrays(call) == 0
    assert impossible(N, 2)[1].sum() == 2 * N


def test_a_worker_goes_on_after_a_second_result_that_no_memory_can_hold(client):
    @kc.kernel
    def two(rows):
        made = np.ones(N)
        return made, np.lib.stride_tricks.as_strided(made, (rows, N), (0, 8))

    with pytest.raises(MemoryError):
        client.submit(two, 2**40).result()
    assert client.submit(two, 1).result()[0].sum() == N


def test_a_runner_reuses_its_pages_while_busy_and_gives_them_back_when_idle():
    @kc.kernel
    def double(x):
        return 2 * x

    getpid = kc.compile("#include <unistd.h>\nint pid(void) { return getpid(); }", language="c")
    rows = np.ones((1, 2_000_000))
    with kc.Client(workers=1, slots=1) as client:
        process = Path("/proc", str(client.submit(getpid).result()))

        def faults_after_maps():
            for _ in range(3):
                client.map(double, rows).result()
            return int((process / "stat").read_text().rpartition(")")[2].split()[7])

        def private_bytes():
            return 1024 * int((process / "status").read_text().split("RssAnon:")[1].split()[0])

        # A pause between two tasks may empty the heap, but not in every round.
        counts = [faults_after_maps() for _ in range(4)]
        assert np.diff(counts).min() < 100
        deadline = time.monotonic() + 30
        while private_bytes() > rows.nbytes / 2:
            assert time.monotonic() < deadline
            time.sleep(0.05)
