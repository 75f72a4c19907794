"""Run thirteen files of NumPy's own tests, which ship in its wheel, with their `np` pointed at `stridex.numpy`.

    python conformance/run_numpy_tests.py
    python conformance/run_numpy_tests.py function_base -k TestCov --verbose

Of each test that NumPy passes, the first two parameter sets run. A failure is sorted by its error where that is
plain. The others are listed in `numpy_failures/<file>.toml`, under "out of scope", "listed difference" (in
docs/differences.md) or "known fault":

    ["known fault"]
    "TestCov::test_empty" = "what goes wrong"

The exit status is 1 if fewer than 77% of those that reach stridex pass, or if a failure has no reason.
"""

import argparse
import collections
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
NUMPY = Path(np.__file__).parent
RESULTS = HERE.parent / "build" / f"numpy-{np.__version__}"
IN_CORE = ("indexing", "item_selection", "numeric")
IN_LIB = "index_tricks shape_base stride_tricks twodim_base function_base arraysetops arraypad nanfunctions histograms"
FILES = {
    **{name: NUMPY / f"_core/tests/test_{name}.py" for name in IN_CORE},
    "core_shape_base": NUMPY / "_core/tests/test_shape_base.py",
    **{name: NUMPY / f"lib/tests/test_{name}.py" for name in IN_LIB.split()},
}
REQUIRED = 0.77
WITHOUT_US = "passed on NumPy's own code alone"  # its constants, dtype queries and private helpers
BY_ERROR = {
    r"stridex (holds|has no dtype)|not support(ed)? (the )?dtype": (
        "out of scope",
        "another dtype, or a view as a subclass",
    ),
    r"DID NOT WARN.*RuntimeWarning|No warning raised|DID NOT RAISE.*FloatingPointError": (
        "listed difference",
        "no floating-point warnings",
    ),
    r'Regex pattern did not match|^AssertionError: ".*" does not match "': ("listed difference", "an error's wording"),
    r"has one array type": ("out of scope", "a subclass"),
}


def run_tests(name, outcomes, *options, verbose=False):
    """Run pytest in a fresh process, away from this project's own pytest settings, and read its records."""
    environment = {**os.environ, "JAX_ENABLE_X64": "0", "PYTHONPATH": os.pathsep.join([str(HERE), str(HERE.parent)])}
    command = [sys.executable, "-m", "pytest", "-q", "--disable-warnings", "-c", os.devnull, "-m", "not slow"]
    command += ["--tb=short" if verbose else "--tb=no", "-p", "numpy_plugin", "-p", "no:cacheprovider"]
    command += [f"--rootdir={NUMPY}", f"--outcomes={outcomes}", *options, str(FILES[name])]
    outcomes.write_text("")
    done = subprocess.run(command, env=environment, cwd=RESULTS, capture_output=not verbose, text=True)
    if done.returncode not in (0, 1, 5):  # all passed, some failed, none selected
        raise SystemExit(f"pytest stopped with status {done.returncode}; --verbose shows why")
    return [json.loads(line) for line in outcomes.read_text().splitlines()]


def chosen_tests(name):
    """The path of a list of the tests to run, which one run on NumPy makes."""
    path = RESULTS / f"{name}-chosen.json"
    if not path.exists():
        functions = collections.defaultdict(list)
        for record in run_tests(name, RESULTS / f"{name}-numpy.jsonl"):
            if record["passed"]:
                functions[record["name"].partition("[")[0]].append(record["name"])
        path.write_text(json.dumps([test for tests in functions.values() for test in tests[:2]]))
    return path


def reason_for(record, listed):
    function = record["name"].partition("[")[0]
    for kind, reasons in listed.items():
        if function in reasons:
            return kind, reasons[function]
    for pattern, reason in BY_ERROR.items():
        if re.search(pattern, record["error"]):
            return reason
    return "unsorted", f"{record['error']} {record['borrowed'] or ''}"


def compare(name, arguments):
    """Run one file on stridex, print its failures, and count its tests by outcome."""
    path, chosen = HERE / "numpy_failures" / f"{name}.toml", chosen_tests(name)
    listed = tomllib.loads(path.read_text("utf-8")) if path.exists() else {}
    options = [f"--only={chosen}", *(["-k", arguments.k] if arguments.k else [])]
    records = run_tests(name, RESULTS / f"{name}-stridex.jsonl", *options, verbose=arguments.verbose)
    counts = collections.Counter()
    for record in records:
        if record["passed"]:
            counts["passed" if record["ran_stridex"] else WITHOUT_US] += 1
            continue
        kind, reason = reason_for(record, listed)
        counts[kind] += 1
        if arguments.all or kind in ("unsorted", "known fault"):
            print(f"  {kind}: {record['name']}: {reason}")
    if not arguments.k:
        counts["unsorted"] += len(json.loads(chosen.read_text())) - len(records)  # not collected
    print(f"{name}: {describe(counts)}", flush=True)
    return counts


def describe(counts):
    return f"of {counts.total()}, " + ", ".join(f"{count} {kind}" for kind, count in counts.most_common() if count)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", default=list(FILES), help=", ".join(FILES))
    parser.add_argument("-k", help="pytest's filter")
    parser.add_argument("--verbose", action="store_true", help="show pytest's tracebacks")
    parser.add_argument("--all", action="store_true", help="list every failure, not only faults")
    arguments = parser.parse_args()
    if unknown := set(arguments.files) - set(FILES):
        parser.error(f"the files are {', '.join(FILES)}; got {', '.join(unknown)}")
    RESULTS.mkdir(parents=True, exist_ok=True)
    counts = sum((compare(name, arguments) for name in arguments.files), collections.Counter())
    share = counts["passed"] / max(counts.total() - counts[WITHOUT_US], 1)
    print(f"in all: {describe(counts)}; {share:.1%} pass")
    return 0 if share >= REQUIRED and not counts["unsorted"] else 1


if __name__ == "__main__":
    sys.exit(main())
