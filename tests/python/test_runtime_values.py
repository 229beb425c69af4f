"""Maths, arrays, containers and strings give what Numba gives."""

import cmath
import math

import numba
import numpy as np
import pytest
from against_numba import check

import kernelcast as kc


def test_special_functions_match(client):
    def special(x):
        gammas = math.gamma(x), math.lgamma(x), math.erf(x), math.erfc(x)
        return gammas, math.frexp(x), math.ldexp(x, 3), np.nextafter(x, x + x)

    values = [0.0, 0.3, -2.5, 170.0, 5e-324, math.inf, math.nan, np.float32(1.7)]
    check(client, special, *[(x,) for x in values])


def test_complex_functions_match(client):
    def functions(a, b):
        return a**b, cmath.exp(a), cmath.sqrt(a), abs(a)

    pairs = [(1 + 2j, 0.5 - 3j), (0j, 0j), (0j, -1 + 0j), (0j, 3 + 0j), (-8 + 0j, 1 / 3 + 0j)]
    check(client, functions, *pairs, (np.complex64(1 + 2j), np.complex64(3j)), tolerance=1e-15)


def test_sorting_matches(client):
    x = np.random.default_rng(0).normal(size=300)
    check(client, lambda x: (np.sort(x), np.argsort(x)), (x,))


def test_reshaping_matches(client):
    def reshape(x, a, b):
        return x.reshape(a, b, -1), x.T.reshape(a, b, -1)

    x = np.arange(24.0).reshape(4, 1, 6)
    calls = [(x, 6, 4), (x, 2, 3), (x, 3, 2), (x, 1, 6), (x, 4, 6), (x, 5, 1), (x[:0], 2, 3)]
    outcomes = check(client, reshape, *calls)
    assert {type(outcome) for outcome in outcomes} == {tuple, NotImplementedError, ValueError}


def test_lists_and_sets_match(client):
    def containers(n):
        rows = [np.full(2, i) for i in range(n)]
        rows.pop(0)
        squares = set(np.arange(n) ** 2 % 101)
        squares.discard(4)
        return rows[-1], len(rows), np.array(list(squares))

    check(client, containers, (2,), (5000,))


def test_typed_lists_match(client):
    def typed(n, start, stop, step):
        rows = numba.typed.List()
        for i in range(n):
            rows.append(np.full(1, i))
        rows[1] = rows[0]
        del rows[start:stop:step]
        rows.pop(2)
        return np.array([row[0] for row in rows])

    slices = [(3, 40, 1), (3, 40, 7), (40, 3, -5), (9, 2, 1), (0, 99, 1)]
    outcomes = check(client, typed, *[(50, *bounds) for bounds in slices])
    assert isinstance(outcomes[-1], IndexError)


def test_strings_match(client):
    def strings(text, n):
        return text + "é" + str(n), f"{n}:{text}", text < "b", len(text), text == "añb"

    check(client, strings, *[(text, -12) for text in ("", "abc", "añb", "π€", "a🙂")])


@pytest.mark.slow
def test_string_methods_know_unicode(client):
    def methods(text):
        return text.upper(), text.strip(), text.isdigit()

    check(client, methods, (" straße ǆ ﬃ\u2003",), ("٣4",), ("𐐨",))


def test_strings_hash_as_without_randomisation(run_python):
    expected = run_python("print(hash('kernel'))", PYTHONHASHSEED=0)
    assert kc.kernel(lambda text: hash(text))("kernel") == int(expected)


def matrix(rows, columns, dtype):
    real, imaginary = np.random.default_rng(rows).normal(size=(2, rows, columns))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def tolerance_of(dtype):
    return 1000 * np.finfo(dtype).eps


@pytest.mark.parametrize(
    "dtype", ["f8", *(pytest.param(dtype, marks=pytest.mark.slow) for dtype in ("f4", "c8", "c16"))]
)
def test_products_match(client, dtype):
    def products(a, x):
        return a @ a.T, a.T @ a, a @ x, x @ a.T, np.dot(x, x), np.vdot(x, x), np.linalg.norm(x)

    a = matrix(3, 5, dtype)
    calls = [(a, a[0]), (a[:, :0].copy(), a[0, :0]), (a, a[0, :2])]
    check(client, products, *calls, tolerance=tolerance_of(dtype))


def test_products_need_no_scipy(run_python):
    code = """
        import sys
        sys.modules["scipy"] = None
        import numpy as np, kernelcast as kc
        print(kc.kernel(lambda x: x @ x)(np.arange(3.0)))
    """
    assert run_python(code) == "5.0"


def test_a_singular_matrix_raises(client):
    calls = [(matrix(3, 3, "f8"),), (np.zeros((2, 2)),)]
    outcomes = check(client, lambda a: np.linalg.inv(a), *calls, tolerance=1e-12)
    assert isinstance(outcomes[1], np.linalg.LinAlgError)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_factorisations_match_numpy(client, dtype):
    # Libraries may choose other signs and orders, so only what is unique is compared.
    def factorise(tall, square, definite):
        u, s, vt = np.linalg.svd(tall, full_matrices=False)
        q, r = np.linalg.qr(tall)
        values, vectors = np.linalg.eigh(definite)
        return (
            (s, np.abs(u), np.abs(vt), np.abs(q), np.abs(r), values, np.abs(vectors)),
            (np.linalg.solve(definite, square), np.linalg.inv(definite), np.linalg.det(square)),
            (np.linalg.cholesky(definite), np.linalg.lstsq(tall, tall * tall)[0]),
            (np.abs(np.linalg.eig(definite)[0]).max(), np.linalg.pinv(tall)),
        )

    tall = matrix(7, 4, dtype)
    arguments = tall, matrix(4, 4, dtype), tall.conj().T @ tall
    actual = client.submit(factorise, *arguments).result()
    for got, expected in zip(sum(actual, ()), sum(factorise(*arguments), ()), strict=True):
        np.testing.assert_allclose(got, expected, rtol=0, atol=10 * tolerance_of(dtype))
