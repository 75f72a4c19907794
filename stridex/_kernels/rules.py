"""How kernels are traced: under which of JAX's settings, and with which derivatives."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

import jax

in_xla_kernel = ContextVar("in_xla_kernel", default=False)  # set by `own_rules`


@contextlib.contextmanager
def own_rules() -> Iterator[None]:
    """Promotion is settled before a kernel runs, so JAX's strict modes have nothing to catch in one.

    Accelerators multiply float32 with fewer bits unless told not to; a precision that the user has set stands.
    """
    precision = jax.default_matmul_precision(jax.default_matmul_precision.value or "highest")
    token = in_xla_kernel.set(True)
    try:
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"), precision:
            yield
    finally:
        in_xla_kernel.reset(token)


T = TypeVar("T")
Kernel = Callable[..., jax.Array]


def differentiated_as(
    plain: Callable[..., Any], *, everywhere: bool = False
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Give the decorated kernel the derivatives of `plain`, which it equals at ordinary points, or `everywhere`.

    Differentiating through `where` would send NaN back from the branches not taken, and zero from constant ones.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        kernel = jax.custom_jvp(function)

        @own_rules()  # this is traced after the kernel, under whatever is set by then
        def push(primals: tuple[jax.Array, ...], tangents: tuple[Any, ...]) -> tuple[T, T]:
            # Leave constant operands out: in `x ** 2` the slope along the exponent is NaN for negative `x`.
            moving = [i for i, t in enumerate(tangents) if not isinstance(t, jax.custom_derivatives.SymbolicZero)]

            def along_moving(*values: jax.Array) -> Any:
                replaced = dict(zip(moving, values, strict=True))
                return plain(*(replaced.get(i, primal) for i, primal in enumerate(primals)))

            value, tangent = jax.jvp(along_moving, [primals[i] for i in moving], [tangents[i] for i in moving])
            return value if everywhere else kernel(*primals), tangent

        kernel.defjvp(push, symbolic_zeros=True)
        return kernel

    return decorate
