"""What functions are written over: each of these runs one cached kernel on arrays, and wraps its result."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from stridex._access.extents.alignment import align, prepare_by_rule
from stridex._access.orders import reduced_order, relaid
from stridex._access.transfer import as_data, as_shared, as_view
from stridex._array import Array, view_of, wrap
from stridex._compute import elementwise as elementwise_views
from stridex._compute import reduce as reduce_views
from stridex._compute.call import as_operands, freeze, prepare_call
from stridex._core import rules
from stridex._core.dtypes import DType, scalar_kind
from stridex._core.errors import data_dependent_shape, unknown_length
from stridex._core.extents import Extent
from stridex._core.layout import Axes, normalize_axes
from stridex._dispatch import elementwise as plans
from stridex._dispatch.functions import launches_planned
from stridex._kernels.reductions import Reduction, position_among_numbers, position_of_extreme
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.scratch import Rule, broadcasting, reducing
from stridex._runtime.calls import launch, launch_many, run
from stridex._runtime.kernels import Function
from stridex._runtime.placement import Device, as_placement
from stridex._runtime.precision import precision as precision
from stridex._runtime.precision import warn_if_narrowed


def as_array(source: object) -> Array:
    """`source` itself if it is an array, else a new one that holds it. A Python scalar, traced or not, gets a dtype.

    Its lengths must be known.
    """
    x = any_array(source)
    if view_of(x).extents:
        raise unknown_length()
    return x


def any_array(source: object) -> Array:
    """`as_array`, for a function that has a rule for traced lengths. Those are `None` in its shape."""
    if isinstance(source, Array) and not source.__is_number__():
        return source
    if isinstance(source, np.ndarray | np.generic) and rules.current().are_numpys and not np.ma.isMA(source):
        return wrap(as_shared(source if isinstance(source, np.generic) else np.asarray(source)))
    return wrap(as_view(as_data(source)))


def call(function: Function, /, *operands: object, **options: object) -> Array:
    """`function(*values, **options)` in one kernel. `function` and `options` key the cache, so they must recur."""
    return wrap(launch(prepare_call(function, operands, options, "scalar")))


def call_many(function: Function, /, *operands: object, **options: object) -> tuple[Array, ...]:
    """`call` for a function with several results."""
    return tuple(map(wrap, launch_many(prepare_call(function, operands, options, "scalar"))))


def call_by(rule: Rule, function: Function, /, *operands: object, **options: object) -> Array:
    """`call`, for a function that works on run-time lengths by `rule`."""
    return wrap(launch(prepare_by_rule(function, as_operands(operands), rule, freeze(options))))


def call_many_by(rule: Rule, function: Function, /, *operands: object, **options: object) -> tuple[Array, ...]:
    """`call_by` for a function with several results. Each has the axes of the rule's result, or none."""
    return tuple(map(wrap, launch_many(prepare_by_rule(function, as_operands(operands), rule, freeze(options)))))


def call_each(function: Function, /, *operands: Any, whole: Sequence[Any] = (), **options: object) -> Array:
    """`call`, for a function that is elementwise in `operands`. It takes the arrays in `whole` before those."""
    rule = broadcasting(tuple([0 if scalar_kind(x) else len(x.shape) for x in operands]))
    fixed = [(None,) * len(getattr(x, "shape", ())) for x in whole]
    return call_by(rule._replace(operands=(*fixed, *rule.operands)), function, *whole, *operands, **options)


def call_along(
    function: Function, x: Array, axis: int, change: Callable[[Extent], Extent] | None = None, /, **options: object
) -> Array:
    """`function(value, axis=axis, **options)`, which keeps its operand's axes, and takes `where=` along that one.

    The slots that count there stay the same, or `change`.
    """
    view, settings = view_of(x), freeze({"axis": axis, **options})
    rule = reducing((x.ndim,), (axis,) if x.ndim else (), True)
    alignment = align(function, settings, [view], rule._replace(result=rule.frame))
    if alignment is None:
        return wrap(run(function, [view], settings, "scalar"))
    extents = alignment.of(rule.frame)
    changed = tuple(change(e) if change and e and place == axis else e for place, e in enumerate(extents))
    return wrap(launch(alignment.prepare(function, settings, result=changed)))


def create(function: Function, /, *operands: object, dtype: DType, device: Device = None, **options: object) -> Array:
    """`call` for a creation function: the result is on `device`, and is an array even when 0-d."""
    warn_if_narrowed(dtype)
    placement = as_placement(device)
    result = wrap(launch(prepare_call(function, operands, options | {"dtype": dtype}, "array", placement)))
    return result.to_device(device) if placement is not None and is_traced(result) else result


def elementwise(ufunc: Ufunc, /, *operands: object) -> Array:
    result: Array | None = plans.apply(ufunc, operands)
    return _elementwise(ufunc, *operands) if result is None else result


@launches_planned
def _elementwise(ufunc: Ufunc, /, *operands: object) -> Array:
    return wrap(elementwise_views.elementwise(ufunc, operands))


def reduce(kernel: Reduction, x: object, axis: Axes, keepdims: bool, /, *extra: object, **options: object) -> Array:
    """`kernel(value, *extra, axis=, keepdims=, **options)`, where each of `extra` broadcasts to the shape of `x`.

    It takes `where=` too, for the entries that count along an axis of run-time length.
    """
    view = view_of(any_array(x))
    axes = normalize_axes(axis, len(view.shape))
    result = reduce_views.reduce(kernel, view, axes, bool(keepdims), as_operands(extra), freeze(options))
    is_position = kernel in (position_of_extreme, position_among_numbers)  # which NumPy gives in C order
    return wrap(result if is_position else relaid(result, reduced_order(view, axes, bool(keepdims))))


def is_traced(value: object) -> bool:
    return view_of(value).is_traced if isinstance(value, Array) else isinstance(value, jax.core.Tracer)


def is_array(value: object) -> bool:
    """For `is_leaf`, so that `jax.tree` does not take an array apart."""
    return isinstance(value, Array)


def holds_traced(tree: object) -> bool:
    return any(map(is_traced, jax.tree.leaves(tree, is_array)))


def require_concrete(name: str, *arrays: object) -> None:
    """For functions whose result has a length that depends on these arrays' values."""
    if any(map(is_traced, arrays)):
        raise data_dependent_shape(f"the result of {name}")
