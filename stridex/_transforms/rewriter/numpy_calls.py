"""NumPy's own functions in rewritten code.

    out = np.zeros(len(x))                        # must be able to hold traced values
    rows = x.reshape(-1, np.prod(x.shape[1:]))    # must be a length

A function of constants is a constant: NumPy computes it while tracing, and an array among the results becomes one of
ours that still has its values. Any other call goes to the same name in `stridex.numpy`.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from stridex._access.transfer import peek, upload
from stridex._array import Array, rules_of, view_of, wrap
from stridex._array.spelling import spelling
from stridex._core import layout as layouts
from stridex._core.dtypes import ALL, HostArray
from stridex._core.host_memory import private_copy
from stridex._core.rules import ADOPTED, NUMPY, Rules, highest
from stridex._dispatch import entry
from stridex._runtime.precision import as_computed
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import View
from stridex._transforms.rewriter import context, library, shapes
from stridex._transforms.rewriter.operands import Arguments, Kwargs
from stridex._transforms.rewriter.presuming import presuming
from stridex._transforms.rewriter.standins import is_stand_in

UNKNOWN: Any = object()  # what `folded` gives if the result is no constant

_LARGEST = 2**12  # elements of a constant; a larger one is cheaper to compute than to compile into the program
_UNFILLED = (np.empty, np.empty_like, np.ndarray)
_DISPATCHING = (np.ufunc, type(np.sum))


class _NotConstantError(Exception):
    pass


def is_constant(value: object) -> bool:
    """Whether it is a small array with NumPy's rules, whose values are known while tracing."""
    if not issubclass(type(value), Array):
        return False
    x: Any = value
    return rules_of(x).are_numpys and type(view_of(x)) is View and not view_of(x).is_traced and x.size <= _LARGEST


class _Operands:
    """The arguments of a call as NumPy would have had them."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.copies: list[HostArray] = []  # of our arrays
        self.hosts: list[HostArray] = []  # NumPy's own

    def of(self, value: Any) -> Any:
        cls = type(value)
        if cls in (tuple, list):
            return cls(map(self.of, value))
        if cls is dict:
            return {name: self.of(item) for name, item in value.items()}
        if cls is slice:
            return slice(*self.of((value.start, value.stop, value.step)))
        if issubclass(cls, Array):
            return self._copy(value)
        if issubclass(cls, jax.Array | jax.core.Tracer | Iterator) or is_stand_in(value) or cls in _NOT_FOR_NUMPY:
            raise _NotConstantError
        if callable(value) and not isinstance(value, type | np.ufunc):  # it may compute with traced values
            raise _NotConstantError
        self.hosts += [value] if issubclass(cls, np.ndarray) else []
        return value

    def _copy(self, x: Array) -> Any:
        if not is_constant(x):
            raise _NotConstantError
        self.copies.append(copy := np.array(peek(view_of(x), "K")))
        self.rules, copy.flags.writeable = highest(self.rules, rules_of(x)), False
        return copy if view_of(x).role == "array" else copy[()]


_NOT_FOR_NUMPY: set[type] = set()


def not_for_numpy(cls: type) -> type:
    """For a class of the compiler's own, which NumPy must not be given."""
    _NOT_FOR_NUMPY.add(cls)
    return cls


def folded(function: Callable[..., Any], args: Arguments, options: Kwargs, rules: Rules = ADOPTED) -> Any:
    """NumPy's own result, if the operands are constants, and it is neither large nor a view of one of our arrays."""
    __tracebackhide__ = True
    if context.active() is None or not is_tracing():
        return UNKNOWN
    operands = _Operands(rules)
    try:
        given, named = operands.of((args, options))
    except _NotConstantError:
        return UNKNOWN
    try:
        result = function(*given, **named)
    except Exception:
        if operands.copies or rules is NUMPY:  # it may have wanted to write to one
            return UNKNOWN
        raise
    arrays = [x for x in _arrays_in(result) if not any(np.may_share_memory(x, host) for host in operands.hosts)]
    is_view = any(x is copy or np.may_share_memory(x, copy) for x in arrays for copy in operands.copies)
    is_shared = any(itertools.starmap(np.shares_memory, itertools.combinations(arrays, 2)))
    is_ours = bool(operands.copies) or rules is NUMPY
    if is_view or (is_ours and (result is None or len(arrays) < len(list(_arrays_in(result))))):
        return UNKNOWN
    is_awkward = is_shared or any(x.size > _LARGEST or not x.flags.writeable for x in arrays)
    if is_awkward and (is_ours or spelling().counterpart(function) is not None):
        return UNKNOWN
    if any(function is each for each in _UNFILLED) and arrays:
        result[...] = 0  # so that one function always gives one program
    return result if is_shared else _adopted(result, {id(x) for x in arrays}, operands.rules)


