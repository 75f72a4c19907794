import jax
import pytest


@pytest.fixture(autouse=True)
def as_users_have_it():
    with jax.enable_x64(False):
        yield
