"""What is known of a traced integer or mask without its value."""

from collections.abc import Hashable, Sequence

import jax
import numpy as np

from stridex._core import intervals
from stridex._core.affine import Affine, Same
from stridex._core.intervals import Interval
from stridex._runtime import scopes
from stridex._runtime.handle import Handle, view_of
from stridex._runtime.trace_state import begin_read
from stridex._runtime.tracing import current_trace
from stridex._runtime.view import Data, View


def form_of(number: object) -> Affine:
    """Of an integer scalar of any kind. Equal forms have equal values."""
    if isinstance(number, (int, np.integer)):
        return Affine(constant=int(number))
    view = view_of(number) if isinstance(number, Handle) else number
    if not isinstance(view, View):
        return Affine.unknown(Same(view if isinstance(view, jax.Array) else object()))  # a host array may change
    return (view.is_whole and view.storage.tracing.form) or Affine.unknown(identity_of(view))


def bounds_of(number: View | int) -> Interval:
    """The least and the greatest value of an integer scalar, here."""
    bounds = form_of(number).bounds(scopes.facts())
    if isinstance(number, int) or number.storage.tracing.exact is not None or intervals.fits(bounds, number.dtype):
        return bounds
    return intervals.of_dtype(number.dtype)  # it may have wrapped


def identity_of(view: View) -> Hashable:
    """Under a trace, views with equal identities hold equal values."""
    if view.storage.traced:
        begin_read(view.storage, current_trace())  # in a loop, or as a mirror, it has another buffer from here on
    is_mask = view.storage.dtype == np.bool_ and view.storage.tracing.exact is None
    contents = (is_mask and view.storage.tracing.form) or Same(view.storage.current)
    return contents if not view.extents and view.is_whole else (contents, view.dtype, place_of(view))


def form_of_mask(operation: Hashable, operands: Sequence[Data]) -> Affine:
    """`x[x > 0] = f(x[x > 0])` computes its mask twice, and this tells that both select the same slots."""
    names = [
        identity_of(x) if isinstance(x, View) else Same(x) if x.shape else (x.dtype, x.tobytes()) for x in operands
    ]
    return Affine.unknown((operation, *names))


def place_of(view: View) -> Hashable:
    """Views of one storage with equal places are the same elements."""
    if not (view.pins or view.extents):
        return view.layout
    pins = tuple([(pin.length, pin.stride, pin.period, pin.mode, form_of(pin.position)) for pin in view.pins])
    return view.full.layout, pins, tuple([extent and extent.key for extent in view.extents])
