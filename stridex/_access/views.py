"""View operations that both `Array`'s methods and the namespace offer."""

import math

import numpy as np

from stridex._access import chosen
from stridex._access.extents.traced import flipped, under
from stridex._access.transfer import materialize
from stridex._core import layout as layouts
from stridex._core.errors import unknown_length
from stridex._core.layout import Axes, Shape, ShapeLike, normalize_axes, normalize_axis
from stridex._runtime.view import Data, Padded, View


def reshape(view: View, shape: ShapeLike, copy: bool | None = None) -> View:
    if view.extents:
        return _reshape_traced(view, shape, copy)
    lengths = layouts.resolve_shape(shape, math.prod(view.layout.shape))
    if view.storage.tracing.mirror is not None and not copy:
        if copy is False:  # so it must be a view on every path
            chosen.agreed(view, lambda real: layouts.reshape(real, lengths) is None)
        if (found := chosen.view_if(view, lengths, lambda real: layouts.reshape(real, lengths))) is not None:
            return found
    elif not copy and (layout := layouts.reshape(view.layout, lengths)) is not None:
        return view.derive(layout)
    if copy is False:
        raise ValueError(f"shape {view.shape} with these strides cannot become {lengths} without a copy")
    return materialize(view).derive(layouts.contiguous(lengths))


def _reshape_traced(view: View, shape: ShapeLike, copy: bool | None) -> View:
    """The one length that is not given must be that of the one traced axis, or that of all the elements."""
    given = layouts.as_ints([-1 if n is None else n for n in shape] if isinstance(shape, (tuple, list)) else shape)
    if given.count(-1) != 1:
        raise unknown_length()
    place, axes = given.index(-1), [axis for axis, extent in enumerate(view.extents) if extent]
    around = math.prod(given[:place]), math.prod(given[place + 1 :])
    if len(axes) > 1 or around != (math.prod(view.shape[: axes[0]]), math.prod(view.shape[axes[0] + 1 :])):
        if around != (1, 1) or copy is False:
            raise unknown_length()
        return _reshape_traced(ravel(view), given, copy)
    view = materialize(view) if copy else view
    extent = view.extents[axes[0]]
    lengths = layouts.resolve_shape(given, math.prod(view.full.shape))
    layout = layouts.reshape(view.full.layout, lengths)
    if chosen.agreed(view.full, lambda real: layouts.reshape(real, lengths) is None):
        layout = None
    if layout is None:
        return _reshape_traced(view, given, True) if copy is None else reshape(view.full, given, copy)
    return Padded(view.derive(layout), tuple(extent if axis == place else None for axis in range(len(given))))


def ravel(view: View) -> View:
    """Flat and contiguous: a view only if `view` is contiguous, as in NumPy."""
    if not view.extents and chosen.is_chosen(view):
        size = (math.prod(view.shape),)
        found = chosen.view_if(
            view, size, lambda real: layouts.contiguous(size) if layouts.is_contiguous(real) else None
        )
        return reshape(view, -1, copy=True) if found is None else found
    if not view.extents:
        return reshape(view, -1, copy=None if layouts.is_contiguous(view.layout) else True)
    full, (first, *later) = view.full, view.extents
    is_result = view.extents == view.storage.extents and full.is_whole and not chosen.may_be_view(view)
    if not (is_result or (layouts.is_contiguous(full.layout) and first and first.step == 1 and not any(later))):
        copy = ravel(materialize(view))
        copy.writeable = False  # whether NumPy would give a view depends on the traced lengths
        return copy
    form = ("flat", full.shape, *[extent and extent.key for extent in view.extents])
    return Padded(ravel(full), (under(None, full.shape, view.extents, form) if later else first,))


def contiguous(view: View) -> View:
    """For an array that a traced condition chose: itself on the paths where it is contiguous, and else a copy."""
    if all(layouts.is_contiguous(real) for _, real in chosen.real_layouts(view)):
        return view
    found = chosen.view_if(view, view.shape, lambda real: real if layouts.is_contiguous(real) else None)
    return materialize(view) if found is None else found


def fit(data: Data, shape: Shape) -> Data:
    """`data` with at most the rank of `shape`, to which it must broadcast."""
    if not data.shape:
        return data
    given = layouts.trim(data.shape, len(shape))
    if not layouts.broadcasts_to(given, shape):
        raise ValueError(f"a value of shape {data.shape} cannot be broadcast to the selection's shape {shape}")
    if given == data.shape:
        return data
    return data.reshape(given) if isinstance(data, np.ndarray) else squeeze(data, range(len(data.shape) - len(given)))


def permute(view: View, axes: Axes) -> View:
    """`None` reverses the axes."""
    ndim = len(view.shape)
    order = range(ndim)[::-1] if axes is None else normalize_axes(axes, ndim)
    if len(order) != ndim:
        raise ValueError(f"a permutation must name each of the {ndim} axes once, got {axes}")
    return view.rearrange(layouts.permute(view.full.layout, order), order)


def swap(view: View, first: int, second: int) -> View:
    order = list(range(len(view.shape)))
    first, second = normalize_axis(first, len(order)), normalize_axis(second, len(order))
    order[first], order[second] = second, first
    return view.rearrange(layouts.permute(view.full.layout, order), order)


def matrix_transpose(view: View) -> View:
    if len(view.shape) < 2:
        raise ValueError(f"a matrix transpose needs at least 2 dimensions, got shape {view.shape}")
    return swap(view, -2, -1)


def squeeze(view: View, axis: Axes) -> View:
    """`None` drops every axis of length 1."""
    shape = view.layout.shape if axis is None else view.shape
    axes = [a for a, n in enumerate(shape) if n == 1] if axis is None else normalize_axes(axis, len(shape))
    if any(shape[a] is None for a in axes):
        raise unknown_length()
    return view.rearrange(layouts.squeeze(view.full.layout, axes), [a for a in range(len(shape)) if a not in axes])


def expand(view: View, axes: Shape) -> View:
    """Axes of length 1 at the positions `axes` of the result."""
    kept = iter(range(len(view.shape)))
    sources = (None if axis in axes else next(kept) for axis in range(len(view.shape) + len(axes)))
    return view.rearrange(layouts.expand(view.full.layout, axes), sources)


def flip(view: View, axis: Axes) -> View:
    axes = normalize_axes(axis, len(view.shape))
    extents = (flipped(extent) if extent and a in axes else extent for a, extent in enumerate(view.extents))
    return Padded.around(view.derive(layouts.flip(view.full.layout, axes)), extents)


def diagonal(view: View, offset: int, axis1: int, axis2: int) -> View:
    if len(view.shape) < 2:
        raise ValueError(f"a diagonal needs at least 2 dimensions, got shape {view.shape}")
    rows, columns = normalize_axes((axis1, axis2), len(view.shape))
    return view.derive(layouts.diagonal(view.layout, layouts.as_ints(offset)[0], rows, columns), writeable=False)
