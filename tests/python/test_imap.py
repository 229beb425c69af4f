"""Results in order, from rows that may never end."""

import itertools
import threading

import numpy as np
import pytest
from waiting import wait_until

import kernelcast as kc


@pytest.fixture(scope="module")
def add():
    return kc.compile("long add(long a, long b) { return a + b; }")


def test_an_endless_source_is_batched_and_read_only_so_far_ahead(client, add, monkeypatch):
    submitted = []
    submit = client.submit
    monkeypatch.setattr(client, "submit", lambda *a: submitted.append(a) or submit(*a), False)
    source = itertools.count()
    results = client.imap(add, source, 5)
    assert list(itertools.islice(results, 200_000)) == list(range(5, 200_005))
    results.close()
    assert next(source) <= 200_000 + 2**15
    assert len(submitted) < 20_000


def test_large_rows_and_large_results_hold_the_source_back(client):
    read = itertools.count()
    rows = (np.zeros(1 << 20) for _ in read)
    assert list(itertools.islice(client.imap(lambda x: len(x), rows), 100)) == [1 << 20] * 100
    assert next(read) <= 100 + 34

    read = itertools.count()
    for number, result in zip(
        range(50), client.imap(lambda i: np.full(1 << 20, i), read), strict=False
    ):
        assert result[-1] == number
    assert next(read) <= 50 + 5


def test_results_are_what_submit_would_give(client):
    def describe(x, word, scale):
        return x * scale, np.arange(len(word)), word + "!", None if x == 3 else [x]

    numbers = [*range(300), *[0.5, 2] * 5, *np.arange(300, dtype=np.float32)]
    words = ["a" * (i % 5) for i in range(1000)]
    local = kc.kernel(describe)
    results = list(client.imap(describe, numbers, words, scale=2))
    assert repr(results) == repr(
        [local(x, word, 2) for x, word in zip(numbers, words, strict=False)]
    )


def test_rows_may_broadcast_or_be_futures_and_handles_go_whole(client, add):
    rows = [np.array([i, -i]) for i in range(200)]
    assert [each.tolist() for each in client.imap(add, rows, 1)] == [
        [1 + i, 1 - i] for i in range(200)
    ]
    futures = (client.submit(add, i, i) for i in range(100))
    assert list(client.imap(add, futures, client.put(1))) == list(range(1, 200, 2))


def test_arguments_are_copied_before_they_can_change(client):
    def reusing():
        buffer = np.zeros(3)
        for i in range(500):
            buffer[:] = i
            yield buffer

    table = np.ones(100_000)
    results = client.imap(lambda x, table: x[0] + table[-1], reusing(), table=table)
    table[:] = 0
    assert list(results) == list(range(1, 501))


@pytest.mark.parametrize("row", [0, 3000])
@pytest.mark.parametrize(("bad", "error"), [(-1, ValueError), ({}, kc.ArgumentError)])
def test_an_error_comes_in_its_place_with_its_row(client, row, bad, error):
    def checked(x):
        if x < 0:
            raise ValueError("below zero")
        return x

    seen = []
    with pytest.raises(error) as caught:
        seen.extend(client.imap(checked, itertools.chain(range(row), [bad], itertools.count())))
    assert seen == list(range(row))
    assert caught.value.row == row


def test_a_number_that_does_not_fit_fails_at_its_own_row(client):
    narrow = kc.compile("short narrow(short x) { return x; }")
    seen = []
    with pytest.raises(kc.ArgumentError) as caught:
        seen.extend(client.imap(narrow, itertools.count()))
    assert len(seen) == caught.value.row == 2**15


def test_the_source_s_own_error_follows_the_rows_before_it(client, add):
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(client.imap(add, (i // i * i for i in (1, 2, 0)), 0))
    assert seen == [1, 2]


def test_a_blocked_source_withholds_no_result(client, add):
    go_on = threading.Event()

    def source():
        yield from range(1001)
        assert go_on.wait(60)
        yield 7

    results = client.imap(add, source(), 0)
    assert list(itertools.islice(results, 1001)) == list(range(1001))
    go_on.set()
    assert list(results) == [7]


def test_closing_it_cancels_the_rest_and_ends_its_thread(client):
    stuck = kc.compile("int pause(void); long stuck(long x) { while (x) pause(); return 0; }")
    results = client.imap(stuck, itertools.count())
    assert next(results) == 0
    results.close()
    wait_until(lambda: not any(client.status()["tasks"][state] for state in ("waiting", "running")))
    wait_until(lambda: all(thread.name != "kernelcast-imap" for thread in threading.enumerate()))


def test_it_needs_an_iterable_which_may_be_empty(client, add):
    assert list(client.imap(add, [], 1)) == []
    with pytest.raises(kc.ArgumentError, match="add: imap needs an iterable"):
        client.imap(add, 1, 2)
