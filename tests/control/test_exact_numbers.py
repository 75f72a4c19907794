"""A traced int or float gives Python's own value to the last bit, or Python's own error. x64 is off."""

import copy
import itertools
import math
import operator
import random
import sys
from decimal import Decimal
from fractions import Fraction

import jax
import numpy as np
import pytest
from twins import compiled

import stridex as xp
import stridex.numpy as snp

LEAST, MOST = -(2**63), 2**63 - 1
RNG = random.Random(0)
INTS = [0, 1, -1, 7, -12, 2**31, 10**10, 2**53 + 1, -(2**53) - 3, 3 * 10**18 + 1, MOST, LEAST]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.1, -7.5, 3.0, 2.0**53, 2.0**63, -(2.0**63), 1e150, math.inf, -math.inf, math.nan]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]


@pytest.fixture(autouse=True)
def flag_off():
    with jax.enable_x64(False):
        yield


def plain(value):
    if isinstance(value, tuple | list):
        return tuple(map(plain, value))
    return value.item() if isinstance(value, xp.Array | jax.Array | np.generic) else value


def outcome(function, *args):
    """The text of a value tells its type and the sign of a zero."""
    try:
        return repr(plain(function(*args)))
    except (ArithmeticError, ValueError, TypeError, AttributeError) as error:
        return next(cls for cls in type(error).__mro__ if cls.__module__ == "builtins" and cls is not RuntimeError)


def agrees(function, cases):
    jitted = compiled(function)
    for case in cases:
        args = case if isinstance(case, tuple) else (case,)
        assert outcome(jitted, *args) == outcome(function, *args), args


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b: a + b,
        lambda a, b: a - b,
        lambda a, b: a * b,
        lambda a, b: a // b,
        lambda a, b: a % b,
        lambda a, b: a + 1,
        lambda a, b: a - 1,
        lambda a, b: -a,
        lambda a, b: abs(a),
        lambda a, b: a << b % 70,
        lambda a, b: a >> b % 70,
        lambda a, b: a ** (b % 70),
    ],
)
def test_an_int_is_pythons_unless_it_outgrows_64_bits(function):
    jitted = compiled(function)
    for a, b in itertools.product([*INTS, 2, -2], [*INTS, 62, 63, 64]):
        expected = outcome(function, a, b)
        fits = not isinstance(expected, str) or LEAST <= int(expected) <= MOST
        assert outcome(jitted, a, b) == (expected if fits else OverflowError), (a, b)


def test_a_sentinel_that_a_loop_carries_does_not_wrap():
    def shortest(steps):
        best = sys.maxsize
        for step in steps:
            if step > 0:
                best = int(step)
        return best + 1

    assert plain(compiled(shortest)(xp.asarray([0, 4, 0]))) == 5
    with pytest.raises(OverflowError):
        compiled(shortest)(xp.asarray([0, 0, 0]))


def test_true_division_of_ints_rounds_once():
    drawn = [(RNG.getrandbits(63), -RNG.getrandbits(RNG.randrange(2, 64))) for _ in range(200)]
    ties = [((2**53 + k) * 3, 3) for k in range(8)]
    agrees(lambda a, b: (a / b, a / 10**9, a / 2**64, 10**18 / b), [*itertools.product(INTS, INTS), *drawn, *ties])


def test_an_int_is_compared_with_a_float_as_it_is():
    def every(n, x):
        pairs = [(n, x), (x, n), (n, 2.0**53), (x, 2**53 + 1), (x, 2**63 - 1), (-(10**400), x)]
        return [relation(*pair) for pair in pairs for relation in COMPARISONS]

    agrees(every, itertools.product(INTS, FLOATS))


