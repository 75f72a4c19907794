"""What this thread's eager calls do in place of running as usual: always compile, or record a plan."""

from contextvars import ContextVar
from typing import Any

COMPILE = "compile"

mode: ContextVar[Any] = ContextVar("mode", default=None)  # or COMPILE, or a recorder


class Unplannable(BaseException):
    """The call that is being recorded must run in full each time. No `except Exception` may swallow this."""


def stop_recording() -> None:
    """Call before anything that a plan could not repeat: a look at values, a write, a launch or a warning."""
    if mode.get() not in (None, COMPILE):
        raise Unplannable
