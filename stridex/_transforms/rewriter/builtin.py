"""Python's built-in functions and `math`, for arguments that are traced."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from stridex._array import Array, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core.dtypes import SCALAR_ZEROS
from stridex._functions.calling import is_traced
from stridex._kernels import python_numbers
from stridex._runtime import checks, stopping
from stridex._runtime.exact import Exact
from stridex._transforms.control.flow import exact_of, truth
from stridex._transforms.control.rows import rows_of
from stridex._transforms.rewriter import branches, context, lists
from stridex._transforms.rewriter.branches import both, choose, defer, either
from stridex._transforms.rewriter.context import GraphBreak, Restart, Trial
from stridex._transforms.rewriter.loops import run_for
from stridex._transforms.rewriter.passes import TracedRange, length

_SAME_NAME = "sqrt exp expm1 log1p sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh atan2 fabs fmod copysign"
_REAL: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): getattr(jnp, name) for name in f"{_SAME_NAME} degrees radians".split()},
    **{
        getattr(math, name): getattr(python_numbers, name)
        for name in ("log", "log2", "log10", "cbrt", "hypot", "lgamma")
    },
    math.pow: jnp.power,
    math.exp2: functools.partial(jnp.power, 2),
    math.erf: lax.erf,
    math.erfc: lax.erfc,
}
_OVERFLOWING = {_REAL[getattr(math, name)] for name in ("exp", "exp2", "expm1", "sinh", "cosh", "pow")}
_NEVER_FAILING = {
    _REAL[getattr(math, name)]
    for name in "tanh atan atan2 asinh fabs copysign degrees radians cbrt hypot erf erfc".split()  # noqa: SIM905
}


def _scalar(value: Any) -> Term:
    if getattr(value, "shape", ()):
        raise TypeError(f"only a 0-d array converts to a Python scalar, got shape {value.shape}")
    return Term.of(value)


def _real(value: Any) -> Term:
    if (term := _scalar(value)).kind == "c":
        raise TypeError("a real number is needed, got a complex one")
    return term


def _math(kernel: Callable[..., Any], *args: Any) -> Any:
    if kernel is python_numbers.log and len(args) == 2:
        value, base = (_math(kernel, each) if is_traced(each) else math.log(each) for each in args)
        return value / base
    if kernel is jnp.power and stopping.reachable():
        is_defined = numbers.evaluate(lambda x, y: (x != 0) | ~(y < 0), list(map(_real, args)), numbers.dtype_for("f"))
        checks.insist(is_defined, numbers.domain_error)
    error = numbers.range_error if kernel in _OVERFLOWING else numbers.domain_error
    return wrap(numbers.inexact(kernel, list(map(_real, args)), infinite=None if kernel in _NEVER_FAILING else error))


def _test(kernel: Callable[..., Any], value: Any) -> Array:
    term = _real(value)
    return wrap(numbers.make(Exact(numbers.evaluate(kernel, [term], numbers.dtype_for("f")), term.origins)))


def _rounded(rounding: Callable[..., Any], value: Any) -> Array:
    return wrap(numbers.as_int(_scalar(value), rounding))


def _float(value: Any) -> Array:
    return wrap(numbers.inexact(operator.pos, [_real(value)]))


def _complex(real: Any, imag: Any = 0) -> Array:
    return wrap(numbers.inexact(lambda a, b: a + 1j * b, [_scalar(real), _scalar(imag)], "c"))


def _round(value: Any, ndigits: int | None = None) -> Any:
    if ndigits is None:
        return _rounded(jnp.rint, value)
    return round(python_type(value)(value) if numbers.is_exact(value) else value, ndigits)  # Python rounds in decimal


def item(x: Array, *index: object) -> Any:
    if index or x.size != 1:
        return x.item(*index)
    convert: Any = {"b": truth, "f": _float, "c": _complex}.get(Term.of(x).kind, TRACED[int])
    return convert(x.reshape(()))


def _fold(combine: Callable[[Any, Any], Any], items: Any, start: Any) -> Any:
    if not isinstance(items, Array) and rows_of(items) is None:
        return functools.reduce(combine, items, start)

    def one_pass(item: object) -> None:
        nonlocal start
        start = combine(start, item)

    log, names = context.current().log, ("start",)
    count = len(log)
    run_for(items, one_pass, names, names, names, (), None, None, True)
    del log[count:]  # keep it out of `f.loops`
    return start


def extreme(builtin: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """`min` or `max`. As in Python, the first of equal values is kept."""
    if len(args) != 1 and "default" in options:
        return builtin(*args, **options)  # which raises
    items = args if len(args) != 1 else args[0] if isinstance(args[0], Array) else tuple(args[0])
    if not (is_traced(items) or any(map(is_traced, items)) or "key" in options) or truth(length(items)) is False:
        return builtin(items, **options)
    key = options.get("key") or (lambda value: value)

    keep = functools.partial(_kept, builtin, key)

    def empty() -> Any:
        return builtin((), **options)

    return choose(truth(length(items)), lambda: _fold(keep, items[1:], (items[0], key(items[0])))[0], empty)


def _kept(builtin: Callable[..., Any], key: Callable[[Any], Any], best: tuple[Any, Any], value: Any) -> tuple[Any, Any]:
    rank = key(value)
    return choose(truth(rank < best[1] if builtin is min else rank > best[1]), lambda: (value, rank), lambda: best)


def _sum(items: Any, start: Any = 0) -> Any:
    if type(start) is not int or not isinstance(items, Array) or not items.shape[0]:
        return _fold(operator.add, items, start)
    return start + items.sum(0, None if items.dtype.kind == "b" else items.dtype)


def quantify(builtin: Callable[..., bool], items: Iterable[Any]) -> Any:
    """`any` or `all`."""
    if isinstance(items, Array) and items.ndim == 1:
        return truth(items.any() if builtin is any else items.all())
    iterator = iter(items)
    for value in iterator:
        if (found := truth(value)) is (builtin is any):
            return found
        if isinstance(found, Array):
            if iterator is items:
                return _quantify_lazily(builtin, found, iterator)
            for other in iterator:
                found = (either if builtin is any else both)(found, functools.partial(truth, other))
            return found
    return builtin(())


def _quantify_lazily(builtin: Callable[..., bool], found: Any, iterator: Iterator[Any]) -> Any:
    """Trace every remaining item, with writes and checks switched off once the answer is found."""
    state, failures, trial = context.current(), stopping.reachable(), Trial(may_unroll=False)
    clean, first = failures is not None and not failures.may_have_failed, stopping.checks_so_far()
    trial.places.clear()
    try:
        with context.trying(trial):
            while isinstance(found, Array):
                if failures is not None:
                    failures.note(exact_of(found).value ^ (builtin is any), stopping.shortcut, ())
                if (value := next(iterator, iterator)) is iterator:
                    break
                found = (either if builtin is any else both)(found, functools.partial(truth, value))
    except Restart as restart:
        if restart.trial is not trial:
            raise
        raise GraphBreak(f"the items of `{builtin.__name__}` change Python's state", "Write a `for` instead") from None
    except Exception as error:
        if failures is None or not state.is_genuine(error):
            raise
        defer(error)
    state.overrun[id(iterator)] = iterator
    if failures is not None:
        failures.end_shortcuts(first, was_clean=clean)
        failures.on_check()
    return found


def _extreme_item(builtin: Callable[..., Any], items: Any, *others: Any, **options: Any) -> Any:
    """`min` or `max` of a list in buffers."""
    if others:
        raise lists.refusal(items[0], "compares")
    key = options.get("key") or (lambda value: value)

    def found() -> Any:
        first = lists.get(items, 0)
        return _fold(functools.partial(_kept, builtin, key), items, (first, key(first)))[0]

    return choose(truth(length(items)), found, lambda: builtin((), **options))


def _quantified_items(builtin: Callable[..., bool], items: Any) -> Any:
    combine = either if builtin is any else both
    return _fold(lambda found, item: combine(found, lambda: branches.truth(item)), items, builtin(()))


def joined(name: str, items: Any, axis: int = 0) -> Array:
    """One of the `JOINING` functions, on a list in buffers."""
    rows, x = items[0], lists.as_operand(items)
    if not rows.lengths[0]:
        checks.insist(rows.count.to_jax()[0] > 0, lambda: ValueError("need at least one array to join"))
    if name == "stack":
        return np.moveaxis(x, 0, axis).copy()  # type: ignore[no-any-return]
    if name == "column_stack" and x.ndim == 2:
        return x.T.copy()  # type: ignore[no-any-return]
    if (
        name == "vstack"
        or (name == "hstack" and x.ndim <= 2)
        or (name.startswith("concat") and x.ndim > 1 and not axis)
    ):
        is_flat = name == "vstack" and x.ndim <= 2
        shape = (-1, *x.shape[2:]) if not is_flat else (-1, *(x.shape[1:] or (1,)))
        return x if is_flat and x.ndim == 2 else x.reshape(shape).copy()  # type: ignore[no-any-return]
    raise lists.refusal(rows, f"gives `{name}`")


def python_type(value: object) -> type:
    return type(SCALAR_ZEROS[Term.of(value).kind] if numbers.is_exact(value) else value)


def ask(question: Callable[..., Any], value: object, *rest: object) -> Any:
    """Answer one of the `QUESTIONS` for the type that `value` would have without `jit`."""
    if question is type and rest:
        return context.fresh(question(value, *rest))
    sample = context.current().env.as_passed(value) if isinstance(value, Array) else value
    return sample.__class__ if question is type else question(sample, *rest)


QUESTIONS = (type, isinstance, np.isscalar)
# The replacement for each function, if one of its arguments is traced.
TRACED: dict[Any, Callable[..., Any]] = {
    **{function: functools.partial(_math, kernel) for function, kernel in _REAL.items()},
    math.isnan: functools.partial(_test, jnp.isnan),
    math.isinf: functools.partial(_test, jnp.isinf),
    math.floor: functools.partial(_rounded, jnp.floor),
    math.ceil: functools.partial(_rounded, jnp.ceil),
    **dict.fromkeys((int, math.trunc), functools.partial(_rounded, jnp.trunc)),
    math.isfinite: functools.partial(_test, jnp.isfinite),
    float: _float,
    complex: _complex,
    bool: truth,
    round: _round,
    sum: _sum,
    range: TracedRange,
    len: length,
}
JOINING = ("stack", "vstack", "hstack", "column_stack", "concatenate", "concat")
# Likewise, if its first argument is a list in buffers.
ON_LISTS: dict[Any, Callable[..., Any]] = {
    len: length,
    bool: branches.truth,
    list: lists.copy,
    sum: _sum,
    **{each: functools.partial(_extreme_item, each) for each in (min, max)},
    **{each: functools.partial(_quantified_items, each) for each in (any, all)},
}
# These may find traced values inside their arguments.
FOLDS: dict[Any, Callable[..., Any]] = {min: extreme, max: extreme, any: quantify, all: quantify}
