import jax
import pytest


@pytest.fixture
def x64_off():
    """As users have it."""
    with jax.enable_x64(False):
        yield
