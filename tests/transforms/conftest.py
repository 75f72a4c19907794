"""The transform tests run with 64 bits on and off. Set JAX_CHECK_TRACER_LEAKS=1 to check each for leaks too."""

import jax
import pytest


@pytest.fixture(params=[True, False], ids=["x64", "x32"])
def either_precision(request):
    with jax.enable_x64(request.param):
        yield
