"""Interleaved timing, and the libraries to time against."""

import importlib
import importlib.util
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import stridex as xp
import stridex.numpy


class Library(NamedTuple):
    """A library's functions; and how to give it a copy of a NumPy array, wait for that, and get one back."""

    namespace: Any
    load: Callable[[np.ndarray], Any]
    wait: Callable[[Any], Any]
    unload: Callable[[Any], np.ndarray] = np.asarray


def mutable_libraries(device: jax.Device) -> dict[str, Library]:
    """Those that run NumPy's indexing syntax as it stands."""
    found = {
        "stridex": Library(stridex.numpy, stridex.numpy.array, xp.Array.block_until_ready),
        "NumPy": Library(np, np.array, lambda _: None),
    }
    on_gpu = device.platform == "gpu"
    if importlib.util.find_spec("torch") and (on_gpu or device.platform == "cpu"):
        torch = importlib.import_module("torch")
        if not on_gpu or torch.cuda.is_available():
            found["PyTorch"] = Library(
                torch,
                lambda a: torch.tensor(a, device="cuda" if on_gpu else "cpu"),
                lambda _: torch.cuda.synchronize() if on_gpu else None,
                lambda t: t.cpu().numpy(),
            )
    if on_gpu and importlib.util.find_spec("cupy"):
        cupy = importlib.import_module("cupy")
        found["CuPy"] = Library(cupy, cupy.array, lambda _: cupy.cuda.Device().synchronize(), cupy.asnumpy)
    return found


def race(jobs: dict[str, Callable[[], Any]], rounds: int = 9, calls: int = 1) -> dict[str, float]:
    """Seconds a call for each job: the best of `rounds`, taken in turn so that noise hits all alike."""
    best = dict.fromkeys(jobs, math.inf)
    for job in jobs.values():
        job()
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def extra_memory(job: Callable[[], Any]) -> int:
    """How far one call raises the resident memory, in bytes. Linux only."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _resident("VmRSS")
    job()
    return _resident("VmHWM") - before


def _resident(field: str) -> int:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024


def print_table(title: str, header: list[str], rows: list[list[Any]]) -> None:
    """In Markdown, as the docs hold it."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print_row(row)


def print_row(row: list[Any]) -> None:
    print("| " + " | ".join(_format(cell) for cell in row) + " |", flush=True)


def _format(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell >= 100 else f"{cell:.1f}" if cell >= 10 else f"{cell:.2f}"
    return "" if cell is None else str(cell)
