"""Values evenly spaced on a logarithmic scale."""

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, DTypeLike, as_dtype, default_dtype, kind, result_type, scalar_kind
from stridex._functions import conversion, creation, elementwise, views
from stridex._functions.calling import as_array
from stridex._functions.operands import cast
from stridex._functions.static_values import peek


def in_one_dtype(values: tuple[ArrayLike, ...], dtype: DTypeLike | None, *floor: DType) -> list[Array]:
    """The values as arrays of the inexact dtype that holds them all, and `dtype` too."""
    operands = [value if scalar_kind(value) else as_array(value) for value in values]
    wanted = () if dtype is None or kind(as_dtype(dtype)) not in "fc" else (as_dtype(dtype),)
    common = result_type(*operands, *wanted, *floor, 0.0)
    return [conversion.asarray(x, dtype=common) for x in operands]


def _finish(samples: Array, dtype: DTypeLike | None, axis: int) -> Array:
    return views.moveaxis(samples if dtype is None else cast(samples, as_dtype(dtype)), 0, axis)


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    first, last, base = views.broadcast_arrays(*in_one_dtype((start, stop, base), dtype))
    return _finish(elementwise.pow(base, creation.linspace(first, last, num, endpoint)), dtype, axis)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each the same multiple of the one before."""
    first, last = in_one_dtype((start, stop), dtype, default_dtype("f"))
    if any(end is not None and not end.all() for end in (peek(first), peek(last))):
        raise ValueError("a geometric sequence cannot include zero")
    direction = elementwise.sign(first)
    samples = direction * elementwise.pow(
        10, creation.linspace(elementwise.log10(first / direction), elementwise.log10(last / direction), num, endpoint)
    )
    if endpoint:
        samples[-1:] = last
    samples[:1] = first
    return _finish(samples, dtype, axis)
