"""What goes into a C or C++ kernel, and what comes out."""

import array
import collections
import ctypes
import gc

import numpy as np
import pytest

import kernelcast as kc

NUMBERS = ["b", "i8", "u8", "i32", "i64", "u64", "f32", "f64", "c64"]
POINT = "typedef struct { short tag; double x; float y[2]; } Point;"


@pytest.fixture(scope="module")
def numbers():
    return kc.compile(
        """
        void echo(_Bool b, signed char i8, unsigned char u8, int i32, long i64, unsigned long u64,
                  float f32, double f64, float _Complex c64, _Bool *B, signed char *I8,
                  unsigned char *U8, int *I32, long *I64, unsigned long *U64, float *F32,
                  double *F64, float _Complex *C64) {
          *B = b; *I8 = i8; *U8 = u8; *I32 = i32; *I64 = i64; *U64 = u64;
          *F32 = f32; *F64 = f64; *C64 = c64;
        }
        """,
        shapes=" ".join(f"out {name.upper()}[]" for name in NUMBERS),
    )


@pytest.fixture(scope="module")
def through(numbers):
    """Passes one number through the parameter of that name."""
    return lambda name, value: numbers(**dict.fromkeys(NUMBERS, 0) | {name: value})[
        NUMBERS.index(name)
    ]


def copier(c_type, prelude=""):
    source = f"""{prelude}
        void copy(const {c_type} *x, long n, {c_type} *y) {{
          for (long i = 0; i < n; ++i) y[i] = x[i];
        }}"""
    return kc.compile(source, shapes="x[n] out y[n]")


@pytest.fixture(scope="module")
def doubles():
    return copier("double")


@pytest.fixture(scope="module")
def ints():
    return copier("int")


@pytest.fixture(scope="module")
def points():
    return copier("Point", POINT)


@pytest.fixture(scope="module")
def moved():
    return kc.compile(POINT + "Point moved(Point p) { p.x += 1; return p; }")


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("b", True, True),
        ("b", np.False_, False),
        ("b", 1, True),
        ("i8", -128, -128),
        ("u8", 255, 255),
        ("i32", True, 1),
        ("i32", np.int64(-7), -7),
        ("i32", np.array(5, np.int16), 5),
        ("i64", -(2**63), -(2**63)),
        ("u64", 2**64 - 1, 2**64 - 1),
        ("u64", np.uint64(2**63), 2**63),
        ("f32", 0.1, float(np.float32(0.1))),
        ("f32", np.float64(0.1), float(np.float32(0.1))),
        ("f32", 2**24 + 1, 2.0**24),
        ("f64", np.float16(1.5), 1.5),
        ("f64", 10**30, 1e30),
        ("c64", 2, 2 + 0j),
        ("c64", 1.5 - 2j, 1.5 - 2j),
    ],
)
def test_floats_round_and_integers_keep_their_value(through, name, given, expected):
    result = through(name, given)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("name", "given", "words"),
    [
        ("b", 2, "is 2, which doesn't fit"),
        ("i8", 128, "is 128, which doesn't fit the kernel's int8"),
        ("i8", -129, "doesn't fit"),
        ("u8", 256, "doesn't fit"),
        ("u64", -1, "doesn't fit"),
        ("u64", 2**64, "doesn't fit"),
        ("i64", 2**63, "doesn't fit"),
        ("i32", np.int64(2**31), "doesn't fit"),
        pytest.param("f64", 10**5000, "an integer of 16610 bits", id="huge"),
        ("i32", 1.0, "is a float, but the kernel takes int32"),
        ("i32", np.array(5), "is int64, but the kernel takes int32"),
        ("i64", np.timedelta64(5, "s"), "timedelta64"),
        ("f64", 1j, "is a complex"),
        ("f64", "1", "is a str"),
        ("f64", None, "is None"),
        ("f64", {}, "is a dict"),
        ("f64", {1}, "is a set"),
        ("f64", np.ma.masked, "has masked elements"),
    ],
)
def test_a_number_that_does_not_convert_is_refused_by_name(through, name, given, words):
    with pytest.raises(kc.ArgumentError, match=f"^echo: argument {name} .*{words}"):
        through(name, given)


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([1.0, 2.0, 3.0])


class WithDlpack:
    def __init__(self):
        array = np.array([1.0, 2.0, 3.0])
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


