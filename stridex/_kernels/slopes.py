"""Derivatives in which a value that is not used has no part, even if its own derivative is infinite or NaN.

    distances = np.sqrt(squares)        # whose derivative is infinite on the diagonal
    np.fill_diagonal(distances, np.inf)

By JAX's rules the diagonal would give `0 * inf`, and spoil the whole gradient. NumPy code is not written to avoid that.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir


def _scaled(change: Any, slope: Any) -> Any:
    return change * jnp.where((change == 0) & ~jnp.isfinite(slope), 0, slope)


def _batched(operands: Sequence[Any], axes: Sequence[int | None]) -> tuple[Any, int]:
    moved = [x[None] if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(operands, axes, strict=True)]
    return _scale.bind(*jnp.broadcast_arrays(*moved)), 0


def _transposed(cotangent: Any, _: Any, slope: Any) -> list[Any]:
    return [None if type(cotangent) is ad.Zero else _scaled(cotangent, slope), None]


# `_scaled`, which JAX could not tell to be linear in the change.
_scale = Primitive("stridex_scale")
_scale.def_impl(_scaled)
_scale.def_abstract_eval(lambda change, _: change)
mlir.register_lowering(_scale, mlir.lower_fun(_scaled, multiple_results=False))
batching.primitive_batchers[_scale] = _batched
ad.primitive_transposes[_scale] = _transposed
ad.defjvp(_scale, lambda more, _, slope: _scale.bind(more, slope), lambda more, change, _: more * change)


def sparing(plain: Callable[..., Any]) -> Callable[..., Any]:
    """An elementwise function of real numbers, with such a derivative."""

    def slope(operands: Sequence[Any], place: int) -> Any:
        def varied(x: Any) -> Any:
            return plain(*operands[:place], x, *operands[place + 1 :])

        return jax.jvp(varied, [operands[place]], [jnp.ones_like(operands[place])])[1]

    def rule(operands: Sequence[Any], changes: Sequence[Any]) -> tuple[Any, Any]:
        result = plain(*operands)
        parts = [
            _scale.bind(*jnp.broadcast_arrays(change, slope(operands, place)))
            for place, change in enumerate(changes)
            if type(change) is not SymbolicZero
        ]
        return result, functools.reduce(jnp.add, parts) if parts else jnp.zeros_like(result)

    function = jax.custom_jvp(lambda *operands: plain(*operands))
    function.defjvp(rule, symbolic_zeros=True)
    return function
