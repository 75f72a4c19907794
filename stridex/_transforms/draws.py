"""A draw from one of the caller's generators, inside the program.

The common ones are computed there (`_kernels/sampling/streams.py`). Any other is a callback, to which the state goes as
an operand and from which it returns as a result. So it too is a pure step, and may lie in a loop or a branch.
"""

import copy
import inspect
import math
import random
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from stridex._access.mixed import each
from stridex._access.transfer import adopt, to_jax
from stridex._array import Array, view_of, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._core import intervals
from stridex._core.dtypes import ALL, x64_enabled
from stridex._core.errors import TraceError
from stridex._core.rules import Rules
from stridex._functions.calling import is_traced
from stridex._kernels.rounding import rounded
from stridex._kernels.rules import own_rules
from stridex._kernels.sampling import streams as kernels
from stridex._kernels.sampling.streams import Source
from stridex._lowering.wide import lowered_with_x64
from stridex._runtime import checks, stopping
from stridex._runtime.exact import Exact
from stridex._runtime.precision import with_x64
from stridex._runtime.tracing import current_trace
from stridex._transforms.control import reversing
from stridex._transforms.effects import as_words, from_words, joined_words
from stridex._transforms.rewriter import calls, lists, passes, shapes
from stridex._transforms.rewriter.branches import settled
from stridex._transforms.rewriter.context import GraphBreak, Line
from stridex._transforms.streams import Stream, StreamType

_SPAN = 2**32 - 1  # integers are drawn in the program from fewer values than this
_NO_DRAWS = ("get_state", "set_state", "getstate", "setstate", "spawn", "bytes", "randbytes", "getrandbits")
_SIZES = ("permutation", "seed")  # Python needs their arguments


class _NotComputedError(Exception):
    """These arguments are left to a callback."""


