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
from benchmarks.harness import mutable_libraries, print_table, race
from benchmarks.large import mutable_job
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

    loops: dict[str, tuple[Callable[[int], object], int]] = {
        "200 reads `v[v < p]`": (lambda _: v[v < rng.random()], 200),
        "200 updates `v[v < p] *= c`": (update, 200),
        "`x[k, :k] = c`, 50 values of `k`": (triangle, 50),
        "`x[i] = x[i - 1] + i`, 100 rows": (recurrence, 100),
    }
    rows = []
    for name, (step, count) in loops.items():
        events.clear()
        for k in range(count):
            step(k)
        rows.append([name, sum(event.endswith("backend_compile_duration") for event in events)])
    print_table("Compilations", ["loop", "kernels"], rows)


def _resident(field: str) -> int:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024


def _time_and_memory(scale: float) -> dict[str, tuple[float, int]]:
    """For each workload, its time and how far one call raises the resident memory (Linux only)."""
    found = {}
    for work in workloads(np.float32, scale):
        job = mutable_job("stridex", mutable_libraries(jax.devices()[0])["stridex"], work)
        seconds = race({"": job})[""]
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _resident("VmRSS")
        job()
        found[work.name] = seconds, _resident("VmHWM") - before
    return found


def growth() -> None:
    """Each size runs in a fresh process, so that neither inherits the other's freed memory."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = pool.map(_time_and_memory, (1, 10))
    rows = [
        [name, large[name][0] / seconds, memory / 2**20, large[name][1] / 2**20]
        for name, (seconds, memory) in small.items()
    ]
    print_table("At ten times the size", ["work", "time ratio", "extra MB at 1x", "extra MB at 10x"], rows)


def import_time() -> None:
    compileall.compile_dir(Path(xp.__file__).parent, quiet=1)  # as an installer does
    script = "import time, jax; start = time.perf_counter(); import stridex; print(time.perf_counter() - start)"
    seconds = min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5))
    print(f"\n`import stridex` adds {seconds * 1e3:.0f} ms to `import jax`.")
