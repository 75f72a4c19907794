"""What is not one call's speed: compilations, growth with size, and the time to import."""

import compileall
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import jax
import numpy as np

import stridex as xp
from benchmarks.harness import extra_memory, mutable_libraries, print_table, race
from benchmarks.large import copy_job, mutable_job
from benchmarks.workloads import workloads


def compilations() -> None:
    events: list[str] = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
    rng = np.random.default_rng(0)
    v, x = xp.asarray(rng.random(100_000, np.float32)), xp.asarray(np.zeros((100, 100), np.float32))
    w = xp.asarray(rng.random(120_000, np.float32))

    def update(_: int) -> None:
        w[w < rng.random()] *= 1.001

    def triangle(k: int) -> None:
        x[k, :k] = 2.0

    def recurrence(i: int) -> None:
        x[i] = x[i - 1] + i

    pos, vel = map(xp.asarray, np.random.default_rng(1).standard_normal((2, 400_000, 3), np.float32))

    def particles(_: int) -> float:
        nonlocal pos, vel
        vel[:, 2] -= 0.1
        pos += 0.1 * vel
        alive = pos[:, 2] > -2
        pos, vel = pos[alive], vel[alive]
        return float(0.5 * xp.sum(vel**2) + xp.sum(pos[:, 2]))

    loops: dict[str, tuple[Callable[[int], object], int]] = {
        "200 reads `v[v < p]`": (lambda _: v[v < rng.random()], 200),
        "200 updates `v[v < p] *= c`": (update, 200),
        "`x[k, :k] = c`, 50 values of `k`": (triangle, 50),
        "`x[i] = x[i - 1] + i`, 100 rows": (recurrence, 100),
        "400,000 particles, of which some drop out in each of 40 steps": (particles, 40),
    }
    rows = []
    for name, (step, count) in loops.items():
        events.clear()
        for k in range(count):
            step(k)
        rows.append([name, sum(event.endswith("backend_compile_duration") for event in events)])
    print_table("Compilations", ["loop", "kernels"], rows)


def _times_and_memory(scale: float) -> dict[str, tuple[float, float, int]]:
    """For each workload, its time, a plain copy's, and how far one call raises the resident memory (Linux only)."""
    found = {}
    for work in workloads(np.float32, scale):
        job = mutable_job("stridex", mutable_libraries(jax.devices()[0])["stridex"], work)
        seconds = race({"work": job, "copy": copy_job(work)})
        found[work.name] = seconds["work"], seconds["copy"], extra_memory(job)
    return found


def growth() -> None:
    """Each size runs in a fresh process, so that neither inherits the other's freed memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(_times_and_memory, (1, 10))
    rows = []
    for name, (seconds, copying, memory) in small.items():
        grown, copy_grown = large[name][0] / seconds, large[name][1] / copying
        rows.append([name, grown, copy_grown, grown / copy_grown, memory / 2**20, large[name][2] / 2**20])
    header = ["work", "time ratio", "a copy's", "quotient", "extra MB at 1x", "extra MB at 10x"]
    print_table("At ten times the size", header, rows)


def import_time() -> None:
    compileall.compile_dir(Path(xp.__file__).parent, quiet=1)  # as an installer does
    script = "import time, jax; start = time.perf_counter(); import stridex; print(time.perf_counter() - start)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5))
    print(f"\n`import stridex` adds {seconds * 1e3:.0f} ms to `import jax`.")
