"""Guesses from a file's text at where a hook may pay. A wrong one costs speed, and never changes a result."""

import ast
import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

LOOPS = (ast.For, ast.While)
SEE_FRAME = frozenset(["locals", "vars", "dir", "eval", "exec"])

_NUMERIC = ("numpy", "math", "cmath", "random")
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.AugAssign, ast.Compare, ast.Call, ast.Subscript)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FOR_PYTHON = (
    *(*_SCOPES, ast.With, ast.AsyncWith, ast.AsyncFor, ast.Try, ast.TryStar, ast.Import, ast.ImportFrom, ast.Delete),
    *(ast.Global, ast.Nonlocal, ast.Raise, ast.Return, ast.Yield, ast.YieldFrom, ast.Await, ast.JoinedStr),
)
_EFFECTS = ("print", "input", "open", "next")
_SHORT = 4  # passes


class _Facts(NamedTuple):
    weight: int  # how many operations it has
    is_plain: bool  # it only computes
    jumps: bool  # out of itself, by `break` or `continue`


def root_of(node: ast.expr) -> str | None:
    """The `a` of `a.b.c`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that they mention, and some words that are none."""
    every = [each for node in nodes for each in ast.walk(node)]
    return {name for each in every for field in ("id", "name", "rest") if (name := getattr(each, field, None))}


def is_over_range(loop: ast.For) -> bool:
    return isinstance(loop.iter, ast.Call) and isinstance(loop.iter.func, ast.Name) and loop.iter.func.id == "range"


def is_short(loop: ast.For | ast.While) -> bool:
    match loop:
        case ast.For(iter=ast.Call(ast.Name("range"), [ast.Constant(int(count))])):
            return count <= _SHORT
        case ast.For(iter=ast.Tuple() | ast.List()):
            return True
    return False


def _imports_in(nodes: Iterable[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Each name that is imported at the top level, with its package."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (
                (each.asname or each.name.partition(".")[0], each.name.partition(".")[0]) for each in node.names
            )
        elif isinstance(node, ast.ImportFrom):
            yield from ((each.asname or each.name, (node.module or "").partition(".")[0]) for each in node.names)


class Survey:
    def __init__(self, tree: ast.Module) -> None:
        imports = dict(_imports_in(tree.body))
        self.numeric = {"np", *(name for name, package in imports.items() if package in _NUMERIC)}
        self.foreign = {*imports, *_EFFECTS} - self.numeric
        self._facts = functools.cache(self._find)

    def weight(self, nodes: Iterable[ast.stmt]) -> int:
        return sum(self._facts(node).weight for node in nodes)

    def is_plain(self, node: ast.stmt, ends_scope: bool = False) -> bool:
        is_result = ends_scope and isinstance(node, ast.Return) and node.value is not None
        facts = self._facts(node.value if is_result else node)  # type: ignore[attr-defined]
        return facts.is_plain and not facts.jumps

    def may_roll(self, loop: ast.For | ast.While) -> bool:
        yields = any(
            isinstance(getattr(node, "value", None), ast.Yield | ast.YieldFrom | ast.Await) for node in loop.body
        )
        has_else = isinstance(loop, ast.While) and loop.orelse
        return self.weight(loop.body) > 0 and not (yields or has_else or is_short(loop))

    def _find(self, root: ast.AST) -> _Facts:
        weight, is_plain, jumps = 0, not isinstance(root, _FOR_PYTHON), isinstance(root, ast.Break | ast.Continue)
        if isinstance(root, ast.Expr) and isinstance(root.value, ast.Call):
            is_plain = root_of(root.value.func) in self.numeric
        pending = [] if isinstance(root, _SCOPES) else [root]
        for node in pending:  # which grows as it goes
            if isinstance(node, ast.stmt) and node is not root:
                inner = self._facts(node)
                weight, is_plain, jumps = weight + inner.weight, is_plain and inner.is_plain, jumps or inner.jumps
            elif type(node) not in (ast.Name, ast.Constant):
                weight += isinstance(node, _OPERATIONS) + _SHORT * isinstance(node, (*LOOPS, ast.comprehension))
                is_foreign = isinstance(node, ast.Call) and root_of(node.func) in self.foreign
                is_plain = is_plain and not (is_foreign or isinstance(node, _FOR_PYTHON))
                pending += ast.iter_child_nodes(node)
        return _Facts(weight, is_plain, jumps and not (isinstance(root, LOOPS) and not root.orelse))
