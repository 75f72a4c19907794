"""Covariance and correlation. NumPy computes them in float64, so here the dtype is at least the default float."""

import jax.numpy as jnp

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, DTypeLike, as_dtype, default_dtype, result_type
from stridex._core.errors import refusal
from stridex._functions.calling import call
from stridex._functions.delegated import delegate
from stridex._functions.operands import as_arrays, index_dtype
from stridex._functions.static_values import frozen, peek
from stridex._kernels.delegated import covariance


def _dtype(requested: DTypeLike | None, *arrays: Array | None) -> DType:
    present = (x for x in arrays if x is not None)
    return result_type(*present, default_dtype("f")) if requested is None else as_dtype(requested)


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance matrix of the variables in `m` and `y`; `fweights` count observations, `aweights` rate them."""
    for weights in (fweights, aweights):
        values = None if weights is None else peek(weights)
        if values is not None and (values < 0).any():
            raise ValueError(f"the weights of a covariance cannot be negative, got {values.min()}")
        if values is not None and weights is fweights and (values % 1).any():
            raise TypeError("fweights must be whole numbers")
    given = m, y, aweights, fweights
    arrays = iter(as_arrays(*(x for x in given if x is not None)))
    *data, counts = (None if x is None else next(arrays) for x in given)
    options = {"rowvar": frozen(rowvar), "bias": frozen(bias), "ddof": frozen(ddof), "index_dtype": index_dtype()}
    return call(covariance, *data, counts, dtype=_dtype(dtype, *data), **options)


def corrcoef(
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: object = None,
    ddof: object = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """Pearson's correlation coefficients. `bias` and `ddof`, which NumPy 2.4 dropped, are refused."""
    if bias is not None or ddof is not None:
        raise refusal("numpy.corrcoef with " + (f"ddof={ddof!r}" if bias is None else f"bias={bias!r}"))
    arrays = as_arrays(x, *([] if y is None else [y]))
    return delegate(jnp.corrcoef, *arrays, inexact=True, dtype=_dtype(dtype, *arrays), rowvar=rowvar)
