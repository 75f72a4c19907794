"""Questions about syntax trees: which names a statement binds and reads, and where control can go from it."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

FunctionAst: TypeAlias = ast.FunctionDef | ast.Lambda
Names: TypeAlias = frozenset[str]

# These are not valid identifiers, so they cannot clash with the user's names.
GENERATED = "stridex."
RUNTIME = "stridex.runtime"

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
LOOPS = (ast.For, ast.While)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SEES_FRAME = ("locals", "eval", "exec")
_CONSUMERS = ("sum", "min", "max", "any", "all", "list", "tuple", "set", "dict", "sorted")


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All below `nodes`, but for the insides of functions and classes."""
    for node in nodes:
        yield node
        if not isinstance(node, SCOPES):
            yield from own_nodes(ast.iter_child_nodes(node))


def body_of(function: FunctionAst) -> list[ast.AST]:
    return [function.body] if isinstance(function, ast.Lambda) else list(function.body)


def is_rewritable(function: FunctionAst) -> bool:
    """False for a function that inspects its own frame."""
    calls = (node for node in own_nodes(body_of(function)) if isinstance(node, ast.Call))
    names = [(call.func.id, call.args) for call in calls if isinstance(call.func, ast.Name)]
    return not any(name in _SEES_FRAME or (name == "vars" and not args) for name, args in names)


def has_movable_bodies(function: FunctionAst) -> bool:
    """Whether its blocks may become functions. Not in a generator, nor where it jumps out of a `finally`."""
    return not any(
        isinstance(node, ast.Yield | ast.YieldFrom | ast.TryStar)
        or (isinstance(node, ast.Try) and jumps(node.finalbody))
        for node in own_nodes(body_of(function))
    )


def bound_by(nodes: Iterable[ast.AST]) -> Names:
    found: set[str | None] = set()
    every = list(own_nodes(nodes))
    apart = {id(name) for node in every if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    for node in every:
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) if id(node) not in apart:
                found.add(name)
            case ast.alias(name, other):
                found.add(other or name.partition(".")[0])
            case ast.MatchMapping(rest=rest):
                found.add(rest)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.ExceptHandler():
                found.add(node.name)
            case ast.MatchAs() | ast.MatchStar():
                found.add(node.name)
    return frozenset(filter(None, found))


def only_updated(nodes: Sequence[ast.AST]) -> Names:
    """The names that nothing but augmented assignments bind."""
    updates = [node.target for node in own_nodes(nodes) if isinstance(node, ast.AugAssign)]
    others = [node for node in own_nodes(nodes) if isinstance(node, ast.Name) and node not in updates]
    return bound_by(updates) - bound_by(others)


def declared(nodes: Iterable[ast.AST], kind: type[ast.Global] | type[ast.Nonlocal]) -> Names:
    return frozenset(name for node in nodes if isinstance(node, kind) for name in node.names)


def parameters(function: FunctionAst | ast.AsyncFunctionDef) -> Names:
    return frozenset(node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg))


