"""Run drawn programs as scripts, by `python` and by `python -m stridex --threshold 0`, and compare all that they do.

    python tests/control/drawn_scripts.py 0 200      # the first seed, and how many
    python tests/control/drawn_scripts.py 17 --show  # one script's source, and its verdict

Odd seeds have the program's statements at the top level of the script. The exit status is 1 if any answer is wrong.
"""

import argparse
import ast
import collections
import concurrent.futures
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from drawn_plain import PlainProgram
from drawn_programs import Program

# These make compiling quicker, and are right for programs as small as these.
QUICK_FLAGS = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"

_START = """\
import atexit, operator, re, sys, time
import numpy as np

np.seterr(all="ignore")
np.random.seed({seed})
array = lambda values: np.array(values, np.float64)

def arguments(call):
    draws = np.random.default_rng([{seed}, call])
    reals = [draws.integers(0, 7, shape).astype(np.float64) for shape in (6, 6, (5, 6))]
    return *reals, draws.integers(0, 6, 6), draws.integers(0, 256, 6).astype(np.uint8)

def write_state(*values):
    with open("state.txt", "a") as file:
        print(re.sub("0x[0-9a-fA-F]+", "", repr([*values, rest() if {is_plain} else None])), file=file)

"""
_CALLS = """
for call in range(3):
    if call:
        change(call)
    given = arguments(call)
    try:
        results = operator.call(program, given[0], grid if {passes_grid} else given[1], *given[2:])
        results[0][0] = 6 - results[0][0]
        print(results)
    except Exception as error:
        print(repr(error))
        if call == 2:
            raise
    finally:
        write_state(given, state())
"""
# Without a handler around it, the script's variables need be right only when it ends by itself.
_FINAL_STATE = """
final = {name: value for name, value in sys.modules[__name__].__dict__.items() if not name.startswith("_")}
write_state(sorted(final.items(), key=lambda each: each[0]))
"""


class _AtTopLevel(ast.NodeTransformer):
    def visit_Return(self, node):
        return ast.parse("write_state(u, s, n, t, q); sys.exit(3)").body

    def visit_Global(self, _):
        return ast.Pass()

    visit_Nonlocal = visit_Global


def source_of(seed):
    program = (PlainProgram if seed % 4 >= 2 else Program)(seed)
    start = _START.format(seed=seed, is_plain=type(program) is PlainProgram)
    if seed % 2 == 0:
        first = "    def program(a, b, m, k, h):\n"  # with an effect after that, only parts of it are compiled
        source = program.source.replace(first, first + "        time.sleep(0)\n" * (seed % 8 > 0))
        return start + source + _CALLS.format(passes_grid=program.passes_grid)
    *before, make, _ = ast.parse(program.source).body
    (function,) = [node for node in make.body if getattr(node, "name", "") == "program"]
    body = _AtTopLevel().visit(ast.Module(function.body[:-1], [])).body
    given = ast.parse("level = 1; a, b, m, k, h = arguments(0); atexit.register(write_state, a, b, m, k, history)").body
    return start + ast.unparse(ast.Module([*before, *given, *body], [])) + _FINAL_STATE


class Verdict(NamedTuple):
    wrong: str
    entered: int  # the passes and runs that were compiled


def outcome(source, *command):
    """What the script has done, and the runner's report."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        Path(folder, "script.py").write_text(source)
        names = {"XDG_CACHE_HOME": cache, "XLA_FLAGS": QUICK_FLAGS, "JAX_PLATFORMS": "cpu", "PYTHONHASHSEED": "0"}
        done = subprocess.run(
            [sys.executable, *command, "script.py"], cwd=folder, env=os.environ | names, capture_output=True, text=True
        )
        errors, _, report = done.stderr.replace(os.path.realpath(folder), "").partition("stridex: ")
        files = {file.name: file.read_text() for file in Path(folder).iterdir()}
    return {"the status": done.returncode, "the output": done.stdout, "stderr": errors, "the files": files}, report


def judge(seed, source_for_runner=lambda source: source):
    source = source_of(seed)
    expected, _ = outcome(source)
    found, report = outcome(source_for_runner(source), "-m", "stridex", "--threshold", "0", "--report")
    wrong = [_difference(name, found[name], value) for name, value in expected.items() if found[name] != value]
    counts = re.findall(r"for ([\d,]+) (?:passes|times)", report)
    return Verdict("; ".join(wrong), sum(int(each.replace(",", "")) for each in counts))


def _difference(name, found, expected):
    pairs = enumerate(zip(str(found), str(expected), strict=False))
    start = max(next((place for place, (one, other) in pairs if one != other), 0) - 60, 0)
    return f"{name}: {str(found)[start:][:300]!r}, and not {str(expected)[start:][:300]!r}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int, nargs="?", default=1)
    parser.add_argument("--show", action="store_true", help="print the first seed's source")
    options = parser.parse_args()
    if options.show:
        print(source_of(options.first), flush=True)
    seeds, counts = range(options.first, options.first + options.count), collections.Counter()
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        for seed, verdict in zip(seeds, pool.map(judge, seeds), strict=True):
            counts.update(wrong=bool(verdict.wrong), entered=bool(verdict.entered), units=verdict.entered)
            if verdict.wrong:
                print(f"seed {seed}: {verdict.wrong}", flush=True)
    print(f"{counts['wrong']} wrong; {counts['entered']} ran compiled code, {counts['units']} passes and calls in all")
    return counts["wrong"] > 0


if __name__ == "__main__":
    sys.exit(main())
