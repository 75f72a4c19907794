"""Run a checkout of the official Array API test suite against a namespace, and print the counts.

    python conformance/run_suite.py path/to/array-api-tests
    python conformance/run_suite.py path/to/array-api-tests --module numpy --seed 2 --select test_fft.py

Options that this script does not know go to pytest, as in `-k searchsorted -x`.
"""

import argparse
import collections
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
API_VERSION = "2025.12"

NEEDS = """\
The official suite is not part of this repository. It needs a checkout of data-apis/array-api-tests at commit
55fcc60179efa2680ddd6cd926ddf17b83530e2b, with its `array-api` submodule at
5f847a3858875c682ae901aa22b0413bf24be9da, and the packages of stridex's `conformance` extra. Then run

    make conformance SUITE=path/to/array-api-tests
"""


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    """This script's options, and those left for pytest."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("suite", nargs="?", default="", help="the checkout of data-apis/array-api-tests")
    parser.add_argument("--module", default="stridex", help="the namespace to test, such as numpy or jax.numpy")
    parser.add_argument("--max-examples", type=int, default=20, help="Hypothesis examples for each test (20)")
    parser.add_argument("--seed", type=int, default=1, help="Hypothesis seed (1)")
    parser.add_argument("--x64", choices=["on", "off"], default="on", help="JAX_ENABLE_X64 (on)")
    parser.add_argument("--select", nargs="+", default=[""], metavar="TEST", help="files or ids in array_api_tests/")
    return parser.parse_known_args()


def missing(suite: str) -> str | None:
    """What keeps `suite` from being a usable checkout, if anything."""
    if not suite:
        return "No checkout was named."
    if not Path(suite, "array_api_tests").is_dir():
        return f"{suite} has no array_api_tests directory."
    if not Path(suite, "array-api", "src").is_dir():
        return f"The array-api submodule of {suite} is not checked out."
    return None


def run_pytest(options: argparse.Namespace, extra: list[str], scratch: Path) -> int:
    """Run the suite from `scratch`, so that it leaves the checkout clean and replays no example of an earlier run."""
    suite = Path(options.suite).resolve()
    environment = {
        **os.environ,
        "ARRAY_API_TESTS_MODULE": options.module,
        "ARRAY_API_TESTS_VERSION": API_VERSION,
        "JAX_ENABLE_X64": "1" if options.x64 == "on" else "0",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
    }
    command = [
        *(sys.executable, "-m", "pytest", "-q", "-rfEs", "-p", "no:cacheprovider", "--disable-deadline"),
        "--disable-warnings",  # the suite warns of each sentence in the standard that it cannot parse
        # Without these, the suite would pick up any skips.txt or xfails.txt that lies in the checkout.
        f"--skips-file={os.devnull}",
        f"--xfails-file={os.devnull}",
        f"--rootdir={suite}",
        f"--max-examples={options.max_examples}",
        f"--hypothesis-seed={options.seed}",
        f"--junit-xml={scratch / 'report.xml'}",
        *(str(suite / "array_api_tests" / test) for test in options.select),
        *extra,
    ]
    return subprocess.run(command, cwd=scratch, env=environment, check=False).returncode


def count_outcomes(report: Path) -> collections.Counter[str]:
    """How many tests of a JUnit report passed, and how many ended as a `failure`, an `error` or `skipped`."""
    return collections.Counter(
        next((child.tag for child in case if child.tag in ("failure", "error", "skipped")), "passed")
        for case in ElementTree.parse(report).iter("testcase")
    )


def main() -> int:
    """Run the suite; the exit status is pytest's, or 2 with no checkout."""
    options, extra = parse_arguments()
    if problem := missing(options.suite):
        print(f"{problem}\n\n{NEEDS}", file=sys.stderr)
        return 2
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        status = run_pytest(options, extra, Path(scratch))
        report = Path(scratch, "report.xml")
        if not report.exists():
            print(f"pytest ended with status {status} before it had reported on any test.", file=sys.stderr)
            return status or 1
        counts = count_outcomes(report)
    print(
        f"\n{options.module}, Array API {API_VERSION}, x64 {options.x64}, {options.max_examples} examples, "
        f"seed {options.seed}: {counts['passed']} passed, {counts['failure']} failed, {counts['error']} errors, "
        f"{counts['skipped']} skipped, of {counts.total()}, in {time.monotonic() - started:.0f} s"
    )
    return status


if __name__ == "__main__":
    sys.exit(main())
