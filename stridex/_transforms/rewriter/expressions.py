"""Rewriting expressions: whatever asks for a truth value, calls, or changes an object goes through the runtime."""

import ast
import copy
from collections.abc import Callable
from typing import Any

from stridex._transforms.rewriter.syntax import GENERATED, RUNTIME, SCOPES, FunctionAst, Names, is_rewritable, own_nodes

_COMBINERS = ("enumerate", "zip", "reversed", "product", "ndindex", "ndenumerate", "count", "repeat")
_CONSUMERS = ("sum", "any", "all", "list", "min", "max", "fromiter")
_SOURCE, _SINK, _ITEM = (f"{GENERATED}{name}" for name in ("source", "sink", "item"))
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


def statement(expression: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(expression), expression)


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


def lazy(expression: ast.expr, *names: str) -> ast.Lambda:
    return ast.copy_location(ast.Lambda(arguments(*names), expression), expression)


def can_be_lazy(*expressions: ast.expr) -> bool:
    """Whether they can move into a lambda. There `:=` would bind another name, and `yield` make a generator."""
    return not any(isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom) for node in own_nodes(expressions))


class Expressions(ast.NodeTransformer):
    def __init__(self, rebindable: Names, first: str | None, rewrite: Callable[..., FunctionAst]) -> None:
        self.rebindable = rebindable  # the names that a loop or a branch binds
        self.first = first  # the function's first parameter, for `super()`
        self.rewrite = rewrite
        self.own: Names = frozenset()  # the function's local variables

    def test(self, node: ast.expr) -> ast.expr:
        """Rewrite `node` as a condition, where only its truth value matters."""
        if isinstance(node, ast.BoolOp) and can_be_lazy(*node.values[1:]):
            return self._lazily(node, self.test)
        return hook("truth", node, self.visit(node))

    def _lazily(self, node: ast.BoolOp, visit: Callable[[ast.expr], ast.expr]) -> ast.expr:
        *firsts, result = map(visit, node.values)
        for first in reversed(firsts):
            result = hook("both" if isinstance(node.op, ast.And) else "either", node, first, lazy(result))
        return result

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return self._lazily(node, self.visit) if can_be_lazy(*node.values[1:]) else self.generic_visit(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return hook("negation", node, self.test(node.operand))
        if isinstance(node.operand, ast.Constant):
            return node
        return hook("unary", node, _name_of(node.op), self.visit(node.operand))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return hook("binary", node, _name_of(node.op), self.visit(node.left), self.visit(node.right))

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        if not can_be_lazy(node.body, node.orelse):
            return self.generic_visit(node)
        return hook("choose", node, self.test(node.test), lazy(self.visit(node.body)), lazy(self.visit(node.orelse)))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        waits = can_be_lazy(*node.comparators[1:])
        self.generic_visit(node)
        if len(node.ops) == 1:
            return _comparison(node, node.left, node.ops[0], node.comparators[0])
        if not waits:
            return node
        comparisons = [_comparison(node, load("a"), op, load("b")) for op in node.ops]
        tests = ast.Tuple([lazy(comparison, "a", "b") for comparison in comparisons], ast.Load())
        return hook("chain", node, tests, node.left, node.comparators[0], *map(lazy, node.comparators[1:]))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_rebindable = isinstance(node.ctx, ast.Load) and node.id in self.rebindable
        if not is_rebindable:
            return node
        value = hook("local", node, lazy(node), ast.Constant(node.id)) if node.id in self.own else node
        return hook("read", node, value, ast.Constant(node.id))

    def visit_Call(self, node: ast.Call, through: str = "written_call") -> ast.AST:
        name = node.func.id if isinstance(node.func, ast.Name) else None
        if name == "super" and not node.args and self.first:
            node.args = [load("__class__"), load(self.first)]
        if name in ("super", "globals", "breakpoint"):
            return self.generic_visit(node)
        if _takes_generator(node) and (parts := self._as_loop(node.args[0])):  # type: ignore[arg-type]
            rest, keywords = map(self.visit, node.args[1:]), list(map(self.visit, node.keywords))
            return hook("generated", node, self.visit(node.func), *parts, *rest, keywords=keywords)
        visit = self._text if through in ("statement", "error") else self.visit
        function, args = self.visit(node.func), list(map(visit, node.args))
        if len(args) == 1 and isinstance(args[0], ast.Starred):  # Python expands a lone `*args` after the keywords
            through, function, args = "spread", hook(through, node).func, [function, args[0].value]
        return hook(through, node, function, *args, keywords=list(map(self.visit, node.keywords)))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if not isinstance(node.value, ast.Call):
            return self.generic_visit(node)
        return ast.copy_location(ast.Expr(self.visit_Call(node.value, "statement")), node)  # type: ignore[arg-type]

    def _text(self, node: ast.expr) -> Any:
        """Rewrite an argument of a call that may be deferred, so that formatting it is deferred too."""
        match node:
            case ast.JoinedStr(parts):  # each field is formatted, or copied, before the next is computed
                return hook(
                    "text", node, ast.Constant("format"), ast.Constant("{}" * len(parts)), *map(self._text, parts)
                )
            case ast.FormattedValue():
                values: list[ast.expr] = []
                template = ast.Constant(_template(ast.JoinedStr([node]), values))
                return hook("text", node, ast.Constant("format"), template, *map(self.visit, values))
            case ast.BinOp(ast.Constant(str()) as template, ast.Mod(), value):
                return hook("text", node, ast.Constant("__mod__"), template, self.visit(value))
            case ast.BinOp(left, ast.Add(), right) if _is_text(left) or _is_text(right):
                return hook("text", node, ast.Constant("add"), self._text(left), self._text(right))
            case ast.Call(ast.Name("str"), [value], []) if not isinstance(value, ast.Starred):
                return hook("text", node, ast.Constant("format"), ast.Constant("{!s}"), self.visit(value))
            case ast.Call(ast.Attribute(ast.Constant(str()) as template, "format"), args, []):
                return hook("text", node, ast.Constant("format"), template, *map(self.visit, args))
        return self.visit(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        self.generic_visit(node)
        node.value = hook("formatted", node, node.value)
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        node.value = hook("consumed", node, node.value) if isinstance(node.ctx, ast.Load) else node.value
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        unpacks = len(node.targets) == 1 and isinstance(node.targets[0], ast.Tuple | ast.List)
        self.generic_visit(node)
        node.value = hook("consumed", node, node.value) if unpacks else node.value
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        if not isinstance(node.target, ast.Name):
            return self.generic_visit(node)
        old = self.visit(ast.copy_location(load(node.target.id), node))
        new = hook("in_place", node, _name_of(node.op), old, self.visit(node.value))
        return ast.copy_location(ast.Assign([node.target], new), node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        if node.exc is None:
            return [statement(hook("raising_again", node)), node]
        made: Any = self.visit_Call(node.exc, "error") if isinstance(node.exc, ast.Call) else self.visit(node.exc)
        error = hook("raised", node, made)
        return ast.copy_location(ast.Raise(error, node.cause and self.visit(node.cause)), node)

    def visit_Try(self, node: ast.Try | ast.TryStar) -> ast.AST:
        """A `try` whose body cannot become a function, so that its handlers cannot catch run-time errors."""
        classes = [copy.deepcopy(each.type) or load("BaseException") for each in node.handlers]
        classes += [load("BaseException")] if node.finalbody else []
        self.generic_visit(node)
        node.finalbody[:0] = [statement(hook("catching", node))] if node.finalbody else []
        kinds = lazy(ast.copy_location(ast.Tuple(classes, ast.Load()), node))
        node.body = [ast.copy_location(ast.With([ast.withitem(hook("unhandled", node, kinds))], node.body), node)]
        return node

    visit_TryStar = visit_Try

    def visit_Delete(self, node: ast.Delete) -> list[ast.stmt]:
        names = [each for each in node.targets if isinstance(each, ast.Name) and each.id in self.rebindable]
        reads = [statement(self.visit(ast.copy_location(load(each.id), node))) for each in names]
        self.generic_visit(node)
        return [*reads, node]

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        node.body.insert(0, statement(hook("catching", node)))
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = hook("consumed", node.iter, node.iter)
        return node

    def visit_withitem(self, node: ast.withitem) -> ast.AST:
        self.generic_visit(node)
        node.context_expr = hook("Managed", node.context_expr, node.context_expr)
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        """The names are read again, from where this trace keeps the module's globals."""
        module, result = ast.Constant("." * node.level + (node.module or "")), list[ast.stmt]([node])
        for each in node.names:
            name = each.asname or each.name
            package = lazy(ast.copy_location(ast.Constant(None), node))
            value = hook("imported", node, module, package, ast.Constant(each.name))
            result.append(ast.copy_location(ast.Assign([ast.Name(name, ast.Store())], value), node))
        return result

    def visit_ClassDef(self, node: ast.ClassDef) -> list[ast.stmt]:
        node.decorator_list = list(map(self.visit, node.decorator_list))
        node.body = _InClass(self.rebindable, None, self.rewrite).visit(ast.Module(node.body, [])).body
        return [node, statement(hook("fresh", node, load(node.name)))]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return self.visit(ast.copy_location(ast.Assign([node.target], node.value), node)) if node.value else node

    def iterable(self, node: ast.expr) -> Any:
        """Rewrite what a `for` runs over, intercepting `zip` and the like before they make iterators."""
        if not isinstance(node, ast.Call) or ast.unparse(node.func).rpartition(".")[2] not in _COMBINERS:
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
            return node
        name: ast.expr = ast.Constant(node.attr)
        if node.attr.startswith("__") and not node.attr.endswith("__"):  # which the compiler may mangle
            name = hook(
                "mangled", node, lazy(ast.copy_location(ast.Attribute(load("a"), node.attr, ast.Load()), node), "a")
            )
        return hook("attribute", node, node.value, name)

    def _fresh(self, node: ast.expr) -> ast.AST:
        self.generic_visit(node)
        return hook("fresh", node, node) if isinstance(getattr(node, "ctx", ast.Load()), ast.Load) else node

    visit_List = visit_Dict = visit_Set = visit_DictComp = visit_SetComp = visit_GeneratorExp = _fresh

    def visit_ListComp(self, node: ast.ListComp) -> ast.AST:
        return hook("listed", node, *parts) if (parts := self._as_loop(node)) else self._fresh(node)

    def _as_loop(self, node: ast.ListComp | ast.GeneratorExp) -> list[ast.expr]:
        """The arguments of `listed`; none if a closure could tell that each pass has variables of its own."""
        first, below = node.generators[0], list(ast.walk(node))[1:]
        consumed = [each.args[0] for each in below if isinstance(each, ast.Call) and _takes_generator(each)]
        has_closure = any(isinstance(x, (*SCOPES, ast.GeneratorExp)) and x not in consumed for x in below)
        if has_closure or not can_be_lazy(node) or any(each.is_async for each in node.generators):
            return []
        source, first.iter = hook("iterated_over", first.iter, self.iterable(first.iter)), load(_SOURCE)
        native = lazy(self._fresh(copy.deepcopy(ast.fix_missing_locations(node))), _SOURCE)  # type: ignore[arg-type]

        def sink(method: str, *args: ast.expr) -> ast.expr:
            return ast.copy_location(ast.Call(ast.Attribute(load(_SINK), method, ast.Load()), list(args), []), node)

        body = sink("take", self.visit(node.elt))
        for each in reversed(node.generators):
            for condition in reversed(each.ifs):
                body = sink("when", self.test(condition), lazy(body))
            binding = ast.comprehension(self.visit(each.target), ast.Tuple([load(_ITEM)], ast.Load()), [], 0)
            items = each.iter if each is first else hook("iterated_over", each.iter, self.iterable(each.iter))
            body = sink("each", items, lazy(ast.copy_location(ast.ListComp(body, [binding]), node), _ITEM))
        is_simple = len(node.generators) == 1 and not first.ifs
        return [source, ast.Constant(is_simple), lazy(body, _SOURCE, _SINK), native]

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.generic_visit(node)
        node.iter = hook("consumed", node.iter, node.iter)
        return node

    def visit_Lambda(self, node: FunctionAst) -> ast.AST:
        given = node.args
        given.defaults = list(map(self.visit, given.defaults))
        given.kw_defaults = [each and self.visit(each) for each in given.kw_defaults]
        if isinstance(node, ast.FunctionDef):
            node.decorator_list = list(map(self.visit, node.decorator_list))
        return self.rewrite(node, self.rebindable) if is_rewritable(node) else node

    visit_FunctionDef = visit_Lambda

    def _untouched(self, node: ast.AST) -> ast.AST:
        return node

    visit_AsyncFunctionDef = visit_MatchValue = visit_MatchMapping = visit_MatchClass = _untouched


class _InClass(Expressions):
    """A class's body. A lambda there would not see its names, so nothing is made lazy. Annotations are kept."""

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        node.value = node.value and self.visit(node.value)
        return node

    def _at_once(self, node: Any) -> Any:
        return self.generic_visit(node)

    visit_BoolOp = visit_IfExp = visit_Compare = visit_UnaryOp = visit_Try = visit_TryStar = _at_once

    def _as_loop(self, node: ast.ListComp | ast.GeneratorExp) -> list[ast.expr]:
        return []


def _takes_generator(node: ast.Call) -> bool:
    is_consumer = getattr(node.func, "id", getattr(node.func, "attr", "")) in _CONSUMERS
    return is_consumer and bool(node.args) and isinstance(node.args[0], ast.GeneratorExp)


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.Constant(str()) | ast.JoinedStr() | ast.Call(ast.Name("str")):
            return True
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add) and _is_text(node.left)


def _name_of(operator: ast.AST) -> ast.Constant:
    return ast.Constant(_OPERATORS[type(operator)])


def _comparison(at: ast.AST, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
    if type(operator) in _OPERATORS:
        return hook("binary", at, _name_of(operator), left, right)
    found = hook("identical" if isinstance(operator, ast.Is | ast.IsNot) else "contains", at, left, right)
    return found if isinstance(operator, ast.Is | ast.In) else hook("negation", at, found)


def _template(node: ast.JoinedStr, values: list[ast.expr]) -> str:
    """An f-string for `str.format`. Its expressions go to `values`."""
    parts = []
    for part in node.values:
        if isinstance(part, ast.FormattedValue):
            values.append(part.value)
            field = str(len(values) - 1) + (f"!{chr(part.conversion)}" if part.conversion >= 0 else "")
            spec = _template(part.format_spec, values) if isinstance(part.format_spec, ast.JoinedStr) else ""
            parts.append(f"{{{field}:{spec}}}")
        elif isinstance(part, ast.Constant):
            parts.append(str(part.value).replace("{", "{{").replace("}", "}}"))
    return "".join(parts)
