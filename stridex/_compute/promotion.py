"""The dtype in which an elementwise operation is done, and its operands as data."""

import math
from collections.abc import Sequence
from contextvars import copy_context
from functools import lru_cache
from typing import Any

import numpy as np

from stridex._access.transfer import as_data, scalar_as_data
from stridex._compute import numbers
from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import SCALAR_ZEROS, DType, bool_, float32, kind
from stridex._core.rules import Rules, current, entered
from stridex._kernels.numpy_elementwise import MODELS
from stridex._kernels.ufunc import Ufunc, unsigned_beside_signed
from stridex._runtime.handle import Handle, view_of
from stridex._runtime.view import Data, View

_NAMES = {dtype: dtype.name for dtype in _dtypes.ALL}  # `dtype.name` takes microseconds


def promote(ufunc: Ufunc, operands: Sequence[object]) -> tuple[list[Data], DType]:
    """The operands as data, with Python scalars converted to the dtype in which the operation is done."""
    items: list[Any] = []
    types: list[str] = []
    for operand in operands:
        if isinstance(operand, Handle) and (view := view_of(operand)).role != "number":
            operand = view
        weak = None if isinstance(operand, View) else _dtypes.scalar_kind(operand)
        if weak == "i" and ufunc.compares and not isinstance(operand, int):
            weak = None  # a traced int may not fit the other operand's dtype, and need not
            if numbers.is_exact(operand):
                operand = numbers.int_as_data(operand)
        if weak is None:
            operand = as_data(operand)
            weak = _NAMES[operand.dtype]
        items.append(operand)
        types.append(weak)
    dtype = common_dtype(ufunc, tuple(types), _dtypes.x64_enabled(), current())
    for place, found in enumerate(types):
        if found in SCALAR_ZEROS:
            items[place] = _scalar(items[place], bool_ if place < ufunc.conditions else dtype, ufunc.compares)
    return items, dtype


def _scalar(value: float, dtype: DType, compares: bool) -> Data:
    try:
        return scalar_as_data(value, dtype)
    except OverflowError:
        if not compares:
            raise
        return np.array(math.inf if value > 0 else -math.inf, float32)  # beyond every element, as the int is


@lru_cache(maxsize=4096)
def common_dtype(ufunc: Ufunc, types: tuple[str, ...], x64: bool, rules: Rules) -> DType:
    samples = [SCALAR_ZEROS.get(found, found) for found in types[ufunc.conditions :]]
    (context := copy_context()).run(entered.set, rules)
    dtype = context.run(_dtypes.result_type, *samples)
    if rules.are_numpys and x64 and ufunc in MODELS and not ufunc.compares and "bfloat16" not in types:
        if (loop := _loop_of(MODELS[ufunc], samples)) is bool_:
            return loop  # which the standard may not have, as for `positive`
        dtype = loop or dtype
    if ufunc.inexact and kind(dtype) in "biu":
        dtype = context.run(_dtypes.result_type, *samples, 0.0)
    if ufunc.compares and (unsigned := unsigned_beside_signed({np.dtype(t) for t in types if t not in SCALAR_ZEROS})):
        return unsigned[0]
    if kind(dtype) not in ufunc.kinds:
        names = {"b": "boolean", "i": "integer", "u": "integer", "f": "real floating", "c": "complex"}
        accepted = " or ".join(dict.fromkeys(names[k] for k in ufunc.kinds))
        raise TypeError(f"{ufunc.name} takes {accepted} operands, but these promote to {dtype}")
    return dtype


def _loop_of(model: np.ufunc, samples: list[Any]) -> DType | None:
    """The dtype of the loop that NumPy picks: `sqrt` of int8 is float16, and its `divide` float64."""
    given = [np.dtype(x) if isinstance(x, str) else bool_ if type(x) is bool else type(x) for x in samples]
    try:
        return _dtypes.as_dtype(model.resolve_dtypes((*given, *[None] * model.nout))[0])
    except TypeError:
        return None
