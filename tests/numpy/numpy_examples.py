"""Calls of NumPy's functions, by name. The first of each must succeed in NumPy; later ones may raise."""

import operator

import numpy as np
from numpy_oracle import Call

_rng = np.random.default_rng(0)
V, W = _rng.standard_normal((2, 4))
M, N = _rng.standard_normal((2, 3, 4))
T = _rng.standard_normal((2, 3, 4))
S = _rng.standard_normal((4, 4))
P = S @ S.T + np.eye(4)
Z = V + 1j * W
GAPS = np.where(M > 0.5, np.nan, M)
ODD = np.array([np.nan, np.inf, -np.inf, 1.5])
UP = np.array([-1.0, 0.0, 0.5, 2.0])
K = np.array([2, 0, 2, 1])
J = np.array([1, 5, 7, 2])
B = M > 0
INTEGERS = np.array([0, 1, -1, 6, -7, 12, 3, 2])
LIKE = np.zeros(1)

EXAMPLES = {}


def _svd_without_signs(result):
    if not isinstance(result, tuple):
        return result
    count = len(result.S)
    return result._replace(U=result.U[:, :count, None] * result.Vh[:count], Vh=np.abs(result.Vh[:count]))


def _eigh_without_signs(result):
    return result._replace(eigenvectors=result.eigenvectors[:, None] * np.conj(result.eigenvectors))


# Each singular vector or eigenvector is defined up to a factor, which cancels in its outer product.
_CANONICAL = {"linalg.svd": _svd_without_signs, "linalg.eigh": _eigh_without_signs}


def lookup(name, namespace=np):
    return operator.attrgetter(name)(namespace)


def comparable(name, namespace=np):
    """The function `name`, less whatever NumPy leaves open in its result."""
    function, canonical = lookup(name, namespace), _CANONICAL.get(name, lambda result: result)
    return lambda *args, **kwargs: canonical(function(*args, **kwargs))


def example(names, *calls):
    for name in names.split():
        EXAMPLES.setdefault(name, []).extend(calls)


# Reductions
example("all any", Call(B, 1), Call(M, 0, keepdims=True, where=B))
example("sum prod", Call(M, 0), Call(K, dtype=np.float32), Call(M, 1, None, V[:3], False, 2.0, B), Call(M, 2))
example("sum", Call(B), Call(M, where=M), Call(M, 0, out=V[:3]), Call(K.astype(np.int8), initial=300, where=K > 0))
example("amax amin max min", Call(M, 1), Call(M[:0]))
example("max min", Call(M, 0, initial=0.25, where=B), Call(M, where=B))
if hasattr(np, "minmax"):  # NumPy 2.6
    example("minmax", Call(M, 1), Call(M, keepdims=True), Call(M, 0, initial=0.25, where=B), Call(M[:0]))
    example("top_k", Call(M, 2), Call(M, 1, axis=0, mode="smallest"), Call(V, 0), Call(V, 9))
example("mean", Call(M, 0), Call(K), Call(M, 1, where=B, keepdims=True), Call(K, dtype=np.float32))
example("std var", Call(M, 0, ddof=1), Call(M, 1, where=~B), Call(M, correction=1, ddof=1))
example("var", Call(M, 0, mean=M.mean(0, keepdims=True)), Call(Z))
example("argmax argmin nanargmax nanargmin", Call(GAPS, 1), Call(M, keepdims=True))
example("nanargmax", Call(np.full(4, np.nan)))
example("nansum nanprod nanmax nanmin nanmean nanstd nanvar nanmedian nancumsum nancumprod", Call(GAPS, 1))
example("nansum nanmax", Call(GAPS, 0, initial=0.1, where=B))
example("cumsum cumprod", Call(M), Call(M, 1, out=N))
example("cumulative_sum cumulative_prod", Call(M, axis=1, include_initial=True), Call(M))
example("median", Call(M, 1), Call(K, keepdims=True))
example("quantile nanquantile", Call(GAPS, [0.3, 1.0], 1), Call(M, 1.5))
example("quantile", Call(V, 0.4, weights=np.abs(W), method="inverted_cdf"))
example("percentile nanpercentile", Call(GAPS, [30.0, 100.0], 1))
example("average", Call(M, 1, np.abs(V), True), Call(K), Call(V, weights=np.zeros(4)))
example("count_nonzero", Call(B, 0))
example("ptp", Call(M, 1))
example("cov corrcoef", Call(M), Call(K, J))
example("cov", Call(M, fweights=J, ddof=0))
example("bincount", Call(K), Call(K, V, 5), Call(-K), Call(V))
example("histogram", Call(M, 3), Call(V, [-2, 0, 1], weights=W), Call(M, 3, (-1, 1), True), Call(V, UP[::-1]))
example("histogram", Call(np.arange(11) / 10), Call(ODD))
example("histogram_bin_edges", Call(M, 3), Call(0 * K, 3))
example("histogram2d", Call(V, W, 2), Call(V, W, [UP, 2], density=True), Call(V, W, UP, weights=K))
example("histogramdd", Call(M.T, 2))
example("digitize", Call(V, UP), Call(V, K))

