"""64 bits in a program that is lowered with x64 off.

JAX lowers some primitives, such as `argmax`, by tracing a function, and does so under the flag of the outermost call.
So such a step is wrapped in a primitive whose own lowering turns the flag on. It has no rules for JAX's transforms.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import mlir

wide_p = Primitive("stridex_wide")
wide_p.multiple_results = True
# Later versions of JAX expand some steps, such as `frexp`, before lowering. Those in here must wait for the flag.
vars(wide_p)["is_high"] = lambda *_, **__: False


def lowered_with_x64(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` of arrays, for use under a trace with the flag on. It must capture no traced value."""

    @functools.wraps(function)
    def wrapped(*arrays: Any) -> Any:
        jaxpr, results = jax.make_jaxpr(function, return_shape=True)(*arrays)
        return jax.tree.unflatten(jax.tree.structure(results), wide_p.bind(*arrays, call_jaxpr=jaxpr))

    return wrapped


def _lower(context: Any, *operands: Any, call_jaxpr: Any) -> Any:
    with jax.enable_x64(True):
        return mlir.lower_fun(jaxpr_as_fun(call_jaxpr), multiple_results=True)(context, *operands)


wide_p.def_abstract_eval(lambda *_, call_jaxpr: call_jaxpr.out_avals)
mlir.register_lowering(wide_p, _lower)
