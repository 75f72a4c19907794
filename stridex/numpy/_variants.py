"""Functions that share a signature and a body, such as `sum`, `nansum`, `prod` and `nanprod`.

The body is written once, with a first parameter for the options in which they differ:

    nansum = _total("nansum", "The sum, leaving out NaN.", skip_nan=True)
"""

from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from stridex._dispatch.functions import planned

P = ParamSpec("P")
R = TypeVar("R")
Options: TypeAlias = dict[str, Any]


def variants(body: Callable[Concatenate[Options, P], R]) -> Callable[..., Callable[P, R]]:
    """A maker of planned functions, each as if defined by its name: for pickle, `help`, errors and tracebacks."""

    def make(name: str, doc: str, **options: object) -> Callable[P, R]:
        code = body.__code__.replace(co_name=name, co_qualname=name)
        function = FunctionType(code, body.__globals__, name, body.__defaults__)
        function.__doc__, function.__kwdefaults__ = doc, body.__kwdefaults__
        function.__annotations__ = {key: hint for key, hint in body.__annotations__.items() if key != "options"}
        bound: Callable[P, R] = MethodType(function, options)
        return planned(bound)

    return make
