"""The cache of prepared calls: the short way to a kernel, for a call like an earlier one.

Planning takes several times as long as a tiny kernel, and depends only on shapes, strides and dtypes. So a call that
passes its operands on as they are is kept, and serves any others that differ only in offsets and values.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

from stridex._core.dtypes import x64_enabled
from stridex._lowering.recipe import Recipe
from stridex._lowering.strategy import forced
from stridex._runtime import host
from stridex._runtime.calls import Argument, Call, HostCall, KernelCall, Operand
from stridex._runtime.launch import may_donate
from stridex._runtime.precision import with_x64
from stridex._runtime.tracing import is_tracing
from stridex._runtime.view import View

Planned = TypeVar("Planned", bound=Call | None)

_REMEMBERED = 512  # calls, each of which keeps a kernel alive
_NUMBERS = 256  # sets of numbers for each
_FREQUENT = 32  # uses of a number that pay for its upload

_default_device = jax.default_device
_new_tuple = tuple.__new__  # twice as fast as Call(...)


class _Prepared:
    """A call without its operands."""

    def __init__(self, call: KernelCall, operands: Sequence[Operand]) -> None:
        self.kernel, self.role = call.kernel, call.role
        corners = iter(call.integers)
        # For each view that is read in part: its place, its recipe, and the way from its offset to its corner.
        self.parts = [
            (place, spec.reader, operand.layout.offset - (next(corners) if spec.reader.width else 0))
            for place, (operand, spec) in enumerate(zip(operands, call.kernel.specs, strict=True))
            if isinstance(spec.reader, Recipe) and isinstance(operand, View)
        ]
        self.scalars = [place for place, x in enumerate(operands) if isinstance(x, np.ndarray) and not x.ndim]
        # The other storages of a write, none of which may be its target.
        self.rivals = [place for place, x in enumerate(operands) if place and call.kernel.targets and type(x) is View]
        self.uses: dict[Hashable, int] = {}
        self.uploaded: dict[Hashable, list[tuple[slice, list[jax.Array]]]] = {}

    def bind(self, operands: Sequence[Any], arguments: list[Argument]) -> Call | None:
        """The call for other operands of the same form, unless they lie where it does not reach."""
        for place in self.rivals:
            if arguments[place] is arguments[0]:
                return None
        corners: tuple[int, ...] = ()
        for place, recipe, back in self.parts:
            corner = operands[place].layout.offset - back
            if recipe.limits and not recipe.holds(corner):
                return None
            if recipe.width:
                corners += (corner,)
        name: tuple[Hashable, ...] = corners
        for place in self.scalars:
            name += (operands[place].tobytes(),)
        if (uploaded := self.uploaded.get(name)) is not None:
            for places, number in uploaded:
                arguments[places] = number
        elif name:
            self._count(name, corners, arguments)
        return _new_tuple(KernelCall, (self.kernel, arguments, corners, None, self.role, None))

    def _count(self, name: Hashable, corners: Sequence[int], arguments: list[Argument]) -> None:
        """Pass the numbers from the host. There each costs half a tiny kernel, so frequent ones are uploaded."""
        if corners:
            arguments.append(self.kernel.pack(corners))
        if len(self.uses) >= _NUMBERS:
            self.uses, self.uploaded = {}, {}
        self.uses[name] = uses = self.uses.get(name, 0) + 1
        if uses == _FREQUENT:
            places = self.scalars + [len(arguments) - 1] * bool(corners)
            with with_x64():
                numbers = jax.device_put([arguments[place] for place in places])
            if not numbers[0].committed:  # to the mesh that is set, which later calls would follow
                self.uploaded[name] = [(slice(p, p + 1), [number]) for p, number in zip(places, numbers, strict=True)]


class _PreparedOnHost:
    def __init__(self, call: HostCall) -> None:
        self.twin, self.rest = call.twin, call[2:]

    def bind(self, operands: Sequence[Any], _: object) -> Call:
        return _new_tuple(HostCall, (self.twin, operands, *self.rest))


_cache: dict[Hashable, _Prepared | _PreparedOnHost] = {}


def recall(operation: Hashable, operands: Sequence[Operand], plan: Callable[[], Planned]) -> Call | Planned:
    """The call that `plan` prepares for `operands`. With their forms, `operation` must say all that it decides by."""
    on_host = host.is_on()
    if not on_host and (forced.anything or is_tracing()):
        return plan()
    form: tuple[Hashable, ...] = (operation, on_host, may_donate(), x64_enabled(), _default_device.value)
    arguments: list[Argument] = []
    for operand in operands:
        if type(operand) is View and not operand.pins:
            storage, layout = operand.storage, operand.layout
            arguments.append(storage)
            if layout is storage.layout:
                form += (storage.spec,)
            else:
                form += (storage.spec, layout.shape, layout.strides)
        elif type(operand) is np.ndarray:
            arguments.append(operand)
            form += (operand.shape, operand.dtype)
        else:
            return plan()
    if (prepared := _cache.get(form)) is not None:
        return prepared.bind(operands, arguments) or plan()
    call = plan()
    if call is None or call.extents is not None or not may_donate():
        return call
    if _are_same(call.operands, operands) if isinstance(call, HostCall) else _passes_on(call, arguments):
        if len(_cache) >= _REMEMBERED:
            _cache.clear()
        _cache[form] = _PreparedOnHost(call) if isinstance(call, HostCall) else _Prepared(call, operands)
    return call


def _passes_on(call: KernelCall, arguments: list[Argument]) -> bool:
    """Whether the kernel gets these very storages and host values, unpinned."""
    specs = call.kernel.specs
    return len(specs) == len(arguments) and all(
        spec.placement is None and (given is passed or _are_equal(given, passed))
        for spec, given, passed in zip(specs, arguments, call.arguments, strict=False)
    )


def _are_same(passed: Sequence[Operand], given: Sequence[Operand]) -> bool:
    return len(passed) == len(given) and all(
        (a.storage, a.layout) == (b.storage, b.layout)
        if isinstance(a, View) and isinstance(b, View)
        else a is b or _are_equal(a, b)
        for a, b in zip(passed, given, strict=True)
    )


def _are_equal(a: object, b: object) -> bool:
    return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.dtype == b.dtype and np.array_equal(a, b)
