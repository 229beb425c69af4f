"""Functions of pynndescent, just as it publishes them, on a worker and through Numba."""

import pkgutil

import numpy as np
import pytest
from exact_comparison import compare, floats, integers

X, Y = (np.abs(floats(67, dtype=np.float32, seed=seed)) for seed in (1, 2))
DENSE = [(X, Y), (X, X[::-1].copy())]
BINARY = [tuple(integers(40, below=2, dtype=np.float32, seed=seed) for seed in (1, 2))]
BITS = [tuple(integers(32, below=256, dtype=np.uint8, seed=seed) for seed in (1, 2))]
LEFT, RIGHT = np.array([0, 3, 4, 9], np.int32), np.array([1, 3, 9, 11, 12], np.int32)
SPARSE = [(LEFT, X[:4], RIGHT, Y[:5]), (LEFT[:1], X[:1], RIGHT, Y[:5])]

CALLS = {
    "distances.euclidean": DENSE,
    "distances.manhattan": DENSE,
    "distances.chebyshev": DENSE,
    "distances.minkowski": [(X, Y), (X, Y, 3)],
    "distances.cosine": [*DENSE, (X, 0 * Y)],
    "distances.correlation": DENSE,
    "distances.canberra": DENSE,
    "distances.bray_curtis": DENSE,
    "distances.hellinger": DENSE,
    "distances.mahalanobis": [(X[:3], Y[:3], np.eye(3, dtype=np.float32))],
    "distances.haversine": [(X[:2], Y[:2]), (X, Y)],
    "distances.hamming": BINARY,
    "distances.jaccard": BINARY,
    "distances.yule": BINARY,
    "distances.bit_hamming": BITS,
    "distances.correct_alternative_cosine": [(X,)],
    "sparse.sparse_sum": SPARSE,
    "sparse.sparse_mul": SPARSE,
    "sparse.sparse_euclidean": SPARSE,
    "sparse.sparse_manhattan": SPARSE,
    "sparse.fast_intersection_size": [(LEFT, RIGHT)],
}


@pytest.mark.parametrize("name", CALLS)
def test_a_worker_agrees_with_numba(client, name):
    function = published(name)
    fast_math = getattr(function, "targetoptions", {}).get("fastmath")
    raises = int(name == "distances.haversine")
    compare(client, function, CALLS[name], raises, tolerance=1e-5 if fast_math else 0)


def published(name):
    """The package compiles as it is imported, which only these tests should wait for."""
    return pkgutil.resolve_name(f"pynndescent.{name}")
