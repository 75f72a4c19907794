"""The NumPy functions that go to `jax.numpy`. None of them writes to an argument or returns a view of one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stridex._array import Array
from stridex._functions.static_values import peek


def _one_or_tuple(results: tuple[Array, ...]) -> Any:
    return results[0] if len(results) == 1 else results


@dataclass(frozen=True)
class Route:
    """How to hand one function's arguments to JAX. Those that are not named here are static."""

    arrays: tuple[str, ...] = ()  # parameters that are arrays, and are cast to the dtype that they promote to
    lists: tuple[str, ...] = ()  # those that are lists of such arrays
    reals: tuple[str, ...] = ()  # those that stay real beside complex ones
    counts: tuple[str, ...] = ()  # arrays of whole numbers, which take no part in promotion
    inexact: bool = False  # integers are computed in the default float, and half precision in float32
    double: bool = False  # NumPy computes in float64, so the dtype is at least the default float
    indices: bool = False  # integer results are positions, of the default int
    check: Callable[..., None] | None = None  # raises for arguments that NumPy rejects and JAX does not
    pack: Callable[[tuple[Array, ...]], Any] = _one_or_tuple  # gives the flat results NumPy's structure


def route(arrays: str = "", *, lists: str = "", reals: str = "", counts: str = "", **settings: Any) -> Route:
    """A `Route`, from parameter names separated by spaces."""
    return Route(tuple(arrays.split()), tuple(lists.split()), tuple(reals.split()), tuple(counts.split()), **settings)


def _check_weights(fweights: Any = None, aweights: Any = None, **_: Any) -> None:
    for weights in (fweights, aweights):
        values = None if weights is None else peek(weights)
        if values is not None and (values < 0).any():
            raise ValueError(f"the weights of a covariance cannot be negative, got {values.min()}")
        if values is not None and weights is fweights and (values % 1).any():
            raise TypeError("fweights must be whole numbers")


def _check_real(x: Array) -> None:
    if x.dtype.kind == "c":
        raise TypeError(f"i0 takes real numbers, got {x.dtype}")


_POSITIONS = route("arr", indices=True, pack=tuple)

ROUTES: dict[Callable[..., Any], Route] = {
    np.angle: route("z", inexact=True),
    np.corrcoef: route("x y", double=True),
    np.cov: route("m y", reals="aweights", counts="fweights", double=True, check=_check_weights),
    np.diag_indices_from: _POSITIONS,
    np.diagflat: route("v"),
    np.i0: route("x", inexact=True, check=_check_real),
    np.polyadd: route("a1 a2"),
    np.polyint: route("p k", inexact=True),
    np.polysub: route("a1 a2"),
    np.resize: route("a"),
    np.sinc: route("x", inexact=True),
    np.tril_indices_from: _POSITIONS,
    np.triu_indices_from: _POSITIONS,
    np.linalg.cond: route("x", inexact=True),
    np.linalg.multi_dot: route(lists="arrays"),
    np.vander: route("x"),  # native, and comes here once it has its dtype
}
