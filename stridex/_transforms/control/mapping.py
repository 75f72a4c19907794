"""`stridex.vmap`: `jax.vmap`, with the function's writes to its mapped arguments handed back."""

import functools
import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from stridex._access.extents.forms import place_of
from stridex._access.links import are_linked
from stridex._access.transfer import adopt, to_jax
from stridex._access.write import assign
from stridex._array import Array, view_of, wrap
from stridex._core.errors import TraceError
from stridex._functions.calling import is_array
from stridex._functions.strides import shares_memory
from stridex._runtime.precision import precision
from stridex._transforms.callables import note_wrapping


def vmap(
    function: Callable[..., Any],
    in_axes: Any = 0,
    out_axes: Any = 0,
    axis_name: Hashable | None = None,
    axis_size: int | None = None,
) -> Callable[..., Any]:
    """`jax.vmap`, for a function that writes to the arguments that are mapped. Its results are fresh arrays.

    >>> def normalize(row):
    ...     row /= row.sum()
    >>> x = xp.asarray([[1.0, 3.0], [2.0, 2.0]])
    >>> xp.vmap(normalize)(x)
    >>> x
    Array([[0.25, 0.75],
           [0.5 , 0.5 ]], dtype=float32)
    """

    @functools.wraps(function)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        structure: Any
        leaves, structure = jax.tree.flatten((args, kwargs), is_leaf=is_array)
        prefix = (tuple(in_axes) if isinstance(in_axes, list) else in_axes, 0)
        axes = _axis_of_each(prefix, structure.unflatten(range(len(leaves))))
        firsts: dict[Hashable, int] = {}  # so that an array which is passed twice is one array inside
        source = [firsts.setdefault((_identity(leaf), axis), n) for n, (leaf, axis) in enumerate(zip(leaves, axes))]  # noqa: B905
        places = [place for place in firsts.values() if axes[place] is not None]

        def lane(*values: jax.Array) -> tuple[Any, dict[int, jax.Array]]:
            given = dict(zip(places, values, strict=True))
            arrays = {place: wrap(adopt(given[place])) for place in places if isinstance(leaves[place], Array)}
            for place, x in arrays.items():
                view_of(x).writeable = view_of(leaves[place]).writeable
            args, kwargs = structure.unflatten([arrays.get(n, given.get(n, leaves[n])) for n in source])
            result = function(*args, **kwargs)
            return result, {place: to_jax(view_of(x)) for place, x in arrays.items() if view_of(x).storage.version}

        with precision(*[leaf.dtype for leaf in leaves if isinstance(leaf, Array)]):
            values = [to_jax(view_of(leaves[n])) if isinstance(leaves[n], Array) else leaves[n] for n in places]
            lanes = jax.vmap(lane, tuple([axes[n] for n in places]), (out_axes, 0), axis_name, axis_size)
            result, written = lanes(*values)
            _check_apart(written, [leaves[n] if source[n] == n else None for n in range(len(leaves))])
            for place, value in written.items():
                assign(view_of(leaves[place]), jnp.moveaxis(value, 0, axes[place]))
        return result

    return note_wrapping(mapped, function, lambda inner: vmap(inner, in_axes, out_axes, axis_name, axis_size))


def _axis_of_each(prefix: Any, skeleton: Any) -> list[Any]:
    axes: list[Any] = []
    try:
        jax.tree.map(
            lambda axis, below: axes.extend([axis] * len(jax.tree.leaves(below))),
            prefix,
            skeleton,
            is_leaf=lambda node: node is None,
        )
    except ValueError:
        raise ValueError(f"in_axes must be an int, None, or a tuple that fits the arguments, got {prefix[0]}") from None
    return axes


def _identity(leaf: object) -> Hashable:
    return (
        (view_of(leaf).storage, place_of(view_of(leaf)), leaf.flags.writeable) if isinstance(leaf, Array) else id(leaf)
    )


def _check_apart(written: dict[int, jax.Array], leaves: Sequence[Any]) -> None:
    for place, (other, y) in itertools.product(written, enumerate(leaves)):
        if other != place and isinstance(y, Array):
            x = leaves[place]
            first, second = view_of(x), view_of(y)
            plain = first.storage is second.storage and not (first.pins or second.pins)
            if shares_memory(x, y) if plain else are_linked(first.storage, second.storage):
                raise TraceError("under vmap, an argument that is written must not overlap another; pass a copy")
