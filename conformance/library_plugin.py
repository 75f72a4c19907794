"""A pytest plugin that points scikit-learn's and SciPy's installed Array API tests at one namespace.

`run_libraries.py` drives it. By hand, with this directory on the path:

    SCIPY_ARRAY_API='["array_api_strict"]' JAX_ENABLE_X64=1 \\
        pytest -p library_plugin --namespace stridex --pyargs scipy.cluster

Only the tests that take a namespace are kept. Each has a name that is the same for every namespace, so
that two runs can be compared.
"""

import importlib
import json
import signal
import sys
import zlib
from pathlib import Path

import pytest

NAME = pytest.StashKey[str]()


class TooSlow(BaseException):
    """Stops a test; no `except Exception` in a library swallows it."""


def is_sampled(name, sample):
    """Whether a test's function is among the one in `sample` that are kept."""
    return zlib.crc32(name.partition("[")[0].encode()) % sample == 0


def pytest_addoption(parser):
    group = parser.getgroup("library tests")
    group.addoption("--namespace", default="stridex", help="the module to test")
    group.addoption("--sample", type=int, default=1, help="keep one test function in this many, by a hash of its name")
    group.addoption("--limit", type=float, default=0, help="stop a test after this many seconds of CPU time")
    group.addoption("--only", type=Path, help="keep the tests named in this JSON list")
    group.addoption("--outcomes", type=Path, help="append one JSON line for each test to this file")


def pytest_configure(config):
    if any("sklearn" in argument for argument in config.args):
        point_sklearn_at(config.getoption("namespace"))


def point_sklearn_at(namespace):
    """Replace the generators from which scikit-learn's tests draw their parameters."""
    support = importlib.import_module("sklearn.utils._array_api")
    checks = importlib.import_module("sklearn.utils.estimator_checks")

    def namespaces(include_numpy_namespaces=True):
        yield namespace

    def combinations(include_numpy_namespaces=True):
        yield namespace, None, "float64"
        yield namespace, None, "float32"

    def mixtures():
        ours, numpy = support.NamespaceAndDevice(namespace, None), support.NamespaceAndDevice("numpy", None)
        yield ours, numpy, f"{namespace} to numpy"
        yield numpy, ours, f"numpy to {namespace}"

    for module in (support, checks):
        module.yield_namespaces = namespaces
        module.yield_namespace_device_dtype_combinations = combinations
        module.yield_mixed_namespace_input_permutations = mixtures


def point_item_at(item, namespace):
    """Make a collected test use `namespace`; False if it takes none."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if not item.module.__name__.startswith("scipy."):
        # One of scikit-learn's estimator checks is bound to array-api-strict by name.
        keywords = getattr(parameters.get("check"), "keywords", {})
        if "array_namespace" in keywords:
            keywords["array_namespace"] = namespace
            return True
        return namespace in item.name.partition("[")[2]
    # SciPy's `xp` fixture has a fixed list of backends: take over array-api-strict's place in it.
    if getattr(parameters.get("xp"), "__name__", None) != "array_api_strict":
        return False
    parameters["xp"] = importlib.import_module(namespace)
    sys.modules["scipy.conftest"].xp_known_backends.add(namespace)
    return True


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    namespace, sample, only = (config.getoption(option) for option in ("namespace", "sample", "only"))
    wanted = None if only is None else set(json.loads(only.read_text()))
    kept = []
    for item in items:
        if not point_item_at(item, namespace):
            continue
        function, bracket, parameters = item.nodeid.partition("::")[2].partition("[")
        parameters = parameters.replace("array_api_strict", "xp").replace(namespace, "xp")
        name = item.stash[NAME] = f"{item.module.__name__}::{function}{bracket}{parameters}"
        if is_sampled(name, sample) and (wanted is None or name in wanted):
            kept.append(item)
    items[:] = kept


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    limit = item.config.getoption("limit")
    if not limit:
        return (yield)

    def stop(*_):
        raise TooSlow(f"stopped after {limit} s")

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, limit, 1)
    try:
        return (yield)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = yield
    path = item.config.getoption("outcomes")
    if path is not None and (report.when == "call" or not report.passed):
        reason = "" if call.excinfo is None else " ".join(call.excinfo.exconly().split())[:300]
        outcome = "unfinished" if call.excinfo is not None and call.excinfo.type is TooSlow else report.outcome
        with path.open("a") as file:
            print(json.dumps({"name": item.stash[NAME], "outcome": outcome, "reason": reason}), file=file)
    return report
