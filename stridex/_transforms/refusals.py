"""Why a function cannot be compiled, as an error for the user or as a signal to run it in parts."""

from collections.abc import Sequence
from typing import Any

import jax

from stridex._core.errors import DataDependentShapeError, TraceError, UnknownOffsetError
from stridex._transforms.effects import EarlyResult
from stridex._transforms.rewriter.context import GraphBreak, Line

_NEED_VALUES = (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError)
_OF_JAX = (jax.errors.JAXTypeError, jax.errors.JAXIndexError, jax.errors.UnexpectedTracerError)
_NOT_REWRITTEN = (
    "Python needs a value that is known only at run time. Conditions are not compiled in `match`, generators, "
    "library code such as `sorted`, and functions without source, nor anywhere with `control_flow=False`. "
    "Write the test as an `if` in a plain function, or use `stridex.where` or `stridex.cond`"
)
_NEEDS_INT = (
    "Python needs an int that is known only at run time, as for a shape or an index into a list of objects. "
    "Compute it outside the function, and pass it in"
)
_UNBOUNDED = (
    "a loop with no bound can be differentiated only once, and only by `stridex.grad`. "
    "Write it as a `for` over a short `range`, with a `break`"
)
_NEEDS_ARRAY = "this needs the values of an array, which are known only at run time"


class RefusalError(Exception):
    """Nothing has happened but the early effects that gave the `results`, so Python can make the call instead."""

    def __init__(self, error: BaseException | None = None, results: Sequence[EarlyResult] = ()) -> None:
        """There is no `error` if it was not allowed to trace."""
        self.error: Any = error
        self.results, self.reason = results, "" if error is None else _described(error)
        # Python may raise it too.
        self.is_doubtful = not isinstance(
            error, TraceError | DataDependentShapeError | UnknownOffsetError | RecursionError | None
        )


def _described(error: BaseException) -> str:
    text = str(error).partition("\n")[0]
    text = text if isinstance(error, TraceError) else f"compiling this gives {type(error).__name__}: {text}"
    notes = [note.removeprefix("raised at ").partition(", ")[0] for note in getattr(error, "__notes__", ())[:1]]
    place = Line.raising(error) or next(iter(notes), None)
    return text if place is None or text.startswith(str(place).rpartition(":")[0]) else f"{place}: {text}"


def explained(error: BaseException, *, demands: bool) -> BaseException:
    """The error of a trace, for the user. It `demands` if Python has asked for a traced value."""
    line = Line.raising(error)
    if isinstance(error, GraphBreak):
        failure = error.as_error()
    elif isinstance(error, jax.errors.TracerIntegerConversionError):
        failure = TraceError(f"{line}: {_NEEDS_INT}")
    elif isinstance(error, jax.errors.TracerBoolConversionError):
        failure = TraceError(f"{line}: {_NOT_REWRITTEN}")
    elif type(error) in _NEED_VALUES or isinstance(error.__cause__, _OF_JAX):
        failure = TraceError(f"{line}: {_NEEDS_ARRAY}. Use a function of NumPy's instead, or do that outside")
    elif "Reverse-mode differentiation does not work for lax.while_loop" in str(error):
        failure = TraceError(_UNBOUNDED)
    elif isinstance(error, _OF_JAX) or (demands and type(error) is TypeError):
        reason = str(error).partition("\n")[0].rstrip(".")
        failure = TraceError(f"{line}: {reason}. Do that outside the function, on its result")
    else:
        return error
    failure.__cause__ = error if isinstance(error, jax.errors.ConcretizationTypeError) else error.__cause__
    return failure
