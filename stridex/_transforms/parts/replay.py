"""Effects that were made for a trace which was then refused. Python runs the function from its start, and skips them.

    batch = next(batches)       # made before the launch, or so it seemed
    return solve(batch, x)      # refused

On the lines of such effects, Python gets a proxy for each object or function that was used, and the proxy gives the
recorded result. `Schedule` makes an effect early only where these hooks can reach it.
"""

import copy
import functools
from collections import deque
from collections.abc import Callable, Iterable
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from stridex._array import Array
from stridex._transforms.effects import EarlyResult, reads_clock
from stridex._transforms.objects import COLLECTIONS, contents, fill
from stridex._transforms.rewriter.standins import invoke, special_methods


class Replay:
    def __init__(self, results: Iterable[EarlyResult]) -> None:
        self.pending = deque(result for result in results if not reads_clock(result.made[0]))
        self.lines = {result.line for result in self.pending}

    def seen(self, value: Any) -> Any:
        if not self.pending:
            return value
        is_method = type(value) in (MethodType, BuiltinMethodType)
        for target, name in map(_use_of, self.pending):
            if target is value or (
                is_method and name == "__call__" and type(target) is type(value) and target == value
            ):
                cls: type = type(value)
                return _proxy_class(cls)(target, self)
            if is_method and value.__self__ is target and value.__name__ == name:
                return functools.partial(self.use, target, name)
        return value

    def is_next(self, target: object, name: str) -> bool:
        return bool(self.pending) and _use_of(self.pending[0])[0] is target and _use_of(self.pending[0])[1] == name

    def use(self, target: Any, name: str, /, *args: Any, **options: Any) -> Any:
        if not self.is_next(target, name):
            function = target if name == "__call__" else _AS_FUNCTIONS.get(name) or getattr(target, name)
            given = [*[target] * (name in _AS_FUNCTIONS), *map(_unwrapped, args)]
            return function(*given, **{key: _unwrapped(value) for key, value in options.items()})
        result = self.pending.popleft()
        for change in result.undone:
            change()
        if result.error is not None:
            raise result.error
        _, given, named = result.made
        pairs = [*zip(reversed(args), reversed(given), strict=False), *((options[key], named[key]) for key in options)]
        for real, changed in pairs if result.changes else ():
            _update(real, changed)
        return self.seen(result.value) if name in ("__iter__", "__reversed__") else result.value


_AS_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "__getattr__": getattr,
    "__copy__": copy.copy,
    "__deepcopy__": copy.deepcopy,
}


def _use_of(result: EarlyResult) -> tuple[Any, str]:
    """The object that an effect has used, and by which method."""
    function, args, _ = result.made
    if function is invoke:
        return args[0], args[1]
    name = next((name for name, each in _AS_FUNCTIONS.items() if each is function), None)
    return (function, "__call__") if name is None else (args[0], name)


def _update(real: Any, changed: Any) -> None:
    """The effect has changed a copy of its argument."""
    if real is changed:
        return
    if isinstance(real, np.ndarray | Array) and real.flags.writeable:
        real[...] = changed
    elif isinstance(real, COLLECTIONS):
        fill(real, *contents(changed))


class _Proxy:
    __slots__ = ("_parts",)

    def __init__(self, target: object, replay: Replay) -> None:
        object.__setattr__(self, "_parts", (target, replay))

    def __getattr__(self, name: str) -> Any:
        target, replay = self._parts
        if callable(getattr(type(target), name, None)):
            return functools.partial(replay.use, target, name)
        return replay.use(target, "__getattr__", name)

    __class__ = property(lambda self: type(self._parts[0]))


def _unwrapped(value: Any) -> Any:
    return value._parts[0] if issubclass(type(value), _Proxy) else value  # noqa: SLF001


def _forwarding(name: str) -> Callable[..., object]:
    return lambda self, *args, **options: self._parts[1].use(self._parts[0], name, *args, **options)


@functools.lru_cache(maxsize=64)
def _proxy_class(cls: type) -> type[_Proxy]:
    names = (*special_methods(cls), "__copy__", "__deepcopy__")
    return type(cls.__name__, (_Proxy,), {"__slots__": (), **{name: _forwarding(name) for name in names}})
