"""An array is a pytree with one leaf, its logical value, so JAX's own transforms take it by value."""

from typing import Any

import jax
import numpy as np

from stridex import linalg
from stridex._access.transfer import adopt, to_jax
from stridex._array import Array
from stridex._core.dtypes import ALL, NARROWED, x64_enabled
from stridex._core.layout import Layout
from stridex._functions import sets
from stridex._runtime.journal import is_starting
from stridex._runtime.kernels import warn_narrowed
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import current_trace, resumed


def _flatten(x: Array) -> tuple[tuple[Any], None]:
    storage = x._storage
    if not isinstance(storage, Storage):
        return (storage.leaf,), None
    newest = x._pins[-1].position._storage if x._pins else storage
    with resumed(newest.owner if newest.traced else None):
        leaf = storage.export() if x._is_whole() else to_jax(x)
        if leaf.dtype in NARROWED and not x64_enabled() and type(leaf) is not np.ndarray:
            # Here and not in unflatten, because a loop's carry must leave with the dtype that it came with.
            warn_narrowed(leaf.dtype)
            leaf = jax.lax.convert_element_type(leaf, NARROWED[leaf.dtype])
    return (leaf,), None


class _Opaque:
    """Stands for the storage when JAX fills a tree with things that are no arrays: specs, axes, shapes or `None`."""

    traced = False

    def __init__(self, leaf: Any) -> None:
        self.leaf = self.buffer = leaf

    def __getattr__(self, name: str) -> Any:
        if name == "dtype":
            return self.leaf.dtype
        raise TypeError(f"this Array stands for {self.leaf!r} in a pytree, and has no values")


def _unflatten(_: None, leaves: Any) -> Array:
    (leaf,) = leaves
    if isinstance(leaf, Array):  # as from `jax.tree.map(xp.zeros_like, x)`, or in a Jacobian
        (leaf,), _ = _flatten(leaf)
    if isinstance(leaf, jax.Array) and leaf.dtype in ALL:
        with resumed(None):
            x = adopt(Array, leaf)
            x._storage.by_value = is_starting(current_trace())
            return x
    if type(leaf) is np.ndarray and leaf.dtype in ALL:
        host = leaf.copy()
        host.flags.writeable = False  # flattening hands it out again
        with resumed(None):
            return Array._whole(Storage(host, current_trace(), shared=True))
    x = object.__new__(Array)
    x._storage = _Opaque(leaf)  # type: ignore[assignment]
    x._layout = Layout(getattr(leaf, "shape", ()), (), 0)
    x._pins, x._writeable, x._base = (), False, None
    return x


jax.tree_util.register_pytree_node(Array, _flatten, _unflatten)

# These names are stored in serialized exports, so they must never change.
jax.export.register_pytree_node_serialization(
    Array, serialized_name="stridex.Array", serialize_auxdata=lambda _: b"", deserialize_auxdata=lambda _: None
)
for _result in (
    *(linalg.EigResult, linalg.EighResult, linalg.QRResult, linalg.SlogdetResult, linalg.SVDResult),
    *(sets.UniqueAllResult, sets.UniqueCountsResult, sets.UniqueInverseResult),
):
    jax.export.register_namedtuple_serialization(_result, serialized_name=f"stridex.{_result.__name__}")
