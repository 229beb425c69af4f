"""The exceptions, and what they carry."""

import builtins
import pickle

import pytest

import kernelcast as kc
from kernelcast._errors import error_for

KERNEL_FAILURE = 2
BUILT_IN = [
    kind
    for kind in vars(builtins).values()
    if isinstance(kind, type) and issubclass(kind, Exception) and kind.__name__ != "ExceptionGroup"
]


def test_a_raised_error_is_also_of_its_built_in_type_and_pickles():
    for kind in BUILT_IN:
        made = error_for(KERNEL_FAILURE, "f: wrong", kind.__name__, 7)
        for error in (made, pickle.loads(pickle.dumps(made))):
            assert isinstance(error, kc.KernelError)
            assert isinstance(error, kind)
            assert (str(error), error.row) == ("f: wrong", 7)


@pytest.mark.parametrize(
    "name", ["SystemExit", "KeyboardInterrupt", "print", "int", "os.error", ""]
)
def test_a_name_that_is_no_built_in_exception_gives_a_plain_kernel_error(name):
    assert type(error_for(KERNEL_FAILURE, "f: wrong", name)) is kc.KernelError


def test_every_error_pickles_with_its_row():
    errors = [error_for(kind, "wrong", row=kind) for kind in range(9)]
    exported = {getattr(kc, name) for name in kc.__all__}
    assert {type(error) for error in errors} == {kc.Error, *kc.Error.__subclasses__()} & exported
    for error in errors:
        copy = pickle.loads(pickle.dumps(error))
        assert (type(copy), copy.args, copy.row) == (type(error), error.args, error.row)


def test_a_source_that_is_wrong_gives_clangs_words():
    with pytest.raises(kc.CompileError, match="undeclared identifier 'y'") as caught:
        kc.compile("int f(int x) { return y; }")
    assert caught.value.row is None


def test_a_cpp_exception_is_a_kernel_error_and_the_kernel_lives_on():
    check = kc.compile(r'int check(int x) { if (x < 0) throw "bad \xff"; return x; }', "cpp")
    with pytest.raises(kc.KernelError, match=r"^check: threw const char\*: bad \ufffd$"):
        check(-1)
    assert check(1) == 1


def test_what_a_python_kernel_raises_has_its_own_type():
    @kc.kernel
    def check(x):
        if x < 0:
            raise KeyError("negative")
        return x

    with pytest.raises(KeyError, match=r"^check: .*negative") as caught:
        check(-1)
    assert isinstance(caught.value, kc.KernelError)


def test_a_missing_library_is_a_compile_error_that_names_the_kernel():
    lonely = kc.compile("int lonely(void) { return 1; }", libraries="not-a-library")
    with pytest.raises(kc.CompileError, match=r"^lonely: .*not-a-library"):
        lonely()
