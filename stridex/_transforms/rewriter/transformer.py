"""Rewriting statements. The body of a loop or a branch becomes a function that binds its names through `nonlocal`.

A jump sets flags, and what follows it is put under an `if`. So `break` becomes `stop = True`.
"""

import ast
import copy
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from stridex._transforms.rewriter import syntax
from stridex._transforms.rewriter.expressions import Expressions, arguments, hook, lazy, load, statement
from stridex._transforms.rewriter.syntax import GENERATED, LOOPS, RUNTIME, Exits, FunctionAst, Names

RESULT, _RETURNED, _ITEM = "the result", f"{GENERATED}returned", f"{GENERATED}item"
_SKIP = f"{GENERATED}skip"  # starts the name of the flag that `continue` sets
_DEEPEST = 4  # branches inside each other, where a sequence of them does as well
_WITH_BODIES = (ast.If, ast.Try, *LOOPS)

_Side = tuple[list[ast.stmt], Names]  # of a branch, with the names that are live after it


class _Rewritten(ast.expr):
    """An expression that is not to be rewritten again."""

    _fields = ()

    def __init__(self, inner: Any = None) -> None:
        self.inner = inner


class _Nesting(NamedTuple):
    """The loops around a statement, and what is live where its jumps land."""

    exits: Exits
    loops: tuple[tuple[str, str], ...] = ()  # for each, the flags that end it, and that end its pass

    @property
    def guard(self) -> str:
        """The flag that every jump from here sets."""
        return self.loops[-1][1] if self.loops else _RETURNED

    def flags(self, kinds: Iterable[type[ast.stmt]]) -> list[str]:
        setting = {
            ast.Continue: [self.guard],
            ast.Break: self.loops[-1] if self.loops else (),
            ast.Return: [_RETURNED, *itertools.chain(*self.loops)],
        }
        return sorted({flag for kind in kinds for flag in setting[kind]})


def rewrite(function: FunctionAst, outer: Names = frozenset()) -> FunctionAst:
    """`outer` are the names that loops and branches bind in the functions around this one."""
    nodes = list(syntax.own_nodes(syntax.body_of(function)))
    rebindable = outer | syntax.bound_by([node for node in nodes if isinstance(node, _WITH_BODIES)])
    first = next((each.arg for each in (*function.args.posonlyargs, *function.args.args)), None)
    expressions = Expressions(rebindable, first, rewrite)
    if isinstance(function, ast.Lambda):
        function.body = expressions.visit(function.body)
    elif syntax.has_movable_bodies(function):
        function.body = _Statements(function, nodes, expressions).whole()
    else:
        rebound = _rebinding(syntax.declared(nodes, ast.Nonlocal), syntax.declared(nodes, ast.Global), function)
        declarations = [node for node in nodes if isinstance(node, ast.Global | ast.Nonlocal)]
        body = WithoutDeclarations().visit(expressions.visit(ast.Module(function.body, [])))
        function.body = [*declarations, *rebound, *body.body]
    return function


class WithoutDeclarations(ast.NodeTransformer):
    def visit_Global(self, node: ast.stmt) -> ast.AST:
        return ast.copy_location(ast.Pass(), node)

    def visit_FunctionDef(self, node: ast.stmt) -> ast.AST:
        return node

    visit_Nonlocal = visit_Global
    visit_ClassDef = visit_AsyncFunctionDef = visit_FunctionDef


