"""Run the jobs of `library_jobs.py` on stridex and on NumPy, and compare.

    python conformance/run_jobs.py [part of a job's name ...]

A job agrees if its arrays are still stridex's, with NumPy's shapes, dtypes and values. The exit status is 1 if any
does not.
"""

import importlib
import os
import sys
import traceback

import numpy as np


def load_jobs(parts=()):
    """The jobs by name, and their tolerance. Call this before anything imports SciPy or JAX."""
    os.environ.update(SCIPY_ARRAY_API="1", JAX_ENABLE_X64="1")
    module = importlib.import_module("library_jobs")
    jobs = {name.removeprefix("case_"): job for name, job in vars(module).items() if name.startswith("case_")}
    return {name: job for name, job in jobs.items() if any(part in name for part in parts or [""])}, module.TOLERANCE


def leaves(result):
    """The arrays and numbers in what a job returns."""
    return [leaf for item in result for leaf in leaves(item)] if isinstance(result, list | tuple) else [result]


def assert_agrees(result, expected, xp, tolerance):
    for ours, theirs in zip(leaves(result), leaves(expected), strict=True):
        is_array = isinstance(theirs, np.ndarray)
        assert not is_array or ours.__array_namespace__() is xp, f"a result is a {type(ours)}"
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=tolerance, atol=tolerance / 1000, strict=is_array)


def main(parts):
    jobs, tolerance = load_jobs(parts)
    xp, failed = importlib.import_module("stridex"), 0
    for name, job in jobs.items():
        try:
            assert_agrees(job(xp), job(np), xp, tolerance)
        except Exception:
            failed += 1
            print(f"{name}: {traceback.format_exc()}", flush=True)
    print(f"{len(jobs) - failed} of {len(jobs)} jobs agree with NumPy")
    return 1 if failed or not jobs else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
