"""Run scikit-learn's and SciPy's own Array API tests on array-api-strict, then on stridex, and compare.

    python conformance/run_libraries.py                          # everything: hours on one core
    python conformance/run_libraries.py scipy.fft scipy.stats --sample 4 --cases 1

stridex runs the tests that array-api-strict passes. The exit status is 1 unless it passes all of
scikit-learn's and 99% of SciPy's. Outcomes are kept in `--results`, and `--resume` runs only what is not yet
there; with `--retry`, also what did not pass. Samples are drawn by a hash of the name, so they are repeatable.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

from library_plugin import is_sampled

HERE = Path(__file__).resolve().parent
SUITES = (
    "sklearn",
    "scipy.cluster",
    "scipy.fft",
    "scipy.integrate",
    "scipy.signal",
    "scipy.spatial.transform",
    "scipy.stats",
)
REQUIRED = {"sklearn": 1.0, "scipy": 0.99}


def test_files(suite):
    """The directory that holds the library, and the files of `suite` that can take a namespace."""
    library, *parts = suite.split(".")
    root = Path(importlib.util.find_spec(library).origin).parent
    marks = ("yield_namespace", "yield_mixed", "parametrize_with_checks") if library == "sklearn" else (", xp", "(xp")
    files = sorted(root.joinpath(*parts).rglob("test_*.py"))
    return root.parent, [file for file in files if any(mark in file.read_text("utf-8") for mark in marks)]


def run_tests(suite, namespace, outcomes, *options):
    """Run pytest in a fresh process, away from this project's own pytest settings."""
    root, files = test_files(suite)
    environment = {
        **os.environ,
        "JAX_ENABLE_X64": "1",
        "SCIPY_ARRAY_API": "1" if suite.startswith("sklearn") else '["array_api_strict"]',
        "PYTHONPATH": os.pathsep.join([str(HERE), str(HERE.parent)]),
    }
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--disable-warnings", "-c", os.devnull]
    command += ["-p", "library_plugin", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
    command += [f"--rootdir={root}", f"--namespace={namespace}", f"--outcomes={outcomes}", *options, *map(str, files)]
    with outcomes.with_suffix(".log").open("w") as log:
        status = subprocess.run(command, env=environment, cwd=outcomes.parent, stdout=log, stderr=log).returncode
    if status not in (0, 1, 5):  # all passed, some failed, none selected
        raise SystemExit(f"pytest stopped with status {status}: see {log.name}")


def read_outcomes(path):
    """The latest record of each test."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {record["name"]: record for record in map(json.loads, lines)}


def choose(names, sample, cases):
    """One function in `sample`, and of each at most `cases` cases."""
    functions = {}
    for name in sorted(names, key=lambda name: zlib.crc32(name.encode())):
        if is_sampled(name, sample):
            functions.setdefault(name.partition("[")[0], []).append(name)
    return {name for group in functions.values() for name in group[:cases]}


def baseline(suite, arguments):
    """The tests that array-api-strict passes."""
    whole, path = (arguments.results / f"{suite}-1-in-{sample}-strict.jsonl" for sample in (1, arguments.sample))
    if arguments.resume and whole.exists():
        path = whole
    elif not (arguments.resume and path.exists()):
        partial = path.with_suffix(".partial")
        partial.write_text("")
        run_tests(suite, "array_api_strict", partial, f"--sample={arguments.sample}")
        partial.replace(path)
    return {name for name, record in read_outcomes(path).items() if record["outcome"] == "passed"}


def compare(suite, arguments):
    """Run one suite on both namespaces, print what differs, and return (passed, finished)."""
    wanted = choose(baseline(suite, arguments), arguments.sample, arguments.cases)
    path, only = arguments.results / f"{suite}-stridex.jsonl", arguments.results / f"{suite}-wanted.json"
    if not arguments.resume:
        path.unlink(missing_ok=True)
    done = {n for n, record in read_outcomes(path).items() if record["outcome"] == "passed" or not arguments.retry}
    if wanted - done:
        only.write_text(json.dumps(sorted(wanted - done)))
        run_tests(suite, "stridex", path, f"--only={only}", f"--limit={arguments.limit}")
    records = [record for name, record in sorted(read_outcomes(path).items()) if name in wanted]
    for record in records:
        if record["outcome"] != "passed":
            print(f"  {record['outcome']} {record['name']}: {record['reason']}")
    passed, unfinished = (sum(record["outcome"] == word for record in records) for word in ("passed", "unfinished"))
    # A test that stridex's run does not collect has array-api-strict written into its parameters.
    print(
        f"{suite}: stridex passes {passed} of {len(records) - unfinished} that array-api-strict passes;"
        f" {unfinished} more are unfinished, and {len(wanted) - len(records)} are for array-api-strict alone",
        flush=True,
    )
    return passed, len(records) - unfinished


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=SUITES, help="packages of sklearn or scipy")
    parser.add_argument("--sample", type=int, default=1, help="run one test function in this many")
    parser.add_argument("--cases", type=int, help="run stridex on at most this many cases of each function")
    parser.add_argument("--limit", type=float, default=0, help="CPU seconds after which a test counts as unfinished")
    parser.add_argument("--results", type=lambda text: Path(text).resolve(), default=HERE.parent / "build/libraries")
    parser.add_argument("--resume", action="store_true", help="keep the outcomes of an earlier run")
    parser.add_argument("--retry", action="store_true", help="with --resume, run the failed tests again")
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    totals = {}
    for suite in arguments.suites:
        totals.setdefault(suite.partition(".")[0], []).append(compare(suite, arguments))
    enough = True
    for library, counts in totals.items():
        passed, expected = map(sum, zip(*counts, strict=True))
        print(f"{library} in all: {passed} of {expected}")
        enough &= expected > 0 and passed >= REQUIRED[library] * expected
    return 0 if enough else 1


if __name__ == "__main__":
    sys.exit(main())
