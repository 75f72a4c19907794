"""For each kernel, the function that the host runs. A kernel that is not here is always compiled."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stridex._core.dtypes import HostArray, float32, float64
from stridex._host import creation, delegated, elementwise, folds, fourier, linalg, ordering, padding, products, sizes
from stridex._host import manipulation as host_manipulation
from stridex._host import reductions as host_reductions
from stridex._host.twin import Twin, staged
from stridex._kernels import casts, differences, histograms, manipulation, matrices, numpy_elementwise, reductions
from stridex._kernels.covariance import correlation, covariance
from stridex._kernels.creation import arange, copies, linspace
from stridex._kernels.fourier import frequencies
from stridex._kernels.on_host import HostFunction, adder
from stridex._kernels.products import weighted_sum

# The kernels that are written over a namespace, and so are their own twins. Each has its `Twin.size`.
SHARED: dict[Callable[..., Any], Callable[..., int] | None] = {
    arange: lambda start, step, *, length, dtype: length,
    copies: None,
    correlation: lambda *tables, dtype: sum(map(len, tables)) ** 2,
    covariance: lambda counts, ratings, *tables, **_: sum(map(len, tables)) ** 2,
    linspace: lambda start, stop, *, num, **_: num * sizes.broadcast_size(start, stop),
    frequencies: lambda spacing, *, n, **_: n,
    weighted_sum: None,
    casts.identity: None,
    differences.gradients: None,
    differences.interpolate: None,
    differences.is_close: sizes.broadcast_size,
    differences.joined_diff: sizes.joined_diff_size,
    histograms.binned_counts: sizes.bin_count,
    histograms.even_edges: lambda low, high, *, count, nearest: count + 1,
    manipulation.coordinates: None,
    manipulation.flat_positions: sizes.broadcast_size,
    manipulation.grid: lambda *ranks, dtype: math.prod(rank.size for rank in ranks),
    manipulation.rewrapped: None,
    manipulation.unravel: None,
    matrices.power: None,
    numpy_elementwise.make_finite: sizes.broadcast_size,
    reductions.running: sizes.running_size,
    **dict.fromkeys((reductions.product, reductions.count_nonzero), sizes.reduced_size),
    **dict.fromkeys((reductions.mean, reductions.weighted_mean, reductions.variance), sizes.reduced_size),
    **dict.fromkeys((reductions.every, reductions.some), sizes.reduced_size),
    **dict.fromkeys((reductions.largest, reductions.smallest, reductions.extreme_or_nan)),
    **dict.fromkeys((reductions.position_of_extreme, reductions.position_among_numbers)),
}


def _adding(x: HostArray, **options: Any) -> HostFunction:
    where = options.pop("where", None)
    return adder(x, **options) if where is None else partial(reductions.total, where=where, **options)


def _measuring(x: HostArray, **options: Any) -> HostFunction:
    """The length of a real vector is one call of BLAS, as in NumPy."""
    is_length = options["ord"] == 2 and len(options["axis"]) == x.ndim and options.get("where") is None
    if is_length and x.dtype == options["dtype"] in (float32, float64) and x.size > 1 and not options["keepdims"]:
        return lambda x: np.sqrt((items := x.ravel()).dot(items))
    return partial(matrices.vector_norm, **options)


def _over_part(x: HostArray, mask: Any, *extra: Any, kernel: object, skip_nan: bool, **options: Any) -> Any:
    options["where"] = reductions.counted(x, mask, options.get("where"), skip_nan)
    return TWINS[kernel].function(x, *extra, **options) if kernel in TWINS else NotImplemented


def _size_over_part(x: HostArray, mask: object, *extra: object, kernel: object, skip_nan: bool, **options: Any) -> int:
    size = TWINS[kernel].size if kernel in TWINS else None
    return x.size if size is None else size(x, *extra, **options)


TWINS: dict[object, Twin] = {kernel: Twin(kernel, size) for kernel, size in SHARED.items()}
TWINS[reductions.over_part] = Twin(_over_part, _size_over_part)
TWINS[reductions.total] = staged(_adding, sizes.reduced_size)
TWINS[matrices.vector_norm] = staged(_measuring, sizes.reduced_size)
for _topic in (creation, delegated, elementwise, folds, fourier, linalg, ordering, padding, products):
    TWINS |= _topic.TWINS
TWINS |= host_manipulation.TWINS | host_reductions.TWINS
