"""The short way from `x[key]` to its kernel, for a call like one that has been made before.

Parsing, planning and lowering take several times as long as a tiny kernel, and depend only on shapes, strides and
types. So when they end in a single launch on the call's own arrays, that launch is remembered as a route. A later call
that differs only in offset and values is bounds-checked and launched at once. All else, errors too, goes the long way.
"""

import math
from itertools import starmap
from typing import Any

import jax
import numpy as np

from stridex._access.keys import make_plan
from stridex._access.read import getitem
from stridex._access.write import setitem
from stridex._core.dtypes import SCALAR_KINDS, convert_scalar, int32
from stridex._core.layout import Layout
from stridex._indexing.basic import apply_basic
from stridex._lowering.recipe import Recipe
from stridex._lowering.strategy import forced
from stridex._runtime.donation import exhaust, make_private, may_donate
from stridex._runtime.launch import Launch, launch, log
from stridex._runtime.storage import Storage, View
from stridex._runtime.tracing import is_tracing

READ = object()  # in place of a value

_REMEMBERED = 256  # routes, each of which keeps a kernel alive; and numbers in each
_FEW = 256  # with more indices than this, the way to the kernel no longer matters
_FREQUENT = 32  # uses of a number that pay for its upload
_EVERYTHING = slice(None)
_x64 = jax.enable_x64


class _Route:
    def __init__(self, made: Launch, layout: Layout, sizes: list[int]) -> None:
        self.kernel = made.kernel
        self.back = layout.offset - sum(made.integers)  # from a view's offset to its corner
        self.moves = bool(made.integers)  # whether the kernel takes the corner
        self.limits = made.kernel.readers[0].limits  # type: ignore[union-attr]
        self.sizes = list(enumerate(sizes, 1))  # each index's place among the arguments, and the size of its axis
        self.others = [place for place, argument in enumerate(made.arguments) if place and type(argument) is Storage]
        self.plain = len(self.others) <= 1 and not made.kernel.widens
        self.residents: dict[Any, Any] = {}  # for a corner and scalar: their uses so far, or their device copies
        self.warm: set[type] = {list}  # the kernel has been called with numbers from the host (list), device (tuple)

    def numbers(self, corner: int, scalar: Any) -> list[Any] | tuple[Any, ...]:
        """The scalar and the corner. From the host each costs half a tiny kernel, so frequent ones are uploaded."""
        name = corner, scalar is None or scalar.tobytes()
        uses = self.residents.get(name, 0)
        if type(uses) is tuple:
            return uses
        numbers = [] if scalar is None else [scalar]
        if self.moves:
            numbers.append(np.array(corner, int32))
        if len(self.residents) >= _REMEMBERED:
            self.residents.clear()
        self.residents[name] = uses + 1 if uses < _FREQUENT else tuple(jax.device_put(numbers))
        return numbers


_routes: dict[tuple[Any, ...], _Route] = {}


def access(view: View, key: tuple[Any, ...], value: Any) -> Any:
    """`view[key] = value`, or with `READ` the result of `view[key]`, where that is no view."""
    storage = view._storage
    if view._pins or storage.placement or storage.traced or forced.anything or is_tracing() or not may_donate():
        return _long_way(view, key, value)
    # `form` collects all that the long way decides by; `arguments` are the storage, the indices, then the value.
    form, arguments, basic = [storage.spec, _x64.value], [storage], []
    for item in key:
        kind = type(item)
        if kind is int or kind is slice:
            form.append(kind)
        elif kind is type(view) and item._layout[0] and _is_plain(item, storage):
            form.append(item._storage.spec)
            arguments.append(item._storage)
            item = _EVERYTHING
        elif kind is np.ndarray and item.dtype.kind in "iu" and item.ndim:
            form.append(item.shape)
            arguments.append(item)
            item = _EVERYTHING
        elif isinstance(item, np.integer):
            form.append(int)
            item = int(item)
        else:
            form.append(kind)
        basic.append(item)
    layout = apply_basic(view._layout, basic)
    if layout is None or not (value is READ or view._writeable):
        return _long_way(view, key, value)
    scalar = None
    if type(value) in SCALAR_KINDS:
        form.append(None)
        scalar = convert_scalar(value, storage.dtype)
    elif type(value) is type(view) and _is_plain(value, storage) and value._storage.dtype == storage.dtype:
        form.append((value._storage.spec,))
        arguments.append(value._storage)
    elif value is not READ:
        return _long_way(view, key, value)

    signature = (layout[0], layout[1], *form)
    route = _routes.get(signature)
    if route is None:
        return _learn(signature, layout, arguments if scalar is None else [*arguments, scalar], view, key, value)
    corner = layout[2] - route.back
    if not _admits(route, corner, arguments):
        return _long_way(view, key, value)
    if route.plain:
        result = _launch_plain(
            route, arguments, route.numbers(corner, scalar) if route.moves or scalar is not None else []
        )
    else:
        result = launch(route.kernel, arguments + [scalar] * (scalar is not None), [corner] * route.moves, None)
    if result is None:
        return None
    if not result.layout[0]:
        result.scalar = True
    return view._whole(result)