ONE_TWO_THREE = {
    "list": [1, 2.0, np.float32(3)],
    "tuple": (True, 2, 3),
    "range": range(1, 4),
    "strided": np.array([1.0, 0, 2, 0, 3])[::2],
    "reversed": np.array([3.0, 2, 1])[::-1],
    "swapped": np.array([1, 2, 3], ">f8"),
    "narrower": np.array([1, 2, 3], np.int16),
    "read-only": np.frombuffer(np.array([1.0, 2, 3]).tobytes()),
    "unmasked": np.ma.array([1.0, 2, 3], mask=False),
    "bytes": b"\1\2\3",
    "array.array": array.array("f", [1, 2, 3]),
    "memoryview": memoryview(array.array("d", [1, 2, 3])),
    "ctypes": (ctypes.c_double * 3)(1, 2, 3),
    "__array__": WithArray(),
    "dlpack": WithDlpack(),
}


@pytest.mark.parametrize("kind", ONE_TWO_THREE)
def test_any_kind_of_array_goes_in(doubles, kind):
    assert doubles(ONE_TWO_THREE[kind]).tolist() == [1, 2, 3]


def test_jax_arrays_go_in(run_python):
    code = """
        import jax.numpy as jnp, kernelcast as kc
        twice = kc.compile("double twice(double x) { return 2 * x; }")
        print(twice(jnp.arange(3.0)), twice(jnp.float32(2)))
    """
    assert run_python(code, JAX_PLATFORMS="cpu") == "[0. 2. 4.] 4.0"


def test_an_array_is_read_in_place_only_if_it_is_aligned():
    address = kc.compile(
        "unsigned long at(const double *x, long n) { return (unsigned long)x; }", shapes="x[n]"
    )
    aligned = np.zeros(4)
    assert address(aligned) == aligned.ctypes.data
    assert address(np.zeros(33, np.uint8)[1:].view(np.float64)) % 8 == 0
    assert address([]) != 0


def test_a_kernel_that_writes_to_its_input_leaves_the_callers_array_alone():
    source = "double spoil(double *x, long n) { x[n - 1] = 9; return x[0] + x[1]; }"
    x = np.zeros(2)
    assert kc.compile(source, shapes="in x[n]")(x) == 9
    total, changed = kc.compile(source, shapes="inout x[n]")(x)
    assert (total, changed.tolist(), x.tolist()) == (9, [0, 9], [0, 0])


def test_any_byte_of_a_bool_array_counts_as_one():
    count = kc.compile(
        "int count(const _Bool *x, int n) { int s = 0; while (n--) s += x[n]; return s; }",
        shapes="x[n]",
    )
    assert count(np.array([0, 2, 255], np.uint8).view(bool)) == 2


def test_a_list_converts_by_value_and_an_array_by_type(ints):
    assert ints([1, 2]).dtype == np.int32
    assert ints([]).shape == (0,)
    with pytest.raises(kc.ArgumentError, match=r"x is int64\[2\], but the kernel takes int32"):
        ints(np.array([1, 2]))


def nested_in_itself():
    outer = []
    outer.append(outer)
    return outer


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ([1, 2**40], r"at \[1\] is 1099511627776, which doesn't fit"),
        ([1, 2.5], r"at \[1\] is a float"),
        ([None], r"at \[0\] is None"),
        ([[1, 2], [3]], r"at \[1\] is a list of 1, where int32\[2\] is needed"),
        ([[1, 2], 3], r"at \[1\] is an int"),
        ([1, [2]], r"at \[1\] is a list of 1"),
        ([np.zeros(2, "i4"), np.zeros(3, "i4")], r"at \[1\] is int32\[3\]"),
        (nested_in_itself(), "is nested more than 32 levels"),
        (np.array([1, 2], object), "is an array of Python objects"),
        (np.ma.array([1, 2], "i4", mask=[0, 1]), "has masked elements"),
        (np.array(["a"]), "is <U1"),
        (iter([1]), "is a list_iterator"),
        (3, r"is an int, but the kernel takes int32\[:\]"),
    ],
)
def test_what_is_no_array_is_refused_with_the_place_to_blame(ints, given, words):
    with pytest.raises(kc.ArgumentError, match=f"^copy: argument x {words}"):
        ints(given)


