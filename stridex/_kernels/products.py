"""Products of vectors, matrices and tensors, each computed in the `dtype` that its operands promote to."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType, float32, kind, result_type
from stridex._kernels import on_host
from stridex._kernels.arithmetic import widen
from stridex._kernels.namespace import HOST, AnyArray, namespace_of


def matmul(x: jax.Array, y: jax.Array, *, dtype: DType) -> jax.Array:
    """`x @ y`."""
    return jnp.matmul(x.astype(dtype), y.astype(dtype))


def tensordot(x: jax.Array, y: jax.Array, *, left: tuple[int, ...], right: tuple[int, ...], dtype: DType) -> jax.Array:
    """Contract the `left` axes of `x` with the `right` axes of `y`."""
    return lax.dot_general(x.astype(dtype), y.astype(dtype), ((left, right), ((), ())))


def weighted_sum(
    x: AnyArray, weights: AnyArray, *, axis: tuple[int, ...], keepdims: bool, conjugate: bool, dtype: DType
) -> AnyArray:
    """As a reduction: contract `axis` of `x`, or of its conjugate, with `weights`, whose other axes have length 1."""
    xp = namespace_of(x)
    x = x.conj() if conjugate and kind(x.dtype) == "c" else x
    weights = weights.reshape([x.shape[a] for a in axis])
    product: Callable[..., AnyArray] = on_host.tensordot if xp is HOST else tensordot
    result = product(x, weights, left=axis, right=tuple(range(len(axis))), dtype=dtype)
    return xp.expand_dims(result, axis) if keepdims else result


def vecdot(x: jax.Array, y: jax.Array, *, left: int, right: int, dtype: DType) -> jax.Array:
    """Dot products of the conjugate of `x` along `left` with `y` along `right`."""
    x, y = jnp.moveaxis(x.astype(dtype), left, -1), jnp.moveaxis(y.astype(dtype), right, -1)
    return matmul(jnp.conj(x)[..., None, :], y[..., None], dtype=dtype)[..., 0, 0]


def contract(*arrays: jax.Array, subscripts: str, path: str | tuple[tuple[int, ...], ...], dtype: DType) -> jax.Array:
    """Einstein summation, along a `path` or by the search that it names. Half precision accumulates in float32."""
    optimize = list(path) if isinstance(path, tuple) else path
    accumulator = result_type(dtype, float32) if kind(dtype) == "f" else dtype
    operands = [array.astype(dtype) for array in arrays]
    return jnp.einsum(subscripts, *operands, optimize=optimize, preferred_element_type=accumulator).astype(dtype)


_BLOCK = 128

_LONG = 512  # from this many taps and results, matrix products are much faster than XLA's convolution


def convolve(longer: jax.Array, shorter: jax.Array, *, start: int, length: int, dtype: DType) -> jax.Array:
    """`length` elements of the full convolution, from `start` on, in memory that grows with the sum of the lengths."""
    taps = widen(shorter.astype(dtype))[::-1]

    def reached(x: jax.Array) -> jax.Array:
        return jnp.pad(x, len(taps) - 1)[start : start + length + len(taps) - 1]

    signal, present = reached(widen(longer.astype(dtype))), reached(jnp.ones(len(longer), bool))
    if kind(dtype) not in "fc":
        return _tap_by_tap(signal, taps, present)
    # The padding and the blocks hold zeros, and zero times an infinity would spoil results that do not involve it.
    finite = jnp.isfinite(signal).all() & jnp.isfinite(taps).all()
    quick = _at_once if min(len(taps), length) < _LONG else _in_blocks
    result: jax.Array = lax.cond(finite, quick, partial(_tap_by_tap, present=present), signal, taps)
    return result.astype(dtype)


def _at_once(signal: jax.Array, taps: jax.Array) -> jax.Array:
    return lax.conv_general_dilated(signal[None, None], taps[None, None], (1,), "VALID")[0, 0]


def _tap_by_tap(signal: jax.Array, taps: jax.Array, present: jax.Array) -> jax.Array:
    """Multiplies only the entries that are `present`. Also for integers, which not every backend can convolve."""
    length = len(signal) - len(taps) + 1

    def add_tap(k: jax.Array, total: jax.Array) -> jax.Array:
        values, counts = (lax.dynamic_slice_in_dim(x, k, length) for x in (signal, present))
        return jnp.where(counts, total + values * taps[k], total)

    result: jax.Array = lax.fori_loop(0, len(taps), add_tap, jnp.zeros(length, taps.dtype))
    return result


def _in_blocks(signal: jax.Array, taps: jax.Array) -> jax.Array:
    """With the signal cut into rows, each run of taps is a product with a matrix that is constant along diagonals."""
    length = len(signal) - len(taps) + 1
    rows, runs = -(-length // _BLOCK), len(taps) // _BLOCK + 2
    table = jnp.pad(signal, (0, (rows + runs) * _BLOCK - len(signal))).reshape(-1, _BLOCK)
    padded, lags = jnp.pad(taps, (_BLOCK, 2 * _BLOCK)), _BLOCK + jnp.arange(_BLOCK)[:, None] - jnp.arange(_BLOCK)

    def add_run(run: jax.Array, total: jax.Array) -> jax.Array:
        return total + lax.dynamic_slice_in_dim(table, run, rows) @ padded[run * _BLOCK + lags]

    result: jax.Array = lax.fori_loop(0, runs, add_run, jnp.zeros((rows, _BLOCK), taps.dtype))
    return result.ravel()[:length]
