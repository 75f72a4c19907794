"""Each twin of an elementwise operation or a cast, against its kernel."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from twin_cases import Families, case, check_family, of_kinds
from twin_checks import (
    HEAVY,
    disagreements,
    ordinary_values,
    run_kernels,
    run_twin,
    some_dtypes,
    special_values,
    strided,
)

from stridex._core.dtypes import (
    ALL,
    bfloat16,
    bool_,
    float32,
    int8,
    int32,
    int64,
    kind,
    result_type,
    uint64,
)
from stridex._host.table import TWINS
from stridex._kernels import casts, elementwise, numpy_elementwise, special
from stridex._kernels.numpy_elementwise import ELEMENTWISE, PAIRS, SHIELD, rounding
from stridex._kernels.ufunc import Ufunc, apply

family = Families()

BATCHES = 16


def defined_in(module):
    return [each for each in vars(module).values() if isinstance(each, Ufunc)]


ROUNDINGS = {rounding(decimals): decimals for decimals in (-40, -3, -1, 1, 400)}
SPECIAL = defined_in(special)
INCOMPLETE = (special.BETAINC, special.BETAINCC, special.GAMMAINC, special.GAMMAINCC)
UFUNCS = list(
    dict.fromkeys(
        [*defined_in(elementwise), *ELEMENTWISE.values(), *sum(PAIRS.values(), ()), SHIELD, *ROUNDINGS, *SPECIAL]
    )
)
ARITIES = {
    **{ufunc: function.nin for function, ufunc in ELEMENTWISE.items()},
    **dict.fromkeys([elementwise.CLIP, elementwise.WHERE, special.BETAINC, special.BETAINCC], 3),
    **dict.fromkeys([SHIELD, special.BETALN, special.BOXCOX, special.BOXCOX1P, special.GAMMAINC], 2),
    **dict.fromkeys([special.GAMMAINCC, special.KL_DIV, special.REL_ENTR, special.XLOG1PY, special.XLOGY], 2),
}


def takes(ufunc, dtype):
    """Whether the operation is ever done in `dtype`."""
    needs_inexact = ufunc.inexact or ROUNDINGS.get(ufunc, -1) >= 0
    return kind(dtype) in ufunc.kinds and (kind(dtype) in "fc" or not needs_inexact)


def crossed(*vectors):
    """Operands that broadcast to every combination of the vectors' values."""
    return tuple(x.reshape(-1, *(1,) * after) for after, x in zip(range(len(vectors))[::-1], vectors, strict=True))


def operands_of(ufunc, dtype):
    values, arity = special_values(dtype), ARITIES.get(ufunc, 1)
    if ufunc in INCOMPLETE:  # the twin takes only moderate parameters
        parameters = [np.array([2.0**-7, 0.5, 1, 7, 100], dtype)] * (arity - 1)
        return crossed(*parameters, np.append(values, np.array([0.01, 0.9], dtype)))
    if arity == 1:
        values = np.concatenate([values, ordinary_values((20,), dtype)])
    return crossed(*[values[::4] if arity == 3 and kind(dtype) == "c" else values] * arity)


# Rounding that grows: in `exp` of a logarithm of up to 700, or in a difference of terms that cancel.
ROUGH = {
    ELEMENTWISE[np.logaddexp2]: {"ulps": 256},
    **{ufunc: {"ulps": 1024, "scale": 1} for ufunc in INCOMPLETE},
    special.DIGAMMA: {"ulps": 64, "scale": 1},
    special.GAMMA: {"ulps": 512},
    special.GAMMALN: {"scale": 1},
    special.LOG_NDTR: {"ulps": 128},
    special.NDTR: {"ulps": 128},  # at -10, SciPy is 38 from the true value
}


def differing(ufunc, ours, theirs):
    """Where the twin's answer is not the kernel's. Half precision is computed in float32, and so is never rough."""
    tolerance = ROUGH.get(ufunc, {})
    return disagreements(ours, theirs, **tolerance | ({"ulps": 8} if ours.itemsize == 2 else {}))


def check_ufuncs(calls):
    """Compare each `(operands, options)` of `apply`, and report every disagreement at once."""
    calls = [call for call in calls if run_twin(TWINS[apply].function, *call[0], **call[1]) is not NotImplemented]
    with jax.enable_x64(True):
        answers = run_kernels([(apply, operands, options) for operands, options in calls])
    faults = [fault for call, answer in zip(calls, answers, strict=True) for fault in faults_of(*call, answer)]
    assert not faults, "\n".join(faults)


