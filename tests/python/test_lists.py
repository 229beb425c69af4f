"""Lists of strings, bytes values and arrays of different lengths, as arguments and results."""

import pickle
import sys

import numba
import numpy as np
import pytest

import kernelcast as kc

WORDS = ["a", "", "žluťoučký 😀", "x\0y", "eight ch"]
TAGGED = np.dtype([("tag", "i1"), ("value", "f8")], align=True)
PRELUDE = "#include <kernelcast/kernelcast.hpp>\nusing namespace std; using namespace kernelcast;\n"


def cpp(code, **options):
    return kc.compile(PRELUDE + code, language="cpp", **options)


def echo(item, outer="vector<{}>"):
    return cpp(
        "struct Tagged { char tag; double value; };"
        f"vector<{item}> echo({outer.format(item)} a) {{ return {{a.begin(), a.end()}}; }}"
    )


def plain(arrays):
    return [array.tolist() for array in arrays]


@pytest.fixture(params=["here", "cluster"])
def call(request):
    if request.param == "here":
        return lambda kernel, *arguments: kernel(*arguments)
    client = request.getfixturevalue("client")
    return lambda kernel, *arguments: client.submit(kernel, *arguments).result()


@pytest.mark.parametrize(
    ("item", "outer"), [("string", "const vector<{}>&"), ("string_view", "span<const {}>")]
)
def test_strings_go_to_a_cpp_kernel_and_back(call, item, outer):
    kernel = echo(item, outer)
    for words in (WORDS, [], [""], ["\udcff"]):
        assert call(kernel, words) == words
    assert call(kernel, ("a", "b")) == call(kernel, np.array(["a", "b"])) == ["a", "b"]


def test_a_c_kernel_takes_strings_whose_count_is_a_dimension(call):
    measure = kc.compile(
        """#include <string.h>
        void measure(const char* const* words, int n, const int* extra, int* sizes) {
          for (int i = 0; words[i]; ++i) sizes[i] = strlen(words[i]) + extra[i];
        }""",
        language="c",
        shapes="words[n] extra[n] out sizes[n]",
    )
    assert call(measure, ["abc", "", "ž"], [0, 10, 20]).tolist() == [3, 10, 22]
    assert call(measure, [], []).tolist() == []
    assert call(measure, ["ab"], [[1], [2]]).tolist() == [[3], [4]]
    assert call(measure.bind(words=["a", "bc"]), [1, 1]).tolist() == [2, 3]
    with pytest.raises(kc.ArgumentError, match="words is a list of 1, but"):
        call(measure.bind(extra=[1, 2]), ["a"])


def test_rows_of_one_size_in_bytes_may_have_different_counts(client):
    ones = kc.compile(
        "void f(int n, const char* words[n], int ones[n]) { while (n--) ones[n] = 1; }",
        language="c",
        shapes="out ones",
    )
    assert plain(client.map(ones, [["a", "b"], ["twelve chars"]]).result()) == [[1, 1], [1]]


def test_c_strings_end_at_a_nul_and_a_null_pointer_is_an_empty_one():
    kernel = cpp("auto f(vector<const char*> a) { a.push_back(nullptr); return a; }")
    assert kernel(["ab", "x\0y"]) == ["ab", "x", ""]


@pytest.mark.parametrize(
    ("item", "given"),
    [
        ("vector<double>", [[1.5, 2], [], [3]]),
        ("span<const short>", [[], [1, 2, 3], [4]]),
        ("vector<bool>", [[True, False, True], []]),
        ("Array<int, 2>", [[[1, 2], [3, 4]], [], [[5]]]),
        ("View<const float, 2>", [[[1.0], [2.0]], [[]]]),
        ("vector<Tagged>", [[(1, 2.5)], [], [(3, 4.0), (5, 6.0)]]),
    ],
)
def test_arrays_of_different_lengths_come_back_as_views_of_one_buffer(call, item, given):
    back = call(echo(item), given)
    assert plain(back) == given
    assert all(array.base is back[0].base and array.flags.writeable for array in back)
    assert plain(call(echo(item), back)) == given


