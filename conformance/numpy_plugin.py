"""A pytest plugin that points the `np` of NumPy's own tests at `stridex.numpy`. `run_numpy_tests.py` drives it.

A test is named by its function and the position of its parameters, which is the same for both namespaces.
"""

import builtins
import collections
import functools
import importlib.util
import json
import signal
import sys
import types
from pathlib import Path

import numpy as np
import pytest

NAME = pytest.StashKey[str]()
LIMIT = 40  # seconds of CPU time for one test
MAKERS = ("array", "asarray", "full", "zeros", "ones", "arange", "empty")
PRODUCT = str(Path(__file__).resolve().parent.parent / "stridex")


class TooSlow(BaseException):
    """Stops a test; no `except Exception` swallows it."""


class Usage:
    """What the running test has touched."""

    borrowed = set()  # NumPy's own names, which stridex.numpy leaves out  # noqa: RUF012
    stridex = False
    collecting = True


class StandIn(types.ModuleType):
    """One of NumPy's modules as its tests see it. Their tables name what stridex leaves out, so that stays NumPy's."""

    def __init__(self, theirs):
        super().__init__(theirs.__name__)
        self.__dict__.update(_theirs=theirs, _sources=sources_for(theirs.__name__))

    def __getattr__(self, name):
        theirs = getattr(self._theirs, name)
        if isinstance(theirs, types.ModuleType) and name != "ma":
            return StandIn(theirs)
        if theirs is np.ndarray and Usage.collecting:  # or a subclass of it would keep the whole file from loading
            return theirs
        for ours, public in self._sources:
            if getattr(public, name, None) is theirs and hasattr(ours, name):
                found = getattr(ours, name)
                return for_tables(found, theirs) if self._theirs is np and name in MAKERS else found
        if self._theirs is np:
            Usage.borrowed.add(name)
        return theirs


def for_tables(ours, theirs):
    """A table of parameters may hold an array of objects or dates. That must not keep the whole file from loading."""

    @functools.wraps(ours)
    def function(*args, **kwargs):
        try:
            return ours(*args, **kwargs)
        except (TypeError, OverflowError):
            if not Usage.collecting:
                raise
            return theirs(*args, **kwargs)

    return function if Usage.collecting else ours


def sources_for(module):
    """Where ours are, for a module of NumPy's. Its tests import public names from private modules too."""
    parts = ["", ".lib.stride_tricks", ".testing"]
    parts += [part for part in (".linalg", ".fft", ".random") if module == f"numpy{part}"]
    if module.startswith("numpy.ma"):
        return []
    found = [part for part in parts if importlib.util.find_spec(f"stridex.numpy{part}")]
    return [(importlib.import_module(f"stridex.numpy{p}"), importlib.import_module(f"numpy{p}")) for p in found]


def redirect_imports():
    plain = builtins.__import__

    def redirected(name, globals=None, locals=None, fromlist=(), level=0):
        module = plain(name, globals, locals, fromlist, level)
        importer = str((globals or {}).get("__name__")).rpartition(".")[2]
        is_numpy = name.partition(".")[0] == "numpy"
        # C code imports in the name of the nearest Python frame, and passes no locals or an empty list.
        return StandIn(module) if is_numpy and importer.startswith("test_") and fromlist != [] else module

    builtins.__import__ = redirected


def pytest_addoption(parser):
    group = parser.getgroup("NumPy's tests")
    group.addoption("--only", type=Path, help="run the tests named in this JSON list, on stridex")
    group.addoption("--outcomes", type=Path, help="append one JSON line for each test to this file")


def pytest_configure(config):
    if config.getoption("only"):
        redirect_imports()
        array = importlib.import_module("stridex").Array
        array.astype = for_tables(array.astype, lambda x, dtype: np.asarray(x).astype(dtype))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    Usage.collecting = False
    positions = collections.Counter()
    for item in items:
        function = item.nodeid.partition("::")[2].partition("[")[0]
        item.stash[NAME] = f"{function}[{positions[function]}]"
        positions[function] += 1
    if only := config.getoption("only"):
        wanted = set(json.loads(only.read_text()))
        items[:] = [item for item in items if item.stash[NAME] in wanted]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    def stop(*_):
        raise TooSlow(f"stopped after {LIMIT} s")

    def watch(frame, *_):
        if frame.f_code.co_filename.startswith(PRODUCT) and frame.f_code.co_name not in ("_check", "_plain"):
            Usage.stridex |= not frame.f_code.co_filename.endswith("testing.py")
        if Usage.stridex:
            sys.setprofile(None)

    Usage.borrowed, Usage.stridex = set(), False
    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, LIMIT, 1)
    sys.setprofile(watch if item.config.getoption("only") else None)
    try:
        return (yield)
    finally:
        sys.setprofile(None)
        signal.setitimer(signal.ITIMER_PROF, 0)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.when == "call" or not report.passed:
        record = {
            "name": item.stash[NAME],
            "passed": report.passed and not hasattr(report, "wasxfail"),
            "error": "" if call.excinfo is None else " ".join(call.excinfo.exconly().split())[:300],
            "borrowed": sorted(Usage.borrowed),
            "ran_stridex": Usage.stridex,
        }
        with item.config.getoption("outcomes").open("a") as file:
            print(json.dumps(record), file=file)
    return report
