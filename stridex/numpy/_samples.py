"""Functions of sampled values: differences, integrals, interpolation and covariance."""

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.layout import Axes
from stridex._functions.calculus import corrcoef, cov, ediff1d, interp, trapezoid, unwrap
from stridex._functions.operands import as_arrays

__all__ = ["corrcoef", "cov", "diff", "ediff1d", "gradient", "interp", "trapezoid", "unwrap"]


def diff(
    a: Array, n: int = 1, axis: int = -1, prepend: ArrayLike | None = None, append: ArrayLike | None = None
) -> Array:
    """The `n`-th differences along `axis`; for 0, `a` itself."""
    if n == 0:
        return a
    # To NumPy a Python number here has the default dtype, so that `prepend=0` gives signed differences of bytes.
    before, after = (None if end is None else as_arrays(a, end)[1] for end in (prepend, append))
    return xp.diff(a, n=n, axis=axis, prepend=before, append=after)


def gradient(f: ArrayLike, *varargs: ArrayLike, axis: Axes = None, edge_order: int = 1) -> Array | tuple[Array, ...]:
    """Central differences."""
    return xp.gradient(f, *varargs, axis=axis, edge_order=edge_order)
