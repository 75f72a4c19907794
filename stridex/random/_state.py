"""A generator's state: how it is seeded, saved, and moved on."""

import math
import operator
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeAlias

import jax
import numpy as np

from stridex._access.transfer import peek
from stridex._access.write import overwrite
from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import kind, uint32
from stridex._core.errors import TraceError
from stridex._functions.calling import as_array, call, holds_traced
from stridex._functions.checking import known, require_between
from stridex._kernels.sampling import source
from stridex._runtime.calls import Operand, Site, launch_many, prepare
from stridex._runtime.kernels import Function, Options
from stridex._runtime.storage import with_locks
from stridex._runtime.trace_state import check_write
from stridex._runtime.tracing import current_trace, is_tracing
from stridex._runtime.view import View, hosted

Seed: TypeAlias = int | np.integer[Any] | Sequence[Any] | np.ndarray[Any, Any] | Array | jax.Array
SeedLike: TypeAlias = Seed | np.random.SeedSequence | None

_FORMAT = 1


def frozen_draw(what: str) -> TraceError:
    return TraceError(
        f"cannot use {what} inside this transform: that would happen once, while tracing, and every call, pass or lane "
        "would get the same numbers. Make `rng = stridex.random.default_rng()` outside, and pass it as an argument of "
        "a stridex.jit function. For JAX's own transforms, draw outside and pass the numbers in, or pass in a seed and "
        "call `default_rng(seed)` inside"
    )


def _fresh_entropy() -> int:
    if is_tracing():
        raise frozen_draw("a seed from the operating system")
    return secrets.randbits(64)


class SeedSequence(np.random.SeedSequence):
    """NumPy's, but while a function is traced it refuses what would differ from call to call."""

    __module__ = "stridex.random"

    def __init__(self, entropy: Any = None, **options: Any) -> None:
        super().__init__(_fresh_entropy() if entropy is None else entropy, **options)

    def spawn(self, n_children: int) -> list[Self]:
        if is_tracing():
            raise frozen_draw("SeedSequence.spawn")
        return super().spawn(n_children)


def new_state(seed: SeedLike) -> Array:
    entropy: Any = _fresh_entropy() if seed is None else seed
    if isinstance(seed, np.random.SeedSequence):
        entropy = seed.generate_state(4) if seed.spawn_key else seed.entropy
    if isinstance(seed, np.random.Generator | np.random.RandomState | np.random.BitGenerator):
        raise TypeError(f"stridex cannot go on with the stream of NumPy's {type(seed).__name__}; pass an integer seed")
    if not holds_traced(entropy):
        return call(source.seeded_by_words, np.array(_word_pairs(entropy), uint32).reshape(-1, 2))
    given, entropy = entropy, as_array(entropy)
    if kind(entropy.dtype) not in "iu":
        raise TypeError(f"a seed must be an integer or a sequence of them, got dtype {entropy.dtype}")
    require_between("a seed must not be negative", given, 0, math.inf)
    return call(source.seeded, entropy)


def _word_pairs(entropy: Any) -> list[tuple[int, int]]:
    if isinstance(entropy, Array | jax.Array | np.ndarray):
        entropy = entropy.tolist()
    if isinstance(entropy, list | tuple | range):
        return [pair for item in entropy for pair in _word_pairs(item)]
    if not isinstance(entropy, int | np.integer):
        raise TypeError(f"a seed must be an integer or a sequence of them, got {type(entropy).__name__}")
    value = operator.index(entropy)
    if value < 0:
        raise ValueError(f"a seed must not be negative, got {value}")
    return [((value >> at) % 2**32, (value >> at + 32) % 2**32) for at in range(0, value.bit_length() or 1, 64)]


def owned(state: Array, what: str = "a captured generator") -> Array:
    """`state`, if the running trace may move it on."""
    try:
        check_write(view_of(state).storage, current_trace())
    except TraceError:
        if is_tracing():
            raise frozen_draw(what) from None
        raise  # it has escaped its transform
    return state


def advance(state: Array, function: Function, operands: Sequence[Operand] = (), options: Options = ()) -> View:
    """Run `function(state, *operands)`, which gives the next state and a result. Store that, and return this."""
    view = view_of(owned(state))

    def step() -> View:
        following, result = launch_many(prepare(function, [_unpinned(view), *operands], options))
        overwrite(view, _unpinned(following))
        return result

    return with_locks([each.storage for each in (view, *operands) if isinstance(each, View | Site)], step)


def _unpinned(state: View) -> View:
    """Or one pinned parameter, or argument of `stridex.jit`, would pin every later draw."""
    return state if state.storage.placement is None or is_tracing() else hosted(np.array(peek(state)))


def child_of(state: Array) -> Array:
    return wrap(advance(state, source.spawn))


def save(state: Array) -> dict[str, int]:
    words = known(owned(state))
    if words is None:
        raise TraceError("the state of a generator has no value while it is traced; save it outside the function")
    key_low, key_high, draws_low, draws_high, children = words.tolist()
    key, draws = key_high << 32 | key_low, draws_high << 32 | draws_low
    return {"format": _FORMAT, "key": key, "draws": draws, "children": children}


def restore(saved: Mapping[str, int]) -> Array:
    if not isinstance(saved, Mapping | tuple):
        raise TypeError(f"a state must be what get_state gave, got {type(saved).__name__}")
    if not isinstance(saved, Mapping) or saved.get("format") != _FORMAT:
        raise ValueError(f"this version of stridex reads states of its own format {_FORMAT}, and none of NumPy's")
    key, draws = divmod(saved["key"], 2**32), divmod(saved["draws"], 2**32)
    return as_array(np.array([key[1], key[0], draws[1], draws[0], saved["children"]], uint32))
