"""A region of the user's code as a function of its own, for the engine to compile.

    for i in range(n):          def region(numbers, u, t):
        d = laplacian(u)            for done in range(int(numbers[0])):
        u = u + d                       i = int(numbers[1]) + done
        t += dt                         ...
                                    return done, False, u, t

It takes the variables that it reads, and gives those that are read later. Python runs the last pass of a long loop,
so a variable that each pass binds anew, such as `d`, need not leave the compiled code.
"""

import ast
import builtins
import copy
import gc
import inspect
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from stridex._core.errors import TraceError
from stridex._runner import histories, passes, survey
from stridex._runner.spans import Kind, Span
from stridex._transforms.arguments import is_table_of_ints
from stridex._transforms.packages import is_users
from stridex._transforms.places import global_names, sees_all_globals
from stridex._transforms.rewriter import library, side_exits, source, syntax
from stridex._transforms.rewriter.expressions import arguments, load
from stridex._transforms.rewriter.syntax import Exits, Names
from stridex._transforms.rewriter.transformer import WithoutDeclarations

LAST_PASS = "ends the loop"
HELPERS = {
    f".{each.__name__}": each
    for each in (side_exits.leave, side_exits.begin_passes, side_exits.note_passes, int, len, range)
}

_NUMBERS, _DONE, _ENDED = ".numbers", ".done", ".ended"
_SEE_GLOBALS = survey.SEE_FRAME | {"globals"}
_JOINING = (np.append, np.concatenate, np.hstack, np.vstack, np.column_stack)
_NONE: Names = frozenset()


class Outline(NamedTuple):
    code: CodeType
    form: passes.Form | None
    arguments: tuple[str, ...]  # they follow the numbers and sequences of a loop's passes
    results: tuple[str, ...]  # they follow the last pass's number, and whether that has ended the loop
    loaded: Names  # free variables whose cells are made for each launch, with the frame's values
    stored: Names  # those whose cells go back to the frame, if they are bound
    own: Names  # all that it binds apart from the frame
    histories: Sequence[histories.History]


def outline(
    span: Span,
    values: Mapping[str, Any],
    cells: Collection[str],
    home: dict[str, Any],
    left: passes.Passes | None,
    *,
    leaves_last: bool,
) -> Outline:
    """`values` has what its names stand for now. Other functions share its `cells`, and its globals are in `home`."""
    scope, own = span.scope, _variables(span, home) - frozenset(cells)
    if any(name.startswith("__") and not name.endswith("__") for name in survey.names_in(span.nodes)):
        raise TraceError("it has a variable with a private name")
    body, ending = _Pruner(span, values, left, leaves_last=leaves_last).body()
    needed = _needed_after(span, own, leaves_last=leaves_last)
    kept = histories.collected(body, own & needed, own, values) if span.is_loop else []
    body += ending
    bound = syntax.bound_by(body)
    results = (bound & own & needed).difference(each.state for each in kept)
    read = syntax.live_before(body, _NONE, Exits(_NONE)) & own
    uncertain = syntax.live_before(body, results, Exits(_NONE, results, results)) & results
    constant = {name for name in read - bound if name in values and _is_constant(name, values[name], span, leaves_last)}
    given = sorted(name for name in read - constant if name in values)
    loaded = read.difference(given) - (_NONE if not scope.is_module else read - bound)  # a module's stay its globals
    stored = results & (loaded | (uncertain - read))
    returned = [*sorted(results - stored), *(each.name for each in kept)]

    result = ast.Tuple([load(name) for name in (*[_DONE, _ENDED] * span.is_loop, *returned)], ast.Load())
    first = [_NUMBERS, *(f".sequence{n}" for n in _sequences(left))] * span.is_loop
    declared = syntax.declared(syntax.own_nodes(scope.node.body), ast.Global)
    outer = bound - own - {_DONE} if scope.is_module else bound & declared
    free = {*cells, *loaded, *stored}
    kinds = (ast.Global, outer), (ast.Nonlocal, bound & free)
    function: Any = ast.parse("def region(): pass").body[0]
    function.args = arguments(*first, *given)
    function.body = [
        *(kind(sorted(names)) for kind, names in kinds if names),
        *(_announced(name) for name in sorted(_appended_to(body) - bound) if type(values.get(name)) is list),
        *(_assign(each.name, ast.List([], ast.Load())) for each in kept),
        *(_rolled(body, left) if span.is_loop else body),
        *[ast.Return(result)] * (span.kind is not Kind.TAIL),
    ]
    code = _compiled(ast.copy_location(function, span.nodes[0]), scope.code, sorted({*free, *HELPERS}))
    return Outline(
        code, left and left.form, tuple(given), tuple(returned), frozenset(loaded), stored, bound & own, kept
    )


