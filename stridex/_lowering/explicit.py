"""Kernels on a mesh with Explicit axes, where JAX refuses any step that would move data between devices unasked."""

from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec


def gathering_if_refused(function: Callable[..., Any], /, *operands: jax.Array | None, **options: Any) -> Any:
    """`function` of the operands as they are sharded or, if JAX refuses that, of a whole copy on each device.

    Only tracing can tell, and JAX refuses with errors of many classes. One with another cause is raised again.
    """
    shardings = [jax.typeof(operand).sharding for operand in operands if operand is not None]
    mesh = next((sharding.mesh for sharding in shardings if any(sharding.spec)), None)
    if mesh is None:
        return function(*operands, **options)
    with jax.sharding.use_abstract_mesh(mesh):
        try:
            return function(*operands, **options)
        except Exception:
            whole = jax.sharding.reshard(operands, NamedSharding(mesh, PartitionSpec()))
        return function(*whole, **options)
