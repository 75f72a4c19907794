"""Run scikit-learn's and SciPy's own Array API tests on array-api-strict, then on stridex, and compare.

    python conformance/run_libraries.py                          # everything: hours on one core
    python conformance/run_libraries.py sklearn scipy.fft --sample 10

stridex runs the tests that array-api-strict passes. The exit status is 1 unless it passes all of
scikit-learn's and 99% of SciPy's. Outcomes are kept in `--results`, and `--resume` runs only what is not yet
there; with `--retry`, also what failed.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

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


def compare(suite, arguments):
    """Run one suite on both namespaces, print what differs, and return (passed, expected)."""
    stem = arguments.results / f"{suite}-1-in-{arguments.sample}"
    theirs, ours, only = (Path(f"{stem}-{end}") for end in ("strict.jsonl", "stridex.jsonl", "wanted.json"))
    if not arguments.resume:
        theirs.unlink(missing_ok=True)
        ours.unlink(missing_ok=True)
    if not theirs.exists():
        partial = theirs.with_suffix(".partial")
        partial.write_text("")
        run_tests(suite, "array_api_strict", partial, f"--sample={arguments.sample}")
        partial.rename(theirs)
    wanted = {name for name, record in read_outcomes(theirs).items() if record["outcome"] == "passed"}
    done = {n for n, record in read_outcomes(ours).items() if record["outcome"] == "passed" or not arguments.retry}
    if wanted - done:
        only.write_text(json.dumps(sorted(wanted - done)))
        run_tests(suite, "stridex", ours, f"--only={only}")
    outcomes = read_outcomes(ours)
    # A test that stridex's run does not collect has array-api-strict written into its parameters.
    shared = sorted(wanted & outcomes.keys())
    missed = [outcomes[name] for name in shared if outcomes[name]["outcome"] != "passed"]
    for record in missed:
        print(f"  {record['outcome']} {record['name']}: {record['reason']}")
    print(
        f"{suite}: stridex passes {len(shared) - len(missed)} of the {len(shared)} that array-api-strict passes"
        f" ({len(wanted) - len(shared)} more are for array-api-strict alone)",
        flush=True,
    )
    return len(shared) - len(missed), len(shared)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=SUITES, help="packages of sklearn or scipy")
    parser.add_argument("--sample", type=int, default=1, help="run one test in this many, chosen by a hash of its name")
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
