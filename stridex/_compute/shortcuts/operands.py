"""The operands that a shortcut takes."""

from typing import Any

from stridex._core.dtypes import ALL, SCALAR_KINDS
from stridex._runtime.view import Handle, View, view_of

# The type of a number, and what it brings to a promotion: itself if it is Python's, else its dtype.
NUMBERS: dict[type, Any] = {kind: kind for kind in SCALAR_KINDS} | {dtype.type: dtype for dtype in ALL}


def plain(operand: object) -> View | None:
    """The view of an array that the host may read, if it is small."""
    if isinstance(operand, Handle):
        view = view_of(operand)
        if type(view) is View and view.storage.placement is None and not view.pins:
            return view
    return None
