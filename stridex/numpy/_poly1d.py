"""`poly1d`: a polynomial as an object."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, HostArray
from stridex._dispatch.functions import planned
from stridex._functions import polynomials
from stridex._functions.joining import trim_zeros
from stridex._functions.operands import non_negative
from stridex._functions.views import with_rank
from stridex.numpy._arguments import numpy_entry


class poly1d:
    """A polynomial from its coefficients, the highest power first; or with `r`, from its roots.

    >>> p = xp.numpy.poly1d([1, 0, -4])
    >>> (p * p.deriv())(3)
    np.int64(30)
    """

    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = None  # so that `array * polynomial` is left to the polynomial

    @numpy_entry
    def __init__(self, c_or_r: "ArrayLike | poly1d", r: bool = False, variable: str | None = None) -> None:
        given = c_or_r.coeffs if isinstance(c_or_r, poly1d) else c_or_r
        given = with_rank(polynomials.poly(given) if r else given, 1)
        if given.ndim > 1:
            raise ValueError(f"a polynomial is a vector of coefficients, got shape {given.shape}")
        trimmed = trim_zeros(given, "f")
        self.coeffs: Array = trimmed if trimmed.size else xp.zeros(1, given.dtype)
        self.variable: str = variable or (c_or_r.variable if isinstance(c_or_r, poly1d) else "x")

    c = coef = coefficients = property(operator.attrgetter("coeffs"))

    @property
    def order(self) -> int:
        """The degree."""
        return len(self.coeffs) - 1

    @property
    @numpy_entry
    def roots(self) -> Array:
        """The roots."""
        return polynomials.roots(self.coeffs)

    o, r = order, roots

    @numpy_entry
    def __call__(self, x: "ArrayLike | poly1d") -> Any:
        if isinstance(x, poly1d):
            return functools.reduce(lambda total, coefficient: total * x + coefficient, self.coeffs, poly1d([0]))
        return polynomials.polyval(self.coeffs, x)

    @numpy_entry
    def deriv(self, m: int = 1) -> "poly1d":
        """The `m`-th derivative."""
        return poly1d(polynomials.polyder(self.coeffs, m))

    @numpy_entry
    def integ(self, m: int = 1, k: ArrayLike = 0) -> "poly1d":
        """The `m`-th antiderivative, with the constants `k`."""
        return poly1d(polynomials.polyint(self.coeffs, m, k))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        return self.coeffs.__array__(dtype, copy)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self.coeffs)

    @numpy_entry
    def __getitem__(self, power: int) -> Array:
        return self.coeffs[self.order - power] if 0 <= power <= self.order else xp.zeros(1, self.coeffs.dtype)[0]

    @numpy_entry
    def __setitem__(self, power: int, value: ArrayLike) -> None:
        if non_negative("a power", power) > self.order:
            self.coeffs = xp.pad(self.coeffs, (power - self.order, 0))
        self.coeffs[self.order - power] = value

    def __repr__(self) -> str:
        return repr(np.poly1d(self.coeffs.to_numpy()))

    def __str__(self) -> str:
        return str(np.poly1d(self.coeffs.to_numpy(), variable=self.variable))

    @numpy_entry
    def __eq__(self, other: object) -> bool:
        return isinstance(other, poly1d) and self.order == other.order and bool(xp.all(self.coeffs == other.coeffs))

    def __pos__(self) -> "poly1d":
        return self

    def __neg__(self) -> "poly1d":
        return poly1d(-self.coeffs)

    @numpy_entry
    def __add__(self, other: "ArrayLike | poly1d") -> "poly1d":
        return poly1d(polynomials.polyadd(self.coeffs, poly1d(other).coeffs))

    @numpy_entry
    def __sub__(self, other: "ArrayLike | poly1d") -> "poly1d":
        return poly1d(polynomials.polysub(self.coeffs, poly1d(other).coeffs))

    def __rsub__(self, other: ArrayLike) -> "poly1d":
        return poly1d(other) - self

    @numpy_entry
    def __mul__(self, other: "ArrayLike | poly1d") -> "poly1d":
        return poly1d(polynomials.polymul(self.coeffs, poly1d(other).coeffs))

    __radd__, __rmul__ = __add__, __mul__

    @numpy_entry
    def __truediv__(self, other: Any) -> Any:
        """By a number, a polynomial; by a polynomial, the quotient and the remainder."""
        if not isinstance(other, poly1d) and not np.ndim(other):
            return poly1d(self.coeffs / other)
        return tuple(map(poly1d, polynomials.polydiv(self.coeffs, poly1d(other).coeffs)))

    def __pow__(self, power: int) -> "poly1d":
        return functools.reduce(operator.mul, [self] * non_negative("a power", power), poly1d([1]))


def _coefficients(p: "ArrayLike | poly1d") -> ArrayLike:
    return p.coeffs if isinstance(p, poly1d) else p


def _as_given(result: Array, *given: object) -> Any:
    return poly1d(result) if any(isinstance(p, poly1d) for p in given) else result


@planned
def polyval(p: ArrayLike | poly1d, x: ArrayLike | poly1d) -> Any:
    """The polynomial's value at each `x`."""
    return poly1d(p)(x) if isinstance(x, poly1d) else polynomials.polyval(_coefficients(p), x)


def polyadd(a1: ArrayLike | poly1d, a2: ArrayLike | poly1d) -> Any:
    """The sum of two polynomials."""
    return _as_given(polynomials.polyadd(_coefficients(a1), _coefficients(a2)), a1, a2)


def polysub(a1: ArrayLike | poly1d, a2: ArrayLike | poly1d) -> Any:
    """The difference of two polynomials."""
    return _as_given(polynomials.polysub(_coefficients(a1), _coefficients(a2)), a1, a2)


def polymul(a1: ArrayLike | poly1d, a2: ArrayLike | poly1d) -> Any:
    """The product of two polynomials."""
    return _as_given(polynomials.polymul(_coefficients(a1), _coefficients(a2)), a1, a2)


def polydiv(u: ArrayLike | poly1d, v: ArrayLike | poly1d) -> tuple[Any, ...]:
    """The quotient and the remainder."""
    return tuple(_as_given(part, u, v) for part in polynomials.polydiv(_coefficients(u), _coefficients(v)))


def polyder(p: ArrayLike | poly1d, m: int = 1) -> Any:
    """The `m`-th derivative of a polynomial."""
    return _as_given(polynomials.polyder(_coefficients(p), m), p)


def polyint(p: ArrayLike | poly1d, m: int = 1, k: ArrayLike | None = None) -> Any:
    """The `m`-th antiderivative of a polynomial, with the constants `k`."""
    return _as_given(polynomials.polyint(_coefficients(p), m, k), p)
