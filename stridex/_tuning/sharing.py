"""Keeping XLA from working a large array out again in each loop that uses it.

XLA copies every operation that it takes for cheap into each of its users, however long the chain, so a step of a fluid
solver may do ten times the work that is written. It does not copy a division. So a value that several others need is
divided by a one that LLVM can see, and XLA cannot. That costs nothing, and is still fused if all users end in one loop.
"""

from collections.abc import Mapping, Sequence

import jax
import numpy as np
from jax import lax

from stridex._tuning.graph import COSTLY, ELEMENTWISE, LAYOUTS, LIBRARY_FROM, THREADED_FROM, Op

_LONG, _LONG_IF_UNCACHED = 4, 12  # operations that cost more to do again than their result does to store
_CHEAP = frozenset({*ELEMENTWISE, *LAYOUTS, "bitcast_convert_type"}).difference(COSTLY)
_PLAIN = (np.float32, np.float64)


def shared_among(ops: Sequence[Op], users: Mapping[Op, Sequence[Op]]) -> set[Op]:
    """Also the small values that large ones are made from, since each element would repeat their steps."""
    chains: dict[Op, list[Op]] = {}  # the operations that would be copied with each
    shared = set[Op]()
    for op in (op for op in ops if op.name in _CHEAP):
        is_step, is_large, own = op.name not in LAYOUTS, op.size >= LIBRARY_FROM, set(users[op])
        before = [step for x in op.inputs if x.size == op.size or not is_large for step in chains.get(x, ())]
        chain = list(dict.fromkeys([op] * is_step + before))[:_LONG_IF_UNCACHED]
        is_repeated = len(own) > 1 if is_large else any(x.size >= LIBRARY_FROM for x in own)
        is_long = len(chain) >= (_LONG_IF_UNCACHED if op.size > 2 * THREADED_FROM else _LONG)
        if is_step and is_repeated and is_long and op.dtype in _PLAIN:
            shared.add(op)
        else:
            chains[op] = chain
    return shared


def kept_whole(x: jax.Array) -> jax.Array:
    bits = lax.bitcast_convert_type(x, np.dtype(f"u{x.dtype.itemsize}"))
    sign = lax.shift_right_logical(bits, lax.full_like(bits, 8 * x.dtype.itemsize - 1))
    zero = lax.shift_right_logical(sign, lax.full_like(bits, 1))
    one = lax.bitwise_or(zero, lax.full_like(bits, np.ones((), x.dtype).view(bits.dtype)))
    return lax.div(x, lax.bitcast_convert_type(one, x.dtype))
