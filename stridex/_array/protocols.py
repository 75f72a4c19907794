"""How Python, NumPy, JAX, DLPack and pickle see an array."""

import importlib
import math
import operator
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, Self, TypeVar

import jax
import numpy as np
from numpy.typing import NDArray

from stridex._access.transfer import materialize, peek, private_copy, to_jax, upload
from stridex._array import dlpack
from stridex._array.printing import describe
from stridex._core.dtypes import as_dtype
from stridex._runtime.storage import View

T = TypeVar("T")

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_PICKLE_FORMAT = 1


@cache
def namespace() -> ModuleType:
    """The package. It is built on `Array`, so this import has to come late."""
    return importlib.import_module("stridex")


@cache
def _interop() -> ModuleType:
    """NumPy's functions, which are built on the namespace. Loading them on first use also shortens the import."""
    return importlib.import_module("stridex.numpy._dispatch")


class Protocols(View):
    __slots__ = ()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version must be one of {', '.join(API_VERSIONS)}, got {api_version!r}")
        return namespace()

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _interop().array_function(func, types, args, kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _interop().array_ufunc(ufunc, method, inputs, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy cannot share a stridex array's memory, so writes would be lost; allow a copy")
        return np.array(peek(self), dtype, order="C")

    def __jax_array__(self) -> jax.Array:
        return to_jax(self)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.export_device(self)

    def _to_python(self, convert: Callable[[Any], T]) -> T:
        if self.shape:
            raise TypeError(f"only a 0-d array converts to a Python scalar, got shape {self.shape}; try `x.item()`")
        # JAX decides for a tracer: under an eager grad it has a value.
        return convert(to_jax(self) if self._is_traced() else peek(self).item())

    def __bool__(self) -> bool:
        if math.prod(self._layout.shape) != 1:
            raise ValueError(f"the truth value of an array of shape {self.shape} is ambiguous; use `any` or `all`")
        return bool(to_jax(self) if self._is_traced() else peek(self).item())

    def __int__(self) -> int:
        return self._to_python(int)

    def __float__(self) -> float:
        return self._to_python(float)

    def __complex__(self) -> complex:
        return self._to_python(complex)

    def __index__(self) -> int:
        if self.dtype.kind not in "iu":
            raise TypeError(f"only an integer array can be used as an integer, got {self.dtype}")
        return self._to_python(operator.index)

    def __round__(self, ndigits: int | None = None) -> Any:
        return self._to_python(round) if ndigits is None else np.round(self, ndigits)

    def __repr__(self) -> str:
        return describe(self, bare=False)

    def __str__(self) -> str:
        return describe(self, bare=True)

    def __format__(self, spec: str) -> str:
        if spec and self.shape:
            raise TypeError(f"only a 0-d array takes a format such as {spec!r}, got shape {self.shape}")
        return format(peek(self).item(), spec) if spec else str(self)

    def __copy__(self) -> Self:
        return materialize(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return materialize(self)

    def __getstate__(self) -> dict[str, Any]:
        """Plain values only: the elements in C order, as bytes in the machine's order, which is named."""
        data = peek(self).tobytes()
        little = np.little_endian
        return {"format": _PICKLE_FORMAT, "dtype": self.dtype.name, "shape": self.shape, "little": little, "data": data}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(
                f"this array was pickled in format {state['format']}, by a newer stridex; upgrade to load it"
            )
        dtype = as_dtype(state["dtype"])
        host = private_copy(np.frombuffer(state["data"], dtype).reshape(state["shape"]), dtype)
        if state["little"] != np.little_endian:
            host.byteswap(inplace=True)
        self._storage = upload(View, host)._storage
        self._layout, self._pins, self._writeable, self._base = self._storage.layout, (), True, None
