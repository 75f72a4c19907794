"""`__array_ufunc__`: calling a ufunc with NumPy's keywords, and choosing among its methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

import stridex as xp
from stridex._array import Array, ArrayLike, wrap
from stridex._array.array import ndarray
from stridex._core.dtypes import (
    Casting,
    DType,
    DTypeLike,
    HostArray,
    as_dtype,
    check_cast,
    convert_scalar,
    kind,
    result_type,
    scalar_kind,
)
from stridex._core.errors import refusal
from stridex._core.layout import broadcasts_to
from stridex._core.rules import Rules
from stridex._dispatch import entry
from stridex._dispatch.foreign import in_numpy
from stridex._functions import folds
from stridex._functions.calling import any_array, elementwise, holds_traced
from stridex._functions.checking import refuse
from stridex._functions.operands import as_mask, cast, scalars_or_arrays, to_host
from stridex._functions.orders import in_order, read_order
from stridex._kernels.numpy_elementwise import ELEMENTWISE, SHIELD
from stridex._runtime.precision import as_computed
from stridex._runtime.tracing import is_tracing
from stridex.numpy._arguments import NO_VALUE, Out, check_out, store
from stridex.numpy._ufunc_table import COMPUTE, Compute, from_scipy

COMMON_TYPES = frozenset({Array, ndarray, np.ndarray, np.float64, bool, int, float, complex})
_FOLDS: dict[str, Callable[..., Array]] = {
    "reduce": folds.reduce,
    "accumulate": folds.accumulate,
    "reduceat": folds.reduceat,
}


def enter(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any], floor: Rules) -> Any:
    """`array_ufunc` as an `entry`."""

    def call(*given: object, **keywords: object) -> object:
        return array_ufunc(ufunc, method, given, keywords)

    def model(*given: object, **keywords: object) -> object:
        return getattr(ufunc, method)(*given, **keywords)

    return entry.run(
        call, inputs, {name: x for name, x in kwargs.items() if x is not NO_VALUE}, floor, entry.Model(model)
    )


def array_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """Run a ufunc or one of its methods on stridex arrays, unless another type among its operands should decide."""
    operands = (*inputs, *kwargs.get("out", ()), kwargs.get("where")) if kwargs else inputs
    if not COMMON_TYPES.issuperset(map(type, operands)) and any(map(_decides_for_itself, operands)):
        return _on_host(ufunc, method, inputs, kwargs) if _want_host_copies(operands) else NotImplemented
    if method == "at" and not isinstance(inputs[0], Array):
        ufunc.at(*to_host(inputs))  # NumPy itself writes to an ndarray
        return None
    compute = COMPUTE.get(ufunc) or from_scipy(ufunc)
    if compute is None:
        if holds_traced((inputs, kwargs)):
            raise refusal(f"the ufunc {ufunc.__name__} under a trace")
        return in_numpy(getattr(ufunc, method), inputs, kwargs, wrap)
    if method == "__call__" and not kwargs:
        return compute(*inputs)
    if method == "outer":
        first, second = map(any_array, inputs)
        inputs = (first[(..., *(None,) * second.ndim)], second)
    if method in ("__call__", "outer"):
        if ufunc.signature and kwargs.get("where", True) is not True:
            raise TypeError(f"{ufunc.__name__} is not elementwise, so it takes no `where`")
        if ufunc is np.vecdot and "axis" in kwargs:
            compute = partial(compute, axis=kwargs.pop("axis"))
        return apply(ufunc.__name__, compute, inputs, **_settle_dtype(ufunc, kwargs))
    if ufunc not in ELEMENTWISE:
        raise refusal(f"{ufunc.__name__}.{method}")
    if ufunc is np.power:
        _refuse_negative_powers(method, inputs, kwargs.get("axis", 0))
    if method == "at":
        folds.at(ufunc, *inputs)
        return None
    # NumPy leaves an operand that was passed by keyword among the keywords too.
    options = {name: value for name, value in kwargs.items() if name not in ("array", "indices", "out")}
    (out,) = kwargs.get("out", (None,))
    result = _FOLDS[method](ufunc, any_array(inputs[0]), *inputs[1:], into=getattr(out, "dtype", None), **options)
    return store(result, out, "unsafe")


def _decides_for_itself(operand: object) -> bool:
    """Whether `operand` overrides ufuncs, as xarray does, or is an ndarray subclass such as a masked array."""
    if isinstance(operand, Array | jax.Array) or type(operand) in (np.ndarray, np.memmap):
        return False
    return hasattr(type(operand), "__array_ufunc__")


def _is_pandas(operand: object) -> bool:
    return hasattr(type(operand), "__pandas_priority__")


def _want_host_copies(operands: tuple[object, ...]) -> bool:
    return all(
        _is_pandas(x) or isinstance(x, np.ma.MaskedArray | np.matrix) for x in filter(_decides_for_itself, operands)
    )


def _on_host(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> object:
    """Run the ufunc on host copies: pandas and masked arrays defer to unknown types, so stridex cannot defer to them.

    The result has their type, unless it is to be written to a stridex array.
    """
    targets = inputs[:1] if method == "at" else kwargs.get("out", ())
    if not any(isinstance(target, Array) for target in targets):
        return getattr(ufunc, method)(*to_host(inputs), **{name: to_host(value) for name, value in kwargs.items()})

    def plain(value: object) -> object:
        return np.asarray(value) if _is_pandas(value) else value

    if any(map(_is_pandas, targets)) or any(isinstance(x, np.ma.MaskedArray) for x in (*inputs, *targets)):
        return NotImplemented
    return array_ufunc(ufunc, method, tuple(map(plain, inputs)), {name: plain(value) for name, value in kwargs.items()})


def _settle_dtype(ufunc: np.ufunc, kwargs: dict[str, Any]) -> dict[str, Any]:
    """`dtype` is that of the output. For a ufunc that always gives booleans, drop it, so the inputs are not cast."""
    dtype = kwargs.get("dtype")
    if dtype is not None and all(types.endswith(("->?", "->O")) for types in ufunc.types):
        if kind(as_dtype(dtype)) != "b":
            raise TypeError(f"{ufunc.__name__} gives booleans, got dtype={as_dtype(dtype)}")
        return {**kwargs, "dtype": None}
    return kwargs


def apply(
    name: str,
    compute: Compute,
    inputs: tuple[ArrayLike, ...],
    *,
    out: tuple[Out, ...] = (),
    where: ArrayLike = True,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    order: str | None = "K",
    subok: bool = True,
    **others: object,
) -> Any:
    """`compute(*inputs)`, with the keywords of a ufunc. Without `out`, elements outside `where` are computed too."""
    for keyword, value in others.items():
        if value is not None and value is not False:
            raise refusal(f"{name} with {keyword}={value!r}")
    if dtype is not None:
        dtype = as_dtype(dtype)
        inputs = tuple(_cast_input(name, value, dtype, casting) for value in inputs)
    elif casting in ("no", "equiv"):
        dtypes = [any_array(value).dtype for value in inputs if not scalar_kind(value)]
        for each in dtypes:
            check_cast(each, result_type(*dtypes), casting)
    mask = as_mask(where)
    if mask is not None and name == "power" and kind(result_type(*scalars_or_arrays(*inputs))) == "i":
        inputs = (inputs[0], _exponent_where(mask, *inputs))
    shielded = mask is not None and is_tracing()
    computed = compute(*(_shield_inputs(inputs, mask) if shielded else inputs))
    results = computed if isinstance(computed, tuple) else (computed,)
    if dtype is not None and results[0].dtype not in (dtype, as_computed(dtype)):
        raise TypeError(f"{name} has no loop that gives {dtype}")
    if shielded:
        results = tuple(_shield(result, mask) for result in results)
    targets = out or (None,) * len(results)
    for result, target in zip(results, targets, strict=True):
        if len(results) > 1 or mask is not None or not _is_like(target, result):  # or the write itself checks enough
            _check_target(result, target, mask, casting)
    delivered = tuple(_deliver(result, target, mask, order) for result, target in zip(results, targets, strict=True))
    return delivered if isinstance(computed, tuple) else delivered[0]


def _exponent_where(mask: Array, base: ArrayLike, exponent: ArrayLike) -> Array:
    """A negative one is an error only where it is used."""
    return xp.where(mask, xp.asarray(exponent, dtype=result_type(*scalars_or_arrays(base, exponent))), 0)


def _refuse_negative_powers(method: str, inputs: tuple[Any, ...], axis: object) -> None:
    """The kernel of a fold cannot raise. Its first element is a base, and every other an exponent."""
    x = any_array(inputs[0])
    if x.dtype.kind != "i" or not x.ndim or not (method == "at" or (method != "reduceat" and isinstance(axis, int))):
        return
    exponents = inputs[2] if method == "at" else xp.moveaxis(x, axis, 0)[1:]  # type: ignore[arg-type]
    refuse("integers to negative integer powers are not allowed", lambda n: n < 0, exponents)


def _shield(x: Array, mask: Array | None) -> Array:
    """The same values, through which a derivative passes only where `mask` holds."""
    return elementwise(SHIELD, mask, x) if kind(x.dtype) in "fc" else x


def _shield_inputs(inputs: tuple[ArrayLike, ...], mask: Array | None) -> list[ArrayLike]:
    """Dropping a result is not enough: its zero cotangent, times an infinite slope, would be NaN."""
    values = scalars_or_arrays(*inputs)
    common = result_type(*values)
    for place, value in enumerate(values):
        if isinstance(value, Array | jax.Array) and scalar_kind(value) in ("f", "c"):
            values[place] = any_array(convert_scalar(value, common))
    return [_shield(value, mask) if isinstance(value, Array) else value for value in values]


def _cast_input(name: str, value: ArrayLike, dtype: DType, casting: Casting) -> ArrayLike:
    if scalar_kind(value):
        check_cast(result_type(dtype, value), dtype, casting)
        converted: ArrayLike = convert_scalar(value, dtype)
        return converted
    x = any_array(value)
    if name == "absolute" and kind(x.dtype) == "c":
        dtype = result_type(dtype, 1j)
    check_cast(x.dtype, dtype, casting)
    return cast(x, dtype)


def _is_like(target: Out, result: Array) -> bool:
    return isinstance(target, Array) and target.dtype is result.dtype and target.shape == result.shape


def _check_target(result: Array, target: Out, mask: Array | None, casting: Casting) -> None:
    """Everything that can go wrong with an output, found before any is written."""
    if target is None:
        return
    check_out(target)
    check_cast(result.dtype, target.dtype, casting)
    for shape in (result.shape, () if mask is None else mask.shape):
        if not broadcasts_to(shape, target.shape):
            raise ValueError(f"an operand of shape {shape} cannot be broadcast to the output's shape, {target.shape}")
    if not target.flags.writeable:
        raise ValueError("the output array is read-only")


def _deliver(result: Array, target: Out, mask: Array | None, order: str | None) -> Array | HostArray:
    if target is None:
        if mask is not None and not broadcasts_to(mask.shape, result.shape):
            result = xp.broadcast_arrays(result, mask)[0].copy()
        return in_order(result, read_order(order, result))
    if isinstance(target, np.ndarray):
        np.copyto(target, result.to_numpy(), casting="unsafe", where=True if mask is None else mask.to_numpy())
    elif mask is None:
        target[...] = result
    else:
        xp.copyto(target, result, casting="unsafe", where=mask)
    return target
