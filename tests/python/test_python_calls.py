"""How Python kernels take arguments, when they read their values, and how often they compile."""

import array
import collections
import contextlib
import functools
import math
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numba.core import event

import kernelcast as kc

Point = collections.namedtuple("Point", "x y")


@contextlib.contextmanager
def compilations(name):
    """Gives a list that, afterwards, has an item for each time Numba compiled that function."""
    found = []
    with event.install_recorder("numba:run_pass") as recorder:
        yield found
    for _, item in recorder.buffer:
        is_typing = item.is_start and item.data["name"].startswith("nopython_type_inference")
        if is_typing and item.data["qualname"].rpartition(".")[2] == name:
            found.append(item)


def integrate(f, lo, hi, steps=100):
    width = (hi - lo) / steps
    total = 0.0
    for step in range(steps):
        total += f(lo + (step + 0.5) * width)
    return total * width


def test_a_kernel_reads_its_values_at_first_use_and_keeps_them_for_new_types():
    rate, table = 1, np.array([10])

    @kc.kernel
    def scaled(x):
        return x * rate + table[0]

    rate = 2
    assert "scaled" in repr(scaled)
    rate = 3
    assert scaled(1) == 13
    rate, table[0] = 4, 20
    assert (scaled(1), scaled(1.5)) == (13, 14.5)


def test_a_first_call_that_fails_to_compile_freezes_nothing():
    names = {}
    kernel = kc.kernel(eval("lambda x: helper(x)", names))
    with pytest.raises(kc.CompileError, match="helper"):
        kernel(1)
    names["helper"] = lambda x: x + 5
    assert kernel(1) == 6


def test_a_bare_function_is_read_at_each_submit(client):
    table = np.array([1])

    def first():
        return table[0]

    before = client.submit(first)
    table[0] = 2
    assert (before.result(), client.submit(first).result()) == (1, 2)


def test_a_function_argument_is_read_at_each_call():
    apply = kc.kernel(lambda f: f())
    zero = 0.0

    def get():
        return zero

    assert math.copysign(1, apply(get)) == 1
    zero = -0.0
    assert math.copysign(1, apply(get)) == -1


def test_a_numba_callee_reads_todays_globals_and_a_kernel_keeps_its_own():
    rate = 1
    jitted, frozen = numba.njit(lambda: rate), kc.kernel(lambda: rate)
    assert (jitted(), frozen()) == (1, 1)
    rate = 2
    assert kc.kernel(lambda: (jitted(), frozen()))() == (2, 1)


def test_a_value_that_only_an_overload_reads_is_read_at_each_submit(client):
    def stub(x):
        pass

    offset = 1
    numba.extending.overload(stub)(lambda x: lambda x: x + offset)
    assert client.submit(lambda x: stub(x), 10).result() == 11
    offset = 2
    assert client.submit(lambda x: stub(x), 10).result() == 12


def test_a_kernel_may_call_itself():
    @kc.kernel
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    assert factorial(5) == 120


def test_a_loop_that_builds_the_same_lambda_compiles_once():
    kernel = kc.kernel(integrate)
    with compilations("integrate") as found:
        results = {kernel(lambda x: x * x * 7, 0.0, 1.0) for _ in range(20)}
    assert results == {integrate(lambda x: x * x * 7, 0.0, 1.0)}
    assert len(found) == 1


def test_threads_that_define_the_same_function_compile_it_once():
    start = threading.Barrier(4)

    def define_and_call(x):
        def raced(x):
            return x + 41

        start.wait(60)
        return kc.kernel(raced)(x)

    with compilations("raced") as found, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(define_and_call, range(4))) == [41, 42, 43, 44]
    assert len(found) == 1


def test_a_captured_value_that_keeps_changing_gets_one_warning_at_the_users_line():
    apply, steady = kc.kernel(lambda f, x: f(x)), 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for rate in range(9):
            assert apply(lambda x: x * rate + steady, 2) == 2 * rate + 1  # noqa: B023
    (warning,) = caught
    assert warning.filename == __file__
    assert "'rate'" in str(warning.message)
    assert "as an argument" in str(warning.message)
    assert "steady" not in str(warning.message)


