"""A call's arguments as a graph: a hashable table of nodes, beside the values that reach the program at run time.

Objects that are met twice get one node, so aliases and cycles survive. A function's results and changes continue the
numbering of its arguments, so that a low number means the caller's own object.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np

from stridex._array import Array, view_of
from stridex._core.dtypes import HostArray
from stridex._transforms.callables import open_callable
from stridex._transforms.objects import COLLECTIONS, NUMBERS, Slots, Static, blank, contents, fill, is_plain
from stridex._transforms.references import Packer, Reference

# Where a number lies: the class of the nearest plain object, its attribute, and any keys below that.
# None outside every plain object, where numbers are traced.
Path: TypeAlias = tuple[Hashable, ...] | None

_JAX_VALUES = (jax.Array, jax.core.Tracer, jax.Ref)
_MAY_VARY = (int, float, complex)


class Leaf(NamedTuple):
    """A value that is passed to JAX as it is: a JAX or NumPy array, or a number."""

    shape: tuple[int, ...] | None
    dtype: object  # for a Python number, its type


class Mutable(NamedTuple):
    """A collection or a plain object, which can be made empty and filled later."""

    cls: type
    maxlen: int | None
    slots: Slots
    children: tuple[int, ...]


class Packed(NamedTuple):
    """A tuple, a callable or a pytree node, which is made from its children."""

    maker: Any  # a function of the children, or a treedef of one level
    children: tuple[int, ...]
    cls: type

    @property
    def is_pytree(self) -> bool:
        return isinstance(self.maker, jax.tree_util.PyTreeDef)


Node: TypeAlias = Reference | Leaf | Static | Mutable | Packed


class Walker:
    """Takes objects apart into nodes. `objects[n]` is what node `n` was made from."""

    def __init__(self, packer: Packer, varying: frozenset[Path] = frozenset(), *, movable: bool = False) -> None:
        self.packer, self.varying, self.movable = packer, varying, movable
        self.nodes: list[Any] = []
        self.objects: list[Any] = []
        self.leaves: list[Any] = []
        self.numbers: dict[Path, list[Any]] = {}  # those in plain objects, traced or not
        self.known: dict[int, int] = {}

    def add(self, value: object, path: Path = None) -> int:
        """The number of the node for `value`."""
        cls = type(value)
        if isinstance(value, NUMBERS):
            return self.add_number(value, path)
        if path is not None and isinstance(value, _JAX_VALUES) and not value.shape:
            self.numbers.setdefault(path, []).append(value)
        number = self.known.get(id(value))
        if number is not None:
            return number
        if isinstance(value, Array):
            return self.add_array(value)
        if isinstance(value, _JAX_VALUES):
            return self.add_leaf(value)
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OUSMm":
            return self.add_host(value, path)
        if type(value) is tuple:
            return self.append(Packed(tuple, self._add_all(value, path), cls), value)
        if cls is not dict and cls is not list and value is not None and jax.tree_util.is_tree_node(cls):
            number = self.reserve(value)
            children, treedef = open_pytree(value)
            self.nodes[number] = Packed(treedef, self._add_all(children, path), cls)
            return number
        if isinstance(value, COLLECTIONS) or is_plain(cls):
            number = self.reserve(value)
            slots, values = contents(value)
            maxlen = value.maxlen if isinstance(value, deque) else None
            self.nodes[number] = Mutable(cls, maxlen, slots, self.add_slots(cls, slots, values, path))
            return number
        if callable(value) and (opened := open_callable(value, self.known)):
            parts = (self.add_other(opened.fixed), *self._add_all(opened.held, path or ("bound",)))
            return self.append(Packed(opened.maker, parts, cls), value)
        return self.add_other(value)

    def add_slots(self, cls: type, slots: Slots, values: Sequence[object], path: Path) -> tuple[int, ...]:
        paths = [path and (*path, key) for key in slots.keys or ()] + [(cls, name) for name in slots.attributes]
        return tuple(map(self.add, values, paths))

    def _add_all(self, values: Iterable[object], path: Path) -> tuple[int, ...]:
        return tuple([self.add(value, path and (*path, place)) for place, value in enumerate(values)])

    def add_number(self, value: object, path: Path) -> int:
        if path is not None and (type(value) in _MAY_VARY or isinstance(value, np.number)):
            self.numbers.setdefault(path, []).append(value)
            if path in self.varying:
                return self.add_leaf(value)
        return self.add_leaf(value) if path is None else self.append(Static(value), value)

    def add_array(self, x: Array, number: int | None = None) -> int:
        number = self.reserve(x) if number is None else number
        base = None if x.base is None else self.add(x.base)
        self.nodes[number] = self.packer.describe(view_of(x), base, movable=self.movable)
        return number

    def add_leaf(self, value: object) -> int:
        self.leaves.append(value)
        return self.append(Leaf(getattr(value, "shape", None), getattr(value, "dtype", type(value))), value)

    def add_host(self, host: HostArray, path: Path) -> int:
        number = self.known[id(host)] = self.add_leaf(host.copy())  # JAX reads it late
        self.objects[number] = host
        return number

    def add_other(self, value: object) -> int:
        return self.append(Static(value), value)

    def reserve(self, value: object) -> int:
        number = self.known[id(value)] = self.append(None, value)
        return number

    def append(self, node: Node | None, value: object) -> int:
        self.nodes.append(node)
        self.objects.append(value)
        return len(self.nodes) - 1


def open_pytree(node: object) -> tuple[list[Any], Any]:
    """The children of a pytree node, and a treedef that puts them together."""
    is_root = iter([True])
    return jax.tree.flatten(node, is_leaf=lambda _: not next(is_root, False))


class Builder:
    """Makes the objects for `nodes`, whose numbers follow those of the objects `given`."""

    def __init__(
        self,
        nodes: Sequence[Node],
        leaves: Iterable[object],
        make_array: Callable[[Reference, Any], Any],
        given: Sequence[object] = (),
    ) -> None:
        self.nodes, self.make_array, self.given = nodes, make_array, given
        numbers = [number for number, node in enumerate(nodes, len(given)) if type(node) is Leaf]
        self.made: dict[int, Any] = dict(zip(numbers, leaves, strict=True))

    def build(self, number: int) -> Any:
        if number < len(self.given):
            return self.given[number]
        if number in self.made:
            return self.made[number]
        node = self.nodes[number - len(self.given)]
        if isinstance(node, Mutable):
            holder = self.made[number] = blank(node.cls, node.maxlen)
            fill(holder, node.slots, self.build_all(node.children))
            return holder
        if isinstance(node, Packed):
            children = self.build_all(node.children)
            value: Any = node.maker.unflatten(children) if node.is_pytree else node.maker(children)
        elif isinstance(node, Reference):
            value = self.make_array(node, None if node.base is None else self.build(node.base))
        else:
            assert isinstance(node, Static)
            value = node.value
        return self.made.setdefault(number, value)  # a cycle through a mutable child may have made it already

    def build_all(self, numbers: Iterable[int]) -> list[Any]:
        return [self.build(number) for number in numbers]
