"""Where a region stands in the user's code."""

import ast
import enum
import inspect
from collections.abc import Sequence
from types import CodeType
from typing import Any, NamedTuple

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class Kind(enum.Enum):
    FOR = "for"
    WHILE = "while"
    RUN = "a run of statements"
    TAIL = "a function's body, or the end of it"


class Jump(enum.IntEnum):
    """Where Python goes on after compiled code has run. Without one, it runs the statements behind the hook."""

    CONTINUE = 1
    BREAK = 2


class Scope(NamedTuple):
    node: Any  # a function's definition, or a module
    code: CodeType  # without hooks
    is_interactive: bool  # someone may look at its variables after an error

    @property
    def is_module(self) -> bool:
        return isinstance(self.node, ast.Module)

    @property
    def is_generator(self) -> bool:
        return bool(self.code.co_flags & _SUSPENDS)


class Span(NamedTuple):
    kind: Kind
    nodes: Sequence[Any]  # the loop, or the statements
    scope: Scope

    @property
    def is_loop(self) -> bool:
        return self.kind in (Kind.FOR, Kind.WHILE)

    @property
    def is_function(self) -> bool:
        body = self.scope.node.body
        return self.kind is Kind.TAIL and len(self.nodes) == len(body) - (
            ast.get_docstring(self.scope.node) is not None
        )

    @property
    def lines(self) -> range:
        last = self.nodes[0].body[-1] if self.is_loop else self.nodes[-1]
        return range(self.nodes[0].lineno, last.end_lineno + 1)
