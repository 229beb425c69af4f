"""The names of kernels' code, and kernels in parts."""

import pickle
import textwrap

import numpy as np
from dask.tokenize import tokenize

import kernelcast as kc
from kernelcast import _parts

KERNELS = """
    import numpy as np, kernelcast as kc
    from dask.tokenize import tokenize

    table = np.arange(3.0)

    @kc.kernel
    def looked_up(i):
        return table[i]

    twice = kc.compile("int twice(int x) { return 2 * x; }")

    def show():
        kernels = looked_up, twice.options(retries=1), looked_up.specialize(1)
        print([(tokenize(k, ensure_deterministic=True), repr(k)) for k in kernels])
        print(tokenize(lambda: looked_up(1), ensure_deterministic=True))
"""


def scaler(scale):
    return kc.kernel(lambda x: x * scale)


def test_tokens_are_the_same_in_every_process_whatever_was_compiled(run_python):
    program = textwrap.dedent(KERNELS)
    fresh = run_python(program + "show()", PYTHONHASHSEED=1)
    assert run_python(program + "looked_up(np.int8(1)); show()", PYTHONHASHSEED=2) == fresh


def test_what_may_behave_differently_has_another_token():
    minus = kc.compile("int minus(int a, int b) { return a - b; }")
    kernels = [
        *map(scaler, (1, 1.0, True, 0.0, -0.0, np.ones(2), np.ones(3))),
        minus,
        minus.bind(a=1),
        minus.bind(a=2),
        minus.options(timeout=1),
        kc.compile("int minus(int b, int a) { return b - a; }"),
        scaler(2).specialize(1),
        scaler(2).specialize(1.0),
    ]
    for name in (tokenize, repr, lambda kernel: tokenize(lambda: kernel)):
        assert len(set(map(name, kernels))) == len(kernels)
    assert tokenize(scaler(1)) == tokenize(pickle.loads(pickle.dumps(kernels[0])))


def test_a_function_that_has_no_digest_shares_its_token_with_none():
    class Settings:
        pass

    settings = Settings()
    first, second = scaler(settings), scaler(settings)
    assert tokenize(first) == tokenize(first) != tokenize(second)


def test_a_token_is_a_first_use_and_a_repr_is_none():
    scale = 1
    inner = kc.kernel(lambda x: x * scale)
    outer = kc.kernel(lambda x: inner(x))
    before = repr(outer)
    scale = 2
    shown = repr(outer)
    tokenize(outer)
    scale = 3
    assert before != shown == repr(outer)
    assert outer(1) == 2


def test_each_kind_of_kernel_joins_from_its_parts():
    apply = kc.compile("double apply(double (*f)(double), double x) { return f(x); }")
    negated = kc.kernel(lambda x: -x)
    pair = kc.kernel(lambda xy: (xy[1], xy[0]))
    pair.__doc__ = "Swaps."
    for kernel, arguments in [
        (apply.bind(f=negated), [2.0]),
        (apply.specialize(negated, 2.0), [negated, 2.0]),
        (pair.specialize((1, 2)), [(1, 2)]),
        (pair, [(1, 2)]),
    ]:
        joined = _parts.join(*_parts.split(kernel))
        assert (repr(joined), joined.__doc__) == (repr(kernel), kernel.__doc__)
        assert joined(*arguments) == kernel(*arguments)
