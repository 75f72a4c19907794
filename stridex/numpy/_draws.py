"""NumPy's own generators, with stridex arrays going in and coming out."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from stridex._access.transfer import upload
from stridex._array import Array, wrap
from stridex._array.array import ndarray
from stridex._core.dtypes import ALL
from stridex._core.errors import TraceError
from stridex._core.rules import NUMPY
from stridex._dispatch.arrays import result_of
from stridex._functions.operands import to_host
from stridex._runtime.executor import is_on
from stridex._runtime.tracing import Trace, current_trace, is_tracing
from stridex._transforms.packages import is_users

T = TypeVar("T")

_MODULE = "stridex.numpy.random"
_PLAIN = frozenset({int, float, type(None)})
_WITHOUT_ARRAYS = ("get_state", "set_state", "spawn")  # what these give is NumPy's to take back


def drawing(draw: Callable[..., Any], *, is_method: bool = False) -> Callable[..., Any]:
    """One of NumPy's functions or methods, for stridex arrays."""
    shuffled = int(is_method) if draw.__name__ == "shuffle" else None

    @functools.wraps(draw, assigned=("__name__", "__doc__"))
    def call(*args: Any, **options: Any) -> Any:
        if is_tracing() and not (is_method and getattr(args[0], "_trace", None) == current_trace()):
            raise TraceError(
                "NumPy's generator would draw only once here, while tracing. Draw outside and pass the numbers in, "
                "draw in a function that stridex.jit rewrites, or use a generator of `stridex.random`"
            )
        if options or not _PLAIN.issuperset(map(type, args[is_method:])):
            target = args[shuffled] if shuffled is not None and len(args) > shuffled else options.get("x")
            result = _with_host_copies(draw, args, options, options.get("out", target))
        else:
            result = draw(*args)
        if type(result) is not np.ndarray or result.dtype not in ALL or result is options.get("out"):
            return result
        if _is_called_by_library():
            return result
        own = result if result.base is None and result.flags.carray else result.copy()
        return result_of(ndarray, own) if own.ndim and is_on() else wrap(upload(own), rules=NUMPY)

    call.__module__, call.__qualname__ = _MODULE, draw.__qualname__ if is_method else draw.__name__
    return call


def _with_host_copies(draw: Callable[..., Any], args: tuple[Any, ...], options: dict[str, Any], target: object) -> Any:
    """`target` is the array that the call writes to, if any."""
    written = np.array(target, order="K") if isinstance(target, Array) else target

    def plain(value: object) -> object:
        return written if value is target else to_host(value) if isinstance(value, Array) else value

    result = draw(*map(plain, args), **{name: plain(value) for name, value in options.items()})
    if isinstance(target, Array):
        target[...] = written
    return target if result is written and result is not None else result


def _is_called_by_library() -> bool:
    """Given a generator as its `random_state`, a library hands the draws on to compiled code that needs `ndarray`s."""
    names = sys._getframe(2).f_globals  # noqa: SLF001
    module = sys.modules.get(names.get("__name__", ""))
    is_ours = names is not globals() and str(names.get("__name__")).startswith("stridex.")  # here, NumPy is calling
    return names.get("np") is np and module is not None and not (is_ours or is_users(module, ""))


class _Drawing:
    """Overrides each of the methods of a generator that take or give arrays."""

    _trace: Trace = None  # under which it was made from a seed, so that its draws are constants

    def __init_subclass__(cls) -> None:
        if cls.__bases__[0] is not _Drawing:  # the user's subclass of ours
            return
        cls.__module__, theirs = _MODULE, cls.__bases__[-1]
        for name, member in vars(theirs).items():
            if callable(member) and not name.startswith("_") and name not in _WITHOUT_ARRAYS:
                setattr(cls, name, drawing(member, is_method=True))


class _AlsoNumPys(type):
    def __instancecheck__(cls, value: object) -> bool:
        is_ours = cls.__module__ == _MODULE
        return isinstance(value, cls.__bases__[-1]) if is_ours else type.__instancecheck__(cls, value)


class Generator(_Drawing, np.random.Generator, metaclass=_AlsoNumPys):
    """NumPy's `Generator`, which gives stridex arrays."""

    def __reduce__(self) -> Any:
        return type(self), (self.bit_generator,)


class RandomState(_Drawing, np.random.RandomState, metaclass=_AlsoNumPys):
    """NumPy's `RandomState`, which gives stridex arrays."""

    def __init__(self, seed: Any = None) -> None:
        super().__init__(to_host(seed))
        self._trace = _trace_for(seed)

    def __reduce__(self) -> Any:
        _, bits, state = np.random.RandomState.__reduce__(self)
        return type(self), bits, state


def seeded(theirs: T) -> T:
    """A bit generator or `SeedSequence`, which takes a stridex array for a seed too."""
    base: Any = theirs

    def initialize(self: Any, *args: Any, **options: Any) -> None:
        base.__init__(self, *to_host(args), **{name: to_host(value) for name, value in options.items()})

    members = {"__init__": initialize, "__module__": _MODULE, "__doc__": base.__doc__}
    return cast(T, _AlsoNumPys(base.__name__, (base,), members))


def default_rng(seed: Any = None) -> Generator:
    """NumPy's `default_rng`: for one seed, the same numbers. Given one of NumPy's generators, it shares its state.

    >>> xp.numpy.random.default_rng(0).integers(1, 7, size=5)
    array([6, 4, 4, 2, 2])
    """
    if issubclass(type(seed), Generator):
        return seed  # type: ignore[no-any-return]
    generator = Generator(np.random.default_rng(to_host(seed)).bit_generator)
    generator._trace = _trace_for(seed)  # noqa: SLF001
    return generator


def _trace_for(seed: object) -> Trace:
    return current_trace() if isinstance(seed, int | list | tuple | np.integer | np.ndarray | Array) else None