def _variables(span: Span, home: dict[str, Any]) -> Names:
    """Those that may become the region's own."""
    node = span.scope.node
    if not span.scope.is_module:
        nodes = list(syntax.own_nodes(node.body))
        outer = syntax.declared(nodes, ast.Global) | syntax.declared(nodes, ast.Nonlocal)
        return (syntax.parameters(node) | syntax.bound_by(node.body)) - outer
    mentioned = frozenset(survey.names_in(span.nodes))
    if mentioned & _SEE_GLOBALS:
        raise TraceError("it looks at its variables by their names")
    functions = [each.__code__ for each in gc.get_referrers(home) if type(each) is FunctionType]
    functions = [code for code in functions if code.co_flags & inspect.CO_OPTIMIZED]  # the module runs as one too
    codes = [*functions, *filter(inspect.iscode, span.scope.code.co_consts)]
    earlier = [each for each in node.body if each.lineno <= span.lines[-1]]
    is_open = survey.names_in(earlier) & _SEE_GLOBALS or any(map(sees_all_globals, codes))
    return _NONE if is_open else mentioned.difference(*[global_names(code, home) for code in codes])


def _needed_after(span: Span, own: Names, *, leaves_last: bool) -> Names:
    """The variables whose values may matter once compiled code has run."""
    scope, last = span.scope, span.nodes[-1]
    if scope.is_interactive or (scope.is_module and not span.is_loop):
        return own
    if span.kind is Kind.TAIL:
        return _NONE
    every = syntax.live_after(
        scope.node.body, own if scope.is_module else _NONE, Exits(_named_in_text(scope.node.body))
    )
    live, exits = next((live, exits) for node, live, exits in every if node is last)
    if not span.is_loop:  # no last pass of Python's will bind those that are dead, and a debugger may look
        unbound = syntax.live_before(span.nodes, own, Exits(_NONE)) if _is_in_loop(span) else own
        return live | exits.always | (own - unbound)
    head = syntax.live_at_head(last, live, exits)
    in_pass = syntax.live_before(last.body, head, Exits(exits.always, live, head))
    if span.kind is Kind.FOR:
        in_pass = (in_pass - syntax.bound_by([last.target])) | syntax.read_by(last.target) | exits.always
    return in_pass if leaves_last else in_pass | head | live


def _loops_of_scope(span: Span) -> list[ast.For | ast.While]:
    return [node for node in syntax.own_nodes(span.scope.node.body) if isinstance(node, syntax.LOOPS)]


def _is_in_loop(span: Span) -> bool:
    return any(node is not span.nodes[0] and span.nodes[0] in ast.walk(node) for node in _loops_of_scope(span))


def _named_in_text(statements: Sequence[ast.stmt]) -> Names:
    """A library may find a variable by its name, as `numexpr.evaluate("a + b")` does."""
    nodes = list(syntax.own_nodes(statements))
    apart = {node.value for node in nodes if isinstance(node, ast.Expr)}  # docstrings
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in apart]
    return frozenset(word for text in texts if isinstance(text, str) for word in re.findall(r"\w+", text))


def _is_constant(name: str, value: Any, span: Span, is_long: bool) -> bool:
    """Whether to compile for its value, until that is seen to vary. Ints make shapes and slices.

    A long loop repays a second compilation, so it takes floats too: then what follows from them is known as well.
    """
    items = value if type(value) in (tuple, list) else [value]
    is_small = type(value) is np.ndarray and is_table_of_ints(value)
    if not (is_small or (items and all(isinstance(each, (int, np.integer, *[float] * is_long)) for each in items))):
        return False
    is_parameter = not span.scope.is_module and name in syntax.parameters(span.scope.node)
    return name not in syntax.bound_by(_loops_of_scope(span)) and (is_long or not is_parameter)


