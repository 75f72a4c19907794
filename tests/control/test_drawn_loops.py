"""Random programs give NumPy's answer under `control_flow=True`, or a `TraceError` that says why not.

`EXAMPLES=2000 pytest -s` runs more of them, each with x64 off and on, and prints the shares.
"""

import collections
import linecache
import os

import jax
import numpy as np
from drawn_loops import Program

import stridex as xp

FIRST = int(os.environ.get("FIRST_SEED", "0"))
EXAMPLES = int(os.environ.get("EXAMPLES", "24"))
EXPECTED = (IndexError, NameError)


def define(program, seed):
    name, names = f"<program {seed}>", {"__name__": "drawn"}
    linecache.cache[name] = len(program.source), None, program.source.splitlines(keepends=True), name
    exec(compile(program.source, name, "exec"), names)
    return names["program"]


def arguments(seed, bits):
    draws = np.random.default_rng(seed)
    reals = [draws.integers(0, 7, shape).astype(f"float{bits}") for shape in (6, 6, (5, 6))]
    return [*reals, draws.integers(0, 6, 6).astype(f"int{bits}")]


def outcome(function, given):
    """The results, and the arguments after a write through the array among those."""
    try:
        results = function(*given)
    except EXPECTED as error:
        return next(cls for cls in EXPECTED if isinstance(error, cls))
    values = [np.asarray(each).tolist() for each in results]
    results[3][0] = -1
    return values, [each.tolist() for each in given]


def check(seed, x64, counts):
    program = Program(seed)
    function, given = define(program, seed), arguments(seed, 64 if x64 else 32)
    ours, compiled = list(map(xp.asarray, given)), xp.jit(function, control_flow=True)
    expected = outcome(function, given)
    try:
        found = outcome(compiled, ours)
    except xp.TraceError as error:
        assert f"<program {seed}>:" in str(error)
        counts["refused"] += 1
        return
    assert found == expected, f"seed {seed}, x64 {x64}:\n{program.source}"
    counts["answered"] += 1
    reports = () if expected in EXPECTED else compiled.loops(*ours)
    for line in {report.line for report in reports if not program.loops[report.line]}:
        counts["rolled" if any(report.rolled for report in reports if report.line == line) else "unrolled"] += 1


def test_drawn_programs():
    counts = collections.Counter()
    for seed in range(FIRST, FIRST + EXAMPLES):
        for x64 in (False, True) if "EXAMPLES" in os.environ else [seed % 2 == 0]:
            with jax.enable_x64(x64):
                check(seed, x64, counts)
    print(dict(counts))
    assert counts["answered"] >= 9 * counts["refused"]
    assert counts["rolled"] >= 4 * counts["unrolled"] and counts["rolled"]
