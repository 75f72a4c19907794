"""Discrete Fourier transforms over any axes, built on XLA's, which takes the last three at most."""

import math
from typing import Literal

import jax
import jax.numpy as jnp
from jax import lax

from stridex._core.dtypes import DType
from stridex._core.layout import Shape
from stridex._kernels.namespace import HOST, AnyArray, namespace_of

# Which side of a transform is real, if either; the other side then holds half of the last axis.
RealSide = Literal["input", "output"] | None


def _resize(x: jax.Array, length: int, axis: int) -> jax.Array:
    """Cut `axis` to `length`, or pad it with zeros."""
    padding = [(0, length - size if i == axis else 0, 0) for i, size in enumerate(x.shape)]
    return lax.pad(x, jnp.zeros((), x.dtype), padding)


def _complex(x: jax.Array, lengths: Shape, axes: Shape, inverse: bool) -> jax.Array:
    """Transform complex values, last axis first, taking up to three distinct axes at a time."""
    while axes:
        count = next(n for n in (3, 2, 1) if len(set(axes[-n:])) == n)
        for length, axis in zip(lengths[-count:], axes[-count:], strict=True):
            x = _resize(x, length, axis)
        x = (jnp.fft.ifftn if inverse else jnp.fft.fftn)(x, axes=axes[-count:])
        lengths, axes = lengths[:-count], axes[:-count]
    return x


def transform(
    x: jax.Array,
    *,
    lengths: Shape,
    axes: Shape,
    inverse: bool,
    real: RealSide,
    norm: str,
    dtype: DType,
) -> jax.Array:
    """The transform of `x` cast to `dtype`; `lengths` are those of the full signal along `axes`."""
    x = x.astype(dtype)
    # XLA's real-input transform runs forwards and its real-output one backwards; conjugation turns either round.
    backwards = inverse if real is None else real == "output"
    if real == "input":
        x = jnp.fft.rfft(_resize(x, lengths[-1], axes[-1]), axis=axes[-1])
        x = _complex(x, lengths[:-1], axes[:-1], inverse=False)
        x = jnp.conj(x) if inverse else x
    elif real == "output":
        x = _complex(x if inverse else jnp.conj(x), lengths[:-1], axes[:-1], inverse=True)
        x = jnp.fft.irfft(_resize(x, lengths[-1] // 2 + 1, axes[-1]), lengths[-1], axes[-1])
    else:
        x = _complex(x, lengths, axes, inverse)
    wanted = -0.5 if norm == "ortho" else -float(inverse == (norm == "backward"))
    power = wanted + backwards  # XLA's backward transform has divided by the size already
    return x if power == 0 else x * math.prod(lengths) ** power


def frequencies(spacing: AnyArray, *, n: int, half: bool, dtype: DType) -> AnyArray:
    """The frequency of each term of a transform of `n` samples, or with `half` of a real-input one."""
    xp, positive = namespace_of(spacing), (n + 1) // 2
    cycles = xp.arange(n // 2 + 1 if half else n)
    if xp is HOST and not half:
        cycles[positive:] -= n
    elif not half:
        cycles = xp.where(cycles < positive, cycles, cycles - n)
    return xp.astype(cycles.astype(spacing.dtype) * xp.divide(xp.scalar(1, spacing.dtype), n * spacing), dtype)
