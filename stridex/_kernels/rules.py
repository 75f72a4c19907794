"""The settings of JAX under which kernels, and their derivatives, are traced."""

import contextlib
from collections.abc import Iterator

import jax


@contextlib.contextmanager
def own_rules() -> Iterator[None]:
    """Promotion is settled before a kernel runs, so JAX's strict modes have nothing to catch in one.

    Accelerators multiply float32 with fewer bits unless told not to; a precision that the user has set stands.
    """
    precision = jax.default_matmul_precision(jax.default_matmul_precision.value or "highest")
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"), precision:
        yield
