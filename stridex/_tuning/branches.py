"""XLA copies a buffer that only one side of a branch writes, so such a branch takes another form.

A light one becomes a select, with each write guarded. Each side of a heavy one becomes a loop of at most one pass.
"""

from collections.abc import Sequence
from functools import partial

import jax.numpy as jnp
from jax import lax

from stridex._tuning.building import Builder, Contents
from stridex._tuning.graph import RESHAPES, SCATTERS, UPDATE, Block, Node, work
from stridex._tuning.windows import cut

_LIGHT = 1024  # elements that both sides may touch in all, and still be computed every time
_SELECTED = 64  # elements; a select would copy a larger result


def branch(builder: Builder, index: Node, sides: Sequence[Contents], operands: Sequence[Node]) -> Sequence[Node]:
    blocks = tuple([builder.block(partial(side, *operands)) for side in sides])
    if len(blocks) == 2 and (selected := _as_select(builder, index, blocks)):
        return selected
    pairs = zip(*[block.results for block in blocks], strict=True)
    bases = [[_base(x, block, through_all=True) for x, block in zip(pair, blocks, strict=True)] for pair in pairs]
    starts = [next((x for x in found if x in operands), None) for found in bases]
    in_place = sum(x.size for x, found in zip(starts, bases, strict=True) if x and len(set(found)) == 1)
    fresh = sum(found[0].size for x, found in zip(starts, bases, strict=True) if x is None)
    if not builder.loop_depth or in_place <= max(_LIGHT, fresh // 2):
        return builder.picks(builder.add(Node("branch", (index,), blocks=blocks)), blocks[0].results)
    carry = [x or _blank(builder, like) for x, like in zip(starts, blocks[0].results, strict=True)]
    for number, (side, block) in enumerate(zip(sides, blocks, strict=True)):
        if list(block.results) != starts:
            taken = builder.apply(jnp.equal, index, builder.constant(number, index.dtype))
            _, *carry = builder.loop(
                lambda *now: now[:1], partial(_pass, builder, side, operands, starts), [taken, *carry]
            )
    return carry


def _blank(builder: Builder, like: Node) -> Node:
    return builder.apply(lax.broadcast, builder.constant(0, like.dtype), sizes=like.shape)


def _pass(
    builder: Builder, side: Contents, operands: Sequence[Node], starts: Sequence[Node | None], _: Node, *carry: Node
) -> list[Node]:
    """No other side has run if this one does, so the carry still has the values of `starts`."""
    carried = {start: now for start, now in zip(starts, carry, strict=True) if now.size > _SELECTED}
    return [builder.constant(False, bool), *side(*[carried.get(x, x) for x in operands])]


def _as_select(builder: Builder, index: Node, blocks: Sequence[Block]) -> Sequence[Node] | None:
    nodes = [node for block in blocks for node in block.nodes]
    if sum(map(work, nodes)) > _LIGHT or any(node.blocks or node.dtype is None for node in nodes):
        return None
    pairs = list(zip(blocks[0].results, blocks[1].results, strict=True))
    bases = [{_base(result, block) for result, block in zip(pair, blocks, strict=True)} for pair in pairs]
    large = [found for found, (result, _) in zip(bases, pairs, strict=True) if result.size > _SELECTED]
    if any(len(found) > 1 for found in large) or len(set().union(*large)) < len(large):
        return None
    taken = builder.apply(jnp.not_equal, index, builder.constant(0, index.dtype))
    first = _guarded(builder, blocks[0], builder.apply(jnp.logical_not, taken), {})
    written = {base: x for (base, *_), x in zip(bases, first, strict=True) if x.size > _SELECTED}
    second = _guarded(builder, blocks[1], taken, written)
    pairs = list(zip(first, second, strict=True))
    return [y if x is y or x.size > _SELECTED else builder.apply(lax.select, taken, y, x) for x, y in pairs]


def _base(result: Node, block: Block, *, through_all: bool = False) -> Node:
    """What `result` is, but for the block's updates; or for its scatters and loops too."""
    base, inner = result, set(block.nodes)
    while base in inner:
        if base.name in (UPDATE, *RESHAPES) or (through_all and base.name in SCATTERS):
            base = base.inputs[0]
        elif through_all and base.name == "pick" and base.inputs[0].name == "loop":
            base = base.inputs[0].inputs[base.params["index"]]
        else:
            return result
    return base if base.shape == result.shape else result


def _guarded(builder: Builder, block: Block, guard: Node, copies: dict[Node, Node]) -> list[Node]:
    """The block's results, with updates that do nothing unless `guard` holds."""
    for node in block.nodes:
        inputs = [copies.get(x, x) for x in node.inputs]
        if node.name == UPDATE:
            old = builder.apply(cut, inputs[0], *inputs[2:], sizes=inputs[1].shape)
            inputs[1] = builder.apply(lax.select, guard, inputs[1], old)
        copies[node] = builder.again(node, inputs)
    return [copies.get(x, x) for x in block.results]
