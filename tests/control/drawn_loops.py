"""Run drawn programs by Python on NumPy's arrays and by `stridex.jit` on stridex's, and compare all that they do.

    python tests/control/drawn_loops.py 0 5000     # the first seed, and how many
    python tests/control/drawn_loops.py 17 --show  # one program's source, and its verdict
    python tests/control/drawn_loops.py 0 500 --plain  # NumPy's arrays on both sides, and code that cannot be compiled

Even seeds run with x64 on. The exit status is 1 if any answer is wrong.
"""

import argparse
import collections
import contextlib
import functools
import gc
import io
import linecache
import os
import re
import sys
import time
import warnings
from typing import NamedTuple

import jax
import numpy as np
from drawn_plain import PlainProgram
from drawn_programs import Program

import stridex as xp

CALLS = 3
STATE = ("rate", "total", "grid", "step", "gain", "weights", "level", "history", "feed")
_CLEAR_EVERY = 100  # programs; JAX keeps what it has compiled
# These save about a fifth of a run; tracing takes most of the rest.
_QUICK_FLAGS = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true --xla_cpu_use_fusion_emitters=false"
)


class Verdict(NamedTuple):
    kind: str  # "answered", "refused" or "wrong"
    reason: str = ""
    rolled: int = 0  # of the loops that touch no Python state
    unrolled: int = 0


def compiled(function):
    return xp.jit(function, strict=True)


def plain(value, exact):
    """What must agree. The width of a dtype need not, since NumPy promotes int32 with float32 to 64 bits."""
    if isinstance(value, list | tuple):
        return [plain(item, exact) for item in value]
    if hasattr(value, "dtype") and not exact:
        return f"{np.asarray(value).tolist()} of kind {value.dtype.kind}"
    return repr(value)


class Side:
    """One program in a namespace of its own, with one library's arrays."""

    def __init__(self, seed, program, asarray, transform):
        self.seed, self.program, self.asarray = seed, program, asarray
        self.real, self.whole = (np.float64, np.int64) if jax.enable_x64.value else (np.float32, np.int32)
        name, self.is_plain = f"<program {seed}>", type(program) is PlainProgram
        linecache.cache[name] = len(program.source), None, program.source.splitlines(keepends=True), name
        self.names = {"__name__": "drawn", "array": lambda values: asarray(np.array(values, self.real))}
        exec(compile(program.source, name, "exec"), self.names)
        self.function = transform(self.names["program"])

    def arguments(self, call):
        draws = np.random.default_rng([self.seed, call])
        reals = [draws.integers(0, 7, shape).astype(self.real) for shape in (6, 6, (5, 6))]
        wholes = draws.integers(0, 6, 6).astype(self.whole), draws.integers(0, 256, 6).astype(np.uint8)
        a, b, *rest = map(self.asarray, (*reals, *wholes))
        return a, self.names["grid"] if self.program.passes_grid else b, *rest

    def call(self, call):
        """The error if there is one, and all else that the caller can see."""
        if call:
            self.names["change"](call)
        given, results, failure = self.arguments(call), None, None
        np.random.seed(call)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            try:
                results = self.function(*given)
            except xp.TraceError:
                raise
            except Exception as error:
                failure = error
            jax.effects_barrier()
        seen = {"the result": plain(results, self.is_plain), "the output": printed.getvalue()}
        seen |= self.variables(given, "") | ({"the rest": plain(self.names["rest"](), True)} if self.is_plain else {})
        if results is not None:
            results[0][0] = 6 - results[0][0]  # to see which arrays it is a view of
            seen |= self.variables(given, " after a write to the result")
        return failure, seen

    def variables(self, given, when):
        values = zip((*"abmkh", *STATE), (*given, *self.names["state"]()), strict=True)
        return {f"`{name}`{when}": plain(value, self.is_plain) for name, value in values}

    def loops(self):
        """For each loop that touches no Python state, whether it is rolled."""
        reports = ()
        with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):  # as the program may raise
            reports = self.function.loops(*self.arguments(0))
        lines = {report.line for report in reports if self.program.loops.get(report.line) is False}
        return [any(report.rolled for report in reports if report.line == line) for line in lines]


