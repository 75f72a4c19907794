"""How a function is planned: it is run once, on stand-ins for its arrays, and the twins that it calls are noted.

`np.outer(a, b)` checks its arguments, ravels each, adds an axis to one, promotes, and multiplies. For the same
signature all of that comes out the same, so its plan is what is left: a few views and one call of NumPy.

Whatever could make two such calls differ ends the recording before it happens (`stop_recording`): a look at values, a
write, a compiled call, a warning, or a storage from elsewhere. Then the signature has no plan.
"""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter, methodcaller
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

import numpy as np

from stridex._core import layout as layouts
from stridex._core.layout import Layout
from stridex._core.mode import Unplannable, mode, stop_recording
from stridex._core.rules import Rules, entered
from stridex._dispatch.arrays import gives_numpy_scalars, part_of, result_of
from stridex._indexing.basic import apply_basic
from stridex._runtime.executor import LIGHT_LIMIT
from stridex._runtime.handle import HANDLE_TYPES, UNSHARED, Handle, view_of
from stridex._runtime.host import fresh, quietly
from stridex._runtime.signals import interrupts_deferred
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, View

# Takes each array with its stamp, and their `ndarray`s. Gives `NotImplemented` if a twin does, or a thread has written.
Plan: TypeAlias = Callable[[list[tuple[Any, int]], list[Any]], Any]
# Takes the values in all slots, and the arrays that there are for some of them.
Output: TypeAlias = Callable[[list[Any], dict[int, Any]], Any]

_new, _ndarray = object.__new__, np.ndarray
LARGEST_CONSTANT = 2**12  # bytes


class Step(NamedTuple):
    function: Callable[..., Any]
    sources: tuple[int, ...]  # the slots of its arguments
    targets: range  # those of its results
    gives: Literal["view", "array", "sequence"]


class Recorder:
    """Values lie in numbered slots: first the arguments, then constants and results as they come."""

    on_host = True

    def __init__(self) -> None:
        self.slots: list[Any] = []  # only the constants are kept
        self.steps: list[Step] = []
        self.owners: dict[Storage, tuple[int, Layout]] = {}
        self.stand_ins: list[Handle] = []

    def stand_in(self, view: View) -> View:
        with view.storage.lock:
            storage = Storage.of_host(view.storage.on_host())
        self.owners[storage] = self._add_slot(), view.layout
        return View(storage, view.layout, (), True, view.role)

    def add_call(
        self, twin: Callable[..., Any], operands: Sequence[Data | None], results: Sequence[View], *, many: bool
    ) -> None:
        sources, first = tuple(map(self._slot_of, operands)), len(self.slots)
        for result in results:
            if result.storage.extents:
                raise Unplannable
            self.owners[result.storage] = self._add_slot(), result.layout
        self.steps.append(Step(twin, sources, range(first, len(self.slots)), "sequence" if many else "array"))

    def add_check(self, check: Callable[[Any], Any], index: View) -> None:
        quietly().run(check, index)  # now too, since the twins are about to run
        self.steps.append(Step(lambda host: check(host) or (), (self._slot_of(index),), range(0), "sequence"))

    def add_launch(self, _: object) -> NoReturn:
        raise Unplannable

    def _add_slot(self, constant: object = None) -> int:
        self.slots.append(constant)
        return len(self.slots) - 1

    def _slot_of(self, data: Data | None) -> int:
        if not isinstance(data, View):
            if data is not None and data.nbytes > LARGEST_CONSTANT:
                raise Unplannable
            return self._add_slot(data)
        if data.storage not in self.owners:
            raise Unplannable
        slot, layout = self.owners[data.storage]
        return slot if _same(data.layout, layout) else self._add_view(slot, layout, data)

    def _add_view(self, slot: int, layout: Layout, view: View, *, exact: bool = False) -> int:
        function, target = _rearrangement(layout, view.layout, view.dtype.itemsize, exact), self._add_slot()
        self.steps.append(Step(function, (slot,), range(target, target + 1), "view"))
        return target

    def output(self, x: Any) -> Output:
        if isinstance(x, tuple | list):
            make, parts = getattr(type(x), "_make", type(x)), list(map(self.output, x))
            return lambda values, arrays: make([part(values, arrays) for part in parts])
        if type(x) not in HANDLE_TYPES or (view := view_of(x)).storage not in self.owners or view.role == "number":
            raise Unplannable
        cls, (owner, layout) = type(x), self.owners[view.storage]
        is_argument = owner < len(self.stand_ins)
        if is_argument and x is self.stand_ins[owner]:
            return lambda _, arrays: arrays[owner]
        if x._base is None:
            if is_argument or not (view.writeable and layouts.is_dense(view.layout)):
                raise Unplannable
            if math.prod(view.shape) != math.prod(layout.shape):
                raise Unplannable
            slot = owner if view.layout == layout else self._add_view(owner, layout, view)
            if view.role == "scalar" and gives_numpy_scalars(cls):
                return lambda values, _: values[slot][()]
            finish = itemgetter(()) if view.role == "scalar" else np.asarray
            return lambda values, arrays: arrays.setdefault(owner, result_of(cls, finish(values[slot])))
        base = view_of(x._base)
        if view.role != "array" or base.role != "array" or base.layout != layout or not base.writeable:
            raise Unplannable
        slot, writeable = self._add_view(owner, layout, view, exact=True), view.writeable

        def part(values: list[Any], arrays: dict[int, Any]) -> Any:
            whole = arrays[owner] if owner in arrays else arrays.setdefault(owner, result_of(cls, values[owner]))
            if not writeable:
                values[slot].flags.writeable = False
            if (made := part_of(cls, whole, values[owner], values[slot])) is None:
                raise Unplannable
            return made

        return part


