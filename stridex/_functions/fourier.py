"""Discrete Fourier transforms, and the frequencies of their terms."""

import operator
from collections.abc import Sequence
from typing import Literal

from stridex._array import Array, ArrayLike
from stridex._core import rules
from stridex._core.dtypes import (
    DTypeLike,
    as_dtype,
    complex64,
    convert_scalar,
    default_dtype,
    float16,
    float32,
    kind,
    result_type,
    scalar_kind,
    to_inexact,
)
from stridex._core.layout import Axes, normalize_axis
from stridex._dispatch.functions import planned
from stridex._functions.calling import as_array, call, create
from stridex._functions.manipulation import roll
from stridex._functions.operands import cast, one_or_many
from stridex._functions.orders import keeps_order
from stridex._kernels import fourier
from stridex._runtime.placement import Device

Norm = Literal["backward", "ortho", "forward"] | None


@keeps_order
def _transform(
    x: ArrayLike,
    s: Sequence[int | None] | None,
    axes: Sequence[int] | None,
    norm: Norm,
    *,
    inverse: bool,
    real: fourier.RealSide = None,
) -> Array:
    """Check the arguments that all the transforms share, and fill in their defaults."""
    x = as_array(x)
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f"norm must be 'backward', 'ortho' or 'forward', got {norm!r}")
    if real == "input" and kind(x.dtype) == "c":
        raise TypeError(f"this transform needs real input, got {x.dtype}; use fft, ifft, fftn or ifftn")
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    axes = tuple(normalize_axis(axis, x.ndim) for axis in axes)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"s must give one length for each axis, got {len(s)} for {len(axes)} axes")
    if real and not axes:
        raise ValueError("a transform with a real side needs at least one axis")
    given = [None] * len(axes) if s is None else s
    lengths = [
        x.shape[axis] if n is None or n == -1 else operator.index(n) for n, axis in zip(given, axes, strict=True)
    ]
    if real == "output" and given[-1] is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths, default=1) < 1:
        raise ValueError(f"a transform needs at least one sample along each axis, got lengths {lengths}")
    dtype = result_type(to_inexact(x.dtype), float32 if real == "input" else complex64)
    norm = norm or "backward"
    result = call(fourier.transform, x, lengths=lengths, axes=axes, inverse=inverse, real=real, norm=norm, dtype=dtype)
    # Along several axes, NumPy's first step has made the numbers complex.
    stays_half = real == "output" and len(axes) == 1 and x.dtype == float16 and rules.current().are_numpys
    return cast(result, float16) if stays_half else result


def _length(n: int | None) -> list[int | None]:
    """`n` as an `s`, in which alone -1 means the whole axis."""
    if n is not None and n < 1:
        raise ValueError(f"a transform needs at least one sample, got n={n}")
    return [n]


@planned
def fft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The discrete Fourier transform along `axis`.

    >>> xp.fft.fft(xp.ones(2))
    Array([2.+0.j, 0.+0.j], dtype=complex64)
    """
    return _transform(x, _length(n), [axis], norm, inverse=False)


@planned
def ifft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `fft`."""
    return _transform(x, _length(n), [axis], norm, inverse=True)


@planned
def rfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The `n // 2 + 1` terms of non-negative frequency in the transform of a real signal."""
    return _transform(x, _length(n), [axis], norm, inverse=False, real="input")


@planned
def irfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `rfft`: `n` real samples, by default `2 * (x.shape[axis] - 1)`."""
    return _transform(x, _length(n), [axis], norm, inverse=True, real="output")


@planned
def hfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The `n` real terms in the transform of a Hermitian signal, given its first half."""
    return _transform(x, _length(n), [axis], norm, inverse=False, real="output")


@planned
def ihfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Array:
    """The inverse of `hfft`."""
    return _transform(x, _length(n), [axis], norm, inverse=True, real="input")


@planned
def fftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The discrete Fourier transform over `axes`, by default all of them."""
    return _transform(x, s, axes, norm, inverse=False)


@planned
def ifftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `fftn`."""
    return _transform(x, s, axes, norm, inverse=True)


@planned
def rfftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The transform of a real signal over `axes`, keeping the non-negative frequencies of the last."""
    return _transform(x, s, axes, norm, inverse=False, real="input")


@planned
def irfftn(
    x: ArrayLike, /, s: Sequence[int] | None = None, axes: Sequence[int] | None = None, norm: Norm = "backward"
) -> Array:
    """The inverse of `rfftn`; `s` is the shape of the real result along `axes`."""
    return _transform(x, s, axes, norm, inverse=True, real="output")


def _frequencies(n: int, d: ArrayLike, dtype: DTypeLike | None, device: Device, half: bool) -> Array:
    n = operator.index(n)
    if n < 1:
        raise ValueError(f"a transform needs at least one sample, got n={n}")
    dtype = default_dtype("f") if dtype is None else as_dtype(dtype)
    if kind(dtype) != "f":
        raise TypeError(f"frequencies need a real floating dtype, got {dtype}")
    working = result_type(dtype, default_dtype("f"))
    spacing = convert_scalar(d, working) if scalar_kind(d) else as_array(d).astype(working)
    return create(fourier.frequencies, spacing, n=n, half=half, dtype=dtype, device=device)


@planned
def fftfreq(n: int, /, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: Device = None) -> Array:
    """The frequency of each term of `fft`, for `n` samples `d` apart.

    >>> xp.fft.fftfreq(4)
    Array([ 0.  ,  0.25, -0.5 , -0.25], dtype=float32)
    """
    return _frequencies(n, d, dtype, device, half=False)


@planned
def rfftfreq(n: int, /, d: ArrayLike = 1.0, *, dtype: DTypeLike | None = None, device: Device = None) -> Array:
    """The frequency of each term of `rfft`, for `n` samples `d` apart."""
    return _frequencies(n, d, dtype, device, half=True)


def _shift(x: ArrayLike, axes: Axes, direction: int) -> Array:
    x = as_array(x)
    axes = range(x.ndim) if axes is None else [normalize_axis(axis, x.ndim) for axis in one_or_many(axes)]
    return roll(x, [direction * (x.shape[axis] // 2) for axis in axes], axes)


@planned
def fftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """Move the zero-frequency term to the middle of `axes`, by default all of them."""
    return _shift(x, axes, 1)


@planned
def ifftshift(x: ArrayLike, /, axes: Axes = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1)
