"""Python's own arithmetic on traced numbers: 64 bits where they are needed, ranges, and Python's errors."""

import math
import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._access.extents.forms import form_of
from stridex._access.transfer import adopt, to_jax
from stridex._core import intervals
from stridex._core.affine import Affine
from stridex._core.dtypes import (
    KIND_RANKS,
    SCALAR_KINDS,
    DType,
    bool_,
    default_dtype,
    int32,
    int64,
    kind,
    x64_enabled,
)
from stridex._core.errors import PrecisionWarning, warn
from stridex._core.intervals import Interval
from stridex._kernels.rounding import rounded
from stridex._kernels.rules import own_rules
from stridex._runtime import checks, ledger, scopes
from stridex._runtime.exact import Exact, demand
from stridex._runtime.precision import narrowed, with_x64
from stridex._runtime.view import Handle, View, view_of

Operation = Callable[..., Any]

_WIDEST = {"b": bool_, "i": int64, "f": np.dtype("float64"), "c": np.dtype("complex128")}
_BITWISE = (operator.and_, operator.or_, operator.xor)
_DIVISIONS = (operator.truediv, operator.floordiv, operator.mod)
_NO_PRODUCTS = (operator.add, operator.sub, operator.truediv)
_AFFINE: dict[Operation, Callable[..., Affine | None]] = {
    operator.add: Affine.plus,
    operator.sub: Affine.minus,
    operator.mul: Affine.times,
    operator.neg: Affine().minus,
    operator.pos: Affine().plus,
}
# What `a - b` lies within, if the comparison holds.
_ORDERS: dict[Operation, Interval] = {
    operator.lt: (-math.inf, -1),
    operator.le: (-math.inf, 0),
    operator.gt: (1, math.inf),
    operator.ge: (0, math.inf),
    operator.eq: (0, 0),
}
_OPPOSITES = {
    operator.lt: operator.ge,
    operator.le: operator.gt,
    operator.gt: operator.le,
    operator.ge: operator.lt,
    operator.eq: operator.ne,
    operator.ne: operator.eq,
}
_SMALL_STEP = 2**16  # no counter lives to overflow 64 bits by steps of this size


class Term(NamedTuple):
    """A number or a scalar, traced or not."""

    value: Any
    kind: str  # one of "b", "i", "f" and "c"
    form: Affine | None = None  # of a bool or an int
    origins: frozenset[Hashable] = frozenset()

    @classmethod
    def of(cls, source: Any) -> "Term":
        view = view_of(source) if isinstance(source, Handle) else source
        if isinstance(view, View) and (exact := view.storage.exact) is not None:
            return cls(exact.value, kind(view.dtype), view.storage.form, exact.origins)
        if isinstance(view, View | jax.Array):
            found = kind(view.dtype).replace("u", "i")
            form = Affine.within(*intervals.of_dtype(view.dtype)) if found in "bi" else None
            return cls((to_jax(view) if isinstance(view, View) else view).reshape(()), found, form)
        value = source.item() if isinstance(source, np.generic) else source
        found = next(name for base, name in SCALAR_KINDS.items() if isinstance(value, base))
        return cls(value, found, form_of(int(value)) if found in "bi" else None)

    @property
    def bounds(self) -> Interval:
        if self.form is not None:
            return self.form.bounds(scopes.facts())
        return (self.value, self.value) if type(self.value) is float else intervals.ANY

    def as_dtype(self, dtype: DType) -> jax.Array:
        """Call with x64 on."""
        if isinstance(self.value, jax.Array):
            return lax.convert_element_type(self.value, dtype)
        value = lax.convert_element_type(np.array(self.value, dtype), dtype)
        # In sight of constants, XLA turns `t + 0.1 + 0.1` into `t + 0.2`, and a quotient into a product.
        return lax.optimization_barrier(value) if dtype.kind in "fc" else value


def dtype_for(name: str, bounds: Interval = intervals.ANY) -> DType:
    """The dtype in which a number of this kind is computed here."""
    if not x64_enabled() and (not ledger.is_rooted() or (name == "i" and intervals.fits(bounds, int32))):
        return narrowed(_WIDEST[name])
    return _WIDEST[name]


