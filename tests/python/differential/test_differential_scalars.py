"""Numbers, strings, tuples and exceptions, on a worker and through Numba.

PYTEST_DONT_REWRITE, since Numba has to compile the assert statements here.
"""

import cmath
import enum
import math
from collections import namedtuple

import numba
import numpy as np
import pytest
from exact_comparison import Cases, compare, floats

case = Cases()
Roots = namedtuple("Roots", "low high")


class Rounding(enum.IntEnum):
    DOWN = 0
    UP = 1


class DivergedError(ArithmeticError):
    pass


@case((84, 36), (-7, 3), (0, 0), (np.uint8(200), np.uint8(35)))
def greatest_divisor(a, b):
    while b:
        a, b = b, a % b
    return a


@case((7, 2), (-7, 2), (7, 0), (-7.5, 2.0), (1.0, 0.0), (np.int8(-128), np.int8(3)), raises=2)
def divisions(a, b):
    return a / b, a // b, a % b, divmod(a, b)


@case((1.0, 0.0), (0.0, 0.0), (-1.0, math.inf), (5, 0))
@numba.njit(error_model="numpy")
def unchecked_division(a, b):
    return a / b, a // b


@case(np.uint64(1), 2**64 - 1)
def mix_bits(state):
    state = (state ^ (state >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return state ^ (state << np.uint64(7))


@case((3, 200, 1_000_003), (2, 0, 7))
def modular_power(base, exponent, modulus):
    result = 1
    while exponent:
        if exponent & 1:
            result = result * base % modulus
        base, exponent = base * base % modulus, exponent >> 1
    return result


@case((2, 10), (2, -1), (1.7, 5), (2.0, 0.3), (-8.0, 0.5), (1 + 2j, 2.5))
def power(base, exponent):
    return base**exponent


@case(2.5, -0.4, 1234.5678, np.float32(3.5))
def roundings(x):
    return round(x), round(x, 2), math.floor(x), math.ceil(x), int(x), np.rint(x)


@case(0.3, 7.25, -2.5, np.float32(0.3))
def special_functions(x):
    return math.gamma(x), math.lgamma(x), math.erfc(x), math.expm1(x), math.log1p(x)


@case((0.3, -4.0), (-0.0, -1.0), (np.float32(1), np.float32(3)))
def trigonometry(y, x):
    return math.atan2(y, x), math.hypot(y, x), math.sin(x), math.cos(x), math.tanh(y)


@case(5e-324, -0.0, math.inf, math.nan, 48.0)
def float_anatomy(x):
    return math.frexp(x), math.ldexp(x, 3), math.isfinite(x), math.copysign(1.0, x), max(x, 1.0)


@case((100.0, 95.0, 0.5, 0.2), (50.0, 80.0, 2.0, 0.45))
def option_price(spot, strike, years, volatility, rate=0.03):
    spread = volatility * math.sqrt(years)
    d = (math.log(spot / strike) + rate * years) / spread + spread / 2
    held = spot * math.erfc(-d / math.sqrt(2))
    owed = strike * math.exp(-rate * years) * math.erfc((spread - d) / math.sqrt(2))
    return (held - owed) / 2


@case(0.5 - 1.5j, complex(-4, -0.0), np.complex64(1 + 1j))
def complex_functions(z):
    return cmath.sqrt(z), cmath.exp(z), cmath.log(z), cmath.polar(z), z.conjugate() / z


@case(-0.75 + 0.1j, 0j, 1 + 1j)
def escape_time(c):
    z = 0j
    for step in range(500):
        z = z * z + c
        if abs(z) > 2:
            return step
    return None


@case((1.0, -3.0, 2.0), (1.0, 0.0, 1.0), (0.0, 1.0, 1.0), raises=2)
def quadratic_roots(a, b, c):
    if b * b < 4 * a * c:
        raise ValueError("the roots aren't real")
    width = math.sqrt(b * b - 4 * a * c)
    return Roots((-b - width) / (2 * a), (-b + width) / (2 * a))


@case((Roots(1.0, 2.5), (3, (True, 2j))))
def nested_tuples(roots, extra):
    count, (flag, z) = extra
    return (roots.high - roots.low, not flag), count * z, ()


@case((7, 2, Rounding.UP), (7, 2, Rounding.DOWN))
def pages(items, size, rounding):
    return -(-items // size) if rounding == Rounding.UP else items // size


@case(0, 15)
@numba.njit("int64(int64)")
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


@numba.njit
def _cubic(x):
    return x**3 - 2 * x - 5


@case((_cubic, 2.0, 3.0), (_cubic, 3.0, 4.0), raises=1)
def bisect(f, low, high):
    assert f(low) * f(high) < 0, "no change of sign"
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (low, middle) if f(low) * f(middle) <= 0 else (middle, high)
    return low


def _polynomial(coefficients):
    def captured_polynomial(x):
        total = 0.0
        for coefficient in coefficients:
            total = total * x + coefficient
        return total

    return captured_polynomial


case.add(_polynomial(floats(9)), 0.7, 3, 1j)
case.add(lambda a, b: a if a > b else b, (1, 2.5), (True, False), (np.int16(-3), np.uint8(3)))


@case((1, 2.5, 3), (4,))
def count_and_first(*values):
    return len(values), values[0]


@case(0.5, 3.0, raises=1)
def iterate_squares(x):
    for _ in range(20):
        x *= x
        if x > 1e100:
            raise DivergedError("it grew without bound")
    return x


@case(3, -12, raises=1)
def error_with_values(n):
    if n < 0:
        raise IndexError("negative position", n)
    return n


@case(0, 1, raises=1)
def error_without_message(n):
    if n:
        raise NotImplementedError


@numba.njit
def _reciprocal(x):
    return 1 / x


@case(4.0, 0.0)
def caught_error(x):
    try:
        return _reciprocal(x)
    except Exception:
        return -1.0


@numba.njit
def _collatz(n):
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        yield n


@case(27, 1)
def consume_generator(n):
    steps = peak = 0
    for value in _collatz(n):
        steps, peak = steps + 1, max(peak, value)
    return steps, peak


@case(("kitten", "sitting"), ("naïve", "na🙂ve"), ("", "abc"))
def mismatches(a, b):
    count = abs(len(a) - len(b))
    for i in range(min(len(a), len(b))):
        count += ord(a[i]) != ord(b[i])
    return count


@case(("héllo", 1), ("abc", 3), raises=1)
def character_at(text, index):
    return text[index]


@pytest.mark.parametrize("function_and_calls", case)
def test_a_worker_agrees_with_numba(client, function_and_calls):
    compare(client, *function_and_calls)
