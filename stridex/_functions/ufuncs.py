"""NumPy's ufuncs that are more than an elementwise kernel, and that the standard lacks."""

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import default_dtype, kind, result_type, scalar_kind, to_inexact
from stridex._core.layout import broadcast_shapes
from stridex._functions.calling import as_array, call, elementwise
from stridex._functions.operands import cast, require_rank
from stridex._functions.products import matmul
from stridex._kernels.elementwise import CONJ, POW
from stridex._kernels.numpy_elementwise import scale_by_two


def float_power(x: ArrayLike, y: ArrayLike) -> Array:
    """`x ** y`, in the default floating dtype at least."""
    operands = [value if scalar_kind(value) else as_array(value) for value in (x, y)]
    dtype = result_type(default_dtype("f"), *operands)
    return elementwise(POW, *(value if scalar_kind(value) else cast(as_array(value), dtype) for value in operands))


def ldexp(x: ArrayLike, exponent: ArrayLike) -> Array:
    """`x * 2**exponent`."""
    x, exponent = as_array(x), as_array(exponent)
    if kind(x.dtype) == "c" or kind(exponent.dtype) in "fc":
        raise TypeError(f"ldexp takes a real number and an integer, got {x.dtype} and {exponent.dtype}")
    broadcast_shapes(x.shape, exponent.shape)
    return call(scale_by_two, x, exponent, dtype=to_inexact(x.dtype))


def matvec(matrix: ArrayLike, vector: ArrayLike) -> Array:
    """The product of each matrix and its vector."""
    matrix, vector = as_array(matrix), as_array(vector)
    require_rank("matvec", matrix, 2)
    return matmul(matrix, vector[..., None])[..., 0]


def vecmat(vector: ArrayLike, matrix: ArrayLike) -> Array:
    """The product of each vector, conjugated, and its matrix."""
    return matvec(as_array(matrix).mT, elementwise(CONJ, vector))
