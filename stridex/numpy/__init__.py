"""NumPy's namespace on stridex arrays: `import stridex.numpy as np`.

NumPy's own dispatch and the array's methods look each operation up here by name. A function whose signature is NumPy's
comes straight from `_functions`, and the modules here adapt the others. Names that take no array are NumPy's own.
"""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
import typing as _typing

from numpy import (
    False_ as False_,
    ScalarType as ScalarType,
    True_ as True_,
    __version__ as __version__,
    base_repr as base_repr,
    binary_repr as binary_repr,
    dtype as dtype,
    dtypes as dtypes,
    e as e,
    errstate as errstate,
    euler_gamma as euler_gamma,
    exceptions as exceptions,
    get_printoptions as get_printoptions,
    getbufsize as getbufsize,
    geterr as geterr,
    geterrcall as geterrcall,
    index_exp as index_exp,
    inf as inf,
    info as info,
    issubdtype as issubdtype,
    iterable as iterable,
    little_endian as little_endian,
    mintypecode as mintypecode,
    nan as nan,
    ndindex as ndindex,
    newaxis as newaxis,
    pi as pi,
    printoptions as printoptions,
    promote_types as promote_types,
    s_ as s_,
    sctypeDict as sctypeDict,
    set_printoptions as set_printoptions,
    setbufsize as setbufsize,
    seterr as seterr,
    seterrcall as seterrcall,
    show_config as show_config,
    show_runtime as show_runtime,
    typecodes as typecodes,
    typename as typename,
)

import numpy as _np

