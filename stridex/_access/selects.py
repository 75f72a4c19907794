"""Writes by select: one value under a mask or along much of an axis, and any value under a traced mask."""

import math

import jax
import numpy as np

from stridex._access import deferred, views
from stridex._access.deferred import Selection
from stridex._access.masks import count_true
from stridex._access.resolve import is_traced
from stridex._access.transfer import hosted, private_copy, to_jax
from stridex._core.dtypes import bool_
from stridex._core.layout import Shape, broadcasts_to, trim
from stridex._indexing.selection import Plan
from stridex._lowering import emit
from stridex._lowering.recipe import Recipe
from stridex._lowering.strategy import selects_axis, selects_mask
from stridex._runtime.calls import Call, Site, locate, prepare, store
from stridex._runtime.view import Data, View


def choose_fill(view: View, plan: Plan) -> bool:
    """Whether a value that is the same for every entry of the plan's one array is written by select."""
    if len(plan.picks) != 1:
        return False
    (pick,), (lengths, strides, _) = plan.picks, plan.layout
    backend, size = view.storage.backend, math.prod(lengths)
    entries = math.prod(pick.index.shape)
    if pick.index.dtype == bool_:
        if view.storage.sharded or is_traced(pick.index) or selects_mask(backend, entries, size, None):
            return True
        return selects_mask(backend, entries, size, count_true(pick.index))
    if pick.axes != (plan.position,) or not pick.index.shape:
        return False
    run = 1
    for length, stride in zip(lengths[: plan.position : -1], strides[: plan.position : -1], strict=True):
        run *= length if stride == run else 1
    return selects_axis(backend, entries, lengths[plan.position], size, run)


def write_where(view: View, mask: Data, mask_shape: Shape, value: Data, value_shape: Shape) -> None:
    """`view[...] = where(mask, value, view)`, where `mask` and `value` broadcast once given those shapes."""
    if 0 in view.shape or 0 in mask.shape:
        return
    if isinstance(mask, np.ndarray):
        mask = private_copy(mask, mask.dtype)
    options = (("mask_shape", mask_shape), ("value_shape", value_shape))
    store(prepare(emit.write_where, (locate(view), mask, value), options, writes=True))


def try_select_mask(view: View, plan: Plan, data: Data) -> bool:
    mask = plan.picks[0].index
    arranged, before, after = _arrange(view, plan)
    value_shape = _across_batch(data.shape, before, 1, after, len(mask.shape))
    if value_shape is None or not choose_fill(view, plan):
        return False
    write_where(arranged, mask, mask.shape + (1,) * len(after), data, value_shape)
    return True


def prepare_axis_fill(view: View, plan: Plan, site: Site, data: Data) -> Call | None:
    """The write of `data` to `site` by select, if that is the better strategy."""
    assert isinstance(site.reader, Recipe)
    axis, lengths, pattern = plan.position, plan.layout.shape, site.reader.pattern
    if not choose_fill(view, plan):
        return None
    value_shape = _across_batch(data.shape, lengths[:axis], len(pattern.batch), lengths[axis + 1 :], 1)
    if value_shape is None:
        return None
    operands = (locate(view.derive(plan.layout, plan.pins)), site.indices[0], data)
    options = (("picker", pattern.pickers[0]), ("value_shape", value_shape))
    return prepare(emit.write_along_axis, operands, options, writes=True)


def write_traced_mask(view: View, plan: Plan, data: Data) -> None:
    mask = plan.picks[0].index
    arranged, before, after = _arrange(view, plan)
    mask_shape = mask.shape + (1,) * len(after)
    source = data if isinstance(data, Selection) else None
    if source is None:
        value_shape = _across_batch(data.shape, before, 1, after, len(mask.shape))
        if value_shape is not None:
            return write_where(arranged, mask, mask_shape, data, value_shape)
    axis = len(data.shape) - len(after) - 1
    others = tuple(1 if place == axis else n for place, n in enumerate(data.shape))
    value_shape = _across_batch(others, before, 1, after, 0) if axis >= 0 else None
    if value_shape is None or (source is not None and source.after != len(after)):
        selected = (*before, None, *after)
        raise ValueError(f"a value of shape {data.shape} cannot be broadcast to the selection's shape {selected}")
    flat: jax.Array = to_jax(views.reshape(mask, -1))
    if source is None:
        data = deferred.expand(hosted(data), axis, flat, data.shape[axis])
    else:
        data = deferred.align(source, flat, deferred.MaskId.of(mask))
    write_where(arranged, mask, mask_shape, data, value_shape[: len(before)] + mask.shape + value_shape[len(before) :])


def _across_batch(shape: Shape, before: Shape, batch_rank: int, after: Shape, axes: int) -> Shape | None:
    """If a value of `shape` is the same for every batch entry, its shape against a view with `axes` in their place."""
    rank = len(before) + batch_rank + len(after)
    given = trim(shape, rank)
    if not broadcasts_to(given, before + (1,) * batch_rank + after):
        return None
    full = (1,) * (rank - len(given)) + given
    return full[: len(before)] + (1,) * axes + full[rank - len(after) :]


def _arrange(view: View, plan: Plan) -> tuple[View, Shape, Shape]:
    arranged, after = deferred.masked_axes(view, plan)
    return arranged, arranged.shape[: plan.position], arranged.shape[len(arranged.shape) - after :]