def difference(found, expected):
    """A line on the first thing in which two calls differ, or `None`."""
    (error, seen), (wanted_error, wanted) = found, expected
    # Each namespace has its own `Stop`, so classes are compared by name.
    if type(wanted_error).__name__ not in [cls.__name__ for cls in type(error).__mro__]:
        return f"raised {error!r:.200}, and not {wanted_error!r:.60}"
    place = next((place for place in wanted if seen.get(place) != wanted[place]), None)
    after = f"after {type(error).__name__}, " if error else ""
    return place and f"{after}{place} is {seen.get(place)!r:.200}, and not {wanted[place]!r:.200}"


def judge_plain(seed):
    return judge(seed, xp.jit, np.asarray, PlainProgram)


def judge(seed, transform=compiled, asarray=xp.asarray, kind=Program):
    program = kind(seed)
    with jax.enable_x64(seed % 2 == 0), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", xp.TraceWarning)
        python, ours = Side(seed, program, np.asarray, lambda f: f), Side(seed, program, asarray, transform)
        for call in range(CALLS):
            expected = python.call(call)
            try:
                reason = difference(ours.call(call), expected)
            except xp.TraceError as error:
                return Verdict("refused", str(error))
            except Exception as error:
                reason = f"what it left cannot be used: {error!r:.200}"
            if reason:
                return Verdict("wrong", f"call {call + 1}: {' '.join(reason.split())}")
        rolled = ours.loops()
    return Verdict("answered", "", rolled.count(True), rolled.count(False))


def general(reason):
    """The first sentence of a refusal, without the names and numbers of its program."""
    patterns = {r"<program \d+>:\d+:? ?": "", r"`[^`]*`": "`_`", r"\d+": "N", r"(?s)[.;] .*": ""}
    return functools.reduce(lambda text, each: re.sub(*each, text), patterns.items(), reason)[:160]


def run(seeds, judge):
    counts, refusals, start = collections.Counter(), collections.defaultdict(list), time.perf_counter()
    for done, seed in enumerate(seeds, 1):
        verdict = judge(seed)
        counts.update({verdict.kind: 1, "rolled": verdict.rolled, "unrolled": verdict.unrolled})
        if verdict.kind == "wrong":
            print(f"seed {seed}: {verdict.reason}", flush=True)
        elif verdict.kind == "refused":
            refusals[general(verdict.reason)].append(seed)
        if done % _CLEAR_EVERY == 0:
            jax.clear_caches()
            linecache.clearcache()
            gc.collect()
            print(f"{done} programs in {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)
    for reason, found in sorted(refusals.items(), key=lambda each: -len(each[1])):
        print(f"{len(found):5} refused, such as {found[:3]}: {reason}")
    print(", ".join(f"{counts[name]} {name}" for name in ("answered", "refused", "wrong", "rolled", "unrolled")))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--show", action="store_true", help="print the first seed's source and its whole verdict")
    parser.add_argument("--optimized", action="store_true", help="let XLA compile as it does for users, more slowly")
    parser.add_argument("--plain", action="store_true", help="draw plain NumPy, of which nothing may be refused")
    options = parser.parse_args()
    kind, verdict_of = (PlainProgram, judge_plain) if options.plain else (Program, judge)
    if not options.optimized:
        os.environ["XLA_FLAGS"] = f"{_QUICK_FLAGS} {os.environ.get('XLA_FLAGS', '')}"
    if options.show:
        print(kind(options.first).source, flush=True)
        print(verdict := verdict_of(options.first))
        return verdict.kind == "wrong"
    counts = run(range(options.first, options.first + options.count), verdict_of)
    return counts["wrong"] + options.plain * counts["refused"] > 0


if __name__ == "__main__":
    sys.exit(main())
