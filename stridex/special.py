"""Special functions under SciPy's names, computed in XLA.

`scipy.special` looks here first for stridex arrays, so its functions of these names trace under `jit`.

>>> xp.special.expit(xp.asarray([0.0, xp.inf]))
Array([0.5, 1. ], dtype=float32)
"""

from stridex._array import Array, ArrayLike
from stridex._core.rules import STANDARD as _STANDARD
from stridex._dispatch.entry import export as _export
from stridex._functions.calling import elementwise
from stridex._kernels import special as _kernels

__all__ = [
    "betainc",
    "betaincc",
    "betaln",
    "boxcox",
    "boxcox1p",
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfinv",
    "expit",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammaln",
    "gammasgn",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "kl_div",
    "log_ndtr",
    "logit",
    "ndtr",
    "ndtri",
    "psi",
    "rel_entr",
    "sinc",
    "xlog1py",
    "xlogy",
]


def betainc(a: ArrayLike, b: ArrayLike, x: ArrayLike, /) -> Array:
    """The regularized lower incomplete beta function."""
    return elementwise(_kernels.BETAINC, a, b, x)


def betaincc(a: ArrayLike, b: ArrayLike, x: ArrayLike, /) -> Array:
    """The regularized upper incomplete beta function, `1 - betainc(a, b, x)`."""
    return elementwise(_kernels.BETAINCC, a, b, x)


def betaln(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Logarithm of the absolute value of the beta function."""
    return elementwise(_kernels.BETALN, a, b)


def boxcox(x: ArrayLike, lmbda: ArrayLike, /) -> Array:
    """The Box-Cox transform: `(x**lmbda - 1) / lmbda`, or `log(x)` where `lmbda` is 0."""
    return elementwise(_kernels.BOXCOX, x, lmbda)


def boxcox1p(x: ArrayLike, lmbda: ArrayLike, /) -> Array:
    """`boxcox(1 + x, lmbda)`, accurate for small `x`."""
    return elementwise(_kernels.BOXCOX1P, x, lmbda)


def digamma(x: ArrayLike, /) -> Array:
    """Logarithmic derivative of the gamma function."""
    return elementwise(_kernels.DIGAMMA, x)


def entr(x: ArrayLike, /) -> Array:
    """`-x * log(x)`, which is 0 at 0 and minus infinity below."""
    return elementwise(_kernels.ENTR, x)


def erf(x: ArrayLike, /) -> Array:
    """The error function."""
    return elementwise(_kernels.ERF, x)


def erfc(x: ArrayLike, /) -> Array:
    """`1 - erf(x)`, accurate for large `x`."""
    return elementwise(_kernels.ERFC, x)


def erfinv(x: ArrayLike, /) -> Array:
    """Inverse of the error function."""
    return elementwise(_kernels.ERFINV, x)


def expit(x: ArrayLike, /) -> Array:
    """The logistic function, `1 / (1 + exp(-x))`."""
    return elementwise(_kernels.EXPIT, x)


def gamma(x: ArrayLike, /) -> Array:
    """The gamma function."""
    return elementwise(_kernels.GAMMA, x)


def gammainc(a: ArrayLike, x: ArrayLike, /) -> Array:
    """The regularized lower incomplete gamma function."""
    return elementwise(_kernels.GAMMAINC, a, x)


def gammaincc(a: ArrayLike, x: ArrayLike, /) -> Array:
    """The regularized upper incomplete gamma function."""
    return elementwise(_kernels.GAMMAINCC, a, x)


def gammaln(x: ArrayLike, /) -> Array:
    """Logarithm of the absolute value of the gamma function."""
    return elementwise(_kernels.GAMMALN, x)


def gammasgn(x: ArrayLike, /) -> Array:
    """Sign of the gamma function."""
    return elementwise(_kernels.GAMMASGN, x)


def i0(x: ArrayLike, /) -> Array:
    """Modified Bessel function of order 0."""
    return elementwise(_kernels.I0, x)


def i0e(x: ArrayLike, /) -> Array:
    """`i0(x) * exp(-abs(x))`."""
    return elementwise(_kernels.I0E, x)


def i1(x: ArrayLike, /) -> Array:
    """Modified Bessel function of order 1."""
    return elementwise(_kernels.I1, x)


def i1e(x: ArrayLike, /) -> Array:
    """`i1(x) * exp(-abs(x))`."""
    return elementwise(_kernels.I1E, x)


def kl_div(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x * log(x / y) - x + y`, a term of the Kullback-Leibler divergence."""
    return elementwise(_kernels.KL_DIV, x, y)


def log_ndtr(x: ArrayLike, /) -> Array:
    """Logarithm of `ndtr`, accurate in both tails."""
    return elementwise(_kernels.LOG_NDTR, x)


def logit(x: ArrayLike, /) -> Array:
    """`log(x / (1 - x))`, the inverse of `expit`."""
    return elementwise(_kernels.LOGIT, x)


def ndtr(x: ArrayLike, /) -> Array:
    """Distribution function of the standard normal."""
    return elementwise(_kernels.NDTR, x)


def ndtri(x: ArrayLike, /) -> Array:
    """Inverse of `ndtr`."""
    return elementwise(_kernels.NDTRI, x)


def psi(x: ArrayLike, /) -> Array:
    """SciPy's other name for `digamma`."""
    return elementwise(_kernels.DIGAMMA, x)


def rel_entr(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x * log(x / y)`, a term of the relative entropy."""
    return elementwise(_kernels.REL_ENTR, x, y)


def sinc(x: ArrayLike, /) -> Array:
    """`sin(pi * x) / (pi * x)`, which is 1 at 0."""
    return elementwise(_kernels.SINC, x)


def xlog1py(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x * log1p(y)`, which is 0 where `x` is."""
    return elementwise(_kernels.XLOG1PY, x, y)


def xlogy(x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x * log(y)`, which is 0 where `x` is."""
    return elementwise(_kernels.XLOGY, x, y)


_export(globals(), _STANDARD)
