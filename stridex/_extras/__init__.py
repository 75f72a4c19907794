"""NumPy names that the standard lacks and that scikit-learn, SciPy and xarray look up in a namespace."""

from stridex._extras import lib
from stridex._extras.axes import cross, transpose
from stridex._extras.calculus import cumprod, cumsum, gradient
from stridex._extras.contraction import einsum
from stridex._extras.counting import bincount, unravel_index
from stridex._extras.nan_reductions import (
    nanargmax,
    nanargmin,
    nancumprod,
    nancumsum,
    nanmax,
    nanmean,
    nanmin,
    nanprod,
    nanstd,
    nansum,
    nanvar,
)
from stridex._extras.padding import pad
from stridex._extras.quantiles import median, nanmedian, nanquantile, quantile

__all__ = [
    "bincount",
    "cross",
    "cumprod",
    "cumsum",
    "einsum",
    "gradient",
    "lib",
    "median",
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanprod",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "pad",
    "quantile",
    "transpose",
    "unravel_index",
]
