"""Elementwise functions against NumPy: ordinary values, special values, exactness and gradients."""

import jax
import numpy as np
import pytest
from namespace_cases import as_view, assert_close, compare, sample

import stridex as xp

CIRCULAR = ["acos", "asin", "atan", "cos", "sin", "tan"]
ANALYTIC = [*CIRCULAR, *(f"{name}h" for name in CIRCULAR), "exp", "expm1", "log", "log1p", "log2", "log10", "sqrt"]
PREDICATES = ["isfinite", "isinf", "isnan", "logical_not"]
UNARY = [*PREDICATES, "abs", "conj", "imag", "negative", "positive", "real", "round", "sign", "square"]
REAL_UNARY = ["ceil", "floor", "signbit", "trunc"]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
LOGICAL = ["logical_and", "logical_or", "logical_xor"]
BINARY = [*COMPARISONS, *LOGICAL, "add", "subtract", "multiply", "divide", "maximum", "minimum"]
REAL_BINARY = ["atan2", "copysign", "floor_divide", "hypot", "logaddexp", "nextafter", "pow", "remainder"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"]

FINITE = np.array([0.0, -0.0, 0.1, -0.5, 1.0, -1.0, 2.0, -3.0, 2.5, 1e-20, -1e-9, 30.0, -700.0])
REALS = np.concatenate([FINITE, [np.inf, -np.inf, np.nan]])


def plane(parts):
    z = np.empty((parts.size, parts.size), np.result_type(parts, np.complex64))
    z.real, z.imag = parts[:, None], parts
    return z


def both(name, *arrays, wrap=xp.asarray):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(*arrays)
    actual = np.asarray(getattr(xp, name)(*map(wrap, arrays)))
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    return actual, expected


def assert_same_numbers(actual, expected, rtol):
    """Close, with NaN, infinities and the signs of zeros in the same places."""
    np.testing.assert_allclose(actual, expected, rtol=rtol)
    zero = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zero]), np.signbit(expected[zero]))


@pytest.mark.parametrize("name", [*ANALYTIC, *UNARY, *REAL_UNARY, "reciprocal"])
def test_unary_on_real_special_values(name):
    assert_same_numbers(*both(name, REALS), rtol=1e-13)


@pytest.mark.parametrize("name", [*BINARY, *REAL_BINARY])
def test_binary_on_real_special_values(name):
    actual, expected = both(name, REALS[:, None], REALS)
    x, y = np.broadcast_arrays(REALS[:, None], REALS)
    if name == "floor_divide":  # the standard's answer for infinities; NumPy gives Python's
        with np.errstate(all="ignore"):
            expected = np.where(np.isinf(x) | np.isinf(y), x / y, expected)
    unspecified = (x == 0) & (y == 0) & (name in ("maximum", "minimum"))
    assert_same_numbers(actual[~unspecified], expected[~unspecified], rtol=1e-13)


@pytest.mark.parametrize("name", [*REAL_UNARY, *REAL_BINARY])
def test_real_operands_on_views(name):
    arrays = [sample((3, 4), np.float32, seed) for seed in range(2 if name in REAL_BINARY else 1)]
    compare(lambda ns, *x: getattr(ns, name)(*x), *arrays, ulps=8, wrap=as_view)


@pytest.mark.parametrize("name", ANALYTIC)
def test_complex_plane_with_cuts_and_special_values(name):
    z = plane(REALS)
    actual, expected = both(name, z, wrap=as_view)
    finite = np.isfinite(z) & np.isfinite(expected)
    if name in ("log1p", "expm1"):  # NumPy's cancel near zero, or give NaN at the infinities
        with np.errstate(all="ignore"):
            shifted = z.copy()
            shifted.real += 1
            plain = np.log(shifted) if name == "log1p" else np.exp(z) - 1
            expected = np.where(abs(z) < 1e-8, z + z * z / (-2 if name == "log1p" else 2), plain)
    np.testing.assert_allclose(actual[finite], expected[finite], rtol=1e-12, atol=1e-300)
    if name == "acosh":  # C99 gives NaN for both parts; the standard keeps the angle
        expected.imag[(z.real == 0) & np.isnan(z.imag)] = np.pi / 2
    if name in ("tan", "tanh"):  # the standard keeps a zero part that older C libraries lose
        kept, lost = (np.imag, np.real) if name == "tan" else (np.real, np.imag)
        kept(expected)[(kept(z) == 0) & ~np.isfinite(lost(z))] = 0
    for part in (np.real, np.imag):  # some signs are unspecified here
        np.testing.assert_allclose(abs(part(actual)[~finite]), abs(part(expected)[~finite]), rtol=1e-12)


