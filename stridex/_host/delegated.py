"""Twins of the functions of `jax.numpy` that are called on operands of one dtype."""

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray, complex64, kind, result_type
from stridex._host.linalg import det
from stridex._host.products import stack_size
from stridex._host.twin import Twin
from stridex._kernels import delegated as kernels
from stridex._kernels.on_host import cast, real_dtype, widened


def _angle(z: HostArray, *, deg: bool) -> HostArray:
    angle: HostArray = np.arctan2(z.imag, z.real)
    return np.degrees(angle) if deg else angle


def _cross(a: HostArray, b: HostArray) -> HostArray:
    if a.shape[-1] != 3 or b.shape[-1] != 3 or kind(a.dtype) == "b":
        return NotImplemented  # type: ignore[no-any-return]
    ahead, behind = [1, 2, 0], [2, 0, 1]
    product: HostArray = a[..., ahead] * b[..., behind] - a[..., behind] * b[..., ahead]
    return product


FUNCTIONS: dict[object, Twin] = {
    jnp.angle: Twin(_angle),
    jnp.cross: Twin(_cross, lambda a, b: 3 * stack_size(a.shape[:-1], b.shape[:-1])),
    jnp.linalg.det: Twin(det),
}


def on_one_dtype(*values: HostArray, function: object, dtype: DType, wide: bool, **options: object) -> HostArray:
    if function not in FUNCTIONS:
        return NotImplemented  # type: ignore[no-any-return]
    operands = [widened(x, dtype) if wide else cast(x, dtype) for x in values]
    result: HostArray = FUNCTIONS[function].function(*operands, **options)
    if result is NotImplemented or kind(result.dtype) not in "fc" or kind(dtype) not in "fc":
        return result
    return cast(result, real_dtype(dtype) if kind(result.dtype) == "f" else result_type(dtype, complex64))


def _delegated_size(*values: HostArray, function: object, dtype: DType, wide: bool, **options: object) -> int:
    size = FUNCTIONS[function].size if function in FUNCTIONS else None
    return 0 if size is None else size(*values, **options)


TWINS: dict[object, Twin] = {kernels.on_one_dtype: Twin(on_one_dtype, _delegated_size)}
