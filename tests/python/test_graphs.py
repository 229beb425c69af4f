"""Futures and handles as arguments: graphs, `put` and `reduce`."""

import copy
import functools
import pickle
from collections import namedtuple

import numpy as np
import pytest

import kernelcast as kc

Span = namedtuple("Span", "low high")


@pytest.fixture(scope="module")
def add():
    return kc.compile("long add(long a, long b) { return a + b; }")


@pytest.fixture(scope="module")
def total():
    return kc.compile(
        "double total(const double *x, long n) { double s = 0; while (n) s += x[--n]; return s; }",
        shapes="x[n]",
    )


@pytest.fixture(scope="module")
def stuck():
    return kc.compile("int pause(void); long stuck(long x) { while (x) pause(); return 0; }")


@kc.kernel
def nested(n):
    return n + 1, (np.arange(n) * 0.5, Span(-n, "top")), None


@kc.kernel
def positive(x):
    if x < 0:
        raise ValueError("below zero")
    return x


def test_futures_are_arguments_by_position_and_by_keyword(client, add):
    left, right = client.submit(add, 1, 2), client.submit(add, 10, 20)
    assert client.submit(add, left, b=right).result() == 33
    assert client.submit(add, b=left, a=left).result() == 6
    assert client.submit(add, left, right).result() == 33


def test_a_python_kernel_specializes_without_waiting_for_its_input(client, stuck):
    pending = client.submit(stuck, 1)
    dependant = client.submit(positive, pending)
    assert positive.specialize(pending).id == positive.specialize(1).id
    assert not dependant.done()
    pending.cancel()
    assert isinstance(dependant.exception(30), kc.Cancelled)


def test_futures_of_different_types_get_their_own_specializations(client):
    twice = kc.kernel(lambda x: x + x)
    for _ in range(2):
        for value in (3, 1.5, "ab", np.arange(3), np.ones((2, 2), np.float32)):
            result = client.submit(twice, client.submit(twice, value)).result()
            assert type(result) is type(value)
            assert np.array_equal(result, value + value + value + value)


def test_members_are_futures_of_their_own(client, add, total):
    whole = client.submit(nested, 4)
    count, (halves, span), nothing = whole
    assert client.submit(add, count, span[0]).result() == 1
    assert client.submit(total, whole[-2][0]).result() == 3.0
    assert client.gather([count, span, span[-1], nothing]) == [5, Span(-4, "top"), "top", None]
    assert halves.result() is whole.result()[1][0]
    assert repr(span[1]) == "<Future of nested[1][1][1]: done>"


def test_a_member_keeps_its_task_alive(client):
    assert client.submit(nested, 2)[1][1][0].result(30) == -2


def test_only_a_tuple_has_members(client, add):
    with pytest.raises(IndexError, match=r"nested: its result has 3 members.* index -4"):
        client.submit(nested, 1)[-4]
    with pytest.raises(TypeError, match="add: its result is no tuple"):
        client.submit(add, 1, 2)[0]
    with pytest.raises(TypeError, match="no tuple"):
        list(client.submit(add, 1, 2))
    with pytest.raises(TypeError, match="slice"):
        client.submit(nested, 1)[1:]


def test_a_future_of_a_tuple_passes_as_a_tuple(client):
    step = kc.kernel(lambda pair: (pair[1], pair[0] + pair[1]))
    state = client.submit(step, (0, 1))
    for _ in range(19):
        state = client.submit(step, state)
    assert state.result() == (6765, 10946)
    assert client.submit(step, (state[1], 1)).result() == (1, 10947)
    assert client.submit(lambda r: r[1][1].low * r[0], client.submit(nested, 3)).result() == -12


def test_broadcast_results_and_maps_pass_as_arrays(client, add, total):
    sums = client.submit(total, np.ones((4, 3)))
    assert client.submit(total, sums).result() == 12.0
    rows = client.map(add, range(100), 1)
    assert client.submit(lambda x: x.sum() + x.ndim, rows).result() == 5051
    assert client.submit(add, rows, 1).result().tolist() == list(range(2, 102))
    _, squares = client.map(lambda x: (x, x * x), [1.0, 2.0])
    assert client.submit(total, squares).result() == 5.0
    assert (
        client.submit(
            lambda words: len(words[1]), client.map(lambda n: str(n), [1, 12345])
        ).result()
        == 5
    )


def test_futures_and_handles_go_whole_to_every_row(client, add):
    offset, table = client.submit(add, 40, 2), client.put(np.arange(100_000) * 2)
    rows = client.map(lambda i, table, offset: table[i] + offset, [0, 99_999], table, offset=offset)
    assert rows.result().tolist() == [42, 200_040]


