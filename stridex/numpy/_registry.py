"""The table from NumPy's functions to their handlers."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

Handler = TypeVar("Handler", bound=Callable[..., Any])

NATIVE: dict[Callable[..., Any], Callable[..., Any]] = {}


def implements(func: Callable[..., Any], *leading: Any) -> Callable[[Handler], Handler]:
    """Register a handler for `func`. One that serves several functions gets `leading` as its first arguments."""

    def register(handler: Handler) -> Handler:
        NATIVE[func] = partial(handler, *leading) if leading else handler
        return handler

    return register
