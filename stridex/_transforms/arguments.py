"""One call of a `stridex.jit` function: its arguments and the variables that it reads, as a cache key and operands."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from types import FunctionType
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import set_current_trace

from stridex._access.transfer import peek, to_jax
from stridex._array import Array, view_of, wrap
from stridex._core.affine import Same
from stridex._core.dtypes import ALL, HostArray, as_dtype, x64_enabled
from stridex._lowering.strategy import Backend, backend_for
from stridex._runtime.placement import backend_of, placement_of
from stridex._runtime.precision import borrows_x64, is_wide, with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import TOP_LEVEL, current_trace
from stridex._runtime.view import Placeholder, View
from stridex._transforms.adoption import Region, adopt_hosts
from stridex._transforms.effects import EarlyResult
from stridex._transforms.graph import LONG_FROM, External, Host, Leaf, Mutable, Numbers, Path, Table, Walker
from stridex._transforms.objects import Static, is_plain
from stridex._transforms.options import Options
from stridex._transforms.packages import is_users
from stridex._transforms.places import Place
from stridex._transforms.references import Packer, StorageType
from stridex._transforms.rewriter import context
from stridex._transforms.streams import Stream, bits_of

# Entries of `TracePolicy.needed`. The first two concern arrays that are reached through objects and variables.
BY_REFERENCE = "all NumPy arrays are traced"
BY_VALUE = "no array is traced"
OFFSETS = "the offsets of views are known"
STREAMS = "the program draws from generators"
X64 = "x64 is on throughout"

_CONSTANT_UP_TO = 2**20  # bytes; a larger NumPy array costs less to pass than to compare
_HAVE_DTYPES = (Array, jax.Array, jax.core.Tracer, jax.ShapeDtypeStruct, np.ndarray, np.generic)
_LISTED = {bool, int, float, complex, *(dtype.type for dtype in ALL if dtype.kind != "V")}
_WIDE = {int: np.int64, float: np.float64, complex: np.complex128}


class TracePolicy(NamedTuple):
    """Which values to trace, as learnt from earlier traces. Each is labelled by its path, or its node's number."""

    needed: frozenset[Hashable] = frozenset()  # static values, unrolled loops, and lists that the function reads
    varying: frozenset[Hashable] = frozenset()  # hidden numbers and NumPy arrays that change, and so are traced
    lengths: frozenset[Hashable] = frozenset()  # ints that bound slices: static until they vary, then of a known size
    append_only: frozenset[Hashable] = frozenset()  # the lists that are only appended to
    room: int = 2**20  # bytes for a list whose length has no bound
    variables: tuple[tuple[Same, str], ...] = ()  # of modules and classes, found only while tracing

    def extended(self, additions: Mapping[str, Iterable[Any]]) -> "TracePolicy":
        found = {f: [each for each in more if each not in getattr(self, f)] for f, more in additions.items()}
        return self._replace(**{f: type(getattr(self, f))([*getattr(self, f), *more]) for f, more in found.items()})


def require_x64() -> None:
    """For a transform inside the function, which goes over a trace again when no step has x64 on."""
    state = context.active()
    if state is not None and state.env.replays_effects and borrows_x64() and X64 not in state.needed:
        raise context.Retrace(needed=[X64])


def is_table_of_ints(host: HostArray) -> bool:
    """Such as a shape, or the offsets of a stencil, whose values are likely to be needed."""
    return host.dtype.kind in "iu" and host.size <= LONG_FROM


def as_bits(number: complex) -> HostArray:
    return np.array([number], _WIDE[type(number)]).view(np.uint32)