# Views
example("transpose permute_dims", Call(T), Call(T, (1, 2, 0)), Call(T, (0, 1)))
example("matrix_transpose linalg.matrix_transpose flipud fliplr", Call(T))
example("swapaxes moveaxis rollaxis", Call(T, 0, 2), Call(T, -1, 1), Call(T, 5, 0))
example("rollaxis", Call(T, 0, 3))
example("reshape", Call(M, (2, -1)), Call(M, (2, 6), "F"), Call(M, 5))
example("ravel", Call(M), Call(M, "F"), Call(M, "K"), Call(M, "X"))
example("squeeze", Call(M[:1, :, None]), Call(M, 0))
example("expand_dims", Call(M, (0, -1)))
example("atleast_1d atleast_2d atleast_3d", Call(V), Call(np.array(1.0), M))
example("flip", Call(T), Call(T, 1))
example("rot90", *(Call(T, k, (2, 0)) for k in range(-1, 3)))
example("broadcast_to", Call(V, (2, 4)), Call(V, (2, 3)))
example("broadcast_arrays", Call(V, M))
example("meshgrid", Call(V, K[:2]), Call(V, K[:2], sparse=True, indexing="ij"), Call(V, W, copy=False))
example("diagonal", Call(T, 1, 2, 1))
example("linalg.diagonal linalg.trace", Call(T, offset=1))
example("diag", Call(M, 1), Call(V, -1), Call(T))
example("diagflat", Call(V, -1))
example("real imag real_if_close", Call(Z), Call(V), Call(V + 0j))
example("unstack", Call(M, axis=1))
example("split array_split", Call(M, 2, 1), Call(M, [1, 3], -1), Call(M, 2), Call(V, np.array([1, 2])))
example("hsplit vsplit dsplit", Call(T, [1]), Call(V, 2))
example("trim_zeros", Call(np.array([0, 1, 2, 0])), Call(np.array([0, 1, 2, 0]), "b"), Call(0 * K))
example("lib.stride_tricks.sliding_window_view", Call(M, 2, 1))
example("shares_memory may_share_memory", Call(V, W))

# Making arrays
example("array asarray asanyarray ascontiguousarray asfortranarray", Call([[1, 2], [3, 4]], like=LIKE), Call(V, like=V))
example("array", Call(V, np.float32, ndmin=3, like=LIKE))
example("require", Call(M, None, ["F", "W"], like=LIKE))
example("zeros ones", Call((3, 4), like=LIKE), Call((3, 4), np.int8, "F", like=LIKE))
example("empty", Call((0, 4), like=LIKE))
example("full", Call((3, 4), 7, like=LIKE))
example("arange", Call(4, like=LIKE), Call(1, 3, 0.5, like=LIKE), Call(stop=4, like=LIKE))
example("eye tri", Call(3, 4, 1, like=LIKE))
example("identity", Call(4, like=LIKE))
example("fromfunction", Call(lambda i, j: i + j, (3, 4), like=LIKE))
example("frombuffer", Call(b"abcd", np.uint8, like=LIKE))
example("fromiter", Call(range(4), np.int16, like=LIKE))
example("fromstring", Call("1 2", sep=" ", like=LIKE))
example("loadtxt genfromtxt", Call(["1 2", "3 4"], like=LIKE))
example("zeros_like ones_like", Call(M), Call(K, np.float64, shape=(3, 4)))
example("empty_like", Call(M, shape=(0, 4)))
example("full_like", Call(K, 2.7))
example("copy", Call(M), Call(M, "F"))
example("astype", Call(M, np.int32), Call(M, np.float64, copy=False))
example("tril triu", Call(S, 1), Call(V))
example("linspace logspace", Call(V, W, 3), Call(V, 2, 3, False))
example("linspace", Call(np.array(0.0), 1, 3, retstep=True))
example("geomspace", Call(np.abs(V), 8, 3), Call(K, 8))
example("vander", Call(V, 3), Call(J.astype(np.int8)))
example("diag_indices_from tril_indices_from triu_indices_from", Call(S))

