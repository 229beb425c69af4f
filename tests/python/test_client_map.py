"""Which of a map's arguments are columns, and how its rows come back."""

import array

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kernelcast as kc


def cpp(code, **options):
    headers = "".join(f"#include <{name}>\n" for name in ("span", "string", "vector"))
    return kc.compile(headers + code, language="cpp", **options)


@pytest.fixture(scope="module")
def scale():
    return kc.compile("float scale(float x, signed char by) { return x * by; }", language="c")


@pytest.fixture(scope="module")
def shift():
    return cpp(
        """std::vector<double> shift(std::span<const double> x, double by) {
             if (by < 0) throw by;
             std::vector<double> y(x.begin(), x.end());
             for (double& each : y) each += by;
             return y;
           }"""
    )


@pytest.mark.parametrize(
    "column",
    [
        lambda: [0.0, 1.0, 2.0],
        lambda: (0, 1, 2),
        lambda: range(3),
        lambda: (x for x in range(3)),
        lambda: np.array([0, 9, 1, 9, 2], ">f4")[::2],
        lambda: np.array([0, 1, 2], object),
        lambda: array.array("f", [0, 1, 2]),
    ],
)
def test_any_ordered_collection_is_a_column(client, scale, column):
    result = client.map(scale, column(), 3).result()
    assert_array_equal(result, np.float32([0, 3, 6]), strict=True)


def test_columns_convert_as_single_arguments_do(client, scale):
    assert client.map(scale, [0.1], [1]).result()[0] == np.float32(0.1)
    with pytest.raises(kc.ArgumentError, match=r"scale.*by"):
        client.map(scale, 1.0, [1, 300])
    with pytest.raises(kc.ArgumentError, match=r"scale.*x"):
        client.map(scale, np.ones(2), 1)


def test_keywords_go_whole_to_every_row(client, shift):
    def weigh(x, weights):
        return x * weights.sum(), x > 1

    totals, large = client.map(weigh, [1, 2, 3], weights=np.arange(3)).result()
    assert_array_equal(totals, np.array([3, 6, 9]), strict=True)
    assert_array_equal(large, np.array([False, True, True]), strict=True)


def test_rows_of_one_shape_are_stacked(client, shift):
    rows = np.arange(60_000.0).reshape(-1, 3)
    assert_array_equal(client.map(shift, rows, by=1).result(), rows + 1, strict=True)
    assert_array_equal(client.map(shift, [[1, 2], [3, 4]], [1, 2]).result(), [[2, 3], [5, 6]])


def test_rows_of_different_lengths_are_lists(client, shift):
    rows = client.map(shift, [np.ones(2), [], [1, 2, 3]], 1).result()
    assert [row.tolist() for row in rows] == [[2, 2], [], [2, 3, 4]]
    sums = client.map(lambda x: x.sum(), [[], [1, 2], np.arange(4, dtype=np.int32)]).result()
    assert_array_equal(sums, np.array([0, 3, 6]), strict=True)


def test_strings_are_rows_in_a_list_and_whole_alone(client):
    join = cpp("std::string join(std::string a, std::string b) { return a + b; }")
    for words in (["", "é", "abc"], np.array(["", "é", "abc"])):
        assert client.map(join, words, "!?").result() == ["!?", "é!?", "abc!?"]
    assert client.map(join, [], "!").result() == []
    assert client.map(lambda word: len(word), ["a", "bcd"]).result().tolist() == [1, 3]
    with pytest.raises(kc.ArgumentError, match="row 1: join") as raised:
        client.map(join, ["a", 2], "!")
    assert raised.value.row == 1


def test_records_are_rows(client):
    swap = cpp("struct P { int a; double b; }; P swap(P p) { return {int(p.b), double(p.a)}; }")
    points = np.array([(2.0, 1), (4.0, 3)], [("b", "f8"), ("a", "i4")])
    for column in (points, list(points)):
        assert client.map(swap, column).result().tolist() == [(2, 1.0), (4, 3.0)]


