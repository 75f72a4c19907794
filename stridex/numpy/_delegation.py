"""Running a pure NumPy function through its namesake in `jax.numpy`, as one cached kernel."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp

from stridex._core.dtypes import DType, as_dtype, complex64, default_dtype, kind, result_type
from stridex._core.errors import refusal
from stridex._functions.calling import call_many
from stridex._functions.operands import as_arrays
from stridex._functions.static_values import frozen
from stridex._kernels.arithmetic import widen
from stridex._lowering.values import cast
from stridex.numpy._arguments import NO_VALUE, store
from stridex.numpy._routes import ROUTES, Route


def delegate(func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call `func`'s namesake. An argument that it lacks is refused, unless it has NumPy's default value."""
    route, name = ROUTES[func], f"{func.__module__}.{func.__name__}"
    signature = _signature(func)
    given = {
        parameter: value
        for parameter, value in signature.bind(*args, **kwargs).arguments.items()
        if not _is_default(value, signature.parameters[parameter].default)
    }
    out = given.pop("out", None)
    function = _namesake(func)
    # Required parameters come in the same order in both libraries, though not always under the same names.
    required = tuple(p.name for p in signature.parameters.values() if p.default is p.empty)
    for parameter in given.keys() - {"dtype", *required, *_signature(function).parameters}:
        raise refusal(f"{name} with {parameter}={given[parameter]!r}")
    if route.check is not None:
        route.check(**given)
    return store(run(function, route, given, required), out, "unsafe")


def run(function: Callable[..., Any], route: Route, given: dict[str, Any], positional: tuple[str, ...]) -> Any:
    """Call a `jax.numpy` function with the arguments `given`, passing those named in `positional` by position."""
    present = {name: value for name, value in given.items() if value is not None}
    requested = present.pop("dtype", None)
    operands = {
        name: list(value) if name in route.lists else value
        for name, value in present.items()
        if name in (*route.arrays, *route.lists, *route.reals, *route.counts)
    }
    names = tuple((name, len(value) if name in route.lists else None) for name, value in operands.items())
    flat = [(name, item) for name, count in names for item in ([operands[name]] if count is None else operands[name])]
    arrays = as_arrays(*(item for _, item in flat))
    promoted = [array.dtype for (name, _), array in zip(flat, arrays, strict=True) if name not in route.counts]
    dtype = as_dtype(requested) if requested is not None else _common_dtype(route, promoted)
    options = tuple((name, frozen(value)) for name, value in given.items() if name not in (*operands, "dtype"))
    plan = {"function": function, "route": route, "names": names, "positional": positional, "options": options}
    return route.pack(call_many(_kernel, *arrays, **plan, dtype=dtype, index_dtype=default_dtype("i")))


def _common_dtype(route: Route, dtypes: list[DType]) -> DType:
    if route.double:
        return result_type(*dtypes, default_dtype("f"))
    return result_type(*dtypes, 0.0) if route.inexact else result_type(*dtypes)


def _kernel(
    *values: jax.Array,
    function: Callable[..., Any],
    route: Route,
    names: tuple[tuple[str, int | None], ...],
    positional: tuple[str, ...],
    options: tuple[tuple[str, Any], ...],
    dtype: DType,
    index_dtype: DType,
) -> list[jax.Array]:
    """Give `function` operands of one dtype, so that JAX has nothing to promote, and flatten what it returns."""
    remaining = iter(values)

    def operand(name: str) -> jax.Array:
        value = next(remaining)
        if name in route.counts:
            return value if kind(value.dtype) in "iu" else cast(value, index_dtype)
        value = cast(value, jnp.finfo(dtype).dtype if name in route.reals else dtype)
        return widen(value) if route.inexact or route.double else value

    def finish(result: jax.Array) -> jax.Array:
        if kind(result.dtype) in "iu" and route.indices:
            return result.astype(index_dtype)
        if kind(result.dtype) not in "fc" or kind(dtype) not in "fc":
            return result
        return result.astype(jnp.finfo(dtype).dtype if kind(result.dtype) == "f" else result_type(dtype, complex64))

    arguments: dict[str, Any] = dict(options)
    for name, count in names:
        arguments[name] = operand(name) if count is None else [operand(name) for _ in range(count)]
    results = function(*[arguments.pop(name) for name in positional], **arguments)
    return [finish(jnp.asarray(result)) for result in jax.tree.leaves(results)]


def _is_default(value: Any, default: Any) -> bool:
    if value is default or value is NO_VALUE:
        return True
    return isinstance(value, int | float | str) and type(value) is type(default) and value == default


@cache
def _signature(func: Callable[..., Any]) -> inspect.Signature:
    return inspect.signature(func)


def _namesake(func: Callable[..., Any]) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(jnp.linalg if "linalg" in func.__module__ else jnp, func.__name__)
    return function
