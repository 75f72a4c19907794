"""Views of an array's bytes or complex parts. XLA cannot alias them, so they are read-only copies."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._access.transfer import as_data
from stridex._access.write import assign
from stridex._core.dtypes import DType, kind, uint8
from stridex._kernels.casts import cast
from stridex._runtime.calls import run
from stridex._runtime.view import View


def reinterpret(view: View, dtype: DType) -> View:
    if dtype == view.dtype:
        return view.derive(view.layout)
    size = view.dtype.itemsize
    if size != dtype.itemsize and (not view.shape or view.shape[-1] * size % dtype.itemsize):
        raise ValueError(f"the last axis of shape {view.shape} of {view.dtype} holds no whole number of {dtype}")
    return _read_only(run(_bitcast, [view], (("dtype", dtype),)))


def read_part(view: View, *, imaginary: bool) -> View:
    if kind(view.dtype) != "c" and not imaginary:
        return view
    return _read_only(run(jnp.imag if imaginary else jnp.real, [view], role=view.copy_role))


def write_part(view: View, value: object, *, imaginary: bool) -> None:
    if kind(view.dtype) == "c":
        data = as_data(value, np.finfo(view.dtype).dtype)
        np.broadcast_shapes(view.shape, data.shape)
        value = run(_replace_part, [view, data], (("imaginary", imaginary),))
    elif imaginary:
        raise TypeError(f"an array of {view.dtype} has no imaginary part to set")
    assign(view, value)


def _read_only(view: View) -> View:
    view.writeable = False
    return view


def _replace_part(value: jax.Array, part: jax.Array, *, imaginary: bool) -> jax.Array:
    kept, part = jnp.broadcast_arrays(value.real if imaginary else value.imag, cast(part, value.real.dtype))
    return lax.complex(kept, part) if imaginary else lax.complex(part, kept)


def _bitcast(value: jax.Array, *, dtype: DType) -> jax.Array:
    shape = (*value.shape[:-1], value.shape[-1] * value.dtype.itemsize // dtype.itemsize) if value.ndim else ()
    if kind(value.dtype) == "c":
        value = jnp.stack([value.real, value.imag], axis=-1)
    elif kind(value.dtype) == "b":
        value = value.astype(uint8)
    target = np.finfo(dtype).dtype if kind(dtype) == "c" else uint8 if kind(dtype) == "b" else dtype
    if target.itemsize > value.dtype.itemsize:
        value = value.reshape(-1, target.itemsize // value.dtype.itemsize)
    value = lax.bitcast_convert_type(value, target)
    if kind(dtype) == "c":
        value = lax.complex(*jnp.unstack(value.reshape(-1, 2), axis=1))
    return cast(value, dtype).reshape(shape)
