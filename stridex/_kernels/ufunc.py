"""What an elementwise operation is: a pure kernel and the rule for its operands' dtypes."""

from collections.abc import Callable
from dataclasses import dataclass

import jax


@dataclass(frozen=True, eq=False)
class Ufunc:
    """An elementwise operation. Instances are constants, and key the kernel cache by identity."""

    name: str
    kernel: Callable[..., jax.Array]  # takes operands of one dtype, not yet broadcast
    kinds: str = "biufc"  # the kinds of promoted dtype that it accepts
    inexact: bool = False  # integers and booleans go to the default float first
    compares: bool = False  # an unsigned integer beside a signed one is left for the kernel to compare exactly
    conditions: int = 0  # this many leading operands are cast to bool and left out of promotion
