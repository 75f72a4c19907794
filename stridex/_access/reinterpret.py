"""Views of an array's bytes, and of the parts of its complex numbers."""

import jax.numpy as jnp
import numpy as np

from stridex._access import chosen
from stridex._access.extents.alignment import map_elements
from stridex._access.transfer import materialize
from stridex._access.write import assign
from stridex._core.dtypes import DType, bool_, kind
from stridex._core.errors import unknown_length
from stridex._core.extents import are_traced
from stridex._core.layout import Layout
from stridex._runtime.precision import HOW_TO_KEEP, as_computed
from stridex._runtime.retyped import are_whole_steps, in_bytes, locate_bytes
from stridex._runtime.view import Padded, View


def reinterpret(view: View, dtype: DType) -> View:
    if dtype != view.dtype and as_computed(dtype) != dtype:
        raise TypeError(f"bytes cannot be seen as {dtype} in a JAX transform, as x64 is off. {HOW_TO_KEEP}")
    old, new = view.dtype.itemsize, dtype.itemsize
    if old == new:
        return _retyped(view, dtype, view.full.layout)
    shape, strides, offset = view.layout
    if not shape or shape[-1] * old % new:
        raise ValueError(f"the last axis of shape {view.shape} of {view.dtype} holds no whole number of {dtype}")
    if chosen.agreed(view, lambda real: real.strides[-1] != 1) and shape[-1] != 1 and 0 not in shape:
        raise ValueError("to change to a dtype of a different size, the last axis must be contiguous")
    return _retyped(view, dtype, Layout((*shape[:-1], shape[-1] * old // new), strides, offset), last_step=new)


def read_part(view: View, *, imaginary: bool) -> View:
    if kind(view.dtype) == "c":
        part = np.finfo(view.dtype).dtype
        return _retyped(view, part, view.full.layout, skipped=part.itemsize * imaginary)
    if not imaginary:
        return view
    zeros = map_elements(jnp.imag, view, role=view.copy_role)
    zeros.writeable = False  # as in NumPy
    return zeros


def write_part(view: View, value: object, *, imaginary: bool) -> None:
    if imaginary and kind(view.dtype) != "c":
        raise TypeError(f"an array of {view.dtype} has no imaginary part to set")
    if view.role != "array":
        raise AttributeError("the parts of a scalar cannot be set")
    assign(read_part(view, imaginary=imaginary), value)


def _retyped(view: View, dtype: DType, layout: Layout, *, last_step: int = 0, skipped: int = 0) -> View:
    """`layout` has the new shape, in the old units. The other two are in bytes."""
    size, (_, strides, offset) = view.dtype.itemsize, in_bytes(view.storage, layout)
    strides = (*strides[:-1], last_step) if last_step else strides
    hidden = tuple([pin.stride * size for pin in view.pins])
    if not are_whole_steps((*layout.shape, *[pin.length for pin in view.pins]), strides + hidden, dtype):
        raise ValueError(f"the strides of this view are no multiples of the size of {dtype}; take a copy of it first")
    root = view.storage.root
    if are_traced(root.extents) and root.dtype.itemsize % dtype.itemsize:
        raise unknown_length()
    storage, layout = locate_bytes(root, dtype, layout.shape, strides, offset + skipped)
    pins = tuple([pin._replace(stride=pin.stride * size // dtype.itemsize) for pin in view.pins])
    writeable = view.writeable and (root.dtype != bool_ or storage is root)  # XLA's booleans hold only 0 and 1
    found = Padded.around(View(storage, layout, pins, writeable), view.extents)
    return found if view.role == "array" else materialize(found, "scalar")
