"""Views of an array's bytes or complex parts. XLA cannot alias them, so they are read-only copies."""

import jax.numpy as jnp
import numpy as np

from stridex._access.extents.alignment import map_elements
from stridex._access.transfer import as_data
from stridex._access.write import assign
from stridex._core.dtypes import DType, kind
from stridex._core.layout import broadcast_shapes
from stridex._kernels.casts import bitcast, replace_part
from stridex._runtime.calls import run
from stridex._runtime.view import View


def reinterpret(view: View, dtype: DType) -> View:
    if dtype == view.dtype:
        return view.derive(view.layout)
    size = view.dtype.itemsize
    if size != dtype.itemsize and (not view.shape or view.layout.shape[-1] * size % dtype.itemsize):
        raise ValueError(f"the last axis of shape {view.shape} of {view.dtype} holds no whole number of {dtype}")
    return _read_only(run(bitcast, [view], (("dtype", dtype),)))


def read_part(view: View, *, imaginary: bool) -> View:
    if kind(view.dtype) != "c" and not imaginary:
        return view
    return _read_only(map_elements(jnp.imag if imaginary else jnp.real, view, role=view.copy_role))


def write_part(view: View, value: object, *, imaginary: bool) -> None:
    if kind(view.dtype) == "c":
        data = as_data(value, np.finfo(view.dtype).dtype)
        broadcast_shapes(view.shape, data.shape)
        value = run(replace_part, [view, data], (("imaginary", imaginary),))
    elif imaginary:
        raise TypeError(f"an array of {view.dtype} has no imaginary part to set")
    assign(view, value)


def _read_only(view: View) -> View:
    view.writeable = False
    return view
