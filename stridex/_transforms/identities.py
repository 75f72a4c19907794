"""Arrays whose identity or type depends on traced conditions, as they cross the boundary of `stridex.jit`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import jax.numpy as jnp

from stridex._access import links
from stridex._access.chosen import gathered, real_layouts
from stridex._access.mixed import Alternative, Alternatives, is_array
from stridex._access.transfer import adopt, as_data, as_view, peek, to_jax
from stridex._array import Array, rules_of, view_of, wrap
from stridex._compute.numbers import Term, dtype_for, make
from stridex._core import intervals
from stridex._core.dtypes import scalar_kind
from stridex._core.errors import TraceError
from stridex._core.layout import is_contiguous
from stridex._core.rules import Rules
from stridex._runtime.exact import Exact
from stridex._runtime.precision import with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.view import Data, Padded, Role, View, hosted
from stridex._transforms.concretizing import concretize
from stridex._transforms.control.flat_state import rules_in
from stridex._transforms.control.mixing import mix
from stridex._transforms.references import Packer, Reference, read_only_copy


class LinkSpec(NamedTuple):
    flag: int  # the number of a position
    view: Reference | None  # None if the caller cannot be given it: it was captured, or strides cannot express it


class AlternativeSpec(NamedTuple):
    """One type of a mixed scalar."""

    flag: int  # the number of a position
    value: int  # likewise
    role: Role
    rules: Rules


LinkSpecs: TypeAlias = tuple[tuple[int, tuple[LinkSpec | AlternativeSpec, ...]], ...]


def describe_links(packer: Packer, fresh: Sequence[Storage], first: int) -> LinkSpecs:
    """For each new storage, the arguments and other results that it may alias. Captured storages precede `first`."""
    described, given = [], len(packer.storages) - len(fresh)
    for number, storage in enumerate(fresh, given):
        found: list[LinkSpec | AlternativeSpec] = []
        if isinstance(storage.tracing.mirror, Alternatives):
            found += [_describe_alternative(packer, *each) for each in storage.tracing.mirror.alternatives]
        for flag, home, view in list(
            links.candidates(View(storage, storage.layout), lambda s: s.tracing.serial >= first)
        )[1:]:
            if home in packer.storages or home.tracing.serial < first:
                reference = packer.describe(view, None, movable=False) if view and home in packer.storages else None
                found.append(LinkSpec(packer.add_position(adopt(jnp.asarray(flag))), reference))
        described += [(number, tuple(found))] if found else []
    return tuple(described)


def _describe_alternative(packer: Packer, flag: Any, value: Any) -> AlternativeSpec:
    role: Role = "number" if scalar_kind(value) else "array" if is_array(value) else "scalar"
    if role == "number":
        term = Term.of(value)
        with with_x64():
            view = adopt(term.as_dtype(dtype_for(term.kind, term.bounds if term.form else intervals.ANY)))
    else:
        view = adopt(to_jax(as_view(as_data(value))))
    return AlternativeSpec(packer.add_position(adopt(flag)), packer.add_position(view), role, rules_in(value))


class Identities:
    """Resolves a result's links. At top level the flags are known and pick one view; in a trace it is linked again."""

    def __init__(
        self, described: LinkSpecs, storages: Sequence[Storage], positions: Sequence[Data], *, nested: bool
    ) -> None:
        self.targets: dict[Storage, View | None] = {}
        self.scalars: dict[Storage, View] = {}
        self.rules: dict[Storage, Rules] = {}  # of those scalars
        for number, loose in described:
            storage = storages[number]
            if alternatives := [each for each in loose if isinstance(each, AlternativeSpec)]:
                scalar = _scalar(alternatives, positions, nested=nested)
                self.scalars[storage], self.rules[view_of(scalar).storage] = view_of(scalar), rules_of(scalar)
                continue
            found = [
                (hosted(positions[each.flag]), each.view and each.view.rebuild(storages, positions))
                for each in loose
                if isinstance(each, LinkSpec)
            ]
            if nested:
                _link_again(storage, [links.Link(to_jax(flag), view) for flag, view in found if view])
            elif chosen := [view for flag, view in found if peek(flag)]:
                self.targets[storage] = chosen[0] and concretize(chosen[0])

    def resolve(self, x: View) -> View:
        if x.storage in self.scalars:
            return self.scalars[x.storage]
        if x.storage.root not in self.targets:
            return x
        target = self.targets[x.storage.root]
        # A buffer with extents has been packed by now, so its slots are no longer where the link says.
        found = None if target is None or (x.extents and target.storage.extents) else links.seen_through(x.full, target)
        if found is not None:
            return self.resolve(Padded.around(found, x.extents))
        if x.storage.extents:  # the caller concretizes it
            return Padded.around(x.full.derive(x.full.layout, writeable=False), x.extents)
        return read_only_copy(concretize(x))


def _link_again(storage: Storage, found: Sequence[links.Link]) -> None:
    strides, is_new = [], jnp.asarray(True)
    for flag, view in found:  # the first that holds decides
        strides += [(is_new & flag & real_flag, layout) for real_flag, layout in real_layouts(view)]
        is_new &= ~flag
    links.attach(storage, found, gathered([*strides, (is_new, storage.layout)]))


def _scalar(loose: Sequence[AlternativeSpec], positions: Sequence[Data], *, nested: bool) -> Array:
    """A mixed scalar, or the alternative that holds. One that is an array is a copy, and so read-only."""

    def array(each: AlternativeSpec) -> Array:
        value = hosted(positions[each.value])
        if nested and each.role == "number":
            return wrap(make(Exact(to_jax(value))))
        return wrap(View(value.storage, value.layout, (), each.role == "scalar", each.role), rules=each.rules)

    if not nested:
        return array(next(each for each in loose if peek(hosted(positions[each.flag]))))
    found: Array = mix([Alternative(to_jax(hosted(positions[each.flag])), array(each)) for each in loose])
    return found


def check_unlinked(targets: Sequence[Storage], given: Sequence[Storage]) -> None:
    """A function gets each storage as a separate operand, so a write to one would not show in a linked one."""
    if any(isinstance(storage.tracing.mirror, Alternatives) for storage in given):
        raise TraceError(
            "an argument of a stridex.jit function holds a scalar whose type depends on a traced condition; convert "
            "it first, as with `float` or `int`"
        )
    if any(storage.tracing.mirror for storage in given):
        for target in targets:
            if not all(is_contiguous(layout) for _, layout in real_layouts(View(target, target.layout))):
                raise TraceError(  # the function would take it for contiguous
                    "a stridex.jit function writes to a strided view that a traced condition chose; call the function "
                    "without stridex.jit here"
                )
            if any(other is not target and links.are_linked(target, other) for other in given):
                raise TraceError(
                    "two arguments of a stridex.jit function may be one array, by a traced condition, and it writes "
                    "to one of them; call the function without stridex.jit here"
                )