def warn_if_narrow(what: str) -> None:
    if dtype_for("i") == int32:
        warn(
            f"{what} has 32 bits here, where Python would give it more, as x64 is off under a JAX transform. Wrap the "
            "call in `with jax.enable_x64(True):`, or set JAX_ENABLE_X64=1; to accept 32, make it a 32-bit array",
            PrecisionWarning,
        )


def make(exact: Exact, bounds: Interval = intervals.ANY, form: Affine | None = None) -> View:
    """A number. Where its storage is too narrow for an int, it holds the nearest, so an index stays out of range."""
    value, name = exact.value, kind(exact.value.dtype)
    dtype = default_dtype(name)
    with with_x64():
        if name == "i" and value.dtype.itemsize > dtype.itemsize:
            value = lax.clamp(np.int64(-(2**31)), value, np.int64(2**31 - 1))
        view = adopt(lax.convert_element_type(value, dtype), "number")
    view.writeable, view.storage.exact = False, exact
    if name in "bi":
        view.storage.form = form or Affine.within(*((0, 1) if name == "b" else bounds))
    return view


def is_exact(value: object) -> bool:
    return isinstance(value, Handle) and view_of(value).storage.exact is not None


def origins_of(terms: Iterable[Term]) -> frozenset[Hashable]:
    return frozenset().union(*[term.origins for term in terms])


def compute(operation: Operation, operands: Sequence[object]) -> View | int:
    """One of Python's operators. A result that the ranges decide is Python's own bool or int."""
    terms = list(map(Term.of, operands))
    name = max((term.kind for term in terms), key=KIND_RANKS.__getitem__)
    if operation in _OPPOSITES:
        return _compare(operation, terms, name)
    if operation in _DIVISIONS and not (terms[1].bounds[0] > 0 or terms[1].bounds[1] < 0):
        _expect(operator.ne, terms[1], lambda: ZeroDivisionError("division by zero"))
    if name == "b" and operation in _BITWISE:
        return make(Exact(evaluate(operation, terms, bool_), origins_of(terms)))
    if name in "bi" and operation is operator.pow and terms[1].bounds[0] < 0 <= terms[1].bounds[1]:
        raise _needs_value(terms[1:], "the sign of an int's exponent decides the type of its power")
    if (
        name in "bi"
        and operation is not operator.truediv
        and (operation is not operator.pow or terms[1].bounds[0] >= 0)
    ):
        return _integer(operation, terms)
    return inexact(operation, terms, "c" if name == "c" else "f", may_fail=operation is operator.pow)


def evaluate(operation: Operation, terms: Sequence[Term], dtype: DType) -> jax.Array:
    with with_x64(), own_rules():
        value: jax.Array = operation(*[term.as_dtype(dtype) for term in terms])
    return value


def inexact(operation: Operation, terms: Sequence[Term], name: str = "f", *, may_fail: bool) -> View:
    """If it `may_fail`, finite operands must give a finite result, as in `math`."""
    dtype = dtype_for(name)
    value = evaluate(lambda *given: rounded(operation(*given), product=operation not in _NO_PRODUCTS), terms, dtype)
    if may_fail and ledger.reachable():
        finite = evaluate(lambda *given: jnp.isfinite(jnp.stack(given)).all(), terms, dtype)
        with with_x64():
            ok, infinite = jnp.isfinite(value) | ~finite, jnp.isinf(value)
        overflows = operation in (jnp.exp, jnp.expm1, jnp.sinh, jnp.cosh, jnp.power, operator.pow)
        checks.insist(ok | ~infinite, lambda: OverflowError("math range error") if overflows else _domain_error())
        checks.insist(ok, _domain_error)
    return make(Exact(value, origins_of(terms)))


def as_int(term: Term, rounding: Operation = jnp.trunc) -> View:
    if term.kind == "c":
        raise TypeError("a complex number cannot be converted to an int")
    bounds = term.bounds if term.form is not None else intervals.ANY
    dtype = dtype_for("i", bounds)
    with with_x64():
        value = term.value if term.kind in "bi" else rounding(term.value)
        fits = abs(value.astype(dtype_for("f"))) < 2.0 ** (8 * dtype.itemsize - 1)
        value = lax.convert_element_type(value, dtype)
    if ledger.reachable() and not intervals.fits(bounds, dtype):
        if term.kind == "f":
            checks.insist(~jnp.isnan(term.value), lambda: ValueError("cannot convert float NaN to integer"))
        checks.insist(fits, _too_large)
    return make(Exact(value, term.origins), form=term.form)


