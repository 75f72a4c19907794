"""Products of vectors, matrices and tensors, and Einstein summation."""

import operator
from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from types import EllipsisType
from typing import Any

import jax.numpy as jnp

from stridex._array import Array, ArrayLike, view_of
from stridex._compute.reduce import repeats_itself
from stridex._core.dtypes import DType, DTypeLike, kind, result_type
from stridex._core.layout import Shape, broadcast_shapes, expand, may_match, normalize_axes, normalize_axis, permute
from stridex._dispatch import elementwise as plans
from stridex._dispatch.functions import planned
from stridex._functions import reductions
from stridex._functions.calling import any_array, call, call_by, reduce
from stridex._functions.creation import arange
from stridex._functions.elementwise import conj
from stridex._functions.operands import any_arrays, as_arrays, delegate, frozen, one_or_many, promote, require_rank
from stridex._functions.views import (
    diagonal,
    expand_dims,
    length,
    moveaxis,
    permute_dims,
    ravel,
    relaid,
    reshape,
    with_rank,
)
from stridex._kernels import products
from stridex._kernels.products import contract
from stridex._lowering.scratch import Labels, Rule


def _filter(a: Array, b: Array, left: Shape, right: Shape, dtype: DType, conjugate: bool = False) -> Array | None:
    """A contraction of sliding windows, or the like, with one set of weights; `None` for any other."""
    if not left or (len(right) < b.ndim and (len(left) < a.ndim or conjugate)):
        return None
    if len(right) < b.ndim:
        a, b, left, right = b, a, right, left
    if not repeats_itself(view_of(a)) or None in b.shape:
        return None
    axes, order = zip(*sorted(zip(left, right, strict=True)), strict=True)
    weights = relaid(b, expand(permute(view_of(b).layout, order), [axis for axis in range(a.ndim) if axis not in axes]))
    return reduce(products.weighted_sum, a, axes, False, weights, conjugate=conjugate, dtype=dtype)


