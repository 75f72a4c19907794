"""Any function of JAX arrays, as one cached kernel. The function and its options key the cache, so they must recur."""

from collections.abc import Iterable, Mapping

import numpy as np

from stridex._access.transfer import as_data
from stridex._core.dtypes import SCALAR_KINDS, convert_scalar, default_dtype
from stridex._runtime.calls import Call, prepare
from stridex._runtime.handle import Handle, view_of
from stridex._runtime.kernels import Function, Options
from stridex._runtime.placement import Placement
from stridex._runtime.view import Data, Role


def prepare_call(
    function: Function, sources: Iterable[object], options: Mapping[str, object], role: Role, device: Placement = None
) -> Call:
    return prepare(function, as_operands(sources), freeze(options), role=role, device=device)


def as_operands(sources: Iterable[object]) -> list[Data | None]:
    return [view_of(x) if isinstance(x, Handle) and not x.__is_number__() else _as_operand(x) for x in sources]


def freeze(options: Mapping[str, object]) -> Options:
    return tuple([(name, _hashable(value)) for name, value in options.items()])


def _as_operand(source: object) -> Data | None:
    if source is None:
        return None
    kind = SCALAR_KINDS.get(type(source))
    return as_data(source) if kind is None else convert_scalar(source, default_dtype(kind))


def _hashable(value: object) -> object:
    if type(value) is list:
        return tuple(map(_hashable, value))
    return value.item() if isinstance(value, np.generic) else value
