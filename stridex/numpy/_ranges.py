"""Evenly spaced values, on a linear or a logarithmic scale."""

import math

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike
from stridex._functions.ranges import geomspace, in_one_dtype, logspace
from stridex._runtime.placement import Device

__all__ = ["geomspace", "linspace", "logspace"]


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Device = None,
) -> Array | tuple[Array, Array | float]:
    """`num` values from `start` to `stop` along `axis`; with `retstep`, their distance too."""
    samples = xp.moveaxis(xp.linspace(start, stop, num, endpoint, dtype=dtype, device=device), 0, axis)
    if not retstep:
        return samples
    first, last = in_one_dtype((start, stop), None)
    intervals = samples.shape[axis] - bool(endpoint)
    return samples, (last - first) / intervals if intervals > 0 else math.nan
