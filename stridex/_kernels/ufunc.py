"""What an elementwise operation is: a pure kernel and the rule for its operands' dtypes."""

from collections.abc import Callable
from dataclasses import dataclass

import jax

from stridex._core.dtypes import DType, bool_, float32, kind
from stridex._kernels.casts import cast
from stridex._kernels.rounding import rounded


@dataclass(frozen=True, eq=False)
class Ufunc:
    """An elementwise operation. Instances are constants, and key the kernel cache by identity."""

    name: str
    kernel: Callable[..., jax.Array]  # takes operands of one dtype, not yet broadcast
    kinds: str = "biufc"  # the kinds of promoted dtype that it accepts
    inexact: bool = False  # integers and booleans go to the default float first
    compares: bool = False  # an unsigned integer beside a signed one is left for the kernel to compare exactly
    conditions: int = 0  # this many leading operands are cast to bool and left out of promotion
    multiplies: bool = False  # its last step may be a product, which an addition could fuse with


def unsigned_beside_signed(dtypes: set[DType]) -> list[DType]:
    """Of two integer dtypes, an unsigned one that the signed one cannot hold. Those are compared as they are."""
    return [u for u in dtypes for i in dtypes if (u.kind, i.kind) == ("u", "i") and u.itemsize >= i.itemsize]


def apply(
    *operands: jax.Array, ufunc: Ufunc, dtype: DType, result: DType | None = None, inlined: bool = False
) -> jax.Array:
    """`ufunc` of `operands` cast to `dtype`. `inlined` says that it is compiled with the users of its result."""
    dtypes = {operand.dtype for operand in operands}
    if ufunc.compares and float32 in dtypes and kind(dtype) in "biu":
        dtype = float32  # an int that was out of range
    if not (ufunc.compares and unsigned_beside_signed(dtypes)):
        operands = tuple(cast(x, bool_ if place < ufunc.conditions else dtype) for place, x in enumerate(operands))
    value = ufunc.kernel(*operands)
    if inlined:
        value = rounded(value, product=ufunc.multiplies)
    return value if result is None else cast(value, result)
