"""`x[mask]` under a trace: full-length values kept beside their mask, since the true length is unknown."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple, NoReturn

import jax
import jax.numpy as jnp

from stridex._access import views
from stridex._access.resolve import resolve
from stridex._access.transfer import V, adopt, materialize, to_jax
from stridex._core import layout as _layout
from stridex._core.dtypes import DType, int32
from stridex._core.errors import data_dependent_shape
from stridex._indexing.selection import Mode, Pick, Plan
from stridex._lowering.compact import compact, running_count
from stridex._lowering.values import fill_invalid
from stridex._runtime import checks
from stridex._runtime.launch import identity, run
from stridex._runtime.storage import View


class MaskId(NamedTuple):
    """Two masks are the same when their buffers, layouts and pins are."""

    buffer: Any
    layout: _layout.Layout
    pins: tuple[Any, ...]

    @classmethod
    def of(cls, mask: View) -> "MaskId":
        return cls(mask._storage.buffer, mask._layout, mask._pins)

    def matches(self, other: "MaskId") -> bool:
        return self.buffer is other.buffer and self.layout == other.layout and self.pins is other.pins


class Deferred(NamedTuple):
    values: Any  # a view with one axis as long as the mask
    mask: jax.Array  # flat
    mask_id: MaskId
    after: int  # how many axes follow the masked one

    @property
    def axis(self) -> int:
        return len(self.values.shape) - self.after - 1

    @property
    def where(self) -> jax.Array:
        """The mask, shaped to broadcast against the values."""
        return self.mask.reshape((-1,) + (1,) * self.after)


class _Selection:
    """Mixed into the array class. Whatever is not taught about selections ends up asking for the storage."""

    _deferred: Deferred
    __jax_array__ = None  # so that `jax_array * selection` is left to the selection

    @property
    def shape(self) -> tuple[int | None, ...]:
        lengths, axis = self._deferred.values.shape, self._deferred.axis
        return (*lengths[:axis], None, *lengths[axis + 1 :])

    @property
    def dtype(self) -> DType:
        dtype: DType = self._deferred.values.dtype
        return dtype

    @property
    def _storage(self) -> NoReturn:
        raise data_dependent_shape("a selection by a traced mask")

    _layout = _pins = _writeable = _base = _storage


@cache
def _selection_class(cls: Any) -> Any:
    selection: Any = type(cls.__name__, (_Selection, cls), {"__module__": cls.__module__})
    # Returning one from a transform needs its length too.
    jax.tree_util.register_pytree_node(selection, lambda view: view._storage, lambda *_: None)
    return selection


def wrap(deferred: Deferred) -> Any:
    view = object.__new__(_selection_class(deferred.values.__class__))
    view._deferred = deferred
    return view


def with_values(selection: V, values: V) -> V:
    """The same selection of other full-length values."""
    changed: V = wrap(selection._deferred._replace(values=values))
    return changed


def masked_axes(view: V, plan: Plan) -> tuple[V, int]:
    """The plan's view with the mask's axes where the result has its batch, and how many axes follow them."""
    before, after = plan.around_batch()
    arranged = view._derive(_layout.permute(plan.layout, [*before, *plan.picks[0].axes, *after]))
    arranged._pins = plan.pins
    return arranged, len(after)


def select(view: V, plan: Plan) -> V:
    mask = plan.picks[0].index
    arranged, after = masked_axes(view, plan)
    lengths = arranged.shape
    flat = (*lengths[: plan.position], math.prod(mask.shape), *lengths[len(lengths) - after :])
    values = views.reshape(materialize(arranged), flat)
    selection: V = wrap(Deferred(values, to_jax(views.reshape(mask, -1)), MaskId.of(mask), after))
    return selection


def align(source: Deferred, mask: jax.Array, mask_id: MaskId) -> View:
    """The selected values of `source`, moved to the true entries of the flat `mask`."""
    values: View = source.values
    if source.mask_id.matches(mask_id):
        return values
    if source.mask.size:
        positions = run(
            compact, [adopt(View, source.mask)], (("size", source.mask.size), ("dtype", int32), ("repeat", True))
        )
        values = _take(values, View._whole(positions), source.axis, "clip")
    # The padding repeats the first value, so a selection of one broadcasts, as in NumPy.
    count = jnp.sum(source.mask)
    return expand(values, source.axis, mask, jnp.where(count == 1, jnp.sum(mask), count))


def expand(values: V, axis: int, mask: jax.Array, count: jax.Array | int, *, exact: bool = True) -> V:
    """`values`, of which the first `count` along `axis` matter, spread over the true entries of the flat `mask`.

    If the counts do not match, that is an out-of-range read. Unless `exact`, spare values are ignored.
    """
    needed = jnp.sum(mask)
    fits = needed == count if exact else needed <= count
    if checks.enabled.value:
        checks.require(fits, needed, lambda n: IndexError(f"a mask selects {n} elements, but the values do not match"))
    if not values.shape[axis]:
        shape = (*values.shape[:axis], mask.size, *values.shape[axis + 1 :])
        return adopt(type(values), fill_invalid(jnp.zeros((), bool), jnp.zeros(shape, values.dtype)))
    return adopt(type(values), fill_invalid(fits, to_jax(spread(values, axis, mask, "clip"))))


def spread(values: V, axis: int, mask: jax.Array, mode: Mode) -> V:
    """One entry along `axis` for each of the mask's: the k-th true one gets the k-th value, a false one any."""
    return _take(values, View._whole(run(running_count, [adopt(View, mask)], (("dtype", int32),))), axis, mode)


