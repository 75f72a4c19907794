"""Where buffers live. A placement is a `Sharding`, or `None` for a buffer that JAX may move freely."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import jax
import numpy as np
from jax.extend.backend import backends
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec, Sharding, make_single_device_sharding

from stridex._core.dtypes import DType, HostArray
from stridex._lowering.strategy import Backend, backend_for
from stridex._runtime import forking

Device: TypeAlias = Any  # a jax.Device or a jax.sharding.Sharding
Placement: TypeAlias = Sharding | None


@cache
def first_device() -> Device:
    return jax.local_devices()[0]


@cache
def host_device() -> Device:
    """The device whose arrays are in the host's memory. It is not JAX's first where there is an accelerator."""
    return jax.local_devices(backend="cpu" if "cpu" in backends() else None)[0]


@cache
def is_alone() -> bool:
    return sum(backend.device_count() for backend in backends().values()) == 1


@cache
def is_on_host(placement: Sharding) -> bool:
    return host_device().platform == "cpu" and bool(placement == make_single_device_sharding(host_device()))


def default_device() -> Device:
    chosen = jax.default_device.value
    if chosen is None:
        return first_device()
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str) else chosen


@cache
def _is_only(device: Device) -> bool:
    return bool(device == first_device()) and jax.device_count() == 1


def as_placement(device: Device) -> Placement:
    """What a `device=` argument asks for. The only device needs no pinning, which would double the kernels."""
    if device is None or isinstance(device, Sharding):
        return device
    if not isinstance(device, jax.Device):
        raise ValueError(f"device must be a jax.Device or a jax.sharding.Sharding, got {device!r}")
    return None if _is_only(device) else make_single_device_sharding(device)


def placement_of(buffer: jax.Array | HostArray | jax.ShapeDtypeStruct) -> Placement:
    """Where a buffer is pinned. For a tracer, its abstract sharding, if it may be split across devices."""
    if not isinstance(buffer, jax.core.Tracer):
        pinned = isinstance(buffer, jax.ShapeDtypeStruct) or getattr(buffer, "committed", False)
        return getattr(buffer, "sharding", None) if pinned else None
    sharding: NamedSharding = jax.typeof(buffer).sharding
    mesh = sharding.mesh
    split = any(n > 1 and t != AxisType.Manual for n, t in zip(mesh.axis_sizes, mesh.axis_types, strict=True))
    return sharding if split else None


def pinned_to(device: Device) -> Sharding:
    """`as_placement`, for an array that must be pinned even to the only device."""
    return as_placement(device) or make_single_device_sharding(device)


def put(value: jax.Array | HostArray, placement: Placement) -> jax.Array:
    """`value` at `placement`: from the host, from another device, or under a trace."""
    forking.require_xla()
    moved: jax.Array
    if isinstance(value, np.ndarray) and placement is not None and not placement.is_fully_addressable:
        moved = jax.make_array_from_callback(value.shape, placement, value.__getitem__)
    elif not isinstance(value, jax.core.Tracer) or placement is None or placement.num_devices == 1:
        moved = jax.device_put(value, placement)
    elif isinstance(placement, NamedSharding) and AxisType.Explicit in placement.mesh.axis_types:
        moved = jax.sharding.reshard(value, placement)
    else:
        moved = jax.lax.with_sharding_constraint(value, placement)
    return moved


def is_abstract(placement: Placement) -> bool:
    return isinstance(placement, NamedSharding) and not isinstance(placement.mesh, Mesh)


def device_of(placement: Placement) -> Device:
    """The value of `x.device`: one device, or the sharding of an array that spans several."""
    if placement is None or is_abstract(placement):
        return default_device()
    return placement if placement.num_devices > 1 else next(iter(placement.device_set))


def backend_of(placement: Placement) -> Backend:
    if placement is None or is_abstract(placement):
        return backend_for(default_device().platform)
    device: Device = next(iter(placement.device_set))
    backend = backend_for(device.platform)
    return backend._replace(host_memory=False) if placement.num_devices > 1 else backend


def check_supported(placement: Placement, dtypes: Sequence[DType]) -> None:
    missing = backend_of(placement).missing
    for dtype in dtypes:
        if dtype in missing:
            raise TypeError(f"this device cannot compute in {dtype}; convert to 32 bits, or use device= to pick a CPU")


def common_placement(placements: Sequence[Placement], target: Placement = None) -> Placement:
    """Where operands meet, or `None` if none must move: at the `target` of a write, else on the first mesh among them.

    Only a mesh makes anything move. Arrays that are pinned to two single devices do not meet.
    """
    placed = [p for p in placements if p is not None and not is_abstract(p)]
    spread = [p for p in placed if p.num_devices > 1]
    if spread:
        home = replicated(spread[0] if target is None or is_abstract(target) else target)
        return home if any(is_apart(p, home) for p in placed) else None
    devices = {str(device) for p in placed for device in p.device_set}
    if len(devices) > 1:
        names = " and ".join(sorted(devices))
        raise ValueError(f"the arrays are on different devices, {names}; move one with `x.to_device(y.device)`")
    return None


def is_apart(placement: Placement, home: Placement) -> bool:
    """Whether a buffer must be copied to be used at `home`. Meshes differ by the order and names of their axes too."""
    if placement is None or home is None or is_abstract(placement):
        return False
    if isinstance(placement, NamedSharding) and isinstance(home, NamedSharding):
        return placement.mesh != home.mesh
    return placement.device_set != home.device_set


def moved_to(home: Placement, placement: Placement, buffer: object) -> object:
    """A buffer that is at `placement`, copied to `home` if one is given and it sits elsewhere."""
    return jax.device_put(buffer, home) if is_apart(placement, home) else buffer


def replicated(placement: Placement) -> Placement:
    """The same devices, each with a whole copy."""
    return NamedSharding(placement.mesh, PartitionSpec()) if isinstance(placement, NamedSharding) else placement
