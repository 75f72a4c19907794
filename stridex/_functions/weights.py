"""The weights that an average or a quantile takes."""

from stridex._array import Array
from stridex._core.layout import Axes, normalize_axes
from stridex._functions.views import moveaxis


def align_weights(x: Array, weights: Array, axis: Axes) -> Array:
    """`weights`, which have the shape of `x` or that of its axes `axis`, as a view that broadcasts against `x`."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError(f"weights of shape {weights.shape} need an axis, as the data has shape {x.shape}")
    axes = normalize_axes(axis, x.ndim)
    if weights.shape != tuple(x.shape[each] for each in axes):
        raise ValueError(f"weights must have shape {x.shape}, or that of its axes {axes}; got {weights.shape}")
    return moveaxis(weights[(..., *(None,) * (x.ndim - len(axes)))], tuple(range(len(axes))), axes)
