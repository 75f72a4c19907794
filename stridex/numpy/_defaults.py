"""The one warning that a default dtype has 32 bits, where a NumPy script expects 64."""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar, cast

import jax
import numpy as np

from stridex._array import Array
from stridex._core.dtypes import NARROWED, DType, DTypeLike
from stridex._core.errors import PrecisionWarning, warn
from stridex._core.mode import stop_recording

P = ParamSpec("P")
R = TypeVar("R")

_WIDENED = {narrow: wide for wide, narrow in NARROWED.items()}
_warned, _x64 = False, jax.enable_x64


def picks_dtype(function: Callable[P, R]) -> Callable[P, R]:
    """For a function whose result may have a default dtype. Methods and NumPy's dispatch use it without a warning."""

    @functools.wraps(function)
    def watched(*args: P.args, **kwargs: P.kwargs) -> R:
        result = function(*args, **kwargs)
        warn_if_picked(result, (*args, *kwargs.values()))
        return result

    return watched


def _is_called_by_stridex() -> bool:
    caller: Any = sys._getframe(3)  # noqa: SLF001
    while (module := str(caller.f_globals.get("__name__"))) == "stridex._dispatch.functions":
        caller = caller.f_back
    return module.startswith("stridex.") and module != "stridex._dispatch.recording"  # a plan may serve anyone


def warn_if_picked(result: object, arguments: Iterable[object]) -> None:
    global _warned
    if _warned or _x64.value:
        return
    first = result[0] if isinstance(result, tuple) and result else result
    if not isinstance(first, Array) or (dtype := first.dtype) not in _WIDENED:
        return
    for argument in arguments:
        if (isinstance(argument, Array) and argument.dtype is dtype) or _explains(argument, dtype):
            return
    if not _is_called_by_stridex():
        stop_recording()
        _warned = True
        warn(
            f"stridex.numpy has picked {first.dtype} where NumPy picks {_WIDENED[first.dtype]}, as JAX's 64-bit mode "
            "is off. For NumPy's dtypes set JAX_ENABLE_X64=1, or call `jax.config.update('jax_enable_x64', True)` "
            "first",
            PrecisionWarning,
        )


def _explains(argument: object, picked: DType) -> bool:
    """Whether the argument has or names a narrow dtype, from which NumPy would have gone to a narrow one too."""
    if isinstance(argument, slice):
        argument = (argument.start, argument.stop, argument.step)
    if isinstance(argument, list | tuple):
        return any(_explains(item, picked) for item in argument[:8])
    if isinstance(argument, str):  # which may as well be an order
        name = argument.lstrip("<>=")
        return name in (picked.char, picked.str[1:]) or np.sctypeDict.get(name) is picked.type
    is_scalar_type = isinstance(argument, type) and issubclass(argument, np.generic)
    dtype = np.dtype(cast(DTypeLike, argument)) if is_scalar_type else getattr(argument, "dtype", argument)
    if not isinstance(dtype, np.dtype) or dtype in NARROWED or dtype.kind == "b":
        return False
    return (dtype.kind in "iu") == (picked.kind in "iu") or (dtype.kind in "iu" and dtype.itemsize <= 2)
