"""About half of the indexing tests run with x64 off. OTHER_PRECISION=1 gives each test the other setting."""

import os
import zlib

import jax
import pytest


@pytest.fixture(autouse=True)
def alternate_precision(request):
    """Chosen by the test's name, so that it is the same however the tests are selected or shared out."""
    flip = os.environ.get("OTHER_PRECISION") == "1"
    with jax.enable_x64(zlib.crc32(request.node.name.encode()) % 2 == flip):
        yield
