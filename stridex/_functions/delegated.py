"""Running a pure function of `jax.numpy` as one cached kernel, with our promotion and precision."""

from collections.abc import Callable

import jax

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, result_type, to_inexact
from stridex._functions.calling import call
from stridex._functions.operands import as_arrays
from stridex._functions.static_values import frozen
from stridex._kernels.delegated import on_one_dtype


def delegate(
    function: Callable[..., jax.Array],
    /,
    *operands: ArrayLike,
    inexact: bool = False,
    dtype: DType | None = None,
    **options: object,
) -> Array:
    """`function(*operands, **options)`, on operands cast to `dtype`, by default the one that they promote to.

    With `inexact`, integers are computed in the default float, and half precision in float32. `options` are static.
    """
    arrays = as_arrays(*operands)
    if dtype is None:
        dtype = to_inexact(result_type(*arrays)) if inexact else result_type(*arrays)
    static = {name: frozen(value) for name, value in options.items()}
    return call(on_one_dtype, *arrays, function=function, dtype=dtype, wide=inexact, **static)
