"""One call or more of every public function, at any size. The size sweep and the tests of JAX's settings share it."""

import contextlib
import functools
import inspect
import io
import itertools
import operator
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.special
from numpy.testing import overrides

import stridex as xp
from stridex.numpy._dispatch import implementation
from stridex.numpy._ufunc_table import COMPUTE


class Call:
    """Arguments for a function. With `via`, the call is `via(function, *args, **kwargs)`."""

    def __init__(self, *args: Any, via: Callable[..., Any] = operator.call, label: str = "", **kwargs: Any) -> None:
        self.args, self.kwargs, self.via, self.label = args, kwargs, via, label

    def bind(self, function: Callable[..., Any], convert: Callable[[np.ndarray], Any]) -> Callable[[], Any]:
        """The call, ready to be made, with each NumPy array among the arguments converted."""

        def prepare(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(prepare, value))
            return convert(value) if isinstance(value, np.ndarray) else value

        args, kwargs = prepare(self.args), {name: prepare(value) for name, value in self.kwargs.items()}
        return lambda: self.via(function, *args, **kwargs)


class Case(NamedTuple):
    name: str  # such as "stridex.linalg.svd", "numpy.sum (windows)" or "Array.sort"
    function: Callable[..., Any]
    reference: Callable[..., Any]  # does the same work on NumPy arrays
    call: Call


def _assigned(x: np.ndarray, key: Any, value: Any) -> np.ndarray:
    x[key] = value
    return x


def _added(x: np.ndarray, key: Any, value: Any) -> np.ndarray:
    np.add.at(x, key, value)
    return x


def _doubled_within(context: Callable[[], Any], x: np.ndarray) -> np.ndarray:
    with context():
        return x * 2


# For what NumPy has under no such name.
_REFERENCES: dict[str, Callable[..., Any]] = {
    "length": len,
    "as_strided": np.lib.stride_tricks.as_strided,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "index_add": lambda x, i, v, axis: _added(x.copy(), i, v),
    "index_add_": lambda x, i, v, axis: _added(x, i, v),
    "index_fill": lambda x, i, v, axis: _assigned(x.copy(), i, v),
    "index_fill_": lambda x, i, v, axis: _assigned(x, i, v),
    "index_put": lambda x, key, v: _assigned(x.copy(), key, v),
    "index_put_": _assigned,
    "masked_fill": lambda x, mask, v: _assigned(x.copy(), mask, v),
    "masked_fill_": _assigned,
    "masked_scatter": lambda x, mask, v: _assigned(x.copy(), mask, v[: mask.sum()]),
    "masked_scatter_": lambda x, mask, v: _assigned(x, mask, v[: mask.sum()]),
    "masked_select": operator.getitem,
    "explain": operator.getitem,
    "lower": operator.getitem,
    "always_compile": contextlib.nullcontext,
    "jit": lambda function: function,
    "checkpoint": lambda function: function,
    "grad": lambda _: lambda x: 2 * x,  # of the sum of squares
    "value_and_grad": lambda _: lambda x: ((x * x).sum(), 2 * x),
    "vmap": lambda function: lambda x: np.stack(list(map(function, x))),
    "cond": lambda test, taken, other: taken() if test else other(),
    "fori_loop": lambda low, high, body, carry: functools.reduce(lambda c, i: body(i, c), range(low, high), carry),
    "while_loop": lambda test, body, carry: next(
        c for c in itertools.accumulate(itertools.count(), lambda c, _: body(c), initial=carry) if not test(c)
    ),
    "block_until_ready": lambda x: x,
    "to_jax": lambda x: x,
    "to_numpy": np.copy,
    "to_device": lambda x, device: x,
}
_OPERATORS = ("__getitem__", "__setitem__", "__iadd__", "__matmul__", "__contains__", "__repr__")
_UFUNC_METHODS = ("reduce", "accumulate", "reduceat", "outer", "at")


def _method(name: str) -> Callable[..., Any]:
    return lambda x, *args, **kwargs: getattr(x, name)(*args, **kwargs)


