"""A rough measure of how long a body takes, which decides whether its loop must poll for Ctrl-C."""

import math
from typing import Any

from jax.extend.core import Jaxpr, jaxprs_in_params

LONG = 2**32  # operations on elements, or about a second

_FREE = ("reshape", "squeeze", "optimization_barrier", "copy")
_READS = ("dynamic_slice", "slice", "gather")
_WRITES = ("dynamic_update_slice", "scatter")


def work_in(jaxpr: Jaxpr) -> float:
    """The number of element operations, counting one pass of each `while` loop."""
    return sum(map(_work_of, jaxpr.eqns))


def _work_of(equation: Any) -> float:
    name = equation.primitive.name
    if not name.startswith(_WRITES) and (inner := list(jaxprs_in_params(equation.params))):
        passes: int = equation.params.get("length", 1)
        return passes * sum(map(work_in, inner))
    if name in _FREE:
        return 0
    touched = equation.outvars if name in _READS else equation.invars[1:] if name.startswith(_WRITES) else None
    sizes = [math.prod(getattr(each.aval, "shape", ())) for each in touched or (*equation.invars, *equation.outvars)]
    if name == "dot_general":  # the product of the three sizes counts each of its axes twice
        return math.sqrt(math.prod(sizes))
    return max(sizes, default=1)
