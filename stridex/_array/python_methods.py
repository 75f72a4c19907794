"""What Python's ints and floats have and arrays lack, for an array that stands for such a number under a trace."""

import operator
from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax

from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.dtypes import SCALAR_ZEROS
from stridex._runtime.exact import Exact
from stridex._runtime.handle import H, Handle, view_of
from stridex._runtime.view import View


def as_python(value: Any) -> Any:
    """Python's own number for a traced one. That raises, and the function is then traced again for each value."""
    return type(SCALAR_ZEROS[Term.of(value).kind])(value) if numbers.is_exact(value) else value


def part_of(number: H, name: str) -> H:
    """`real`, `imag` or `conjugate()`."""
    term = Term.of(number)
    if term.kind == "c":
        return number._wrap(numbers.inexact(getattr(jnp, name), [term], "c"))  # noqa: SLF001
    part: H = SCALAR_ZEROS[term.kind].imag if name == "imag" else operator.pos(number)  # type: ignore[arg-type]
    return part


def _is_integer(term: Term) -> View:
    whole = numbers.evaluate(lambda x: jnp.isfinite(x) & (jnp.floor(x) == x), [term], numbers.dtype_for("f"))
    return numbers.make(Exact(whole, term.origins))


_TRACED: dict[str, Callable[[Term], View]] = {
    "is_integer": _is_integer,
    "bit_length": lambda term: numbers.bits_of(lambda n: 8 * n.dtype.itemsize - lax.clz(n), term),
    "bit_count": lambda term: numbers.bits_of(lax.population_count, term),
}


class _OfNumbers:
    """An attribute that only a traced number has, and only if its Python type has it."""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, x: Handle | None, _: type | None = None) -> Any:
        if x is None:
            return self
        if view_of(x).storage.tracing.exact is None:
            raise AttributeError(f"'Array' object has no attribute {self.name!r}")
        term = Term.of(x)
        if not callable(getattr(SCALAR_ZEROS[term.kind], self.name)):
            return part_of(x, "real") if self.name == "numerator" else 1
        if self.name in _TRACED:
            return lambda: x._wrap(_TRACED[self.name](term))  # noqa: SLF001
        return lambda *args, **options: getattr(as_python(x), self.name)(*args, **options)


class PythonMethods(Handle):
    __slots__ = ()

    as_integer_ratio = _OfNumbers()
    bit_count = _OfNumbers()
    bit_length = _OfNumbers()
    denominator = _OfNumbers()
    hex = _OfNumbers()
    is_integer = _OfNumbers()
    numerator = _OfNumbers()
    to_bytes = _OfNumbers()
