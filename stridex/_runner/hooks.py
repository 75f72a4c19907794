"""The user's code with a hook at each place where compiled code could take over, and otherwise as it was written.

    for i in steps:             held = site.hold(steps) if site.holds else steps
        u += laplacian(u)       for i in held:
                                    if site.due:
                                        match site.enter(held, None):
                                            case CONTINUE: continue
                                            case BREAK: break
                                    u += laplacian(u)

A hook that is not due costs one load and one jump. Sites are constants of the code, and write to the frame itself, so
no variable moves and no global is added. There is one for each loop and each function, and for each run of plain
statements between those that Python is likely to have to run.
"""

import ast
import copy
import functools
import gc
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType
from typing import Any

from stridex._core.user_code import Watched, unwatched
from stridex._runner import survey
from stridex._runner.quiet import quietly
from stridex._runner.sites import Site
from stridex._runner.spans import Jump, Kind, Scope, Span
from stridex._runner.watcher import Watcher

READS_BYTECODE = "numba"  # so functions keep their own once it is imported

_PLACEHOLDER = "a hook of stridex's, number "
_LEAST_FOR_FUNCTION, _LEAST_FOR_RUN = 4, 6  # operations
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_TEMPLATES = {
    Kind.FOR: f"""
held = SOURCE
if site.holds: held = site.hold(held)
try:
    for TARGET in held:
        if site.due:
            match site.enter(held, CELLS):
                case {Jump.CONTINUE.value}: continue
                case {Jump.BREAK.value}: break
        BODY
finally:
    held = None
""",
    Kind.WHILE: """
site.is_new = True
while SOURCE:
    if site.due and site.enter(None, CELLS): break
    BODY
""",
    Kind.TAIL: """
if site.due and (held := site.enter(None, CELLS)): return held[0]
BODY
""",
    Kind.RUN: """
if not (site.due and site.enter(None, CELLS)): BODY
""",
}