def public_functions() -> Iterator[tuple[str, str, Callable[..., Any], Callable[..., Any]]]:
    """Each function's owner, its name there, the function, and its counterpart for NumPy arrays."""
    for path in ("", "linalg.", "fft.", "special.", "lib.stride_tricks."):
        ours = operator.attrgetter(path[:-1])(xp) if path else xp
        theirs = scipy.special if path == "special." else operator.attrgetter(path[:-1])(np) if path else np
        for name in getattr(ours, "__all__", dir(ours)):
            function = getattr(ours, name)
            if inspect.isfunction(function) and not name.startswith("_") and function is not xp.install:  # no arrays
                yield "stridex", path + name, function, _REFERENCES.get(name) or getattr(theirs, name)
    for name, _ in inspect.getmembers(xp.Array, inspect.isfunction):
        if not name.startswith("_") or name in _OPERATORS:
            yield "Array", name, _method(name), _REFERENCES.get(name, _method(name))
    for function in sorted(overrides.get_overridable_numpy_array_functions(), key=lambda f: (f.__module__, f.__name__)):
        name = f"{function.__module__}.{function.__name__}".removeprefix("numpy.")
        # Some are listed a second time, as the private function that serves `like=`.
        if implementation(function) is not None and operator.attrgetter(name)(np) is function:
            yield "numpy", name, function, function
    for ufunc in COMPUTE:
        yield "numpy", ufunc.__name__, ufunc, ufunc
    for ufunc in (np.add, np.maximum, np.logaddexp):
        for name in _UFUNC_METHODS:
            yield "numpy", f"{ufunc.__name__}.{name}", getattr(ufunc, name), getattr(ufunc, name)


def cases(n: int) -> list[Case]:
    """Every public function with its calls on about `n * n` elements; `n` is a multiple of 4."""
    table = _table(n)
    found, missing = [], []
    for owner, name, function, reference in public_functions():
        calls = table.get(f"{owner}.{name}") or table.get(name)
        if not calls:
            missing.append(f"{owner}.{name}")
        for call in calls or ():
            found.append(Case(f"{owner}.{name}" + (call.label and f" ({call.label})"), function, reference, call))
    if missing:
        raise LookupError(f"these public functions have no call in {__name__}: {', '.join(missing)}")
    return found