def _appended_to(body: list[ast.stmt]) -> Names:
    methods = [node for node in syntax.own_nodes(body) if isinstance(node, ast.Attribute) and node.attr == "append"]
    return frozenset(node.value.id for node in methods if isinstance(node.value, ast.Name))


def _announced(name: str) -> ast.stmt:
    """A trace starts again when it first finds a list appended to, so let that be at its start."""
    return ast.Expr(ast.Call(ast.Attribute(load(name), "extend", ast.Load()), [ast.Tuple([], ast.Load())], []))


def _rolled(body: list[ast.stmt], left: passes.Passes | None) -> list[ast.stmt]:
    def number(place: int) -> ast.expr:
        return _call(".int", ast.Subscript(load(_NUMBERS), ast.Constant(place), ast.Load()))

    may_end = ast.Break in syntax.jumps(body)
    loop = ast.For(ast.Name(_DONE, ast.Store()), _call(".range", number(0)), body, [])
    loop.orelse = [_assign(_ENDED, ast.Constant(False))] * may_end
    return [
        *(_assign(f".number{place}", number(place + 1)) for place in range(len(left.numbers) if left else 0)),
        *(_assign(f".length{n}", _call(".len", load(f".sequence{n}"))) for n in _sequences(left)),
        _assign(_DONE, ast.Constant(0)),
        _assign(_ENDED, ast.Constant(may_end)),
        ast.Expr(_call(".begin_passes")),
        loop,
        ast.Expr(_call(".note_passes", load(_DONE))),
    ]


def _item_of(form: passes.Form, numbers: Iterator[str], sequences: Iterator[str]) -> ast.expr:
    """The expression for the item of the present pass, given names for the parts of the `Passes`."""
    if isinstance(form, tuple):
        return ast.Tuple([_item_of(part, numbers, sequences) for part in form], ast.Load())
    start = load(next(numbers))
    distance = ast.BinOp(load(_DONE), ast.Mult(), load(next(numbers))) if form == passes.STEPS else load(_DONE)
    place = ast.BinOp(start, ast.Sub() if form == -1 else ast.Add(), distance)
    return ast.Subscript(load(next(sequences)), place, ast.Load()) if form == passes.ITEMS else place


def _sequences(left: passes.Passes | None) -> range:
    return range(len(left.sequences) if left else 0)


def _call(name: str, *operands: ast.expr) -> ast.expr:
    return ast.Call(load(name), list(operands), [])


def _assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _compiled(function: ast.FunctionDef, like: CodeType, free: Sequence[str]) -> CodeType:
    ast.fix_missing_locations(function)
    model = (lambda: None).__code__.replace(
        co_filename=like.co_filename, co_qualname=like.co_qualname, co_freevars=tuple(free)
    )
    code = source.compiled(copy.deepcopy(function), model).replace(co_name=like.co_name, co_qualname=like.co_qualname)
    source.GENERATED_TREES[code] = function
    return code


