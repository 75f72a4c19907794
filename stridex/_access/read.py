"""`x[key]`: a view where NumPy gives one, else one gather."""

import jax.numpy as jnp

from stridex._access.extents.forms import identity_of
from stridex._access.extents.picking import locate_picks, select_slots, selects_slots
from stridex._access.extents.traced import as_operand
from stridex._access.keys import Key, make_plan
from stridex._access.transfer import materialize
from stridex._core.affine import Affine
from stridex._core.extents import are_traced, needs_packing
from stridex._indexing.basic import apply_basic
from stridex._indexing.plan import Style
from stridex._indexing.selection import Plan
from stridex._kernels.casts import identity
from stridex._lowering.loose import pack
from stridex._runtime.calls import Call, launch, prepare
from stridex._runtime.view import Padded, View


def getitem(view: View, key: Key, style: Style = "numpy") -> View:
    entries = key if isinstance(key, tuple) else (key,)
    if not view.extents and (layout := apply_basic(view.layout, entries)) is not None and layout.shape:
        return view.derive(layout)
    return read(view, make_plan(view, key, style))


def read(view: View, plan: Plan) -> View:
    if not plan.picks and not plan.snapshot:
        return Padded.around(view.derive(plan.layout, plan.pins), plan.extents)
    if len(plan.picks) == 1 and selects_slots(plan, plan.picks[0]):
        arranged, shape, extents = select_slots(view, plan)
        return launch(prepare(jnp.reshape, [arranged], (("shape", shape),), extents=extents))
    result = launch(_prepare_gather(view, plan))
    if result.storage.traced and not (plan.picks or result.shape) and result.dtype.kind in "iu":
        # Read twice, as a bound often is, it is known to be the same.
        result.storage.tracing.form = Affine.unknown(identity_of(view.derive(plan.layout, plan.pins)))
    return result


def read_copy(view: View, plan: Plan) -> View:
    """`read`, with a copy in place of a view."""
    selected = read(view, plan)
    return selected if plan.picks or plan.snapshot else materialize(selected)


def _prepare_gather(view: View, plan: Plan) -> Call:
    site, extents, _ = locate_picks(view, plan, writing=False)
    if not extents:
        return prepare(identity, [site], role="scalar")
    if are_traced(extents) or not needs_packing(site.shape, extents):
        return prepare(identity, [site], role="scalar", extents=extents)
    return prepare(pack, [site, *[as_operand(extent and extent.length) for extent in extents]], extents=extents)
