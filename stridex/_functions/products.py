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
from stridex._core.layout import Shape, broadcast_shapes, expand, normalize_axes, normalize_axis, permute
from stridex._functions import reductions
from stridex._functions.calling import as_array, call, reduce
from stridex._functions.elementwise import conj
from stridex._functions.operands import as_arrays, delegate, frozen, one_or_many, promote, require_rank
from stridex._functions.views import diagonal, expand_dims, moveaxis, permute_dims, ravel, relaid, reshape, with_rank
from stridex._kernels import products
from stridex._kernels.products import contract


def _filter(a: Array, b: Array, left: Shape, right: Shape, dtype: DType, conjugate: bool = False) -> Array | None:
    """A contraction of sliding windows, or the like, with one set of weights; `None` for any other."""
    if not left or (len(right) < b.ndim and (len(left) < a.ndim or conjugate)):
        return None
    if len(right) < b.ndim:
        a, b, left, right = b, a, right, left
    if not repeats_itself(view_of(a)):
        return None
    axes, order = zip(*sorted(zip(left, right, strict=True)), strict=True)
    weights = relaid(b, expand(permute(view_of(b).layout, order), [axis for axis in range(a.ndim) if axis not in axes]))
    return reduce(products.weighted_sum, a, axes, False, weights, conjugate=conjugate, dtype=dtype)


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`: products of stacks of matrices, where a vector counts as a row on the left, a column on the right."""
    dtype, (a, b) = promote(x1, x2)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError(f"matmul needs arrays of 1 or more dimensions, got shapes {a.shape} and {b.shape}; use `*`")
    if a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul needs as many columns on the left as rows on the right, got {a.shape} and {b.shape}")
    broadcast_shapes(a.shape[:-2], b.shape[:-2])
    filtered = _filter(a, b, (a.ndim - 1,), (max(b.ndim - 2, 0),), dtype)
    return call(products.matmul, a, b, dtype=dtype) if filtered is None else filtered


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
    if [a.shape[i] for i in left] != [b.shape[i] for i in right]:
        raise ValueError(f"tensordot needs equal lengths along axes {left} of {a.shape} and axes {right} of {b.shape}")
    filtered = _filter(a, b, left, right, dtype)
    return call(products.tensordot, a, b, left=left, right=right, dtype=dtype) if filtered is None else filtered


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """Dot products along `axis`, conjugating `x1`; the other axes broadcast.

    >>> xp.vecdot(xp.asarray([[1, 2], [3, 4]]), xp.asarray([10, 1]))
    Array([12, 34], dtype=int32)
    """
    dtype, (a, b) = promote(x1, x2)
    left, right = normalize_axis(axis, a.ndim), normalize_axis(axis, b.ndim)
    if a.shape[left] != b.shape[right]:
        raise ValueError(f"vecdot needs equal lengths along axis {axis}, got shapes {a.shape} and {b.shape}")
    broadcast_shapes(a.shape[:left] + a.shape[left + 1 :], b.shape[:right] + b.shape[right + 1 :])
    filtered = _filter(a, b, (left,), (right,), dtype, conjugate=True)
    return call(products.vecdot, a, b, left=left, right=right, dtype=dtype) if filtered is None else filtered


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


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sum products over the last axis of each."""
    x, y = as_arrays(a, b)
    return tensordot(x, y, axes=(-1, -1)) if x.ndim and y.ndim else x * y


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of the flattened arrays, conjugating the first."""
    return vecdot(*map(ravel, as_arrays(a, b)))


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
    if a.ndim != 1 or v.ndim != 1 or not a.size or not v.size or mode not in ("full", "same", "valid"):
        raise ValueError(f"expected two vectors and 'full', 'same' or 'valid'; got {a.shape}, {v.shape} and {mode!r}")
    swapped, v = a.size < v.size, (conj(v) if kind(v.dtype) == "c" else v)[::-1] if correlation else v
    longer, shorter = (v, a) if swapped else (a, v)
    spare = shorter.size - 1
    start = {"full": 0, "same": (spare + (swapped and correlation)) // 2, "valid": spare}[mode]
    length = longer.size + {"full": spare, "same": 0, "valid": -spare}[mode]
    return call(products.convolve, longer, shorter, start=start, length=length, dtype=dtype)


def convolve(a: ArrayLike, v: ArrayLike, mode: str | None = "full") -> Array:
    """The convolution of two vectors."""
    return _sliding_product(a, v, mode or "full", correlation=False)


def correlate(a: ArrayLike, v: ArrayLike, mode: str | None = "valid") -> Array:
    """The cross-correlation of two vectors."""
    return _sliding_product(a, v, mode or "valid", correlation=True)


def trace(x: ArrayLike, offset: int, axis1: int, axis2: int, dtype: DTypeLike | None) -> Array:
    """The sum along a diagonal, in the dtype that `sum` would give."""
    return reductions.sum(diagonal(x, offset, axis1, axis2), axis=-1, dtype=dtype)


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """Sum products over the last axis of `a` and the last but one of `b`."""
    a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, axes=(-1, -2))


def matvec(matrix: ArrayLike, vector: ArrayLike) -> Array:
    """The product of each matrix and its vector."""
    matrix, vector = as_array(matrix), as_array(vector)
    require_rank("matvec", matrix, 2)
    return matmul(matrix, vector[..., None])[..., 0]


def vecmat(vector: ArrayLike, matrix: ArrayLike) -> Array:
    """The product of each vector, conjugated, and its matrix."""
    return matvec(as_array(matrix).mT, conj(vector))


Operand = ArrayLike | str  # an array, the subscripts, or a list of axis numbers

Optimize = bool | str | Sequence[str | Sequence[int]]

_LABELS = ascii_uppercase + ascii_lowercase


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
    subscripts, arrays = str(subscripts).replace(" ", ""), [as_array(operand) for operand in rest]
    if not arrays:
        raise ValueError("einsum needs subscripts and at least one operand")
    if len(arrays) == 1 and (view := _rearranged(subscripts, arrays[0])) is not None:
        return view
    if isinstance(optimize, list | tuple):
        optimize = frozen([step for step in optimize if step != "einsum_path"])
    dtype = result_type(*(array.dtype for array in arrays))
    path = "auto" if isinstance(optimize, bool) else optimize
    return call(contract, *arrays, subscripts=subscripts, path=path, dtype=dtype)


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
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"einsum: the axes labelled {label!r} differ in length in shape {x.shape}")
            x = diagonal(x, 0, first, second)
            labels = [other for axis, other in enumerate(labels) if axis not in (first, second)] + [label]
    return permute_dims(x, tuple(map(labels.index, wanted)))
