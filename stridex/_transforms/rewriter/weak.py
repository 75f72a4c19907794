"""Traced numbers on their way into JAX's own functions."""

from typing import Any

import numpy as np
from jax import lax

from stridex._access.mixed import is_mixed
from stridex._access.transfer import peek
from stridex._array import Array, rules_of, view_of
from stridex._compute.numbers import Term
from stridex._core.dtypes import SCALAR_ZEROS, x64_enabled
from stridex._core.rules import ADOPTED, STANDARD
from stridex._runtime.precision import is_wide, narrowed


def for_jax(value: Any, *, arrays: bool = False) -> Any:
    """`value` with each traced Python number as a weakly typed JAX scalar, and NumPy's data under JAX's rules."""
    cls = type(value)
    if cls is tuple or cls is list:
        items = [for_jax(item, arrays=arrays) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=True)) else cls(items)
    if cls is dict:
        return (
            value
            if (same := for_jax(held := list(value.values()), arrays=arrays)) is held
            else dict(zip(value, same, strict=True))
        )
    if cls is slice:
        return slice(*for_jax((value.start, value.stop, value.step)))
    if not issubclass(cls, Array):
        return value
    if view_of(value).storage.tracing.exact is None:
        if rules_of(value) is ADOPTED and not view_of(value).is_traced:
            return np.array(peek(view_of(value)))[() if view_of(value).role != "array" else ...]
        if rules_of(value) is ADOPTED and not (x64_enabled() or is_mixed(value)) and is_wide(value.dtype):
            value = value.astype(narrowed(value.dtype))  # as JAX does with NumPy's own
        if arrays:
            return value.to_jax()
        return value._under(STANDARD, view_of(value)) if rules_of(value) is ADOPTED else value  # noqa: SLF001
    return lax.full_like(SCALAR_ZEROS[Term.of(value).kind], value.__as_number__(value.dtype))
