"""Shortcuts for elementwise operations, products and full reductions."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from stridex._compute.promotion import common_dtype
from stridex._compute.shortcuts.operands import NUMBERS, plain
from stridex._core.dtypes import SCALAR_KINDS, DType, HostArray, accumulator, convert_scalar, to_inexact
from stridex._core.layout import Shape, broadcast_shapes
from stridex._host.elementwise import specialised
from stridex._host.special import INCOMPLETE
from stridex._host.table import TWINS
from stridex._kernels import reductions
from stridex._kernels.elementwise import POW, SQUARE
from stridex._kernels.on_host import HALVES
from stridex._kernels.ufunc import Ufunc
from stridex._runtime.host import NO_AXES, elements, fits, is_on, quietly, result_view
from stridex._runtime.view import Handle, View, view_of

_x64 = jax.enable_x64
_array, _ndarray = np.array, np.ndarray
_FULL_REDUCTIONS: dict[str, tuple[reductions.Reduction, Callable[[DType], DType] | None]] = {
    "sum": (reductions.total, accumulator),
    "mean": (reductions.mean, to_inexact),
    "max": (reductions.largest, None),
    "min": (reductions.smallest, None),
    "any": (reductions.some, None),
    "all": (reductions.every, None),
}


@lru_cache(maxsize=4096, typed=True)  # since float == np.dtype("float64")
def _twin(ufunc: Ufunc, x64: bool, *types: Any) -> tuple[Callable[..., Any], DType] | None:
    """For operands of these dtypes, or Python types; and the dtype that a Python number among them takes."""
    try:
        dtype = common_dtype(ufunc, tuple([SCALAR_KINDS[t] if type(t) is type else t.name for t in types]), x64)
    except TypeError:
        return None
    twin = specialised(tuple([dtype if type(t) is type else t for t in types]), ufunc, dtype)
    return None if twin is None or ufunc.conditions or ufunc in INCOMPLETE else (twin, dtype)


def unary(ufunc: Ufunc, operand: object) -> View | None:
    view = plain(operand)
    if view is None or not fits(view.layout.shape) or not is_on():
        return None
    if (found := _twin(ufunc, _x64.value, view.storage.dtype)) is None:
        return None
    with view.storage.lock:
        return result_view(quietly().run(found[0], elements(view)), "scalar")


def binary(ufunc: Ufunc, first: object, second: object) -> View | None:
    """For two arrays, or an array and a number."""
    if not (isinstance(first, Handle) and isinstance(second, Handle)):
        return _with_number(ufunc, first, second)
    a, b = view_of(first), view_of(second)
    if type(a) is not View or type(b) is not View or a.pins or b.pins:
        return None
    shape, one, two = a.layout.shape, a.storage, b.storage
    if one.layout is NO_AXES is two.layout and a.layout is NO_AXES is b.layout:
        x, y = one.buffer, two.buffer  # no write of one element is seen half done, so they need no locks
        if type(x) is _ndarray is type(y) and (found := _twin(ufunc, _x64.value, x.dtype, y.dtype)) and is_on():
            return result_view(quietly().run(found[0], x, y), "scalar")
    if shape != b.layout.shape:
        shape = broadcast_shapes(shape, b.layout.shape)
    if one.placement is not None or two.placement is not None or 0 in shape or not (fits(shape) and is_on()):
        return None
    if (found := _twin(ufunc, _x64.value, one.dtype, two.dtype)) is None:
        return None
    outer, inner = (one, two) if id(one) < id(two) else (two, one)
    with outer.lock, inner.lock:
        x = one.buffer if one.resident and a.layout is one.layout else elements(a)
        y = two.buffer if two.resident and b.layout is two.layout else elements(b)
        return result_view(quietly().run(found[0], x, y), "scalar")


def _as_operand(number: object, dtype: DType) -> HostArray:
    """A Python number in the `dtype` of the operation; one of NumPy's in its own."""
    if type(number) is float:
        return _array(number, dtype)
    return convert_scalar(number, dtype) if type(number) in SCALAR_KINDS else _array(number)