def read_by(*nodes: ast.AST | None) -> Names:
    """The names that these may read from their own scope, now or later."""
    found: set[str] = set()
    for node in filter(None, nodes):
        below = read_by(*ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
            below |= {node.id}
        elif isinstance(node, ast.AugAssign):
            below |= bound_by([node.target])
        elif isinstance(node, ast.Nonlocal):
            below |= set(node.names)
        elif isinstance(node, _COMPREHENSIONS):
            below = below - bound_by([each.target for each in node.generators]) | read_by(node.generators[0].iter)
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            inside = body_of(node)
            own = (parameters(node) | bound_by(inside)) - declared(own_nodes(inside), ast.Nonlocal)
            below = below - own | read_by(node.args, *getattr(node, "decorator_list", ()))
        found |= below
    return frozenset(found)


def captured(nodes: Sequence[ast.AST]) -> Names:
    """The names that a closure may read at any time."""
    every = list(own_nodes(nodes))
    calls = [n for n in every if isinstance(n, ast.Call) and isinstance(n.func, ast.Name) and n.func.id in _CONSUMERS]
    consumed = [argument for call in calls for argument in call.args]
    lazy = [node for node in every if isinstance(node, ast.GeneratorExp) and node not in consumed]
    return read_by(*lazy, *[node for node in every if isinstance(node, SCOPES)])


def jumps(statements: Iterable[ast.AST]) -> frozenset[type[ast.stmt]]:
    """The kinds of jump by which control may leave these statements."""
    found: set[type[ast.stmt]] = set()
    for node in statements:
        if isinstance(node, ast.Break | ast.Continue | ast.Return):
            found.add(type(node))
        elif isinstance(node, LOOPS):
            found |= jumps(node.body) & {ast.Return} | jumps(node.orelse)
        elif not isinstance(node, (*SCOPES, ast.expr)):
            found |= jumps(ast.iter_child_nodes(node))
    return frozenset(found)


def falls_through(statements: Iterable[ast.stmt]) -> bool:
    """Whether control may reach the end of these statements."""
    for node in statements:
        match node:
            case ast.Break() | ast.Continue() | ast.Return() | ast.Raise():
                return False
            case ast.If(_, body, other) if not (falls_through(body) or falls_through(other)):
                return False
            case ast.Try(body, handlers, other) if not (
                falls_through([*body, *other]) or any(falls_through(handler.body) for handler in handlers)
            ):
                return False
            case ast.While(ast.Constant(value), body) if value and ast.Break not in jumps(body):
                return False
    return True


class Exits(NamedTuple):
    """The names that are live where each kind of jump lands."""

    always: Names  # live everywhere, since closures and handlers may read them
    broken: Names = frozenset()
    continued: Names = frozenset()

    def after(self, statements: Sequence[ast.stmt], fallen: Names) -> Names:
        """What is live once these statements are over, by whichever way."""
        kinds = jumps(statements)
        ways = [(fallen, falls_through(statements)), (self.broken, ast.Break in kinds)]
        return self.always.union(*[live for live, taken in (*ways, (self.continued, ast.Continue in kinds)) if taken])

    def within(self, node: ast.stmt, after: Names) -> "Exits":
        """Inside a `try` or a `with`, any statement may be the last."""
        if isinstance(node, ast.Try | ast.TryStar):
            after |= read_by(*node.handlers, *node.finalbody) | self.broken | self.continued
        return self._replace(always=self.always | after)


def live_before(statements: Sequence[ast.stmt], live: Names, exits: Exits) -> Names:
    """The names that may be read before they are bound again."""
    for node in reversed(statements):
        live = _live_before(node, live, exits) | exits.always
    return live | exits.always


def live_at_head(loop: ast.For | ast.While, after: Names, exits: Exits) -> Names:
    test, target = (loop.test, []) if isinstance(loop, ast.While) else (loop.target, [loop.target])
    head = live_before(loop.orelse, after, exits) | read_by(test)
    inside = live_before(loop.body, head, Exits(exits.always, after, head))
    return head | inside - bound_by(target)


def live_after(statements: Sequence[ast.stmt], live: Names, exits: Exits) -> Iterator[tuple[ast.stmt, Names, Exits]]:
    """Each of the statements and of those inside them, with the names that are live after it, and its exits."""
    for node in reversed(statements):
        yield node, live, exits
        if isinstance(node, LOOPS):
            head = live_at_head(node, live, exits)
            yield from live_after(node.body, head, Exits(exits.always, live, head))
            yield from live_after(node.orelse, live, exits)
        elif not isinstance(node, SCOPES):
            after = live | read_by(*getattr(node, "orelse", ())) if isinstance(node, ast.Try) else live
            inner = exits if isinstance(node, ast.If | ast.Match) else exits.within(node, after)
            for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
                for field in ("body", "orelse", "finalbody"):
                    yield from live_after(getattr(holder, field, ()), after, inner)
        live = live_before([node], live, exits)


def _live_before(node: ast.stmt, live: Names, exits: Exits) -> Names:
    match node:
        case ast.Break():
            return exits.broken
        case ast.Continue():
            return exits.continued
        case ast.Return() | ast.Raise():
            return read_by(node)
        case ast.If(test, body, other):
            return read_by(test) | live_before(body, live, exits) | live_before(other, live, exits)
        case ast.For() | ast.While():
            return live_at_head(node, live, exits) | read_by(getattr(node, "iter", None))
        case ast.Assign(targets):
            return live - _surely_bound(targets) | read_by(node)
        case ast.AnnAssign(target, value=value) if value is not None:
            return live - _surely_bound([target]) | read_by(node)
        case ast.FunctionDef(name):
            return live - {name} | read_by(node)
        case ast.With(items, body):
            return live_before(body, live, exits.within(node, live)) | read_by(*items)
    return live | read_by(node) | (exits.broken | exits.continued if jumps([node]) else frozenset())


def _surely_bound(targets: Iterable[ast.expr]) -> Names:
    nested = (_surely_bound(target.elts) for target in targets if isinstance(target, ast.Tuple | ast.List))
    return frozenset(target.id for target in targets if isinstance(target, ast.Name)).union(*nested)