def _arrays_in(result: object) -> Iterator[HostArray]:
    if type(result) is np.ndarray and result.dtype in ALL:
        yield result
    elif isinstance(result, tuple | list):
        for item in result:
            yield from _arrays_in(item)


def _adopted(result: Any, new: set[int], rules: Rules) -> Any:
    if isinstance(result, tuple | list) and new:
        return getattr(result, "_make", type(result))([_adopted(item, new, rules) for item in result])
    if id(result) not in new:
        return result
    dtype = as_computed(result.dtype)
    if dtype.kind in "iu" and not np.array_equal(result.astype(dtype), result):
        return result
    order = layouts.memory_order(result.shape, [result.strides])
    x = wrap(upload(private_copy(result.transpose(order), dtype)), rules=rules)
    x = x if list(order) == sorted(order) else x.transpose(np.argsort(order).tolist())
    x.setflags(write=result.flags.writeable)
    return x


def call_numpy(function: Any, args: Arguments, options: Kwargs) -> Any:
    """A pure function of NumPy's or of `stridex.numpy`, or a method of an array."""
    __tracebackhide__ = True
    owner, name = library.owner_of(function), library.name_of(function)
    if (largest := shapes.at_capacity(function, args, options)) is not None:
        return call_numpy(function, largest[0], options)[largest[1]].copy()
    if isinstance(owner, Array | np.ndarray | np.generic):
        result = folded(lambda x, *rest, **more: getattr(x, name)(*rest, **more), (owner, *args), options)
        if result is UNKNOWN and not isinstance(owner, Array) and owner.dtype in ALL:
            return getattr(as_traceable(owner), name)(*args, **options)
    elif (model := spelling().model_of(function)) is not None:
        result = folded(model, args, options, NUMPY)
    elif library.is_numpys(function):
        result = folded(function, args, options)
        if result is UNKNOWN and (found := presuming(function, args, options)) is not None:
            return found[0]
        if result is UNKNOWN and (ours := spelling().counterpart(function)) is not None:
            return _by_counterpart(function, ours, args, options)
    else:
        result = UNKNOWN
    return function(*args, **options) if result is UNKNOWN else result


def _by_counterpart(function: Any, ours: Callable[..., Any], args: Arguments, options: Kwargs) -> Any:
    __tracebackhide__ = True
    if isinstance(options.get("like"), Array):
        return function(*args, **options)
    if not isinstance(library.owner_of(function) or function, _DISPATCHING):
        args = tuple(map(_as_numpys, args))
    elif any(isinstance(each, Array) for each in args):
        return function(*args, **options)
    return entry.run(ours, args, options, ADOPTED)


def _as_numpys(value: Any) -> Any:
    """What NumPy makes of a stridex array in a function that does not dispatch, such as `asarray`."""
    if not isinstance(value, Array) or value._rank_of() in (None, ADOPTED):  # noqa: SLF001
        return value
    view = view_of(value)
    if view.role != "array":
        return value._under(ADOPTED, view)  # noqa: SLF001
    seen = view.rearrange(view.full.layout, range(value.ndim))
    seen.writeable &= rules_of(value).are_numpys
    return value._under(ADOPTED, seen)  # noqa: SLF001


def as_traceable(host: Any) -> Array:
    """One of NumPy's own arrays or scalars, for a call that has traced operands."""
    context.current().env.before_change(host, appends=False)  # an outer array is then passed by reference
    x = wrap(upload(private_copy(np.asarray(host), host.dtype)), rules=ADOPTED)
    view_of(x).writeable, view_of(x).role = False, "scalar" if isinstance(host, np.generic) else "array"
    return x


def computed(function: Callable[..., Any], *operands: Any) -> Any:
    """An operator or a read of items. It is a constant if its operands are, and one of them is an array."""
    __tracebackhide__ = True
    has_array = any(type(each) is np.ndarray or is_constant(each) for each in operands)
    result = folded(function, operands, {}) if has_array else UNKNOWN
    return function(*operands) if result is UNKNOWN else result
