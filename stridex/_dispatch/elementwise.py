"""Plans for elementwise operations and matrix products. Their signature is the operands' types, and no shape."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, TypeAlias

import jax
import numpy as np

from stridex._compute.elementwise import may_square
from stridex._compute.promotion import common_dtype
from stridex._core.dtypes import ALL, NARROWED, SCALAR_KINDS, DType, bfloat16, bool_, check_cast, convert_scalar
from stridex._core.dtypes import kind as kind_of
from stridex._core.layout import Shape, broadcast_shapes, broadcasts_to
from stridex._core.rules import NUMPY
from stridex._dispatch.arrays import gives_numpy_scalars, result_of, write
from stridex._host.elementwise import specialised
from stridex._host.special import INCOMPLETE
from stridex._kernels.elementwise import SQUARE
from stridex._kernels.numpy_elementwise import IN_NUMPY
from stridex._kernels.ufunc import Ufunc
from stridex._lowering.blocks import BLOCKS_FROM
from stridex._runtime.executor import BLAS_DTYPES, LIMIT, is_on, limit_of
from stridex._runtime.float_errors import are_wanted, is_set
from stridex._runtime.handle import HANDLE_TYPES, UNSHARED, H, Handle
from stridex._runtime.host import quiet_context, quietly

# What an operand is: the dtype of an `ndarray`, or the type of a number, be it Python's or NumPy's.
Kind: TypeAlias = Any
# Of the operands' `ndarray`s and numbers. It may give `NotImplemented`. One that works in place takes the target last.
Plan: TypeAlias = Callable[..., Any]
Table: TypeAlias = dict[type, dict[Kind, dict[Kind, Plan | None]]]  # by the class of the result

_new, _ndarray, _x64, _errstate = object.__new__, np.ndarray, jax.enable_x64, is_set
_DTYPES: dict[Kind, DType] = {kind: dtype for dtype in ALL for kind in (dtype, dtype.type)}
# NumPy's scalars do these ten times as quickly as its ufuncs.
_OPERATORS: dict[object, Plan] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
}
_PRODUCTS: dict[Shape, Plan] = {(1, 1): _ndarray.dot, (1, 2): np.matmul, (2, 1): np.matmul, (2, 2): np.matmul}
# Spares a copy of the context, and a guard on Python's numbers. It raises if it is in use, and at any overflow.
_run_operator = quiet_context(over="raise").run


def _is_number(kind: Kind) -> bool:
    return type(kind) is type and kind in SCALAR_KINDS


def _plan(cls: type[Handle], ufunc: Ufunc, kinds: tuple[Kind, ...], in_place: bool) -> Plan | None:
    """`None` where the layers below have an error to raise, or a kernel to run."""
    dtypes, as_numpy = [], cls._rules.are_numpys
    ufunc = IN_NUMPY.get(ufunc, ufunc) if as_numpy else ufunc
    names = tuple([SCALAR_KINDS.get(kind) or _DTYPES[kind].name for kind in kinds])
    for x64 in (True,) if as_numpy else (False, True):
        with _x64(x64):
            try:
                dtypes.append(common_dtype(ufunc, names, x64, cls._rules))
                if in_place:
                    check_cast(dtypes[-1], kinds[0])
            except TypeError:
                return None
    narrow = _plan_in(dtypes[0], ufunc, kinds, in_place)
    wide = narrow if dtypes[0] == dtypes[-1] else _plan_in(dtypes[-1], ufunc, kinds, in_place)
    if narrow is None or wide is None or narrow is wide:
        return narrow and wide
    return lambda *operands: (wide if _x64.value else narrow)(*operands)


def _plan_in(dtype: DType, ufunc: Ufunc, kinds: tuple[Kind, ...], in_place: bool) -> Plan | None:
    taken_as = [bool_ if place < ufunc.conditions else dtype for place in range(len(kinds))]
    given = tuple([taken if _is_number(kind) else _DTYPES[kind] for kind, taken in zip(kinds, taken_as, strict=True)])
    twin = specialised(given, ufunc, dtype)
    if twin is None or ufunc in INCOMPLETE:
        return None
    squares = specialised(given[:1], SQUARE, dtype) if may_square(ufunc, kinds[-1], dtype) else None
    pythons = [place for place, kind in enumerate(kinds) if _is_number(kind)]
    samples = [kind() if _is_number(kind) else _DTYPES[kind] for kind in kinds]
    # NumPy has loops of its own for logic on numbers, and for arithmetic on booleans.
    is_unusual = squares or bfloat16 in given or (pythons and "logical" in ufunc.name) or (in_place and dtype == bool_)
    is_unusual = is_unusual or (in_place and twin is np.power and dtype.kind == "i")  # it may raise halfway
    if type(twin) is np.ufunc and not is_unusual and np.result_type(*samples) == dtype:
        on_scalars = dtype.kind != "c" and all(type(kind) is type for kind in kinds)
        return _unless_overflowing(_OPERATORS.get(twin, twin) if on_scalars else twin, pythons, dtype)
    numbers = [(place, given[place], _is_number(kind)) for place, kind in enumerate(kinds) if type(kind) is type]
    cast = specialised(given, ufunc, dtype, kinds[0]) if in_place else None

    def run(*operands: Any) -> Any:
        arrays = list(operands[: len(kinds)])
        try:
            for place, wanted, is_pythons in numbers:
                arrays[place] = (convert_scalar if is_pythons else np.asarray)(arrays[place], wanted)
        except OverflowError:
            return NotImplemented
        is_square = squares is not None and operands[1] == 2
        result = squares(arrays[0]) if squares and is_square else (cast or twin)(*arrays)
        if in_place:
            operands[-1][...] = result
        return result

    return _unless_overflowing(run, pythons, dtype)


def _unless_overflowing(plan: Plan, places: list[int], dtype: DType) -> Plan:
    """A Python number that becomes infinite in `dtype` is worth a warning, which the layers below give."""
    if not places or kind_of(dtype) not in "fc" or dtype in NARROWED:
        return plan
    largest = float(jax.numpy.finfo(dtype).max)

    def run(*operands: Any) -> Any:
        for place in places:
            if largest < abs(operands[place]) < math.inf:
                return NotImplemented
        return plan(*operands)

    run.unguarded = plan  # type: ignore[attr-defined]
    return run


def _add_plan(
    table: Table, ufunc: Ufunc, cls: Any, first: Kind, second: Kind, *, reflected: bool = False, in_place: bool = False
) -> Plan | None:
    if not (_is_known(first) and _is_known(second)):
        return None
    kinds = (second, first) if reflected else (first, second)
    plan = table.setdefault(cls, {}).setdefault(first, {})[second] = _plan(cls, ufunc, kinds, in_place)
    return plan


def _is_known(kind: Kind) -> bool:
    return kind in _DTYPES or kind in SCALAR_KINDS


@lru_cache(maxsize=4096)
def _most_elements(*shapes: Shape) -> int:
    return max(map(math.prod, (broadcast_shapes(*shapes), *shapes)))


def _finished(cls: type[H], result: Any) -> Any:
    if type(result) is _ndarray:
        if result.ndim:
            return result_of(cls, result if cls._rules is NUMPY or result.flags.c_contiguous else result.copy())
        result = result[()]
    elif result is NotImplemented:
        return None
    return result if gives_numpy_scalars(cls) else result_of(cls, result)


def binary(
    ufunc: Ufunc, below: Callable[[H, Any], H], *, reflected: bool = False, in_place: bool = False
) -> Callable[[H, Any], H]:
    """The operator for `ufunc(x, y)`, `ufunc(y, x)` or `x op= y`. It is `apply`, spelt out for the commonest calls."""
    limit, plans, updates = limit_of(ufunc), Table(), Table()
    on_scalars: dict[type, dict[Kind, dict[Kind, Any]]] = {}

    def dispatch(x: H, y: Any, /) -> H:
        cls, first, a = type(x), x._storage.stamp, x._host
        if type(y) is cls:
            second, b = y._storage.stamp, y._host
        elif type(y) in HANDLE_TYPES:
            cls, second, b = _class_for(x, y), y._storage.stamp, y._host
        else:
            second, b = -1, y
        if not (first and second and is_on()) or (_errstate(None) and are_wanted()):
            a = b = None  # or they would keep XLA from writing in place
            return dispatch(x, y) if x._attach() | (not second and y._attach()) else below(x, y)
        if type(a) is _ndarray:
            if in_place:
                has_axes, a, b = a.ndim, None, None
                return x if has_axes and write(x, y, update, cls) else below(x, y)
            left = a.dtype
            if type(b) is not _ndarray:
                right, size = type(b), a.size
            elif (size := a.size * b.size) > limit:  # which is only a bound
                right, size = b.dtype, a.size if a.shape == b.shape else _most_elements(a.shape, b.shape)
            else:
                right = b.dtype
        elif type(b) is _ndarray:
            left, right, size = type(a), b.dtype, b.size
        else:
            try:
                plan = on_scalars[cls][type(a)][type(b)]
                result = _run_operator(plan, b, a) if reflected else _run_operator(plan, a, b)
            except (ArithmeticError, KeyError, RuntimeError):
                left, right, size = type(a), type(b), 1
            else:
                made = _new(cls)
                made._host, made._storage = result, UNSHARED
                made._known = made._base = made._form = None
                return made
        try:
            plan = plans[cls][left][right]
        except KeyError:
            plan = _add_plan(plans, ufunc, cls, left, right, reflected=reflected)
            if (bare := getattr(plan, "unguarded", plan)) in _OPERATORS.values() and cls._rules is not NUMPY:
                on_scalars.setdefault(cls, {}).setdefault(left, {})[right] = bare
        if plan is None or size > limit or (second < 0 and type(b) is _ndarray and b.dtype is not _DTYPES[right]):
            return below(x, y)
        try:
            result = quietly().run(plan, b, a) if reflected else quietly().run(plan, a, b)
        except OverflowError:  # a huge int may still be compared
            return below(x, y)
        except ValueError:
            broadcast_shapes(np.shape(a), np.shape(b))  # which says it in our words
            raise
        if x._storage.stamp != first or (second > 0 and y._storage.stamp != second):
            return below(x, y)
        if type(result) is not _ndarray or (result.ndim != 1 and not (result.ndim and result.flags.c_contiguous)):
            return below(x, y) if (finished := _finished(cls, result)) is None else finished
        made = _new(cls)
        made._host, made._storage = result, UNSHARED
        made._known = made._base = made._form = None
        return made

    def update(a: Any, b: Any, cls: Any) -> object:
        if (kind := type(b)) is _ndarray:
            kind = b.dtype
            if a.shape != b.shape and not broadcasts_to(b.shape, a.shape):
                return NotImplemented
        try:
            plan = updates[cls][a.dtype][kind]
        except KeyError:
            plan = _add_plan(updates, ufunc, cls, a.dtype, kind, in_place=True)
        if plan is None or a.size > limit or not a.flags.writeable:
            return NotImplemented
        return quietly().run(plan, a, b, a)

    return dispatch


def _class_for(*arrays: Any) -> Any:
    """Of their result."""
    return type(max(arrays, key=lambda x: x._rules.rank))


def apply(ufunc: Ufunc, operands: Sequence[Any]) -> Any:
    """`ufunc(*operands)`, or `None` if that has no plan."""
    if len(operands) == 2:
        forward, reflected = as_operators(ufunc)
        x, y = operands
        return forward(x, y) if type(x) in HANDLE_TYPES else reflected(y, x) if type(y) in HANDLE_TYPES else None
    if not is_on() or (_errstate(None) and are_wanted()):
        return None
    if len(operands) == 1 and type(x := operands[0]) in HANDLE_TYPES and (stamp := x._storage.stamp):
        kind = host.dtype if type(host := x._host) is _ndarray else type(host)
        if (plan := _by_signature.get((type(x), ufunc, kind))) is not None and host.size <= LIMIT:
            result = quietly().run(plan, host)
            return _finished(type(x), result) if x._storage.stamp == stamp else None
    hosts, kinds, stamps, shapes = [], list[Kind](), [], []
    for operand in operands:
        if type(operand) in HANDLE_TYPES:
            if not (stamp := operand._storage.stamp):
                return apply(ufunc, operands) if operand._attach() else None
            stamps.append((operand, stamp))
            operand = operand._host
        hosts.append(operand)
        if type(operand) is _ndarray:
            kinds.append(operand.dtype if operand.dtype is _DTYPES.get(operand.dtype) else None)  # not `longlong`
            shapes.append(operand.shape)
        else:
            kinds.append(type(operand))
    if not stamps:
        return None
    cls = _class_for(*[operand for operand, _ in stamps])
    try:
        plan = _by_signature[cls, ufunc, *kinds]
    except KeyError:
        if not all(map(_is_known, kinds)):
            return None
        plan = _by_signature[cls, ufunc, *kinds] = _plan(cls, ufunc, tuple(kinds), False)
    if plan is None or _most_elements(*shapes) > limit_of(ufunc):
        return None
    result = quietly().run(plan, *hosts)
    for operand, stamp in stamps:
        if operand._storage.stamp != stamp:
            return None
    return _finished(cls, result)


@cache
def as_operators(ufunc: Ufunc) -> list[Callable[[Any, Any], Any]]:
    return [binary(ufunc, lambda x, y: None, reflected=flag) for flag in (False, True)]


_by_signature: dict[tuple[Any, ...], Plan | None] = {}


def matmul(x: Any, y: Any) -> Any:
    """`x @ y`, for vectors and matrices of one of BLAS's dtypes; or else `None`."""
    cls = type(x)
    if cls not in HANDLE_TYPES or type(y) is not cls:
        return None
    first, second, a, b = x._storage.stamp, y._storage.stamp, x._host, y._host
    if not (first and second):
        return matmul(x, y) if x._attach() | y._attach() else None
    if type(a) is not _ndarray or type(b) is not _ndarray or not is_on() or (_errstate(None) and are_wanted()):
        return None
    if (dtype := a.dtype) is not b.dtype or dtype not in BLAS_DTYPES or a.size + b.size >= BLOCKS_FROM:
        return None
    ranks = a.ndim, b.ndim
    if ranks not in _PRODUCTS or a.shape[-1] != len(b) or (ranks == (2, 2) and len(a) * b.shape[1] > LIMIT):
        return None
    result = quietly().run(_PRODUCTS[ranks], a, b)
    if x._storage.stamp != first or y._storage.stamp != second:
        return None
    return result if ranks == (1, 1) and gives_numpy_scalars(cls) else result_of(cls, result)