def _is_plain(operand: View, target: Storage) -> bool:
    storage = operand._storage
    return operand._layout == storage.layout and not (operand._pins or storage.traced or storage is target)


def _admits(route: _Route, corner: int, arguments: list[Any]) -> bool:
    """Whether the view fits the route's frame and the indices their axes. Host indices are replaced by copies."""
    for pitch, length, slack in route.limits:
        if corner // pitch % length > slack:
            return False
    for place, size in route.sizes:
        index = arguments[place]
        if type(index) is Storage:
            with index.lock:
                index = np.asarray(index.buffer)
        else:
            arguments[place] = index.astype(int32)
        entries = (index if index.ndim == 1 else index.ravel()).tolist()
        if max(entries) >= size or min(entries) < -size:
            return False
    return True


def _launch_plain(route: _Route, arguments: list[Any], numbers: Any) -> Any:
    """`launch`, cut down to what an eager call on one or two storages of the default device needs."""
    kernel, storage = route.kernel, arguments[0]
    place = route.others[0] if route.others else 0
    other = arguments[place]
    first, last = (storage, other) if id(storage) < id(other) else (other, storage)
    with first.lock, last.lock:
        if kernel.writes and storage.shared:
            make_private(storage)
        arguments[0], arguments[place] = storage.buffer, other.buffer
        arguments += numbers
        if not kernel.writes:
            result = kernel.call(*arguments)
            return Storage(result, None, shared=False) if result.committed else kernel.model.twin(result)
        storage.version += 1
        exhaust(map(setattr, (storage,), ("buffer",), starmap(kernel.call, (arguments,))), type(numbers) in route.warm)
        storage.notice_move()
    route.warm.add(type(numbers))
    return None


def _long_way(view: View, key: tuple[Any, ...], value: Any) -> Any:
    return getitem(view, key) if value is READ else setitem(view, key, value)


def _learn(
    signature: tuple[Any, ...], layout: Layout, arguments: list[Any], view: View, key: tuple[Any, ...], value: Any
) -> Any:
    launches: list[Launch] = []
    try:
        log.launches = launches
        result = _long_way(view, key, value)
    finally:
        log.launches = None
    if len(launches) == 1 and _is_replayable(launches[0], arguments):
        picks = make_plan(view, key).picks
        if all(0 < math.prod(pick.index.shape) <= _FEW for pick in picks):
            if len(_routes) >= _REMEMBERED:
                _routes.clear()
            _routes[signature] = _Route(launches[0], layout, [layout.shape[pick.axes[0]] for pick in picks])
    return result


def _is_replayable(made: Launch, arguments: list[Any]) -> bool:
    """Whether the long way passed the call's own arrays, as they are, to one recipe on the default device."""
    kernel = made.kernel
    if [type(reader) for reader in kernel.readers] != [Recipe] or len(made.arguments) != len(arguments):
        return False
    if kernel.integer_dtype != int32 or kernel.placed or not (kernel.writes or kernel.model):
        return False
    return all(
        ours is theirs if type(ours) is Storage else type(theirs) is np.ndarray and ours.shape == theirs.shape
        for ours, theirs in zip(arguments, made.arguments, strict=True)
    ) and not any(argument.dtype.kind == "b" for argument in arguments[1 : len(arguments) - kernel.writes])
