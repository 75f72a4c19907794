"""NumPy arrays as stridex arrays for the length of one call, aliasing as they do, with their writes copied back."""

import functools
import itertools
import operator
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from stridex._array import Array, view_of, wrap
from stridex._core.dtypes import HostArray, as_dtype, x64_enabled
from stridex._core.errors import TraceError
from stridex._core.host_memory import is_aligned, private_copy
from stridex._core.layout import Layout
from stridex._core.rules import ADOPTED
from stridex._runtime import staging
from stridex._runtime.donation import is_window, may_settle
from stridex._runtime.executor import is_host
from stridex._runtime.precision import is_wide
from stridex._runtime.retyped import in_bytes
from stridex._runtime.storage import Storage
from stridex._runtime.view import View

_is_writeable = operator.attrgetter("flags.writeable")


class Region:
    """Memory that one or more of the caller's NumPy arrays share, and the storage that has its values once loaded."""

    def __init__(self, hosts: Sequence[HostArray]) -> None:
        self.hosts, self.anchor = hosts, max(hosts, key=_is_writeable)
        size, dtype = self.anchor.itemsize, as_dtype(self.anchor.dtype)
        whole: HostArray | None = self.anchor
        self.size = self.anchor.size
        if len(hosts) > 1 or not self.anchor.flags.c_contiguous:
            self.size = count = (max(byte_bounds(host)[1] for host in hosts) - self.start) // size
            whole = next((host for host in hosts if host.flags.c_contiguous and host.size in (0, count)), None)
        self.memory = np.asarray(self._at(Layout((count,), (1,), 0), writeable=False) if whole is None else whole)
        self.storage = Storage(self.memory.view(dtype), None, shared=True)
        self.original: HostArray | None = None
        self.is_staged = False
        # The gaps between strided arrays belong to others, so a base that spans them is read-only.
        base = wrap(
            View(self.storage, self.storage.layout, (), whole is not None and whole.flags.writeable), rules=ADOPTED
        )
        self.arrays = [base if host is whole else self._view(host, base) for host in hosts]

    @functools.cached_property
    def start(self) -> int:
        return min(byte_bounds(host)[0] for host in self.hosts)

    def load(self, *, is_written: bool, is_awaited: bool, is_traced_only: bool = False) -> None:
        """Give the storage the values as they are now. Only a call that `is_awaited` may read them where they lie."""
        memory, storage = self.memory, self.storage
        is_native = is_awaited and memory.dtype == storage.dtype
        self.original = private_copy(memory, storage.dtype) if is_written and may_be_shared(self.anchor) else None
        if self.original is not None and is_native:  # to read it twice would take another's write for our own
            memory = self.original
        if is_native and not is_written and (is_traced_only or memory.nbytes < staging.LARGE or is_aligned(memory)):
            storage.hold(memory, shared=True)
        elif is_native and memory.nbytes >= staging.LARGE and may_settle() and is_host(jax.default_device.value):
            storage.hold(staging.staged(memory), shared=False)
            self.is_staged = True
        else:
            storage.hold(private_copy(memory, storage.dtype), shared=True)
        if is_awaited and not self.is_staged:
            if is_wide(storage.dtype) and not x64_enabled():
                storage.keep_bits()
            storage.shared = not is_written

    def release(self) -> None:
        """Call once the program has ended, and its writes are back."""
        if self.is_staged and not self.storage.placement:
            staging.keep(self.storage.buffer)
        self.is_staged = False

    def _view(self, host: HostArray, base: Array) -> Array:
        size = host.itemsize
        layout = Layout(host.shape, tuple(s // size for s in host.strides), (_address(host) - self.start) // size)
        return wrap(View(self.storage, layout, (), host.flags.writeable), base)

    def _at(self, layout: Layout, *, writeable: bool) -> HostArray:
        size = self.anchor.itemsize
        if self.anchor.flags.c_contiguous and self.anchor.size == self.size and all(layout.shape):
            strides = [stride * size for stride in layout.strides]  # this way it has the `base` that NumPy would give
            view = np.ndarray(layout.shape, self.anchor.dtype, self.anchor, layout.offset * size, strides)
            view.flags.writeable &= writeable
            return view
        first = as_strided(self.anchor, (2,), (self.start + layout.offset * size - _address(self.anchor),))[1:]
        return as_strided(first, layout.shape, [stride * size for stride in layout.strides], writeable=writeable)

    def host_view(self, x: View, *, is_chosen: bool) -> HostArray:
        """The caller's own memory under a view of the storage. One that a branch has chosen may be an argument."""
        for host, given in zip(self.hosts, map(view_of, self.arrays), strict=True) if is_chosen else ():
            if (given.storage, given.layout, given.writeable) == (x.storage, x.layout, x.writeable):
                return host
        if x.storage is self.storage:
            return self._at(x.layout, writeable=x.writeable)
        shape, strides, offset = in_bytes(x.storage, x.layout)
        return np.ndarray(shape, x.dtype, self._at(self.storage.layout, writeable=x.writeable), offset, strides)

    def write_back(self) -> None:
        after = np.asarray(self.storage.read(None))
        for host, x in zip(self.hosts, self.arrays, strict=True):
            if not (host.flags.writeable and host.size):
                continue
            if self.original is None:
                staging.copy_into(host, _seen(after, x))
            else:
                write_changes([host], [_seen(after, x)], [_seen(self.original, x)])


def may_be_shared(host: HostArray) -> bool:
    """Whether another thread or process may write to this memory during the call."""
    while isinstance(host.base, np.ndarray):
        host = host.base
    return threading.active_count() > 1 or not (host.base is None or is_window(host))


def write_changes(hosts: Sequence[HostArray], after: Sequence[HostArray], before: Sequence[HostArray]) -> None:
    """Given the values from `before`, copy only those that have changed, and so keep what others have written."""
    changed = list(map(differing, after, before)) or itertools.repeat(True)
    casting: Any = "same_kind"
    any(map(np.copyto, hosts, after, itertools.repeat(casting), changed))  # with no bytecode for Ctrl-C to come in


def _seen(values: HostArray, x: Array) -> HostArray:
    """The elements of `x`, among the `values` of its storage."""
    view = view_of(x)
    if view.is_whole:
        return values
    shape, strides, offset = view.layout
    return as_strided(values.reshape(-1)[offset:], shape, [n * values.itemsize for n in strides])


def check_unshared(regions: Sequence[Region], storages: Sequence[Storage], written: Sequence[int]) -> None:
    """A function gets each storage as a copy, which a write to another on the same memory would not reach."""
    memory = {storage: [storage.host] for storage in storages if storage.sharers}
    if not memory:
        return
    memory |= {region.storage: list(region.hosts) for region in regions}
    for target, other in itertools.product([storages[number] for number in written], memory):
        pairs = itertools.product(memory.get(target, ()) if target.sharers or other.sharers else (), memory[other])
        if target is not other and any(itertools.starmap(np.may_share_memory, pairs)):
            raise TraceError(
                "the function writes to memory that it reaches by two arrays which are not known to be views of one; "
                "convert that memory once, with `stridex.numpy.asarray(a, copy=False)`, and pass views of the result"
            )


def differing(first: HostArray, second: HostArray) -> HostArray:
    """Where the bits differ, so that NaN equals NaN, and -0.0 differs from 0.0."""
    if first.dtype.kind == "c":
        return differing(first.real, second.real) | differing(first.imag, second.imag)
    return np.asarray(first.view(f"u{first.itemsize}") != second.view(f"u{first.itemsize}"))


def adopt_hosts(hosts: Sequence[HostArray]) -> tuple[dict[int, Array], list[Region]]:
    """The array for each host array's id, and the regions that they lie in."""
    arrays: dict[int, Array] = {}
    regions = []
    for group in _overlapping(hosts):
        if _share_a_grid(group):
            regions.append(Region(group))
            arrays.update(zip(map(id, group), regions[-1].arrays, strict=True))
            continue
        for host in group:  # no storage can alias these as they are, so they refuse writes
            storage = Storage(private_copy(host, as_dtype(host.dtype)), None, shared=True)
            arrays[id(host)] = wrap(View(storage, storage.layout, writeable=False), rules=ADOPTED)
    return arrays, regions


def _overlapping(hosts: Sequence[HostArray]) -> Iterator[list[HostArray]]:
    if all(host.flags.owndata for host in hosts):
        yield from ([host] for host in hosts)
        return
    yield from ([host] for host in hosts if not host.size)
    group: list[HostArray] = []
    reach = 0
    for host in sorted((host for host in hosts if host.size), key=byte_bounds):
        low, high = byte_bounds(host)
        if group and low >= reach:
            yield group
            group = []
        group.append(host)
        reach = max(reach, high)
    if group:
        yield group


def _share_a_grid(group: Sequence[HostArray]) -> bool:
    first = group[0]
    if len(group) == 1 and first.flags.c_contiguous:
        return True
    steps = [step for host in group for step in (*host.strides, _address(host) - _address(first))]
    return all(host.dtype == first.dtype for host in group) and not any(step % first.itemsize for step in steps)


def _address(host: HostArray) -> int:
    address: int = host.__array_interface__["data"][0]
    return address
