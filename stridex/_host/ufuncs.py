"""For each elementwise operation and kind of dtype, the function on `ndarray`s that gives its kernel's answers."""

import inspect
from functools import partial

import numpy as np

from stridex._host import arithmetic, complex_plane, special
from stridex._host.arithmetic import maximum, minimum, skipping_nan
from stridex._kernels import elementwise as standard
from stridex._kernels.numpy_elementwise import ELEMENTWISE, MODELS, PAIRS, SHIELD, round_to, rounding
from stridex._kernels.on_host import HostFunction
from stridex._kernels.ufunc import Ufunc

_copy: HostFunction = np.array

# Wherever `_MENDED` does not say otherwise, these are right for every kind.
_PLAIN: dict[Ufunc, HostFunction] = {
    **MODELS,
    PAIRS[np.frexp][0]: lambda x: np.frexp(x)[0],
    PAIRS[np.frexp][1]: lambda x: np.frexp(x)[1],
    PAIRS[np.modf][0]: lambda x: np.modf(x)[0],
    PAIRS[np.modf][1]: np.trunc,
    SHIELD: lambda mask, x: np.where(mask, x, x),
    standard.CLIP: lambda x, low, high: np.minimum(np.maximum(x, low), high),
    standard.IMAG: lambda x: _copy(x.imag),
    standard.REAL: lambda x: _copy(x.real),
    standard.RECIPROCAL: np.reciprocal,
    standard.ROUND: np.rint,
    standard.WHERE: inspect.unwrap(np.where),
}

# By kinds of dtype. `None` leaves those to the kernel.
_MENDED: dict[Ufunc, dict[str, HostFunction | None]] = {
    ELEMENTWISE[np.exp2]: {"c": lambda x: complex_plane.power(np.full_like(x, 2), x)},
    ELEMENTWISE[np.reciprocal]: {"iu": arithmetic.reciprocal_of_integers, "c": complex_plane.reciprocal},
    standard.CLIP: {"f": lambda x, low, high: minimum(maximum(x, low), high)},
    standard.CONJ: {"b": _copy},
    standard.FLOOR_DIVIDE: {"f": arithmetic.floor_divide},
    standard.FMAX: {"f": skipping_nan(maximum), "c": skipping_nan(np.maximum)},
    standard.FMIN: {"f": skipping_nan(minimum), "c": skipping_nan(np.minimum)},
    standard.MAXIMUM: {"f": maximum},
    standard.MINIMUM: {"f": minimum},
    standard.POW: {"f": arithmetic.power_of_floats, "c": complex_plane.power},
    standard.RECIPROCAL: {"c": complex_plane.reciprocal},
    standard.ROUND: {"biu": _copy},
    standard.COS: {"c": complex_plane.cos},
    standard.COSH: {"c": complex_plane.cosh},
    standard.EXP: {"c": complex_plane.exp},
    standard.EXPM1: {"c": complex_plane.expm1},
    standard.LOG1P: {"c": complex_plane.log1p},
    standard.SIGN: {"c": complex_plane.sign},
    standard.SIN: {"c": complex_plane.sin},
    standard.SINH: {"c": complex_plane.sinh},
    standard.TAN: {"c": complex_plane.tan},
    standard.TANH: {"c": complex_plane.tanh},
}


def function_of(ufunc: Ufunc, kind: str) -> HostFunction | None:
    """The twin of the kernel of `ufunc`, for operands of one dtype of this `kind`, if there is one."""
    for kinds, mended in _MENDED.get(ufunc, {}).items():
        if kind in kinds:
            return mended
    if ufunc in _PLAIN:
        return _PLAIN[ufunc]
    decimals = getattr(ufunc.kernel, "keywords", {}).get("decimals")
    if decimals is not None and ufunc is rounding(decimals):
        return partial(round_to, decimals=decimals)
    return special.function_of(ufunc, kind)