def broadcast_selections(operands: Sequence[View], *, in_place: bool) -> tuple[Deferred, list[View]]:
    """A selection with the length that `operands` broadcast to, and all of them as full-length values under its mask.

    If `in_place`, the first operand is the target, and its length stands.
    """
    selections: list[Deferred] = [operand._deferred for operand in operands if operand._deferred is not None]
    lead = selections[0]
    if any(selection.after != lead.after for selection in selections):
        raise data_dependent_shape("broadcasting two selections along different axes")
    lengths = [1 if operand._deferred is not None else _length_beside(lead, operand) for operand in operands]
    masks = [selection.mask for selection in selections if not selection.mask_id.matches(lead.mask_id)]
    fixed = [length for length in lengths if length != 1]
    if (masks or fixed) and not in_place:
        lead = _broadcast_length(lead, masks, fixed)
    values = []
    for operand, length in zip(operands, lengths, strict=True):
        if operand._deferred is not None:
            operand = align(operand._deferred, lead.mask, lead.mask_id)
        elif length != 1:
            operand = expand(operand, len(operand.shape) - lead.after - 1, lead.mask, length)
        values.append(operand)
    return lead, values


def _length_beside(selection: Deferred, operand: View) -> int:
    return operand.shape[-selection.after - 1] if len(operand.shape) > selection.after else 1


def _broadcast_length(lead: Deferred, masks: Sequence[jax.Array], fixed: Sequence[int]) -> Deferred:
    """`lead` under a mask that counts to the first length that is not 1. Any selection may turn out to hold one."""
    count = jnp.sum(lead.mask)
    for other in [*map(jnp.sum, masks), *map(jnp.asarray, fixed)]:
        count = jnp.where(count == 1, other, count)
    mask = jnp.arange(max([lead.mask.size, *(mask.size for mask in masks), *fixed]), dtype=count.dtype) < count
    return lead._replace(mask=mask, mask_id=MaskId.of(adopt(View, mask)))


def _take(values: V, positions: View, axis: int, mode: Mode) -> V:
    plan = Plan(values._layout, values._pins, (Pick((axis,), positions, axis, mode),), axis)
    return type(values)._whole(run(identity, [resolve(values._storage, plan).site]))