def test_a_future_is_as_weak_in_a_ufunc_as_its_value(client):
    import numba

    scale = kc.kernel(numba.vectorize(lambda x, y: x * y))
    x = np.ones(3, np.float32)
    for factor in (2.0, np.float64(2)):
        assert client.submit(scale, x, client.put(factor)).result().dtype == scale(x, factor).dtype


def test_dependants_fail_with_the_first_cause(client, add):
    last = client.submit(add, client.submit(add, client.submit(positive, -1), 1), 1)
    with pytest.raises(ValueError, match=r"positive: .*below zero"):
        last.result()
    with pytest.raises(ValueError, match="below zero"):
        client.submit(add, last, 1).result()


def test_a_future_of_the_wrong_type_is_refused_at_once(client, add, total):
    with pytest.raises(kc.ArgumentError, match="add: argument a is float64, but the kernel takes"):
        client.submit(add, client.submit(total, [1.0]), 1)
    with pytest.raises(
        kc.ArgumentError, match=r"add: argument a is a future of a tuple.*future\[i\]"
    ):
        client.submit(add, client.submit(nested, 1), 1)
    with pytest.raises(kc.ArgumentError, match=r"may be None.*future.result\(\)"):
        client.submit(positive, client.submit(lambda x: x if x else None, 1))
    with pytest.raises(kc.ArgumentError, match="returns nothing"):
        client.submit(positive, client.submit(lambda: None))


def test_a_sequence_of_futures_is_refused_with_advice(client, add, total):
    futures = [client.submit(add, 1, 2), client.put(3)]
    for attempt in (
        lambda: client.submit(total, futures),
        lambda: client.submit(total, x=[1.0, *futures]),
        lambda: client.submit(total, tuple(futures)),
        lambda: client.submit(positive, futures),
        lambda: client.map(add, futures, 1),
        lambda: client.map(positive, futures),
    ):
        with pytest.raises(kc.ArgumentError, match=r"sequence of futures.*client.reduce"):
            attempt()
    with pytest.raises(kc.ArgumentError, match="goes whole to every row"):
        client.map(positive, futures[0])


def test_only_tasks_take_futures(client, add):
    for link in (client.submit(add, 1, 2), client.put(3)):
        client.submit(add, link, 1), client.submit(positive, link)
        for attempt in (
            functools.partial(add, link, 1),
            functools.partial(add, 1, b=link),
            functools.partial(positive, link),
            functools.partial(add.bind, a=link),
        ):
            with pytest.raises(kc.ArgumentError, match=r"a future or a handle; pass future.result"):
                attempt()


def test_a_loop_of_dependent_tasks_runs_no_python_of_ours(client, add):
    import sys

    step = kc.kernel(lambda pair, by: (pair[1], pair[0] + by))
    one = client.put(1)
    state = client.submit(step, client.submit(step, (0, 0), one), one)
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        for _ in range(100):
            state = client.submit(step, state, one)
    finally:
        sys.setprofile(None)
    assert calls == []
    assert state.result() == (51, 51)


def test_a_long_chain_runs_and_can_be_dropped_unfinished(run_python):
    code = """
        import kernelcast as kc
        up = kc.compile("int pause(void); long up(long x) { while (x < 0) pause(); return x + 1; }")
        with kc.Client(slots=1) as client:
            for start, length in ((-1, 1_000_000), (0, 20_000)):
                last = client.submit(up, start)
                for _ in range(length):
                    last = client.submit(up, last)
            print(last.result(120))
    """
    assert run_python(code) == "20001"


RECORDS = np.array([(1, 2.5), (3, 4.5)], [("a", "i4"), ("b", "f8")])


@pytest.mark.parametrize(
    "value",
    [
        7,
        2.5,
        True,
        1j,
        np.float32(3),
        "text",
        b"\0b",
        RECORDS,
        RECORDS[1],
        np.arange(6).reshape(2, 3).T,
        np.arange(3, dtype=">i4"),
        [1.5, 2.5],
        ["a", "bc"],
    ],
    ids=repr,
)
def test_a_handle_passes_as_its_value_would(client, value):
    same = kc.kernel(lambda x: x)
    expected, result = same(value), client.submit(same, client.put(value)).result()
    assert type(result) is type(expected)
    assert np.array_equal(result, expected)


def test_a_list_of_arrays_of_different_lengths_can_be_put(client):
    arrays = client.put([np.ones(1), np.ones(3)])
    assert client.submit(lambda arrays: arrays[1].sum(), arrays).result() == 3.0


