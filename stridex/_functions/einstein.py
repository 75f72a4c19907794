"""Einstein summation."""

from collections.abc import Sequence
from string import ascii_lowercase, ascii_uppercase
from types import EllipsisType
from typing import Any

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import result_type
from stridex._functions.calling import as_array, call
from stridex._functions.static_values import frozen
from stridex._functions.views import diagonal, permute_dims
from stridex._kernels.products import contract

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
