"""Cases where Numba's own tables or rules would give a kernel the wrong value."""

import math
import types
import warnings

import numba
import numpy as np
import pytest

import kernelcast as kc


def test_defaults_of_callees_that_compare_equal_stay_distinct():
    def returning(value):
        return lambda default=value: default

    values = (0.0, -0.0, (1, 2), (1.0, 2.0), 0j, complex(-0.0, 0.0))
    a, b, c, d, e, f = map(returning, values)
    assert repr(kc.kernel(lambda: (a(), b(), c(), d(), e(), f()))()) == repr(values)


def test_a_callee_takes_keyword_only_arguments_as_in_python():
    def digits(x, y=3, *, a=1, b):
        return x + 10 * y + 100 * a + 1000 * b

    def caller(x):
        return digits(x, b=2), digits(x, 4, b=5), digits(x, b=6, a=7), digits(b=8, y=9, x=x)

    assert kc.kernel(caller)(1) == caller(1)


def test_a_callee_with_parameters_after_its_rest_is_refused():
    def callee(*rest, scale=2):
        return rest[0] * scale

    with pytest.raises(kc.CompileError, match=r"callee, which has parameters after \*args"):
        kc.kernel(lambda x: callee(x, 5))(1)


def test_an_overload_chooses_again_when_a_value_that_it_reads_changes():
    def scaled(x):
        raise NotImplementedError

    @numba.extending.overload(scaled)
    def choose(x):
        factor = rate
        return lambda x: x * factor

    rate = 3.0
    assert kc.kernel(lambda x: scaled(x))(1.0) == 3.0
    rate = 4.0
    assert kc.kernel(lambda x: scaled(x))(1.0) == 4.0
    assert numba.njit(lambda x: scaled(x))(1.0) == 4.0


def test_a_later_process_sees_an_edit_to_an_exceptions_message(run_python):
    program = """
        import kernelcast as kc
        class Refused(Exception):
            def __str__(self):
                return "{}"
        def refuse():
            raise Refused()
        try:
            kc.kernel(refuse)()
        except kc.KernelError as error:
            print(error)
    """
    assert run_python(program.format("before")).endswith("before")
    assert run_python(program.format("after")).endswith("after")


@pytest.mark.parametrize(
    ("ufunc", "left", "right"),
    [
        (np.add, np.ones(2, "f4"), 0.1),
        (np.add, np.ones(2, "i1"), 1),
        (np.add, 1, 2.5),
        (np.divide, np.ones(2, "i1"), np.full(2, 3, "i1")),
        (np.logical_and, np.arange(2), 0.5),
        (np.less, np.ones(2, "i1"), 300),
        (np.equal, np.full(2, 0.1, "f4"), 0.1),
    ],
)
def test_numpys_own_ufuncs_give_numpys_dtypes(ufunc, left, right):
    np.testing.assert_array_equal(kc.kernel(ufunc)(left, right), ufunc(left, right), strict=True)


def test_a_typed_dict_is_not_taken_for_an_array_of_its_keys():
    table = numba.typed.Dict()
    table[1] = 2
    with pytest.raises(kc.ArgumentError, match="argument d is a Dict"):
        kc.kernel(lambda d: d[1])(table)


def test_a_captured_generator_or_parallel_ufunc_is_refused_by_name():
    generator = np.random.default_rng(1)
    with pytest.raises(kc.CompileError, match="a captured Generator"):
        kc.kernel(lambda: generator.random())()
    parallel = numba.vectorize(["f8(f8)"], target="parallel")(lambda x: x + 1)
    with pytest.raises(kc.CompileError, match='target="parallel"'):
        kc.kernel(lambda x: parallel(x))(np.ones(2))


def test_a_module_that_is_passed_to_a_callee_has_what_the_callee_reads():
    config = types.ModuleType("config")

    def use(settings, x):
        return settings.rate * x

    for config.rate in (2.0, 3.0):
        assert kc.kernel(lambda x: use(config, x))(1.0) == config.rate


def test_library_functions_as_kernels_are_not_taken_for_one_changing_function():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for function in (math.floor, math.ceil, math.trunc, math.fabs, abs):
            assert kc.kernel(function)(2.0) == 2


def test_a_value_patched_onto_a_library_is_frozen_like_any_other(monkeypatch):
    monkeypatch.setattr(np, "patched_rate", 2, raising=False)
    scaled = kc.kernel(lambda x: np.abs(x) * np.patched_rate + np.pi * 0)
    assert scaled(-3) == 6
    np.patched_rate = 5
    assert scaled(-3.0) == 6
    assert kc.kernel(lambda x: np.abs(x) * np.patched_rate + np.pi * 0)(-3.0) == 15