from stridex import special as _special
from stridex._core.rules import NUMPY as _NUMPY
from stridex._dispatch.entry import export as _export
from stridex import (
    __array_namespace_info__ as __array_namespace_info__,
    astype as astype,
    broadcast_shapes as broadcast_shapes,
    extract as extract,
    isdtype as isdtype,
    ix_ as ix_,
    matrix_transpose as matrix_transpose,
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
    unstack as unstack,
)
from stridex._array.indexers import Flat as _Flat
from stridex._functions.calculus import (
    corrcoef as corrcoef,
    cov as cov,
    ediff1d as ediff1d,
    interp as interp,
    trapezoid as trapezoid,
    unwrap as unwrap,
)
from stridex._functions.callbacks import (
    apply_along_axis as apply_along_axis,
    apply_over_axes as apply_over_axes,
    piecewise as piecewise,
)
from stridex._functions.choosing import select as select
from stridex._functions.comparisons import (
    isclose as isclose,
    iscomplex as iscomplex,
    isreal as isreal,
    real_if_close as real_if_close,
)
from stridex._functions.counting import (
    bincount as bincount,
    histogram as histogram,
    histogram2d as histogram2d,
    histogram_bin_edges as histogram_bin_edges,
    histogramdd as histogramdd,
)
from stridex._functions.creation import geomspace as geomspace, logspace as logspace
from stridex._functions.indexing import (
    argwhere as argwhere,
    flatnonzero as flatnonzero,
    ravel_multi_index as ravel_multi_index,
)
from stridex._functions.joining import (
    append as append,
    array_split as array_split,
    block as block,
    column_stack as column_stack,
    delete as delete,
    dsplit as dsplit,
    dstack as dstack,
    hsplit as hsplit,
    hstack as hstack,
    insert as insert,
    split as split,
    trim_zeros as trim_zeros,
    vsplit as vsplit,
    vstack as vstack,
)
from stridex._functions.numbers import (
    angle as angle,
    diag_indices_from as diag_indices_from,
    diagflat as diagflat,
    i0 as i0,
    nan_to_num as nan_to_num,
    packbits as packbits,
    resize as resize,
    sinc as sinc,
    tril_indices_from as tril_indices_from,
    triu_indices_from as triu_indices_from,
    unpackbits as unpackbits,
)
from stridex._functions.polynomials import poly as poly, polyfit as polyfit, roots as roots, vander as vander
from stridex._functions.products import (
    convolve as convolve,
    correlate as correlate,
    cross as cross,
    inner as inner,
    kron as kron,
    vdot as vdot,
)
from stridex._functions.reductions import average as average
from stridex._functions.sets import (
    intersect1d as intersect1d,
    setdiff1d as setdiff1d,
    setxor1d as setxor1d,
    union1d as union1d,
    unique as unique,
)
from stridex._functions.sorting import digitize as digitize, lexsort as lexsort, sort_complex as sort_complex
from stridex.numpy import (
    fft as fft,
    lib as lib,
    linalg as linalg,
    random as random,
    testing as testing,
    typing as typing,
)
from stridex.numpy._absent import missing as _missing
from stridex.numpy._creation import (
    arange as arange,
    array as array,
    asanyarray as asanyarray,
    asarray as asarray,
    asarray_chkfinite as asarray_chkfinite,
    ascontiguousarray as ascontiguousarray,
    asfortranarray as asfortranarray,
    copy as copy,
    empty as empty,
    empty_like as empty_like,
    eye as eye,
    from_dlpack as from_dlpack,
    fromfunction as fromfunction,
    full as full,
    full_like as full_like,
    identity as identity,
    isfortran as isfortran,
    linspace as linspace,
    ones as ones,
    ones_like as ones_like,
    require as require,
    tri as tri,
    tril as tril,
    triu as triu,
    zeros as zeros,
    zeros_like as zeros_like,
)
from stridex.numpy._files import (
    format_float_positional as format_float_positional,
    format_float_scientific as format_float_scientific,
    frombuffer as frombuffer,
    fromfile as fromfile,
    fromiter as fromiter,
    fromstring as fromstring,
    genfromtxt as genfromtxt,
    load as load,
    loadtxt as loadtxt,
    save as save,
    savetxt as savetxt,
    savez as savez,
    savez_compressed as savez_compressed,
)
from stridex.numpy._grids import (
    c_ as c_,
    diag_indices as diag_indices,
    indices as indices,
    mask_indices as mask_indices,
    mgrid as mgrid,
    ogrid as ogrid,
    r_ as r_,
    tril_indices as tril_indices,
    triu_indices as triu_indices,
)
from stridex.numpy._indexing import (
    choose as choose,
    compress as compress,
    copyto as copyto,
    fill_diagonal as fill_diagonal,
    nonzero as nonzero,
    place as place,
    put as put,
    put_along_axis as put_along_axis,
    putmask as putmask,
    take as take,
    take_along_axis as take_along_axis,
    unravel_index as unravel_index,
    where as where,
)
from stridex.numpy._iteration import broadcast as broadcast, ndenumerate as ndenumerate, nditer as nditer
from stridex.numpy._joining import (
    concatenate as concatenate,
    pad as pad,
    repeat as repeat,
    roll as roll,
    stack as stack,
    tile as tile,
)
from stridex.numpy._limits import finfo as finfo, iinfo as iinfo
from stridex.numpy._numbers import (
    allclose as allclose,
    around as around,
    array_equal as array_equal,
    array_equiv as array_equiv,
    clip as clip,
    diff as diff,
    fix as fix,
    gradient as gradient,
    isneginf as isneginf,
    isposinf as isposinf,
    round as round,
)
from stridex.numpy._poly1d import (
    poly1d as poly1d,
    polyadd as polyadd,
    polyder as polyder,
    polydiv as polydiv,
    polyint as polyint,
    polymul as polymul,
    polysub as polysub,
    polyval as polyval,
)
from stridex.numpy._products import dot as dot, einsum as einsum, outer as outer, tensordot as tensordot, trace as trace
from stridex.numpy._questions import (
    array2string as array2string,
    array_repr as array_repr,
    array_str as array_str,
    can_cast as can_cast,
    common_type as common_type,
    einsum_path as einsum_path,
    iscomplexobj as iscomplexobj,
    isrealobj as isrealobj,
    isscalar as isscalar,
    min_scalar_type as min_scalar_type,
    ndim as ndim,
    result_type as result_type,
    shape as shape,
    size as size,
)
from stridex.numpy._reductions import (
    all as all,
    amax as amax,
    amin as amin,
    any as any,
    argmax as argmax,
    argmin as argmin,
    count_nonzero as count_nonzero,
    cumprod as cumprod,
    cumsum as cumsum,
    cumulative_prod as cumulative_prod,
    cumulative_sum as cumulative_sum,
    max as max,
    min as min,
    minmax as minmax,
    nanargmax as nanargmax,
    nanargmin as nanargmin,
    nancumprod as nancumprod,
    nancumsum as nancumsum,
    nanmax as nanmax,
    nanmin as nanmin,
    nanprod as nanprod,
    nansum as nansum,
    prod as prod,
    ptp as ptp,
    sum as sum,
)
from stridex.numpy._sorting import (
    argpartition as argpartition,
    argsort as argsort,
    isin as isin,
    partition as partition,
    searchsorted as searchsorted,
    sort as sort,
    top_k as top_k,
)
from stridex.numpy._statistics import (
    mean as mean,
    median as median,
    nanmean as nanmean,
    nanmedian as nanmedian,
    nanpercentile as nanpercentile,
    nanquantile as nanquantile,
    nanstd as nanstd,
    nanvar as nanvar,
    percentile as percentile,
    quantile as quantile,
    std as std,
    var as var,
)
from stridex.numpy._types import (
    bool_ as bool_,
    byte as byte,
    cdouble as cdouble,
    complex64 as complex64,
    complex128 as complex128,
    complexfloating as complexfloating,
    csingle as csingle,
    double as double,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    floating as floating,
    generic as generic,
    half as half,
    inexact as inexact,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    int_ as int_,
    intc as intc,
    integer as integer,
    intp as intp,
    long as long,
    longlong as longlong,
    ndarray as ndarray,
    number as number,
    short as short,
    signedinteger as signedinteger,
    single as single,
    ubyte as ubyte,
    uint as uint,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
    uintc as uintc,
    uintp as uintp,
    ulong as ulong,
    ulonglong as ulonglong,
    unsignedinteger as unsignedinteger,
    ushort as ushort,
)
from stridex.numpy._ufunc_names import *  # noqa: F403
from stridex.numpy._ufunc_type import ufunc as ufunc
from stridex.numpy._vectorize import vectorize as vectorize
from stridex.numpy._views import (
    atleast_1d as atleast_1d,
    atleast_2d as atleast_2d,
    atleast_3d as atleast_3d,
    broadcast_arrays as broadcast_arrays,
    broadcast_to as broadcast_to,
    diag as diag,
    diagonal as diagonal,
    expand_dims as expand_dims,
    flip as flip,
    fliplr as fliplr,
    flipud as flipud,
    imag as imag,
    may_share_memory as may_share_memory,
    meshgrid as meshgrid,
    moveaxis as moveaxis,
    ravel as ravel,
    real as real,
    reshape as reshape,
    rollaxis as rollaxis,
    rot90 as rot90,
    shares_memory as shares_memory,
    squeeze as squeeze,
    swapaxes as swapaxes,
    transpose as transpose,
)
from stridex.numpy._windows import (
    bartlett as bartlett,
    blackman as blackman,
    hamming as hamming,
    hanning as hanning,
    kaiser as kaiser,
)

bool = bool_
concat = concatenate
permute_dims = transpose
row_stack = vstack
flatiter = _Flat

# Hidden from type checkers: they cannot evaluate this `__all__`, and with `__getattr__` would accept any name.
if not _typing.TYPE_CHECKING:
    __all__ = ["__array_namespace_info__", "__version__", *(name for name in dir() if not name.startswith("_"))]

    def __getattr__(name: str) -> object:
        if name == "special":  # where SciPy looks for functions that trace
            return _special
        raise _missing(name)


_export(globals(), _NUMPY, _np)
