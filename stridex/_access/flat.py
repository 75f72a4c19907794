"""Plans over an array's elements in C order, and NumPy's habit of repeating values that are too few."""

import math

import numpy as np

from stridex._access import views
from stridex._access.extents import traced
from stridex._access.extents.picking import has_traced_length, selection_of
from stridex._access.keys import Key, as_index, make_plan
from stridex._access.masks import count_true
from stridex._access.read import read
from stridex._access.resolve import is_traced, lone_mask
from stridex._access.selects import masked_axes, write_where
from stridex._access.write import as_value, check_writeable, write
from stridex._core import layout as layouts
from stridex._core.dtypes import bool_
from stridex._core.errors import unknown_length
from stridex._core.layout import Shape, broadcast_shapes
from stridex._indexing.selection import Mode, Pick, Plan
from stridex._runtime.view import Data, View, hosted


def plan_flat(view: View, index: Data, mode: Mode = "checked") -> Plan:
    """The elements at flat positions, or under a mask of the view's size."""
    if index.dtype == bool_:
        index = reshape_data(index, view.shape)
    return Plan(view.layout, view.pins, (Pick(tuple(range(len(view.shape))), index, None, mode),))


def plan_flat_key(view: View, key: Key) -> Plan:
    size = math.prod(view.layout.shape)
    layout = layouts.reshape(view.layout, (size,))
    if isinstance(key, tuple) and len(key) <= 1:
        key = key[0] if key else ...
    if key is None or isinstance(key, (bool, tuple)):
        raise IndexError(f"flat takes one integer, slice, `...`, integer array or mask, got {key!r:.60}")
    if layout is not None:
        return make_plan(view.derive(layout), key)
    if key is ... or isinstance(key, slice):
        return plan_flat(view, np.arange(*(slice(None) if key is ... else key).indices(size)))
    index = as_index(key)
    if index.dtype == bool_ and index.shape != (size,):
        raise IndexError(f"a mask must match the array: it has {size} elements, but the mask has shape {index.shape}")
    return plan_flat(view, index)


def size_of(data: Data) -> int:
    return data.size if isinstance(data, np.ndarray) else math.prod(data.layout.shape)


def reshape_data(data: Data, shape: int | Shape) -> Data:
    return data.reshape(shape) if isinstance(data, np.ndarray) else views.reshape(data, shape)


def cycle(values: Data, shape: Shape) -> Data:
    """`values` in C order, cut short or repeated to fill `shape`."""
    given, size = size_of(values), math.prod(shape)
    if given in (1, size):
        return reshape_data(values, () if given == 1 else shape)
    source = hosted(values)
    return read(source, plan_flat(source, np.arange(size).reshape(shape), "wrap"))


def write_cycling(view: View, plan: Plan, values: object) -> None:
    """Write `values` in C order to what `plan` selects, starting again when they run out."""
    check_writeable(view)
    data = as_value(values, view.dtype)
    given = size_of(data)
    mask = lone_mask(plan)
    if given == 1:
        write(view, plan, reshape_data(data, ()))
    elif given and mask is not None and is_traced(mask) and not plan.extents:
        target, (extent, _) = masked_axes(view, plan)[0], selection_of(plan, plan.picks[0])
        spread = traced.take(views.reshape(hosted(data), -1), traced.ranks(extent), 0, "wrap")
        write_where(target, mask, target.shape, spread, target.shape)
    elif given and has_traced_length(plan):
        raise unknown_length()
    elif given:
        batch = (count_true(mask),) if mask is not None else broadcast_shapes(*[p.index.shape for p in plan.picks])
        write(view, plan, cycle(data, batch if plan.picks else plan.layout.shape))