@pytest.mark.parametrize("name", [*UNARY, *BINARY, "pow", "reciprocal"])
def test_complex_operands_on_views(name):
    z = sample((3, 4), np.complex128)
    arrays = [z, np.conj(z[0])] if name in [*BINARY, "pow"] else [z]
    compare(lambda ns, *x: getattr(ns, name)(*x), *arrays, ulps=8, wrap=as_view)


@pytest.mark.parametrize("name", [*BITWISE, "floor_divide", "remainder"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint64])
def test_integer_edges(name, dtype):
    limits = np.iinfo(dtype)
    x = np.array([0, 1, 2, 5, 7, 8, 64, 65, limits.max, limits.min, -1, -5]).astype(dtype) if limits.min else None
    x = np.array([0, 1, 2, 5, 63, 64, 65, 2**63, limits.max], dtype) if x is None else x
    compare(lambda ns, a, b: getattr(ns, name)(a, b), x[:, None], x, wrap=as_view if limits.min else xp.asarray)


@pytest.mark.parametrize("name", ["abs", "sign", "round", "floor", "bitwise_invert"])
def test_unary_on_integers(name):
    compare(lambda ns, x: getattr(ns, name)(x), np.array([-128, -3, 0, 5, 127], np.int8))


@pytest.mark.parametrize("name", ["add", "multiply", "pow", "floor_divide", "bitwise_xor", "less", "maximum"])
def test_booleans(name):
    compare(lambda ns, a, b: getattr(ns, name)(a, b), np.array([[False], [True]]), np.array([False, True]))


