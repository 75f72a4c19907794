"""Settings for every test: 64 bits on and four CPU devices, unless told otherwise; executors; seeds."""

import collections
import gc
import importlib.util
import os
from pathlib import Path

import jax
import pytest

jax.config.update("jax_enable_x64", os.environ.get("JAX_ENABLE_X64", "1") == "1")
jax.config.update("jax_num_cpu_devices", int(os.environ.get("JAX_NUM_CPU_DEVICES", "4")))
jax.config.update("jax_traceback_in_locations_limit", 0)  # recording pytest's deep stack slows every compilation
# Each worker, and many a test, compiles programs that another has. JAX reports one that it loads as compiled.
if "JAX_COMPILATION_CACHE_DIR" in os.environ:
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


# Small inputs would hide the compiled path, so a test runs under both executors. The exceptions are those marked
# `compiled`, and these, whose subject is traced or placed on a device, or which pick the executor themselves.
AS_USERS_RUN = (
    "control",
    "differential",
    "host",
    "plain",
    "random",
    "runner",
    "transforms",
    "numpy/test_libraries",
    "numpy/test_names",
    "numpy/test_plans",
    "numpy/test_random",
    "test_",
)
COMPILED = ("devices",)


def pytest_generate_tests(metafunc):
    path = metafunc.definition.path.relative_to(Path(__file__).parent).as_posix()
    if metafunc.definition.get_closest_marker("compiled") or path.startswith(COMPILED):
        metafunc.parametrize("executor", ["xla"], indirect=True)
    elif not path.startswith(AS_USERS_RUN):
        metafunc.parametrize("executor", ["host", "xla"], indirect=True)


# A test with many cases that each compile is a sweep. `make test` runs a sample of it, and `make test-long` the rest.
SWEEP_FROM, SAMPLE_EVERY = 3, 7
RUN_WHOLE = ("host/test_repeated_calls", "numpy/test_names", "numpy/test_plans", "test_docs", "test_public_api")


def pytest_addoption(parser):
    parser.addoption("--sweeps", choices=("sample", "rest"), help="run one in seven cases of each sweep, or the others")


def pytest_collection_modifyitems(config, items):
    if config.option.sweeps is None:
        return
    cases = collections.defaultdict(list)
    for item in items:
        executor = getattr(item, "callspec", None) and item.callspec.params.get("executor")
        is_quick = executor == "host" and "compiled" not in item.originalname
        if not (is_quick or item.path.relative_to(Path(__file__).parent).as_posix().startswith(RUN_WHOLE)):
            cases[item.path, item.originalname, executor].append(item)
    sweeps = [each for each in cases.values() if len(each) >= SWEEP_FROM]
    rest = {item for sweep in sweeps for place, item in enumerate(sweep) if place % SAMPLE_EVERY}
    is_kept = lambda item: (item in rest) == (config.option.sweeps == "rest")  # noqa: E731
    config.hook.pytest_deselected(items=[item for item in items if not is_kept(item)])
    items[:] = filter(is_kept, items)


@pytest.fixture(autouse=True)
def executor(request, monkeypatch):
    chosen = getattr(request, "param", "host")
    if chosen == "xla":  # as by the environment variable, since `always_compile` would not reach a test's threads
        monkeypatch.setattr("stridex._lowering.strategy.forced.compiles", True)
    # A function's first call plans it and then runs the plan, so that one call tests both.
    monkeypatch.setattr("stridex._dispatch.functions.PLANNED_FROM", 1)
    return chosen


def pytest_collection_finish():
    gc.freeze()  # so that each collection of garbage does not walk every imported module
    gc.set_threshold(50_000)  # tracing makes many objects that die young


if importlib.util.find_spec("hypothesis"):  # which `benchmarks/device.py` does without
    from hypothesis import HealthCheck, settings

    unchecked, examples = list(HealthCheck), int(os.environ.get("EXAMPLES", "2000"))
    settings.register_profile(
        "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=unchecked
    )
    settings.register_profile("long", settings.get_profile("quick"), max_examples=examples, derandomize=False)
    settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