def record(function: Callable[..., Any], arrays: Sequence[Any], args: Any, kwargs: Any) -> Plan | None:
    if any(x.size > LIGHT_LIMIT for x in arrays):  # beside such work, planning it again costs nothing
        return None
    recorder = Recorder()
    try:
        result = run_on_stand_ins(recorder, function, args, kwargs)
        output = recorder.output(result)
        return _plan_of_one_call(recorder, result) or _plan(recorder, output)
    except Unplannable:
        return None


def run_on_stand_ins(recorder: Any, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Each array gets a storage of its own, so that the plan does not depend on which arguments share one."""

    values = [*args, *kwargs.values()]
    spans = {}  # where the items of each sequence lie. They come in the order of the signature
    for place, value in enumerate(values):
        if type(value) in (tuple, list):
            spans[place] = slice(len(values), len(values) + len(value))
            values += value
        elif type(value) in HANDLE_TYPES:
            values[place] = x = result_of(type(value), None)
            x._view = recorder.stand_in(view_of(value))
            recorder.stand_ins.append(x)
    for place in reversed(spans):
        values[place] = type(values[place])(values[spans[place]])
    given, named = values[: len(args)], dict(zip(kwargs, values[len(args) :], strict=False))

    def run(rules: Rules | None) -> Any:
        mode.set(recorder)
        entered.set(rules)
        with np.errstate(all="call", under="ignore", call=lambda *_: stop_recording()):  # NumPy would warn
            return function(*given, **named)

    with interrupts_deferred():  # or what a handler does to arrays would be recorded, and not done
        return quietly().run(run, entered.get())


def _plan_of_one_call(recorder: Recorder, result: Any) -> Plan | None:
    """Most functions come down to one twin of their arrays, and a loop over steps would double their time."""
    count, cls = len(recorder.stand_ins), type(result)
    if len(recorder.steps) != 1 or cls not in HANDLE_TYPES or result._base is not None:
        return None
    ((twin, sources, targets, gives),), view = recorder.steps, view_of(result)
    if gives != "array" or sources != tuple(range(targets[0])) or view.storage not in recorder.owners:
        return None
    constants, is_scalar = recorder.slots[count : targets[0]], view.role == "scalar"
    if recorder.owners[view.storage] != (targets[0], view.layout):
        return None
    is_bare = is_scalar and gives_numpy_scalars(cls)

    def run(stamps: list[tuple[Any, int]], hosts: list[Any]) -> Any:
        if constants:
            hosts += constants
        value = quietly().run(twin, *hosts)
        if type(value) is _ndarray:
            for host in hosts:  # `fresh` and `result_of`, spelt out
                if host is value:
                    value = value.copy()
            if is_scalar:
                value = value[()]
            elif value.base is not None or not value.flags.carray:
                value = value.copy()
        elif value is NotImplemented:
            return value
        elif not is_scalar:
            value = np.asarray(value)
        for x, stamp in stamps:
            if x._storage.stamp != stamp:
                return NotImplemented
        if is_bare:
            return value
        made = _new(cls)
        made._host, made._storage = value, UNSHARED
        made._known = made._base = made._form = None
        return made

    return run


def _plan(recorder: Recorder, output: Output) -> Plan:
    steps, constants = recorder.steps, recorder.slots[len(recorder.stand_ins) :]

    def run(stamps: list[tuple[Any, int]], hosts: list[Any]) -> Any:
        values = hosts + constants
        for function, sources, targets, gives in steps:
            if gives == "view":
                values[targets[0]] = function(values[sources[0]])
                continue
            if (result := quietly().run(function, *[values[slot] for slot in sources])) is NotImplemented:
                return result
            for slot, each in zip(targets, result if gives == "sequence" else (result,), strict=True):
                values[slot] = fresh(each, values)
        arrays: dict[int, Any] = {}
        for x, stamp in stamps:
            arrays[len(arrays)] = x
            if x._storage.stamp != stamp:
                return NotImplemented
        try:
            return output(values, arrays)
        except Unplannable:
            return NotImplemented

    return run


def _same(first: Layout, second: Layout) -> bool:
    """The stride of an axis of one element means nothing."""
    if first.shape != second.shape or first.offset != second.offset:
        return False
    return all(n == 1 or a == b for n, a, b in zip(first.shape, first.strides, second.strides, strict=True))


def _rearrangement(source: Layout, target: Layout, itemsize: int, exact: bool) -> Callable[[Any], Any]:
    """The function that takes an `ndarray` of the layout `source` to a new view of the layout `target`.

    If that must be `exact`, so must the strides of axes of one element, which NumPy's methods choose for themselves.
    """
    if 0 in source.shape or 0 in target.shape:
        raise Unplannable
    if math.prod(source.shape) == math.prod(target.shape) and not (exact and 1 in target.shape):
        if (reshaped := layouts.reshape(source, target.shape)) is not None and _same(reshaped, target):
            return methodcaller("reshape", target.shape)
        # Else it may be a transposition, a flip, or both.
        axes = {(n, abs(stride)): axis for axis, (n, stride) in enumerate(zip(*source[:2], strict=True))}
        order = [axes.get((n, abs(stride)), -1) for n, stride in zip(*target[:2], strict=True)]
        if sorted(order) == list(range(len(source.shape))):
            turned = layouts.permute(source, order)
            key = tuple([slice(None, None, 1 if a == b else -1) for a, b in zip(turned[1], target[1], strict=True)])
            if _same(apply_basic(turned, key) or turned, target):
                return lambda host: host.transpose(order)[key]
    (low, high), size = layouts.reach(target), math.prod(source.shape)
    if not (layouts.is_contiguous(source) and source.offset <= low and high < source.offset + size):
        raise Unplannable
    offset, strides = (target.offset - source.offset) * itemsize, [stride * itemsize for stride in target.strides]
    return lambda host: _ndarray(target.shape, host.dtype, host, offset, strides)
