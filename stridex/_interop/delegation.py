"""Running a pure NumPy function through its namesake in `jax.numpy`, as one cached kernel."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp

from stridex._array import Array
from stridex._call import as_array, call_many, from_jax, precision, require_concrete
from stridex._dtypes import (
    NARROWED,
    DType,
    as_dtype,
    convert_scalar,
    default_dtype,
    kind,
    result_type,
    scalar_kind,
    to_inexact,
)
from stridex._extras.host import frozen
from stridex._interop.arguments import NO_VALUE, refusal, store
from stridex._interop.routes import ROUTES, Route

_WIDENED = {narrow: wide for wide, narrow in NARROWED.items()}
_NEVER_CAST = ("where", "fweights")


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
    given.pop("overwrite_input", None)  # a permission, which need not be used
    function = _namesake(func)
    # Required parameters come in the same order in both libraries, though not always under the same names.
    required = tuple(p.name for p in signature.parameters.values() if p.default is p.empty)
    for parameter in given.keys() - {*required, *_signature(function).parameters}:
        raise refusal(f"{name} with {parameter}={given[parameter]!r}")
    if route.check is not None:
        route.check(**given)
    return store(run(function, route, given, required), out, "unsafe")


def run(function: Callable[..., Any], route: Route, given: dict[str, Any], positional: tuple[str, ...]) -> Any:
    """Call a `jax.numpy` function with the arguments `given`, passing those named in `positional` by position."""
    # Beside a 64-bit array, a list of Python numbers keeps its digits whatever the default dtype is.
    with precision(*(value.dtype for value in given.values() if isinstance(value, Array))):
        operands = _operands(route, given)
    options = {name: _static(name, value) for name, value in given.items() if name not in operands}
    leaves, structure = jax.tree.flatten(operands, is_leaf=lambda node: not isinstance(node, dict | list))
    strong = [leaf.dtype for leaf in leaves if isinstance(leaf, Array)]
    weak = tuple(not isinstance(leaf, Array) for leaf in leaves)
    wide = any(dtype in NARROWED for dtype in strong)
    plan = {
        "function": function,
        "structure": structure,
        "weak": weak,
        "positional": positional,
        "options": (*route.fixed, *options.items()),
        "inexact": to_inexact(result_type(*strong)) if route.inexact else None,
        "index_dtype": default_dtype("i") if route.indices else None,
    }
    leaves = [_host_scalar(leaf, wide) if is_weak else leaf for leaf, is_weak in zip(leaves, weak, strict=True)]
    if not route.eager:
        return route.pack(call_many(_kernel, *leaves, **plan))
    arrays = [as_array(leaf) for leaf in leaves]
    require_concrete(function.__name__, *arrays)
    with precision(*strong):
        return route.pack(tuple(map(from_jax, _kernel(*(array.to_jax() for array in arrays), **plan))))


def _kernel(*leaves: jax.Array, **plan: Any) -> list[jax.Array]:
    """Put the arguments back together, call the function, and flatten what it returns."""
    # `full_like` of a Python number is weakly typed, so the operand promotes as that number would have.
    values = [
        jax.lax.full_like(leaf.dtype.type(0).item(), leaf) if weak else leaf
        for leaf, weak in zip(leaves, plan["weak"], strict=True)
    ]
    arguments = jax.tree.unflatten(plan["structure"], values)
    if (inexact := plan["inexact"]) is not None:
        for name in arguments.keys() - _NEVER_CAST:
            arguments[name] = jax.tree.map(lambda x: _make_inexact(x, inexact), arguments[name])
    arguments.update(plan["options"])
    result = plan["function"](*[arguments.pop(name) for name in plan["positional"]], **arguments)
    results = [jnp.asarray(leaf) for leaf in jax.tree.leaves(result)]
    index_dtype = plan["index_dtype"]
    return [x.astype(index_dtype if index_dtype is not None and kind(x.dtype) in "iu" else x.dtype) for x in results]


def _make_inexact(x: jax.Array, dtype: DType) -> jax.Array:
    return x if kind(x.dtype) in "fc" else x.astype(jnp.finfo(dtype).dtype)


def _operands(route: Route, given: dict[str, Any]) -> dict[str, Any]:
    """The arguments that reach the kernel at run time: arrays, lists of them, and Python scalars that stay weak."""
    operands: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:
            continue
        if name in route.lists and isinstance(value, list | tuple):
            operands[name] = [as_array(item) for item in value]
        elif name in route.weak and scalar_kind(value) is not None:
            operands[name] = value
        elif name in route.arrays or name in route.lists or name in route.weak:
            operands[name] = as_array(value)
    return operands


def _static(name: str, value: Any) -> Any:
    return as_dtype(value) if name == "dtype" and value is not None else frozen(value)


def _host_scalar(value: Any, wide: bool) -> Any:
    dtype = result_type(value)
    return convert_scalar(value, _WIDENED.get(dtype, dtype) if wide else dtype)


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