def test_a_failed_row_is_named_and_stops_no_other(client, shift):
    by = np.ones(1000)
    by[[17, 900]] = -1
    future = client.map(shift, np.ones((1000, 2)), by)
    with pytest.raises(kc.KernelError, match="row 17: shift") as raised:
        future.result()
    assert raised.value.row == future.exception().row == 17
    results, errors = future.partial()
    assert {row: error.row for row, error in errors.items()} == {17: 17, 900: 900}
    assert_array_equal(results[:, 0], by + 1)
    assert repr(future) == "<Future of shift over 1000 rows: 2 failed>"
    with pytest.raises(kc.KernelError):
        future.result()


def test_a_python_kernels_row_raises_its_own_type(client):
    with pytest.raises(ZeroDivisionError) as raised:
        client.map(lambda x: 1 / x, [1, 0]).result()
    assert raised.value.row == 1


def test_no_rows_give_an_empty_result(client, scale, shift):
    assert_array_equal(client.map(scale, [], 1).result(), np.float32([]), strict=True)
    assert client.map(shift, np.ones((0, 3)), 1).result().shape == (0, 0)
    with pytest.raises(kc.ArgumentError, match="empty list"):
        client.map(lambda x: x[0], [])


def test_arguments_that_make_no_table_are_refused(client, scale, shift):
    for arguments, reason in [
        ((1.0, 2), "needs a sequence"),
        (([1.0, 2.0], [1]), "argument 2 has 1 rows, but argument 1 has 2"),
        (([1.0, None], 1), "argument x is None"),
        ((np.ones((2, 2), "f4"), 1), r"shape \(2,\)"),
        (({1.0, 2.0}, [1, 2]), "set"),
        (([1.0],), "by"),
    ]:
        with pytest.raises(kc.ArgumentError, match=f"scale.*{reason}"):
            client.map(scale, *arguments)


def test_ufuncs_map_and_refuse_arrays_for_their_results(client):
    import numba

    @numba.guvectorize(["void(float64[:], float64, float64[:])"], "(n),()->(n)")
    def shifted(x, by, out):
        out[:] = x + by

    rows = np.arange(6.0).reshape(3, 2)
    assert_array_equal(client.map(shifted, rows, 1).result(), rows + 1, strict=True)
    for send in (client.submit, client.map):
        with pytest.raises(kc.ArgumentError, match="can't fill"):
            send(shifted, rows, 1.0, out=np.empty_like(rows))


def test_functions_and_tuples_go_whole_to_every_row(client):
    def apply(f, x, ends):
        return f(x) + ends[0] * ends[1]

    assert client.map(apply, lambda x: x * x, [1, 2], ends=(2, 0.25)).result().tolist() == [
        1.5,
        4.5,
    ]


def test_a_list_column_takes_whatever_a_single_call_takes(client, scale):
    weigh = kc.compile(
        "typedef struct { int n; float v[2]; } P; float weigh(P p) { return p.n * p.v[1]; }"
    )
    rows = [{"n": 2, "v": [0, 3]}, (4, (0, 5))]
    assert client.map(weigh, rows).result().tolist() == [6, 20]
    assert client.map(weigh, rows[1:]).result().tolist() == [20]
    assert client.map(scale, [2**70, 1], 1).result().tolist() == [2.0**70, 1]


def test_the_keys_of_a_dict_are_a_column(client, scale):
    table = {3.0: 2, 1.0: 5}
    assert client.map(scale, table.keys(), table.values()).result().tolist() == [6, 5]


def test_another_librarys_array_of_strings_is_a_column(client):
    class Strings:
        def __array__(self, dtype=None, copy=None):
            return np.array(["a", "bcd"], object)

    length = cpp("long length(std::string text) { return text.size(); }")
    assert client.map(length, Strings()).result().tolist() == [1, 3]


@pytest.mark.parametrize("item", [1000, 2**70, 0.5, None, "1", [1, 2]])
def test_an_item_that_does_not_fit_is_refused_with_its_row(client, scale, item):
    with pytest.raises(kc.ArgumentError, match="row 1: scale: argument by") as refused:
        client.map(scale, 1.0, [1, item, 3])
    assert refused.value.row == 1
