"""The end of the demo: one NumPy script, run by `python` and then by `python -m stridex`."""

import subprocess
import sys
import time
from pathlib import Path

SCRIPT = Path(__file__).with_name("waves.py")


def run(*words):
    print(f"$ python {' '.join(words)}", flush=True)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], cwd=SCRIPT.parent, capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - start
    print(f"{done.stdout}{done.stderr}({seconds:.1f} s)\n")
    return done.stdout, seconds


def main(*arguments):
    expected, before = run(SCRIPT.name, *arguments)
    found, after = run("-m", "stridex", "--report", SCRIPT.name, *arguments)
    if found != expected:
        raise AssertionError("the two runs differ")
    print(f"The same output, at {before / after:.1f} times the speed, with start-up and compilation included")


if __name__ == "__main__":
    main(*sys.argv[1:])