@pytest.mark.parametrize(
    "given",
    [
        (1, 2.0, [3, 4]),
        {"y": (3, 4), "x": 2, "tag": 1, "other": None},
        collections.namedtuple("Point", "x y tag")(2, [3, 4], 1),
        np.array([([3, 4], 2, 1)], [("y", ">f4", 2), ("x", "f4"), ("tag", "i1")])[0],
    ],
)
def test_a_struct_comes_from_a_record_a_tuple_or_a_dict(moved, given):
    point = moved(given)
    assert isinstance(point, np.void)
    assert (point["tag"], point["x"], point["y"].tolist()) == (1, 3, [3, 4])
    assert moved(point)["x"] == 4


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ((1, 2.0), "is a tuple of 2"),
        ({"tag": 1, "x": 2}, "it has no field y"),
        ((1, 2.0, [3, "4"]), r"at \.y\[1\] is a str"),
        (np.zeros((), [("tag", "i8"), ("x", "f8"), ("y", "f4", 2)]), "field tag is int64"),
        (np.ma.array([(1, 2)], [("tag", "i2"), ("x", "f8")], mask=[(0, 1)]), "has masked elements"),
        (1.0, "is a float"),
    ],
)
def test_a_wrong_struct_is_refused_with_its_field(moved, given, words):
    with pytest.raises(kc.ArgumentError, match=words):
        moved(given)


def test_an_array_of_structs_has_the_layout_of_c(points):
    result = points([(1, 2.0, [3, 4]), {"tag": 5, "x": 6, "y": [7, 8]}])
    assert result.dtype == np.dtype([("tag", "i2"), ("x", "f8"), ("y", "f4", 2)], align=True)
    assert points(result)["x"].tolist() == [2, 6]
    assert points(result[::-1])["tag"].tolist() == [5, 1]


def test_strings_and_bytes_go_in_and_come_out():
    both = kc.compile(
        """
        #include <cstddef>
        #include <span>
        #include <string>
        #include <tuple>
        #include <vector>
        std::tuple<std::string, std::vector<std::byte>> both(const char* s,
                                                             std::span<const std::byte> b) {
          return {std::string(s) + "!", {b.rbegin(), b.rend()}};
        }
        """,
        language="cpp",
    )
    assert both("né\udcff", b"\0ab") == ("né\udcff!", b"ba\0")
    assert both("", bytearray(b"xy")) == ("!", b"yx")
    assert both("", memoryview(b"")) == ("!", b"")
    for text, data in [(b"a", b""), ("\ud800", b""), ("a", "b"), ("a", np.zeros(2))]:
        with pytest.raises(kc.ArgumentError, match=r"^both: argument"):
            both(text, data)


@pytest.mark.parametrize("size", [0, 3, 100_000])
def test_results_are_ordinary_writable_arrays(doubles, size):
    x = np.arange(size, dtype=float)
    first, second = doubles(x), doubles(x)
    gc.collect()
    first += 1
    first.flags.writeable = False
    first.flags.writeable = True
    assert type(first) is np.ndarray
    assert first.flags.owndata == (size < 100_000)
    np.testing.assert_array_equal(first, x + 1)
    np.testing.assert_array_equal(second, x)


def test_a_large_result_is_never_reused_while_a_view_of_it_lives(doubles):
    views = [doubles(np.full(size, float(size)))[-2:] for size in (90_000, 90_001, 60_000)]
    for size in (90_000, 50_000, 200_000, 90_000):
        np.testing.assert_array_equal(doubles(np.arange(size)), np.arange(size))
    assert [view.tolist() for view in views] == [[90_000] * 2, [90_001] * 2, [60_000] * 2]


def test_a_kernel_with_no_result_returns_none():
    assert kc.compile("void nothing(void) {}")() is None


@pytest.fixture(scope="module")
def dot():
    return kc.compile(
        """double dot(const double *a, const double *b, int n) {
             double s = 0; while (n--) s += a[n] * b[n]; return s; }""",
        shapes="a[n] b[n]",
    )


def test_extra_leading_axes_broadcast(dot, doubles):
    a, b = np.arange(6.0).reshape(2, 1, 3), np.asfortranarray(np.arange(12.0).reshape(4, 3))
    np.testing.assert_array_equal(dot(a, b), (a * b).sum(-1), strict=True)
    assert dot(np.zeros((0, 3)), [1, 2, 3]).shape == (0,)
    assert doubles([[1, 2], np.array([3, 4])]).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("shapes", [((3,), (4,)), ((2, 3), (2, 4)), ((2, 3), (4, 3))])
def test_shapes_that_disagree_are_refused_by_the_parameters_names(dot, shapes):
    with pytest.raises(kc.ArgumentError, match=r"^dot: .*\bb\b"):
        dot(*map(np.zeros, shapes))
