"""The one mutable cell."""

import contextlib
import itertools
from _thread import RLock
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import numpy as np

from stridex._core.affine import Affine
from stridex._core.dtypes import DType
from stridex._core.errors import captured_write, escaped_array
from stridex._core.extents import Extents, are_traced, true_shape
from stridex._core.layout import Layout, Shape, contiguous
from stridex._lowering.loose import Loose
from stridex._lowering.recipe import Recipe
from stridex._lowering.strategy import Backend
from stridex._runtime import scopes
from stridex._runtime.exact import Exact
from stridex._runtime.journal import UnreadWrite, note_read, note_write
from stridex._runtime.placement import Device, Placement, backend_of, device_of, first_device, is_apart, placement_of
from stridex._runtime.tracing import Trace, current_trace

T = TypeVar("T")

_Tracer = jax.core.Tracer
_new = object.__new__
_FREQUENT_LOANS = 8  # passing an `ndarray` this often costs as much as moving it
next_serial = itertools.count().__next__


class Spec(NamedTuple):
    """What a kernel is specialised on, of one operand."""

    reader: Recipe | Loose | None  # None: the buffer is used whole
    shape: Shape  # of the buffer
    dtype: DType
    placement: Placement
    indices: tuple["Spec | None", ...] = ()


class Mirror(Protocol):
    """Keeps a storage in step with the views that it may really be."""

    def refresh(self, storage: "Storage") -> None: ...
    def pass_on(self, storage: "Storage") -> None: ...


