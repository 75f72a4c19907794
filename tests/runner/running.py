"""Running a script by `python` and by `python -m stridex`."""

import os
import subprocess
import sys
import textwrap
from typing import NamedTuple

EAGER = ("--threshold", "0")


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if type(text) is bytes else textwrap.dedent(text).lstrip("\n").encode())


def environment(folder, **more):
    """A user's, with a cache of its own, and none of the suite's settings for JAX."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "PYTHONDONT"))}
    return kept | {"XDG_CACHE_HOME": str(folder.with_name(f"{folder.name}-cache")), "JAX_PLATFORMS": "cpu", **more}


def python(folder, *words, stdin="", **more):
    command, names = [sys.executable, *words], environment(folder, **more)
    done = subprocess.run(command, cwd=folder, env=names, input=stdin, capture_output=True, text=True, timeout=90)
    return Outcome(done.returncode, done.stdout, done.stderr)


def runner(folder, *words, **more):
    """The outcome, and the report."""
    status, output, errors = python(folder, "-m", "stridex", "--report", *words, **more)
    errors, _, report = errors.rpartition("stridex: ")
    return Outcome(status, output, errors), report


def agree(folder, *words, options=(), **more):
    found, report = runner(folder, *options, *words, **more)
    expected = python(folder, *words, PYTHONDONTWRITEBYTECODE="1", **more)
    assert found == expected, f"{found}\n{expected}\n{report}"
    return found, report
