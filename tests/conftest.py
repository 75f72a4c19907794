"""Settings for every test: 64 bits on and four CPU devices, unless the environment says otherwise, and seeds."""

import gc
import os

import jax
from hypothesis import HealthCheck, settings

jax.config.update("jax_enable_x64", os.environ.get("JAX_ENABLE_X64", "1") == "1")
jax.config.update("jax_num_cpu_devices", int(os.environ.get("JAX_NUM_CPU_DEVICES", "4")))
jax.config.update("jax_traceback_in_locations_limit", 0)  # recording pytest's deep stack slows every compilation


def pytest_collection_finish():
    gc.freeze()  # so that each collection of garbage does not walk every imported module
    gc.set_threshold(50_000)  # tracing makes many objects that die young


settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=int(os.environ.get("EXAMPLES", "2000")), derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
