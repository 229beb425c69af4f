"""What a Python kernel may call and refer to, and what is refused."""

import ctypes
import operator

import numba
import numpy as np
import pytest
from numba.experimental import jitclass
from numba.extending import intrinsic, lower_builtin, overload, type_callable

import kernelcast as kc
from kernelcast import _numba
from kernelcast._python.model import Value
from kernelcast._python.snapshot import take
from kernelcast._signature import Type

NUMBER = Value(Type(np.dtype(float)))


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@numba.njit
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_functions_may_recurse_and_leave_their_dispatchers_alone():
    assert kc.kernel(lambda n: (is_even(n), fibonacci(n)))(11) == (False, 89)
    assert fibonacci.signatures == []


def test_a_ufunc_is_called_on_numbers_and_arrays():
    twice = numba.vectorize(lambda x: 2 * x)
    number, array = kc.kernel(lambda x: (twice(x[1]), twice(x) + 1))(np.arange(3))
    assert (number, array.tolist()) == (2, [1, 3, 5])


@pytest.mark.filterwarnings("ignore::numba.NumbaExperimentalFeatureWarning")
def test_inner_functions_and_tuples_of_functions_are_called():
    first = numba.njit("f8(f8)")(lambda x: x + 1)
    second = numba.njit("f8(f8)")(lambda x: x * 3)

    def apply(f, x):
        return f(x)

    def function(x):
        for i in range(2):
            x = (first, second)[i](x)
        return apply(lambda v: -v, x)

    assert kc.kernel(function)(1.0) == -6.0


def test_python_and_c_call_each_other():
    cube = kc.compile("double cube(double x) { return x * x * x; }", language="c")
    apply = kc.compile("double apply(double (*f)(double), double x) { return f(x); }", language="c")
    assert kc.kernel(lambda x, f: cube(x) + f(2))(3.0, cube) == 35.0
    assert apply.bind(f=lambda x: cube(x) + 1)(2.0) == 9.0


def test_large_and_strided_globals_travel_as_data(client):
    large, strided = np.arange(200_000.0), np.arange(12).reshape(3, 4)[::-1, ::2]
    assert client.submit(lambda i: large[-i] + strided[i, 1], 2).result() == 200_000.0


def with_overload():
    def stub(x): ...

    overload(stub)(lambda x: lambda x: x + 1)
    return stub


def with_intrinsic():
    @intrinsic
    def step(_, x):
        return x(x), lambda context, builder, sig, args: builder.fadd(args[0], args[0].type(1))

    return step


def with_lowering():
    def stub(x): ...

    type_callable(stub)(lambda context: lambda x: x)
    lower_builtin(stub, numba.float64)(
        lambda c, builder, s, args: builder.fadd(args[0], args[0].type(1))
    )
    return stub


def with_operator():
    @overload(operator.matmul)
    def add(a, b):
        return (lambda a, b: a + 1) if (a, b) == (numba.float64, numba.none) else None

    return lambda x: x @ None


def with_jitclass():
    @jitclass([("x", numba.float64)])
    class Box:
        def __init__(self, x):
            self.x = x

        def next(self):
            return self.x + 1

    return lambda x: Box(x).next()


@pytest.mark.parametrize(
    "make", [with_overload, with_intrinsic, with_lowering, with_operator, with_jitclass]
)
def test_extensions_work_but_are_never_repeatable(make):
    callee = make()

    def function(x):
        return callee(x)

    assert kc.kernel(function)(1.0) == 2.0
    assert not _numba.define(take(function), (NUMBER,)).repeatable


def test_numbas_own_code_is_repeatable():
    def function(x):
        return np.sort(np.linspace(0, x, 5)).sum() + max([x, 1.0])

    assert _numba.define(take(function), (NUMBER,)).repeatable


OFFSET = 1


def test_an_overload_reads_todays_globals(monkeypatch):
    def stub(x): ...

    overload(stub)(lambda x: lambda x: x + OFFSET)
    assert kc.kernel(lambda x: stub(x))(1) == 2
    monkeypatch.setitem(globals(), "OFFSET", 5)
    assert kc.kernel(lambda x: -stub(x))(1) == -6


def test_numba_still_runs_what_a_kernel_has_compiled():
    def function(x):
        return np.cumsum(x).max()

    assert kc.kernel(function)(np.ones(3)) == numba.njit(function)(np.ones(3)) == 3


COSINE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(("cos", ctypes.CDLL("libm.so.6")))


def generator(x):
    yield x


def in_object_mode(x):
    with numba.objmode(y="float64"):
        y = float(str(x))
    return y + 1


@pytest.mark.parametrize(
    ("function", "feature"),
    [
        (generator, "generator"),
        (in_object_mode, "object mode"),
        (numba.jit(forceobj=True)(lambda x: x), "object mode"),
        (lambda x: COSINE(x), "ctypes"),
        (lambda x: {1: x}, "dict"),
        (lambda x: range(3), "range.* as a result"),
        (lambda weight: weight.nothing, "(?s)Unknown attribute 'nothing'.*get attribute"),
    ],
)
def test_what_cannot_travel_is_refused_by_name(function, feature):
    with pytest.raises(kc.CompileError, match=feature) as raised:
        kc.kernel(function)(1.0)
    assert "kc0" not in str(raised.value)


def test_an_untested_numba_is_refused(monkeypatch):
    monkeypatch.setattr(numba, "__version__", "0.59.1")
    with pytest.raises(kc.CompileError, match=r"this is Numba 0\.59\.1.*pip install"):
        _numba.define(take(lambda x: x), (NUMBER,))
