"""Evenly spaced values, on a linear or a logarithmic scale."""

import math
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import DType, as_dtype, default_dtype, kind, result_type, scalar_kind
from stridex._functions.calling import as_array
from stridex._functions.operands import cast
from stridex._functions.static_values import peek
from stridex.numpy._registry import implements

__all__: list[str] = []


def _in_one_dtype(values: tuple[Any, ...], dtype: Any, *floor: DType) -> list[Array]:
    """The values as arrays of the inexact dtype that holds them all, and `dtype` too."""
    operands = [value if scalar_kind(value) else as_array(value) for value in values]
    wanted = () if dtype is None or kind(as_dtype(dtype)) not in "fc" else (as_dtype(dtype),)
    common = result_type(*operands, *wanted, *floor, 0.0)
    return [xp.asarray(x, dtype=common) for x in operands]


def _finish(samples: Array, dtype: Any, axis: int) -> Array:
    return xp.moveaxis(samples if dtype is None else cast(samples, as_dtype(dtype)), 0, axis)


@implements(np.linspace)
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    """`num` values from `start` to `stop` along `axis`; with `retstep`, their distance too."""
    samples = _finish(xp.linspace(start, stop, num, endpoint, dtype=dtype, device=device), None, axis)
    if not retstep:
        return samples
    first, last = _in_one_dtype((start, stop), None)
    intervals = samples.shape[axis] - bool(endpoint)
    return samples, (last - first) / intervals if intervals > 0 else math.nan


@implements(np.logspace)
def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Array:
    """`base` to the powers that `linspace` gives."""
    first, last, base = xp.broadcast_arrays(*_in_one_dtype((start, stop, base), dtype))
    return _finish(xp.pow(base, xp.linspace(first, last, num, endpoint)), dtype, axis)


@implements(np.geomspace)
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Array:
    """`num` values from `start` to `stop`, each the same multiple of the one before."""
    first, last = _in_one_dtype((start, stop), dtype, default_dtype("f"))
    if any(end is not None and not end.all() for end in (peek(first), peek(last))):
        raise ValueError("a geometric sequence cannot include zero")
    direction = xp.sign(first)
    samples = direction * xp.pow(
        10, xp.linspace(xp.log10(first / direction), xp.log10(last / direction), num, endpoint)
    )
    if endpoint:
        samples[-1:] = last
    samples[:1] = first
    return _finish(samples, dtype, axis)