class Drawing:
    """One call of a method of the generator whose state is in `words` and `registers`."""

    def __init__(self, kind: StreamType, words: Array, registers: Array, rules: Rules) -> None:
        self.kind, self.rules, self.storages = kind, rules, (view_of(words).storage, view_of(registers).storage)
        self.is_legacy, self.is_pythons = kind.cls is np.random.RandomState, kind.cls is random.Random

    def draw(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if name in _NO_DRAWS or "out" in options or name.startswith("_"):
            raise GraphBreak(f"line {Line.here().number} calls `{name}` of a generator that the program draws from")
        args = tuple([lists.as_operand(settled(x)) if not self.is_pythons else settled(x) for x in args])
        return each(lambda *given, **named: self._draw(name, given, named), *args, **options)

    def _draw(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if name in ("shuffle", "permutation") and len(args) == 1 and not options and _has_rows(x := args[0]):
            shuffled = x[self._draw("permutation", (len(x),), {})]
            return shuffled if name == "permutation" else x.__setitem__(..., shuffled)
        if name in _SIZES:
            args = tuple([x.__index__() if isinstance(x, Array) else x for x in args])
        if self.kind.bits in ("MT19937", "PCG64"):
            rule = getattr(self, f"_{'python' if self.is_pythons else 'numpy'}_{name}", None)
            try:
                if rule is not None and _binds(rule, args, options):
                    return rule(*args, **options)
            except _NotComputedError:
                pass
        return self._by_callback(name, args, options)

    def _run(self, step: Callable[..., jax.Array], *operands: Any) -> jax.Array:
        """`step(source, *operands)`, with the state moved on unless the program has failed."""
        names, guard = self.kind.registers, stopping.write_guard()

        def run(words: jax.Array, registers: jax.Array, active: jax.Array, *given: Any) -> Any:
            fields = {name: registers[place] for place, name in enumerate(names)}
            source = Source(fields | ({"key": words} if self.kind.bits == "MT19937" else {}), active)
            value = step(source, *given)
            after = jnp.where(active, jnp.stack([source.fields[name] for name in names]), registers)
            return source.fields.get("key", words), after, value

        function = run if x64_enabled() else lowered_with_x64(run)
        with with_x64(), own_rules():
            state = [storage.export() for storage in self.storages]
            *state, value = function(*state, np.True_ if guard is None else guard, *operands)
        self._commit(state)
        result: jax.Array = value
        return result

    def _commit(self, state: list[Any]) -> None:
        for storage, buffer in zip(self.storages, state, strict=True):
            if storage is self.storages[1] or self.kind.bits == "MT19937":
                storage.commit(buffer, current_trace(), shared=True)

    def _given(self, value: jax.Array, *, is_number: bool, bounds: intervals.Interval = intervals.ANY) -> Any:
        if not is_number:
            return wrap(adopt(value, "scalar"), rules=self.rules)
        with with_x64():
            value = value.astype(numbers.dtype_for("i", bounds)) if value.dtype.kind == "i" else value
        return wrap(numbers.make(Exact(value), bounds))

    def _floats(self, base: Callable[[Source], jax.Array], size: Any, start: Any = None, scale: Any = None) -> Any:
        """`start + scale * base()`"""
        given = [x for x in (start, scale) if x is not None]
        size = np.broadcast_shapes(*[x.shape for x in given]) if (is_free := size is None) else size
        shape, count, key = _sized(size, may_vary=not any(x.shape for x in given))
        if np.broadcast_shapes(shape, *[x.shape for x in given]) != shape:
            raise ValueError(f"the parameters of a draw do not fit its size, {shape}")
        values = self._run(lambda source, count: source.fill(base, shape, count), count)
        with with_x64(), own_rules():
            values = values if scale is None else rounded(scale * rounded(values))
            values = values if start is None else rounded(start + values, product=False)
        return self._given(values, is_number=True) if is_free and not shape else self._array(values, key)

    def _array(self, values: jax.Array, key: slice | None = None) -> Array:
        whole = wrap(adopt(values), rules=self.rules)
        return whole if key is None else whole[key]

    def _integers(self, low: Any, high: Any, size: Any, *, is_number: bool, dtype: Any = np.int64) -> Any:
        """From `low` up to and without `high`."""
        if not all(isinstance(x, int | np.integer | Array) and not np.shape(x) for x in (low, high)):
            raise _NotComputedError
        low, high = passes.as_bound(low), passes.as_bound(high)
        top, bounds = high - low - 1, (Term.of(low).bounds[0], Term.of(high).bounds[1] - 1)
        if Term.of(top).bounds[0] >= _SPAN - 1 or not (dtype == np.int64 or intervals.fits(bounds, dtype)):
            raise _NotComputedError
        _require(top >= 0, lambda: ValueError("low >= high" if not self.is_pythons else "empty range for randrange()"))
        _require(top < _SPAN - 1, lambda: TraceError("a compiled draw of integers must be from fewer than 2**32"))
        method = kernels.shifted if self.is_pythons else kernels.masked if self.is_legacy else kernels.scaled
        shape, count, key = _sized(() if size is None else size, may_vary=True)
        with with_x64():
            first, span = (Term.of(x).as_dtype(np.dtype(np.int64)) for x in (low, top))
            span = jnp.clip(span, 0, _SPAN - 2).astype(np.uint64)
            values = self._run(
                lambda s, top, n: s.fill(lambda inner: method(inner, top), shape, n, np.uint64), span, count
            )
            values = (first + values.astype(np.int64)).astype(dtype)
        return self._given(values, is_number=is_number, bounds=bounds) if size is None else self._array(values, key)

    def _normal(self) -> Callable[[Source], jax.Array]:
        return kernels.polar_normal if self.is_legacy else kernels.layered_normal

    def _exponential(self) -> Callable[[Source], jax.Array]:
        return kernels.inverted_exponential if self.is_legacy else kernels.layered_exponential

    def _numpy_random(self, size: Any = None) -> Any:
        return self._floats(Source.uniform, size)

    _numpy_random_sample = _numpy_random

    def _numpy_rand(self, *shape: int) -> Any:
        return self._floats(Source.uniform, shape or None)

    def _numpy_uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        low, high = _real(low), _real(high)
        with with_x64(), own_rules():
            span = rounded(high - low, product=False) if is_traced(high) or is_traced(low) else high - low
            _require(_xp(span).isfinite(span), lambda: OverflowError("the range of a uniform draw is not finite"))
            _require(self.is_legacy or ~(span < 0), lambda: ValueError("high - low < 0"))
        return self._floats(Source.uniform, size, low, span)

    def _numpy_standard_normal(self, size: Any = None) -> Any:
        return self._floats(self._normal(), size)

    def _numpy_randn(self, *shape: int) -> Any:
        return self._floats(self._normal(), shape or None)

    def _numpy_normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._floats(self._normal(), size, _real(loc), _scale(scale))

    def _numpy_standard_exponential(self, size: Any = None) -> Any:
        return self._floats(self._exponential(), size)

    def _numpy_exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._floats(self._exponential(), size, None, _scale(scale))

    def _numpy_randint(self, low: Any, high: Any = None, size: Any = None) -> Any:
        low, high = (0, low) if high is None else (low, high)
        return self._integers(low, high, size, is_number=True)

    def _numpy_integers(self, low: Any, high: Any = None, size: Any = None, *, endpoint: bool = False) -> Any:
        low, high = (0, low) if high is None else (low, high)
        if endpoint and not isinstance(high, int | Array):
            raise _NotComputedError
        return self._integers(low, passes.as_bound(high) + 1 if endpoint else high, size, is_number=False)

    def _numpy_choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        is_count = isinstance(a, int | np.integer | Array) and not np.shape(a)
        if not is_count and not isinstance(a, Array):
            a = calls.call(np.asarray, a)
        if replace is not True or not (is_count or (isinstance(a, Array | np.ndarray) and a.ndim == 1)):
            raise _NotComputedError
        count = a if is_count else passes.length(a)
        if p is None:
            places = self._integers(0, count, size, is_number=True)
        elif (weights := _real(p)).shape != (count,):
            raise ValueError("a and p must have the same size")
        else:
            size = None if size is None else _shape(size)
            with with_x64(), own_rules():
                sums = _xp(weights).cumsum(weights)
                is_whole = abs(sums[-1] - 1) <= np.sqrt(np.finfo(getattr(p, "dtype", float)).eps)
                _require(
                    (weights >= 0).all() & is_whole, lambda: ValueError("probabilities must be >= 0, and sum to 1")
                )
                drawn = _real(self._floats(Source.uniform, size))
                found = (drawn[..., None] >= sums / sums[-1]).sum(-1, dtype=np.int64)
            places = self._array(found) if size is not None else self._given(found, is_number=True)
        return places if is_count else passes.look_up(a, places)

    def _python_random(self) -> Any:
        return self._floats(Source.uniform, None)

    def _python_uniform(self, a: Any, b: Any) -> Any:
        return a + (b - a) * self._python_random()

    def _python_randrange(self, start: Any, stop: Any = None) -> Any:
        return self._numpy_randint(start, stop)

    def _python_randint(self, a: Any, b: Any) -> Any:
        return self._python_randrange(a, passes.as_bound(b) + 1)

    def _python_choice(self, seq: Any) -> Any:
        _require(passes.length(seq) > 0, lambda: IndexError("Cannot choose from an empty sequence"))
        return passes.look_up(seq, self._python_randrange(passes.length(seq)))

    def _by_callback(self, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        args = _shape(args) if name in ("rand", "randn") else args
        args, options = _with_known_size(getattr(self.kind.cls, name), args, options)
        leaves, structure = jax.tree.flatten((args, options), is_leaf=lambda x: isinstance(x, Array))
        places = [place for place, x in enumerate(leaves) if is_traced(x)]
        operands = [Term.of(x).value if numbers.is_exact(x := leaves[n]) else _value_of(x) for n in places]
        are_numbers = [numbers.is_exact(leaves[n]) for n in places]
        known = [None if is_traced(x) else np.array(x) if isinstance(x, Array | np.ndarray) else x for x in leaves]
        scratch, dtypes = Stream(self.kind.blank()), [x.dtype for x in operands]

        def call(values: list[Any]) -> Any:
            given = dict(
                zip(places, [x.item() if n else x for x, n in zip(values, are_numbers, strict=True)], strict=True)
            )
            positional, named = jax.tree.unflatten(structure, [given.get(n, copy.copy(x)) for n, x in enumerate(known)])
            return getattr(scratch.owner, name)(*positional, **named)

        sample = call(
            [np.full(x.shape, 1 if x.dtype.kind != "f" else 1 / (x.shape or (2,))[-1], x.dtype) for x in operands]
        )
        like = np.asarray(0 if sample is None and name == "seed" else sample)
        is_differentiated = reversing.depth() and like.dtype.kind == "f" and any(x.kind == "f" for x in dtypes)
        if type(sample) in (list, tuple) or like.dtype not in ALL or is_differentiated:
            raise GraphBreak(f"line {Line.here().number} calls `{name}` of a generator, which cannot be compiled here")

        def on_host(words: Any, registers: Any, *parts: Any) -> Any:
            scratch.words[:], scratch.registers[:] = words, joined_words(registers, np.dtype(np.uint64))
            scratch.store()
            try:
                result = call(list(map(joined_words, parts, dtypes)))
                values, ok = np.array(like if result is None else result, like.dtype).reshape(like.shape), True
            except (ValueError, TypeError, OverflowError):
                values, ok = like, False
            scratch.load()
            return scratch.words.copy(), as_words(scratch.registers.copy()), as_words(values), np.bool_(ok)

        state = [storage.export() for storage in self.storages]
        types = [
            jax.ShapeDtypeStruct(x.shape, x.dtype) for x in (state[0], as_words(scratch.registers), as_words(like))
        ]
        given = map(as_words, (*state, *operands))
        words, registers, values, ok = jax.pure_callback(on_host, (*types, jax.ShapeDtypeStruct((), bool)), *given)
        checks.insist(ok, lambda: TraceError(f"`{name}` of a generator has refused its arguments"))
        with with_x64():
            after = words, from_words(registers, np.dtype(np.uint64))
            self._commit([jnp.where(stopping.write_guard(), new, old) for new, old in zip(after, state, strict=True)])  # type: ignore[arg-type]
        result = from_words(values, like.dtype)
        if sample is None or type(sample) is np.ndarray:
            return None if sample is None else self._array(result)
        return self._given(result, is_number=not isinstance(sample, np.generic))


def _has_rows(x: object) -> bool:
    return isinstance(x, Array) and bool(x.shape)


def _binds(rule: Callable[..., object], args: tuple[Any, ...], options: dict[str, Any]) -> bool:
    try:
        inspect.signature(rule).bind(*args, **options)
    except TypeError:
        return False
    return True


def _with_known_size(method: Any, args: tuple[Any, ...], options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    parameters = list(inspect.signature(method).parameters)[1:]
    args = tuple(
        [_shape(x) if n == "size" and x is not None else x for n, x in zip([*parameters, *args], args, strict=False)]
    )
    return args, options | ({"size": _shape(options["size"])} if options.get("size") is not None else {})


def _sized(size: Any, *, may_vary: bool) -> tuple[tuple[int, ...], Any, slice | None]:
    """The shape to make room for, how many numbers to draw, and the key that cuts those out if that is traced."""
    length = size[0] if isinstance(size, tuple | list) and len(size) == 1 else size
    if may_vary and (capacity := shapes.capacity_for(length)) is not None:
        with with_x64():
            return (capacity,), _value_of(length).astype(np.int64), slice(length)
    return (shape := _shape(size)), np.int64(math.prod(shape)), None


def _shape(size: Any) -> tuple[int, ...]:
    is_one = not isinstance(size, tuple | list) and not np.shape(size)
    shape = tuple([n.__index__() for n in ([size] if is_one else size)])
    if min(shape, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    return shape


def _value_of(x: Any) -> jax.Array:
    return to_jax(view_of(x)) if isinstance(x, Array) else x


def _real(value: Any) -> Any:
    """A parameter as float64: NumPy's array if it is known, and else JAX's."""
    value = calls.call(np.asarray, value) if isinstance(value, list | tuple) else value
    if not is_traced(value):
        return np.array(value, np.float64)
    with with_x64():
        return (Term.of(value).value if numbers.is_exact(value) else _value_of(value)).astype(np.float64)


def _xp(value: object) -> Any:
    return jnp if is_traced(value) else np


def _scale(value: Any) -> Any:
    scale = _real(value)
    with with_x64():
        _require(~_xp(scale).signbit(scale) | _xp(scale).isnan(scale), lambda: ValueError("scale < 0"))
    return scale


def _require(ok: Any, error: Callable[[], Exception]) -> None:
    if is_traced(ok):
        checks.insist(Term.of(ok).value if isinstance(ok, Array) else ok, error)
    elif not np.all(ok):
        raise error()