# Indexing
example("take", Call(M, K, 1), Call(M, J, 1, N, "wrap"), Call(V, J))
example("take_along_axis", Call(M, K[None], 1), Call(M, K, None))
example("compress", Call(K > 0, M, 1))
example("extract", Call(B, M))
example("choose", Call(K, M), Call(J, M, W, "clip"))
example("ix_", Call(K, J))
example("nonzero flatnonzero argwhere where", Call(B))
example("where", Call(B, M, 0), Call(B, M))
example("select", Call([B, M < -1], [M, 2], -1), Call([M], [M]))
example("unravel_index", Call(J, (2, 4)), Call(J, (2, 4), "F"), Call(J, (2, 2)))
example("ravel_multi_index", Call((K, J), (3, 8)), Call((K, J), (2, 3), ("clip", "wrap"), "F"), Call((K, J), (3, 3)))
example("put", Call(M, J, V), Call(a=M, ind=[40], v=1, mode="wrap"))
example("put_along_axis", Call(M, K[:3, None], 0.5, 1))
example("place putmask", Call(M, B, V))
example("copyto", Call(M, V, where=B), Call(K, V))
example("fill_diagonal", Call(M, 9))

# Joining
example("concatenate concat stack", Call([M, N]), Call((M, N), 1, dtype=np.float32), Call([M, N], dtype=int))
example("concatenate", Call([V, W], out=np.zeros(8)), Call([M, V], None), Call([M, V]))
example("vstack hstack dstack column_stack", Call([V, W]), Call((M, N)))
example("block", Call([[M, N], [V, W]]), Call([M, (N,)]))
example("append", Call(M, [1, 2]), Call(M, N, 0))
example("delete", Call(M, K, 1), Call(M, slice(1, None, 2)), Call(V, 4))
example("insert", Call(M, 1, V[:3], 1), Call(V, K, W), Call(M, [1], N, 1), Call(K, -1, 2.7), Call(V, 9, 0))
example("repeat", Call(M, K, 1))
example("tile", Call(V, (2, 2)))
example("roll", Call(M, 1, 1))
example("resize", Call(V, (2, 3)))
example("pad", Call(M, ((1, 0), (2, 1)), "reflect"))

# Calling back
example("apply_along_axis", Call(lambda v: np.stack([v, v]), 1, T))
example("apply_over_axes", Call(np.sum, T, [0, 2]))
example("piecewise", Call(V, [V < 0, V > 0.5], [np.negative, 7, lambda v: v * v]), Call(V, V < 0, [np.negative]))

