"""`fori_loop`, `while_loop`, `cond` and `checkpoint`: JAX's, with bodies that write to the arrays around them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

import jax

from stridex._functions.calling import is_array, is_traced
from stridex._runtime.donation import jit_is_disabled
from stridex._runtime.scopes import Scope
from stridex._runtime.tracing import is_tracing
from stridex._transforms.control import flow
from stridex._transforms.control.bodies import commit, trace_body
from stridex._transforms.control.carries import from_carry, to_carry
from stridex._transforms.control.flat_state import FlatState, MergeError, State
from stridex._transforms.control.flow import truth
from stridex._transforms.control.merging import join
from stridex._transforms.effects import in_some_context
from stridex._transforms.rewriter.branches import compiled_branch
from stridex._transforms.rewriter.calls import call
from stridex._transforms.rewriter.context import fresh
from stridex._transforms.rewriter.loops import LoopInfo, run_for, run_while
from stridex._transforms.rewriter.passes import TracedRange, as_bound
from stridex._transforms.snapshot import Snapshot

P = ParamSpec("P")
R = TypeVar("R")

_NO_CARRY: Any = ...  # since `None` is a carry like any other
_LOOP_INFO = LoopInfo(["carry"], ["carry"], ["carry"], is_primitive=True)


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
    structure, carry = _named(_start(init)).values()

    def one_pass(i: object) -> None:
        nonlocal carry
        carry = _advanced(body, (i,), structure, carry, has_carry=init is not _NO_CARRY)

    if is_traced(start) or is_traced(stop) or _compiles():
        with in_some_context(body):
            passes = TracedRange(start, stop) if is_traced(start) or is_traced(stop) else range(start, stop)
            run_for(passes, one_pass, *_LOOP_INFO)
    else:
        for i in range(start, stop):
            one_pass(i)
    return _tree(structure, carry)


def while_loop(condition: Callable[..., Any], body: Callable[..., Any], init: Any = _NO_CARRY) -> Any:
    """Call `body()` while `condition()` holds; or, given `init`, `carry = body(carry)` while `condition(carry)`.

    The result is the last carry, or `None`. Reverse differentiation needs a counter in the carry that bounds it.

    >>> x = xp.asarray([40.0, 3.0])
    >>> xp.while_loop(lambda: x.max() > 10, lambda: x.__imul__(0.5))
    >>> x
    Array([10.  ,  0.75], dtype=float32)
    """
    structure, carry = _named(_start(init)).values()

    def holds() -> Any:
        return truth(call(condition) if init is _NO_CARRY else call(condition, _tree(structure, carry)))

    def one_pass() -> None:
        nonlocal carry
        carry = _advanced(body, (), structure, carry, has_carry=init is not _NO_CARRY)

    if _compiles():
        with in_some_context(body):
            run_while(holds, one_pass, *_LOOP_INFO)
    else:
        while holds():
            one_pass()
    return _tree(structure, carry)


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
            return call(true_fun if taken else false_fun, *operands)
        if taken:
            call(true_fun, *operands)
        return None

    if isinstance(condition, bool) or jit_is_disabled():
        return path(taken=bool(condition))
    with in_some_context(true_fun):
        sides = [functools.partial(_flattened, path, taken=taken) for taken in (True, False)]
        return _tree(*compiled_branch(condition, (sides[0], sides[1]), given=(true_fun, false_fun, operands)))


def _flattened(path: Callable[..., Any], *, taken: bool) -> tuple[Any, ...]:
    return tuple(_named(path(taken=taken)).values())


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

        def inside(scope: Scope, _: object) -> tuple[FlatState, list[Any]]:
            flat = flow.flatten_inside(scope, _named(function(*args, **kwargs), "result"), {})
            return flat.abstract(), list(flat.traced().values())

        body = trace_body(inside)
        plan, written = join(body.summary, body.summary), body.written

        def run(constants: Sequence[Any], buffers: Sequence[Any]) -> tuple[list[Any], list[Any]]:
            results, buffers = body.run(constants, (), dict(zip(written, buffers, strict=True)))
            return to_carry(body.summary, plan, results), buffers

        recomputed = jax.checkpoint(run, prevent_cse=prevent_cse, policy=policy)
        results, buffers = recomputed(body.constants(written), [storage.export() for storage in written])
        commit(written, buffers)
        result: R = _tree(*from_carry(plan, ["structure", "result"], results).values())
        return result

    return checkpointed


def _compiles() -> bool:
    return is_tracing() and not jit_is_disabled()


def _start(init: Any) -> Any:
    return None if init is _NO_CARRY else init


def _advanced(body: Callable[..., Any], args: tuple[Any, ...], structure: Any, carry: Any, *, has_carry: bool) -> Any:
    """The leaves of the carry after one pass."""
    if not has_carry:
        call(body, *args)
        return carry
    given, following = _named(call(body, *args, _tree(structure, carry))).values()
    if given != structure:
        raise MergeError(f"a loop's body must return a carry of the structure {structure}, got {given}")
    return following


def _named(tree: Any, name: str = "carry") -> State:
    leaves, structure = jax.tree.flatten(tree, is_leaf=is_array)
    return {
        "structure": structure,
        name: leaves[0] if len(leaves) == 1 and type(leaves[0]) is not tuple else tuple(leaves),
    }


def _tree(structure: Any, leaves: Any) -> Any:
    """Unflatten a carry. Its containers are marked as new, so a body may change them."""
    given = leaves if type(leaves) is tuple else [leaves]
    tree = structure.unflatten(given)
    for holder, _, _ in Snapshot(tree, set(map(id, given))).saved:
        fresh(holder)
    return tree
