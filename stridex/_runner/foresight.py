"""What the traces of a region would find out one at a time, each by starting again, guessed from its bytecode.

A guess that is wrong only adds a guard, or traces a number that could have been a constant.
"""

import dis
from collections.abc import Callable, Hashable, Iterator
from types import ModuleType
from typing import Any

from stridex._core.affine import Same
from stridex._transforms.arguments import JitCall, TracePolicy
from stridex._transforms.graph import Mutable, UserFunction
from stridex._transforms.objects import Static
from stridex._transforms.packages import is_users
from stridex._transforms.places import is_special, nested_code

_MOST_ROUNDS = 8


def foreseen(policy: TracePolicy, call_under: Callable[[TracePolicy], JitCall]) -> tuple[TracePolicy, JitCall]:
    """The policy, with the methods that the code names and the numbers that it assigns to; and the call under it."""
    for _ in range(_MOST_ROUNDS):
        call = call_under(policy)
        codes = [code for node in call.nodes if type(node) is UserFunction for code in nested_code(node.code)]
        names = {name for code in codes for name in code.co_names if not is_special(name)}
        more = policy.extended({"variables": dict.fromkeys(_members(call, names))})
        if more == policy:
            break
        policy = more
    steps = [step for code in codes for step in dis.get_instructions(code)]
    stored: set[Hashable] = {(step.argval,) for step in steps if step.opname == "STORE_GLOBAL"}
    attributes = {step.argval for step in steps if step.opname == "STORE_ATTR"}
    for node in call.nodes:
        stored.update((node.cls, name) for name in attributes if type(node) is Mutable)
    return policy.extended({"varying": stored.intersection(call.labels.values())}), call


def _members(call: JitCall, names: set[str]) -> Iterator[tuple[Same, str]]:
    for node in call.nodes:
        holder: Any = node.cls if type(node) is Mutable else node.value if type(node) is Static else None
        if isinstance(holder, type):
            for cls in (cls for cls in holder.__mro__ if is_users(cls, "")):
                yield from ((Same(cls), name) for name in sorted(names & vars(cls).keys()) if callable(vars(cls)[name]))
        elif isinstance(holder, ModuleType) and is_users(holder, ""):
            found = sorted(names & vars(holder).keys())
            yield from ((Same(vars(holder)), name) for name in found if callable(vars(holder)[name]))
