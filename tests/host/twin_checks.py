"""Operands for the host twins, and what it means for a twin to agree with its kernel."""

import os

import jax
import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import ALL, kind
from stridex._kernels.rules import own_rules

HEAVY = os.environ.get("STRIDEX_HEAVY_TESTS") == "1"


def some_dtypes(turn, among=ALL, count=1):
    """Every dtype of `among` in a heavy run; otherwise `count` of them, which move on with `turn`."""
    among = list(among)
    return among if HEAVY else list(dict.fromkeys(among[(turn * count + k) % len(among)] for k in range(count)))


def special_values(dtype):
    """A vector of the awkward values of `dtype`, and some ordinary ones. None is subnormal."""
    dtype = np.dtype(dtype)
    if kind(dtype) == "b":
        return np.array([False, True])
    if kind(dtype) in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 15, 25, info.bits - 1, info.bits, 100, info.max // 2 + 1, info.max - 1, info.max]
        return np.array(values + ([-1, -2, -7, -25, info.min + 1, info.min] if info.min else []), dtype)
    if kind(dtype) == "f":
        info = jnp.finfo(dtype)
        sizes = [0.0, float(info.tiny), 0.1, 0.5, 1.0, 2.0, 2.5, 3.0, 10.0, 300.0, float(info.max), np.inf]
        return np.array([*sizes, *(-size for size in sizes), np.nan], dtype)
    parts = np.array([0.0, -0.0, 0.5, 1.0, -1.0, -2.5, np.inf, -np.inf, np.nan])
    values = np.empty((len(parts), len(parts)), dtype)
    values.real, values.imag = parts[:, None], parts
    return values.ravel()


def ordinary_values(shape, dtype, seed=0):
    """Small finite numbers, with ties among the integers."""
    dtype, rng = np.dtype(dtype), np.random.default_rng(seed)
    if kind(dtype) in "biu":
        return np.asarray(rng.integers(-5 if kind(dtype) == "i" else 0, 2 if kind(dtype) == "b" else 6, shape), dtype)
    real, imag = rng.uniform(-2, 2, (2, *shape))
    return np.asarray(real + 1j * imag if kind(dtype) == "c" else real).astype(dtype)


def strided(x):
    """The values of `x` in a read-only view with gaps, negative strides, and its axes in reverse order."""
    x = np.asarray(x)
    view = np.zeros([2 * length + 1 for length in x.shape[::-1]], x.dtype).T
    view = view[(*(slice(-2, None, -2) if length else slice(0) for length in x.shape), ...)]
    view[...] = x
    view.flags.writeable = False
    return view


def run_twin(function, *operands, **options):
    """Call a twin as the executor does."""
    with np.errstate(all="ignore"):
        return function(*operands, **options)


def run_kernels(calls):
    """The result of each `(function, operands, options)`, from one compilation."""

    def together(operands):
        return [function(*given, **options) for (function, _, options), given in zip(calls, operands, strict=True)]

    operands = [given for _, given, _ in calls]
    with own_rules():
        lowered = jax.jit(together).lower(operands)
    return lowered.compile({"xla_backend_optimization_level": 0})(operands)


def assert_agree(twin_result, kernel_result, *, ulps=8, scale=0.0, signed_zeros=True, note=""):
    """Equal in structure, shape, dtype, NaN, infinities and signs of zeros; in value but for rounding and subnormals.

    The error may be `ulps` units in the last place of the value, or of `scale` if that is larger.
    """
    if isinstance(kernel_result, (tuple, list)):
        assert isinstance(twin_result, (tuple, list)), note
        for ours, theirs in zip(twin_result, kernel_result, strict=True):
            assert_agree(ours, theirs, ulps=ulps, scale=scale, signed_zeros=signed_zeros, note=note)
        return
    assert isinstance(twin_result, (np.ndarray, np.generic)), f"{note}: the twin gave {twin_result!r}"
    ours, theirs = np.asarray(twin_result), np.asarray(kernel_result)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), (
        f"{note}: the twin gave {ours.dtype}{ours.shape}, the kernel {theirs.dtype}{theirs.shape}"
    )
    wrong = disagreements(ours, theirs, ulps=ulps, scale=scale, signed_zeros=signed_zeros)
    assert not wrong.any(), (
        f"{note}: at {np.argwhere(wrong)[:6].tolist()} the twin gave {ours[wrong][:6]}, the kernel {theirs[wrong][:6]}"
    )


def disagreements(ours, theirs, *, ulps=8, scale=0.0, signed_zeros=True):
    """Where two arrays of one shape and dtype differ by more than `assert_agree` allows."""
    if kind(ours.dtype) in "biu":
        return np.asarray(ours != theirs)
    info, wrong = jnp.finfo(ours.dtype), np.zeros(ours.shape, bool)
    with np.errstate(all="ignore"):
        ours, theirs = ours.astype(np.complex128), theirs.astype(np.complex128)
        size = np.maximum(*(np.where(np.isfinite(part), np.abs(part), 0) for part in (theirs.real, theirs.imag)))
        allowed = ulps * float(info.eps) * np.maximum(size, scale) + (float(info.tiny) if ulps else 0)
        for a, b in ((ours.real, theirs.real), (ours.imag, theirs.imag)):
            wrong |= ~((a == b) | (np.isnan(a) & np.isnan(b)) | (np.abs(a - b) <= allowed))
            if signed_zeros:
                wrong |= (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b))
    return wrong
