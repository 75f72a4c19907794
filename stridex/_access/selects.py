"""Writes by select: one value under a mask or along much of an axis, and any value under a traced mask."""

import math

import jax
import numpy as np

from stridex._access.extents.alignment import fitted
from stridex._access.extents.picking import select_slots
from stridex._access.extents.traced import under
from stridex._access.masks import count_true
from stridex._access.resolve import is_traced
from stridex._access.views import fit
from stridex._core.dtypes import DType, bool_
from stridex._core.extents import true_shape
from stridex._core.host_memory import private_copy
from stridex._core.layout import Shape, broadcasts_to, permute, trim
from stridex._indexing.selection import Plan
from stridex._kernels.casts import cast
from stridex._lowering import emit
from stridex._lowering.strategy import selects_axis, selects_mask
from stridex._lowering.values import fill_invalid
from stridex._runtime.calls import Call, Site, locate, prepare, run, runs_on_host, store
from stridex._runtime.tracing import is_tracing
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
    skips = backend.skips_runs and plan.layout == view.storage.layout and not is_tracing()
    return selects_axis(backend, entries, lengths[plan.position], size, min(run, 2) if skips else run)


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
    arranged, before, after = masked_axes(view, plan)
    value_shape = _across_batch(data.shape, before, 1, after, len(mask.shape))
    if value_shape is None or not choose_fill(view, plan):
        return False
    write_where(arranged, mask, mask.shape + (1,) * len(after), data, value_shape)
    return True


def prepare_axis_fill(view: View, plan: Plan, site: Site, data: Data) -> Call | None:
    """The write of `data` to `site` by select, if that is the better strategy."""
    axis, lengths, pattern = plan.position, plan.layout.shape, site.pattern
    if runs_on_host(site, emit.write, [data]) or not choose_fill(view, plan):
        return None
    value_shape = _across_batch(data.shape, lengths[:axis], len(pattern.batch), lengths[axis + 1 :], 1)
    if value_shape is None:
        return None
    operands = (locate(view.derive(plan.layout, plan.pins)), site.indices[0], data)
    options = (("picker", pattern.pickers[0]), ("value_shape", value_shape))
    return prepare(emit.write_along_axis, operands, options, writes=True)


def write_selected_slots(view: View, plan: Plan, data: Data) -> None:
    """Write under a lone mask whose count is traced."""
    arranged, shape, extents = select_slots(view, plan)
    axis, mask_rank = plan.position, len(plan.picks[0].axes)
    value, fits = fitted(fit(data, true_shape(shape, extents)), shape, extents)
    assert isinstance(value, (View, np.ndarray))
    if fits is not None:
        value = run(_cast_if_valid, [fits, value], (("dtype", view.dtype),))
    given = (1,) * (len(shape) - len(value.shape)) + value.shape
    across = arranged.shape[axis : axis + mask_rank] if given[axis] != 1 else (1,) * mask_rank
    own, *others = filter(None, extents)
    if others:
        mask, mask_shape = under(None, shape, extents).mask, arranged.shape
    else:
        mask, mask_shape = own.mask, arranged.shape[axis : axis + mask_rank] + (1,) * (len(shape) - axis - 1)
    write_where(arranged, mask, mask_shape, value, given[:axis] + across + given[axis + 1 :])


def _cast_if_valid(valid: jax.Array, value: jax.Array, *, dtype: DType) -> jax.Array:
    return fill_invalid(valid, cast(value, dtype))


def _across_batch(shape: Shape, before: Shape, batch_rank: int, after: Shape, axes: int) -> Shape | None:
    """If a value of `shape` is the same for every batch entry, its shape against a view with `axes` in their place."""
    rank = len(before) + batch_rank + len(after)
    given = trim(shape, rank)
    if not broadcasts_to(given, before + (1,) * batch_rank + after):
        return None
    full = (1,) * (rank - len(given)) + given
    return full[: len(before)] + (1,) * axes + full[rank - len(after) :]


def masked_axes(view: View, plan: Plan) -> tuple[View, Shape, Shape]:
    """The plan's view with the mask's axes where the result has its batch, and the lengths before and after those."""
    before, after = plan.around_batch()
    arranged = view.derive(permute(plan.layout, [*before, *plan.picks[0].axes, *after]), plan.pins)
    return arranged, arranged.shape[: len(before)], arranged.shape[len(arranged.shape) - len(after) :]
