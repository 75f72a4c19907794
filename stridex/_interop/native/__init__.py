"""NumPy functions built on stridex's own. Each handler has the signature of the function that it stands for."""

from stridex._interop.native import (
    algebra,
    callbacks,
    comparisons,
    creation,
    fourier,
    histograms,
    host,
    indexing,
    joining,
    numbers,
    polynomials,
    ranges,
    reductions,
    samples,
    sorting,
    views,
)
from stridex._interop.native.registry import NATIVE

__all__ = [
    "NATIVE",
    "algebra",
    "callbacks",
    "comparisons",
    "creation",
    "fourier",
    "histograms",
    "host",
    "indexing",
    "joining",
    "numbers",
    "polynomials",
    "ranges",
    "reductions",
    "samples",
    "sorting",
    "views",
]