class JitCall(Walker):
    """The graph of one call. If `abstract`, a `jax.ShapeDtypeStruct` stands for a stridex array.

    It is for the `platform` that is named, or else for that of its arrays.
    """

    def __init__(
        self,
        function: Callable[..., object],
        args: Sequence[object],
        kwargs: Mapping[str, object],
        options: Options,
        policy: TracePolicy,
        package: str,
        *,
        abstract: bool = False,
        platform: str | None = None,
    ) -> None:
        super().__init__(Packer(), package)
        self.given = function, args, kwargs
        self.options, self.policy, self.abstract, self.platform = options, policy, abstract, platform
        self.movable, self.trace, self.x64 = OFFSETS not in policy.needed, current_trace(), x64_enabled()
        self.has_fallback = options.allows_parts and self.trace is None
        self.is_fixed = self.is_hidden = False  # whether what is being walked is static; is no explicit argument
        self.labels: dict[int, Hashable] = {}  # of the nodes of numbers, lists and NumPy arrays
        self.origins: dict[int, Hashable] = {}  # of the `Numbers`: what to name if Python needs their items
        self.suspects: set[Hashable] = set()  # other ways to pass the arrays, to try if the trace fails
        self.hosts: list[int] = []
        self.regions: list[Region] = []
        self.streams: dict[int, tuple[Stream, int]] = {}  # by the generator's node, with the first of its own three
        self.steps: list[tuple[int, Hashable]] = []  # for each early effect, the node of its result and a key
        self.error: BaseException | None = None  # what the trace has shown that the function always raises
        static = options.static and {n + len(args) if type(n) is int and n < 0 else n for n in options.static}
        named: list[tuple[int | str, object]] = [*enumerate(args), *kwargs.items()]
        self.roots = tuple(
            [(name, self._add_declared(name, v) if name in static else self.add(v)) for name, v in named]
        )
        self.is_hidden, self.function_starts = True, len(self.nodes)
        self.function = self.add(function, ("the function",))
        for home, name in policy.variables:
            self.add_global(home.value, name)
        self._add_streams()
        self._adopt_hosts()
        self.storages, self.positions = self.packer.storages, self.packer.positions
        self.signature = tuple(self.nodes), self.roots, tuple(map(StorageType.of, self.storages))

    def walked(self) -> "JitCall":
        """This call with its whole graph, which tracing needs. One from `CallMatcher.match` has only part of it."""
        if "known" in vars(self):
            return self
        with with_x64(self.x64), set_current_trace(TOP_LEVEL):
            return JitCall(*self.given, self.options, self.policy, self.package)

    def extend(self, result: EarlyResult) -> Hashable:
        """Add an early effect's result to the graph, and return its part of the cache key."""
        nodes, storages = len(self.nodes), len(self.storages)
        self.is_hidden, self.is_fixed = False, result.constant or type(result.value) is bool
        root = self.add(result.value)
        self.is_hidden, self.is_fixed = True, False
        self._add_streams()
        self._adopt_hosts()
        added = [(StorageType.of(storage), storage.placement) for storage in self.storages[storages:]]
        key = root, tuple(self.nodes[nodes:]), tuple(added), result.error and repr(result.error), result.changes
        self.steps.append((root, key))
        return key

    def _add_streams(self) -> None:
        """The state of each generator, unless it shares its bits with another."""
        nodes = self.nodes if STREAMS in self.policy.needed else ()
        owners = {
            n: self.objects[n] for n, x in enumerate(nodes) if type(x) is External and Stream.suits(self.objects[n])
        }
        bits = [id(bits_of(owner)) for owner in owners.values()]
        for number, owner in owners.items():
            if number not in self.streams and bits.count(id(bits_of(owner))) == 1:
                stream = Stream(owner)
                self.streams[number] = stream, self.append(Static(stream.type), stream.type)
                self.hosts += [self.reserve(stream.words), self.reserve(stream.registers)]

    def _add_declared(self, name: int | str, value: object) -> int:
        if not isinstance(value, Hashable) or (isinstance(value, Array) and view_of(value).role == "array"):
            raise TypeError(f"static argument {name!r} must be hashable, got {type(value).__name__}")
        self.is_fixed = True
        number = self.add(peek(view_of(value))[()] if isinstance(value, Array) else value)
        self.is_fixed = False
        return number

    def add_keys(self, keys: Iterable[object], path: Path) -> tuple[int, ...]:
        outer, self.is_fixed = self.is_fixed, True
        numbers = self.add_all(keys, path)
        self.is_fixed = outer
        return numbers

    def add_function(self, function: FunctionType) -> int:
        outer, self.is_hidden = self.is_hidden, True
        number = super().add_function(function)
        self.is_hidden = outer
        return number

    def add_held(self, value: object, place: Place) -> int:
        """The variables of a loop that is compiled by itself are its arguments."""
        function: Any = self.given[0]
        if self.options.region != "loop" or not any(place.holder is cell for cell in function.__closure__ or ()):
            return super().add_held(value, place)
        outer, self.is_hidden = self.is_hidden, False
        number = self.add(value)
        self.is_hidden = outer
        return number

    def add_number(self, value: Any, path: Path) -> int:
        """An explicit argument is traced from the start, and any other number once it is seen to vary."""
        cls, number, policy = type(value), len(self.nodes), self.policy
        label = path or number
        if self.is_fixed or label in policy.needed or (cls is int and not -(2**63) <= value < 2**63):
            return self.append(Static(value), value)
        self.labels[number] = label
        if label in policy.lengths and cls is int:
            if label in policy.varying:
                number = self.add_jax(value)
                self.nodes[number] = Leaf.of(value, is_length=True)
                return number
            is_traced = False
        elif path is None:  # under `grad`, a loop must know how long it can be
            is_traced = (cls is not bool and (self.trace is None or cls is not int)) or not self.options.adopt
        else:
            is_traced = path in policy.varying and cls not in (bool, np.bool_) and self.trace is None
        return self.add_jax(value) if is_traced else self.append(Static(value), value)

    def add_array(self, x: Array, path: Path, number: int | None = None) -> int:
        if self.abstract and isinstance(view := view_of(x), Placeholder):
            return self.add(view.leaf)
        if number is None and self._is_constant(x, path):
            return self._add_constant(x)
        return super().add_array(x, path, number)

    def add_jax(self, value: object, path: Path = None) -> int:
        if self._is_constant(value, path):
            return self._add_constant(value)
        number = super().add_jax(value)
        if isinstance(value, jax.Array | jax.Ref):
            self.known[id(value)] = number
        return number

    def _is_constant(self, x: object, path: Path) -> bool:
        if path is None or isinstance(x, jax.Ref):
            return False
        self.suspects.add(BY_VALUE)
        return BY_VALUE in self.policy.needed and not isinstance(x, jax.core.Tracer)

    def _add_constant(self, x: object) -> int:
        number = self.known[id(x)] = self.append(Static(x, by_identity=True), x)
        return number

    def add_host(self, host: HostArray, path: Path) -> int:
        """A small hidden NumPy array is a constant until it is seen to vary, as most lookup tables never do."""
        policy, number = self.policy, len(self.nodes)
        if host.dtype.newbyteorder("=") not in ALL or self.is_fixed or self._is_constant(host, path):
            return super().add_host(host, path)
        is_small = (
            self.is_hidden
            and host.base is None
            and (is_table_of_ints(host) if self.options.speculates else host.nbytes <= _CONSTANT_UP_TO)
            and BY_REFERENCE not in policy.needed
        )
        if is_small and path not in policy.varying and not self._overlaps(host):
            self.suspects.add(BY_REFERENCE)
            self.labels[number] = path
            return super().add_host(host, path)
        if self.options.adopt or self.is_hidden:
            self.hosts.append(self.reserve(host))  # which of them overlap is known only when all have been seen
        else:
            self.known[id(host)] = super().add_jax(host.copy())  # JAX may read it after the call has returned
            self.objects[number] = host
        return number

    def _overlaps(self, host: HostArray) -> bool:
        return any(np.may_share_memory(host, self.objects[number]) for number in self.hosts)

    def _adopt_hosts(self) -> None:
        pending = [number for number in self.hosts if self.nodes[number] is None]
        if not pending:
            return
        for number in self.labels:
            if type(self.nodes[number]) is Host and self._overlaps(self.objects[number]):
                self.hosts.append(number)
                pending.append(number)
        arrays, regions = adopt_hosts([self.objects[number] for number in pending])
        self.regions += regions
        adopted = {number: arrays[id(self.objects[number])] for number in pending}
        self.known.update({id(x): number for number, x in adopted.items()})
        for number, x in adopted.items():
            self.add_array(x, None, number)

    def add_collection(self, value: Any, path: Path) -> int:
        number = len(self.nodes)
        label = "length", path or number
        if label not in self.policy.needed:
            self.labels[number] = label
            if label in self.policy.append_only:
                self.nodes[self.reserve(value)] = External(type(value), append_only=True)
                return number
        if self._add_numbers(value, path):
            return number
        return self.add_mutable(value, path) if path in self.policy.varying else super().add_collection(value, path)

    def add_tuple(self, value: tuple[object, ...], path: Path) -> int:
        number = len(self.nodes)
        return number if self._add_numbers(value, path) else super().add_tuple(value, path)

    def _add_numbers(self, value: Any, path: Path) -> bool:
        """Pass a long list of numbers as an array, unless it is a constant so far, or Python needs its items."""
        number = len(self.nodes)
        may_vary = (path is None or path in self.policy.varying) and not self.is_fixed and self.trace is None
        if len(value) < LONG_FROM or type(value) is dict or not (may_vary and self.options.adopt):
            return False
        kinds = set(map(type, value))
        if len(kinds) > 1 or not kinds <= _LISTED or ("items", path or number) in self.policy.needed:
            return False
        try:
            column = np.fromiter(value, *kinds, len(value))  # type: ignore[call-overload]
        except OverflowError:
            return False
        self.origins[self.reserve(value)] = "items", path or number
        self.nodes[number] = Numbers(type(value), kinds.pop(), super().add_jax(column))
        self.objects[-1] = value[:]  # its dtype is no reason to turn x64 on
        return True

    def add_value(self, value: object, path: Path = None) -> int:
        if not isinstance(value, jax.ShapeDtypeStruct) or path is not None or self.is_fixed:
            return self.append(Static(value), value)
        if not self.abstract:
            raise TypeError(f"{value} has no values to compute with: pass it to `.lower` or `.eval_shape`")
        if value.weak_type or not isinstance(value.dtype, np.dtype):
            return self.add_jax(value)  # a Python scalar, or a random key
        as_dtype(value.dtype)
        return self.add_array(wrap(View.of(Storage(value, None, shared=True))), None)

    def add_opaque(self, value: object, path: Path) -> int:
        cls: Any = type(value)
        if cls is np.ma.MaskedArray and not (self.is_hidden or self.has_fallback):
            return self.add_jax(value)  # JAX says what is wrong with it
        if ("class", cls) in self.policy.needed:  # its methods are to be traced
            if is_plain(cls):
                return self.add_mutable(value, path)
            if is_users(cls, self.package):
                return self._add_constant(value)
        number = self.reserve(value)
        self.nodes[number] = External(cls)
        return number

    def constants(self) -> dict[Hashable, list[object]]:
        """By label, the values and lengths that are in the cache key but could be taken out of it."""
        found: dict[Hashable, list[object]] = {}
        for number, label in self.labels.items():
            node = self.nodes[number]
            if type(node) in (Static, Host):
                found.setdefault(label, []).append(node)
            elif type(node) in (Mutable, Table, Numbers):
                found.setdefault(label, []).append(len(self.objects[number]))
        for number, path in self.tables.items():
            if type(self.objects[number]) is list and len(set(map(type, self.objects[number]))) == 1:
                found.setdefault(path, []).append(self.nodes[number])
        return found

    def needs_x64(self) -> bool:
        """Only explicit arguments turn x64 on. A hidden one keeps its 64 bits without changing the default dtypes."""
        for value in self.objects[: self.function_starts] if self.is_any_wide() else ():
            if issubclass(type(value), _HAVE_DTYPES) and is_wide(value.dtype):
                return True
        return X64 in self.policy.needed or any(math.prod(storage.layout.shape) >= 2**31 for storage in self.storages)

    def is_any_wide(self) -> bool:
        return any(is_wide(getattr(each, "dtype", None)) for each in (*self.storages, *self.leaves))

    def keep_bits(self) -> None:
        """Make 64-bit NumPy operands JAX arrays. With x64 off, JAX narrows the former but not the latter."""
        if self.trace is None and not x64_enabled() and self.is_any_wide():
            with with_x64():
                self.leaves = [jax.device_put(x) if isinstance(x, np.generic | np.ndarray) else x for x in self.leaves]
            adopted = [region.storage for region in self.regions]  # `load` sees to those
            for storage in self.storages:
                if is_wide(storage.dtype) and storage not in adopted:
                    storage.keep_bits()

    def load(self, written: Iterable[int] = (), *, is_traced_only: bool = False) -> None:
        """Take in the values of the NumPy arrays, of which the program writes the storages with these numbers."""
        targets = [self.storages[number] for number in written]
        for region in self.regions:
            region.load(
                is_written=region.storage in targets, is_awaited=self.trace is None, is_traced_only=is_traced_only
            )

    def sends_bits(self, cls: type) -> bool:
        """Whether Python numbers of this type are passed as pairs of uint32, since JAX would narrow them to 32 bits."""
        is_narrowed = cls in _WIDE and self.options.adopt and self.trace is None and not x64_enabled()
        return is_narrowed and _WIDE[cls] not in self.backend.missing

    @cached_property
    def backend(self) -> Backend:
        if self.platform is not None:
            return backend_for(self.platform)
        leaves = [leaf for leaf in self.leaves if isinstance(leaf, jax.Array | jax.ShapeDtypeStruct)]
        placements = [*[storage.placement for storage in self.storages], *map(placement_of, leaves)]
        return backend_of(next(filter(None, placements), None))

    @property
    def may_be_stopped(self) -> bool:
        return self.trace is None and self.backend.name == "cpu"

    def other_operands(self) -> list[object]:
        """What the program takes after the storages' buffers, but for the flag for Ctrl-C."""
        operands: list[object] = [to_jax(each) if isinstance(each, View) else each for each in self.positions]
        return operands + [as_bits(x) if self.sends_bits(type(x)) else x for x in self.leaves]
