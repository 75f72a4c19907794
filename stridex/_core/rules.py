"""Whose rules a call follows: the standard's, with JAX's defaults, or NumPy's.

    xp.ones(3, "uint8") / 255     # float32, unless x64 is on
    np.ones(3, "uint8") / 255     # float64, with `np` as `stridex.numpy`

An array's class names its rules. A call takes those of the highest rank among its operands and its namespace, once, on
entry (`_dispatch/entry.py`). Kernels never see them: they are given dtypes.
"""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Rules:
    name: str
    rank: int
    are_numpys: bool = False  # its dtypes, casts, memory order, special cases and scalars
    keeps_lists_wide: bool = False


# Of what would be NumPy's own array or scalar without `stridex.jit`. Like those, it gives way to any stridex array.
ADOPTED = Rules("adopted", 0, are_numpys=True)
STANDARD = Rules("standard", 1)
BESIDE_64_BITS = Rules("standard, beside 64 bits", 1, keeps_lists_wide=True)
NUMPY = Rules("numpy", 2, are_numpys=True)

entered: ContextVar[Rules | None] = ContextVar("rules", default=None)  # None stands for STANDARD too


def current() -> Rules:
    return entered.get() or STANDARD


def highest(*candidates: Rules) -> Rules:
    return max(candidates, key=lambda rules: rules.rank)
