"""Where buffers live. A placement is a `Sharding`, or `None` for a buffer that JAX may move freely."""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import jax
from jax.sharding import AxisType, Mesh, NamedSharding, PartitionSpec, Sharding, make_single_device_sharding

from stridex._dtypes import DType
from stridex._lowering.strategy import Backend, backend_for

Device: TypeAlias = Any  # a jax.Device or a jax.sharding.Sharding
Placement: TypeAlias = Sharding | None


@cache
def _first_device() -> Device:
    return jax.local_devices()[0]


@cache
def _is_alone() -> bool:
    return jax.device_count() == 1


def default_device() -> Device:
    chosen = jax.default_device.value
    if chosen is None:
        return _first_device()
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str) else chosen


def as_placement(device: Device) -> Placement:
    """What a `device=` argument asks for. The only device needs no pinning, which would double the kernels."""
    if device is None or isinstance(device, Sharding):
        return device
    if not isinstance(device, jax.Device):
        raise ValueError(f"device must be a jax.Device or a jax.sharding.Sharding, got {device!r}")
    return None if device == _first_device() and _is_alone() else make_single_device_sharding(device)


def traced_placement(tracer: Any) -> Placement:
    """A tracer's abstract sharding, if it may be split across devices."""
    sharding = jax.typeof(tracer).sharding
    mesh = sharding.mesh
    split = any(n > 1 and t != AxisType.Manual for n, t in zip(mesh.axis_sizes, mesh.axis_types, strict=True))
    return sharding if split else None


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


def common_placement(placements: Sequence[Placement]) -> Placement:
    """Where to move operands that sit on one device so that they meet those on a mesh; `None` if none must move."""
    placed = [p for p in placements if p is not None and not is_abstract(p)]
    spread = [p for p in placed if p.num_devices > 1]
    groups = {frozenset(p.device_set) for p in spread or placed}
    if len(groups) > 1:
        names = " and ".join(sorted(str(sorted(map(str, group))) for group in groups))
        raise ValueError(f"the arrays are on different devices, {names}; move one with `x.to_device(y.device)`")
    return replicated(spread[0]) if spread and len(spread) < len(placed) else None


def replicated(placement: Placement) -> Placement:
    """The same devices, each with a whole copy."""
    return NamedSharding(placement.mesh, PartitionSpec()) if isinstance(placement, NamedSharding) else placement
