"""Compilations, first-run time and warm time of the library jobs: stridex against NumPy and jax.numpy.

    python benchmarks/library_speed.py [--rounds N] [part of a job's name ...]

The first line is for all the jobs, beside NumPy's time once the libraries have done their own imports. For the table,
one process finds the jobs on which jax.numpy gives NumPy's answer. Then each namespace runs those in a fresh
process, without the persistent cache: once cold, and several times warm, of which each job's fastest counts.
Times are the process's CPU time, which other work on the machine disturbs less than the clock; pin the run to one
core (`taskset -c 0`) and the two agree. The exit status is 1 if stridex compiles more or takes longer in total.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "conformance")]
run_jobs = importlib.import_module("run_jobs")

WARM_RUNS = 5
COLUMNS = ("compilations", "cold s", "warm ms")


def runnable(namespace, parts):
    """The names of the jobs that agree with NumPy."""
    jobs, tolerance = run_jobs.load_jobs(parts)
    xp, names = importlib.import_module(namespace), []
    for name, job in jobs.items():
        try:
            run_jobs.assert_agrees(job(xp), job(np), xp, tolerance)
        except Exception:
            continue
        names.append(name)
    return names


def measure(namespace, names):
    """Each job's compilations, cold seconds and warm milliseconds."""
    jobs = {name: job for name, job in run_jobs.load_jobs()[0].items() if name in names}
    jax, xp, events = importlib.import_module("jax"), importlib.import_module(namespace), []
    jax.config.update("jax_enable_compilation_cache", False)
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    jax.devices()

    def timed(job, module):
        start = time.process_time()
        for leaf in run_jobs.leaves(job(module)):
            np.asarray(leaf)
        return time.process_time() - start

    figures = {}
    for name, job in jobs.items():
        timed(job, np)  # the libraries' own lazy imports belong to neither namespace
        events.clear()
        seconds = timed(job, xp)
        figures[name] = [sum(event.endswith("backend_compile_duration") for event in events), seconds]
    for name, job in jobs.items():
        figures[name].append(1000 * min(timed(job, xp) for _ in range(WARM_RUNS)))
    return figures


def in_fresh_process(task, namespace, names):
    command = [sys.executable, __file__, "--task", task, "--namespace", namespace, *names]
    output = subprocess.run(command, env={**os.environ, "PYTHONWARNINGS": "ignore"}, stdout=subprocess.PIPE, check=True)
    return json.loads(output.stdout.splitlines()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--rounds", type=int, default=1, help="pairs of processes; each figure is the lowest")
    parser.add_argument("--task", choices=("runnable", "measure"), help=argparse.SUPPRESS)
    parser.add_argument("--namespace", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.task:
        task = runnable if arguments.task == "runnable" else measure
        print(json.dumps(task(arguments.namespace, arguments.jobs)))
        return 0

    every = list(run_jobs.load_jobs(arguments.jobs)[0])
    kernels, cold, warm = np.sum(list(in_fresh_process("measure", "stridex", every).values()), axis=0)
    plain = sum(seconds for _, seconds, _ in in_fresh_process("measure", "numpy", every).values())
    print(f"{len(every)} jobs: {kernels:.0f} compilations; first run {cold:.2f} s, warm {warm / 1000:.2f} s", end="")
    print(f"; NumPy {plain:.2f} s")
    names = in_fresh_process("runnable", "jax.numpy", arguments.jobs)
    if not names:
        raise SystemExit("jax.numpy runs none of these jobs")
    rounds = [
        [list(in_fresh_process("measure", namespace, names).values()) for namespace in ("stridex", "jax.numpy")]
        for _ in range(arguments.rounds)
    ]
    ours, theirs = np.min(rounds, axis=0)
    print(f"{'stridex / jax.numpy':32}" + "".join(f"{column:>20}" for column in COLUMNS))
    for name, left, right in zip([*names, "total"], [*ours, ours.sum(0)], [*theirs, theirs.sum(0)], strict=True):
        cells = (f"{a:.{digits}f} / {b:.{digits}f}" for a, b, digits in zip(left, right, (0, 2, 1), strict=True))
        print(f"{name:32}" + "".join(f"{cell:>20}" for cell in cells))
    return int((ours.sum(0) > theirs.sum(0)).any())


if __name__ == "__main__":
    sys.exit(main())
