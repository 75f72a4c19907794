"""The lowering pass, for a person or a program to look at."""

import dataclasses

import jax
from jax import lax

from stridex._access.keys import Key, make_plan
from stridex._access.resolve import resolve
from stridex._access.selects import choose_fill
from stridex._access.transfer import to_jax
from stridex._array import ArrayLike, view_of
from stridex._core.layout import Shape
from stridex._functions.calling import as_array
from stridex._kernels.casts import identity
from stridex._lowering.coordinates import Address, find_positions, start_indices
from stridex._lowering.recipe import Numbers, Recipe
from stridex._runtime.calls import Site, run, runs_on_host
from stridex._runtime.storage import Storage
from stridex._runtime.view import View


@dataclasses.dataclass(frozen=True)
class Lowering:
    """The arguments with which `lax.gather` reads `x[key]`, and `lax.scatter` writes it."""

    frame_shape: Shape
    """The operand is the storage, `(x if x.base is None else x.base).to_jax()`, reshaped to this."""
    start_indices: jax.Array
    """The index vectors, along the last axis. Those of a traced index that is out of range are -1."""
    gather_dimension_numbers: lax.GatherDimensionNumbers
    scatter_dimension_numbers: lax.ScatterDimensionNumbers
    slice_sizes: Shape
    result_shape: Shape
    """The shape of `x[key]`. The gather's output has it, except that an axis of stride 0 has length 1."""


def lower(x: ArrayLike, key: Key, /) -> Lowering:
    """How `x[key]` becomes a gather or a scatter.

    >>> x = xp.arange(24).reshape(2, 3, 4)
    >>> low = xp.lower(x, (1, [2, 0]))
    >>> operand = x.to_jax().reshape(low.frame_shape)
    >>> jax.lax.gather(operand, low.start_indices, low.gather_dimension_numbers, low.slice_sizes)
    Array([[20, 21, 22, 23],
           [12, 13, 14, 15]], dtype=int32)
    """
    view = view_of(as_array(x))
    site, recipe = _lower(view, key)
    if 0 in recipe.shape:
        raise ValueError(f"the selection has shape {recipe.shape}, so there is nothing to gather or scatter")
    corner = site.lowered()[1][0] * recipe.width
    starts = run(_starts, (recipe.index_dtype.type(corner)[...], *site.indices), (("recipe", recipe),))
    numbers = recipe.read_numbers
    indices = to_jax(starts)
    return Lowering(numbers.operand_shape, indices, numbers.gather, numbers.scatter, numbers.slice_sizes, recipe.shape)


def explain(x: ArrayLike, key: Key, /) -> str:
    """What `x[key]` and `x[key] = value` do, in words: how a kernel would do each, and which executor does.

    >>> print(xp.explain(xp.zeros((100, 8)), ([3, 5], slice(2, 6))))
    storage  float32 (100, 8)
    view     shape (100, 4), strides (8, 1), offset 2, in elements
    result   (2, 4)
    frame    (100, 8)
    read     gather on (800,): window dims (1,), collapsed (), indexed (0,), slice sizes (4,)
    write    scatter on (800,): window dims (1,), collapsed (), indexed (0,), slice sizes (4,)
    executor host
    """
    view = view_of(as_array(x))
    plan = make_plan(view, key)
    site, recipe = _lower(view, key)
    shape, strides, offset = plan.layout
    lines = [
        ("storage", f"{view.dtype} {site.storage.layout.shape}"),
        ("view", f"shape {shape}, strides {strides}, offset {offset}, in elements"),
        ("result", str(recipe.shape)),
    ]
    if 0 not in recipe.shape:
        reads = "dynamic_slice" if recipe.reads_by == "slice" else f"gather {_spell(recipe.read_numbers)}"
        writes = "dynamic_update_slice" if recipe.writes_by == "slice" else f"scatter {_spell(recipe.write_numbers)}"
        lines.append(("frame", str(recipe.frame.shape)))
        lines.append(("read", reads if plan.picks or plan.snapshot else f"a view; when its values are used, {reads}"))
        lines.append(("write", writes))
        if choose_fill(view, plan) and not runs_on_host(site._replace(storage=view.storage), identity):
            lines.append(("fill", "select, for a value that is the same at every index"))
    site = site._replace(storage=view.storage)
    lines.append(("executor", "host" if runs_on_host(site, identity) else "XLA"))
    return "\n".join(f"{name:8} {text}" for name, text in lines)


def _spell(numbers: Numbers) -> str:
    return (
        f"on {numbers.operand_shape}: window dims {numbers.windows}, collapsed {numbers.collapsed}, "
        f"indexed {numbers.indexed}, slice sizes {numbers.slice_sizes}"
    )


def _lower(view: View, key: Key) -> tuple[Site, Recipe]:
    plan = make_plan(view, key)
    if view.storage.extents:  # the user has no way to see the scratch
        view = View.of(Storage(jax.ShapeDtypeStruct(view.storage.visible_shape, view.dtype), None, shared=True))
    site = resolve(view, plan)
    recipe, _ = site.lowered()
    assert isinstance(recipe, Recipe)
    return site, recipe


def _starts(corner: jax.Array, *indices: jax.Array, recipe: Recipe) -> jax.Array:
    address = Address(recipe, corner, indices)
    positions = find_positions(address)
    return start_indices(address, recipe.read_numbers, positions, positions.valid)
