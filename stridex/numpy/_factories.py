"""Functions that share a signature and a body, such as `sum`, `nansum`, `prod` and `nanprod`.

A factory takes a name, a docstring and the options in which they differ, and returns a closure:

    nansum = _total("nansum", "The sum, leaving out NaN.", skip_nan=True)

So a call passes through no further wrapper, and nothing inspects a signature. The factory's return type is a
`Protocol` that repeats the closure's signature, which is how type checkers and editors learn it.
"""

from collections.abc import Callable
from typing import ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class PublicFunction(Protocol):
    """What a function has besides its `__call__`."""

    __name__: str
    __qualname__: str


def named(function: Callable[P, R], name: str, doc: str) -> Callable[P, R]:
    """`function`, as if it had been defined as `name` at the top of its module: for pickle, `help` and tracebacks."""
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name, co_qualname=name)
    function.__doc__ = doc
    return function
