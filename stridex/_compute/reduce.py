"""Reductions, of views of any kind: plain, padded, selected by a traced mask, or repeating their elements."""

import inspect
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._access.deferred import Selection
from stridex._access.masks import padded_rows
from stridex._core.dtypes import position_dtype
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import Shape
from stridex._kernels.reductions import Reduction
from stridex._lowering.blocks import footprint, needs_blocks, reduce_in_blocks
from stridex._runtime.calls import launch, prepare, run
from stridex._runtime.kernels import Options
from stridex._runtime.prepared import recall
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data, View


def reduce(
    kernel: Reduction, view: View, axes: Shape, keepdims: bool, extra: Sequence[Data | None], options: Options
) -> View:
    """`kernel(value, *extra, axis=axes, keepdims=keepdims, **options)`, where each of `extra` broadcasts to `view`.

    If `kernel` takes `where=`, that tells it which entries of a selection, or of a padded view, count.
    """
    options = (("axis", axes), ("keepdims", keepdims), *options)
    if repeats_itself(view):
        covered, layout = footprint(view.layout)
        options = (("function", kernel), ("layout", layout), *options)
        return run(reduce_in_blocks, (view.derive(covered), *extra), options, "scalar")
    if not any(operand is not None and operand.shape for operand in extra):  # which would have the true length
        if isinstance(view, Selection):
            return _reduce_selection(kernel, view, axes, keepdims, extra, options)
        if 0 in axes and 0 not in view.shape and padded_rows(view) and _takes_where(kernel) and not is_tracing():
            operands = (View.of(view.storage), np.array(view.shape[0], position_dtype(view.shape[0])), *extra)
            return run(_reduce_padded, operands, (("function", kernel), *options), "scalar")
    operation = (kernel, options, *[type(value) for _, value in options], *[operand is None for operand in extra])
    given = [view, *[operand for operand in extra if operand is not None]]
    return launch(recall(operation, given, lambda: prepare(kernel, (view, *extra), options, role="scalar")))


def repeats_itself(view: View) -> bool:
    """Whether `reduce` takes this large view of few elements a block at a time."""
    return not isinstance(view, Selection) and needs_blocks(view.layout)


def _reduce_selection(
    kernel: Reduction, selection: Selection, axes: Shape, keepdims: bool, extra: Sequence[Data | None], options: Options
) -> View:
    across = selection.axis in axes
    if across and not _takes_where(kernel):
        raise data_dependent_shape("a selection by a traced mask")
    options = (("function", kernel), ("across", across), *options)
    result = run(_reduce_masked, (selection.values, selection.where, *extra), options, "scalar")
    if across:
        return result
    dropped = 0 if keepdims else sum(axis > selection.axis for axis in axes)
    return Selection(result, selection.mask, selection.mask_id, selection.after - dropped)


@lru_cache(maxsize=256)
def _takes_where(function: Reduction) -> bool:
    return "where" in inspect.signature(function).parameters


def _reduce_masked(
    value: jax.Array, mask: jax.Array, *extra: jax.Array | None, function: Reduction, across: bool, **options: object
) -> jax.Array:
    if across:
        options["where"] = jnp.broadcast_to(mask, value.shape)
    return function(jnp.where(mask, value, np.ones((), value.dtype)), *extra, **options)


def _reduce_padded(value: jax.Array, count: jax.Array, *extra: jax.Array | None, **options: Any) -> jax.Array:
    mask = lax.broadcasted_iota(count.dtype, value.shape, 0) < count
    return _reduce_masked(value, mask, *extra, across=True, **options)
