"""Finding a function's syntax tree, and compiling a rewritten one in its place."""

import __future__

import ast
import bisect
import copy
import dis
import functools
import inspect
import linecache
import weakref
from collections.abc import Iterator
from types import CodeType
from typing import Any

from stridex._core.user_code import unwatched
from stridex._transforms.places import nested_code
from stridex._transforms.rewriter.syntax import GENERATED, RUNTIME, FunctionAst, is_rewritable
from stridex._transforms.rewriter.transformer import rewrite

GENERATED_TREES = weakref.WeakKeyDictionary[CodeType, FunctionAst]()  # of functions that stand in no file

_MARK = "rewritten by stridex"
_INCIDENTAL = ("PUSH_NULL", "EXTENDED_ARG", "NOP", "COPY_FREE_VARS")


def is_rewritten(code: CodeType) -> bool:
    return bool(code.co_consts) and code.co_consts[-1] is _MARK


def rewritten_code(code: CodeType, names: dict[str, Any]) -> CodeType | None:
    """`None` if the function has no source, if that has been edited, or if it inspects its own frame."""
    return _rewritten(unwatched(code), code.co_filename, "".join(linecache.getlines(code.co_filename, names)))


def tree_of(code: CodeType, names: dict[str, Any]) -> FunctionAst | None:
    """A copy of the syntax tree that `rewritten_code` would start from."""
    return copy.deepcopy(_tree(unwatched(code), "".join(linecache.getlines(code.co_filename, names))))


@functools.lru_cache(maxsize=512)
def _rewritten(code: CodeType, _file: str, text: str) -> CodeType | None:
    if (node := _tree(code, text)) is None:
        return None
    return _finished(compiled(rewrite(copy.deepcopy(node)), code), code.co_name, code.co_qualname)


def _tree(code: CodeType, text: str) -> FunctionAst | None:
    found = (node for node in _candidates(code, text) if is_rewritable(node) and _is_source_of(code, node))
    return GENERATED_TREES.get(code) or next(found, None)


@functools.lru_cache(maxsize=32)
def _functions_in(text: str) -> list[FunctionAst]:
    try:
        tree = ast.parse(text)
    except SyntaxError:  # the file has been edited
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]


def _candidates(code: CodeType, text: str) -> Iterator[FunctionAst]:
    """Several lambdas may share a line. The innermost that spans all of the code comes first."""
    spans = [(line, column) for line, _, column, end in code.co_positions() if line and column is not None and end]
    for node in reversed(_functions_in(text)):
        if isinstance(node, ast.Lambda):
            start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
            if (code.co_name, code.co_firstlineno) == ("<lambda>", node.lineno) and all(
                start <= s <= end for s in spans
            ):
                yield node
        elif code.co_firstlineno == min([node.lineno, *[each.lineno for each in node.decorator_list]]):
            yield node


def _is_source_of(code: CodeType, node: FunctionAst) -> bool:
    """Whether `node` compiles to `code`. If pytest has rewritten its assertions, only parameters are compared."""
    try:
        fresh = compiled(copy.deepcopy(node), code)
    except SyntaxError:
        return False
    if any(name.startswith("@py") for each in nested_code(code) for name in (*each.co_names, *each.co_varnames)):
        return fresh.co_varnames[: code.co_argcount] == code.co_varnames[: code.co_argcount]
    return _digest(fresh) == _digest(code)


def _digest(code: CodeType) -> list[object]:
    """The instructions, without what depends on the module: a method of an import is loaded differently."""
    found: list[object] = []
    for each in nested_code(code):
        if each is code or each.co_flags & inspect.CO_OPTIMIZED:  # not a class, which holds its qualified name
            kept = [i for i in dis.get_instructions(each) if i.opname not in _INCIDENTAL]
            offsets = [i.offset for i in kept]
            for i in kept:
                value = bisect.bisect_left(offsets, i.argval) if i.opcode in dis.hasjrel else i.argval
                detail = value if isinstance(value, frozenset) else None if inspect.iscode(value) else repr(value)
                found.append((i.opname.replace("METHOD", "ATTR"), detail))
    return found


def compiled(node: FunctionAst, like: CodeType) -> CodeType:
    """The code of `node`, with the free variables of `like`, and in a class of the same name if that is in one."""
    statement: ast.stmt = ast.Expr(node) if isinstance(node, ast.Lambda) else node
    if isinstance(node, ast.FunctionDef):
        node.name, node.decorator_list = GENERATED, []
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    parts = like.co_qualname.split(".")
    classes = [name for name, below in zip(parts, parts[1:], strict=False) if "<locals>" not in (name, below)]  # noqa: RUF007
    shell: Any = ast.parse("def shell():\n class Inner: pass" if classes else "def shell(): pass")
    outer = shell.body[0]
    outer.name, outer.args.args = GENERATED, [ast.arg(name) for name in (*like.co_freevars, RUNTIME)]
    if classes:  # so that private names are mangled as they were
        outer.body[0].name, outer.body[0].body = classes[-1], [statement]
        outer.body[:0] = [] if classes[-1] in like.co_freevars else [ast.Global([classes[-1]])]
    else:
        outer.body = [statement]
    future = like.co_flags & __future__.annotations.compiler_flag
    code: CodeType = compile(ast.fix_missing_locations(shell), like.co_filename, "exec", future, dont_inherit=True)
    for _ in range(3 if classes else 2):
        code = [constant for constant in code.co_consts if inspect.iscode(constant)][-1]
    return code


def _finished(code: CodeType, name: str, qualname: str) -> CodeType:
    """Mark `code` as rewritten, and give its generated bodies the function's name, for tracebacks."""
    if not code.co_name.startswith(GENERATED):
        name, qualname = code.co_name, qualname if code.co_name == name else f"{qualname}.<locals>.{code.co_name}"
    constants = [_finished(each, name, qualname) if inspect.iscode(each) else each for each in code.co_consts]
    return code.replace(co_name=name, co_qualname=qualname, co_consts=(*(constants or [None]), _MARK))
