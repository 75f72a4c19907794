"""What a function gets in place of an object that is not copied. Each use of one is an effect."""

import copy
import functools
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import jax

from stridex._core.errors import TraceError
from stridex._transforms.objects import ARITHMETIC
from stridex._transforms.places import is_special
from stridex._transforms.rewriter import context
from stridex._transforms.rewriter.context import Effect, Retrace

# Python takes only its own types from these, so their results cannot be traced.
_CONVERSIONS = "len bool hash index int float complex str repr format fspath array contains"
_STATEMENTS = "setitem delitem setattr delattr"
_OTHERS = "call iter next reversed getitem enter exit eq ne lt le gt ge neg pos abs invert round"
_SPECIAL = [
    f"__{name}__"
    for name in (
        *f"{_CONVERSIONS} {_STATEMENTS} {_OTHERS}".split(),
        *(side + name for name in ARITHMETIC for side in ("", "r", "i")),
    )
]


class StandIn:
    __slots__ = ()


class Method:
    """A method of a stand-in. Calling it is an effect; looking it up is not."""

    def __init__(self, owner: StandIn, name: str) -> None:
        self.__self__, self.__name__ = owner, name

    def __call__(self, *args: Any, **options: Any) -> Any:
        return perform(self.effect(args, options, used=True))

    def effect(self, args: tuple[Any, ...], options: dict[str, Any], *, used: bool) -> Effect:
        owner, name = self.__self__, self.__name__
        short = name.strip("_") if is_special(name) else None
        used &= short not in _STATEMENTS.split() and not isinstance(owner, AppendOnly)
        label = f"{owner.__class__.__name__}.{name}"
        return Effect(invoke, (owner, name, *args), options, label, used, short in _CONVERSIONS.split())


def invoke(owner: object, name: str, /, *args: object, **options: object) -> object:
    return getattr(owner, name)(*args, **options)


def perform(effect: Effect) -> Any:
    if (state := context.active()) is None:
        raise TraceError(f"`{effect.name}` is used by another thread, or after the function has been traced")
    return state.env.perform(effect)


class Opaque(StandIn):
    """For an object whose state cannot be seen: a generator, a file, another library's object."""

    __slots__ = ()

    def __copy__(self) -> Any:
        return perform(Effect(copy.copy, (self,), {}, "copy"))

    def __deepcopy__(self, _: object) -> Any:
        return perform(Effect(copy.deepcopy, (self,), {}, "deepcopy"))

    def __getattr__(self, name: str) -> Any:
        cls = self.__class__
        found = getattr(cls, name, None)
        if callable(found) and hasattr(type(found), "__get__"):
            return Method(self, name)
        if is_special(name) and name not in ("__name__", "__dict__"):  # a library probes for a protocol
            raise AttributeError(name)
        return perform(Effect(getattr, (self, name), {}, f"{cls.__name__}.{name}"))


def _special_method(name: str) -> Callable[..., object]:
    return lambda self, *args, **options: Method(self, name)(*args, **options)


def special_methods(cls: type) -> list[str]:
    names = [name for name in _SPECIAL if any(vars(base).get(name) for base in cls.__mro__[:-1])]
    return [*names, "__setattr__", "__delattr__", "__repr__"]


@functools.lru_cache(maxsize=256)
def opaque_class(cls: type) -> type[Opaque]:
    """The class of stand-ins for `cls`. It has the same special methods, and `isinstance` takes it for `cls`."""
    methods = {name: _special_method(name) for name in special_methods(cls)}
    return type(cls.__name__, (Opaque,), {**methods, "__slots__": (), "__class__": property(lambda _: cls)})


class AppendOnly(StandIn):
    """For a list that is only appended to, or a dict that is not used. Its length stays out of the cache key."""

    __slots__ = ("cls", "items", "label")

    def __init__(self, cls: type, label: object) -> None:
        self.cls, self.label = cls, label
        self.items: list[Any] = []  # what compiled loops append, in buffers

    def __getattr__(self, name: str) -> Any:
        if not hasattr(self.cls, name):
            raise AttributeError(name)
        return Method(self, name) if name in ("append", "extend") else self.expose()

    def expose(self, *_: object) -> NoReturn:
        raise Retrace(needed=[self.label])

    __class__ = property(operator.attrgetter("cls"))
    __iter__ = __len__ = __getitem__ = __setitem__ = __delitem__ = __contains__ = __reversed__ = expose
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __repr__ = __reduce_ex__ = expose
    __add__ = __radd__ = __iadd__ = __mul__ = __rmul__ = __imul__ = __or__ = __ror__ = __ior__ = expose


jax.tree_util.register_pytree_node(AppendOnly, operator.methodcaller("expose"), lambda given, _: AppendOnly(*given))


def is_stand_in(value: object) -> bool:
    return issubclass(type(value), StandIn)
