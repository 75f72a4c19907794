"""`stridex.grad` and `stridex.value_and_grad`: the function is traced as a body, whose jaxpr JAX differentiates."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.mixed import mixed_of
from stridex._access.transfer import adopt, as_data, as_view, to_jax
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.dtypes import ALL, kind, scalar_kind
from stridex._runtime.exact import Exact
from stridex._runtime.scopes import Scope
from stridex._transforms.arguments import require_x64
from stridex._transforms.control import flow, reversing
from stridex._transforms.control.bodies import commit, trace_body
from stridex._transforms.control.carries import from_carry, to_carry
from stridex._transforms.control.flat_state import (
    FlatState,
    MergeError,
    RecordType,
    State,
    is_record,
    rules_in,
    values_in,
)
from stridex._transforms.control.merging import join
from stridex._transforms.control.rows import rows_of
from stridex._transforms.graph import open_pytree
from stridex._transforms.jit import transformed
from stridex._transforms.objects import contents
from stridex._transforms.rewriter import context, driver, lists
from stridex._transforms.rewriter.branches import settled
from stridex._transforms.rewriter.calls import call
from stridex._transforms.rewriter.context import GraphBreak, Trial
from stridex._transforms.snapshot import Snapshot

_RESULT = "the result"


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """The gradient of `function`, which gives one real number. It is compiled as by `stridex.jit`, in 64 bits.

    The gradient has the type of the argument at `argnums`: an array or a float, or a container or an object of those.
    With `has_aux`, the function gives a pair, whose second part is handed back after the gradient.

    >>> import numpy as np
    >>> def root(a):
    ...     x = 1.0
    ...     while abs(x * x - a[0]) > 1e-12:
    ...         x = (x + a[0] / x) / 2
    ...     return x
    >>> xp.grad(root)(np.array([4.0]))
    array([0.25])
    """
    return transformed(function, _Gradient(_as_places(argnums), has_aux, with_value=False))


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """`grad`, for a pair: what the function gives, and its gradient.

    >>> xp.value_and_grad(lambda x, y: x * x * y)(3.0, 2.0)
    (18.0, 12.0)
    """
    return transformed(function, _Gradient(_as_places(argnums), has_aux, with_value=True))


def _as_places(argnums: Any) -> int | tuple[int, ...]:
    return tuple(map(operator.index, argnums)) if isinstance(argnums, Sequence) else operator.index(argnums)


class _Gradient(NamedTuple):
    argnums: int | tuple[int, ...]
    has_aux: bool
    with_value: bool

    @property
    def needs_x64(self) -> bool:
        return True

    def __call__(self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        require_x64()
        places = self._places(args)
        chosen, leaves = tuple([settled(args[place]) for place in places]), list[Any]()
        for place, argument in zip(places, chosen, strict=True):
            count = len(leaves)
            _mapped(argument, leaves.append, lambda _: None)
            if len(leaves) == count:
                is_array = isinstance(argument, Array) and not scalar_kind(argument)
                found = argument.dtype if is_array else _type_name(argument)
                raise TypeError(f"a gradient is taken with respect to real floats, but argument {place} is {found}")

        def run(inputs: Sequence[Any]) -> Any:
            remaining = iter(inputs)
            rebuilt = _mapped(chosen, lambda _: next(remaining), lambda other: other)
            given, before = dict(zip(places, rebuilt, strict=True)), Snapshot(rebuilt)
            for holder, _, _ in before.saved:
                context.fresh(holder)
            result = call(function, *[given.get(place, each) for place, each in enumerate(args)], **kwargs)
            if before.has_changed():
                raise GraphBreak("the function changes an object whose gradient is taken", "Change a copy of it")
            return result

        result, cotangents = _differentiated(run, leaves, (function, args, kwargs), self.has_aux)
        remaining = iter(cotangents)
        gradients = _mapped(chosen, lambda leaf: _like(leaf, next(remaining)), lambda _: None)
        gradient = gradients if isinstance(self.argnums, tuple) else gradients[0]
        return (result, gradient) if self.with_value else (gradient, result[1]) if self.has_aux else gradient

    def _places(self, args: Sequence[Any]) -> list[int]:
        given = self.argnums if isinstance(self.argnums, tuple) else (self.argnums,)
        if not all(-len(args) <= place < len(args) for place in given):
            raise TypeError(f"argnums is {self.argnums}, but the call has {len(args)} positional arguments")
        if len({place % len(args) for place in given}) < len(given):
            raise ValueError(f"argnums names an argument twice: {self.argnums}")
        return [place % len(args) for place in given]


def _type_name(value: Any) -> str:
    return f"of type {context.current().env.as_passed(value).__class__.__name__}"


def _is_real(value: Any) -> bool:
    if isinstance(value, Array | jax.Array | np.ndarray | np.generic):
        return mixed_of(value) is not None or (value.dtype in ALL and kind(value.dtype) == "f")
    return type(value) is float


def _mapped(value: Any, real: Callable[[Any], Any], other: Callable[[Any], Any]) -> Any:
    """`value` with `real` of each real array or number in it, and `other` of all else."""
    cls = type(value)
    if _is_real(value):
        return real(value)
    if (rows := rows_of(value)) is not None:
        raise lists.refusal(rows, "takes the gradient for")
    if jax.tree_util.is_tree_node(cls) and not issubclass(cls, Array | list | dict) and value is not None:
        children, structure = open_pytree(value)
        return structure.unflatten([_mapped(child, real, other) for child in children])
    if is_record(value):
        slots, children = contents(value)
        return RecordType(cls, slots)([_mapped(child, real, other) for child in children])
    return other(value)


def _value_of(leaf: Any) -> jax.Array:
    if (mixed := mixed_of(leaf)) is not None:
        return to_jax(mixed.converted(numbers.dtype_for("f")))
    if scalar_kind(leaf):
        return Term.of(leaf).as_dtype(numbers.dtype_for("f"))
    return to_jax(as_view(as_data(leaf)))


def _like(leaf: Any, value: jax.Array) -> Any:
    """`value`, as what `leaf` is."""
    if isinstance(leaf, jax.Array):
        return value
    if scalar_kind(leaf):
        return wrap(numbers.make(Exact(value)))
    is_array = isinstance(leaf, np.ndarray) or (isinstance(leaf, Array) and view_of(leaf).role == "array")
    return wrap(adopt(value, "array" if is_array else "scalar"), rules=rules_in(leaf))


def _scalar_of(result: Any, has_aux: bool) -> jax.Array:
    if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
        raise TypeError("with `has_aux` the function must give a pair")
    value = settled(result[0] if has_aux else result)
    if not (_is_real(value) or scalar_kind(value) == "i") or np.shape(value):
        found = f"{value.dtype} of shape {value.shape}" if hasattr(value, "shape") else _type_name(value)
        raise TypeError(f"a function must give one real number to have a gradient, but the result is {found}")
    return _value_of(value)


def _write_back(scope: Scope, leaves: Sequence[Any], copies: Sequence[Any]) -> None:
    """The function has had a copy of each array, to tell its part from that of any other name for the same memory."""
    pairs = [(x, y) for x, y in zip(leaves, copies, strict=True) if isinstance(x, Array) and view_of(x).role == "array"]
    roots = [view_of(x).storage.root for x, _ in pairs]
    for root, (leaf, copy) in zip(roots, pairs, strict=True):
        is_written = bool(view_of(copy).storage.version)
        if root in scope.written or (is_written and (root in scope.saved or roots.count(root) > 1)):
            raise GraphBreak("an array whose gradient is taken is written, and has another name too", "Pass a copy")
        if is_written:
            leaf[...] = copy


def _differentiated(
    run: Callable[[Sequence[Any]], Any], leaves: Sequence[Any], given: object, has_aux: bool
) -> tuple[Any, Sequence[jax.Array]]:
    """What `run` gives for copies of the `leaves`, and the gradient for each. Its writes and effects happen once."""
    trial, values = Trial(may_unroll=False, runs_once=True, is_certain=True), list(map(_value_of, leaves))
    records, cotangents = driver.records_of(trial), list[jax.Array]()

    def trace(entry: State, accept: flow.Accept) -> State:
        outer, rewind = values_in(entry, records), context.current().mark()

        def inside(scope: Scope, inputs: Sequence[Any]) -> tuple[FlatState, list[Any]]:
            rewind()
            driver.assign(entry)
            copies = list(map(_like, leaves, inputs))
            for leaf, copy in zip(leaves, copies, strict=True):
                if isinstance(copy, Array) and view_of(copy).role == "array":
                    view_of(copy).writeable = isinstance(leaf, Array) and view_of(leaf).writeable
            result = driver.run_body(trial, lambda: run(copies))
            _write_back(scope, leaves, copies)
            after: State = {_RESULT: result, **{place: place.get() for place in trial.places}}
            flat = flow.flatten_inside(scope, after, outer, records)
            return flat.abstract(), [_scalar_of(result, has_aux), *flat.traced().values()]

        with reversing.differentiating():
            body = trace_body(inside, values)
        plan, written = join(body.summary, body.summary), body.written
        accept()
        constants, buffers = body.constants(written), {storage: storage.export() for storage in written}

        def scalar(*inputs: jax.Array) -> Any:
            (value, *results), after = body.run(constants, inputs, buffers)
            return value, (after, to_carry(body.summary, plan, results))

        value, pullback, (after, carry) = jax.vjp(scalar, *values, has_aux=True)
        cotangents[:] = pullback(jnp.ones_like(value))
        commit(written, after)
        return from_carry(plan, [_RESULT, *trial.places], carry, detached=records.detached)

    try:
        return driver.compile_once(trial, (), given, trace)[_RESULT], cotangents
    except MergeError as error:
        raise driver.explained(error) from None
