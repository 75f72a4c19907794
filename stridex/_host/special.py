"""Twins of the special functions, mostly SciPy's, which JAX depends on.

`betaln`, Box-Cox and the divergences have none: at their edges SciPy is not the kernel.
"""

import importlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from stridex._core.dtypes import HostArray
from stridex._kernels import special
from stridex._kernels.on_host import HostFunction
from stridex._kernels.ufunc import Ufunc


def _times_log(x: HostArray, y: HostArray, *, plus_one: bool) -> Any:
    y = np.where((x == 0) & (np.isinf(y) | (y <= (-1 if plus_one else 0))), 1, y)
    return x * (np.log1p(y) if plus_one else np.log(y))


def _odd(function: HostFunction, x: HostArray) -> Any:
    return np.copysign(function(x), x)  # SciPy drops the sign of a zero


_OWN: dict[Ufunc, HostFunction] = {
    special.XLOG1PY: partial(_times_log, plus_one=True),
    special.XLOGY: partial(_times_log, plus_one=False),
}

INCOMPLETE = (special.BETAINC, special.BETAINCC, special.GAMMAINC, special.GAMMAINCC)
_AS_IN_SCIPY = frozenset(
    (
        *INCOMPLETE,
        *(special.DIGAMMA, special.ERF, special.ERFC, special.EXPIT, special.GAMMA, special.GAMMASGN, special.I0),
        *(special.I0E, special.LOG_NDTR, special.LOGIT, special.NDTR, special.NDTRI, special.SINC),
    )
)

# Each takes SciPy's function first.
_CORRECTED: dict[Ufunc, HostFunction] = {
    special.ENTR: lambda entr, x: np.where(x == 0, -0.0, entr(x)),
    special.ERFINV: _odd,
    special.GAMMALN: lambda gammaln, x: np.where(np.isinf(x), np.inf, gammaln(x)),
    special.I1: _odd,
    special.I1E: _odd,
}


def declines(operands: Sequence[HostArray]) -> bool:
    """Whether these values are left to the kernel, whose series are not SciPy's for extreme parameters."""
    return not all(((x >= 2.0**-7) & (x <= 2.0**13)).all() for x in operands[:-1])


def function_of(ufunc: Ufunc, kind: str) -> HostFunction | None:
    """The twin of the kernel of a special function, for operands of this `kind`, if there is one."""
    if kind != "f":
        return None
    if ufunc not in _AS_IN_SCIPY and ufunc not in _CORRECTED:
        return _OWN.get(ufunc)
    # Imported on first use, as it takes longer than all of stridex.
    function: HostFunction = getattr(importlib.import_module("scipy.special"), ufunc.name)
    return partial(_CORRECTED[ufunc], function) if ufunc in _CORRECTED else function
