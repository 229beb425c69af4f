"""When a new process can do without Numba: from the cache, or from a pickle."""

import ctypes
import pathlib
import pickle
import sys

import numpy as np
import pytest

import kernelcast as kc
from kernelcast._python import stored
from kernelcast._python.code import PythonCode

DEFINE = """
    import math, sys
    import numpy as np
    import kernelcast as kc

    rate, table = float(sys.argv[1]), np.arange(3)
    def helper(x):
        return math.sqrt(x) * rate if x in {4.0, 9.0} else 0.0
    kernel = kc.kernel(lambda f, x: (f(helper(x)), table[2]))
    print(kernel(lambda y: y + 1, 4.0), "numba" in sys.modules)
"""

ENVIRONMENT = """
    import sys
    exec(sys.argv[1])
    from kernelcast._python.environment import environment
    print(environment().hex())
"""


def test_a_second_process_does_not_import_numba_unless_a_value_differs(run_python):
    assert run_python(DEFINE, 2, PYTHONHASHSEED=1) == "(5.0, 2) True"
    assert run_python(DEFINE, 2, PYTHONHASHSEED=2) == "(5.0, 2) False"
    assert run_python(DEFINE, 3) == "(7.0, 2) True"


def test_numbas_settings_overloads_and_extensions_are_in_the_key(run_python, tmp_path):
    plain = run_python(ENVIRONMENT, "")
    compiled = "import numba, numpy; numba.njit(lambda: numpy.ones(1).sum())()"
    assert run_python(ENVIRONMENT, compiled) == plain
    overload = "import math, numba; numba.extending.overload(math.fsum)(lambda x: lambda x: {})"
    method = "import numba; numba.extending.overload_method(numba.types.Array, 'm')(lambda x: 0)"
    keys = [
        plain,
        run_python(ENVIRONMENT, "", NUMBA_BOUNDSCHECK=1),
        run_python(ENVIRONMENT, "import numba; numba.config.BOUNDSCHECK = 1"),
        run_python(ENVIRONMENT, overload.format(1)),
        run_python(ENVIRONMENT, overload.format(2)),
        run_python(ENVIRONMENT, method),
    ]
    (tmp_path / "more-1.dist-info").mkdir()
    (tmp_path / "more-1.dist-info/entry_points.txt").write_text("[numba_extensions]\ninit = m:f\n")
    keys.append(run_python(ENVIRONMENT, ""))
    assert len(set(keys)) == len(keys)


def test_a_function_that_uses_ones_own_overload_is_never_stale(run_python):
    program = """
        import sys, numba.extending
        import kernelcast as kc

        def stub(x):
            pass
        offset = int(sys.argv[1])
        numba.extending.overload(stub)(lambda x: lambda x: x + offset)
        numba.extending.overload_method(numba.types.Integer, "more")(lambda x: lambda x: x + offset)
        print(kc.kernel(lambda x: stub(x))(1), kc.kernel(lambda x: x.more())(1))
    """
    assert (run_python(program, 1), run_python(program, 2)) == ("2 2", "3 3")


def make_scaler(rate):
    def helper(x):
        return np.abs(x) * rate

    return kc.kernel(lambda x, offset=1: (helper(x) + offset, x))


def test_a_pickle_runs_known_types_without_numba_and_says_what_new_ones_need(run_python, tmp_path):
    kernel = make_scaler(3)
    assert kernel(2) == (7, 2)
    (tmp_path / "kernel").write_bytes(pickle.dumps(kernel))
    program = """
        import pickle, sys
        sys.modules["numba"] = sys.modules["cloudpickle"] = None
        kernel = pickle.load(open("kernel", "rb"))
        print(kernel(-5))
        del sys.modules["cloudpickle"]
        try:
            kernel(1.5)
        except sys.modules["kernelcast"].CompileError as error:
            print("kernelcast[numba]" in str(error))
    """
    assert run_python(program, KERNELCAST_CACHE_DIR=tmp_path / "empty") == "(16, -5)\nTrue"


def test_a_pickle_compiles_new_types_to_the_same_id_and_only_once(run_python, tmp_path):
    kernel = make_scaler(4)
    (tmp_path / "kernel").write_bytes(pickle.dumps(kernel))
    program = """
        import pickle, sys
        kernel = pickle.load(open("kernel", "rb"))
        print(kernel(1.5), kernel.specialize(1.5).id, "numba" in sys.modules)
    """
    first = run_python(program, KERNELCAST_CACHE_DIR=tmp_path / "own")
    expected = f"(7.0, 1.5) {kernel.specialize(1.5).id}"
    assert first == f"{expected} True"
    assert run_python(program, KERNELCAST_CACHE_DIR=tmp_path / "own") == f"{expected} False"


def test_pickling_is_a_first_use():
    rate = 1
    kernel = kc.kernel(lambda: rate)
    data = pickle.dumps(kernel)
    rate = 2
    assert kernel() == pickle.loads(data)() == 1


def test_a_dump_stays_the_same_object_until_there_is_a_new_type():
    kernel = kc.kernel(lambda x: x - 17)
    first = kernel._code.dump()
    assert kernel._code.dump() is first
    kernel(1)
    second = kernel._code.dump()
    kernel(2)
    assert second != first
    assert kernel._code.dump() is second


def test_another_pythons_pickle_runs_known_types_and_refuses_others():
    kernel = kc.kernel(lambda x: x - 18)
    kernel(1)
    content = stored.decode(kernel._code.dump())
    foreign = content.function._replace(python="cpython 3.2", digest=b"other")
    code = PythonCode.load(stored.encode(content._replace(function=foreign)))
    assert code.resolve((20,), {}).specialization(20) == 2
    with pytest.raises(
        kc.CompileError, match=rf"cpython 3\.2's and this is {sys.implementation.name}"
    ):
        code.resolve((1.5,), {})


def test_a_damaged_or_later_dump_is_refused():
    data = kc.kernel(lambda x: x)._code.dump()
    with pytest.raises(kc.ArgumentError, match="damaged"):
        PythonCode.load(data[:-9])
    with pytest.raises(kc.ArgumentError, match="later release"):
        PythonCode.load(pickle.dumps({"format": 2}))


def test_a_function_that_captures_what_cannot_be_pickled_says_so():
    pointer = ctypes.pointer(ctypes.c_int(1))
    with pytest.raises(pickle.PicklingError, match="captures something"):
        pickle.dumps(kc.kernel(lambda: pointer))


def test_a_pickle_of_the_first_format_still_runs():
    # Users hold such files, so this one must never be made anew.
    path = pathlib.Path(__file__).parent / "samples" / "python_kernel_format_1.pickle"
    kernel = pickle.loads(path.read_bytes())
    assert kernel(5) == (16, (5, None))
    if sys.version_info[:2] == (3, 11):
        assert kernel(0.5, offset=2) == (3.5, (0.5, None))