# Elementwise
example("clip", Call(M, -0.5, V), Call(M, 0, None, N), Call(M, max=0.0), Call(M, 0), Call(M.astype(np.float32), V, 2))
example("round around", Call(M, 1), Call(np.array([15, 25, -35, 26]), -1))
example("fix sinc i0", Call(M))
example("angle iscomplex isreal sort_complex", Call(Z))
example("isneginf isposinf nan_to_num", Call(ODD))
example("nan_to_num", Call(ODD, False, 1, 2, -2))
example("isclose allclose", Call(V, V + 1e-9), Call(ODD, ODD, equal_nan=True), Call(V, 0.1, atol=0.5))
example("array_equal array_equiv", Call(V, V), Call(V, M))
example("diff", Call(M, 2), Call(V, prepend=0), Call(V, 0))
example("ediff1d", Call(V, to_end=[1.0]))
example("gradient", Call(M), Call(M, UP, axis=1, edge_order=2))
example("trapezoid", Call(M, UP), Call(V.astype(np.float32), dx=0.5), Call(V[:0]))
example("unwrap", Call(9 * V))
example("interp", Call(V, UP, W, left=9), Call(V, V[:0], V[:0]))
example("convolve correlate", Call(V, W[:3]), Call(K[:2], J, "same"), Call(J, K[:2], "full"))
example("packbits", Call(B, 1))
example("unpackbits", Call(J.astype(np.uint8), bitorder="little"))

# Sorting and sets
example("sort argsort", Call(M), Call(M, None, "stable"), Call(M, order="field"))
example("partition argpartition", Call(V, [0, 1, 2, 3]), Call(V, 4))
example("lexsort", Call((V, K)))
example("searchsorted", Call(UP, V, "right"))
example("isin", Call(K, J, invert=True))
example("unique", Call(K), Call(GAPS, True, True, True), Call(np.stack([K, J, K]), return_counts=True, axis=0))
example("unique_all unique_counts unique_inverse", Call(K))
example("unique_values", Call(K[:1]))
example("union1d setdiff1d setxor1d intersect1d", Call(K, J))
example("intersect1d", Call(K, J, return_indices=True))

# Polynomials
example("poly polyder polyint", Call(V))
example("polyder", Call(J, 2))
example("roots", Call(np.array([1.0, 0.0, 1.0])))
example("polyadd polysub polymul polydiv polyval", Call(V, W[:2]))
example("polyfit", Call(UP, V, 1), Call(UP, M.T, 2, full=True), Call(UP, V, 1, w=W, cov=True))

# Products and linear algebra
example("dot", Call(M, V), Call(M.T, T), Call(M, 2), Call(M, N))
example("inner kron outer", Call(M, V))
example("vdot linalg.vecdot", Call(Z, Z))
example("linalg.outer", Call(V, W))
example("linalg.matmul", Call(M, S))
example("cross linalg.cross", Call(M.T, N.T))
example("cross", Call(M, N, axis=0), Call(M, N.T, 0, 1, 0), Call(M, N))
example("tensordot linalg.tensordot", Call(T, M))
example("trace", Call(T, 1))
example("einsum", Call("ij,kj", M, N), Call("ij->ji", M), Call("ii->i", S), Call(M, [0, 1], V, [1], out=W[:3]))
example("einsum_path", Call("ij,jk,k", M, S, V))
example("linalg.multi_dot", Call([M, S, V]))
example("linalg.cholesky linalg.det linalg.inv linalg.slogdet linalg.eigvalsh", Call(P), Call(M))
example("linalg.inv linalg.cholesky", Call(0 * P))
example("linalg.eigvalsh", Call(S, "U"))
example("linalg.eigh", Call(P), Call(S + 1j * P, "U"))
example("linalg.svd", Call(S), Call(M + 1j * N, False))
example("linalg.eig linalg.eigvals", Call(np.diag(Z)))
example("linalg.svd", Call(M, compute_uv=False))
example("linalg.cond linalg.pinv linalg.svdvals linalg.matrix_norm linalg.vector_norm linalg.qr", Call(M))
example("linalg.qr", Call(M, "r"))
example("linalg.norm", Call(T), Call(M, 1), Call(T, np.inf, (2, 0), True), Call(M, 3, 1), Call(T, 1))
example("linalg.matrix_rank", Call(M), Call(M, 1.0))
example("linalg.matrix_power", Call(S, 3), Call(S, 1))
example("linalg.solve linalg.tensorsolve", Call(P, V))
example("linalg.tensorinv", Call(P.reshape(2, 2, 4)))
example("linalg.lstsq", Call(M.T, V), Call(M, V[:3]))