class _Statements:
    def __init__(self, function: ast.FunctionDef, nodes: list[ast.AST], expressions: Expressions) -> None:
        self.function, self.expressions, self.numbers = function, expressions, itertools.count()
        self.globals, self.nonlocals = syntax.declared(nodes, ast.Global), syntax.declared(nodes, ast.Nonlocal)
        self.shared = syntax.declared(ast.walk(function), ast.Nonlocal) | self.globals  # other functions may bind these
        self.flags: set[str] = set()
        self.returns_early = any(ast.Return in syntax.jumps([n]) for n in nodes if isinstance(n, _WITH_BODIES))

    def whole(self) -> list[ast.stmt]:
        function, body = self.function, self.function.body
        own = syntax.bound_by(body) - self.globals - self.nonlocals
        shared = syntax.declared(ast.walk(function), ast.Nonlocal) & (own | syntax.parameters(function))
        self.expressions.own = own | syntax.parameters(function)
        exits = Exits(syntax.captured(body) | self.nonlocals)
        if self.returns_early and syntax.falls_through(body):
            body.append(ast.copy_location(ast.Return(None), body[-1]))
        start = [self._assign([_RETURNED], ast.Constant(False), function), *self._forget_result(function)]
        body = self.block(body, frozenset(), _Nesting(exits))
        if self.returns_early:
            body = [*start, *body, ast.copy_location(ast.Return(load(RESULT)), function)]
        body[:0] = _rebinding(self.nonlocals, self.globals, function)
        body[:0] = [statement(hook("own_cells", function, _cells(shared, function)))] if shared else []
        # An annotation makes a name local without binding it.
        local = [ast.AnnAssign(ast.Name(n, ast.Store()), ast.Constant(0), None, 1) for n in sorted(own | self.flags)]
        return [ast.copy_location(node, function) for node in (*self._declarations(self.nonlocals), *local)] + body

    def block(self, statements: Sequence[ast.stmt], after: Names, place: _Nesting) -> list[ast.stmt]:
        statements, lives = [each for node in statements for each in self._in_short_chains(node)], [after]
        for node in reversed(statements[1:]):
            lives.append(syntax.live_before([node], lives[-1], place.exits))
        result: list[ast.stmt] = []
        for position, (node, live) in enumerate(zip(statements, reversed(lives), strict=False)):
            kinds, goes_on, rest = syntax.jumps([node]), syntax.falls_through([node]), statements[position + 1 :]
            jumped = place.exits.after([node, ast.Return(None)], after)  # before the statement is rewritten
            result += self._statement(node, live, place)
            if not goes_on:
                break
            if rest and kinds - (set() if self.returns_early else {ast.Return}):
                return result + self._after_a_jump(rest, after, jumped, place)
        return result or [ast.Pass()]

    def _after_a_jump(self, rest: Sequence[ast.stmt], after: Names, jumped: Names, place: _Nesting) -> list[ast.stmt]:
        """Each jump would put all that follows one branch deeper. Many are taken a few at a time instead."""
        ends = [position + 1 for position, node in enumerate(rest) if syntax.jumps([node])]
        if len(ends) <= _DEEPEST or not syntax.falls_through(now := rest[: ends[1]]):
            return self._unless(place.guard, rest, after, jumped, place)
        later = rest[len(now) :]
        live, landed = (
            syntax.live_before(later, after, place.exits),
            jumped | place.exits.after([*now, ast.Return(None)], after),
        )
        return self._unless(place.guard, now, live, jumped, place) + self._after_a_jump(later, after, landed, place)

    def _in_short_chains(self, node: ast.stmt) -> list[ast.stmt]:
        """Likewise for a long chain of `elif`s: the last `else` of each part sets a flag for the next."""
        chain = [node]
        while isinstance(last := chain[-1], ast.If) and len(last.orelse) == 1 and isinstance(last.orelse[0], ast.If):
            chain += last.orelse
        if len(chain) <= 2 * _DEEPEST or not isinstance(cut := chain[_DEEPEST], ast.If):
            return [node]
        flag, rest = f"{GENERATED}pending{next(self.numbers)}", cut.orelse
        cut.orelse = [self._assign([flag], ast.Constant(True), cut)]
        following = ast.copy_location(ast.If(ast.copy_location(load(flag), cut), rest, []), rest[0])
        return [self._assign([flag], ast.Constant(False), node), node, *self._unchained(following)]

    def _unchained(self, node: ast.If) -> list[ast.stmt]:
        """`if flag: chain`, with the chain's later parts beside it and not inside it."""
        if len(parts := self._in_short_chains(node.body[0])) == 1:
            return [node]
        node.body = [parts[1]]
        return [parts[0], node, *parts[2:]]

    def _unless(
        self, flag: str, rest: Sequence[ast.stmt], after: Names, jumped: Names, place: _Nesting
    ) -> list[ast.stmt]:
        """`rest`, unless a jump has set `flag`."""
        at, needed = rest[0], place.exits.after(rest, after)
        taken = self._restart(syntax.jumps(rest), place, at) + self.block(rest, after, place)
        skipped = [self._assign([flag], ast.Constant(True), at) if flag in syntax.bound_by(taken) else ast.Pass()]
        test = hook("negation", at, load(flag))
        return self._branch(test, (taken, needed), (skipped, jumped), at, may_be_rare=flag.startswith(_SKIP))

    def _restart(self, kinds: frozenset[type[ast.stmt]], place: _Nesting, at: ast.AST) -> list[ast.stmt]:
        """Reset the flags to a constant `False` where no jump can have been taken, since they may be traced."""
        kinds -= set() if self.returns_early else {ast.Return}
        cleared = [self._assign(place.flags(kinds), ast.Constant(False), at)] if kinds else []
        return cleared + (self._forget_result(at) if ast.Return in kinds else [])

    def _forget_result(self, at: ast.AST) -> list[ast.stmt]:
        return [self._assign([RESULT], ast.Attribute(load(RUNTIME), "DEAD", ast.Load()), at)]

    def _statement(self, node: ast.stmt, after: Names, place: _Nesting) -> list[ast.stmt]:
        visit = self.expressions.visit
        match node:
            case ast.If(test, body, other):
                needed = [place.exits.after(side, after) for side in (body, other)]
                sides = [
                    (self.block(side, after, place), live) for side, live in zip((body, other), needed, strict=True)
                ]
                condition = test.inner if isinstance(test, _Rewritten) else self.expressions.test(test)
                return self._branch(condition, sides[0], sides[1], node, may_be_rare=True)
            case ast.For() | ast.While():
                return self._loop(node, after, place)
            case ast.Break() | ast.Continue():
                return [self._assign(place.flags([type(node)]), ast.Constant(True), node)]
            case ast.Return(value) if self.returns_early:
                kept = self._assign([RESULT], visit(value) if value else ast.Constant(None), node)
                return [kept, self._assign(place.flags([ast.Return]), ast.Constant(True), node)]
            case ast.Assert(test, message) if __debug__:
                error = ast.copy_location(ast.Call(load("AssertionError"), [message] if message else [], []), node)
                failing = ast.If(test, [ast.Pass()], [ast.copy_location(ast.Raise(error), node)])
                return self._statement(ast.copy_location(failing, node), after, place)
            case ast.Global() | ast.Nonlocal() | ast.AnnAssign(value=None):
                return [ast.Pass()]
            case ast.Try():
                return self._try(node, after, place)
            case ast.With():
                inner = place._replace(exits=place.exits.within(node, after))
                node.items, node.body = list(map(visit, node.items)), self.block(node.body, after, inner)
                return [node]
            case ast.Match():
                node.subject = hook("subject", node, visit(node.subject))
                for case in node.cases:
                    case.guard, case.body = case.guard and visit(case.guard), self.block(case.body, after, place)
                return [*self._read_patterns(node), node]
        rewritten = visit(node)
        return rewritten if isinstance(rewritten, list) else [rewritten]

    def _read_patterns(self, node: ast.Match) -> list[ast.stmt]:
        """A pattern must be a dotted name, so each is read beforehand, into an attribute of a function."""
        result: list[ast.stmt] = []
        for pattern in [each for case in node.cases for each in ast.walk(case.pattern)]:
            if isinstance(pattern, ast.MatchValue) and isinstance(pattern.value, ast.Attribute):
                read = self._function([ast.Return(self.expressions.visit(pattern.value))], frozenset(), node)
                pattern.value = ast.copy_location(ast.Attribute(load(read.name), "value", ast.Load()), pattern)
                result += [read, statement(hook("pattern_value", node, load(read.name)))]
        return result

    def _try(self, node: ast.Try, after: Names, place: _Nesting) -> list[ast.stmt]:
        """An error raised while tracing uses Python's own handlers. For a run-time one, each is also a branch."""
        if node.finalbody and node.handlers:
            handled = ast.copy_location(ast.Try(node.body, node.handlers, node.orelse, []), node)
            return self._try(ast.copy_location(ast.Try([handled], [], [], node.finalbody), node), after, place)
        inner = place._replace(exits=place.exits.within(node, after))
        middle, may_jump = syntax.live_before(node.orelse, after, inner.exits), syntax.jumps(node.body)
        jumped = inner.exits.after([*node.body, ast.Return(None)], after)
        body = self.block(node.body, middle, inner)
        function = self._function(body, names := self._bound(body), node)
        classes = [handler.type or load("BaseException") for handler in node.handlers] or [load("BaseException")]
        compiled = [not _needs_its_error(handler) for handler in node.handlers] or [True]
        kinds = lazy(
            ast.copy_location(ast.Tuple(list(map(self.expressions.visit, copy.deepcopy(classes))), ast.Load()), node)
        )
        info = [kinds, ast.Constant(tuple(compiled)), _constant(names), _constant(names & (middle | self.flags))]  # type: ignore[arg-type]
        node.body = [statement(hook("run_try", node, load(function.name), *info))]
        if node.finalbody:
            resuming = ast.withitem(hook("resumed", node, load(function.name)))
            final = ast.copy_location(ast.With([resuming], self.block(node.finalbody, after, place)), node)
            node.finalbody = [ast.copy_location(ast.If(hook("is_unwinding", node), [ast.Pass()], [final]), node)]
            return [function, node]
        sides = [(n, copy.deepcopy(each.body)) for n, each in enumerate(node.handlers) if compiled[n]]
        rest: list[ast.stmt] = node.orelse or [ast.copy_location(ast.Pass(), node)]
        for number, side in reversed(sides):
            test = hook("caught", node, load(function.name), ast.Constant(number))
            rest = [ast.copy_location(ast.If(_Rewritten(test), side, rest), node)]
        node.orelse = (
            self._unless(place.guard, rest, after, jumped, place) if may_jump else self.block(rest, after, place)
        )
        for handler in node.handlers:
            handler.type = handler.type and self.expressions.visit(handler.type)
            start = [statement(hook("catching", handler)), *self._restart(may_jump, place, handler)]
            handler.body = start + self.block(handler.body, after, place)
        return [function, node]

    def _branch(self, test: ast.expr, taken: _Side, other: _Side, at: ast.stmt, *, may_be_rare: bool) -> list[ast.stmt]:
        names = self._bound([*taken[0], *other[0]])
        sides = [self._function(body, names, at) for body, _ in (taken, other)]
        needed = [_constant(names & (live | self.flags)) for _, live in (taken, other)]
        bodies = [load(side.name) for side in sides]
        return [
            *sides,
            statement(hook("run_if", at, test, *bodies, ast.Constant(may_be_rare), _constant(names), *needed)),
        ]

    def _loop(self, node: ast.For | ast.While, after: Names, place: _Nesting) -> list[ast.stmt]:
        number, kinds = next(self.numbers), syntax.jumps(node.body)
        stop = f"{GENERATED}stop{number}"
        skip = f"{_SKIP}{number}" if ast.Continue in kinds else stop
        counter = self._counter(node)
        head, updated = syntax.live_at_head(node, after, place.exits), syntax.only_updated([node])
        afterwards = place.exits.after(node.orelse, after) | syntax.live_before(node.orelse, after, place.exits) | after
        inner = _Nesting(Exits(place.exits.always, after, head), (*place.loops, (stop, skip)))
        body = self._restart(kinds, inner, node) + self.block(node.body, head, inner)
        if isinstance(node, ast.For):
            body.insert(
                0, ast.copy_location(ast.Assign([self.expressions.visit(node.target)], load(_ITEM)), node.target)
            )
            test: list[ast.stmt] = []
        else:
            test = [ast.copy_location(ast.Return(self.expressions.test(node.test)), node.test)]
        names, stops = self._bound(body + test), bool(kinds - {ast.Continue})
        flags = {RESULT, stop, *place.flags([ast.Return])} if ast.Return in kinds else {stop}
        carried = head | flags | (after if ast.Break in kinds else frozenset())
        info = [_constant(names & each) for each in (names, carried, afterwards | flags, updated)]
        info += [ast.Constant(stop if stops else None), ast.Constant(counter)]
        functions = [self._function(body, names, node, *[_ITEM] * isinstance(node, ast.For))]
        if isinstance(node, ast.For):
            call = hook(
                "run_for",
                node,
                hook("iterated_over", node.iter, self.expressions.iterable(node.iter)),
                load(functions[0].name),
                *info,
            )
        else:
            functions.append(self._function(test, names, node))
            call = hook("run_while", node, load(functions[1].name), load(functions[0].name), *info)
        result = [*[self._assign([stop], ast.Constant(False), node)] * stops, *functions, statement(call)]
        if node.orelse and stops:
            jumped = place.exits.always | after
            return result + self._unless(stop, node.orelse, after, jumped, place)
        return result + (self.block(node.orelse, after, place) if node.orelse else [])

    def _counter(self, node: ast.For | ast.While) -> str | None:
        """The loop's variable, if it keeps its last item."""
        target = getattr(node, "target", None)
        rebound = syntax.bound_by(node.body) | self.shared
        return target.id if isinstance(target, ast.Name) and target.id not in rebound else None

    def _bound(self, statements: list[ast.stmt]) -> Names:
        """The names that rewritten statements bind, also inside generated functions, but not those functions' names."""
        functions = [node for node in syntax.own_nodes(statements) if _is_generated(node)]
        inner = syntax.declared([node for function in functions for node in function.body], ast.Nonlocal)  # type: ignore[attr-defined]
        return (syntax.bound_by(statements) | inner) - {function.name for function in functions} - self.globals  # type: ignore[attr-defined]

    def _function(self, body: list[ast.stmt], names: Names, at: ast.stmt, *parameters: str) -> ast.FunctionDef:
        function: Any = ast.parse("def body(): pass").body[0]  # with the fields that this version of Python wants
        function.name, function.args = f"{GENERATED}body{next(self.numbers)}", arguments(*parameters)
        own = syntax.bound_by(body)
        function.body = [*self._declarations(names), *_rebinding(own & self.nonlocals, own & self.globals, at), *body]
        located: ast.FunctionDef = ast.copy_location(function, at)
        return located

    def _declarations(self, nonlocals: Names) -> list[ast.stmt]:
        kinds = ((ast.Global, self.globals), (ast.Nonlocal, nonlocals))
        return [kind(sorted(names)) for kind, names in kinds if names]

    def _assign(self, names: Sequence[str], value: ast.expr, at: ast.AST) -> ast.stmt:
        self.flags.update(name for name in names if name.startswith(GENERATED) or name == RESULT)
        return ast.copy_location(ast.Assign([ast.Name(name, ast.Store()) for name in names], value), at)


def _is_generated(node: ast.AST) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name.startswith(GENERATED)


def _constant(names: Iterable[str]) -> ast.expr:
    return ast.Tuple([ast.Constant(name) for name in sorted(names)], ast.Load())


def _cells(names: Iterable[str], at: ast.AST) -> ast.expr:
    """A closure over these names."""
    return lazy(ast.copy_location(ast.Tuple(list(map(load, sorted(names))), ast.Load()), at))


def _rebinding(nonlocals: Names, own_globals: Names, at: ast.AST) -> list[ast.stmt]:
    """What comes before code that assigns to variables outside its function."""
    return [statement(hook("rebinds", at, _cells(nonlocals | own_globals, at)))] if nonlocals or own_globals else []


def _needs_its_error(handler: ast.ExceptHandler) -> bool:
    raises_again = any(isinstance(node, ast.Raise) and node.exc is None for node in syntax.own_nodes(handler.body))
    return raises_again or handler.name in syntax.read_by(*handler.body)
