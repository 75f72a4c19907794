"""`repr` and `str`. Debuggers and error messages call them on any array, so they neither raise nor change anything."""

import math
import re

import jax
import numpy as np

from stridex._access.read import getitem
from stridex._access.transfer import peek
from stridex._core.layout import Layout
from stridex._runtime.view import Placeholder, View

_MOST = 2**20  # elements to print of a view that repeats its storage; NumPy never shortens a short axis


def describe(view: View | None, *, bare: bool, as_numpy: bool = False) -> str:
    """The text of `repr`, or with `bare` that of `str`."""
    if view is None:
        return "Array(uninitialised)"
    if isinstance(view, Placeholder):
        return f"Array({view.leaf!r})"
    if view.is_traced:
        return _without_values(view, "traced")
    try:
        # Outside any trace, so that a look at an array does not count as capturing it.
        with jax.core.eval_context(), jax.transfer_guard("allow"), jax.debug_nans(False), jax.debug_infs(False):
            text = _values(view, bare)
    except MemoryError:
        return _without_values(view, "too large to show")
    except RuntimeError:
        with view.storage.lock:
            deleted = not view.storage.is_only_on_host and view.storage.root.read(None).is_deleted()
        return _without_values(view, "deleted" if deleted else "failed")
    shape = f", shape={view.shape}" if 0 in view.shape and len(view.shape) > 1 else ""
    if as_numpy and not bare:
        return _as_numpy_shows(view, text)
    return text if bare else f"Array({text}{shape}, dtype={view.dtype})"


def _as_numpy_shows(view: View, text: str) -> str:
    """NumPy adds the dtype and the shape only where the text does not tell them."""
    blank = np.broadcast_to(np.zeros((), view.dtype), view.shape)
    if blank.size <= np.get_printoptions()["threshold"]:
        return repr(peek(view) if view.role == "array" else peek(view)[()])
    with np.printoptions(threshold=0, edgeitems=1):
        extras = re.search(r"\]([^\]]*)$", repr(blank))
    return f"array({text}{' '.join(extras[1].split()) if extras else ')'}"


def _without_values(view: View, reason: str) -> str:
    return f"Array({reason}, shape={view.shape}, dtype={view.dtype})"


def _values(view: View, bare: bool) -> str:
    if 0 in view.shape:
        return "[]"
    options = np.get_printoptions()
    threshold, edge = options["threshold"], options["edgeitems"]
    shown = view.shape
    if math.prod(shown) > threshold:
        shown, threshold = tuple(min(length, 2 * edge + 1) for length in shown), 0
    if math.prod(shown) > max(_MOST, math.prod(view.storage.layout.shape)):
        raise MemoryError
    host = peek(view if shown == view.shape else _corners(view, edge))
    if not bare:
        return np.array2string(host, separator=", ", prefix="Array(", suffix=",", threshold=threshold)
    return np.array2string(host, threshold=threshold) if view.shape else str(host)


def _corners(view: View, edge: int) -> View:
    """An array whose summary is that of `view`. Off the CPU, it is all that has to be fetched."""
    lengths, strides, offset = view.layout
    kept = 2 * edge + 1  # the entry in the middle makes NumPy print the dots
    lengths = tuple(length if stride else min(length, kept) for length, stride in zip(lengths, strides, strict=True))
    view = view.derive(Layout(lengths, strides, offset))
    if view.storage.backend.host_memory:
        return view
    key = tuple(np.r_[: edge + 1, -edge:0] if length > kept else slice(None) for length in lengths)
    return getitem(view, key, "outer")
