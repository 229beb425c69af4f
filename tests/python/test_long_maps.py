"""Maps of millions of quick rows, which travel in shared memory that is used again."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelcast as kc

ROWS = 4_000_000


@pytest.fixture(scope="module")
def plus():
    return kc.compile("long plus(long x, long by) { return x + by; }")


@pytest.fixture(scope="module")
def total():
    return kc.compile(
        """#include <span>
           long total(std::span<const long> x) {
             long sum = 0;
             for (long each : x) sum += each;
             return sum;
           }""",
        language="cpp",
    )


def test_changing_the_column_or_the_result_changes_no_task(client, plus, total):
    column = np.arange(ROWS)
    expected = column + 1
    future = client.map(plus, column, 1)
    column[:] = 0
    result = future.result()
    assert_array_equal(result, expected, strict=True)
    result[:] = -1
    assert client.submit(total, future).result() == expected.sum()


def test_a_result_outlasts_its_future_and_later_maps(client, plus):
    column = np.arange(ROWS)
    tails = [client.map(plus, column, by).result()[1:] for by in range(4)]
    for by, tail in enumerate(tails):
        assert_array_equal(tail, column[1:] + by)


def test_failing_rows_fail_alone(client):
    checked = kc.compile("long checked(long x) { if (x < 0) throw x; return x; }", language="cpp")
    column = np.arange(ROWS)
    bad = [ROWS // 3, ROWS // 2]
    column[bad] = -1
    results, errors = client.map(checked, column).partial()
    assert list(errors) == bad
    assert_array_equal(results, np.maximum(column, 0))


def test_costly_rows_among_quick_ones_are_cut_again(client):
    where = kc.compile(
        """#include <unistd.h>
           int where(long slow) { return slow ? (usleep(2000), getpid()) : 0; }"""
    )
    column = np.zeros(ROWS, np.int64)
    costly = slice(ROWS // 2, ROWS // 2 + 40_000, 100)
    column[costly] = 1
    processes = client.map(where, column).result()
    assert np.count_nonzero(processes) == 400
    assert len(set(processes[costly])) > 1


def test_only_the_arguments_or_only_the_results_may_be_large(client):
    odd = kc.compile("bool odd(long x) { return x % 2; }", language="cpp")
    widen = kc.compile("double widen(unsigned char x) { return x; }")
    column = np.arange(ROWS)
    assert_array_equal(client.map(odd, column).result(), column % 2 == 1, strict=True)
    assert_array_equal(client.map(widen, column.astype(np.uint8)).result(), column % 256)


def test_a_result_owns_its_memory(client, plus):
    assert client.map(plus, np.arange(ROWS), 1).result().flags.owndata
