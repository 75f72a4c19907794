"""NumPy's mutable, strided array on JAX: an Array API namespace and a NumPy dispatch backend."""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
import typing as _typing
from math import e as e, inf as inf, nan as nan, pi as pi

import numpy as _np

from stridex import _importing_jax  # noqa: F401 - it must come first
from stridex._core.rules import STANDARD as _STANDARD
from stridex._dispatch.entry import export as _export
from stridex import fft as fft, lib as lib, linalg as linalg, random as random, special as special
from stridex._array import Array as Array
from stridex._core.errors import (
    DataDependentShapeError as DataDependentShapeError,
    LostWriteWarning as LostWriteWarning,
    PrecisionWarning as PrecisionWarning,
    TraceError as TraceError,
    TraceWarning as TraceWarning,
)
from stridex._functions.calculus import diff as diff, gradient as gradient
from stridex._functions.choosing import (
    choose as choose,
    compress as compress,
    extract as extract,
    ix_ as ix_,
    where as where,
)
from stridex._functions.conversion import asarray as asarray, astype as astype, from_dlpack as from_dlpack
from stridex._functions.counting import bincount as bincount
from stridex._functions.creation import (
    arange as arange,
    empty as empty,
    empty_like as empty_like,
    eye as eye,
    full as full,
    full_like as full_like,
    linspace as linspace,
    meshgrid as meshgrid,
    ones as ones,
    ones_like as ones_like,
    tril as tril,
    triu as triu,
    zeros as zeros,
    zeros_like as zeros_like,
)
from stridex._functions.data_types import (
    __array_namespace_info__ as __array_namespace_info__,
    bfloat16 as bfloat16,
    bool as bool,
    can_cast as can_cast,
    complex64 as complex64,
    complex128 as complex128,
    finfo as finfo,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    iinfo as iinfo,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    isdtype as isdtype,
    result_type as result_type,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from stridex._functions.elementwise import (
    abs as abs,
    acos as acos,
    acosh as acosh,
    add as add,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    bitwise_and as bitwise_and,
    bitwise_invert as bitwise_invert,
    bitwise_left_shift as bitwise_left_shift,
    bitwise_or as bitwise_or,
    bitwise_right_shift as bitwise_right_shift,
    bitwise_xor as bitwise_xor,
    ceil as ceil,
    clip as clip,
    conj as conj,
    copysign as copysign,
    cos as cos,
    cosh as cosh,
    divide as divide,
    equal as equal,
    exp as exp,
    expm1 as expm1,
    floor as floor,
    floor_divide as floor_divide,
    greater as greater,
    greater_equal as greater_equal,
    hypot as hypot,
    imag as imag,
    isfinite as isfinite,
    isinf as isinf,
    isnan as isnan,
    less as less,
    less_equal as less_equal,
    log as log,
    log1p as log1p,
    log2 as log2,
    log10 as log10,
    logaddexp as logaddexp,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    maximum as maximum,
    minimum as minimum,
    multiply as multiply,
    negative as negative,
    nextafter as nextafter,
    not_equal as not_equal,
    positive as positive,
    pow as pow,
    real as real,
    reciprocal as reciprocal,
    remainder as remainder,
    round as round,
    sign as sign,
    signbit as signbit,
    sin as sin,
    sinh as sinh,
    sqrt as sqrt,
    square as square,
    subtract as subtract,
    tan as tan,
    tanh as tanh,
    trunc as trunc,
)
from stridex._functions.explaining import Lowering as Lowering, explain as explain, lower as lower
from stridex._functions.fills import (
    index_add as index_add,
    index_add_ as index_add_,
    index_fill as index_fill,
    index_fill_ as index_fill_,
    index_put as index_put,
    index_put_ as index_put_,
    masked_fill as masked_fill,
    masked_fill_ as masked_fill_,
    masked_scatter as masked_scatter,
    masked_scatter_ as masked_scatter_,
    masked_select as masked_select,
)
from stridex._functions.indexing import (
    nonzero as nonzero,
    take as take,
    take_along_axis as take_along_axis,
    unravel_index as unravel_index,
)
from stridex._functions.manipulation import (
    broadcast_shapes as broadcast_shapes,
    concat as concat,
    pad as pad,
    repeat as repeat,
    roll as roll,
    stack as stack,
    tile as tile,
)
from stridex._functions.products import (
    cross as cross,
    einsum as einsum,
    matmul as matmul,
    tensordot as tensordot,
    vecdot as vecdot,
)
from stridex._functions.puts import (
    copyto as copyto,
    fill_diagonal as fill_diagonal,
    place as place,
    put as put,
    put_along_axis as put_along_axis,
    putmask as putmask,
)
from stridex._functions.quantiles import (
    median as median,
    nanmedian as nanmedian,
    nanquantile as nanquantile,
    quantile as quantile,
)
from stridex._functions.reductions import (
    all as all,
    any as any,
    count_nonzero as count_nonzero,
    cumprod as cumprod,
    cumsum as cumsum,
    cumulative_prod as cumulative_prod,
    cumulative_sum as cumulative_sum,
    max as max,
    mean as mean,
    min as min,
    nancumprod as nancumprod,
    nancumsum as nancumsum,
    nanmax as nanmax,
    nanmean as nanmean,
    nanmin as nanmin,
    nanprod as nanprod,
    nanstd as nanstd,
    nansum as nansum,
    nanvar as nanvar,
    prod as prod,
    std as std,
    sum as sum,
    var as var,
)
from stridex._functions.sets import (
    isin as isin,
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
)
from stridex._functions.sorting import (
    argmax as argmax,
    argmin as argmin,
    argsort as argsort,
    nanargmax as nanargmax,
    nanargmin as nanargmin,
    searchsorted as searchsorted,
    sort as sort,
)
from stridex._functions.strides import (
    as_strided as as_strided,
    shares_memory as shares_memory,
    sliding_window_view as sliding_window_view,
)
from stridex._functions.views import (
    broadcast_arrays as broadcast_arrays,
    broadcast_to as broadcast_to,
    diagonal as diagonal,
    expand_dims as expand_dims,
    flip as flip,
    length as length,
    matrix_transpose as matrix_transpose,
    moveaxis as moveaxis,
    newaxis as newaxis,
    permute_dims as permute_dims,
    ravel as ravel,
    reshape as reshape,
    squeeze as squeeze,
    swapaxes as swapaxes,
    transpose as transpose,
    unstack as unstack,
)
from stridex._runtime.executor import always_compile as always_compile
from stridex._transforms import (
    checkpoint as checkpoint,
    cond as cond,
    fori_loop as fori_loop,
    grad as grad,
    jit as jit,
    value_and_grad as value_and_grad,
    vmap as vmap,
    while_loop as while_loop,
)

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

if not _typing.TYPE_CHECKING:  # a type checker cannot evaluate this, and goes by `name as name`
    __all__ = ["__array_namespace_info__", *(name for name in dir() if not name.startswith("_"))]

_export(globals(), _STANDARD, _np)