# Fourier transforms
example("fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft", Call(M, 4, norm="ortho"))
example("fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2 fft.fftn fft.ifftn fft.rfftn fft.irfftn", Call(M))
example("fft.fftshift fft.ifftshift", Call(M))
example("fft.fft", Call(V, out=Z))

# Questions
example("shape ndim size iscomplexobj isrealobj common_type min_scalar_type", Call(M))
example("array_repr array_str array2string", Call(M))
example("size", Call(M, 1))
example("result_type", Call(K, 1.0, np.complex128), Call(M, object))
example("can_cast", Call(K, np.float32))

# Ufuncs, with their keywords and methods
UFUNCS = {value.__name__: value for value in vars(np).values() if isinstance(value, np.ufunc)}
UFUNC_CALLS = [
    (np.add, Call(M, V, N)),
    (np.add, Call(V, 1, out=N, where=B)),
    (np.add, Call(M, 1, out=V)),
    (np.add, Call(V, 1, out=K)),
    (np.add, Call(V, 1, out=K, casting="unsafe")),
    (np.add, Call(V, 1, out=W, where=K)),
    (np.add, Call(K, 1, dtype=np.float32)),
    (np.add, Call(V, 1, dtype=np.int64)),
    (np.add, Call(V, K, casting="no")),
    (np.less, Call(V, 0.5, dtype=bool)),
    (np.sqrt, Call(K, dtype=np.int64)),
    (np.divmod, Call(V, W, out=(V, None))),
    (np.reciprocal, Call(INTEGERS[1:])),
    (np.fmod, Call(INTEGERS, INTEGERS[::-1])),
    (np.vecdot, Call(M, N, axis=0)),
    (np.matmul, Call(M, S, out=N)),
    (np.add.reduce, Call(M)),
    (np.add.reduce, Call(B, None, keepdims=True)),
    (np.multiply.reduce, Call(array=M, axis=1, initial=2, where=B)),
    (np.maximum.reduce, Call(M, 0, out=V)),
    (np.logical_or.reduce, Call(M, 1)),
    (np.logical_xor.reduce, Call(B, (0, 1))),
    (np.bitwise_and.reduce, Call(J.astype(np.uint8), where=K > 1)),
    (np.subtract.reduce, Call(M, 1)),
    (np.subtract.reduce, Call(M, (0, 1))),
    (np.subtract.reduce, Call(M[:0])),
    (np.divide.reduce, Call(J, initial=3)),
    (np.logaddexp.reduce, Call(M, None)),
    (np.fmax.reduce, Call(ODD)),
    (np.less.reduce, Call(V)),
    (np.add.accumulate, Call(M, 1)),
    (np.maximum.accumulate, Call(M, out=N)),
    (np.subtract.accumulate, Call(Z)),
    (np.add.accumulate, Call(M, None)),
    (np.add.reduceat, Call(M, [0, 3, 1], 1)),
    (np.minimum.reduceat, Call(V, K)),
    (np.add.reduceat, Call(V, [4])),
    (np.subtract.outer, Call(V, M)),
    (np.add.at, Call(M, (K[:3], K[1:]), V[:3])),
    (np.maximum.at, Call(M, K, W)),
    (np.add.at, Call(V, J, 1)),
    (np.add.at, Call(J, K, -0.5)),
    (np.divide.at, Call(V, K, W)),
    (np.negative.at, Call(V, K)),
    (np.bitwise_xor.at, Call(J, K, 3)),
]


def ufunc_call(ufunc):
    """Operands that suit `ufunc`, with the special values on which the standard and NumPy agree."""
    floats = np.array([np.nan, np.inf, -np.inf, 0.0, -2.5, 0.25, 3.0, 1.5])
    if ufunc.signature:
        return Call(S + 1j, S.T * 1j)
    if ufunc is np.ldexp:
        return Call(floats, INTEGERS)
    if ufunc in (np.spacing, np.floor_divide, np.divmod):
        floats = floats[4:]
    if any(types.startswith("d" * ufunc.nin) for types in ufunc.types):
        return Call(*(floats, floats[::-1])[: ufunc.nin])
    return Call(*(INTEGERS, np.abs(INTEGERS[::-1]))[: ufunc.nin])
