"""The state of one of the caller's random generators, as two arrays that a program takes and writes."""

import contextlib
import random
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from stridex._core.dtypes import HostArray
from stridex._kernels.sampling.streams import MIDDLE, WORDS, twisted

BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_LONG = ("state", "inc")  # the fields that may have 128 bits
_lock = threading.RLock()


class StreamType(NamedTuple):
    cls: type  # NumPy's `Generator` or `RandomState`, or Python's `Random`
    bits: str  # the name of the bit generator
    registers: tuple[str, ...]  # what each of the 64-bit words stands for

    def blank(self) -> Any:
        """A generator of this type that nobody else has."""
        return self.cls(0 if self.cls is random.Random else getattr(np.random, self.bits)(0))


def generator_class(cls: type) -> type | None:
    """Which of the three it is, if it has none of the user's code."""
    bases = (np.random.Generator, np.random.RandomState, random.Random)
    is_plain = cls in bases or cls.__module__ == "stridex.numpy.random"
    return next((base for base in bases if is_plain and issubclass(cls, base)), None)


def bits_of(owner: Any) -> Any:
    """What holds the bits. Two generators may share it."""
    return getattr(owner, "bit_generator", None) or getattr(owner, "_bit_generator", owner)


class Stream:
    """`words` are the Mersenne Twister's, and `registers` has all else."""

    def __init__(self, owner: Any) -> None:
        self.owner, state = owner, _state_of(owner)
        fields, cls = _fields_of(state), generator_class(type(owner))
        assert cls is not None
        self.words: HostArray = np.zeros(WORDS if "key" in fields and "pos" in fields else 1, np.uint32)
        names = [name for name, _ in self._flattened(fields)]
        self.type, self.registers = (
            StreamType(cls, state["bit_generator"], tuple(names)),
            np.zeros(len(names), np.uint64),
        )

    @staticmethod
    def suits(owner: object) -> bool:
        is_known = type(owner) is random.Random or type(bits_of(owner)).__name__ in BIT_GENERATORS
        return generator_class(type(owner)) is not None and is_known

    def _flattened(self, fields: dict[str, Any]) -> Iterator[tuple[str, int]]:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                own = () if value.size == self.words.size else value.tolist()
                yield from ((f"{name} {place}", word) for place, word in enumerate(own))
            elif isinstance(value, float):
                yield name, int(np.float64(value).view(np.uint64))
            else:
                yield name, value % 2**64
                yield from [(f"{name} high", value >> 64)] * (name in _LONG)

    def load(self) -> None:
        fields = _fields_of(_state_of(self.owner))
        self.registers[:] = np.array([word for _, word in self._flattened(fields)], np.uint64)
        self.words[:] = fields["key"] if self.words.size == WORDS else 0

    def store(self) -> None:
        state, words = _state_of(self.owner), dict(zip(self.type.registers, self.registers.tolist(), strict=True))
        if words.get("pos", 0) > WORDS:
            words["pos"] -= WORDS
            _renew(self.words, words["pos"])
        for holder in (state, state["state"]):
            for name, old in holder.items():
                if isinstance(old, np.ndarray):
                    new = self.words if old.size == self.words.size else [words[f"{name} {n}"] for n in range(old.size)]
                    holder[name] = np.array(new, old.dtype)
                elif isinstance(old, float):
                    holder[name] = float(np.uint64(words[name]).view(np.float64))
                elif isinstance(old, int):
                    holder[name] = words[name] | words.get(f"{name} high", 0) << 64
        _set_state(self.owner, state)


def _renew(words: HostArray, first: int) -> None:
    """The program has renewed the words before `first`, and NumPy expects all to be."""
    while first < WORDS:
        places = np.arange(first, stop := WORDS if first == WORDS - 1 else min(first + WORDS - MIDDLE, WORDS - 1))
        words[first:stop] = twisted(words[first:stop], words[(places + 1) % WORDS], words[(places + MIDDLE) % WORDS])
        first = stop


def _fields_of(state: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in (state | state["state"]).items() if not isinstance(value, str | dict)}


def _state_of(owner: Any) -> dict[str, Any]:
    """In the form that NumPy gives it."""
    state: Any
    if isinstance(owner, random.Random):
        _, (*words, position), spare = owner.getstate()
        state = {"bit_generator": "MT19937", "state": {"key": np.array(words, np.uint32), "pos": position}}
        state |= {"has_gauss": int(spare is not None), "gauss": 0.0 if spare is None else spare}
    else:
        state = owner.get_state(legacy=False) if isinstance(owner, np.random.RandomState) else owner.bit_generator.state
    return dict(state)


def _set_state(owner: Any, state: dict[str, Any]) -> None:
    if "pos" in (inner := state["state"]):
        inner["key"] = inner["key"].tolist()  # which NumPy reads ten times as quickly
    if isinstance(owner, random.Random):
        owner.setstate((owner.VERSION, (*inner["key"], inner["pos"]), state["gauss"] if state["has_gauss"] else None))
    elif isinstance(owner, np.random.RandomState):
        owner.set_state(state)
    else:
        owner.bit_generator.state = state


@contextlib.contextmanager
def drawing(streams: Sequence[Stream]) -> Iterator[None]:
    """Around a launch, which writes to the streams' arrays. No other thread may draw the same numbers meanwhile."""
    with _lock:
        before = []
        with contextlib.ExitStack() as locks:
            for stream in streams:
                stream.load()
                before.append(stream.registers.tobytes() + stream.words.tobytes())
                if threading.active_count() > 1 and hasattr(bits := bits_of(stream.owner), "lock"):
                    locks.enter_context(bits.lock)
            yield
        for stream, old in zip(streams, before, strict=True):
            if stream.registers.tobytes() + stream.words.tobytes() != old:
                stream.store()
