"""The helpers that the namespace's functions are written over: each runs one cached kernel and wraps its result."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from stridex._access.transfer import adopt, as_data, as_view, precision, warn_if_narrowed
from stridex._array import Array
from stridex._compute import elementwise as compute
from stridex._core.dtypes import NARROWED, SCALAR_KINDS, convert_scalar, default_dtype
from stridex._core.errors import data_dependent_shape
from stridex._core.layout import Axes, normalize_axes
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.blocks import footprint, needs_blocks, reduce_in_blocks
from stridex._runtime.kernels import Options
from stridex._runtime.launch import Operand, run
from stridex._runtime.placement import Device, as_placement
from stridex._runtime.storage import Storage

__all__ = [
    "as_array",
    "call",
    "call_many",
    "create",
    "elementwise",
    "from_jax",
    "precision",
    "reduce",
    "repeats_itself",
    "require_concrete",
]


def as_array(source: Any) -> Array:
    """`source` itself if it is an array, else a new one that holds it. A Python scalar, traced or not, gets a dtype."""
    return source if isinstance(source, Array) and not source._weak else as_view(Array, as_data(source))


def from_jax(value: jax.Array) -> Array:
    return adopt(Array, value)


def call(function: Callable[..., Any], /, *operands: Any, **options: Any) -> Array:
    """`function(*values, **options)` in one kernel. `function` and `options` key the cache, so they must recur."""
    return _wrap(run(function, _operands(operands), _freeze(options)))


def call_many(function: Callable[..., Any], /, *operands: Any, **options: Any) -> tuple[Array, ...]:
    """`call` for a function with several results."""
    return tuple([_wrap(storage) for storage in run(function, _operands(operands), _freeze(options))])


def create(function: Callable[..., Any], /, *operands: Any, device: Device = None, **options: Any) -> Array:
    """`call` for a creation function: the result is on `device`, and is an array even when 0-d."""
    if options.get("dtype") in NARROWED:
        warn_if_narrowed(options["dtype"])
    placement = as_placement(device)
    result: Array = Array._whole(run(function, _operands(operands), _freeze(options), placement))
    return result.to_device(device) if placement is not None and result._is_traced() else result


def elementwise(ufunc: Ufunc, /, *operands: Any) -> Array:
    return compute.elementwise(Array, ufunc, operands)


def reduce(function: Callable[..., Any], x: Any, axis: Axes, keepdims: bool, /, *extra: Any, **options: Any) -> Array:
    """`function(value, *extra, axis=, keepdims=, **options)`, where each of `extra` broadcasts to the shape of `x`.

    If `function` takes `where=`, it serves traced selections too.
    """
    array = as_array(x)
    axes = normalize_axes(axis, len(array.shape))
    if repeats_itself(array):
        covered, layout = footprint(array._layout)
        options.update(function=function, layout=layout, axis=axes, keepdims=bool(keepdims))
        return call(reduce_in_blocks, array._derive(covered), *extra, **options)
    return compute.reduce(array, function, axes, _operands(extra), (("keepdims", bool(keepdims)), *_freeze(options)))


def repeats_itself(x: Array) -> bool:
    """Whether `reduce` takes `x`, a large view of few elements, a block at a time."""
    return x._deferred is None and needs_blocks(x._layout)


def require_concrete(name: str, *arrays: Any) -> None:
    """For functions whose result has a length that depends on these arrays' values."""
    for array in arrays:
        if isinstance(array, jax.core.Tracer) or (isinstance(array, Array) and array._is_traced()):
            raise data_dependent_shape(f"the result of {name}")


def _operands(sources: Sequence[Any]) -> list[Operand]:
    return [source if source is None or type(source) is Array else _operand(source) for source in sources]


def _operand(source: Any) -> Operand:
    kind = SCALAR_KINDS.get(type(source))
    return as_data(source) if kind is None else convert_scalar(source, default_dtype(kind))


def _freeze(options: dict[str, Any]) -> Options:
    return tuple([(name, _hashable(value)) for name, value in options.items()])


def _hashable(value: Any) -> Any:
    if type(value) is list:
        return tuple(map(_hashable, value))
    return value.item() if isinstance(value, np.generic) else value


def _wrap(storage: Storage) -> Array:
    storage.scalar = not storage.layout[0]
    return Array._whole(storage)
