"""The standard's inspection interface."""

import jax

from stridex._core import dtypes as _dtypes
from stridex._core.dtypes import DType
from stridex._functions.data_types import Kind, isdtype
from stridex._runtime.placement import Device, default_device
from stridex._runtime.tracing import is_tracing

_STANDARD_DTYPES = {dtype.name: dtype for dtype in _dtypes.ALL if dtype not in (_dtypes.float16, _dtypes.bfloat16)}


class Info:
    """What this namespace can do, here and now."""

    def capabilities(self) -> dict[str, bool | int]:
        """Under a JAX transform, no shape may depend on values."""
        eager = not is_tracing()
        return {"boolean indexing": eager, "data-dependent shapes": eager, "max dimensions": 64}

    def default_device(self) -> Device:
        """The device on which new arrays are made."""
        return default_device()

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        """32-bit dtypes, or 64-bit ones when `jax_enable_x64` is set."""
        kinds = {"real floating": "f", "complex floating": "c", "integral": "i", "indexing": "i"}
        return {name: _dtypes.default_dtype(kind) for name, kind in kinds.items()}

    def devices(self) -> tuple[Device, ...]:
        """This process's devices of JAX's default backend, and the default device if it is of another."""
        return tuple(dict.fromkeys([*jax.local_devices(), default_device()]))

    def dtypes(self, *, device: Device = None, kind: Kind | None = None) -> dict[str, DType]:
        """The standard's dtypes of `kind`, by name. The 64-bit ones work whatever `jax_enable_x64` says."""
        return {name: dtype for name, dtype in _STANDARD_DTYPES.items() if kind is None or isdtype(dtype, kind)}


def __array_namespace_info__() -> Info:
    """Capabilities, devices and dtypes.

    >>> xp.__array_namespace_info__().default_dtypes()["real floating"]
    dtype('float32')
    """
    return Info()