@pytest.mark.parametrize("size", [10, 1_000_000])
def test_put_copies_at_once_and_no_kernel_changes_the_value(client, total, size):
    def spoil(x):
        x[:] = 5
        return x.sum()

    array = np.ones(size)
    handle = client.put(array)
    array[:] = 0
    assert client.submit(spoil, handle).result() == 5 * size
    assert client.submit(total, handle).result() == size


def test_a_handle_describes_itself_and_stays_in_its_process(client):
    handle = client.put(np.zeros((1024, 256)))
    assert isinstance(handle, kc.Handle)
    assert client.put(handle) is handle
    assert repr(handle) == "<Handle of float64[1024,256], 2M>"
    assert repr(client.put("a")) == "<Handle of string>"
    for attempt in (pickle.dumps, copy.copy):
        with pytest.raises(TypeError, match="can't be pickled"):
            attempt(handle)


@pytest.mark.parametrize(
    "value", [None, {"a": 1}, object(), 2**70, np.array([None]), np.ones(2, "f2")]
)
def test_put_refuses_what_is_no_value(client, value):
    with pytest.raises(kc.ArgumentError, match="put: "):
        client.put(value)


def test_reduce_keeps_the_order_in_a_balanced_tree(client):
    def join(a, b):
        return "(" + a + b + ")"

    items = [client.submit(lambda: "a"), "b", client.put("c"), "d", "e"]
    assert client.reduce(join, items).result() == "(((ab)c)(de))"
    assert client.reduce(join, iter("abcd")).result() == "((ab)(cd))"


def test_reduce_combines_many_futures(client, add):
    assert client.reduce(add, (client.submit(add, i, 0) for i in range(5001))).result() == 12502500


def test_reduce_of_one_item_is_that_item_and_of_none_an_error(client, add):
    future = client.submit(add, 1, 2)
    assert client.reduce(add, [future]) is future
    assert client.reduce(add, [4]).result() == 4
    assert client.reduce(add, [(4, 0.5)]).result() == (4, 0.5)
    assert client.reduce(add, [client.put(np.ones(100_000))]).result().sum() == 100_000
    assert client.submit(add, client.reduce(add, [4]), 1).result() == 5
    with pytest.raises(kc.ArgumentError, match="add: reduce needs at least one item"):
        client.reduce(add, [])
    with pytest.raises(kc.ArgumentError, match="several futures"):
        client.reduce(add, future)


def test_reduce_copies_each_item_before_its_source_reuses_the_buffer(client, add):
    def items():
        buffer = np.zeros(1, np.int64)
        for number in range(4):
            buffer[0] = number
            yield buffer

    assert client.reduce(add, items()).result().tolist() == [6]


@pytest.mark.parametrize("items", [{1, 2}, {1: 2}, "12", 12])
def test_reduce_refuses_what_has_no_items_in_order(client, add, items):
    with pytest.raises(kc.ArgumentError, match="add: reduce takes its items in order"):
        client.reduce(add, items)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (None, "put: its argument is None, but must be a number"),
        ({}, "put: its argument is a dict, but must be a number"),
        (np.ones(2, np.float16), "put: a kernel can't take or return float16"),
    ],
)
def test_put_says_what_it_takes(client, value, words):
    with pytest.raises(kc.ArgumentError, match=words):
        client.put(value)


def test_a_handle_s_fields_match_by_name_in_any_layout_and_in_a_memo_s_key(client):
    source = "struct P { int a; double b[2]; }; double f(struct P p) { return p.a - p.b[1]; }"
    f = kc.compile(source)
    packed = np.array([(7, (0, 0.5), 3)], [("spare", "i1"), ("b", "f4", 2), ("a", "i2")])
    assert client.submit(f, client.put(packed)).result().tolist() == [2.5]
    with pytest.raises(kc.ArgumentError, match="f: argument p is"):
        client.submit(f, client.put(np.ones(1, [("a", "f8"), ("b", "f8", 2)])))

    minus = kc.compile("struct Q { int x, y; }; int minus(struct Q q) { return q.x - q.y; }")
    for names, expected in (("xy", 4), ("yx", -4)):
        pair = client.put(np.array([(5, 1)], [(name, "i4") for name in names]))
        assert client.submit(minus.options(memoize=True), pair).result().tolist() == [expected]


def test_lengths_that_only_the_worker_can_check_are_refused_by_name(client):
    source = "double dot(const double *x, const double *y, long n) { return x[0] * y[n - 1]; }"
    dot = kc.compile(source, shapes="x[n] y[n]")
    ones = client.submit(lambda count: np.ones(count), 200_000)
    with pytest.raises(kc.ArgumentError, match=r"argument y is float64\[3\].*float64\[n\] and x"):
        client.submit(dot, ones, np.ones(3)).result()