def test_bytes_values_make_a_list_too(call):
    assert call(echo("vector<byte>"), [b"\0\xff", b"", bytearray(b"z")]) == [b"\0\xff", b"", b"z"]


def test_the_padding_of_structs_in_lists_is_zero(client):
    kernel = cpp("""struct Tagged { char tag; double value; };
        vector<vector<Tagged>> dirty(int n) {
          vector<vector<Tagged>> all(n, vector<Tagged>(2));
          for (auto& each : all) __builtin_memset(each.data(), 255, 2 * sizeof(Tagged));
          return all;
        }""")
    for arrays in (kernel(2), *client.map(kernel, [1, 0, 3]).result()):
        assert all(
            each.view("u1").tobytes() == (b"\xff" + bytes(7) + b"\xff" * 8) * 2 for each in arrays
        )


def test_a_list_may_be_an_output_a_bound_value_and_a_setups_argument():
    grow = cpp(
        'void grow(vector<string>& a, vector<string>& b) { b = a; a.push_back("z"); }',
        shapes="inout a out b",
    )
    assert grow(["y"]) == (["y", "z"], ["y"])
    pick = cpp(
        """using Words = span<const string_view>;
        Words* keep(Words words) { return new Words(words); }
        string_view pick(const Words* words, int index) { return (*words)[index]; }""",
        setup="keep",
    )
    assert pickle.loads(pickle.dumps(pick.bind(words=WORDS)))(2) == WORDS[2]
    assert echo("string").bind(a=[])() == []


@pytest.mark.parametrize(
    ("item", "given", "words"),
    [
        ("string", "ab", "a is a str, but the kernel takes list of string"),
        ("string", ["a", 1], r"a at \[1\] is an int, but the kernel takes string"),
        ("string", {"a"}, "a is a set"),
        ("vector<int>", [[1], [2, 2.5]], r"a at \[1\]\[1\]"),
        ("vector<int>", [np.zeros(2)], "lose information"),
        ("vector<int>", [[[1]]], r"a at \[0\] is int32\[1,1\]"),
    ],
)
def test_a_wrong_item_is_named_by_its_place(item, given, words):
    with pytest.raises(kc.ArgumentError, match=words):
        echo(item)(given)


@pytest.mark.parametrize(
    ("parameters", "shapes", "words"),
    [
        ("vector<vector<string>> a", "", "no lists"),
        ("span<const span<double>> a", "", "make their elements const"),
        ("vector<vector<array<int, 2>>> a", "", "fixed lengths"),
        ("vector<string> a", "a[3,2]", "one extent is the number of its items"),
        ("vector<string>& a", "out a[3]", "takes no length from shapes"),
        ("const char** a, int n", "", r"give its length in shapes, as in .a\[n\]"),
        ("char** a, int n", "in a[n]", "make their elements const"),
        ("int* x, vector<string>& a", "out x[2] out a", "must come before"),
    ],
)
def test_a_list_that_cant_be_passed_is_refused_when_compiled(parameters, shapes, words):
    with pytest.raises(kc.CompileError, match=words):
        cpp(f"void f({parameters}) {{}}", shapes=shapes)


def test_a_call_that_returns_a_list_doesnt_broadcast():
    with pytest.raises(kc.ArgumentError, match="list of string, and there are no arrays of those"):
        cpp("vector<string> f(int n) { return vector<string>(n); }")([1, 2])


@kc.kernel
def shout(words):
    return [word + "!" for word in words if word != "skip"]


@kc.kernel
def doubled(arrays):
    transposed = []
    for array in arrays:
        array *= 2
        transposed.append(array.T)
    return transposed, len(arrays)


def test_a_python_kernel_takes_and_returns_strings(call):
    assert call(shout, WORDS) == [word + "!" for word in WORDS]
    assert call(shout, np.array(["skip"])) == call(shout, np.array([], str)) == []
    assert call(shout.specialize(WORDS), []) == []
    assert call(kc.kernel(lambda items: items[::-1]), [b"a", b"", b"\xff"]) == [b"\xff", b"", b"a"]


