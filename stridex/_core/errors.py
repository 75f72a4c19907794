"""The errors and warnings that stridex adds to NumPy's, each with the way out in its message."""

import inspect
import warnings
from types import FrameType

from stridex._core.mode import stop_recording

_LIBRARIES = ("stridex", "jax", "contextlib")


class TraceError(RuntimeError):
    """An array was used across the boundary of a JAX transform in a way that would give a wrong answer."""


class MergeError(TraceError):
    """A name holds things on two paths that no one traced value can stand for."""

    closed: tuple[object, ...] = ()  # where there are objects whose contents could be joined


# Python has an answer in these cases, so no handler in the compiled function takes them.


class IntTooLargeError(TraceError, OverflowError):
    """A Python int in compiled code has outgrown its bits."""


class ComplexPowerError(TraceError, ValueError):
    """The power of two Python floats in compiled code is not real."""


class ListFullError(TraceError):
    """A list has outgrown its buffer. `stridex.jit` then starts again with a larger one."""

    def __init__(self) -> None:
        super().__init__("a loop appends more to a list than its buffer holds; give the loop a bound that is known")


class SideExitError(TraceError):
    """A speculative launch has met a `cause` that is for Python to deal with, after so many `passes` of its loop."""

    def __init__(self, cause: BaseException, passes: int) -> None:
        self.cause, self.passes = cause, passes


class DataDependentShapeError(TypeError):
    """Under a trace, something asked for a length that only the data can tell."""


class PrecisionWarning(UserWarning):
    """A 64-bit array was narrowed to 32 bits because a JAX transform is running with x64 off."""


class LostWriteWarning(UserWarning):
    """A function wrote to an argument that a JAX transform passed by value, and nothing came of the write."""


class TraceWarning(UserWarning):
    """A `stridex.jit` function is right but slow: it does not compile whole, or a long loop was unrolled."""


class LengthMismatchError(IndexError, ValueError):
    """Two traced lengths differ. That is an out-of-range read here, and a `ValueError` in NumPy."""


class UnknownOffsetError(TypeError):
    """Something needs to know where a view starts, and that is a run-time value."""


def is_users(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES


def user_frame() -> tuple[FrameType, int]:
    """The frame of the user's code that is running, and how many frames above the caller that is."""
    frame, depth = inspect.currentframe(), -1
    assert frame is not None
    while frame.f_back and not is_users(frame):
        frame, depth = frame.f_back, depth + 1
    return frame, depth


def user_line() -> tuple[str, int, int]:
    """The file and line of the `user_frame`, and its depth."""
    frame, depth = user_frame()
    return frame.f_code.co_filename, frame.f_lineno, depth - 1


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the user's own line: Python shows a warning once for each place."""
    stop_recording()
    warnings.warn(message, category, stacklevel=user_line()[2] + 1)


def captured_write() -> TraceError:
    return TraceError(
        "cannot write to an array that this JAX transform captured: the write would run once, while tracing. "
        "Pass it as an argument (or loop carry) and return it, pass it as an argument to a stridex.jit function, "
        "use stridex.fori_loop, while_loop or cond in place of JAX's, "
        "or write to a copy: `y = x.copy()`"
    )


def escaped_array() -> TraceError:
    return TraceError(
        "this array was made inside a JAX transform and has escaped it, so it has no value. "
        "Return it from the transformed function instead of storing it outside"
    )


def lost_change(what: str) -> TraceError:
    return TraceError(
        f"the function changes {what}, which stridex.jit cannot hand back to the caller. Make that change outside the "
        "function, or keep the state in an array, a list, a dict, a variable or an attribute of your own object"
    )


def data_dependent_shape(what: str) -> DataDependentShapeError:
    return DataDependentShapeError(
        f"{what} has a length that depends on traced values, and this use needs it while tracing. Keep the full "
        "shape with `where(mask, x, fill)`; copy it into an array of fixed length, `out[: stridex.length(y)] = y`; "
        "take a window of fixed size, `x[jax.ds(start, size)]`; or return it from stridex.jit, and go on outside"
    )


def unknown_length() -> DataDependentShapeError:
    return data_dependent_shape("an array that comes from a traced mask or slice")


def length_mismatch(wanted: int, given: int) -> LengthMismatchError:
    return LengthMismatchError(f"lengths do not match: one side selects {wanted} elements, and the other has {given}")


def out_of_bounds(index: int, axis: int | None, size: int) -> IndexError:
    place = "a flat array of" if axis is None else f"axis {axis} with"
    return IndexError(f"index {index} is out of bounds for {place} size {size}")


def refusal(what: str) -> TypeError:
    """The error for a function, or a use of one, that has no counterpart in XLA."""
    return TypeError(
        f"{what} is not supported for stridex arrays. To run it in NumPy, copy them to the host first with "
        "x.to_numpy(), and bring the result back with stridex.asarray"
    )