@pytest.mark.parametrize("name", ["equal", "less", "greater_equal"])
def test_uint64_compares_exactly_with_signed(name):
    unsigned, signed = np.array([0, 2**62 + 1, 2**64 - 1], np.uint64), np.array([[-1], [0], [2**62]])
    compare(lambda ns, a, b: (getattr(ns, name)(a, b), getattr(ns, name)(b, a)), unsigned, signed)


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_integer_powers_wrap_like_numpy(dtype):
    compare(
        lambda ns, a, b: ns.pow(a, b), np.arange(-3, 8, dtype=dtype)[:, None], np.array([0, 1, 2, 39, 64, 127], dtype)
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_comparisons_see_subnormals(dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    x = np.array([-tiny, 0, tiny, 2 * tiny], dtype)
    compare(lambda ns, a: (a == 0, a > 0, ns.searchsorted(a, a), ns.isin(a, 0), ns.count_nonzero(a, keepdims=True)), x)
    assert jax.jit(lambda a: xp.nextafter(a, 1) != 0)(xp.zeros(1, dtype=dtype)).item()


@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit])
@pytest.mark.parametrize("exponent", [-1, xp.asarray([2, -1]), np.int8([-1, 0])], ids=type)
def test_a_negative_integer_power_raises(exponent, wrap):
    x = xp.asarray([2, 3])
    for power in (lambda x, y: x**y, lambda x, y: xp.pow(x[0], y), lambda x, y: x.__ipow__(y)):
        with pytest.raises(ValueError, match="negative integer powers"):
            wrap(power)(x, exponent)
    assert x.tolist() == [2, 3]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_division_and_squares_are_exact(dtype):
    x = sample(1000, dtype) * 100
    compare(lambda ns, a: (a / 3, a / a[:1], a**2, a**-1, abs(a) ** 0.5, a // 0.1, a % 0.1), x)
    assert_close(jax.jit(lambda a: a / 3)(xp.asarray(x)), x / 3)


def test_exact_answers():
    assert_same_numbers(np.asarray(xp.asarray([-np.inf, -0.0, -1]) ** 0.5), np.array([np.inf, 0, np.nan]), rtol=0)
    whole = np.arange(-300, 300)
    assert xp.log2(xp.asarray(2.0**whole)).tolist() == whole.tolist()
    assert xp.log10(xp.asarray([float(f"1e{k}") for k in whole])).tolist() == whole.tolist()
    assert xp.hypot(
        xp.asarray([5.0, 3 * 2.0**1000, 3 * 2.0**-1000]), xp.asarray([12.0, 2.0**1002, 2.0**-998])
    ).tolist() == [13, 5 * 2.0**1000, 5 * 2.0**-1000]
    assert (xp.asarray([1j, 1 + 1j, 0j]) ** 2).tolist() == [-1, 2j, 0]
    assert (xp.asarray(whole * 1.0) ** 3).tolist() == (whole**3).tolist()


def test_complex_division_and_sign_stay_in_range():
    z = np.array([1.5e308 + 1.5e308j, 1e-300 + 1e-300j, 3 + 4j])
    assert_close(xp.asarray(z / 4) / xp.asarray(z / 2), np.full(3, 0.5 + 0j), ulps=2)
    assert_close(xp.sign(xp.asarray(z)), np.array([np.sqrt(1j), np.sqrt(1j), 0.6 + 0.8j]), ulps=2)
    assert not np.signbit(np.asarray(xp.sign(np.array([complex(-0.0, -0.0)]))).view(float)).any()


def test_complex_power_whose_factors_would_overflow():
    compare(lambda ns, a, b: ns.pow(a, b), np.array([1e100j, 2]), np.array([4 + 600j, 0.5j]), ulps=8)


def test_clip():
    x = np.array([-5.0, 0.5, 7.0, np.nan])
    compare(lambda ns, a: (ns.clip(a, 0, 1), ns.clip(a, min=0), ns.clip(a, max=1), ns.clip(a), ns.clip(a, 2, 1)), x)
    compare(lambda ns, a: (ns.clip(a, -1000, 1000), ns.clip(a, 0.5, 2)), np.array([-5, 1, 100], np.int64))
    assert_close(xp.clip(xp.asarray(x, dtype=xp.float32), xp.zeros(4), 1), np.float32([0, 0.5, 1, np.nan]))
    assert_close(xp.clip(xp.asarray([1, 200], dtype=xp.uint8), -1, 1000), np.uint8([1, 200]))


@pytest.mark.parametrize("name", ["positive", "real", "conj", "clip", "round", "floor"])
def test_results_do_not_alias(name):
    x = xp.arange(3)
    getattr(xp, name)(x)[0] = 9
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "call",
    [
        lambda: xp.bitwise_and(xp.ones(2), 1),
        lambda: xp.floor(xp.ones(2, dtype=xp.complex64)),
        lambda: xp.negative(xp.asarray([True])),
        lambda: xp.subtract(xp.asarray([True]), True),
    ],
)
def test_wrong_kind_raises(call):
    with pytest.raises(TypeError, match=r"bitwise_and|floor|negative|subtract"):
        call()


def assert_derivatives_match_differences(names, apply, point):
    """`apply(function, point)` acts on each column by itself. One compilation serves all the functions."""

    def gradients(p):
        return {name: jax.grad(lambda q, f=name: apply(xp, f, xp.asarray(q)).to_jax().sum())(p) for name in names}

    for name, gradient in jax.jit(gradients)(point).items():
        for row, step in enumerate(1e-6 * np.eye(len(point))[:, :, None]):
            slope = (apply(np, name, point + step) - apply(np, name, point - step)) / 2e-6
            np.testing.assert_allclose(gradient[row], slope, rtol=1e-6, atol=1e-8, err_msg=name)


def test_gradients_of_unary_functions():
    assert_derivatives_match_differences(
        [*ANALYTIC, "abs", "sign", "square", "reciprocal"],
        lambda ns, name, p: getattr(ns, name)(p[0] + 1 if name == "acosh" else p[0]),
        np.array([[0.25, 0.7, 0.1]]),
    )


def test_gradients_of_binary_functions():
    assert_derivatives_match_differences(
        [*REAL_BINARY, "divide", "maximum"],
        lambda ns, name, p: getattr(ns, name)(*p),
        np.array([[0.25, 0.7, 0.1], [2.0, -1.0, 0.33]]),
    )


def test_gradients_of_complex_functions():
    def apply(ns, name, p):
        z = p[0] + 1j * p[1]
        return ns.real(getattr(ns, name)(*((z, z * z) if name in ("pow", "divide") else (z,))) * (1 + 2j))

    names = ["acos", "acosh", "asinh", "atanh", "exp", "log2", "sqrt", "tan", "abs", "sign", "pow", "divide"]
    assert_derivatives_match_differences(names, apply, np.array([[0.3, -0.7, 0.6], [0.4, 1.5, -0.2]]))


def test_gradients_of_powers_at_negative_and_zero_bases():
    x = np.array([-2.0, 0.0, 3.0])

    def total(p):
        return xp.sum(xp.asarray(p) ** 2 + xp.asarray(p) ** 3).to_jax()

    np.testing.assert_allclose(jax.jit(jax.grad(total))(x), 2 * x + 3 * x**2)
    np.testing.assert_allclose(np.diag(jax.jit(jax.hessian(total))(x)), 2 + 6 * x)
