"""Reductions, of views of any kind: plain, of run-time length, or repeating their elements."""

from collections.abc import Sequence

from stridex._access.extents.alignment import prepare_by_rule
from stridex._core.layout import Shape
from stridex._kernels.reductions import Reduction
from stridex._lowering.blocks import footprint, needs_blocks, reduce_in_blocks
from stridex._lowering.scratch import reducing
from stridex._runtime.calls import launch, run
from stridex._runtime.kernels import Options
from stridex._runtime.view import Data, View


def reduce(
    kernel: Reduction, view: View, axes: Shape, keepdims: bool, extra: Sequence[Data | None], options: Options
) -> View:
    """`kernel(value, *extra, axis=axes, keepdims=keepdims, **options)`, where each of `extra` broadcasts to `view`.

    `kernel` takes `where=`, which tells it the entries that count along an axis of run-time length.
    """
    options = (("axis", axes), ("keepdims", keepdims), *options)
    if repeats_itself(view):
        covered, layout = footprint(view.layout)
        options = (("function", kernel), ("layout", layout), *options)
        return run(reduce_in_blocks, (view.derive(covered), *extra), options, "scalar")
    ranks = (len(view.shape), *[0 if operand is None else len(operand.shape) for operand in extra])
    return launch(prepare_by_rule(kernel, (view, *extra), reducing(ranks, axes, keepdims), options))


def repeats_itself(view: View) -> bool:
    """Whether `reduce` takes this large view of few elements a block at a time."""
    return not view.extents and needs_blocks(view.layout)
