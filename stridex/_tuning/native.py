"""Which loops XLA should compile into one function. It runs any other step by step, at some 50 ns an operation."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from stridex._lowering.values import fence_together
from stridex._tuning.graph import ELEMENTWISE, LIBRARY_FROM, REDUCTIONS, RESHAPES, UPDATE, Node, below, work

_OWN = ("constant", "pick", "loop", "branch", "fence", "run")
_MOVES = ("broadcast_in_dim", "concatenate", "dynamic_slice", "gather", "iota", "pad", "rev", "slice", "split", "stack")
_PLAIN = {*ELEMENTWISE, *RESHAPES, *_OWN, *_MOVES, UPDATE, "transpose", "bitcast_convert_type", "argmin", "argmax"}
_THREADED_FROM = 2**17  # elements; such a function has one thread
_EMBEDDED_UP_TO = 32  # bytes of a constant that never becomes a parameter


def suits(loop: Node) -> bool:
    """Such a function cannot call a library."""
    return all(isinstance(each.dtype, np.dtype) for each in (*loop.inputs, *captured(loop))) and all(
        work(node) < _THREADED_FROM if node.name in _PLAIN else node.name in REDUCTIONS and work(node) < LIBRARY_FROM
        for node in below(loop)
    )


def captured(loop: Node) -> list[Node]:
    """What the loop needs besides its carry, in the order of first use. JAX may pass its constants too."""
    outer = set().union(*[block.outer for block in loop.blocks])
    nodes = [loop, *below(loop)]
    used = [x for node in nodes for x in (*node.inputs, *[result for block in node.blocks for result in block.results])]
    return [x for x in dict.fromkeys(used) if x in outer or x.name == "constant"]


def as_one_function(
    loop: Callable[[Sequence[Any], Sequence[Any]], Any], carry: Sequence[Any], rest: Sequence[Any]
) -> Any:
    """`loop(carry, rest)`, with the attributes that XLA itself gives to the loops that it finds small.

    XLA aborts the process if such a function has a parameter that nothing uses, even one that it has simplified away
    itself. So no parameter is empty or a known constant, and an element of each goes into one more result.
    """
    values = [x if np.size(x) else np.zeros(x.shape, x.dtype) for x in (*carry, *rest)]
    places = [n for n, x in enumerate(values) if isinstance(x, jax.Array) or np.asarray(x).nbytes > _EMBEDDED_UP_TO]
    smallest = min(range(len(carry)), key=lambda n: np.size(carry[n]) or math.inf)

    def loop_with_witness(*parameters: jax.Array) -> Any:
        given = list(map(dict(zip(places, parameters, strict=True)).get, itertools.count(), values))
        witness: Any = np.False_
        for parameter in parameters:
            witness ^= parameter[(0,) * parameter.ndim] != 0
        witness, given[smallest] = fence_together((witness, given[smallest]))  # or a read would copy the carry
        return loop(given[: len(carry)], given[len(carry) :]), witness

    results = jax.jit(loop_with_witness)(*[lax.optimization_barrier(values[place]) for place in places])
    final, witness = set_xla_metadata(results, xla_cpu_small_call="true", inlineable="false")
    return [lax.select(witness, x, x) if n == smallest else x for n, x in enumerate(final)]  # so that JAX keeps it


def is_refusal(error: Exception) -> bool:
    """Whether XLA could not compile such a function. It may have made a step of the loop into a library call."""
    return str(error).startswith(("UNIMPLEMENTED", "INTERNAL: Failed to materialize symbols"))
