"""When 64 bits are real. Eagerly and in `stridex.jit` they always are, by turning x64 on around each step.

JAX's own transforms go over a trace again when that is off, so there they are narrowed, with a warning.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from stridex._core.dtypes import NARROWED, DType, HostArray, int64, uint32, x64_enabled
from stridex._core.errors import PrecisionWarning, warn
from stridex._runtime import checks, stopping
from stridex._runtime.tracing import is_tracing

Context: TypeAlias = contextlib.AbstractContextManager[object]

UNCHANGED: Context = contextlib.nullcontext()

HOW_TO_KEEP = "To keep 64 bits, use stridex.jit, wrap the call in `with jax.enable_x64(True):`, or set JAX_ENABLE_X64=1"
_borrowed = jax.make_user_context(default_value=False)  # x64 is on only for a part of the running trace


def is_wide(dtype: object) -> bool:
    return dtype in NARROWED


def narrowed(dtype: DType) -> DType:
    return NARROWED.get(dtype, dtype)


def with_x64(enabled: bool = True) -> Context:
    context: Context = jax.enable_x64(enabled)
    return context


def precision(*dtypes: DType) -> Context:
    """A context in which JAX keeps these dtypes whole. Under one of JAX's transforms it does nothing."""
    if not any(map(is_wide, dtypes)) or x64_enabled() or not stopping.is_rooted():
        return UNCHANGED
    return _borrowing() if is_tracing() else with_x64()


@contextlib.contextmanager
def _borrowing() -> Iterator[None]:
    with with_x64(), _borrowed(True):
        yield


def borrows_x64() -> bool:
    """Under a trace: whether 64 bits are safe in it, though the program will be lowered with the flag off."""
    return (not x64_enabled() or _borrowed.value) and stopping.is_rooted()


def as_computed(dtype: DType) -> DType:
    """The dtype that a result has, here and now, if `dtype` is asked for."""
    return NARROWED[dtype] if is_wide(dtype) and not x64_enabled() and not stopping.is_rooted() else dtype


def warn_if_narrowed(dtype: DType) -> None:
    """For a dtype that the user asked for, or brought."""
    if as_computed(dtype) != dtype:
        warn_narrowed(dtype)


def warn_narrowed(dtype: DType) -> None:
    warn(
        f"a {dtype} array becomes {NARROWED[dtype]} in a JAX transform or tree function, as x64 is off. "
        f"{HOW_TO_KEEP}; to accept 32, convert first with `astype(x, {NARROWED[dtype]})`",
        PrecisionWarning,
    )


def as_leaf(value: jax.Array | HostArray) -> jax.Array | HostArray:
    """`value` as JAX's transforms and tree functions may have it."""
    if not is_wide(value.dtype) or x64_enabled() or type(value) is np.ndarray:
        return value
    _refuse_if_cut(value)
    warn_narrowed(value.dtype)
    return jax.lax.convert_element_type(value, NARROWED[value.dtype])


def _refuse_if_cut(value: Any) -> None:
    """A float that is narrowed is rounded, but an integer would become another number."""
    if value.dtype.kind not in "iu":
        return
    narrow = NARROWED[value.dtype]

    def error() -> OverflowError:
        return OverflowError(
            f"an array of {value.dtype} holds a number that {narrow} cannot, and a JAX transform or tree function "
            f"would cut it, as x64 is off. {HOW_TO_KEEP}"
        )

    if not isinstance(value, jax.core.Tracer):
        host = np.asarray(value) if getattr(value, "is_fully_addressable", True) else np.zeros(0, narrow)
        if not np.array_equal(host.astype(narrow), host):
            raise error()
    elif checks.are_on() and stopping.is_rooted():
        with precision(value.dtype):
            checks.insist(value.astype(narrow) == value, error)


class Width(NamedTuple):
    """What a kernel does about 64 bits."""

    widens: bool = False  # x64 must be on around the call
    narrows: bool = False  # it computes in 32 bits whatever it is given
    lost: DType | None = None  # a 64-bit dtype that it was to compute in, though no operand has one

    @classmethod
    def of(cls, given: Sequence[DType], wanted: Sequence[DType], index: DType, *, x64: bool, is_fixed: bool) -> "Width":
        """From the dtypes of a kernel's operands, of its options, and of its positions, and if the flag `is_fixed`."""
        if x64 or not is_fixed:
            return cls(widens=not x64 and any(map(is_wide, (*given, *wanted, index))))
        if is_wide(index):
            raise ValueError("an array of 2**31 elements or more needs x64 under a JAX transform: use stridex.jit")
        if int64 in wanted and uint32 in given:
            return cls(narrows=True, lost=int64)
        return cls(narrows=True, lost=None if any(map(is_wide, given)) else next(filter(is_wide, wanted), None))

    def warn(self, operands: Sequence[Any]) -> None:
        """As in JAX, 64-bit data from the host is narrowed without a word. An integer that would be cut raises."""
        wide = [x for x in operands if is_wide(x.dtype)]
        for x in wide:
            _refuse_if_cut(x)
        spoilt = (x.dtype for x in wide if type(x) is not np.ndarray)
        if (dtype := next(spoilt, None) if self.lost is None else self.lost) is not None:
            warn_narrowed(dtype)
