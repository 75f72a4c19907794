"""Strings with traced values in them, for an effect or an error that comes after the launch."""

import copy
from typing import Any, NamedTuple

from stridex._access import mixed
from stridex._array import Array, view_of
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.operands import Arguments, below, guard_code_in, holds_traced_values


class Text(NamedTuple):
    """A string that is put together once its values are known."""

    method: str
    template: Any
    values: Arguments

    def __call__(self) -> Any:
        template, *values = put_together((self.template, *self.values))
        return template + values[0] if self.method == "add" else getattr(template, self.method)(*values)


def text(method: str, template: Any, *values: object) -> Any:
    formatted((template, values))
    if context.active() is None or not holds_traced_values((template, values)):
        return Text(method, template, values)()
    return Text(method, template, tuple(map(_frozen, values)))


def _frozen(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_frozen, value))
    is_written = issubclass(type(value), Array) and not mixed.is_mixed(value) and view_of(value).role == "array"
    return value.copy() if is_written else copy.copy(value) if type(value) in (list, dict) else value


def formatted(value: object) -> object:
    """What an f-string is about to format."""
    if context.active() is not None:
        guard_code_in(None, below([value]), is_method=False)
    return value


def put_together(args: Arguments) -> Arguments:
    return tuple([each() if type(each) is Text else each for each in args])
