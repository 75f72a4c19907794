"""The options of one `stridex.jit` function."""

import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, Literal

import jax
import jax.numpy as jnp

from stridex._access.transfer import adopt, to_jax
from stridex._array import Array, view_of, wrap
from stridex._functions.calling import is_array
from stridex._runtime.placement import Placement


@dataclasses.dataclass(frozen=True)
class Options:
    static: frozenset[int | str]  # positions and names
    control_flow: bool
    adopt: bool
    check_bounds: bool | None
    x64: bool
    out_shardings: Any = dataclasses.field(hash=False)
    compiler_options: dict[str, object] | None = dataclasses.field(hash=False)
    strict: bool = False
    transform: Any = None  # `(function, args, kwargs) -> result`, for `grad` and `vmap`
    region: Literal["loop", "call", "speculative"] | None = None  # what it is, if the code around it runs as Python

    @property
    def speculates(self) -> bool:
        """Whether a launch that meets anything unusual is to leave no trace, and raise `SideExitError`."""
        return self.region == "speculative"

    @functools.cached_property
    def allows_parts(self) -> bool:
        """Whether Python may run what cannot be compiled. The other options ask for what only compiled code does."""
        needs_compiling = self.check_bounds or self.out_shardings is not None or not (self.control_flow and self.adopt)
        return not (self.strict or needs_compiling)

    def with_shardings(self, result: object, place: Callable[[Any, Placement], None]) -> object:
        """`result`, with a copy of each array that `out_shardings` names. Calls `place(copy, sharding)` for each."""

        def sharded(sharding: Placement, leaf: object) -> Array | jax.Array:
            fresh = copy.copy(leaf) if isinstance(leaf, Array) else jnp.array(leaf)
            place(fresh, sharding)
            return fresh

        return self._map(sharded, result)

    def finish(self, result: object) -> object:
        """Apply `out_shardings` to the result of a call that is inlined into another function's trace."""

        def sharded(sharding: Placement, leaf: Any) -> object:
            value = jax.device_put(to_jax(view_of(leaf)) if isinstance(leaf, Array) else leaf, sharding)
            return wrap(adopt(value), leaf) if isinstance(leaf, Array) else value

        return self._map(sharded, result)

    def _map(self, function: Callable[[Placement, Any], object], result: object) -> object:
        def below(sharding: Placement, tree: object) -> object:
            return tree if sharding is None else jax.tree.map(lambda x: function(sharding, x), tree, is_leaf=is_array)

        if self.out_shardings is None:
            return result
        return jax.tree.map(below, self.out_shardings, result, is_leaf=lambda node: node is None)


def static_arguments(
    function: Callable[..., object], nums: int | Iterable[int], names: str | Iterable[str]
) -> frozenset[int | str]:
    """Positions and names, so that a static argument may be passed either way."""
    static: set[int | str] = {
        *([nums] if isinstance(nums, int) else nums),
        *([names] if isinstance(names, str) else names),
    }
    if static:
        parameters = inspect.signature(function).parameters.values()
        positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        known = {*range(-len(positional), len(positional)), *(p.name for p in parameters)}
        if static - known and not any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters):
            raise ValueError(f"static arguments {static - known} are not among the function's parameters")
        for position, name in enumerate(positional):
            if static & {position, name}:
                static |= {position, name}
    return frozenset(static)
