"""`x[key]`: a view where NumPy gives one, else one gather."""

from types import EllipsisType

from stridex._access import deferred
from stridex._access.keys import Key, make_plan
from stridex._access.resolve import is_traced, lone_mask, resolve
from stridex._access.small_keys import as_small_key
from stridex._access.transfer import materialize
from stridex._indexing.plan import Style
from stridex._indexing.selection import Plan
from stridex._runtime.calls import Call, identity, launch, prepare
from stridex._runtime.prepared import recall
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import View


def getitem(view: View, key: Key, style: Style = "numpy") -> View:
    small = as_small_key(view, key if isinstance(key, tuple) else (key,)) if style == "numpy" else None
    if small is not None:
        kinds, operands = small
        if len(operands) > 1 or not (operands[0].shape or EllipsisType in kinds):
            return launch(recall(("read", kinds), operands, lambda: _prepare_gather(view, make_plan(view, key))))
    return read(view, make_plan(view, key, style))


def read(view: View, plan: Plan) -> View:
    if not plan.picks and not plan.snapshot:
        return view.derive(plan.layout, plan.pins)
    mask = lone_mask(plan)
    if mask is not None and is_traced(mask):
        return deferred.select(view, plan)
    return launch(_prepare_gather(view, plan))


def read_copy(view: View, plan: Plan) -> View:
    """`read`, with a copy in place of a view."""
    selected = read(view, plan)
    return selected if plan.picks or plan.snapshot else materialize(selected)


def _prepare_gather(view: View, plan: Plan) -> Call:
    # Under a trace the length is a constant, and padding could only spoil a gradient.
    pad = lone_mask(plan) is not None and not is_tracing() and not view.storage.sharded
    site, shape, _ = resolve(view, plan, pad="exact" if pad else None)
    return prepare(identity, [site], role="scalar", shape=shape if pad and not plan.position else None)