def _table(n: int) -> dict[str, list[Call]]:
    """Calls by name. One under a bare name serves each owner of that name, unless the owner has its own."""
    table: dict[str, list[Call]] = defaultdict(list)

    def add(names: str, *calls: Call) -> None:
        for name in names.split():
            table[name].extend(calls)

    rng, size = np.random.default_rng(0), n * n
    M, N = rng.uniform(0.1, 0.9, (2, n, n)).astype(np.float32)
    V, W, row = M.ravel(), N.ravel(), N[0]
    T, UP, Z, B = M.reshape(4, -1, n), np.sort(V), M + 1j * N, M > 0.5
    GAPS = np.where(np.eye(n, dtype=bool), np.nan, M)
    P = M @ M.T / n + np.eye(n, dtype=np.float32)
    K, J = rng.integers(0, n, (2, n, n), np.int32)
    flat, rows = rng.permutation(size).astype(np.int32), rng.permutation(n).astype(np.int32)
    few, like, f32 = row[:4], row[:1], np.float32
    parts = V[: size // (3 * n) * 3 * n].reshape(3 * n, -1)
    cuts = np.sort(rng.integers(0, size, 3 * n)).tolist()
    windows = np.lib.stride_tricks.sliding_window_view

    # Elementwise
    add("abs absolute fabs acos arccos asin arcsin asinh arcsinh atan arctan atanh arctanh cos cosh sin sinh", Call(M))
    add("tan tanh exp exp2 expm1 log log10 log1p log2 sqrt cbrt square reciprocal negative positive sign", Call(M))
    add("ceil floor trunc rint round around fix isfinite isinf isnan isneginf isposinf signbit spacing", Call(M))
    add("deg2rad degrees rad2deg radians frexp modf sinc i0 nan_to_num unwrap", Call(M))
    add("acosh arccosh", Call(M + 1))
    add("conj conjugate real imag angle iscomplex isreal real_if_close sort_complex", Call(Z))
    add("abs acos exp log sqrt tanh sign", Call(Z, label="complex"))
    add("add subtract multiply divide floor_divide remainder fmod divmod pow power float_power", Call(M, row))
    add("atan2 arctan2 hypot copysign nextafter heaviside logaddexp logaddexp2 maximum minimum fmax fmin", Call(M, row))
    add("equal not_equal less less_equal greater greater_equal isclose allclose array_equiv", Call(M, row))
    add("divide pow", Call(Z, row, label="complex"))
    add("pow floor_divide", Call(K, rows % 4 + 1, label="integers"))
    add("array_equal shares_memory may_share_memory", Call(M, N))
    add("bitwise_and bitwise_or bitwise_xor gcd lcm", Call(K, rows))
    add("bitwise_left_shift bitwise_right_shift left_shift right_shift", Call(K, rows % 8))
    add("bitwise_invert invert bitwise_count", Call(K))
    add("logical_and logical_or logical_xor", Call(B, B[0]))
    add("logical_not packbits", Call(B))
    add("unpackbits", Call(K.astype(np.uint8)))
    add("ldexp", Call(M, rows % 8))
    add("clip", Call(M, 0.2, row))
    add("where", Call(B, M, row))
    add("select", Call([B, N > 0.5], [M, N], 0))
    add("piecewise", Call(M, [B], [np.negative, 7]))
    for name in xp.special.__all__:
        add(f"special.{name}", Call(*(M, row, N)[: len(inspect.signature(getattr(xp.special, name)).parameters)]))

    # Reductions
    reducing = "sum prod mean max amax min amin std var any all argmax argmin count_nonzero ptp minmax"
    add(reducing, Call(M, axis=1), Call(V, n // 4, via=lambda f, v, k: f(windows(v, k), axis=1), label="windows"))
    add("sum max var", Call(M, n // 64 + 2, via=lambda f, m, k: f(windows(m, (k, k))), label="all of 2-d windows"))
    add("max prod", Call(V, via=lambda f, v: f(np.broadcast_to(v, (n // 4, size)), axis=0), label="broadcast"))
    add("nansum nanprod nanmean nanmax nanmin nanstd nanvar nanargmax nanargmin nanmedian", Call(GAPS, axis=1))
    add("nanmax", Call(V, via=lambda f, v: f(windows(v, n // 4), axis=1), label="windows"))
    add("cumsum cumprod cumulative_sum cumulative_prod nancumsum nancumprod", Call(M, axis=0), Call(V, label="1-d"))
    add("median", Call(M, axis=1), Call(M, label="all"))
    add("quantile nanquantile percentile nanpercentile", Call(GAPS, [0.25, 0.5], axis=1))
    add("average", Call(M, 1, row))
    add("cov corrcoef", Call(M))
    add("bincount", Call(K.ravel(), V))
    add("length", Call(M))
    add("histogram histogram_bin_edges", Call(M, n))
    add("histogram2d", Call(V, W, n // 4))
    add("histogramdd", Call(M.reshape(-1, 4), 3))
    add("digitize", Call(V, np.sort(row)))
    add("diff gradient trapezoid ediff1d", Call(M))
    add("interp", Call(W, UP, V))
    add("convolve correlate", Call(V, row))
    for ufunc in ("add", "maximum", "logaddexp"):
        add(f"{ufunc}.reduce {ufunc}.accumulate", Call(M), Call(V, label="1-d"))
        add(f"{ufunc}.reduceat", Call(V, np.sort(flat[:n])))
        add(f"{ufunc}.outer", Call(row, row))
        add(f"{ufunc}.at", Call(row, K.ravel(), V))

    # Sorting and sets
    add("sort argsort", Call(M), Call(V, label="1-d"))
    add("partition argpartition top_k", Call(V, n))
    add("lexsort", Call((V, K.ravel())))
    add("searchsorted", Call(UP, W))
    add("isin union1d setdiff1d setxor1d intersect1d", Call(flat, K.ravel()))
    add("isin", Call(K, rows[:32], label="among few"))
    add("unique unique_all unique_counts unique_inverse unique_values", Call(K))
    add("unique", Call(K % 2, axis=0, label="rows"))

    # Views
    add("transpose permute_dims matrix_transpose linalg.matrix_transpose flip fliplr flipud rot90 ravel", Call(M))
    add("squeeze atleast_1d atleast_2d atleast_3d diagonal linalg.diagonal diag unstack flatten copy view", Call(M))
    add("swapaxes moveaxis rollaxis", Call(T, 0, 2))
    add("reshape", Call(M, via=lambda f, m: f(m.T, (4, -1))))
    add("expand_dims", Call(M, 1))
    add("broadcast_to", Call(row, (n, n)))
    add("broadcast_arrays", Call(row, M))
    add("split array_split hsplit vsplit dsplit", Call(T, [1]))
    add("trim_zeros", Call(V))
    add("as_strided lib.stride_tricks.as_strided", Call(V, (n, n), (4, 4)))
    add("sliding_window_view lib.stride_tricks.sliding_window_view", Call(V, n))

    # Making arrays
    add("stridex.zeros stridex.ones stridex.empty", Call((n, n), f32))
    add("zeros ones empty", Call((n, n), f32, like=like))
    add("stridex.full", Call((n, n), 7.0, f32))
    add("full", Call((n, n), 7.0, f32, like=like))
    add("stridex.arange", Call(size, dtype=np.int32))
    add("arange", Call(size, dtype=np.int32, like=like))
    add("stridex.eye", Call(n, dtype=f32))
    add("eye identity tri", Call(n, dtype=f32, like=like))
    add("zeros_like ones_like empty_like tril triu from_dlpack diag_indices_from", Call(M))
    add("tril_indices_from triu_indices_from", Call(M))
    add("tril triu", Call(M, via=lambda f, m: f(m.T), label="transposed"))
    add("full_like fill", Call(M, 7.0))
    add("astype", Call(M, np.int32))
    add("stridex.asarray", Call(V.tolist(), f32), Call(parts, via=lambda f, x: f(list(x)), label="many views"))
    add("array asarray asanyarray ascontiguousarray asfortranarray require", Call(M, like=like))
    add("fromfunction", Call(operator.add, (n, n), dtype=f32, like=like))
    add("frombuffer", Call(V.tobytes(), f32, like=like))
    add("fromiter", Call(range(size), np.int32, like=like))
    add("fromstring", Call("1 " * size, f32, sep=" ", like=like))
    add("fromfile", Call(os.devnull, f32, like=like))
    add("loadtxt genfromtxt", Call(["1 " * n] * n, f32, like=like))
    add("linspace logspace geomspace", Call(row, row + 1, n))
    add("meshgrid", Call(row, row))
    add("diagflat vander", Call(row))
    add("fft.fftfreq fft.rfftfreq", Call(size))

    # Indexing
    add("take", Call(V, flat), Call(M, rows, 1, label="columns"))
    add("take_along_axis", Call(M, K, 1))
    add("compress", Call(B.ravel(), V))
    add("Array.compress", Call(V, B.ravel()))
    add("extract", Call(B, M))
    add("choose", Call(K % 2, [M, N]))
    add("ix_", Call(flat, rows))
    add("nonzero flatnonzero argwhere", Call(B))
    add("unravel_index", Call(flat, (n, n)))
    add("ravel_multi_index", Call((K, J), (n, n)))
    add("put", Call(M, flat, W))
    add("put_along_axis", Call(M, K, N, 1))
    add("place putmask masked_scatter masked_scatter_", Call(M, B, W))
    add("copyto", Call(M, row, where=B))
    add("fill_diagonal", Call(M, row))
    add("index_add index_add_", Call(M, rows, N, axis=0))
    add("index_fill index_fill_", Call(M, rows[::2], 0.0, axis=0))
    add("index_put index_put_ __setitem__", Call(M, (K, J), N))
    add("masked_fill masked_fill_", Call(M, B, 0.0))
    add("masked_select", Call(M, B))
    add("explain lower __getitem__", Call(M, (K, J)))
    add("__setitem__", Call(M, B, 0.0, label="mask"))
    add("__iadd__", Call(M, row))
    add("__contains__", Call(M, 0.5))

    # Joining
    many = Call(parts, via=lambda f, x: f(list(x)), label="many views"), Call(list(parts), label="many arrays")
    add("concat concatenate stack vstack hstack dstack column_stack", Call([M, N]), *many)
    add("concat", Call(V, via=lambda f, v: f(np.split(v, cuts)), label="many lengths"))
    add("block", Call([[M, N], [N, M]]))
    add("append", Call(M, N))
    add("delete", Call(V, flat[:n]))
    add("insert", Call(V, flat[:n], row))
    add("repeat", Call(V, 2), Call(V, K.ravel() % 3, label="uneven"))
    add("tile", Call(row, (n, 1)))
    add("roll", Call(M, (1, 2), (0, 1)))
    add("resize", Call(row[:3], (n, n)))
    add("pad", Call(M, 2), *(Call(M, 2, mode, label=mode) for mode in ("reflect", "median", "linear_ramp")))
    add("pad", Call(few, size // 2, "wrap", label="wide"))
    add("apply_along_axis", Call(np.sum, 1, M))
    add("apply_over_axes", Call(np.sum, T, [0, 2]))

    # Polynomials
    add("poly roots", Call(row))
    add("polyder polyint", Call(V))
    add("polyadd polysub", Call(V, W))
    add("polymul", Call(V, few))
    add("polydiv", Call(row, np.sort(few)[::-1]))
    add("polyval", Call(few, V))
    add("polyfit", Call(V, W, 1))

    # Products and linear algebra
    add("matmul linalg.matmul __matmul__ dot inner vdot vecdot linalg.vecdot tensordot linalg.tensordot", Call(M, N))
    add("matmul dot vecdot", Call(V, row[::4], via=lambda f, v, w: f(windows(v, len(w)), w), label="windows"))
    add("matvec", Call(M, row))
    add("vecmat", Call(row, M))
    add("outer linalg.outer kron", Call(row, row))
    add("cross linalg.cross", Call(M.reshape(-1, 4)[:, :3], few[:3]))
    add("einsum einsum_path", Call("ij,kj,k->i", M, N, row))
    add("linalg.multi_dot", Call([M, N, M]))
    add("trace linalg.trace linalg.norm linalg.matrix_norm linalg.vector_norm linalg.qr", Call(M))
    add("linalg.cholesky linalg.det linalg.slogdet linalg.inv linalg.pinv linalg.cond linalg.matrix_rank", Call(P))
    add("linalg.eig linalg.eigvals linalg.eigh linalg.eigvalsh linalg.svd linalg.svdvals", Call(P))
    add("linalg.cholesky", Call(P.astype(np.complex64), upper=True, label="complex, upper"))
    add("linalg.matrix_power", Call(P / n, 5))
    add("linalg.solve linalg.tensorsolve linalg.lstsq", Call(P, row))
    add("linalg.tensorinv", Call(P, 1))
    add("fft.fft fft.ifft fft.irfft fft.hfft fft.fft2 fft.ifft2 fft.irfft2 fft.fftn fft.ifftn fft.irfftn", Call(Z))
    add("fft.rfft fft.ihfft fft.rfft2 fft.rfftn fft.fftshift fft.ifftshift", Call(M))

    # Questions, and the way out
    add("shape ndim size iscomplexobj isrealobj common_type min_scalar_type result_type", Call(M))
    add("array_repr array_str array2string __repr__ tolist tobytes byteswap to_numpy to_jax block_until_ready", Call(M))
    add("item", Call(M, 1))
    add("setflags", Call(M, write=True))
    add("tofile", Call(M, os.devnull))
    add("to_device", Call(M, None))
    add("can_cast", Call(M, np.complex64))
    add("finfo", Call(f32))
    add("iinfo", Call(np.int32))
    add("isdtype", Call(f32, "real floating"))
    add("broadcast_shapes", Call((n, 1), (n,)))
    add("save savetxt savez savez_compressed", Call(M, via=lambda f, m: f(io.BytesIO(), m)))
    add("always_compile", Call(M, via=_doubled_within))
    add("jit", Call(M, via=lambda jit, m: jit(lambda x: x @ x + 1)(m)))
    add("fori_loop", Call(M, via=lambda loop, m: loop(0, 3, lambda i, x: x + i, m)))
    add("while_loop", Call(M, via=lambda loop, m: loop(lambda c: c[0] < 3, lambda c: (c[0] + 1, -c[1]), (0, m))[1]))
    add("cond", Call(M, via=lambda cond, m: cond(m[0, 0] > 0, lambda: m + 1, lambda: -m)))
    for name in ("grad", "value_and_grad"):
        add(name, Call(M, via=lambda transform, m: transform(lambda x: (x * x).sum())(m)))
    add("vmap", Call(M, via=lambda vmap, m: vmap(lambda row: row * row[0])(m)))
    add("checkpoint", Call(M, via=lambda checkpoint, m: checkpoint(lambda x: x * x)(m)))
    return table
