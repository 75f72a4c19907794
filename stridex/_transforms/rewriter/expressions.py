"""Rewriting expressions: whatever asks for a truth value, calls, or changes an object goes through the runtime."""

import ast
from collections.abc import Callable
from typing import Any

from stridex._transforms.rewriter.syntax import RUNTIME, Function, Names, is_rewritable, own_nodes


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def hook(name: str, at: ast.AST, *args: ast.expr, keywords: list[ast.keyword] | None = None) -> ast.Call:
    """A call of the runtime's function `name`, at the place of `at`."""
    function = ast.Attribute(load(RUNTIME), name, ast.Load())
    for node in (function, function.value):  # on its first line, which is the one that a traceback names
        node.lineno = node.end_lineno = at.lineno  # type: ignore[attr-defined]
        node.col_offset = node.end_col_offset = at.col_offset  # type: ignore[attr-defined]
    return ast.copy_location(ast.Call(function, list(args), keywords or []), at)


def arguments(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def later(expression: ast.expr, *names: str) -> ast.Lambda:
    return ast.copy_location(ast.Lambda(arguments(*names), expression), expression)


def can_wait(*expressions: ast.expr) -> bool:
    """In a lambda, `:=` would bind another name."""
    return not any(isinstance(node, ast.NamedExpr) for node in own_nodes(expressions))


class Expressions(ast.NodeTransformer):
    def __init__(self, unsure: Names, first: str | None, rewrite: Callable[[Function, Names], Function]) -> None:
        self.unsure = unsure  # the names that a loop or a branch binds
        self.first = first  # the function's first parameter, for `super()`
        self.rewrite = rewrite

    def test(self, node: ast.expr) -> ast.expr:
        """`node`, of which only the truth counts."""
        if isinstance(node, ast.BoolOp) and can_wait(*node.values[1:]):
            return self._lazily(node, self.test)
        return hook("truth", node, self.visit(node))

    def _lazily(self, node: ast.BoolOp, visit: Callable[[ast.expr], ast.expr]) -> ast.expr:
        *firsts, result = map(visit, node.values)
        for first in reversed(firsts):
            result = hook("both" if isinstance(node.op, ast.And) else "either", node, first, later(result))
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return self._lazily(node, self.visit) if can_wait(*node.values[1:]) else self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return (
            hook("negation", node, self.test(node.operand))
            if isinstance(node.op, ast.Not)
            else self.generic_visit(node)
        )

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not can_wait(node.body, node.orelse):
            return self.generic_visit(node)
        return hook("choose", node, self.test(node.test), later(self.visit(node.body)), later(self.visit(node.orelse)))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        waits = can_wait(*node.comparators[1:])
        self.generic_visit(node)
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.Is | ast.IsNot):
            same = hook("identical", node, node.left, node.comparators[0])
            return same if isinstance(node.ops[0], ast.Is) else hook("negation", node, same)
        if len(node.ops) == 1 and isinstance(node.ops[0], ast.In | ast.NotIn):
            found = hook("contains", node, node.left, node.comparators[0])
            return found if isinstance(node.ops[0], ast.In) else hook("negation", node, found)
        if len(node.ops) == 1 or not waits:
            return node
        comparisons = [ast.copy_location(ast.Compare(load("a"), [op], [load("b")]), node) for op in node.ops]
        tests = ast.Tuple([later(comparison, "a", "b") for comparison in comparisons], ast.Load())
        return hook("chain", node, tests, node.left, node.comparators[0], *map(later, node.comparators[1:]))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_unsure = isinstance(node.ctx, ast.Load) and node.id in self.unsure
        return hook("read", node, node, ast.Constant(node.id)) if is_unsure else node

    def visit_Call(self, node: ast.Call, through: str = "call") -> ast.AST:
        name, waits = node.func.id if isinstance(node.func, ast.Name) else None, can_wait(node)
        if name == "super" and not node.args and self.first:
            node.args = [load("__class__"), load(self.first)]
        if name in ("super", "globals", "breakpoint"):
            return self.generic_visit(node)
        self.generic_visit(node)
        call = hook(through, node, node.func, *node.args, keywords=node.keywords)
        return hook("message", node, later(call)) if name == "print" and waits else call

    def iterable(self, node: ast.expr) -> Any:
        """What a `for` runs over. Calls of `zip` and its kin are seen there before they make iterators."""
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name | ast.Attribute):
            return self.visit(node)
        if ast.unparse(node.func).rpartition(".")[2] not in (
            "enumerate",
            "zip",
            "reversed",
            "product",
            "ndindex",
            "count",
        ):
            return self.visit(node)
        args, keywords = [self.iterable(arg) for arg in node.args], [self.visit(each) for each in node.keywords]
        return hook("iterable", node, self.visit(node.func), *args, keywords=keywords)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        node.value = hook("indexed" if isinstance(node.ctx, ast.Load) else "item_target", node, node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = hook("attribute_target", node, node.value)
        elif not node.attr.startswith("__"):  # which the compiler may mangle
            return hook("attribute", node, node.value, ast.Constant(node.attr))
        return node

    def _fresh(self, node: ast.expr) -> ast.AST:
        self.generic_visit(node)
        return hook("fresh", node, node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else node

    visit_List = visit_Dict = visit_Set = visit_ListComp = visit_DictComp = visit_SetComp = visit_GeneratorExp = _fresh

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = hook("consumed", node.iter, node.iter)
        return node

    def visit_Lambda(self, node: Function) -> ast.AST:
        return self.rewrite(node, self.unsure) if is_rewritable(node) else node

    visit_FunctionDef = visit_Lambda

    def _untouched(self, node: ast.AST) -> ast.AST:
        return node

    visit_ClassDef = visit_AsyncFunctionDef = _untouched