def test_floor_division_and_remainder_of_floats():
    drawn = [(RNG.uniform(-50, 50), RNG.uniform(-3, 3)) for _ in range(50)]
    agrees(lambda x, y: (x / y, x // y, x % y, divmod(x, y), 7 // y), [*itertools.product(FLOATS, FLOATS), *drawn])


def test_powers_at_exact_points():
    cases = [(float(x), float(y)) for x in (-3, 0, 2, 3, 7, 10) for y in range(-1, 19)]
    cases += [(2.0, -30.0), (1e200, 2.0), (math.nan, 0.0), (-2.0, math.inf)]
    agrees(lambda x, y: (x**y, math.pow(x, y), math.exp2(y)), cases)
    agrees(lambda x, y: (x**y, x**0.5), [(float(n * n), 0.5) for n in range(60)])


def test_logarithms_of_powers_and_their_neighbours():
    powers = [(base**k, base) for base in (2, 3, 5, 6, 7, 10) for k in range(63) if base**k < MOST]
    agrees(lambda n, base: (math.log(n, base), math.log(n, 10)), [*powers, (0, 2), (-1, 2), (8, 1), (8, 0)])
    agrees(lambda x: math.log2(x), [2.0**k for k in range(-1000, 1000, 7)] + [0.0, -1.0, math.inf, math.nan])
    agrees(lambda x: math.log10(x), [float(f"1e{k}") for k in range(-22, 23)])

    def digits(n):
        return int(math.log2(n)), math.ceil(math.log2(n)), int(math.log10(n)), math.ceil(math.log10(n))

    agrees(digits, [n + step for n, _ in powers for step in (-1, 0, 1) if n < 2**46])


def test_roots_at_exact_points():
    def in_a_loop(n):
        total = 0.0
        for k in range(n):
            total += math.cbrt(k**3) - k
        return total

    agrees(in_a_loop, [1000])
    agrees(lambda x: math.cbrt(x), [-27.0, 0.0, -0.0, math.inf, math.nan, 1e9])
    agrees(lambda k: (math.hypot(5 * k, 12 * k), math.hypot(k, 2 * k, 2 * k), math.sqrt(k * k)), range(40))
    agrees(lambda x: math.lgamma(x), [1.0, 2.0, 0.0])


@pytest.mark.parametrize("name", ["sqrt", "exp", "exp2", "sin", "acos", "atanh", "cosh", "log1p"])
def test_math_fails_where_pythons_does(name):
    function = getattr(math, name)
    agrees(lambda x: math.isnan(function(x)), [-2.0, -1.0, 1.0, 1e4, math.inf, -math.inf, math.nan])


def test_complex_arithmetic():
    drawn = [complex(RNG.uniform(-2, 2), RNG.uniform(-2, 2)) for _ in range(8)]
    agrees(lambda z, w: (z * z + w, z / w, z**3, z**-2, z.real, z.imag, z.conjugate()), itertools.product(drawn, drawn))
    agrees(lambda z: (abs(z), abs(z.real)), [-5 + 12j])
    agrees(lambda z, w: z < w, [(1j, 2j)])


def test_attributes_of_numbers():
    agrees(lambda n: (n.bit_length(), n.bit_count(), n.real, n.imag, n.conjugate(), n.numerator, n.denominator), INTS)
    agrees(lambda x: (x.is_integer(), x.real, x.imag, x.conjugate()), FLOATS)
    agrees(lambda x, n: (x.as_integer_ratio()[1], x.hex() == "", n.to_bytes(2, "big")[1]), [(0.75, 7), (0.5, 9)])
    agrees(lambda x: x.bit_length(), [1.5])
    assert not hasattr(xp.asarray(3), "bit_length")


def test_a_copy_keeps_every_bit():
    agrees(lambda n, x: (copy.copy(n) + 1, copy.deepcopy({"x": [x]})["x"][0] * 3), [(10**10, 0.1)])


def test_other_operands_than_numbers():
    def mixed(n):
        return n == Fraction(2), float(Fraction(1, 3) * n), n < Decimal("2.5"), n == [2], pow(n, 9, 5), "ab"[n > 2]

    agrees(mixed, [2, 3])


@pytest.mark.parametrize(
    "function",
    [
        lambda n: xp.asarray(n),
        lambda n: xp.zeros(2, dtype=xp.int32) + n,
        lambda n: xp.full(2, n),
        lambda n: xp.asarray([n, 1]),
        lambda n: xp.zeros(2, dtype=xp.int32).__setitem__(0, n),
        lambda n: xp.zeros(2, dtype=xp.int32).__setitem__(0, n / 1),
        lambda n: jax.numpy.add(n, 1),
        lambda n: xp.tile(n, 2),
        lambda n: snp.int32(n),
    ],
)
def test_an_int_that_int32_cannot_hold_is_not_clamped(function):
    with pytest.raises(OverflowError):
        compiled(function)(10**10)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, n: m.sum(n),
        lambda m, n: m.array(n),
        lambda m, n: m.maximum(n, 1),
        lambda m, n: m.where(True, n, 0),
        lambda m, n: m.stack([n, n]),
        lambda m, n: m.dot(n, m.arange(2)),
        lambda m, n: m.append(m.arange(2), n),
        lambda m, n: m.broadcast_to(n, (2,)),
        lambda m, n: m.tile(n, 2),
        lambda m, n: m.float_power(n, 2),
        lambda m, n: m.interp(n, [0, 2.0**40], [0, 1]),
        lambda m, n: m.searchsorted(m.array([n, n]), n, "right"),
        lambda m, n: m.isin(m.array([n, 2**31 - 1]), n),
    ],
)
def test_numpy_s_functions_take_a_traced_number_with_all_its_bits(function):
    for number in (10**10, 0.1):
        found = xp.jit(lambda n: function(snp, n))(number)
        np.testing.assert_array_equal(np.asarray(found), function(np, number), strict=True)


def test_a_search_takes_an_int_that_int32_cannot_hold():
    table = xp.asarray([0, 2**31 - 1])
    assert compiled(lambda n: xp.searchsorted(table, n))(10**10) == 2
