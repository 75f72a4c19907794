"""A value that is `None` or a string on some paths, as the result of a search is."""

import enum
from collections.abc import Sequence
from typing import Any, NoReturn

from stridex._access.mixed import Alternative
from stridex._core.errors import MergeError


def is_marker(value: object) -> bool:
    """Whether a path may hold it in place of any other value."""
    return value is None or type(value) in (str, bytes) or (isinstance(value, enum.Enum) and _is_users(value))


def _is_users(member: enum.Enum) -> bool:
    return not (type(member).__module__.startswith("stridex") or isinstance(member, int))


class Either:
    """Each alternative but the last is a marker. Rewritten code asks which one holds; any other code raises."""

    __slots__ = ("alternatives",)

    def __init__(self, alternatives: Sequence[Alternative]) -> None:
        self.alternatives = alternatives

    def refusal(self) -> MergeError:
        names = [repr(value) if is_marker(value) else "a value" for _, value in self.alternatives[:2]]
        return MergeError(f"a value is {names[0]} on one path and {names[1]} on another, and this needs to know which")

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise self.refusal()

    __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = __iter__ = __index__ = __float__ = __array__ = _refuse
