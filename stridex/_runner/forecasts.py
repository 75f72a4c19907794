"""How long a loop that is under way has still to run, where its text and its variables tell."""

import ast
import functools
import math
import numbers
import operator
import time
from types import FrameType
from typing import Any

from stridex._runner import frames, passes
from stridex._runner.spans import Kind, Span

_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


class Forecast:
    def __init__(self, span: Span) -> None:
        self.span = span
        self.ends_at: float | None = None  # by the clock
        self.run, self.began = -1, 0.0  # the number of the loop's run, and when that was first seen
        self.first: tuple[float, float] = math.nan, math.nan  # the rising side of its test then, and the other

    @functools.cached_property
    def may_end_early(self) -> bool:
        pending = list(self.span.nodes[0].body)
        for node in pending:  # which grows as it goes
            is_loop = isinstance(node, ast.For | ast.While)
            inside = [each for each in ast.walk(node) if isinstance(each, ast.Return)] if is_loop else None
            pending += ast.iter_child_nodes(node) if inside is None else inside
        return any(isinstance(node, ast.Break | ast.Return) for node in pending)

    def update(self, frame: FrameType, iterator: object, run: int, per_pass: float) -> None:
        now, is_new = time.perf_counter(), run != self.run
        self.run, self.began, self.ends_at = run, now if is_new else self.began, None
        if self.may_end_early:
            return
        if self.span.kind is Kind.FOR:
            left = passes.passes_of(iterator)
            if left is not None and not passes.is_endless(left) and per_pass:
                self.ends_at = now + left.total * per_pass
            return
        low, high = _sides(self.span.nodes[0].test, frame)
        self.first = (low, high) if is_new else self.first
        if low > self.first[0] and high == self.first[1] and math.isfinite(high):  # as in `while t < end`
            self.ends_at = now + (high - low) / (low - self.first[0]) * (now - self.began)


def _sides(test: ast.expr, frame: FrameType) -> tuple[float, float]:
    match test:
        case ast.Compare(low, [ast.Lt() | ast.LtE()], [high]) | ast.Compare(high, [ast.Gt() | ast.GtE()], [low]):
            return _number(low, frame), _number(high, frame)
    return math.nan, math.nan


def _number(node: ast.expr, frame: FrameType) -> float:
    if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        return float(_ARITHMETIC[type(node.op)](_number(node.left, frame), _number(node.right, frame)))
    value = _value(node, frame)
    is_plain = type(value).__module__ in ("builtins", "numpy") and isinstance(value, numbers.Real)
    return float(value) if is_plain and not (type(value) is int and value.bit_length() > 64) else math.nan


def _value(node: ast.expr, frame: FrameType) -> Any:
    """It runs none of the user's code."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return frames.read(frame, [name]).get(name, frame.f_globals.get(name))
        case ast.Attribute(holder, name) if type(found := _value(holder, frame)).__dictoffset__:
            return object.__getattribute__(found, "__dict__").get(name)
    return None