def converted(view: View, dtype: DType) -> jax.Array:
    """A number on its way into an array of `dtype`, which it must fit."""
    term = Term.of(view)
    if term.kind == "i" and dtype.kind in "iu" and ledger.reachable() and dtype != int64:
        low, high = intervals.of_dtype(dtype)
        if not intervals.fits(term.bounds, dtype):
            fits = evaluate(lambda value: (value >= low) & (value <= min(high, 2**63 - 1)), [term], int64)
            checks.insist(fits, lambda n: OverflowError(f"Python integer {n} out of bounds for {dtype}"), to_jax(view))
    value: jax.Array = term.value
    return value


def _compare(operation: Operation, terms: Sequence[Term], name: str) -> View | bool:
    first, second = terms
    if first.form is None or second.form is None:
        return make(Exact(evaluate(operation, terms, dtype_for(name)), origins_of(terms)))
    difference = first.form.minus(second.form)
    low, high = difference.bounds(scopes.facts())
    facts = []
    for truth, relation in ((True, operation), (False, _OPPOSITES[operation])):
        least, most = _ORDERS.get(relation, intervals.ANY)
        if high < least or low > most or (relation is operator.ne and low == high == 0):
            return not truth
        if relation is operator.ne:  # which cuts one end off
            least, most = 1 if low == 0 else least, -1 if high == 0 else most
        above = [difference.minus(Affine(constant=int(least)))] if least > -math.inf else []
        facts.append((*above, *([Affine(constant=int(most)).minus(difference)] if most < math.inf else [])))
    return make(Exact(evaluate(operation, terms, _holding(terms)), origins_of(terms), *facts))


def _integer(operation: Operation, terms: Sequence[Term]) -> View | int:
    form = _AFFINE[operation](*[term.form for term in terms]) if operation in _AFFINE else None
    if form is not None and not form.terms:
        return form.constant
    given = [term.form.bounds() for term in terms if term.form] if form else [term.bounds for term in terms]
    bounds = form.bounds() if form is not None else intervals.after(operation, *given)
    dtype, kernel = _holding(terms, bounds), operation
    if operation in (operator.floordiv, operator.mod) and min(given[0][0], given[1][0]) >= 0:
        kernel = lax.div if operation is operator.floordiv else lax.rem
    if operation in (operator.lshift, operator.rshift) and given[1][0] < 0:
        _expect(operator.ge, terms[1], lambda: ValueError("negative shift count"))
    steps = operation in (operator.add, operator.sub) and any(max(map(abs, each)) <= _SMALL_STEP for each in given)
    if operation in intervals.GROWING and not (steps or intervals.fits(bounds, dtype)):
        warn_if_narrow("a Python int that may grow")
        if ledger.reachable():
            shadow: Operation = (lambda a, b: a * 2**b) if operation is operator.lshift else operation
            checks.insist(evaluate(lambda *x: abs(shadow(*x)) < 2.0**63, terms, _WIDEST["f"]), _too_large)
    value = Term(evaluate(kernel, terms, dtype), "i")
    return make(Exact(evaluate(operator.pos, [value], dtype_for("i", bounds)), origins_of(terms)), bounds, form)


def _holding(terms: Sequence[Term], result: Interval = (0, 0)) -> DType:
    dtype = dtype_for("i", intervals.hull(result, *[term.form.bounds() for term in terms if term.form]))
    if any(type(term.value) is int and not intervals.fits(term.bounds, dtype) for term in terms):
        raise _needs_value(terms, f"an int beside it has more than {8 * dtype.itemsize} bits")
    return dtype


def _expect(relation: Operation, term: Term, error: Callable[[], Exception]) -> None:
    """Python raises `error` unless `term` stands in this relation to 0."""
    if not isinstance(term.value, jax.Array):
        if not relation(term.value, 0):
            raise error()
    elif ledger.reachable():
        checks.insist(evaluate(lambda value: relation(value, 0), [term], term.value.dtype), error)


def _needs_value(terms: Sequence[Term], reason: str) -> TypeError:
    demand.origins = origins_of(terms)
    return TypeError(f"the value of a traced number is needed: {reason}")


def _domain_error() -> ValueError:
    return ValueError("math domain error")


def _too_large() -> OverflowError:
    return OverflowError("a Python int in compiled code must fit 64 bits; reduce it with `%` or `&`, or use a float")
