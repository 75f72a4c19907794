"""`fori_loop`, `while_loop`, `cond` and `checkpoint`: JAX's, with bodies that write to the arrays around them."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import jax

from stridex._access.mixed import each, is_mixed
from stridex._array import Array, wrap
from stridex._compute import numbers
from stridex._compute.numbers import Term
from stridex._functions.calling import is_array, is_traced
from stridex._runtime.launch import jit_is_disabled
from stridex._runtime.scopes import Scope
from stridex._runtime.tracing import is_tracing
from stridex._transforms.callables import note_wrapping
from stridex._transforms.control import flow
from stridex._transforms.control.bodies import commit, trace_body
from stridex._transforms.control.flow import Course, Truth, truth
from stridex._transforms.control.merging import join
from stridex._transforms.control.pictures import MergeError, Picture, State
from stridex._transforms.control.rebuilding import conform, rebuild

P = ParamSpec("P")
R = TypeVar("R")

_NO_CARRY: Any = ...  # since `None` is a carry like any other


def fori_loop(lower: Any, upper: Any, body: Callable[..., Any], init: Any = _NO_CARRY) -> Any:
    """Call `body(i)` for each `i` in `range(lower, upper)`; or, given `init`, `carry = body(i, carry)`.

    The body may write to any array that the code around it may. Under a trace it is traced once, and the bounds may be
    traced too. The result is the last carry, or `None`.

    >>> @xp.jit
    ... def running_sum(x):
    ...     def add(i):
    ...         x[i] += x[i - 1]
    ...     xp.fori_loop(1, len(x), add)
    >>> x = xp.ones(4)
    >>> running_sum(x)
    >>> x
    Array([1., 2., 3., 4.], dtype=float32)
    """
    start, stop = as_bound(lower), as_bound(upper)
    count, carry, advance = stop - start, _start(init), _advancing(body, init)
    if isinstance(count, int) and (count <= 0 or not _compiles()):
        for step in range(count):
            carry = advance(start + step, carry)
        return carry

    def one_pass(number: Array, state: State) -> tuple[Truth, State]:
        return True, _named(advance(start + number, _tree(state)))

    return _tree(flow.repeat(one_pass, _named(carry), Course(count), ["carry"], lenient=["carry"]))


def while_loop(condition: Callable[..., Any], body: Callable[..., Any], init: Any = _NO_CARRY) -> Any:
    """Call `body()` while `condition()` holds; or, given `init`, `carry = body(carry)` while `condition(carry)`.

    The result is the last carry, or `None`. Reverse differentiation needs a counter in the carry that bounds it.

    >>> x = xp.asarray([40.0, 3.0])
    >>> xp.while_loop(lambda: x.max() > 10, lambda: x.__imul__(0.5))
    >>> x
    Array([10.  ,  0.75], dtype=float32)
    """
    carry, advance = _start(init), _advancing(body, init)

    def holds(carry: Any) -> Truth:
        return truth(condition() if init is _NO_CARRY else condition(carry))

    if not _compiles():
        while holds(carry):
            carry = advance(carry)
        return carry

    def one_pass(_: Array, state: State) -> tuple[Truth, State]:
        following = advance(_tree(state))
        return holds(following), _named(following)

    go = holds(carry)
    if go is False:
        return carry
    return _tree(flow.repeat(one_pass, _named(carry), Course(go=go), ["carry"], lenient=["carry"]))


def cond(pred: Any, true_fun: Callable[..., Any], false_fun: Callable[..., Any] | None = None, *operands: Any) -> Any:
    """`true_fun(*operands) if pred else false_fun(*operands)`, where `pred` may be traced. Either may write to arrays.

    An array that a branch returns stays the array that it is, so a later write reaches it. Without `false_fun`,
    the result is `None`.

    >>> @xp.jit
    ... def mark_smaller(a, b):
    ...     xp.cond(a.sum() < b.sum(), lambda: a, lambda: b)[0] = -1
    >>> a, b = xp.ones(2), xp.zeros(2)
    >>> mark_smaller(a, b)
    >>> b
    Array([-1.,  0.], dtype=float32)
    """
    condition = truth(pred)

    def path(*, taken: bool) -> Any:
        if false_fun is not None:
            return (true_fun if taken else false_fun)(*operands)
        if taken:
            true_fun(*operands)
        return None

    if isinstance(condition, bool) or jit_is_disabled():
        return path(taken=bool(condition))
    paths = lambda: _named(path(taken=True), "result"), lambda: _named(path(taken=False), "result")
    return _tree(flow.branch(condition, *paths, _named(operands)))


def checkpoint(
    function: Callable[P, R], *, prevent_cse: bool = True, policy: Callable[..., bool] | None = None
) -> Callable[P, R]:
    """`jax.checkpoint`, for a function that writes to its arguments, or to other arrays that its caller may write.

    Arguments are passed as they are, so none has to be declared static.
    """

    @functools.wraps(function)
    def checkpointed(*args: P.args, **kwargs: P.kwargs) -> R:
        if not is_tracing():
            return function(*args, **kwargs)

        def inside(scope: Scope, _: object) -> tuple[Picture, list[Any]]:
            picture = flow.picture_inside(scope, _named(function(*args, **kwargs), "result"), {})
            return picture.abstract(), list(picture.traced().values())

        body = trace_body(inside)
        plan, written = join(body.summary, body.summary), body.written

        def run(constants: Sequence[Any], buffers: Sequence[Any]) -> tuple[list[Any], list[Any]]:
            results, buffers = body.run(constants, (), dict(zip(written, buffers, strict=True)))
            return conform(body.summary, plan, results), buffers

        recomputed = jax.checkpoint(run, prevent_cse=prevent_cse, policy=policy)
        results, buffers = recomputed(body.constants(written), [storage.export() for storage in written])
        commit(written, buffers)
        result: R = _tree(rebuild(plan, ["structure", "result"], results))
        return result

    return note_wrapping(checkpointed, function, functools.partial(checkpoint, prevent_cse=prevent_cse, policy=policy))


def as_bound(bound: Any) -> Any:
    """One end of a range: an int, or a traced one that computes as Python's do."""
    if not is_traced(bound):
        return operator.index(bound)
    if is_mixed(bound):
        return each(as_bound, bound)
    if bound.shape or bound.dtype.kind not in "biu":
        raise TypeError(f"the bounds of a loop must be integers, got an array of {bound.dtype} and shape {bound.shape}")
    return wrap(numbers.as_int(Term.of(bound)))


def _compiles() -> bool:
    return is_tracing() and not jit_is_disabled()


def _start(init: Any) -> Any:
    return None if init is _NO_CARRY else init


def _advancing(body: Callable[..., Any], init: Any) -> Callable[..., Any]:
    """`body` as a function whose last argument is the carry."""

    def advance(*arguments: Any) -> Any:
        if init is _NO_CARRY:
            body(*arguments[:-1])
            return None
        carry = body(*arguments)
        if (given := _named(carry)["structure"]) != (wanted := _named(init)["structure"]):
            raise MergeError(f"a loop's body must return a carry of the structure {wanted}, got {given}")
        return carry

    return advance


def _named(tree: Any, name: str = "carry") -> State:
    leaves, structure = jax.tree.flatten(tree, is_leaf=is_array)
    return {
        "structure": structure,
        name: leaves[0] if len(leaves) == 1 and type(leaves[0]) is not tuple else tuple(leaves),
    }


def _tree(state: State) -> Any:
    structure, leaves = state.values()
    return structure.unflatten(leaves if type(leaves) is tuple else [leaves])