class _Pruner(ast.NodeTransformer):
    """Makes a side exit of what can only be done in the frame itself, and of a branch that is sure to be one.

    The engine would find the latter too, but then the variables that only that branch uses would be arguments.
    """

    def __init__(self, span: Span, values: Mapping[str, Any], left: passes.Passes | None, *, leaves_last: bool) -> None:
        self.span, self.values, self.left, self.leaves_last = span, values, left, leaves_last
        self.depth = 0  # of loops inside the region's own

    def body(self) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """The statements of a block or of one pass, and those that end a pass."""
        nodes = WithoutDeclarations().visit(ast.Module(copy.deepcopy(list(self.span.nodes)), [])).body
        if self.span.is_loop:
            loop, nodes = nodes[0], nodes[0].body
        if self.left is not None:
            numbers, sequences = (map(f".{name}{{}}".format, itertools.count()) for name in ("number", "sequence"))
            item = ast.Assign([loop.target], _item_of(self.left.form, numbers, sequences))
            nodes.insert(0, ast.copy_location(item, loop.target))
        return self._visit_all(nodes), self._ending()

    def _visit_all(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        return self.generic_visit(ast.Module(nodes, [])).body  # type: ignore[attr-defined, no-any-return]

    def _ending(self) -> list[ast.stmt]:
        """Of a `while`, its test: Python has made that before the first pass, and will not after the last."""
        if self.span.kind is not Kind.WHILE:
            changed = _exit("changes the length of the list that it runs over", self.span.nodes[0])
            lengths = [(_call(".len", load(f".sequence{n}")), load(f".length{n}")) for n in _sequences(self.left)]
            return [ast.If(ast.Compare(now, [ast.NotEq()], [first]), [changed], []) for now, first in lengths]
        test = copy.deepcopy(self.span.nodes[0].test)
        ending = ast.If(test, [ast.Pass()], [ast.copy_location(ast.Break(), test)])
        return self._visit_all([ast.copy_location(ending, test)])

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.stmt) and (reason := self._needs_frame(node)):
            return _exit(reason, node)
        return node if isinstance(node, syntax.SCOPES) else super().visit(node)

    def _needs_frame(self, node: ast.stmt) -> str:
        own = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr | ast.withitem)]
        if any(isinstance(each, ast.Yield | ast.YieldFrom | ast.Await) for each in syntax.own_nodes(own)):
            return "suspends the function"
        is_tail = self.span.kind is Kind.TAIL
        match node:
            case ast.Return() if not is_tail:
                return LAST_PASS
            case ast.Break() if self.leaves_last and not self.depth:
                return LAST_PASS
            case ast.Delete(targets) if not is_tail and syntax.bound_by(targets):
                return "deletes a variable"
            case ast.Try(_, handlers) if not is_tail and any(each.name in self.values for each in handlers):
                return "deletes a variable"
            case ast.Import() | ast.ImportFrom() | ast.ClassDef() | ast.AsyncFor() | ast.AsyncWith():
                return "is a statement that Python must run"
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.AnnAssign() if self.span.scope.is_module:
                return "is a statement that Python must run"
        return ""

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        other, node.orelse = node.orelse, []
        self.depth += 1
        self.generic_visit(node)
        self.depth -= 1
        node.orelse = self._visit_all(other)
        return node

    visit_While = visit_For

    def visit_Continue(self, node: ast.Continue) -> list[ast.stmt]:
        return [node] if self.depth else [*self._ending(), node]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            node.args = [load("__class__"), load(self.span.scope.code.co_varnames[0])]
        return self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        is_flag = survey.root_of(node.test) is not None  # then it is known, and a `print` under it is not rare
        for field in () if is_flag else ("body", "orelse"):
            side = getattr(node, field)
            if found := next(((reason, each) for each in side if (reason := self._for_python(each))), None):
                setattr(node, field, [_exit(*found)])
        return self.generic_visit(node)

    def _for_python(self, node: ast.stmt) -> str:
        match node:
            case ast.Assign([ast.Name(name)], ast.Call(function) as call) if name in syntax.read_by(call):
                if any(self._named(function) is each for each in _JOINING):
                    return f"makes `{name}` longer"
        match node:
            case ast.Expr(ast.Call(function)) | ast.Assign(_, ast.Call(function)):
                found = self._named(function)
                is_draw = library.is_numpys(found) or survey.root_of(function) == "random"
                if callable(found) and not (is_users(found, "") or is_draw or library.is_pure(found)):
                    return f"calls `{ast.unparse(function)}`, which Python must run"
        return ""

    def _named(self, node: ast.expr) -> Callable[..., Any] | None:
        """What a name, or a module's attribute, holds now."""
        found: Any = None
        if isinstance(node, ast.Name):
            found = self.values.get(node.id, vars(builtins).get(node.id))
        elif isinstance(node, ast.Attribute) and isinstance(holder := self._named(node.value), ModuleType):
            found = vars(holder).get(node.attr)
        return found  # type: ignore[no-any-return]


def _exit(reason: str, at: ast.stmt) -> ast.stmt:
    return ast.copy_location(ast.Raise(_call(".leave", ast.Constant(reason))), at)
