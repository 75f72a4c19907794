"""Twins of the kernels that read or replace a part of each element."""

import numpy as np

from stridex._core.dtypes import DType, HostArray, bool_, uint8
from stridex._kernels.on_host import cast, from_parts


def replace_part(value: HostArray, part: HostArray, *, imaginary: bool) -> HostArray:
    """`value` with another real or imaginary part."""
    part = cast(part, value.real.dtype)
    return from_parts(value.real, part) if imaginary else from_parts(part, value.imag)


def bitcast(value: HostArray, *, dtype: DType) -> HostArray:
    """The bytes of `value`, read as `dtype`."""
    shape = (*value.shape[:-1], value.shape[-1] * value.dtype.itemsize // dtype.itemsize) if value.ndim else ()
    # A byte other than 0 or 1 is no valid boolean.
    return cast(np.ravel(value).view(uint8 if dtype == bool_ else dtype), dtype).reshape(shape)
