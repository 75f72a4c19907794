"""With JAX's flag off, `stridex.numpy` has NumPy's dtypes and values, and `stridex` narrows nothing of 64 bits."""

import itertools
import operator
import platform
import warnings

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy_examples import EXAMPLES, comparable
from numpy_oracle import assert_close, flatten

import stridex as xp
import stridex.numpy as snp
from stridex._kernels.numpy_elementwise import ELEMENTWISE

pytestmark = pytest.mark.usefixtures("x64_off")

DTYPES = [
    np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
]
NUMBERS = [True, 3, 2.5, 1.5 - 1j]
BINARY = [
    *(operator.add, operator.sub, operator.mul, operator.truediv, operator.floordiv, operator.mod, operator.pow),
    *(operator.lt, operator.eq, operator.and_, operator.lshift),
]


def sample(dtype):
    values = np.array([1, 2, 0, 5]) if dtype.kind in "biu" else np.array([1.5, 2, 0.25, 5])
    return (values + 0.5j if dtype.kind == "c" else values).astype(dtype)


def outcome(function, *args):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            return function(*args)
        except (TypeError, OverflowError, ValueError) as error:
            return next(kind for kind in (TypeError, OverflowError, ValueError) if isinstance(error, kind))


def ours(value):
    return snp.array(value) if isinstance(value, np.ndarray) else value


def as_ours(result, convert):
    """A result has the class that `convert` gave its operands."""
    if isinstance(result, list | tuple):
        return type(result)(as_ours(each, convert) for each in result)
    assert type(result) is type(convert(np.zeros(1)))
    return ours(result)


def assert_alike(actual, expected, *context):
    try:
        if isinstance(expected, type) or isinstance(actual, type):
            assert actual is expected
        else:
            assert_close(actual, expected)
            for result, reference in zip(flatten(actual), flatten(expected), strict=True):
                assert type(result) is (snp.ndarray if isinstance(reference, np.ndarray) else type(reference))
    except AssertionError as error:
        error.add_note(repr(context))
        raise


@pytest.mark.parametrize("first", DTYPES, ids=str)
def test_operators_on_every_pair(first, executor):
    for turn, second in enumerate([*map(sample, DTYPES), *NUMBERS, np.float32(2), np.uint8(3)]):
        for operation in BINARY if executor == "host" else [BINARY[(turn + first.num) % len(BINARY)]]:
            for pair in ((sample(first), second), (second, sample(first))):
                assert_alike(outcome(operation, *map(ours, pair)), outcome(operation, *pair), operation, *pair)


@pytest.mark.parametrize("first", DTYPES, ids=str)
@pytest.mark.parametrize("convert", [ours, lambda x: x], ids=["stridex", "NumPy"])
@pytest.mark.compiled
def test_every_pair_in_one_compiled_function(first, convert):
    def function(x, others):
        return [(x + y, x / y, x * y, x == y) for y in others]

    others = [*map(sample, DTYPES), *NUMBERS]
    actual = xp.jit(function)(convert(sample(first)), list(map(convert, others)))
    assert_alike(as_ours(actual, convert), outcome(function, sample(first), others))


@pytest.mark.parametrize("ufunc", ELEMENTWISE, ids=lambda ufunc: ufunc.__name__)
def test_each_ufunc_picks_numpys_loop(ufunc, executor):
    dtypes = DTYPES if executor == "host" else [np.dtype("u1"), np.dtype("i4")]
    for pair in itertools.product(dtypes, repeat=ufunc.nin):
        given = [sample(dtype)[:2] for dtype in pair]
        function = getattr(snp, ufunc.__name__)
        assert_alike(outcome(function, *map(ours, given)), outcome(ufunc, *given), *pair)


LEAVES = st.sampled_from([*map(sample, DTYPES), *NUMBERS, *[sample(dtype)[1] for dtype in DTYPES]])
STEPS = [
    *("{} + {}", "{} * {}", "{} / ({} + 9)", "({} > 1) * {}", "np.maximum({}, {})", "np.where({} != 2, {}, 1)"),
    *("np.sum({}) + {}", "np.mean({}) - {}", "np.sqrt(abs({})) + {}", "np.cumsum({})[-1] * {}"),
    *("np.stack(np.broadcast_arrays({}, {}))[1]", "np.zeros(4) + {} + {}", "np.arange(4) * {} + {}"),
]


