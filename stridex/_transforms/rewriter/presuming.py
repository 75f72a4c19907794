"""NumPy's functions whose result has a dtype or a length that depends on values.

The program presumes the usual case, and checks it. If that fails, Python makes the call instead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stridex._array import Array, rules_of
from stridex._compute.numbers import Term
from stridex._core.errors import TraceError
from stridex._core.rules import ADOPTED
from stridex._dispatch import entry
from stridex._functions.counting import bincount
from stridex._runtime import checks
from stridex._transforms.rewriter.operands import Arguments, Kwargs


def _presume(condition: Any, otherwise: str) -> None:
    checks.insist(Term.of(condition).value, lambda: TraceError(otherwise))


def _real(function: Any, *args: Any, **options: Any) -> Any:
    result = function(*args, **options)
    if np.iscomplexobj(np.linalg.eigvals(np.eye(1, dtype=args[0].dtype))):  # as it always is in later versions
        return result
    values = result[0] if isinstance(result, tuple) else result
    _presume((values.imag == 0).all(), f"`{function.__name__}` of real numbers gives complex ones here")
    return result._make(x.real.copy() for x in result) if isinstance(result, tuple) else result.real.copy()  # type: ignore[attr-defined]


def _counts(function: Any, x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    if x.dtype.kind not in "iu" or x.dtype.itemsize <= 2 or not (length := minlength.__index__()):
        return function(x, weights, minlength)
    _presume(((x >= 0) & (x < length)).all(), "`bincount` meets a value that `minlength` does not cover")
    given = x, None if weights is None else np.multiply(weights, 1, dtype=np.float64)
    counts = entry.run(bincount, given, {"length": length}, ADOPTED)
    return counts.astype(np.intp if weights is None else np.float64)


_RULES: dict[object, Callable[..., Any]] = {np.linalg.eig: _real, np.linalg.eigvals: _real, np.bincount: _counts}


def presuming(function: Any, args: Arguments, options: Kwargs) -> tuple[Any] | None:
    """The result, if there is a rule for this call."""
    rule = _RULES.get(function) if type(function) is type(np.bincount) else None
    is_numpys = bool(args) and isinstance(args[0], Array) and rules_of(args[0]) is ADOPTED
    return (rule(function, *args, **options),) if rule and is_numpys and checks.are_on() else None