def watched_code(source: str | bytes, file: str, watcher: Watcher) -> CodeType:
    def compile_tree(tree: ast.Module) -> CodeType:
        return compile(tree, file, "exec", dont_inherit=True)

    tree: Any = compile(source, file, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    return with_hooks(tree, compile_tree(tree), compile_tree, watcher, is_interactive=bool(sys.flags.inspect))


def with_hooks(
    tree: ast.Module,
    original: CodeType,
    compile_tree: Callable[[ast.Module], CodeType],
    watcher: Watcher,
    *,
    is_interactive: bool,
) -> CodeType:
    codes = list(_codes_in(original))
    hooker = _Hooker(codes, watcher, survey.Survey(tree))
    scope = hooker.scope_of(tree, original, is_interactive=is_interactive)
    body = hooker.statements(tree.body, scope, is_repeated=False)
    if not hooker.constants:
        return original
    try:
        with quietly():  # the original has had its warnings
            return hooker.finished(compile_tree(ast.Module(body, [])), original)
    except (SyntaxError, RecursionError):  # the hooks have taken it past a limit on nesting
        return original


def restore_functions() -> None:
    for each in gc.get_objects():
        if type(each) is FunctionType:
            _restore(each)


def _restore(function: FunctionType) -> None:
    if (original := unwatched(function.__code__)) is not function.__code__:
        function.__code__ = original


def _defined(function: FunctionType) -> FunctionType:
    if READS_BYTECODE in sys.modules:
        _restore(function)
    return function


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _codes_in(inner)


class _Hooker:
    """It changes no node that it is given, since the sites keep those."""

    def __init__(self, codes: Sequence[CodeType], watcher: Watcher, surveyed: survey.Survey) -> None:
        self.codes = {(code.co_name, code.co_firstlineno): code for code in codes}
        self.watcher, self.survey = watcher, surveyed
        self.constants: dict[str, object] = {}
        self.sites: dict[int, list[Site]] = {}  # by the id of the original code, outermost first

    def scope_of(self, node: Any, code: CodeType, *, is_interactive: bool = False) -> Scope | None:
        """`None` for a function that looks at its own variables."""
        is_module = isinstance(node, ast.Module)
        return Scope(node, code, is_interactive) if is_module or survey.SEE_FRAME.isdisjoint(code.co_names) else None

    def statements(
        self, nodes: Sequence[ast.stmt], scope: Scope | None, *, is_repeated: bool, is_tried: bool = False
    ) -> list[ast.stmt]:
        """They are `is_tried` if a site around them covers just these."""
        if scope is None or not is_repeated:
            return [made for node in nodes for made in self._statement(node, scope, is_repeated=False)]
        result: list[ast.stmt] = []
        ending = scope.node.body[-1]
        for is_plain, group in itertools.groupby(nodes, lambda node: self.survey.is_plain(node, node is ending)):
            run = list(group)
            is_whole = (is_tried and len(run) == len(nodes)) or (len(run) == 1 and isinstance(run[0], survey.LOOPS))
            if is_plain and not is_whole and self.survey.weight(run) >= _LEAST_FOR_RUN:
                kind = Kind.TAIL if isinstance(run[-1], ast.Return) else Kind.RUN
                result += self._hooked(
                    kind, run, scope, functools.partial(self.statements, run, scope, is_repeated=False)
                )
            else:
                result += [made for node in run for made in self._statement(node, scope, is_repeated=not is_plain)]
        return result

    def _statement(self, node: Any, scope: Scope | None, *, is_repeated: bool) -> list[ast.stmt]:
        if isinstance(node, _FUNCTIONS):
            return [self._function(node)]
        if isinstance(node, survey.LOOPS) and scope is not None:
            return self._loop(node, scope)
        return [self._within(node, None if isinstance(node, ast.ClassDef) else scope, is_repeated=is_repeated)]

    def _within(self, node: Any, scope: Scope | None, *, is_repeated: bool) -> Any:
        if not hasattr(node, "body") and not isinstance(node, ast.Match):
            return node
        node = copy.copy(node)
        for field in filter(vars(node).get, ("body", "orelse", "finalbody")):
            setattr(node, field, self.statements(getattr(node, field), scope, is_repeated=is_repeated))
        for field in filter(vars(node).get, ("handlers", "cases")):
            setattr(node, field, [self._within(each, scope, is_repeated=is_repeated) for each in getattr(node, field)])
        return node

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.stmt:
        code = self.codes.get((node.name, min(each.lineno for each in (node, *node.decorator_list))))
        scope, count = code and self.scope_of(node, code), len(self.constants)
        start = int(ast.get_docstring(node, clean=False) is not None)
        body, made = node.body[start:], copy.copy(node)
        is_tried = scope is not None and not scope.is_generator and self.survey.weight(body) >= _LEAST_FOR_FUNCTION
        inside = functools.partial(self.statements, body, scope, is_repeated=True, is_tried=is_tried)
        made.body = node.body[:start] + (
            self._hooked(Kind.TAIL, body, scope, inside) if scope and is_tried else inside()
        )
        if len(self.constants) > count:
            decorator = ast.Attribute(self._constant(_defined), "__call__", ast.Load())
            made.decorator_list = [*node.decorator_list, _located(decorator, node)]
        return made

    def _loop(self, node: ast.For | ast.While, scope: Scope) -> list[ast.stmt]:
        if not self.survey.may_roll(node):
            return [self._within(node, scope, is_repeated=not survey.is_short(node) or not self.survey.is_plain(node))]
        is_tried = isinstance(node, ast.While) or survey.is_over_range(node)
        inside = functools.partial(self.statements, node.body, scope, is_repeated=True, is_tried=is_tried)
        made: Any = self._hooked(Kind.FOR if isinstance(node, ast.For) else Kind.WHILE, [node], scope, inside)
        loop = made[-1].body[0] if isinstance(node, ast.For) else made[-1]
        ast.copy_location(loop, node).orelse = self.statements(node.orelse, scope, is_repeated=False)
        if isinstance(node, ast.For):
            ast.copy_location(loop.iter, node.iter)
        return made  # type: ignore[no-any-return]

    def _hooked(
        self, kind: Kind, nodes: Sequence[ast.stmt], scope: Scope, inside: Callable[[], list[ast.stmt]]
    ) -> list[ast.stmt]:
        site, first = Site(Span(kind, nodes, scope), self.watcher), nodes[0]
        self.sites.setdefault(id(scope.code), []).append(site)
        constant, name = self._constant(site), f".held{len(self.constants)}"
        body, cells = inside(), self._cells(nodes, scope)

        def filled(part: Any) -> Any:
            match part:
                case [*_, ast.Expr(ast.Name("BODY"))]:
                    return [*map(filled, part[:-1]), *body]
                case list():
                    return list(map(filled, part))
                case ast.Name("SOURCE" | "TARGET" as role):
                    return getattr(first, "target" if role == "TARGET" else "iter" if kind is Kind.FOR else "test")
                case ast.Name("CELLS"):
                    return cells
                case ast.Name("site"):
                    return _located(copy.copy(constant), first)
                case ast.Name("held", use):  # a module runs once, and a new global would show
                    held = ast.Attribute(copy.copy(constant), "held", use) if scope.is_module else ast.Name(name, use)
                    return _located(held, first)
                case ast.AST() if not isinstance(part, ast.expr_context | ast.boolop | ast.unaryop):
                    return _at(type(part)(**{field: filled(value) for field, value in ast.iter_fields(part)}), first)
            return part

        return filled(_template(kind))  # type: ignore[no-any-return]

    @staticmethod
    def _cells(nodes: Sequence[ast.stmt], scope: Scope) -> Any:
        """A closure over the variables that the `nodes` share with other functions."""
        names = {*scope.code.co_cellvars, *scope.code.co_freevars} if not scope.is_module else set()
        used = names and names & {"__class__", *survey.names_in(nodes)}
        return _located(
            ast.parse(f"lambda: ({', '.join(sorted(used))},)" if used else "None", mode="eval").body, nodes[0]
        )

    def _constant(self, value: object) -> ast.Constant:
        self.constants[name := f"{_PLACEHOLDER}{len(self.constants)}"] = value
        return ast.Constant(name)

    def finished(self, code: CodeType, original: CodeType | None) -> CodeType:
        """`code` with the hooks in place of their placeholders."""
        constants = [
            self.finished(each, self.codes.get((each.co_name, each.co_firstlineno)))
            if inspect.iscode(each)
            else self.constants.get(each, each)
            if type(each) is str
            else each
            for each in code.co_consts
        ]
        if original is None or all(new is old for new, old in zip(constants, code.co_consts, strict=True)):
            return code
        return code.replace(co_consts=(*constants, Watched(original, tuple(self.sites.get(id(original), ())))))


@functools.cache
def _template(kind: Kind) -> list[ast.stmt]:
    return ast.parse(_TEMPLATES[kind]).body


def _at(node: Any, statement: ast.stmt) -> Any:
    node.lineno = node.end_lineno = statement.lineno
    node.col_offset = node.end_col_offset = -1  # unknown, so that a traceback points at no part of the line
    return node


def _located(node: Any, statement: ast.stmt) -> Any:
    for each in ast.walk(node):
        if isinstance(each, ast.expr):
            _at(each, statement)
    return node
