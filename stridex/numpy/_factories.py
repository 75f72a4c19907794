"""Functions that share a signature and a body, such as `sum`, `nansum`, `prod` and `nanprod`.

A factory takes the options in which they differ and returns a closure, which `named` makes public:

    nansum = named("nansum", _total(skip_nan=True), "The sum, leaving out NaN.")

So a call passes through no wrapper, and nothing inspects a signature. The factory's return type is a `Protocol` that
repeats the closure's signature, which is how type checkers and editors learn it.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def named(name: str, function: Callable[P, R], doc: str) -> Callable[P, R]:
    """`function`, as if it had been defined as `name` at the top of its module: for pickle, `help` and tracebacks."""
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name, co_qualname=name)
    function.__doc__ = doc
    return function