def test_new_types_and_bound_values_get_no_warning():
    add = kc.kernel(lambda x, y: x + y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert [add(kind(1), 1) for kind in (np.int8, np.int16, np.int32, float)] == [2] * 4
        assert [add.bind(y=y)(1) for y in range(4)] == [1, 2, 3, 4]


def test_defaults_keywords_and_rest_arguments_work_as_in_python():
    def digits(a, /, b=2, *, c=3):
        return a * 100 + b * 10 + c

    def count(first, *rest):
        return first + len(rest)

    kernel = kc.kernel(digits)
    assert (kernel(1), kernel(1, 5), kernel(1, c=7, b=6), kernel(1, c=9)) == (123, 153, 167, 129)
    assert (kc.kernel(count)(10), kc.kernel(count)(10, 1.5, "x")) == (10, 12)


@pytest.mark.parametrize(
    ("args", "kwargs", "words"),
    [
        ((), {}, "argument a is missing"),
        ((1, 2, 3), {}, "takes 2 positional arguments, not 3"),
        ((1, 2), {"b": 2}, "argument b is given twice"),
        ((1,), {"d": 2}, "no keyword argument d"),
        (({},), {}, "argument a is a dict"),
        ((2**64,), {}, "argument a .* doesn't fit"),
        ((np.float16(1),), {}, "argument a has the dtype float16"),
        ((["x", 1],), {}, "argument a at .1. is an int, unlike the items before it"),
        (([[1], [[1, 2]]],), {}, "argument a at .1. has rank 2"),
        ((1, Point(1, 2).count), {}, "argument b: count"),
    ],
)
def test_a_wrong_call_names_the_kernel_and_the_cause(args, kwargs, words):
    def picky(a, b=2):
        return a

    with pytest.raises(kc.ArgumentError, match=f"^picky: .*{words}"):
        kc.kernel(picky)(*args, **kwargs)


def test_layout_byte_order_and_container_make_no_new_type():
    @kc.kernel
    def last(x):
        return x[-1]

    x = np.arange(4.0)
    with compilations("last") as found:
        for same in (x, x.astype(">f8"), x[1::2], x.tolist(), array.array("d", x), memoryview(x)):
            assert last(same) == 3
    assert len(found) == 1


def test_numbers_have_numbas_types():
    same = kc.kernel(lambda x: x)
    assert [same(n) for n in (2**63, -1, 2**64 - 1)] == [2**63, -1, 2**64 - 1]
    assert same(True) is True
    assert same.specialize(np.array(1.0)).id == same.specialize(1.0).id
    assert same.specialize(np.float32(1)).id != same.specialize(1.0).id


def test_tuples_records_none_and_dtypes_are_arguments():
    @kc.kernel
    def mixed(point, pair, record, nothing, dtype):
        result = np.zeros(1, dtype)
        result[0] = point.y + pair[1][0] + record.b + (1000 if nothing is None else 0)
        return result

    record = np.array([(0, 100)], [("a", "i1"), ("b", "f8")])[0]
    for dtype in (np.int16, np.dtype("f4")):
        result = mixed(Point(0, 1), ("x", np.array([10])), record, None, dtype)
        assert (result.tolist(), result.dtype) == ([1111], dtype)


def test_any_kind_of_function_can_be_an_argument():
    def power(exponent, x, *, scale=1.0):
        return scale * x**exponent

    apply = kc.kernel(lambda f, x: f(x))
    in_c = kc.compile("double square(double x) { return x * x; }", language="c")
    assert apply(in_c, 3.0) == 9
    assert apply(math.sqrt, 9.0) == apply(np.sqrt, 9.0) == 3
    assert apply(numba.njit(lambda x: -x), 3.0) == -3
    assert apply(functools.partial(power, 2, scale=2.0), 3.0) == 18
    assert apply(functools.partial(max, 5.0), 3.0) == 5
    assert apply(kc.kernel(power).bind(exponent=3), 3.0) == 27


def test_bound_values_are_compiled_in_and_positional_arguments_pass_over_them():
    weights = np.array([1.0, 2.0])
    weigh = kc.kernel(lambda weights, f, x: f(weights[1] * x))
    bound = weigh.bind(weights=weights, f=lambda x: x + 1)
    weights[1] = 5
    assert bound(3.0) == 7
    partial = kc.kernel(functools.partial(weigh, [1.0, 2.0], lambda x: x + 1))
    assert partial.specialize(3.0).id == bound.specialize(3.0).id
    with pytest.raises(kc.ArgumentError, match="no parameter y to bind; it has weights, f, x"):
        weigh.bind(y=1)


def test_one_declared_signature_gives_an_id_without_arguments():
    kernel = kc.kernel(numba.njit("f8(f8, i8)")(lambda x, n=2: x * n))
    assert kernel.id == kernel.specialize(1.0, 1).id
    assert kernel(1.5) == kernel(1, 3) == 3


def test_a_ufunc_compiles_once_for_every_rank_and_fills_its_output():
    @kc.kernel
    @numba.vectorize
    def gap(a, b):
        return a - b

    x, out = np.arange(3.0), np.zeros((3, 3))
    with compilations("gap") as found:
        assert gap(x, x).tolist() == [0, 0, 0]
        assert gap(x[:, None], x, out=out) is out
    assert len(found) == 1
    np.testing.assert_array_equal(out, x[:, None] - x)
    np.testing.assert_array_equal(gap.bind(b=1.0)(x), x - 1)
    np.testing.assert_array_equal(gap.bind(b=x)(x[:, None]), x[:, None] - x)
    np.testing.assert_array_equal(kc.kernel(np.hypot)(x, 4.0), np.hypot(x, 4.0))


def test_a_gufunc_without_signatures_takes_its_types_from_its_outputs():
    @kc.kernel
    @numba.guvectorize("(n)->()")
    def halved_sum(x, result):
        result[0] = x.sum() / 2

    x = np.arange(4.0).reshape(2, 2)
    assert halved_sum(x, np.zeros(2)).tolist() == [0.5, 2.5]
    assert halved_sum(x, out=np.zeros(2, int)).tolist() == [0, 2]
    with pytest.raises(kc.ArgumentError, match=r"halved_sum: .*out="):
        halved_sum(x)
    with pytest.raises(kc.ArgumentError, match="writable NumPy array"):
        halved_sum(x, out=[0, 0])