def faults_of(operands, options, answer):
    def twin(*given):
        result = run_twin(TWINS[apply].function, *given, **options)
        assert not any(np.shares_memory(result, x) for x in given), f"{name} returned an operand"
        return np.asarray(result)

    ufunc, theirs, whole = options["ufunc"], np.asarray(answer), np.broadcast_arrays(*operands)
    name = f"{ufunc.name}{ROUNDINGS.get(ufunc, '')}({', '.join(str(x.dtype) for x in operands)})"
    flat, step = [x.ravel() for x in whole], 1 + theirs.size // (700 if HEAVY else 40)
    # NumPy has other loops for contiguous and for 0-d operands, and may answer differently in each.
    for layout, given, ours, expected in (
        ("broadcast", whole, twin(*operands), theirs),
        ("strided", whole, twin(*map(strided, operands)), theirs),
        ("contiguous", flat, twin(*flat), theirs.ravel()),
        ("empty", [x[:0] for x in flat], twin(*[x[:0] for x in flat]), theirs.ravel()[:0]),
        (
            "0-d",
            [x[::step] for x in flat],
            np.stack([twin(*[x[k, ...] for x in flat]) for k in range(0, theirs.size, step)]),
            theirs.ravel()[::step],
        ),
    ):
        if (ours.shape, ours.dtype) != (expected.shape, expected.dtype):
            yield f"{name}, {layout}: {ours.dtype}{ours.shape}, not {expected.dtype}{expected.shape}"
            return
        if (wrong := differing(ufunc, ours, expected)).any():
            found = list(zip(*[x[wrong].tolist() for x in (*given, ours, expected)], strict=True))
            shown = [f"{','.join(f'{v:.8g}' for v in x)} -> {a:.9g} not {b:.9g}" for *x, a, b in found]
            yield f"{name}, {layout}, {len(found)} wrong: {'; '.join(shown[:: 1 + len(shown) // 7])}"
            return


@pytest.mark.parametrize("batch", range(BATCHES))
def test_ufuncs(batch):
    check_ufuncs(
        (operands_of(ufunc, dtype), {"ufunc": ufunc, "dtype": dtype})
        for turn, ufunc in list(enumerate(UFUNCS))[batch::BATCHES]
        for dtype in some_dtypes(turn, [each for each in ALL if takes(ufunc, each)])
    )


@pytest.mark.parametrize("first", some_dtypes(1, count=4), ids=str)
def test_mixed_dtypes(first):
    def calls(second):
        operands, common = crossed(special_values(first), special_values(second)), result_type(first, second)
        for ufunc in (elementwise.ADD, elementwise.LESS, elementwise.EQUAL, elementwise.LOGICAL_AND):
            yield operands, {"ufunc": ufunc, "dtype": common}
        yield operands, {"ufunc": elementwise.MAXIMUM, "dtype": common, "result": first}
        yield (*operands, operands[0]), {"ufunc": elementwise.WHERE, "dtype": common}
        if kind(common) != "c":
            yield operands, {"ufunc": elementwise.COPYSIGN, "dtype": common if kind(common) == "f" else float32}
        if kind(first) in "biu" and second == float32:  # how an int that is out of range arrives
            yield operands, {"ufunc": elementwise.GREATER, "dtype": first}

    check_ufuncs(call for second in some_dtypes(ALL.index(first), count=2) for call in calls(second))


def test_kernels_where_jax_hangs_or_refuses():
    pairs = [(ELEMENTWISE[np.gcd], int8), (ELEMENTWISE[np.lcm], int64), (special.NDTR, bfloat16)]
    check_ufuncs((operands_of(ufunc, dtype), {"ufunc": ufunc, "dtype": dtype}) for ufunc, dtype in pairs)


def test_unsigned_beside_signed():
    operands = crossed(special_values(uint64), special_values(int8))
    check_ufuncs((operands, {"ufunc": ufunc, "dtype": int64}) for ufunc in UFUNCS if ufunc.compares)


@family(casts.cast, ulps=0)
def cast(dtype):
    for target in ALL:
        yield case(special_values(dtype), dtype=target)
    for target in (bool_, int8, uint64, bfloat16):
        for x in (special_values(dtype)[-2], special_values(dtype)[:0], ordinary_values((2, 3), dtype)):
            yield case(x, dtype=target)
    if kind(dtype) == "f":
        with np.errstate(over="ignore"):
            edges = np.array(
                [sign * 2.0**k + d for k in (7, 8, 31, 32, 63, 64) for sign in (1, -1) for d in (-0.5, 0.5)]
            )
            edges = edges.astype(dtype)
        for target in of_kinds("iu"):
            yield case(edges, dtype=target)


@family(casts.wrapping_cast, of_kinds("fc"), ulps=0)
def wrapping_cast(dtype):
    for target in of_kinds("iu"):
        yield case(np.array([0, 1.5, 127, 100.25]).astype(dtype), dtype=target)


@family(casts.identity, ulps=0)
def identity(dtype):
    yield case(special_values(dtype))


@family(jnp.imag, ulps=0)
def imag(dtype):
    yield case(special_values(dtype))


@family(numpy_elementwise.make_finite, of_kinds("fc"), ulps=0)
def make_finite(dtype):
    for x in (special_values(dtype), special_values(dtype)[-1], special_values(dtype)[:0]):
        yield case(x, 1.5, 7, np.float32(-9))


@family(numpy_elementwise.scale_by_two, of_kinds("biuf"), ulps=1)
def scale_by_two(dtype):
    values, inexact = special_values(dtype), dtype if kind(dtype) == "f" else float32
    for exponent in (int8, int32, uint64):
        yield case(*crossed(values, special_values(exponent)), dtype=inexact)
    yield case(values[1], 3, dtype=inexact)


@pytest.mark.parametrize("name", family)
def test_twin_agrees_with_kernel(name):
    check_family(family[name])