@st.composite
def expressions(draw, depth=3):
    """The text, and the values of the names in it."""
    values = []

    def below(depth):
        if depth and (not values or draw(st.booleans())):
            return f"({draw(st.sampled_from(STEPS)).format(below(depth - 1), below(depth - 1))})"
        values.append(draw(LEAVES))
        return f"v[{len(values) - 1}]"

    return below(depth), values


@settings(max_examples=settings().max_examples // 2)
@given(expressions())
def test_drawn_expressions(expression):
    text, values = expression
    expected = outcome(eval(f"lambda v: {text}", {"np": np}), values)
    function = eval(f"lambda v: {text}", {"np": snp})
    if isinstance(expected, np.ndarray | np.generic):
        for run in (function, xp.jit(function)):
            actual = outcome(run, list(map(ours, values)))
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            np.testing.assert_allclose(np.array(actual), expected, rtol=tolerance_of(text, values), atol=1e-6)


def tolerance_of(text, values):
    """A step in a narrower dtype decides it, and NumPy takes the root of a byte in float16."""
    sizes = {np.asarray(value).real.itemsize for value in values}
    return 4e-3 if min(sizes) <= 2 and ("sqrt" in text or 2 in sizes) else 1e-5


def as_32_bits(x):
    return x.astype({"f": "f4", "i": "i4", "c": "c8"}.get(x.dtype.kind, x.dtype))


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_function_has_numpys_dtypes(name):
    for change in (np.asarray, as_32_bits):
        call = EXAMPLES[name][0].with_arrays(change)
        expected = outcome(lambda: call.run(comparable(name), np.array)[0])  # noqa: B023
        actual = outcome(lambda: call.run(comparable(name, snp), snp.array)[0])  # noqa: B023
        for result, reference in zip(flatten(actual), flatten(expected), strict=True):
            assert getattr(result, "dtype", None) == getattr(reference, "dtype", None)
            assert not isinstance(result, xp.Array) or type(result) is snp.ndarray


SPECIAL = np.array([0.0, -0.0, 1.5, -2.0, np.inf, -np.inf, np.nan])


def test_numpys_special_cases():
    z = np.empty((7, 7), complex)
    z.real, z.imag = SPECIAL[:, None], SPECIAL
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(snp.array(SPECIAL)[:, None] // SPECIAL, SPECIAL[:, None] // SPECIAL)
        np.testing.assert_array_equal(snp.array(SPECIAL) ** 0.5, SPECIAL**0.5)
        for name in ("expm1", "sign", "tanh"):
            actual, expected = getattr(snp, name)(snp.array(z)), getattr(np, name)(z)
            np.testing.assert_allclose(actual.real, expected.real, err_msg=name)
            np.testing.assert_allclose(actual.imag, expected.imag, err_msg=name)


@pytest.mark.parametrize(
    "script",
    [
        "np.var(np.array([1.0, 2.0]), ddof=2), np.std(np.ones(2), ddof=3)",
        "np.quantile(np.array([1, 2, np.inf]), [0.2, 0.5, 0.9, 1]), np.median(np.array([1, np.inf]))",
        "np.array([np.array(1, 'u1'), 3]), np.real(1 + 2j) * np.ones(1, 'f4'), np.polyadd([1, 2], 1.0)",
        "np.average(np.ones(2, 'u1'), weights=np.ones(2, 'f4'))",
        "np.angle(np.ones(1, 'u1')), np.ldexp(np.ones(1, 'i2'), 1)",
        "np.power(a := np.array([3, 2, 4]), a - 3, where=a >= 3, out=np.zeros(3, int)), np.power.reduce([-2, 3])",
        "np.power.reduce(np.array([2, -1]))",
        "np.power.at(np.array([2, 3]), [0], -1)",
        "np.conj(np.array([True])), np.round(np.array([True]))",
        "np.where(True, 1, 2), np.tensordot(np.ones(2), np.ones(2), 1)",
        "np.linalg.eigvals(np.diag([4.0, 9.0])), np.linalg.eig(np.float32([[2, 1], [0, 3]])).eigenvalues",
        "np.poly([1j, -1j]), np.poly([1j]), np.sort(np.roots([1, -3, 2, 0]).real)",
        "np.linalg.lstsq(np.float32([[2000 + k, 1] for k in range(21)]), np.float32(range(0, 42, 2)))[0][0]",
        "np.linalg.inv(np.float32([[1, 1], [1, 1.0001]])), np.linalg.matrix_rank(np.float32([[1, 1], [1, 1.0001]]))",
        "np.linalg.lstsq(np.array([[np.nan, 1], [1, 2]]), np.ones(2))",
        "np.linalg.norm(np.array([[np.nan, 1], [1, 2]]), 2)",
        "np.poly(h := np.float16([1, 2, 3])), np.fft.irfft(h), np.fft.hfft(h), np.fft.irfft2(h[None]).dtype.itemsize",
        "np.full(4, 2**30, np.int32).sum(), np.full(300, 255, np.uint8).cumsum()[-1]",
        "np.trapezoid(u := np.uint8([200, 90, 250])), np.trapezoid(u, u), np.trapezoid(u, dx=3), np.trapezoid(u > 99)",
        "np.unwrap(np.uint8([200, 90, 250])), np.unwrap(np.int8([100, -100, 90]), period=50)",
        "np.diff(np.array([1_700_000_000_000, 1_700_000_030_000]) / 1000)",
        "np.may_share_memory((x := np.arange(4))[::2], x[1::2]), np.shares_memory(x[::2], x[1::2])",
        "np.shares_memory(x := np.ones((2, 2)), x[np.array(1)]), np.shares_memory(x, x[np.arange(2)[1]])",
    ],
)
def test_numpys_answer(script):
    assert_alike(*[outcome(eval, script, {"np": namespace}) for namespace in (snp, np)])


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="C leaves these casts to the processor")
@pytest.mark.parametrize("target", ["u1", "i1", "u2", "i2", "i4", "u4", "i8", "u8"])
def test_floats_out_of_range_wrap(target):
    values = np.array([-1.5, 300.5, -300, 70000, 2.0**31 + 7, *([np.nan, np.inf, 1e30] if "i" in target else [])])
    with np.errstate(all="ignore"):
        expected = values.astype(target)
    assert_alike(snp.array(values).astype(target), expected)
    x = snp.zeros(len(values), target)
    x[:] = snp.array(values)
    assert_alike(x, expected)


def test_a_scalar_is_numpys_own():
    x = snp.arange(6.0).reshape(2, 3)
    scalars = [
        x[0, 1],
        x.sum(),
        x[0] @ x[1],
        next(iter(x[0])),
        x.flat[2],
        snp.float64(1),
        snp.sqrt(4),
        x[0, 1, ...] * 2,
    ]
    assert {type(scalar) for scalar in [*scalars, xp.jit(lambda x: x.max())(x)]} == {np.float64}
    assert (x >= 0).all() is np.True_


def test_a_result_has_numpys_rules_if_an_operand_or_the_namespace_has():
    own, other = xp.ones(2, xp.uint8), snp.ones(2, snp.uint8)

    def results(own, other, plain):
        return [
            *(own / other, other / own, snp.divide(own, 2), xp.divide(other, 2), xp.mean(other[None], axis=0)),
            *(snp.asarray(own) / 2, own / 2, np.divide(own, 2), own / plain, xp.divide(plain, 2), own / other.max()),
        ]

    for run in (results, results, results, results, xp.jit(results, control_flow=False)):
        found = [(type(x), x.dtype) for x in run(own, other, np.ones(2, np.uint8))]
        assert found == [(snp.ndarray, np.float64)] * 6 + [(xp.Array, np.float32)] * 5
    assert snp.add(other, other, out=own) is own
    assert (own.__array_namespace__(), other.__array_namespace__()) == (xp, snp)


def test_numbers_in_a_list_beside_a_traced_element():
    def function(np, x):
        return np.array([x[0], 100]) * 2, np.max([x[0], -1]), np.array([x[0] * np.float32(1), 0.1])

    assert_alike(xp.jit(function)(snp, snp.array([200], "u1")), function(np, np.array([200], "u1")))


@pytest.mark.parametrize("convert", [snp.array, np.array])
def test_vmap_keeps_numpys_rules(convert):
    actual = xp.vmap(lambda row: row.sum())(convert(np.full((2, 4), 2**30, "i4")))
    assert_alike(as_ours(actual, convert), np.full(2, 2**32))


def test_a_helper_has_the_rules_of_its_array():
    for x in (snp.array([0.1]), xp.asarray(np.array([0.1]))):
        assert x.at[[0]].add([0.1]).tolist() == x.at[:].multiply([2.0]).tolist() == [0.2]
    octets = snp.zeros(2, "u1")
    octets.flat[0], octets.oindex[[1]] = snp.array([-1.0]), snp.array([300.0])
    assert octets.tolist() == [255, 44]


def test_a_callback_runs_under_no_rules():
    made = []
    snp.apply_along_axis(lambda row: made.append(xp.zeros(1) + 1) or row, 0, snp.ones((2, 1)))
    snp.vectorize(lambda number: made.append(xp.zeros(1) + 1) or number)([1])
    snp.fromfunction(lambda i: made.append(xp.zeros(1) + 1), (1,))
    assert {(type(x), x.dtype.name) for x in made} == {(xp.Array, "float32")}


@pytest.mark.compiled
def test_a_loop_keeps_numpys_rules():
    def function(np, n):
        total, x = 0, np.zeros(3, np.uint8)
        for i in range(n):
            x = x + 200 if i % 2 else x + 1
            total += (x / 7)[0] + np.float32(0.1) * np.arange(3)[2]
        return total, x / 3

    compiled = xp.jit(function)
    assert_alike(compiled(snp, 50), function(np, 50))
    assert [loop.rolled for loop in compiled.loops(snp, 50)] == [True]


def test_jaxs_own_transforms_keep_32_bits():
    result = jax.jit(lambda x: x / 3 + snp.zeros(2) + snp.arange(2))(snp.ones(2, snp.int32))
    assert (type(result), result.dtype) == (snp.ndarray, np.float32)


@pytest.mark.parametrize("wrap", [lambda f: f, xp.jit])
def test_the_standard_namespace_narrows_no_64_bit_operand(wrap):
    times, tenths = xp.asarray(np.int64([1_700_000_000_001])), xp.asarray(np.array([0.1, 0.2]))
    for seconds in (lambda t: t / 1000, lambda t: t * 0.001, lambda t: t / xp.full(1, 1000, xp.float32)):
        assert wrap(seconds)(times).item() == pytest.approx(1_700_000_000.001, abs=1e-6)
    assert wrap(lambda t: xp.mean(t))(times).item() == 1_700_000_000_001
    assert wrap(lambda x: x == [0.1, 0.2])(tenths).all()
    assert wrap(lambda x: xp.concat([x, [0.3]]))(tenths).tolist() == [0.1, 0.2, 0.3]
    assert wrap(lambda x: xp.isin(x, [0.1]))(tenths).tolist() == [True, False]
    assert (xp.ones(1, xp.int32) + xp.ones(1, xp.float32) + [0.1]).dtype == np.float32


@pytest.mark.parametrize("cross", [jax.device_get, jax.jit(lambda x: x), lambda x: jax.jit(lambda: x + 1)()])
def test_an_integer_that_jax_would_cut_raises(cross):
    for x in (xp.asarray(np.int64([2**40])), snp.array([2**32], snp.uint64)):
        with pytest.raises(OverflowError, match="would cut it"):
            cross(x)


@pytest.mark.skipif(jax.__version_info__ < (0, 12), reason="XLA flushes them, whatever it is told")
def test_subnormals_on_both_sides_of_the_hosts_limit():
    for size in (4, 2**19):
        x = snp.full(size, 1e-310)
        assert (x * 2)[-1] == xp.jit(lambda x: x + x)(x)[-1] == 2e-310


@pytest.mark.parametrize("key", [slice(None), [0, 2, 1], np.ones(3, bool)], ids=type)
@pytest.mark.parametrize(("dtype", "value"), [("f4", 1e300), ("i8", np.nan)])
@pytest.mark.parametrize("namespace", [np, snp])
def test_errstate_sees_the_cast_of_an_assignment(namespace, dtype, value, key):
    x, values = snp.zeros(3, dtype), namespace.full(3, value)
    with np.errstate(all="raise"):
        for target in (np.zeros(3, dtype), x):
            with pytest.raises(FloatingPointError):
                target[key] = values
        assert x.tolist() == [0, 0, 0]
        x[key] = namespace.full(3, 2.0)
    assert x.tolist() == [2, 2, 2]


@pytest.mark.parametrize("namespace", [np, snp])
def test_errstate_sees_the_cast_of_a_scalar_type(namespace):
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        namespace.float32(1e300)
