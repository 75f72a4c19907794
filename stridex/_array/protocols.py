"""How Python, NumPy, JAX, DLPack and pickle see an array."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import jax
import numpy as np
from jax.extend.core import find_top_trace

from stridex._access import views
from stridex._access.mixed import each, holds_mixed
from stridex._access.orders import in_own_order
from stridex._access.transfer import item_of, materialize, note_demand, peek, snapshot, to_jax, to_numpy, upload
from stridex._array import consumers, dlpack
from stridex._array.printing import describe
from stridex._array.spelling import spelling
from stridex._compute import numbers
from stridex._core.dtypes import ALL, DTypeLike, HostArray, as_dtype
from stridex._core.host_memory import private_copy
from stridex._core.layout import is_contiguous
from stridex._core.rules import ADOPTED
from stridex._dispatch import elementwise as plans
from stridex._kernels.numpy_elementwise import ELEMENTWISE
from stridex._runtime.exact import demand
from stridex._runtime.handle import Handle
from stridex._runtime.tracing import TOP_LEVEL, is_tracing
from stridex._runtime.view import View

T = TypeVar("T")

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
_PICKLE_FORMAT = 1
# `np.float64(2) * x` comes by way of the ufunc, and is as common as `x * 2`.
_PLANS = {theirs: plans.as_operators(ours)[1] for theirs, ours in ELEMENTWISE.items()}
_SCALAR_TYPES = frozenset(dtype.type for dtype in ALL)


class Protocols(Handle):
    __slots__ = ()

    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"api_version must be one of {', '.join(API_VERSIONS)}, got {api_version!r}")
        return spelling().numpy_namespace if self._rules.are_numpys else spelling().namespace

    def __array_function__(self, func: object, types: object, args: object, kwargs: object) -> Any:
        if is_tracing() and holds_mixed((args, kwargs)):
            return each(spelling().array_function, ADOPTED, func, types, args, kwargs)
        floor = self._rank_of() or ADOPTED  # since `like=` is not among the arguments
        return spelling().array_function(floor, func, types, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **kwargs: object) -> Any:
        if not kwargs and method == "__call__" and (plan := _PLANS.get(ufunc)) is not None:
            result = (
                plan(self, inputs[0])
                if len(inputs) == 2 and inputs[1] is self
                else plans.apply(ELEMENTWISE[ufunc], inputs)
            )
            if result is not None:
                return result
        if is_tracing() and holds_mixed(inputs):
            return each(spelling().array_ufunc, ufunc, method, inputs, kwargs)
        return spelling().array_ufunc(ufunc, method, inputs, kwargs)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        consumers.refuse_mask_as_key(self._view.dtype)
        if copy is None and consumers.wants_copy():
            copy = True
        if copy is None and not (self._rules.are_numpys or consumers.wants_view()):
            return snapshot(self._view, dtype)
        return to_numpy(self._view, dtype, copy)

    @property
    def __array_interface__(self) -> dict[str, Any]:
        consumers.require_pillow()
        host = to_numpy(self._view, None, True)
        return host.__array_interface__ | {"data": host, "strides": host.strides}  # strides make it call `tobytes`

    def __jax_array__(self) -> jax.Array:
        if self._view.storage.tracing.exact is not None:  # its storage may hold only the nearest int
            numbers.converted(self._view, self._view.dtype)
        return to_jax(self._view)

    def __dlpack__(
        self,
        /,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy is None and (not self._rules.are_numpys or consumers.wants_copy()):
            copy = True
        return dlpack.export(self._view, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.export_device(self._view)

    def _item(self) -> Any:
        stamp, host = self._storage.stamp, self._host
        return host.item() if stamp and host is not None and not is_tracing() else item_of(self._view)

    def _to_python(self, convert: Callable[[Any], T]) -> T:
        if type(host := self._host) in _SCALAR_TYPES and find_top_trace(()) is TOP_LEVEL:
            return convert(host.item())
        if self._view.shape:
            raise TypeError(
                f"only a 0-d array converts to a Python scalar, got shape {self._view.shape}; try `x.item()`"
            )
        return convert(self._item())

    def __bool__(self) -> bool:
        if type(host := self._host) in _SCALAR_TYPES and find_top_trace(()) is TOP_LEVEL:
            return bool(host)
        if math.prod(self._view.layout.shape) != 1:
            raise ValueError(
                f"the truth value of an array of shape {self._view.shape} is ambiguous; use `any` or `all`"
            )
        return bool(self._item())

    def __int__(self) -> int:
        return self._to_python(int)

    def __float__(self) -> float:
        return self._to_python(float)

    def __complex__(self) -> complex:
        return self._to_python(complex)

    def __index__(self) -> int:
        if isinstance(host := self._host, np.integer) and find_top_trace(()) is TOP_LEVEL:
            return int(host)
        if self._view.dtype.kind == "b" and self._view.storage.tracing.exact is not None:  # Python's bool is an int
            return int(bool(self))
        if self._view.dtype.kind not in "iu":
            raise TypeError(f"only an integer array can be used as an integer, got {self._view.dtype}")
        return self._to_python(operator.index)

    def __round__(self, ndigits: int | None = None) -> Any:
        return self._to_python(round) if ndigits is None else self.round(ndigits)  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        return self._while_traced() or describe(
            getattr(self, "_view", None), bare=False, as_numpy=self._rules.are_numpys
        )

    def __str__(self) -> str:
        return self._while_traced() or describe(getattr(self, "_view", None), bare=True)

    def _while_traced(self) -> str | None:
        """Where the meaning is Python's, a text must have the value in it, unless it is only a message."""
        if demand.text is None or not self._view.is_traced:
            return None
        if demand.text:
            note_demand(self._view)
            raise TypeError("a traced value cannot be put into words, as it is known only at run time")
        return "<traced>"

    def __format__(self, spec: str) -> str:
        if text := self._while_traced():
            return text
        if spec and self._view.shape:
            raise TypeError(f"only a 0-d array takes a format such as {spec!r}, got shape {self._view.shape}")
        return format(peek(self._view).item(), spec) if spec else str(self)

    def __copy__(self) -> Self:
        if self._view.storage.tracing.exact is not None:
            return self
        view = self._view
        copy = partial(materialize, role=view.copy_role)
        return self._wrap(in_own_order(copy, view) if self._rules.are_numpys else copy(view))

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        """Plain values only: the elements in C order, as bytes in the machine's order, which is named."""
        view = self._view
        is_fortran = self._rules.are_numpys and not is_contiguous(view.layout) and is_contiguous(_turned(view).layout)
        return {
            "format": _PICKLE_FORMAT,
            "dtype": view.dtype.name,
            "shape": view.shape,
            "little": np.little_endian,
            "data": peek(view).tobytes(),
            **({"fortran": True} if is_fortran else {}),  # how it is to be laid out
            **({"scalar": True} if view.role != "array" else {}),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(
                f"this array was pickled in format {state['format']}, by a newer stridex; upgrade to load it"
            )
        dtype = as_dtype(state["dtype"])
        host = private_copy(np.frombuffer(state["data"], dtype).reshape(state["shape"]), dtype)
        if state["little"] != np.little_endian:
            host.byteswap(inplace=True)
        view = _turned(upload(private_copy(host.T, dtype))) if state.get("fortran") else upload(host)
        view.role = "scalar" if state.get("scalar") else "array"
        self._view, self._base = view, None


def _turned(view: View) -> View:
    return views.permute(view, None)
