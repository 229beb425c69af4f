"""Making kernels, and their methods."""

import datetime
import gc
import inspect
import re
import sys
import weakref

import numpy as np
import pytest

import kernelcast as kc

INTEGRATE = """
double integrate(double (*f)(double), double a, double b, int steps) {
  double sum = 0, h = (b - a) / steps;
  for (int i = 0; i < steps; ++i) sum += f(a + (i + 0.5) * h);
  return sum * h;
}
"""


@pytest.fixture(scope="module")
def minus():
    return kc.compile("double minus(double a, double b) { return a - b; }")


@pytest.fixture(scope="module")
def integrate():
    return kc.compile(INTEGRATE)


def python_functions_run_by(action):
    names = []
    sys.setprofile(lambda frame, event, _: event == "call" and names.append(frame.f_code.co_name))
    try:
        action()
    finally:
        sys.setprofile(None)
    return names[1:]


def test_everything_exported_exists():
    assert all(hasattr(kc, name) for name in kc.__all__)
    assert re.fullmatch(r"\d+\.\d+\.\d+", kc.__version__)


def test_load_links_several_files_with_their_options(tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/scale.h").write_text("int scale(int x);")
    (tmp_path / "a.c").write_text('#include "scale.h"\nint outer(int x) { return scale(x) + 1; }')
    (tmp_path / "b.c").write_text("int scale(int x) { return FACTOR * x; }")
    files = [tmp_path / "a.c", str(tmp_path / "b.c")]
    options = {"entry": "outer", "include_dirs": tmp_path / "include"}
    outer = kc.load(files, defines={"FACTOR": 3}, **options)
    assert outer(2) == 7
    assert kc.load(files, defines=["FACTOR=3"], **options).id == outer.id


def test_llvm_ir_compiles():
    source = "define i64 @next(i64 %x) {\n %y = add i64 %x, 1\n ret i64 %y\n}"
    assert kc.compile(source, language="llvm")(1) == 2


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: kc.compile("", shape="x[n]"), "there is no option shape; there are entry"),
        (lambda: kc.compile("", timeout=1), "timeout is an option of tasks"),
        (lambda: kc.compile("", fast_math="no"), "must be True or False"),
        (lambda: kc.compile("", libraries=[1]), "libraries must be text"),
        (lambda: kc.compile("", language="rust"), "language is 'rust'"),
        (lambda: kc.compile(len), "compile takes source text"),
        (lambda: kc.load(3), "load takes the paths of files"),
        (lambda: kc.load([]), "at least one source"),
        (lambda: kc.load("missing.c"), "missing.c"),
        (lambda: kc.kernel("norm.c"), "neither a kernel nor a Python function"),
        (lambda: kc.Kernel(len), "make a Kernel with"),
    ],
)
def test_a_wrong_request_for_a_kernel_is_explained(make, words):
    with pytest.raises(kc.ArgumentError, match=words):
        make()


def test_a_saved_kernel_loads_with_its_id_and_names(minus, tmp_path):
    minus.save(tmp_path / "minus.kernel")
    loaded = kc.load(tmp_path / "minus.kernel")
    assert (loaded.id, loaded(b=1, a=3)) == (minus.id, 2)
    (tmp_path / "folder.kernel").mkdir()
    for name, words in [("minus.c", "must end in"), ("folder.kernel", "can't write")]:
        with pytest.raises(kc.ArgumentError, match=words):
            minus.save(tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder.kernel", "minus.kernel"]


@pytest.mark.parametrize(
    ("args", "kwargs", "words"),
    [
        ((1, 2, 3), {}, "got 3 arguments"),
        ((1,), {}, "got no argument for b"),
        ((1, 2), {"a": 1}, "got an argument a twice"),
        ((1,), {"c": 1}, "got an argument c that it doesn't take"),
    ],
)
def test_a_wrong_call_shows_the_right_one(minus, args, kwargs, words):
    with pytest.raises(kc.ArgumentError, match=rf"^minus: {words}; the kernel is minus\(a: "):
        minus(*args, **kwargs)


def test_options_merge_and_survive_bind(minus):
    tuned = minus.options(timeout=5, retries=1).options(retries=np.int64(2), priority=-1)
    call = f"minus(a: float64, b: float64) -> float64, id={minus.id[:16]}"
    assert repr(tuned) == f"<Kernel {call}, priority=-1, retries=2, timeout=5.0>"
    assert repr(minus) == f"<Kernel {call}>"
    assert repr(tuned.bind(b=1)).endswith("priority=-1, retries=2, timeout=5.0>")
    assert repr(minus.options(timeout=datetime.timedelta(minutes=1))).endswith("timeout=60.0>")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("timeout", 0),
        ("timeout", float("nan")),
        ("timeout", "5"),
        ("retries", -1),
        ("retries", 1.5),
        ("priority", 2**31),
        ("threads", 0),
        ("threads", True),
    ],
)
def test_a_wrong_option_is_refused_at_once(minus, name, value):
    with pytest.raises(kc.ArgumentError, match=f"^minus: {name} is .* must be"):
        minus.options(**{name: value})


def test_values_that_merely_compare_equal_bind_apart(minus):
    assert minus.bind(a=0.0).id == minus.bind(a=0).id != minus.bind(a=-0.0).id
    assert minus.bind(a=5)(b=1) == 4


