"""Running a body under `stridex.grad`, with the derivatives of `_kernels/slopes.py` for its elementwise steps."""

import functools
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax.extend import source_info_util
from jax.extend.core import Jaxpr, JaxprEqn, Literal, Primitive

from stridex._kernels.slopes import sparing

_CURVED = frozenset(
    """
    acos acosh asin asinh atan atan2 atanh cbrt cos cosh div erf erfc exp exp2 expm1 integer_pow log log1p logistic mul
    pow rsqrt sin sinh sqrt square tan tanh
    """.split()  # noqa: SIM905
)


@functools.lru_cache(maxsize=256)
def _sparing(primitive: Primitive, params: tuple[tuple[str, Any], ...]) -> Any:
    return sparing(functools.partial(primitive.bind, **dict(params)))


def _is_curved(equation: JaxprEqn) -> bool:
    is_linear = equation.primitive.name in ("mul", "div") and type(equation.invars[1]) is Literal
    if equation.primitive.name not in _CURVED or is_linear:
        return False
    return all(jnp.issubdtype(x.aval.dtype, jnp.floating) for x in equation.invars)  # type: ignore[attr-defined]


def evaluate(jaxpr: Jaxpr, constants: Sequence[Any], *operands: Any) -> list[Any]:
    """Run a body that may be differentiated. The bodies inside it have been run so already."""
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *operands], strict=True))

    def read(variables: Sequence[Any]) -> list[Any]:
        return [x.val if type(x) is Literal else values[x] for x in variables]

    for equation in jaxpr.eqns:
        primitive, given, params = equation.primitive, read(equation.invars), equation.params
        with source_info_util.user_context(equation.source_info.traceback), equation.ctx.manager:
            if primitive.name in ("jit", "pjit"):
                results = evaluate(params["jaxpr"].jaxpr, params["jaxpr"].consts, *given)
            elif _is_curved(equation):
                results = [_sparing(primitive, tuple(params.items()))(*given)]
            else:
                results = primitive.bind(*given, **primitive.get_bind_params(params))
                results = results if primitive.multiple_results else [results]
        values.update(zip(equation.outvars, results, strict=True))
    return read(jaxpr.outvars)
