"""The NumPy functions that go to `jax.numpy`. None of them writes to an argument or returns a view of one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stridex._array import Array
from stridex._call import as_array
from stridex._dtypes import kind
from stridex._extras.host import peek


def _one_or_tuple(results: tuple[Array, ...]) -> Any:
    return results[0] if len(results) == 1 else results


@dataclass(frozen=True)
class Route:
    """How to hand one function's arguments to JAX. Those that are not named here are static."""

    arrays: tuple[str, ...] = ()  # parameters that are arrays
    lists: tuple[str, ...] = ()  # those that may be a list of arrays
    weak: tuple[str, ...] = ()  # arrays too, but a Python number there takes the others' dtype
    inexact: bool = False  # integers are computed in the default float
    indices: bool = False  # integer results are positions, of the default int
    eager: bool = False  # the result's shape depends on the values, so there can be no one kernel
    fixed: tuple[tuple[str, Any], ...] = ()  # JAX's own options, set to give NumPy's answer
    check: Callable[..., None] | None = None  # raises for arguments that NumPy rejects and JAX does not
    pack: Callable[[tuple[Array, ...]], Any] = _one_or_tuple  # gives the flat results NumPy's structure


def route(arrays: str = "", *, lists: str = "", weak: str = "", **settings: Any) -> Route:
    """A `Route`, from parameter names separated by spaces."""
    return Route(tuple(arrays.split()), tuple(lists.split()), tuple(weak.split()), **settings)


def _check_weights(a: Any, weights: Any = None, axis: Any = None, **_: Any) -> None:
    values = None if weights is None else peek(weights)
    if values is not None and np.any(values.sum(axis if values.shape == as_array(a).shape else None) == 0):
        raise ZeroDivisionError("the weights sum to zero, so they cannot be normalized")


def _check_monotonic(bins: Any, **_: Any) -> None:
    edges = peek(bins)
    if edges is not None and np.any(edges[1:] < edges[:-1]) and np.any(edges[1:] > edges[:-1]):
        raise ValueError(f"bins must increase or decrease monotonically, got {edges}")


def _check_no_zero(start: Any, stop: Any, **_: Any) -> None:
    if any(end is not None and not end.all() for end in (peek(start), peek(stop))):
        raise ValueError("a geometric sequence cannot include zero")


def _check_samples(xp: Any, **_: Any) -> None:
    if np.size(xp) == 0:
        raise ValueError("interp needs at least one sample point")


def _check_real(x: Any, **_: Any) -> None:
    if kind(as_array(x).dtype) == "c":
        raise TypeError("the sign of a complex infinity is ambiguous")


_EXACT = (("precision", "highest"),)
_POSITIONS = route("arr", indices=True, pack=tuple)
_TOTAL = route("a where", weak="initial")
_MOMENT = route("a where mean", inexact=True)
_WEIGHTED = route("a weights", weak="q", inexact=True)

ROUTES: dict[Callable[..., Any], Route] = {
    np.allclose: route(weak="a b rtol atol"),
    np.angle: route("z", inexact=True),
    np.array_equal: route("a1 a2"),
    np.array_equiv: route("a1 a2"),
    np.average: route("a weights", inexact=True, check=_check_weights),
    np.corrcoef: route("x y", inexact=True),
    np.cov: route("m y fweights aweights", inexact=True),
    np.cross: route("a b"),
    np.diag_indices_from: _POSITIONS,
    np.diagflat: route("v"),
    np.digitize: route("x bins", indices=True, check=_check_monotonic),
    np.ediff1d: route("ary to_end to_begin"),
    np.geomspace: route(weak="start stop", inexact=True, check=_check_no_zero),
    np.i0: route("x", inexact=True),
    np.interp: route("x xp fp", weak="left right period", inexact=True, check=_check_samples),
    np.isclose: route(weak="a b rtol atol"),
    np.iscomplex: route("x"),
    np.isneginf: route("x", check=_check_real),
    np.isposinf: route("x", check=_check_real),
    np.isreal: route("x"),
    np.kron: route("a b"),
    np.linspace: route(weak="start stop", inexact=True),
    np.logspace: route(weak="start stop base", inexact=True),
    np.poly: route("seq_of_zeros", inexact=True),
    np.polyadd: route("a1 a2"),
    np.polydiv: route("u v", inexact=True, eager=True, fixed=(("trim_leading_zeros", True),)),
    np.polyfit: route("x y w", inexact=True),
    np.polyint: route("p k", inexact=True),
    np.polysub: route("a1 a2"),
    np.polyval: route("p", weak="x"),
    np.resize: route("a"),
    np.roots: route("p", inexact=True, eager=True),
    np.sinc: route("x", inexact=True),
    np.sort_complex: route("a", inexact=True),
    np.tril_indices_from: _POSITIONS,
    np.triu_indices_from: _POSITIONS,
    np.unwrap: route("p", weak="discont period"),
    np.linalg.cond: route("x", inexact=True),
    np.linalg.multi_dot: route(lists="arrays", fixed=_EXACT),
    np.linalg.tensorinv: route("a", inexact=True),
    np.linalg.tensorsolve: route("a b", inexact=True),
    # These are native, and come here for part of their work or with their rarer arguments.
    **dict.fromkeys((np.all, np.any), route("a where")),
    **dict.fromkeys((np.sum, np.prod, np.nansum, np.nanprod), _TOTAL),
    **dict.fromkeys((np.mean, np.std, np.var, np.nanmean, np.nanstd, np.nanvar), _MOMENT),
    **dict.fromkeys((np.quantile, np.nanquantile), _WEIGHTED),
    **dict.fromkeys((np.convolve, np.correlate), route("a v", fixed=_EXACT)),
    np.linalg.lstsq: route("a b", weak="rcond", inexact=True),
    np.trapezoid: route("y x", weak="dx", inexact=True),
    np.vander: route("x"),
    np.unique: route("ar", eager=True),
}
