"""Twins of elementwise operations and casts."""

from functools import lru_cache
from typing import Any

import jax.numpy as jnp
import numpy as np

from stridex._core.dtypes import DType, HostArray, bfloat16, bool_, float16, float32, kind
from stridex._host import arithmetic, special
from stridex._host.sizes import broadcast_size
from stridex._host.twin import Twin, staged
from stridex._host.ufuncs import function_of
from stridex._kernels import casts as cast_kernels
from stridex._kernels import elementwise as ufuncs
from stridex._kernels import numpy_elementwise
from stridex._kernels.numpy_elementwise import ELEMENTWISE, SHIELD
from stridex._kernels.on_host import HALVES, HostFunction, cast, widened
from stridex._kernels.ufunc import Ufunc, apply, unsigned_beside_signed

# In half precision these need no float32: they use it inside, only move numbers, or depend on the format.
_NEVER_WIDENED = frozenset(
    (
        *(ufuncs.ADD, ufuncs.SUBTRACT, ufuncs.MULTIPLY, ufuncs.DIVIDE),
        *(ufuncs.WHERE, SHIELD, ufuncs.NEXTAFTER, ELEMENTWISE[np.spacing]),
    )
)


@lru_cache(maxsize=4096)
def specialised(
    given: tuple[DType, ...], ufunc: Ufunc, dtype: DType, result: DType | None = None
) -> HostFunction | None:
    """The twin of `apply` for operands of the `given` dtypes, if it has one. It never returns an operand's memory."""
    if ufunc.compares and float32 in given and kind(dtype) in "biu":
        dtype = float32  # an int that was out of range
    function = function_of(ufunc, kind(dtype))
    if function is None:
        return None
    if ufunc is ufuncs.NEXTAFTER and dtype == float16:
        function = arithmetic.nextafter
    is_bare = isinstance(function, np.ufunc) and function in ELEMENTWISE
    promotes_alike = is_bare and dtype in given and bfloat16 not in given and np.result_type(*given) == dtype
    if dtype in HALVES and ufunc not in _NEVER_WIDENED and not (is_bare and dtype == float16):
        function = _in_float32(function, dtype)
    if not (promotes_alike or (ufunc.compares and unsigned_beside_signed(set(given)))):
        wanted = tuple(bool_ if place < ufunc.conditions else dtype for place in range(len(given)))
        function = function if wanted == given else _after_casts(function, wanted)
    return function if result is None else _before_cast(function, result)


def _in_float32(function: HostFunction, dtype: DType) -> HostFunction:
    def in_float32(*operands: HostArray) -> Any:
        value = function(*[x.astype(float32) for x in operands])
        return value.astype(dtype) if value.dtype.kind == "f" else value

    return in_float32


def _after_casts(function: HostFunction, wanted: tuple[DType, ...]) -> HostFunction:
    return lambda *operands: function(*map(cast, operands, wanted))


def _before_cast(function: HostFunction, result: DType) -> HostFunction:
    return lambda *operands: cast(function(*operands), result)


def _applying(*operands: HostArray, ufunc: Ufunc, dtype: DType, result: DType | None = None) -> HostFunction:
    function = specialised(tuple([x.dtype for x in operands]), ufunc, dtype, result)
    if function is None:
        return lambda *_: NotImplemented
    if ufunc in special.INCOMPLETE:
        return lambda *operands: NotImplemented if special.declines(operands) else function(*operands)
    return function


TWINS: dict[object, Twin] = {
    apply: staged(_applying, broadcast_size),
    cast_kernels.cast: Twin(cast),
    cast_kernels.wrapping_cast: Twin(lambda value, dtype: widened(value.real).astype(dtype)),
    jnp.imag: Twin(np.imag),
    numpy_elementwise.scale_by_two: Twin(arithmetic.scale_by_two, broadcast_size),
}
