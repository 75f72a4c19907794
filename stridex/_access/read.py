"""`x[key]`: a view where NumPy gives one, else one gather."""

from typing import Any

from stridex._access import deferred
from stridex._access.keys import make_plan
from stridex._access.resolve import is_traced, lone_mask, resolve
from stridex._access.transfer import V
from stridex._core.layout import contiguous
from stridex._indexing.plan import Style
from stridex._indexing.selection import Plan
from stridex._runtime.launch import identity, locate, run
from stridex._runtime.tracing import is_tracing


def getitem(view: V, key: Any, style: Style = "numpy") -> V:
    return read(view, make_plan(view, key, style))


def read(view: V, plan: Plan) -> V:
    if not plan.picks:
        if plan.snapshot:
            storage = run(identity, (locate(view._storage, plan.layout, plan.pins),))
            storage.scalar = True
            return type(view)._whole(storage)
        result = view._derive(plan.layout)
        result._pins = plan.pins
        return result
    mask = lone_mask(plan)
    if mask is not None and is_traced(mask):
        return deferred.select(view, plan)
    # Under a trace the length is a constant, and padding could only spoil a gradient.
    pad = mask is not None and not is_tracing() and not view._storage.sharded
    site, shape, padded = resolve(view._storage, plan, pad="exact" if pad else None)
    storage = run(identity, (site,))
    result = type(view)._whole(storage)
    if pad and not plan.position:
        storage.padded = result._layout = contiguous(shape)
    storage.scalar = not padded
    return result