def test_a_setups_argument_must_be_bound():
    scaled = kc.compile(
        """static int held;
           int *prepare(int factor) { held = factor; return &held; }
           int scaled(int *state, int x) { return *state * x; }""",
        entry="scaled",
        setup="prepare",
    )
    assert scaled.bind(factor=3)(2) == 6
    for kwargs in ({}, {"factor": 3}):
        with pytest.raises(kc.ArgumentError, match="factor"):
            scaled(2, **kwargs)


def test_a_kernel_fills_a_function_pointer_by_position_by_name_or_with_bind(integrate):
    twice = kc.compile("double twice(double x) { return 2 * x; }")
    assert integrate(twice, 0, 1, 4) == integrate(a=0, b=1, steps=4, f=twice) == 1
    assert integrate.bind(f=twice, steps=4)(0, [1, 2]).tolist() == [1, 4]
    assert integrate.specialize(twice, 0, 1, 4).id == integrate.bind(f=twice).id
    with pytest.raises(kc.ArgumentError, match="f is a function pointer"):
        integrate(1.0, 0, 1, 4)


def test_a_new_identical_lambda_is_bound_once(integrate):
    def area(slope):
        return integrate(lambda x, offset=1.0: slope * x + offset, 0, 1, 4)

    assert (area(2.0), area(4.0)) == (2, 3)
    assert "callee_for" in python_functions_run_by(lambda: area(6.0))
    assert "callee_for" not in python_functions_run_by(lambda: area(2.0))


def test_a_python_function_takes_the_types_of_the_pointer(integrate):
    assert integrate(lambda x: 3, 0, 1, 4) == 3
    apply = kc.compile("float apply(float (*f)(float, void *), float x) { return f(x, 0); }")
    assert apply(lambda x: x * 0.1, 1) == float(np.float32(0.1))
    with pytest.raises(kc.CompileError, match="complex"):
        integrate(lambda x: x * 1j, 0, 1, 4)
    first = kc.compile("double first(double (*f)(const double *)) { double x = 1; return f(&x); }")
    with pytest.raises(kc.ArgumentError, match="passes a pointer"):
        first(lambda x: x[0])


def test_a_python_kernel_keeps_its_name_and_docstring():
    @kc.kernel
    def total(x, scale=2):
        """Adds up."""

    assert (total.__name__, total.__doc__, total.__module__) == ("total", "Adds up.", __name__)
    assert total.options(retries=1).__doc__ == "Adds up."
    assert str(inspect.signature(total)) == "(x, scale=2)"
    assert re.fullmatch(r"<Kernel total\(x, scale=2\), code=[0-9a-f]{16}>", repr(total))
    assert kc.kernel(total) is total


def test_a_python_kernel_has_an_id_for_each_choice_of_types(tmp_path):
    double = kc.kernel(lambda x: x + x)
    with pytest.raises(kc.ArgumentError, match="specialize"):
        _ = double.id
    of_floats = double.specialize(1.0)
    assert of_floats.id == double.specialize(x=2.0).id != double.specialize(1).id
    assert repr(of_floats(3)) == "6.0"
    of_floats.save(tmp_path / "double.kernel")
    assert kc.load(tmp_path / "double.kernel")(4) == 8


def test_a_specialized_kernel_is_called_as_its_origin_is():
    apply = kc.kernel(lambda f, pair: (f(pair[0]), pair[1]))
    narrowed = apply.specialize(lambda x: -x, (1, 2.0))
    assert narrowed(lambda x: -x, (3, 4.0)) == (-3, 4.0)
    with pytest.raises(kc.ArgumentError, match="specialized for other"):
        narrowed(lambda x: -x, (3.0, 4.0))


def test_remembered_types_are_never_mistaken_for_one_another():
    same = kc.kernel(lambda x: x)
    values = [1, 2**63, 1.5, True, np.float32(0.5), np.ones(1), np.ones((1, 1)), np.ones(1, "i4")]
    values += [np.ones(1, [("a", "f8")]), np.ones(1, [("b", "f8")])]
    for value in values * 2:
        np.testing.assert_array_equal(same(value), value)
        if isinstance(value, np.ndarray):
            assert (same(value).dtype, same(value).shape) == (value.dtype, value.shape)


@pytest.mark.parametrize("value", [1.0, 1, True, np.float32(1), np.ones(2), np.ones((2, 2), ">i2")])
def test_a_repeated_call_runs_no_python_code(value):
    fresh = kc.compile("double minus(double a, double b) { return a - b; }")
    assert "resolve" in python_functions_run_by(lambda: fresh(value, 1.0))
    tuned = fresh.options(retries=1)
    assert python_functions_run_by(lambda: (fresh(value, 2.0), tuned(value, 2.0))) == []


def test_a_kernel_in_a_cycle_is_collected():
    def make():
        @kc.kernel
        def countdown(n):
            return countdown(n - 1) if n else 0

        countdown.sibling = countdown.options(retries=1)
        return weakref.ref(countdown)

    reference = make()
    gc.collect()
    assert reference() is None


def test_a_ufunc_fills_the_array_given_for_its_result():
    import numba

    halve = kc.kernel(numba.vectorize(lambda x: x / 2))
    out = np.zeros(2)
    assert halve(np.array([2.0, 4.0]), out=out) is out
    assert out.tolist() == [1, 2]
    with pytest.raises(kc.ArgumentError):
        halve(np.array([2.0, 4.0]), out=np.zeros(3))