class Storage:
    """An N-d buffer, replaced on every write. Take `lock` to use `buffer`: a write may donate it at any time."""

    buffer: Any

    # What holds for most storages is left to the class, since making one is a good part of a tiny operation.
    owner: Trace = None  # the trace that may write to it
    serial = -1  # counts those made under a trace, to tell an array that a function made from one that it captured
    version = 0  # counts the writes
    read_version = 0  # what that was at the last read under a trace
    shared = False  # someone else may hold the buffer, so it must not be donated
    resident = False  # the buffer is an `ndarray` that no caller has, and is written in place unless it is shared
    loans = 0  # counts the compiled calls that have read it since it came to the host
    traced = False
    placement: Placement = None
    sharded = False
    by_value = False  # an argument of one of JAX's own transforms, whose caller sees no write
    unread: UnreadWrite | None = None
    span: tuple[int, tuple[int, int] | None] | None = None  # a version, and the least and greatest entries then
    extents: Extents = ()  # which of its slots are no scratch. Known ones lie together at the start, in C order
    form: Affine | None = None  # of a traced integer scalar, or a mask
    exact: Exact | None = None  # of a traced Python number, which is never written
    mirror: Mirror | None = None
    seen: tuple[object, ...] = ()  # the buffers that the mirror was last in step with

    def __init__(self, buffer: Any, owner: Trace, *, shared: bool) -> None:
        self.layout: Layout = contiguous(buffer.shape)
        self.lock = RLock()
        if owner is not None:
            self.give_to(owner)
        self.hold(buffer, shared=shared)

    def twin(self, buffer: jax.Array) -> "Storage":
        """A storage for a fresh, uncommitted buffer of this one's shape and dtype, without asking the buffer."""
        storage = _new(Storage)
        storage.layout, storage.dtype, storage.spec = self.layout, self.dtype, self.spec
        storage.lock = RLock()
        storage.buffer = buffer
        return storage

    @cached_property
    def spec(self) -> Spec:
        return Spec(None, self.layout.shape, self.dtype, self.placement)

    def come_to_host(self) -> None:
        """Go on with a copy that may be written in place. Call with the lock held."""
        self.check_write(None)
        self.shared = True  # until the end, in case of an interrupt
        self.buffer = np.array(self.buffer, order="C")
        self.resident, self.loans, self.shared = True, 0, False

    def leave_host(self) -> None:
        """Make the buffer a JAX array, if it is resident. Call with the lock held."""
        if self.resident:
            shared, self.shared = self.shared, True  # the two may be the same memory
            with jax.core.eval_context(), jax.enable_x64(True), jax.default_device(first_device()):
                buffer = jax.device_put(self.buffer)
            self.hold(buffer, shared=shared)

    def lend(self) -> None:
        """Call with the lock held, before a compiled call reads a resident buffer: JAX reads it late."""
        self.shared = True
        self.loans += 1
        if self.loans >= _FREQUENT_LOANS:
            self.leave_host()

    def give_to(self, owner: Trace) -> None:
        self.owner, self.serial = owner, next_serial()

    def hold(self, buffer: Any, *, shared: bool) -> None:
        """Make `buffer` the contents: a JAX array, a tracer, or a host array that nobody else has."""
        traced, placement = isinstance(buffer, _Tracer), placement_of(buffer)
        self.shared = True  # until the end, in case of an interrupt
        self.resident, self.buffer, self.traced, self.placement = False, buffer, traced, placement
        self.dtype: DType = buffer.dtype  # a write under a trace may have narrowed it
        self.spec = Spec(None, self.layout.shape, self.dtype, placement)
        self.sharded = placement is not None and placement.num_devices > 1
        self.shared = shared or traced or type(buffer) is np.ndarray

    def buffer_on(self, mesh: Placement) -> Any:
        """The buffer, copied to `mesh` if one is given and it sits elsewhere."""
        return jax.device_put(self.buffer, mesh) if is_apart(self.placement, mesh) else self.buffer

    @property
    def visible_shape(self) -> Shape:
        """The shape that it would have without scratch, where that is known."""
        return self.layout.shape if are_traced(self.extents) else true_shape(self.layout.shape, self.extents)

    @property
    def backend(self) -> Backend:
        return backend_of(self.placement)

    @property
    def device(self) -> Device:
        with self.lock:
            if self.resident:
                return first_device()
            if self.placement is None and not self.traced and type(self.buffer) is not np.ndarray:
                return self.buffer.device
        return device_of(self.placement)

    def begin_read(self, trace: Trace) -> None:
        """Call with the lock held, before the buffer is used under `trace`."""
        if self.unread is not None:
            self.unread.dismiss()
            self.unread = None
        if trace is None:
            if self.traced:
                raise escaped_array()
        else:
            self.leave_host()
            scopes.touch(self)
            if self.mirror is not None:
                self.mirror.refresh(self)
            self.shared = True  # the trace may keep the buffer as a constant or a residual
            self.read_version = self.version
            note_read(self, trace)

    def check_write(self, trace: Trace) -> None:
        if trace is None:
            if self.traced:
                raise escaped_array()
        elif self.owner is not trace and not scopes.admit_write(self, trace):
            raise captured_write()

    def replace(self, buffer: Any, trace: Trace, *, shared: bool) -> None:
        """A write that donates nothing."""
        self.replace_alone(buffer, trace, shared=shared)
        if self.mirror is not None:
            self.mirror.pass_on(self)

    def replace_alone(self, buffer: Any, trace: Trace, *, shared: bool) -> None:
        """`replace`, where what it mirrors has been written already."""
        self.check_write(trace)
        self.version += 1
        self.hold(buffer, shared=shared)
        if trace is not None:
            self.form = None
            note_write(self)
            if self.by_value and self.unread is None:
                self.unread = UnreadWrite(trace)

    def export(self) -> Any:
        """The buffer, for someone who will keep it."""
        with self.lock:
            self.begin_read(current_trace())
            self.leave_host()
            self.shared = True
            return self.buffer


def with_locks(storages: list[Storage], action: Callable[..., T], *arguments: object) -> T:
    """Call `action` with every storage locked, in one global order.

    Only a `with` statement is sure to release a lock after Ctrl-C, so these nest, as deep as the stack can bear.
    """
    if len(storages) == 2:
        first, last = storages if id(storages[0]) < id(storages[1]) else storages[::-1]
        with first.lock, last.lock:
            return action(*arguments)
    ordered = sorted(storages, key=id)
    if 0 < len(ordered) <= 4:  # the locks are re-entrant
        with ordered[0].lock, ordered[1 % len(ordered)].lock, ordered[len(ordered) - 2].lock, ordered[-1].lock:
            return action(*arguments)
    if 4 < len(ordered) <= 512:
        return with_locks(ordered[:4], lambda: with_locks(ordered[4:], action, *arguments))
    with contextlib.ExitStack() as stack:
        for storage in ordered:
            stack.enter_context(storage.lock)
        return action(*arguments)
