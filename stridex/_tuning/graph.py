"""A program as blocks of ops. Unlike a jaxpr's, a block refers directly to the values around it."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from stridex._core.layout import Shape

ELEMENTWISE = frozenset(
    """
    abs acos acosh add add_any and asin asinh atan atan2 atanh cbrt ceil clamp clz complex conj convert_element_type
    copy cos cosh div eq erf erf_inv erfc exp exp2 expm1 floor ge gt imag integer_pow is_finite le log log1p logistic
    lt max min mul ne neg nextafter not or population_count pow real reduce_precision rem round rsqrt select_n
    shift_left shift_right_arithmetic shift_right_logical sign sin sinh sqrt square stop_gradient sub tan tanh xor
    barrier
    """.split()  # noqa: SIM905
)
RESHAPES = frozenset({"reshape", "squeeze"})
REDUCTIONS = frozenset({"reduce_sum", "reduce_prod", "reduce_min", "reduce_max", "reduce_and", "reduce_or"})
SCATTERS = ("scatter", "scatter-add", "scatter-sub", "scatter-mul", "scatter-min", "scatter-max")
UPDATE = "dynamic_update_slice"
LIBRARY_FROM = 2**12  # elements; XLA hands a larger reduction to a library


@dataclass(eq=False, repr=False)
class Op:
    """One operation, named after its JAX primitive, or one of these:

    constant        holds a `value`
    parameter       of its block
    pick            the result number `index` of an op that has several
    loop            a `while`, whose inputs start the carry; its blocks are the test and the body
    branch          runs the one of its blocks that its input selects
    barrier         its input, which XLA may not simplify across
    fusion_barrier  its input, computed in full before it is used
    run             a mask that is true for `length` entries from `start`, its inputs
    """

    name: str
    inputs: tuple["Op", ...] = ()
    shape: Shape = ()
    dtype: Any = None  # None if it has several results
    params: Mapping[str, Any] = field(default_factory=dict)
    equation: Any = None  # the jaxpr equation that it comes from
    blocks: tuple["Block", ...] = ()
    rounding: Mapping[str, Any] | None = None  # the parameters of a `rounded` on its result, hidden from rewrites

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Block:
    def __init__(self, parameters: Sequence[Op] = ()) -> None:
        self.parameters = parameters
        self.ops: list[Op] = []
        self.known: dict[Hashable, Op] = {}  # so that nothing is computed twice
        self.results: Sequence[Op] = ()
        self.outer: set[Op] = set()  # what it needs of the blocks around it

    def close(self, results: Sequence[Op]) -> None:
        """Drop all that the `results` do not need."""
        needed, kept = set(results), []
        for op in reversed(self.ops):
            if op in needed:
                kept.append(op)
                needed.update(op.inputs, *[block.outer for block in op.blocks])
        self.ops, self.results, self.outer = kept[::-1], results, needed.difference(kept, self.parameters)


def below(op: Op) -> Iterator[Op]:
    """The ops of its blocks, at any depth."""
    for block in op.blocks:
        for inner in block.ops:
            yield inner
            yield from below(inner)


def work(op: Op) -> int:
    """Roughly, how many elements it touches."""
    if op.name == UPDATE:
        return op.inputs[1].size
    if op.name in (*RESHAPES, "pick", "constant"):
        return 0
    if op.name in (*REDUCTIONS, "dot_general", "argmin", "argmax", "reduce"):
        return max(op.size, *[each.size for each in op.inputs])
    return op.size