def _contraction(operands: tuple[Labels, ...], result: Labels, *, broadcasts: bool = False) -> Rule:
    """The rule of a product that sums over the labels that its result lacks."""
    summed = tuple(dict.fromkeys(label for labels in operands for label in labels if label not in result))
    return Rule(operands, result, "zeroed", along=summed, strict=() if broadcasts else summed)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`: products of stacks of matrices, where a vector counts as a row on the left, a column on the right."""
    result: Array | None = plans.matmul(x1, x2)
    return _matmul(x1, x2) if result is None else result


@planned
def _matmul(x1: ArrayLike, x2: ArrayLike) -> Array:
    dtype, (a, b) = promote(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"matmul needs arrays of 1 or more dimensions, got shapes {a.shape} and {b.shape}; use `*`")
    if not may_match(a.shape[-1:], [b.shape[-min(b.ndim, 2)]]):
        raise ValueError(f"matmul needs as many columns on the left as rows on the right, got {a.shape} and {b.shape}")
    broadcast_shapes(a.shape[:-2], b.shape[:-2])
    filtered = _filter(a, b, (a.ndim - 1,), (max(b.ndim - 2, 0),), dtype)
    if filtered is not None:
        return filtered
    rows, columns = ("rows",) * (a.ndim > 1), ("columns",) * (b.ndim > 1)
    left, right = (*range(2 - a.ndim, 0), *rows, "inner"), (*range(2 - b.ndim, 0), "inner", *columns)
    result = (*range(2 - max(a.ndim, b.ndim), 0), *rows, *columns)
    return call_by(_contraction((left, right), result), products.matmul, a, b, dtype=dtype)


@planned
def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    """Sum products over the last `axes` axes of `x1` and the first of `x2`, or over a pair of lists of axes."""
    dtype, (a, b) = promote(x1, x2)
    given = one_or_many(axes)
    if len(given) != 1:
        first, second = map(one_or_many, given)
    else:
        count = operator.index(given[0])
        if not 0 <= count <= min(a.ndim, b.ndim):
            raise ValueError(f"tensordot cannot contract {count} axes of shapes {a.shape} and {b.shape}")
        first, second = tuple(range(-count, 0)), tuple(range(count))
    left, right = normalize_axes(first, a.ndim), normalize_axes(second, b.ndim)
    if not may_match([a.shape[i] for i in left], [b.shape[i] for i in right]):
        raise ValueError(f"tensordot needs equal lengths along axes {left} of {a.shape} and axes {right} of {b.shape}")
    filtered = _filter(a, b, left, right, dtype)
    if filtered is not None:
        return filtered
    labels = tuple(range(a.ndim)), tuple(left[right.index(i)] if i in right else a.ndim + i for i in range(b.ndim))
    rule = _contraction(labels, tuple(label for own in labels for label in own if label not in left))
    return call_by(rule, products.tensordot, a, b, left=left, right=right, dtype=dtype)


@planned
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Dot products along `axis`, conjugating `x1`; the other axes broadcast.

    >>> xp.vecdot(xp.asarray([[1, 2], [3, 4]]), xp.asarray([10, 1]))
    Array([12, 34], dtype=int32)
    """
    dtype, (a, b) = promote(x1, x2)
    left, right = normalize_axis(axis, a.ndim), normalize_axis(axis, b.ndim)
    if not may_match([a.shape[left]], [b.shape[right]]):
        raise ValueError(f"vecdot needs equal lengths along axis {axis}, got shapes {a.shape} and {b.shape}")
    broadcast_shapes(a.shape[:left] + a.shape[left + 1 :], b.shape[:right] + b.shape[right + 1 :])
    filtered = _filter(a, b, (left,), (right,), dtype, conjugate=True)
    if filtered is not None:
        return filtered
    labels = tuple(
        (*range(1 - n, 1 - n + i), "inner", *range(1 - n + i, 0)) for n, i in ((a.ndim, left), (b.ndim, right))
    )
    rule = _contraction(labels, tuple(range(1 - max(a.ndim, b.ndim), 0)))
    return call_by(rule, products.vecdot, a, b, left=left, right=right, dtype=dtype)


@planned
def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """Cross products of the vectors along `axisa` and `axisb`, laid along `axisc`; `axis` stands for all three.

    A vector of two components has zero for its third, and the product of two such is that component alone.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = as_arrays(a, b)
    for each in (x, y):
        require_rank("cross", each, 1)
    x, y = moveaxis(x, axisa, -1), moveaxis(y, axisb, -1)
    if not {x.shape[-1], y.shape[-1]} <= {2, 3}:
        raise ValueError(f"cross needs vectors of 2 or 3 components, got {x.shape[-1]} and {y.shape[-1]}")
    broadcast_shapes(x.shape[:-1], y.shape[:-1])
    result = delegate(jnp.cross, x, y)
    return moveaxis(result, -1, axisc) if 3 in (x.shape[-1], y.shape[-1]) else result


@planned
def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sum products over the last axis of each."""
    x, y = any_arrays(a, b)
    return tensordot(x, y, axes=(-1, -1)) if x.ndim and y.ndim else x * y


@planned
def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of the flattened arrays, conjugating the first."""
    return vecdot(*map(ravel, any_arrays(a, b)))


@planned
def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """A block for each element of `a`: that element times `b`."""
    arrays = as_arrays(a, b)
    rank = max(x.ndim for x in arrays)
    x, y = (reshape(each, (1,) * (rank - each.ndim) + each.shape) for each in arrays)
    blocks = expand_dims(x, axis=tuple(range(1, 2 * rank, 2))) * expand_dims(y, axis=tuple(range(0, 2 * rank, 2)))
    return reshape(blocks, tuple(map(operator.mul, x.shape, y.shape))) if rank else blocks


def _sliding_product(a: ArrayLike, v: ArrayLike, mode: str, *, correlation: bool) -> Array:
    """A convolution, or a correlation, which is one with `v` reversed and conjugated."""
    a, v = (with_rank(each, 1) for each in as_arrays(a, v))
    dtype = result_type(a.dtype, v.dtype)
    mode = {0: "valid", 1: "same", 2: "full"}.get(mode, mode)  # type: ignore[call-overload]
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size or mode not in ("full", "same", "valid"):
        raise ValueError(f"expected two vectors and 'full', 'same' or 'valid'; got {a.shape}, {v.shape} and {mode!r}")
    swapped, v = a.size < v.size, (conj(v) if kind(v.dtype) == "c" else v)[::-1] if correlation else v
    longer, shorter = (v, a) if swapped else (a, v)
    spare = shorter.size - 1
    start = {"full": 0, "same": (spare + (swapped and correlation)) // 2, "valid": spare}[mode]
    count = longer.size + {"full": spare, "same": 0, "valid": -spare}[mode]
    return call(products.convolve, longer, shorter, start=start, length=count, dtype=dtype)


@planned
def convolve(a: ArrayLike, v: ArrayLike, mode: str | None = "full") -> Array:
    """The convolution of two vectors."""
    return _sliding_product(a, v, "full" if mode is None else mode, correlation=False)


@planned
def correlate(a: ArrayLike, v: ArrayLike, mode: str | None = "valid") -> Array:
    """The cross-correlation of two vectors."""
    return _sliding_product(a, v, "valid" if mode is None else mode, correlation=True)


def trace(x: ArrayLike, offset: int, axis1: int, axis2: int, dtype: DTypeLike | None) -> Array:
    """The sum along a diagonal, in the dtype that `sum` would give."""
    x = any_array(x)
    if None not in x.shape or x.ndim < 2:
        return reductions.sum(diagonal(x, offset, axis1, axis2), axis=-1, dtype=dtype)
    x = moveaxis(x, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    steps = arange(min(view_of(x).full.shape[-2:]))[: length(x, -2)][: length(x, -1)]
    return reductions.sum(x[..., steps, steps], axis=-1, dtype=dtype)


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """Sum products over the last axis of `a` and the last but one of `b`."""
    if (found := plans.matmul(a, b)) is not None:
        return found  # type: ignore[no-any-return]
    a, b = any_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, axes=(-1, -2))


def matvec(matrix: ArrayLike, vector: ArrayLike) -> Array:
    """The product of each matrix and its vector."""
    matrix, vector = any_array(matrix), any_array(vector)
    require_rank("matvec", matrix, 2)
    return matmul(matrix, vector[..., None])[..., 0]


def vecmat(vector: ArrayLike, matrix: ArrayLike) -> Array:
    """The product of each vector, conjugated, and its matrix."""
    return matvec(any_array(matrix).mT, conj(vector))


Operand = ArrayLike | str  # an array, the subscripts, or a list of axis numbers

Optimize = bool | str | Sequence[str | Sequence[int]]

_LABELS = ascii_uppercase + ascii_lowercase


@planned
def einsum(*operands: Operand, optimize: Optimize = False) -> Array:
    """Einstein summation, from a string of subscripts or from NumPy's lists of axis numbers.

    One operand with nothing summed gives a view, as in NumPy; a view of a diagonal is read-only.
    `optimize` may name a search or give a path; by default the order of contraction is chosen for you.

    >>> x = xp.reshape(xp.arange(4), (2, 2))
    >>> xp.einsum("ij,jk->ik", x, x)
    Array([[ 2,  3],
           [ 6, 11]], dtype=int32)
    """
    subscripts, *rest = operands if operands and isinstance(operands[0], str) else _spell(operands)
    subscripts, arrays = str(subscripts).replace(" ", ""), [any_array(operand) for operand in rest]
    if not arrays:
        raise ValueError("einsum needs subscripts and at least one operand")
    if len(arrays) == 1 and (view := _rearranged(subscripts, arrays[0])) is not None:
        return view
    if isinstance(optimize, list | tuple):
        optimize = frozen([step for step in optimize if step != "einsum_path"])
    dtype = result_type(*(array.dtype for array in arrays))
    path = "auto" if isinstance(optimize, bool) else optimize
    rule = _einsum_rule(subscripts, tuple(array.ndim for array in arrays))
    return call_by(rule, contract, *arrays, subscripts=subscripts, path=path, dtype=dtype)


def _einsum_rule(subscripts: str, ranks: tuple[int, ...]) -> Rule:
    """The axes under "..." are labelled from the right. If `subscripts` is malformed, JAX is left to say how."""

    def labelled(word: str, hidden: int) -> Labels:
        before, dots, after = word.partition("...")
        return (*before, *range(-hidden * bool(dots), 0), *after)

    source, arrow, target = subscripts.partition("->")
    words = source.split(",")
    hidden = [rank - len(word.replace("...", "")) for word, rank in zip(words, ranks, strict=False)]
    operands = tuple(map(labelled, words, hidden))
    if len(words) != len(ranks) or tuple(map(len, operands)) != ranks:
        return Rule(tuple((None,) * rank for rank in ranks), ())
    if not arrow:
        target = "..." + "".join(sorted(letter for letter in _LABELS if source.count(letter) == 1))
    return _contraction(operands, labelled(target, max(hidden)), broadcasts=True)


def _spell(operands: tuple[Any, ...]) -> tuple[Any, ...]:
    """(a, [0, 1], b, [1], [0]) -> ("AB,B->A", a, b)."""

    def word(axes: Sequence[int | EllipsisType]) -> str:
        if not all(axis is Ellipsis or 0 <= axis < len(_LABELS) for axis in axes):
            raise ValueError(f"einsum's axis numbers lie in [0, {len(_LABELS)}), got {axes}")
        return "".join("..." if axis is Ellipsis else _LABELS[axis] for axis in axes)

    paired = len(operands) // 2 * 2
    output = f"->{word(operands[-1])}" if len(operands) % 2 else ""
    return ",".join(map(word, operands[1:paired:2])) + output, *operands[:paired:2]


def _rearranged(subscripts: str, x: Array) -> Array | None:
    """The view that `subscripts` describes; None if it sums, or is malformed and JAX should say how."""
    source, arrow, target = subscripts.partition("->")
    letters = source.replace("...", "")
    if not arrow:
        target = "..." + "".join(sorted(letter for letter in letters if letters.count(letter) == 1))
    # The axes under "..." get labels that no subscript can be.
    hidden = "".join(chr(0x100 + k) for k in range(x.ndim - len(letters))) if "..." in source else ""
    labels, wanted = list(source.replace("...", hidden)), target.replace("...", hidden)
    if len(labels) != x.ndim or sorted(set(labels)) != sorted(wanted) or not set(letters) <= set(_LABELS):
        return None
    for label in wanted:
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            if not may_match([x.shape[first]], [x.shape[second]]):
                raise ValueError(f"einsum: the axes labelled {label!r} differ in length in shape {x.shape}")
            x = diagonal(x, 0, first, second)
            labels = [other for axis, other in enumerate(labels) if axis not in (first, second)] + [label]
    return permute_dims(x, tuple(map(labels.index, wanted)))