def _with_number(ufunc: Ufunc, first: object, second: object) -> View | None:
    reflected = type(first) in NUMBERS
    view, number = (plain(second), first) if reflected else (plain(first), second)
    if view is None or (kind := NUMBERS.get(type(number))) is None or not (fits(view.layout.shape) and is_on()):
        return None
    storage = view.storage
    if ufunc is POW and not reflected and (kind is int or kind is float) and number == 2 and storage.dtype.kind in "fc":
        return unary(SQUARE, first)
    x64 = _x64.value
    found = _twin(ufunc, x64, kind, storage.dtype) if reflected else _twin(ufunc, x64, storage.dtype, kind)
    if found is None:
        return None
    try:
        other = _as_operand(number, found[1])
    except OverflowError:
        return None
    with storage.lock:
        x = storage.buffer if storage.resident and view.layout is storage.layout else elements(view)
        result = quietly().run(found[0], other, x) if reflected else quietly().run(found[0], x, other)
    return result_view(result, "scalar")


def update(view: View, ufunc: Ufunc, other: object) -> bool:
    """`x op= other`, for a number, or an array that is 0-d or has the same shape. Whether it is done."""
    one, operand = view.storage, None
    if not (one.resident and view.writeable) or type(view) is not View or view.pins:
        return False
    kind = NUMBERS.get(type(other))
    if kind is None and ((operand := plain(other)) is None or operand.layout.shape not in (view.layout.shape, ())):
        return False
    two = one if operand is None else operand.storage
    found = _twin(ufunc, _x64.value, one.dtype, two.dtype if kind is None else kind)
    if found is None or found[1] != one.dtype or 0 in view.layout.shape or not (fits(view.layout.shape) and is_on()):
        return False
    outer, inner = (one, two) if id(one) < id(two) else (two, one)
    with outer.lock, inner.lock:
        if one.shared or not one.resident:
            return False
        target = one.buffer if view.layout is one.layout else elements(view)
        value = _as_operand(other, one.dtype) if operand is None else elements(operand)
        result = quietly().run(found[0], target, value)
        one.version += 1
        target[...] = result
    return True


def matmul(first: object, second: object) -> View | None:
    """For vectors and matrices of one dtype."""
    if (a := plain(first)) is None or (b := plain(second)) is None:
        return None
    left, right, one, two = a.layout.shape, b.layout.shape, a.storage, b.storage
    if not _multiply_on_host(left, right, one.dtype, two.dtype) or not is_on():
        return None
    outer, inner = (one, two) if id(one) < id(two) else (two, one)
    with outer.lock, inner.lock:
        return result_view(quietly().run(np.matmul, elements(a), elements(b)), "scalar")


@lru_cache(maxsize=4096)
def _multiply_on_host(left: Shape, right: Shape, dtype: DType, other: DType) -> bool:
    if not (0 < len(left) <= 2 and 0 < len(right) <= 2 and left[-1] == right[0]):
        return False
    return dtype == other and dtype not in HALVES and all(map(fits, (left, right, left[:-1] + right[1:])))


@lru_cache(maxsize=1024)
def _full_reduction(name: str, dtype: DType, shape: Shape, x64: bool) -> Callable[[HostArray], Any] | None:
    if name not in _FULL_REDUCTIONS or 0 in shape or not fits(shape):
        return None
    kernel, working = _FULL_REDUCTIONS[name]
    twin, axis = TWINS[kernel].function, tuple(range(len(shape)))
    if working is None:
        return lambda x: twin(x, axis=axis, keepdims=False)  # quicker than a `partial` with keywords
    result = working(dtype)
    return lambda x: twin(x, axis=axis, keepdims=False, dtype=result)


def reduce_all(name: str, view: View) -> View | None:
    """The method `name` with no arguments, if that is a common reduction."""
    storage = view.storage
    if type(view) is not View or storage.placement is not None or view.pins or not is_on():
        return None
    if (twin := _full_reduction(name, storage.dtype, view.layout.shape, _x64.value)) is None:
        return None
    with storage.lock:
        return result_view(quietly().run(twin, elements(view)), "scalar")
