"""What stands for each of NumPy's and SciPy's ufuncs."""

import inspect
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from stridex import special
from stridex._array import Array, ArrayLike
from stridex._functions.calling import elementwise
from stridex._functions.numbers import float_power, ldexp
from stridex._functions.products import matmul, matvec, vecdot, vecmat
from stridex._kernels.numpy_elementwise import ELEMENTWISE, PAIRS
from stridex._kernels.ufunc import Ufunc


def _both(halves: tuple[Ufunc, Ufunc], *operands: ArrayLike) -> tuple[Array, ...]:
    return tuple(elementwise(half, *operands) for half in halves)


Compute = Callable[..., Array | tuple[Array, ...]]

COMPUTE: dict[np.ufunc, Compute] = {
    **{ufunc: partial(elementwise, kernel) for ufunc, kernel in ELEMENTWISE.items()},
    **{ufunc: partial(_both, halves) for ufunc, halves in PAIRS.items()},
    np.float_power: float_power,
    np.ldexp: ldexp,
    np.matmul: matmul,
    np.vecdot: vecdot,
    # NumPy has these two from 2.2 on.
    **{getattr(np, name): product for name, product in (("matvec", matvec), ("vecmat", vecmat)) if hasattr(np, name)},
}


def from_scipy(ufunc: np.ufunc) -> Callable[..., Array] | None:
    """The function of `stridex.special` that stands for `ufunc`, if that is one of SciPy's."""
    name = ufunc.__name__
    theirs = getattr(sys.modules.get("scipy.special"), name, None)
    if name not in special.__all__ or theirs is None or inspect.unwrap(theirs) is not ufunc:
        return None
    function: Callable[..., Array] = getattr(special, name)
    return function
