"""Matrix products. Small ones become sums, and in a loop `v @ m[:, i:]` computes only the columns that count."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._tuning.building import OpBuilder, Rewrite
from stridex._tuning.graph import ELEMENTWISE, RESHAPES, Op
from stridex._tuning.runs import ends, outside_run
from stridex._tuning.windows import cut, source_axis

_SMALL_PRODUCT = 2048  # multiplications
_CALLS = ("pow", "sin", "cos", "tan", "atan2", "log", "exp")  # too costly to redo for each sum
_LIBRARY_FROM = 128  # rows and columns, from which a transposed copy pays
_ROWS, _COLUMNS = 8, 64  # of a tile
_TILED = range(2**15, 2**19)  # elements of the matrix. Strips of a larger one miss the cache


def _product(builder: OpBuilder, op: Op) -> Op | None:
    """A library call costs more than a small product does, and its operands must be written out in full."""
    x, y = op.inputs
    (left, right), (batch, _) = op.params["dimension_numbers"]
    is_large = len(x.shape) == len(y.shape) == 2 and min(*x.shape, *y.shape) >= _LIBRARY_FROM
    if is_large and op.dtype == np.float64 and left == (1,) and _comes_from(x, ("transpose",)):
        # XLA would fold the transpose into the product, which then misses the quicker of its libraries.
        return builder.again(op, [_materialized(builder, x), y])
    if batch or len(left) != 1 or not x.dtype == y.dtype == op.dtype or op.dtype.itemsize < 4:
        return None
    is_small = op.size * x.shape[left[0]] <= _SMALL_PRODUCT
    is_run = not op.shape and outside_run(x, 0) is not None
    is_scaled = x.name == "mul" and left == (1,) and len(y.shape) == 1 and op.dtype.kind == "f"  # `a * m @ v`
    if not (is_scaled or (builder.loop_depth and (is_small or is_run))):
        return None
    x, y = (_materialized(builder, each) if _comes_from(each, _CALLS) else each for each in (x, y))
    return builder.apply(_summed_products, x, y, left=left[0], right=right[0])


def _comes_from(op: Op, names: tuple[str, ...], depth: int = 6) -> bool:
    inputs = op.inputs if depth and op.name in (*ELEMENTWISE, *RESHAPES) else ()
    return op.name in names or any(_comes_from(x, names, depth - 1) for x in inputs if x.size == op.size)


def _materialized(builder: OpBuilder, op: Op) -> Op:
    return builder.add(Op("fusion_barrier", (op,), op.shape, op.dtype))


def _summed_products(x: jax.Array, y: jax.Array, *, left: int, right: int) -> jax.Array:
    x, y = jnp.moveaxis(x, left, -1), jnp.moveaxis(y, right, 0)
    axis, shape = x.ndim - 1, (*x.shape, *y.shape[1:])
    factors = lax.broadcast_in_dim(x, shape, range(x.ndim)), lax.broadcast_in_dim(y, shape, range(axis, len(shape)))
    return jnp.sum(lax.mul(*factors), axis, x.dtype)


def _select(builder: OpBuilder, op: Op) -> Op | None:
    """Where a select uses a product only inside a run, compute only those columns of it."""
    if not builder.loop_depth or len(op.inputs) != 3 or op.size < 2 * _COLUMNS or op.size not in op.shape:
        return None
    axis, inputs = op.shape.index(op.size), list(op.inputs)
    if (outside := outside_run(inputs[0], axis)) is None:
        return None
    inside = 2 - outside.value
    inputs[inside] = _within(builder, inputs[inside], axis, outside.run)
    return None if inputs[inside] is op.inputs[inside] else builder.again(op, inputs)


def _within(builder: OpBuilder, op: Op, axis: int, run: Op, depth: int = 6) -> Op:
    """A vector that equals `op` inside the run, and may hold anything outside it."""
    if not depth or op.size != run.size:
        return op
    if op.name == "dot_general" and _is_vector_by_matrix(op):
        known = builder.open[-1].known
        if (op, run) not in known:
            known[op, run] = _in_tiles(builder, op, run)
        return known[op, run]
    inner = source_axis(op, axis) if op.name in ("broadcast_in_dim", *RESHAPES) else axis
    if inner is None or op.name not in (*ELEMENTWISE, "broadcast_in_dim", *RESHAPES):
        return op
    inputs = tuple([_within(builder, x, inner, run, depth - 1) for x in op.inputs])
    return op if inputs == op.inputs else builder.again(op, inputs)


def _is_vector_by_matrix(op: Op) -> bool:
    vector, matrix = op.inputs
    (_, right), (batch, _) = op.params["dimension_numbers"]
    fits = matrix.shape == (vector.size, op.size) and matrix.size in _TILED and vector.size >= _ROWS
    is_plain = vector.dtype == matrix.dtype == op.dtype and op.dtype.kind == "f" and op.dtype.itemsize >= 4
    return fits and is_plain and tuple(right) == (0,) and not batch


def _in_tiles(builder: OpBuilder, op: Op, run: Op) -> Op:
    apply, matrix = builder.apply, op.inputs[1]
    (height, width), number = matrix.shape, functools.partial(builder.constant, dtype=np.int32)
    vector, zero = apply(lax.reshape, op.inputs[0], new_sizes=(height,)), builder.constant(0, op.dtype)
    (first, stop), whole = ends(builder, run, width), number(height - height % _ROWS)

    def strip(column: Op, product: Op) -> list[Op]:
        start = apply(lax.min, column, number(width - _COLUMNS))

        def tile(row: Op, sums: Op, rows: int = _ROWS) -> list[Op]:
            return [apply(lax.add, row, number(rows)), apply(_with_tile, sums, vector, matrix, row, start, rows=rows)]

        zeros = apply(lax.broadcast, zero, sizes=(_COLUMNS,))
        _, sums = builder.loop(lambda row, _: [apply(lax.lt, row, whole)], tile, [number(0), zeros])
        if height % _ROWS:
            _, sums = tile(whole, sums, height % _ROWS)
        return [apply(lax.add, column, number(_COLUMNS)), apply(_put, product, sums, start)]

    blank = apply(lax.broadcast, zero, sizes=(width,))
    _, product = builder.loop(lambda column, _: [apply(lax.lt, column, stop)], strip, [first, blank])
    return apply(lax.reshape, product, new_sizes=op.shape)


def _with_tile(
    sums: jax.Array, vector: jax.Array, matrix: jax.Array, row: jax.Array, column: jax.Array, *, rows: int
) -> jax.Array:
    factors, tile = cut(vector, row, sizes=(rows,)), cut(matrix, row, column, sizes=(rows, _COLUMNS))
    return sums + functools.reduce(lax.add, [factors[each] * tile[each] for each in range(rows)])


def _put(product: jax.Array, sums: jax.Array, start: jax.Array) -> jax.Array:
    return lax.dynamic_update_slice(product, sums, (start,), allow_negative_indices=False)


RULES: dict[str, Rewrite] = {"dot_general": _product, "select_n": _select}