def test_a_python_kernel_takes_ragged_arrays_and_writes_only_to_its_own_copy(call):
    given = [np.arange(6).reshape(2, 3), np.ones((1, 1), ">f4")]
    back, count = call(doubled, given)
    assert (plain(back), count) == ([[[0, 6], [2, 8], [4, 10]], [[2]]], 2)
    assert given[0][1, 2] == 5
    assert plain(call(doubled, [[1], [], [2, 3]])[0]) == [[2], [], [4, 6]]


def test_a_python_kernel_takes_lists_of_records_and_may_return_none_for_a_list():
    rest = kc.kernel(lambda arrays, wanted: arrays[1:] if wanted else None)
    given = [np.zeros(1, TAGGED), np.ones(2, TAGGED)]
    assert plain(rest(given, True)) == [[(1, 1.0), (1, 1.0)]]
    assert rest(given, False) is None


@pytest.mark.parametrize("listing", [numba.types.List, numba.types.ListType])
def test_a_declared_signature_may_have_a_list(listing):
    count = numba.njit(numba.int64(listing(numba.types.unicode_type)))(lambda a: len(a))
    assert [kc.kernel(count)(words) for words in (WORDS, [])] == [5, 0]


def test_a_list_may_be_bound_to_a_python_kernel():
    assert shout.bind(words=["a", "bc"])() == ["a!", "bc!"]
    assert plain(doubled.bind(arrays=[[1], [2, 3]])()[0]) == [[2], [4, 6]]


def test_items_that_have_no_common_type_are_refused():
    with pytest.raises(kc.ArgumentError, match=r"at \[1\] is bytes, unlike the items before it"):
        shout(["a", b"b"])
    with pytest.raises(kc.ArgumentError, match=r"at \[1\] has rank 2"):
        doubled([np.zeros(1), np.zeros((1, 1))])


def test_a_map_takes_and_returns_lists_as_rows_and_whole(client):
    rows = [["a", "b"], [], ["skip"], WORDS]
    assert client.map(echo("string"), rows).result() == rows
    assert client.map(shout, rows).result() == [["a!", "b!"], [], [], shout(WORDS)]
    ragged = [[[1], [2]], [[3], [4, 5]]]
    assert [plain(row) for row in client.map(echo("vector<int>"), ragged).result()] == ragged
    pick = cpp("string pick(int at, span<const string_view> words) { return string(words[at]); }")
    assert client.map(pick, [2, 0], words=WORDS).result() == [WORDS[2], "a"]


def test_a_list_may_be_put_and_pass_from_task_to_task(client):
    words = [str(number) for number in range(100_000)]
    passed = client.submit(echo("string"), client.submit(shout, client.put(words)))
    assert client.submit(shout, passed).result() == [word + "!!" for word in words]
    for arrays in ([[1.0], [2.0, 3.0]], [[1.0], [2.0]], [[], []], [[1], [2]]):
        assert plain(client.submit(echo("vector<double>"), client.put(arrays)).result()) == arrays
    with pytest.raises(kc.ArgumentError, match="is list of string, but the kernel takes list of f"):
        client.submit(echo("vector<double>"), passed)


@pytest.mark.parametrize(
    "column",
    [
        lambda rows: np.ones(rows, TAGGED),
        lambda rows: [str(row) for row in range(rows)],
        lambda rows: [np.arange(row % 5) for row in range(rows)],
        lambda rows: [list(range(row % 5)) for row in range(rows)],
        lambda rows: [["a"] * (row % 5) for row in range(rows)],
    ],
)
def test_a_map_makes_no_python_call_for_each_row(client, column):
    same, given, calls = kc.kernel(lambda row: row), column(5000), []
    client.map(same, column(5)).result()
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        back = client.map(same, given).result()
    finally:
        sys.setprofile(None)
    assert len(calls) < len(given)
    assert all(np.array_equal(*pair) for pair in zip(back, given, strict=True))
