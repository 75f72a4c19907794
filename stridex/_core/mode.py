"""What this thread's eager calls do in place of running as usual: always compile, or record a plan."""

from contextvars import ContextVar
from typing import Any

COMPILE = "compile"

mode: ContextVar[Any] = ContextVar("mode", default=None)  # or COMPILE, or a recorder


class Unplannable(BaseException):
    """The call that is being recorded must run in full each time. No `except Exception` may swallow this."""


def recorder() -> Any:
    """What is recording a plan, if anything is."""
    return None if (found := mode.get()) is COMPILE else found


def stop_recording() -> None:
    """Call before anything that a plan could not repeat, such as a look at values or a warning."""
    if recorder() is not None:
        raise Unplannable
