"""A function's code with a hook at each loop and call, and otherwise as it was written.

    for i in range(n):          def region():
        total += x[i]               nonlocal total
                                    for i in range(n):
                                        total += x[i]
                                if (start := site.enter(region)) is not None:
                                    for i in range(n):
                                        total += x[i]
                                    site.leave(start)

Python never runs `region`. It is there to be compiled, with the function's variables as hidden arguments. The hooks
are constants of the code, so the function keeps its globals and its closure.
"""

import ast
import builtins
import copy
import inspect
from collections.abc import Callable, Collection, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from stridex._transforms.packages import is_users
from stridex._transforms.places import nested_code
from stridex._transforms.rewriter import source, syntax
from stridex._transforms.rewriter.context import Line
from stridex._transforms.rewriter.expressions import load
from stridex._transforms.rewriter.syntax import LOOPS, Exits, FunctionAst, Names
from stridex._transforms.rewriter.transformer import WithoutDeclarations

_HOOK = "stridex's hook"
_VALUE, _RETURNED = "the value that is returned", "whether it has returned"
_VALUES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare)
_AROUND_A_LOOP = """
start = 0.0
if site.is_open:
    returned = False
    def region(): pass
    start = site.enter(region)
if start is not None:
    try: pass
    finally:
        if start: site.leave(start)
elif returned:
    return value
"""


class Hooks(NamedTuple):
    site_for: Callable[[Line], object]  # of a loop
    callee: Callable[[Any], Any]  # what to call in place of a function
    seen: Callable[[Any], Any] | None = None  # what to use in place of each value on the `lines`
    lines: Collection[int] = ()


def with_hooks(function: FunctionType, package: str, hooks: Hooks) -> CodeType | None:
    """`None` if it has no source, or nothing to hook."""
    code = function.__code__
    if source.is_rewritten(code) or (node := source.tree_of(code, function.__globals__)) is None:
        return None
    outliner = _Outliner(function, node, package, hooks)
    if isinstance(node, ast.Lambda):
        node.body = outliner.visit(node.body)
    else:
        outliner.mark_loops()
        node.body = outliner.visit(ast.Module(node.body, [])).body
    return outliner.finished(made := source.compiled(node, code), made.co_qualname) if outliner.constants else None


def has_loop(code: CodeType, names: dict[str, Any]) -> bool:
    node = source.tree_of(code, names)
    return node is not None and any(isinstance(each, (*LOOPS, ast.comprehension)) for each in ast.walk(node))


