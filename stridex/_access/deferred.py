"""`x[mask]` under a trace: full-length values kept beside their mask, since the true length is unknown."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, NoReturn

import jax
import jax.numpy as jnp

from stridex._access import views
from stridex._access.resolve import resolve
from stridex._access.transfer import adopt, materialize, to_jax
from stridex._core import layout as layouts
from stridex._core.dtypes import int32
from stridex._core.errors import data_dependent_shape
from stridex._indexing.selection import Mode, Pick, Pin, Plan
from stridex._lowering.compact import compact, running_count
from stridex._lowering.values import fill_invalid
from stridex._runtime import checks
from stridex._runtime.calls import identity, run
from stridex._runtime.view import View


class MaskId(NamedTuple):
    """Two masks are the same when their buffers, layouts and pins are."""

    buffer: object
    layout: layouts.Layout
    pins: tuple[Pin, ...]

    @classmethod
    def of(cls, mask: View) -> "MaskId":
        return cls(mask.storage.buffer, mask.layout, mask.pins)

    def matches(self, other: "MaskId") -> bool:
        return self.buffer is other.buffer and self.layout == other.layout and self.pins is other.pins


class Selection(View):
    """Stands in for a view. Whatever is not taught about selections ends up asking for the storage, which raises."""

    role = "array"

    def __init__(self, values: View, mask: jax.Array, mask_id: MaskId, after: int) -> None:
        self.values = values  # with one axis as long as the mask
        self.mask, self.mask_id = mask, mask_id  # flat
        self.after = after  # how many axes follow the masked one

    def with_values(self, values: View) -> "Selection":
        """The same selection of other full-length values."""
        return Selection(values, self.mask, self.mask_id, self.after)

    @property
    def axis(self) -> int:
        return len(self.values.shape) - self.after - 1

    @property
    def where(self) -> View:
        """The mask, shaped to broadcast against the values."""
        return adopt(self.mask.reshape((-1,) + (1,) * self.after))

    @property
    def shape(self) -> tuple[int | None, ...]:  # type: ignore[override]
        return (*self.values.shape[: self.axis], None, *self.values.shape[self.axis + 1 :])

    dtype = property(attrgetter("values.dtype"))
    device = property(attrgetter("values.device"))
    pinned_device = property(attrgetter("values.pinned_device"))

    def __getattr__(self, name: str) -> NoReturn:
        raise data_dependent_shape("a selection by a traced mask") if name in View.__slots__ else AttributeError(name)


def masked_axes(view: View, plan: Plan) -> tuple[View, int]:
    """The plan's view with the mask's axes where the result has its batch, and how many axes follow them."""
    before, after = plan.around_batch()
    arranged = view.derive(layouts.permute(plan.layout, [*before, *plan.picks[0].axes, *after]), plan.pins)
    return arranged, len(after)


def select(view: View, plan: Plan) -> Selection:
    mask = plan.picks[0].index
    arranged, after = masked_axes(view, plan)
    lengths = arranged.shape
    flat = (*lengths[: plan.position], math.prod(mask.shape), *lengths[len(lengths) - after :])
    values = views.reshape(materialize(arranged), flat)
    return Selection(values, to_jax(views.reshape(mask, -1)), MaskId.of(mask), after)


def align(source: Selection, mask: jax.Array, mask_id: MaskId) -> View:
    """The selected values of `source`, moved to the true entries of the flat `mask`."""
    values = source.values
    if source.mask_id.matches(mask_id):
        return values
    if source.mask.size:
        positions = run(compact, [adopt(source.mask)], (("size", source.mask.size), ("dtype", int32), ("repeat", True)))
        values = _take(values, positions, source.axis, "clip")
    # The padding repeats the first value, so a selection of one broadcasts, as in NumPy.
    count = jnp.sum(source.mask)
    return expand(values, source.axis, mask, jnp.where(count == 1, jnp.sum(mask), count))


def expand(values: View, axis: int, mask: jax.Array, count: jax.Array | int, *, exact: bool = True) -> View:
    """`values`, of which the first `count` along `axis` matter, spread over the true entries of the flat `mask`.

    If the counts do not match, that is an out-of-range read. Unless `exact`, spare values are ignored.
    """
    needed = jnp.sum(mask)
    fits = needed == count if exact else needed <= count
    if checks.enabled.value:
        checks.require(fits, needed, lambda n: IndexError(f"a mask selects {n} elements, but the values do not match"))
    if not values.shape[axis]:
        shape = (*values.shape[:axis], mask.size, *values.shape[axis + 1 :])
        return adopt(fill_invalid(jnp.zeros((), bool), jnp.zeros(shape, values.dtype)))
    return adopt(fill_invalid(fits, to_jax(spread(values, axis, mask, "clip"))))


def spread(values: View, axis: int, mask: jax.Array, mode: Mode) -> View:
    """One entry along `axis` for each of the mask's: the k-th true one gets the k-th value, a false one any."""
    return _take(values, run(running_count, [adopt(mask)], (("dtype", int32),)), axis, mode)


def broadcast_selections(operands: Sequence[View], *, in_place: bool) -> tuple[Selection, list[View]]:
    """A selection with the length that `operands` broadcast to, and all of them as full-length values under its mask.

    If `in_place`, the first operand is the target, and its length stands.
    """
    selections = [operand for operand in operands if isinstance(operand, Selection)]
    lead = selections[0]
    if any(selection.after != lead.after for selection in selections):
        raise data_dependent_shape("broadcasting two selections along different axes")
    lengths = [1 if isinstance(operand, Selection) else _length_beside(lead, operand) for operand in operands]
    masks = [selection.mask for selection in selections if not selection.mask_id.matches(lead.mask_id)]
    fixed = [length for length in lengths if length != 1]
    if (masks or fixed) and not in_place:
        lead = _broadcast_length(lead, masks, fixed)
    values = []
    for operand, length in zip(operands, lengths, strict=True):
        if isinstance(operand, Selection):
            operand = align(operand, lead.mask, lead.mask_id)
        elif length != 1:
            operand = expand(operand, len(operand.shape) - lead.after - 1, lead.mask, length)
        values.append(operand)
    return lead, values


def _length_beside(selection: Selection, operand: View) -> int:
    return operand.shape[-selection.after - 1] if len(operand.shape) > selection.after else 1


def _broadcast_length(lead: Selection, masks: Sequence[jax.Array], fixed: Sequence[int]) -> Selection:
    """`lead` under a mask that counts to the first length that is not 1. Any selection may turn out to hold one."""
    count = jnp.sum(lead.mask)
    for other in [*map(jnp.sum, masks), *map(jnp.asarray, fixed)]:
        count = jnp.where(count == 1, other, count)
    mask = jnp.arange(max([lead.mask.size, *(mask.size for mask in masks), *fixed]), dtype=count.dtype) < count
    return Selection(lead.values, mask, MaskId.of(adopt(mask)), lead.after)


def _take(values: View, positions: View, axis: int, mode: Mode) -> View:
    plan = Plan(values.layout, values.pins, (Pick((axis,), positions, axis, mode),), axis)
    return run(identity, [resolve(values, plan).site])
