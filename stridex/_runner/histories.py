"""A loop that keeps each state in a list.

    for step in range(n):
        y = y + h * f(y)
        ys.append(y)

Afterwards `y` is `ys[-1]`, but a program would give a copy for each name, so the engine refuses. Instead the region
collects what `y` is at the end of each pass, and the list and the variable both get their arrays from that.
"""

import ast
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from stridex._transforms.rewriter import syntax
from stridex._transforms.rewriter.expressions import load
from stridex._transforms.rewriter.syntax import Names


class History(NamedTuple):
    holder: str
    state: str
    is_early: bool  # the pass appends the state that it has begun with

    @property
    def name(self) -> str:
        return f".states of {self.state}"

    def is_private(self, values: Mapping[str, Any]) -> bool:
        """Whether only its variable and `values` refer to the list, so that nothing else in the region can use it."""
        control = {"": (_variable := list[Any]())}
        is_list = type(values.get(self.holder)) is list
        return is_list and sys.getrefcount(values[self.holder]) == sys.getrefcount(control[""])

    def finish(self, values: Mapping[str, Any], results: dict[str, Any]) -> None:
        states = results.pop(self.name)
        values[self.holder].extend([values[self.state], *states[:-1]] if self.is_early else states)
        results[self.state] = states[-1]


def collected(body: list[ast.stmt], states: Names, holders: Names, values: Mapping[str, Any]) -> list[History]:
    """Change the pass to collect those of the `states` that it appends."""
    found: dict[str, History] = {}
    for node in () if syntax.jumps(body) else body.copy():
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(holder), "append"), [ast.Name(state)], [])):
                place = body.index(node)
                before, after = (state in syntax.bound_by(part) for part in (body[:place], body[place + 1 :]))
                is_state = state in states and state not in found and type(values.get(state)) is np.ndarray
                is_list = holder in holders and type(values.get(holder)) is list and _uses(body, holder) == 1
                if is_state and is_list and before != after:
                    found[state] = history = History(holder, state, after)
                    call = ast.Call(ast.Attribute(load(history.name), "append", ast.Load()), [load(state)], [])
                    body.append(ast.copy_location(ast.Expr(call), node))
                    del body[place]
    return list(found.values())


def _uses(nodes: Sequence[ast.stmt], name: str) -> int:
    return sum(isinstance(each, ast.Name) and each.id == name for node in nodes for each in ast.walk(node))
