"""The comparison itself notices every kind of difference."""

import numpy as np
import pytest
from exact_comparison import assert_identical, assert_same_error


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (1.0, np.nextafter(1.0, 2.0).item()),
        (0.0, -0.0),
        (complex(1, 0.0), complex(1, -0.0)),
        (np.nan, 1.0),
        (1, True),
        (np.float64(1), 1.0),
        (2**62, 2**62 + 1),
        (np.ones(2, np.float32), np.ones(2)),
        (np.ones((1, 2)), np.ones(2)),
        ([1, 2], (1, 2)),
        ((1, [2.0]), (1, [2])),
        (np.zeros(1, "f8,i4"), np.ones(1, "f8,i4")),
    ],
)
def test_values_that_differ_at_all_are_told_apart(actual, expected):
    assert_identical(expected, expected)
    with pytest.raises(AssertionError):
        assert_identical(actual, expected)


@pytest.mark.parametrize("other", [ValueError("no root"), ArithmeticError("no roots")])
def test_errors_that_differ_in_type_or_message_are_told_apart(client, other):
    def fail():
        raise ValueError("no roots")

    error = client.submit(fail).exception()
    assert_same_error(error, ValueError("no roots"))
    with pytest.raises(AssertionError):
        assert_same_error(error, other)
