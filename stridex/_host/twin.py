"""What a twin is."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Twin(NamedTuple):
    """A kernel's function on `ndarray`s, with its signature, dtypes and answers.

    It runs with floating-point errors ignored, and never writes to an operand. A result may be a view of an operand, or
    a NumPy scalar. To leave a call to the kernel it returns `NotImplemented`, judging by that call alone.
    """

    function: Callable[..., Any]
    size: Callable[..., int] | None = None  # of the largest result, by shapes and options, unless operands bound it
    stage: Callable[..., Callable[..., Any]] | None = None


def staged(stage: Callable[..., Callable[..., Any]], size: Callable[..., int] | None = None) -> Twin:
    """A twin in two stages: the first decides by dtypes, shapes, strides and options, and a plan keeps the second."""
    return Twin(lambda *operands, **options: stage(*operands, **options)(*operands), size, stage)
