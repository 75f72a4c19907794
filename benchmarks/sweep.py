"""python -m benchmarks.sweep [text ...]

Calls every public function once on about a million elements, in float32 with x64 off, beside NumPy. Reports the time
of that first call and how far it raises the process's resident memory, and fails if either is over its limit.
Functions that share a kernel share its compilation, which the first of them pays for. Needs Linux and glibc.
"""

import argparse
import ctypes
import gc
import re
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

import stridex as xp
from benchmarks.calls import Call, cases

EXTRA_SECONDS = 5  # beyond NumPy's own time
MEMORY_FACTOR = 4  # times NumPy's peak
ALLOWANCE = 100  # MiB beyond that: the compiler's own memory counts too


class Cost(NamedTuple):
    wall: float
    cpu: float  # of all threads
    peak: float  # MiB


def _resident(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _wait(result: Any) -> None:
    if isinstance(result, list | tuple) and result and not isinstance(result[0], float):
        for item in result:
            _wait(item)
    elif isinstance(result, xp.Array | jax.Array):
        result.block_until_ready()


def measure(job: Callable[[], Any], arguments: list[Any]) -> Cost:
    """The cost of `job`, which may leave its result in `arguments`."""
    _wait(arguments)
    gc.collect()
    gc.freeze()  # so that the next collection is quick
    ctypes.CDLL(None).malloc_trim(0)  # memory that the allocator has kept would hide a peak
    Path("/proc/self/clear_refs").write_text("5")
    before, wall, cpu = _resident("VmRSS"), time.perf_counter(), time.process_time()
    _wait([job(), arguments])
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, max(_resident("VmHWM") - before, 0))


def _first_call(call: Call, function: Callable[..., Any], load: Callable[[np.ndarray], Any]) -> Cost:
    loaded: list[Any] = []

    def keep(array: np.ndarray) -> Any:
        loaded.append(load(array))
        return loaded[-1]

    return measure(call.bind(function, keep), loaded)


def misses(ours: Cost, theirs: Cost) -> list[str]:
    """Other work on the machine stretches the wall clock, and threads add up in CPU time, so both must be over."""
    slow = min(ours.wall - theirs.wall, ours.cpu - theirs.cpu) > EXTRA_SECONDS
    large = ours.peak > MEMORY_FACTOR * theirs.peak + ALLOWANCE
    return ["time"] * slow + ["memory"] * large


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep")
    parser.add_argument("names", nargs="*", help="only the calls whose name has one of these texts")
    parser.add_argument("--skip", nargs="+", default=[], help="leave out those whose name has one of these texts")
    parser.add_argument("--side", type=int, default=1000, help="of the square arrays; a multiple of 4")
    options = parser.parse_args()
    chosen = [c for c in cases(options.side) if not options.names or any(text in c.name for text in options.names)]
    chosen = [c for c in chosen if not any(text in c.name for text in options.skip)]
    if not chosen:
        parser.error(f"no call has any of {options.names} in its name")
    jax.config.update("jax_enable_x64", False)
    jax.config.update("jax_enable_compilation_cache", False)
    warnings.simplefilter("ignore", RuntimeWarning)  # NumPy's, of overflow
    np.sum(xp.ones(2)).block_until_ready()  # starting the compiler is no function's own cost

    print("| call | s | CPU s | MiB | NumPy s | NumPy MiB | over |\n" + "| --- " * 7 + "|")
    failures = []
    for name, function, reference, call in chosen:
        print(f"| {name} | ", end="", flush=True)  # now, in case the call never ends
        theirs = _first_call(call, reference, np.copy)
        try:
            ours = _first_call(call, function, xp.asarray)
        except Exception as error:
            over, figures = [repr(error)[:200]], " | | "
        else:
            over, figures = misses(ours, theirs), f"{ours.wall:.2f} | {ours.cpu:.2f} | {ours.peak:.0f}"
        print(f"{figures} | {theirs.wall:.2f} | {theirs.peak:.0f} | {', '.join(over)} |", flush=True)
        failures += [name] * bool(over)
    print(f"\n{len(chosen) - len(failures)} of {len(chosen)} calls are within the limits", *failures, sep="\nover: ")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
