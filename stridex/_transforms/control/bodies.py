"""Tracing a body once, into a function of the storages that it writes and of its own inputs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import jax
from jax import lax
from jax.extend.core import ClosedJaxpr, Jaxpr, find_top_trace, jaxpr_as_fun, set_current_trace

from stridex._runtime import scopes, stopping
from stridex._runtime.journal import journalling
from stridex._runtime.precision import with_x64
from stridex._runtime.storage import Storage
from stridex._runtime.tracing import current_trace
from stridex._transforms.control import derivatives, reversing

T = TypeVar("T")

BodyFunction = Callable[[scopes.Scope, Sequence[jax.Array]], tuple[T, Sequence[jax.Array]]]


class Body(NamedTuple, Generic[T]):
    """The jaxpr takes no arguments. Each of its constants is an input, a storage's buffer, or a captured value."""

    summary: T
    jaxpr: Jaxpr
    sources: Sequence[int | Storage | None]  # for each constant: the number of an input, a storage, or neither
    captured: Sequence[Any]
    written: Sequence[Storage]  # their buffers are the last results
    is_differentiated: bool  # by `stridex.grad`

    def constants(self, carried: Sequence[Storage]) -> list[Any]:
        """What `run` needs, besides the inputs and the buffers of the `carried` storages."""
        return [
            value if source is None else source.export()
            for source, value in zip(self.sources, self.captured, strict=True)
            if not isinstance(source, int) and source not in carried
        ]

    def run(
        self, constants: Iterable[Any], inputs: Sequence[Any], buffers: dict[Storage, Any]
    ) -> tuple[list[Any], list[Any]]:
        """The results, and the new `buffers`."""
        rest = iter(constants)
        values = [inputs[s] if isinstance(s, int) else buffers[s] if s in buffers else next(rest) for s in self.sources]
        results = (
            derivatives.evaluate(self.jaxpr, values)
            if self.is_differentiated
            else jaxpr_as_fun(ClosedJaxpr(self.jaxpr, values))()
        )
        count = len(results) - len(self.written)
        after = dict(zip(self.written, results[count:], strict=True))
        return results[:count], [as_dtype(after.get(storage, old), old.dtype) for storage, old in buffers.items()]


def as_dtype(value: Any, dtype: Any) -> Any:
    """`value` as a strongly typed array of `dtype`, whether x64 is on or off."""
    if isinstance(value, jax.Array) and value.dtype == dtype and not getattr(value, "weak_type", False):
        return value
    with with_x64():
        return lax.convert_element_type(value, dtype)


def trace_body(function: BodyFunction[T], inputs: Sequence[Any] = (), varying: list[Storage] | None = None) -> Body[T]:
    """Trace `function(scope, inputs)`, which gives a summary and some arrays. No storage is changed.

    The constant storages that it turns out to write go into `varying`, which saves a later trace finding them again.
    """
    varying = [] if varying is None else varying
    if (failures := stopping.reachable()) is not None:
        failures.open()
        failures.has_bodies = True
    while True:
        body, scope = _trace_once(function, inputs, varying)
        if not (more := [storage for storage in scope.misjudged() if storage not in varying]):
            return body
        varying += more


def _trace_once(
    function: BodyFunction[T], inputs: Sequence[Any], varying: Sequence[Storage]
) -> tuple[Body[T], scopes.Scope]:
    parent, found = current_trace(), list[Any]()

    def around() -> None:
        """An outer trace, only to make placeholder tracers that differ from any value the body could capture."""
        outer = find_top_trace(())

        def stand_in(like: Any) -> Any:
            with set_current_trace(outer), with_x64():
                return lax.optimization_barrier(like)

        given = list(map(stand_in, inputs))

        def inside() -> list[Any]:
            scope = scopes.Scope(parent, stand_in)
            with scopes.opened(scope), journalling():
                for storage in varying:
                    scopes.touch(storage)
                    scope.take(storage, varying=True)
                summary, results = function(scope, given)
                found.extend([scope, summary])
                return [*results, *[storage.export() for storage in scope.written]]

        closed = jax.make_jaxpr(inside)()
        scope, summary = found
        known: dict[int, int | Storage] = {id(tracer): storage for storage, tracer in scope.stand_ins.items()}
        known |= {id(tracer): number for number, tracer in enumerate(given)}
        sources = [known.get(id(value)) for value in closed.consts]
        captured = [value if source is None else None for value, source in zip(closed.consts, sources, strict=True)]
        found[1] = Body(summary, closed.jaxpr, sources, captured, list(scope.written), bool(reversing.depth()))

    jax.make_jaxpr(around)()
    return found[1], found[0]


def commit(storages: Sequence[Storage], buffers: Sequence[Any]) -> None:
    for storage, buffer in zip(storages, buffers, strict=True):
        storage.commit(buffer, current_trace(), shared=True, mirrored=True)
