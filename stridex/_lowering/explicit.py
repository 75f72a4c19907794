"""Kernels on a mesh with Explicit axes, where JAX refuses any step that would move data between devices unasked."""

from collections.abc import Callable
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec


def gathering_if_refused(function: Callable[..., Any], /, *operands: jax.Array | None, **options: Any) -> Any:
    """`function` of the operands as they are sharded or, if JAX refuses that, of a whole copy on each device.

    Only tracing can tell, and JAX refuses with errors of many classes. One with another cause is raised again.
    """
    meshes = [jax.typeof(operand).sharding.mesh for operand in operands if operand is not None]
    mesh = next((mesh for mesh in (*meshes, jax.sharding.get_abstract_mesh()) if mesh.explicit_axes), None)
    if mesh is None or not meshes:
        return function(*operands, **options)
    with jax.sharding.use_abstract_mesh(mesh):
        try:
            return function(*operands, **options)
        except Exception:
            whole = jax.sharding.reshard(operands, NamedSharding(mesh, PartitionSpec()))
        return function(*whole, **options)