class _Outliner(ast.NodeTransformer):
    def __init__(self, function: FunctionType, node: FunctionAst, package: str, hooks: Hooks) -> None:
        self.function, self.node, self.package, self.hooks = function, node, package, hooks
        nodes = list(syntax.own_nodes(syntax.body_of(node)))
        self.globals, self.nonlocals = syntax.declared(nodes, ast.Global), syntax.declared(nodes, ast.Nonlocal)
        self.variables = {name for each in nested_code(function.__code__) for name in _variables_of(each)}
        self.stored: set[ast.AST] = set()
        self.constants: dict[str, object] = {}
        self.outlasting: dict[ast.AST, Names] = {}  # for each loop, the names whose values it does not keep to itself
        self.regions: dict[str, ast.FunctionDef] = {}

    def mark_loops(self) -> None:
        assert isinstance(self.node, ast.FunctionDef)
        if self.function.__code__.co_flags & inspect.CO_GENERATOR:
            return
        body = self.node.body
        for node, live, exits in syntax.live_after(body, frozenset(), Exits(syntax.captured(body) | self.nonlocals)):
            if isinstance(node, LOOPS) and syntax.jumps(node.orelse) <= {ast.Return}:
                self.outlasting[node] = syntax.live_at_head(node, live, exits) | live | exits.always

    def _constant(self, value: object) -> ast.expr:
        name = next((name for name, each in self.constants.items() if each is value), f"{_HOOK} {len(self.constants)}")
        self.constants[name] = value
        return ast.Constant(name)

    def _through(self, hook: Callable[[Any], Any], node: ast.expr) -> Any:
        function = ast.Attribute(self._constant(hook), "__call__", ast.Load())  # Python warns of calling a constant
        return _located(ast.Call(function, [], []), node, args=[node])

    def visit_For(self, node: ast.For | ast.While) -> Any:
        if node not in self.outlasting:
            return self.generic_visit(node)
        region, site = self._region(node), self.hooks.site_for(Line(self.function.__code__.co_filename, node.lineno))
        names = {"start": f"{region.name} start", "region": region.name, "returned": _RETURNED, "value": _VALUE}
        around: Any = _located(_Renamer(names, self._constant(site)).visit(ast.parse(_AROUND_A_LOOP)), node)
        start, opening, running = around.body
        opening.body[1] = region
        running.body[0].body = [self.generic_visit(node)]
        if ast.Return in syntax.jumps([node]):
            opening.body.insert(0, _located(ast.AnnAssign(ast.Name(_VALUE, ast.Store()), load("_"), None, 1), node))
        else:
            running.orelse = []
        return [start, opening, running]

    visit_While = visit_For

    def _region(self, loop: ast.For | ast.While) -> ast.FunctionDef:
        body = _Returns().visit(WithoutDeclarations().visit(ast.Module([copy.deepcopy(loop)], []))).body
        shared = syntax.bound_by(body) & (self.outlasting[loop] | {_VALUE, _RETURNED}) - self.globals
        kinds = ((ast.Global, self.globals), (ast.Nonlocal, shared))
        region: Any = _located(ast.parse("def region(): pass").body[0], loop)
        region.name = f"{_HOOK}'s region {len(self.regions)}"
        region.body = [*(ast.copy_location(kind(sorted(names)), loop) for kind, names in kinds if names), *body]
        self.regions[region.name] = copy.deepcopy(region)
        return region  # type: ignore[no-any-return]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        is_hooked = not self._is_librarys(node.func)
        self.generic_visit(node)
        node.func = self._through(self.hooks.callee, node.func) if is_hooked else node.func
        return node

    def _is_librarys(self, node: ast.expr) -> bool:
        """Whether it names a library's function now. If it is rebound later, only a chance to compile is lost."""
        while isinstance(node, ast.Attribute):
            node = node.value
        if not isinstance(node, ast.Name) or node.id in self.variables:
            return False
        found: Any = self.function.__globals__.get(node.id, vars(builtins).get(node.id))
        is_named = type(found) in (ModuleType, FunctionType, type(len), type)
        return is_named and not is_users(found, self.package)

    def visit(self, node: Any) -> Any:
        seen, is_value = self.hooks.seen, isinstance(node, _VALUES) and node not in self.stored
        if isinstance(node, (*syntax.SCOPES, ast.pattern)) and (seen is None or isinstance(node, ast.pattern)):
            return node
        self.stored.update(_only_stored(node))
        if isinstance(node, ast.stmt):
            inner = [each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.stmt | ast.excepthandler)]
            last = max([getattr(x, "end_lineno", 0) for each in inner for x in ast.walk(each)], default=0)
            self.is_watched = any(node.lineno <= line <= last for line in self.hooks.lines)
        is_watched = is_value and self.is_watched and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        result = super().visit(node)
        return self._through(seen, result) if seen and is_watched and getattr(node, "id", "") != "super" else result

    is_watched = True  # as in a lambda, which has no statement

    def finished(self, code: CodeType, prefix: str) -> CodeType:
        """`code` with its hooks, and with the names that the original has."""
        original, region = self.function.__code__, self.regions.get(code.co_name)
        constants = [
            self.finished(each, prefix)
            if inspect.iscode(each)
            else self.constants.get(each, each)
            if type(each) is str
            else each
            for each in code.co_consts
        ]
        name = original.co_name if region or code.co_qualname == prefix else code.co_name
        qualname = original.co_qualname + code.co_qualname.removeprefix(prefix)
        made = code.replace(co_name=name, co_qualname=qualname, co_consts=tuple(constants))
        if region is not None:
            source.GENERATED_TREES[made] = region
        return made


def _only_stored(node: ast.AST) -> Sequence[ast.AST]:
    """Those of its operands that it does not use. A proxy for one would outlive the statement."""
    match node:
        case ast.List(items) | ast.Tuple(items) | ast.Dict(_, items):
            return items
        case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript()], value) | ast.Return(ast.expr() as value):
            return [value]
        case ast.Compare(left, [ast.Is() | ast.IsNot()], [right]):
            return [left, right]
    return ()


def _variables_of(code: CodeType) -> tuple[str, ...]:
    return *code.co_varnames, *code.co_cellvars, *code.co_freevars


def _located(node: Any, at: ast.AST, **fields: object) -> Any:
    """`node` with all that is in it on the first line of `at`, and then with these `fields`."""
    for each in ast.walk(node):
        each.lineno = each.end_lineno = at.lineno  # type: ignore[attr-defined]
        each.col_offset = each.end_col_offset = at.col_offset  # type: ignore[attr-defined]
    vars(node).update(fields)
    return node


class _Renamer(ast.NodeTransformer):
    def __init__(self, names: dict[str, str], site: ast.expr) -> None:
        self.names, self.site = names, site

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.site if node.id == "site" else ast.Name(self.names[node.id], node.ctx)


class _Returns(ast.NodeTransformer):
    """A region gives `None` on every path. What the function returns from inside it is left in a variable."""

    def visit_Return(self, node: ast.Return) -> list[ast.stmt]:
        pairs = ((_VALUE, node.value or ast.Constant(None)), (_RETURNED, ast.Constant(True)))
        assignments = [ast.Assign([ast.Name(name, ast.Store())], value) for name, value in pairs]
        return [ast.copy_location(each, node) for each in (*assignments, ast.Return(None))]

    def visit(self, node: Any) -> Any:
        return node if isinstance(node, syntax.SCOPES) else super().visit(node)
