"""Elementwise operations, and their in-place forms."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from stridex._access.bounds import extremes
from stridex._access.extents.alignment import prepare_by_rule
from stridex._access.extents.forms import bounds_of, form_of, form_of_mask
from stridex._access.orders import in_memory_order
from stridex._access.transfer import to_jax
from stridex._access.write import check_writeable, overwrite
from stridex._compute.promotion import promote
from stridex._compute.reduce import reduce
from stridex._core import rules
from stridex._core.affine import Affine
from stridex._core.dtypes import DType, check_cast
from stridex._core.layout import broadcast_shapes, broadcasts_to
from stridex._kernels import elementwise as ufuncs
from stridex._kernels.casts import cast
from stridex._kernels.numpy_elementwise import IN_NUMPY
from stridex._kernels.reductions import every
from stridex._kernels.ufunc import Ufunc, apply
from stridex._lowering.coordinates import Address
from stridex._lowering.scratch import broadcasting
from stridex._runtime import checks, executor, stopping
from stridex._runtime.calls import launch, locate, prepare, store
from stridex._runtime.kernels import Options
from stridex._runtime.storage import with_locks
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import Data, Padded, Role, View

_DONATE_FROM = 2**15  # elements; below it, sharing the out-of-place kernel is worth more than saving an allocation
_AFFINE: dict[Ufunc, Callable[..., Affine | None]] = {
    ufuncs.ADD: Affine.plus,
    ufuncs.SUBTRACT: Affine.minus,
    ufuncs.MULTIPLY: Affine.times,
    ufuncs.NEGATIVE: Affine().minus,
}


def elementwise(ufunc: Ufunc, operands: Sequence[object], role: Role = "scalar") -> View:
    ufunc, data, dtype = _prepare(ufunc, operands)
    if may_square(ufunc, type(operands[-1]), dtype) and operands[1] == 2:
        ufunc, data = ufuncs.SQUARE, data[:1]
    result = in_memory_order(partial(_compute, options=_options(ufunc, dtype), role=role), data)
    if result.storage.traced and ufunc in _AFFINE and not result.shape and dtype.kind in "iu":
        result.storage.tracing.form = _form(ufunc, operands, result.dtype)
    elif result.storage.traced and result.shape and result.dtype.kind == "b":
        result.storage.tracing.form = form_of_mask((ufunc, dtype), data)
    return result


def _prepare(ufunc: Ufunc, operands: Sequence[object]) -> tuple[Ufunc, list[Data], DType]:
    ufunc = IN_NUMPY.get(ufunc, ufunc) if rules.current().are_numpys else ufunc
    data, dtype = promote(ufunc, operands)
    is_whole_power = ufunc.name == "pow" and dtype.kind == "i" and data[1].dtype.kind == "i"
    if is_whole_power and 0 not in broadcast_shapes(*[each.shape for each in data]):
        _refuse_negative(data[1])
    return ufunc, data, dtype


def _refuse_negative(exponent: Data) -> None:
    def error() -> ValueError:
        return ValueError("integers to negative integer powers are not allowed; make one of them a float")

    if isinstance(exponent, np.ndarray) or not exponent.is_traced:
        if extremes(exponent)[0] < 0:
            raise error()
    elif checks.are_on() and (exponent.shape or bounds_of(exponent)[0] < 0):
        signs = elementwise(ufuncs.GREATER_EQUAL, (exponent, 0))
        checks.insist(to_jax(reduce(every, signs, tuple(range(len(signs.shape))), False, (), ())), error)


def may_square(ufunc: Ufunc, exponent: object, dtype: DType) -> bool:
    """As in NumPy, a power of Python's 2 is a square."""
    return ufunc.name == "pow" and (exponent is int or exponent is float) and dtype.kind in "fc"


def _options(ufunc: Ufunc, dtype: DType) -> Options:
    options: Options = (("ufunc", ufunc), ("dtype", dtype))
    return (*options, ("inlined", True)) if is_tracing() else options


def _form(ufunc: Ufunc, operands: Sequence[Any], dtype: DType) -> Affine | None:
    """Arithmetic wraps, so a form holds only while its unknowns keep their dtype."""
    if any(
        not isinstance(operand, (int, np.integer)) and getattr(operand, "dtype", None) != dtype for operand in operands
    ):
        return None
    form = _AFFINE[ufunc](*map(form_of, operands))
    return form if form is not None and form.terms else None


def update(view: View, ufunc: Ufunc, other: object) -> None:
    """`view op= other`."""
    ufunc, data, dtype = _prepare(ufunc, (view, other))
    options = _options(ufunc, dtype)
    if dtype != view.dtype:
        check_cast(dtype, view.dtype, result_of=ufunc.name)
        options += (("result", view.dtype),)
    check_writeable(view)
    if not broadcasts_to(data[1].shape, view.shape):
        raise ValueError(f"an operand of shape {data[1].shape} cannot be broadcast to the target's shape {view.shape}")
    with_locks([operand.storage for operand in data if isinstance(operand, View)], _store, view, data, options)


def _store(view: View, data: list[Data], options: Options) -> None:
    whole = Padded not in map(type, data) and view.is_whole
    donates = whole and (view.storage.placement is not None or math.prod(view.shape) >= _DONATE_FROM)
    on_host = executor.takes(data, executor.limit_for(apply, options, data))
    if donates and not (on_host or stopping.is_doubtful()):
        return store(prepare(_apply_in_place, (locate(view), data[1]), options, writes=True))
    overwrite(view, _compute(data, options, "array", in_place=True))


def _compute(data: list[Data], options: Options, role: Role, *, in_place: bool = False) -> View:
    shapes = [operand.shape for operand in data]
    broadcast_shapes(*shapes)
    return launch(prepare_by_rule(apply, data, broadcasting(tuple(map(len, shapes)), in_place), options, role))


def _apply_in_place(_: Address, buffer: jax.Array, other: jax.Array, **options: Any) -> jax.Array:
    return cast(apply(buffer, other, **options), buffer.dtype)
