"""`vectorize`: a Python function, called once for each element."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import stridex as xp
from stridex._array import Array
from stridex._core.dtypes import DType, DTypeLike, as_dtype, result_type
from stridex._dispatch.entry import outside
from stridex._functions.calling import as_array, is_traced
from stridex.numpy._arguments import numpy_entry

_GROUPS = r"\((\w+(,\w+)*)?\)(,\((\w+(,\w+)*)?\))*"

Core = list[tuple[str, ...]]  # for each operand, the names of the axes that the function sees


def _parse(signature: str) -> tuple[Core, Core]:
    text = "".join(signature.split())
    if not re.fullmatch(f"{_GROUPS}->{_GROUPS}", text):
        raise ValueError(f"a signature looks like '(m,n),(n)->(m)', got {signature!r}")
    given, made = ([tuple(re.findall(r"\w+", g)) for g in re.findall(r"\(.*?\)", side)] for side in text.split("->"))
    return given, made


class vectorize:
    """Makes a function of numbers, or with a `signature` of small arrays, broadcast. It is a loop in Python.

    >>> xp.numpy.vectorize(max)([1, 5, 3], 2)
    array([2, 5, 3])
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] | None = None,
        otypes: str | Sequence[DTypeLike] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if pyfunc is not None and not callable(pyfunc):
            raise TypeError("vectorize takes a function; as a decorator, its options go by keyword")
        self.pyfunc, self.otypes, self.cache, self.signature = pyfunc, otypes, cache, signature
        self.excluded, self._doc = set(excluded or ()), doc
        self._requested()  # a bad dtype is refused at once
        self._cores = None if signature is None else _parse(signature)
        if pyfunc is not None:
            self._take(pyfunc)

    def _requested(self) -> list[DType] | None:
        return None if self.otypes is None else [as_dtype(each) for each in self.otypes]

    def _take(self, pyfunc: Callable[..., Any]) -> None:
        functools.update_wrapper(self, pyfunc, updated=())
        self.pyfunc, self.__doc__ = pyfunc, self._doc or self.__doc__

    @numpy_entry
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        function = self.pyfunc
        if function is None:  # as a decorator with options
            if kwargs or len(args) != 1:
                raise TypeError("vectorize has been given no function")
            self._take(args[0])
            return self
        function = outside(function)
        named: dict[int | str, Any] = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
        varying = [name for name in named if name not in self.excluded]

        def once(*values: object) -> tuple[Any, ...]:
            given = named | dict(zip(varying, values, strict=True))
            result = function(*[given[place] for place in range(len(args))], **{name: given[name] for name in kwargs})
            return result if isinstance(result, tuple) else (result,)

        if not varying:
            return function(*args, **kwargs)
        results = self._map(once, [as_array(named[name]) for name in varying])
        return results[0] if len(results) == 1 else results

    def _map(self, once: Callable[..., tuple[Any, ...]], arrays: list[Array]) -> tuple[Array, ...]:
        dtypes = self._requested()
        given, made = self._cores or ([()] * len(arrays), [()] * len(dtypes or ()))
        lengths = _core_lengths(arrays, given)
        outer = [x.shape[: x.ndim - len(core)] for x, core in zip(arrays, given, strict=True)]
        shape = xp.broadcast_shapes(*outer)
        columns = [_items(xp.broadcast_to(x, shape + x.shape[len(own) :]), shape) for x, own in zip(arrays, outer)]  # noqa: B905
        calls, rows = list(zip(*columns, strict=True)), []
        if not calls:
            if dtypes is None:
                raise ValueError("on no elements, vectorize needs `otypes`")
            if unknown := {name for core in made for name in core} - lengths.keys():
                raise ValueError(f"on no elements, vectorize cannot tell new output dimensions: {sorted(unknown)}")
            pairs = zip(made, dtypes, strict=True)
            return tuple(xp.empty((*shape, *[lengths[name] for name in core]), dtype) for core, dtype in pairs)
        if dtypes is None and not self._cores and any(x.dtype != result_type(x.dtype.type(0).item()) for x in arrays):
            # Python numbers have no dtype. As in NumPy, a call on the first elements finds the result dtypes.
            first = once(*[x[(0,) * x.ndim] for x in arrays])
            dtypes, rows = [as_array(value).dtype for value in first], [first] if self.cache else []
        rows += [once(*values) for values in calls[len(rows) :]]
        if self._cores and len(rows[0]) != len(made):
            raise ValueError(f"the signature names {len(made)} results, and the function gave {len(rows[0])}")
        dtypes = dtypes or [as_array(value).dtype for value in rows[0]]
        stacks = [
            xp.asarray(list(values), dtype) for values, dtype in zip(zip(*rows, strict=True), dtypes, strict=True)
        ]
        if self._cores:
            _core_lengths([*arrays, *[stack[0] for stack in stacks]], [*given, *made])
        return tuple(xp.reshape(stack, shape + stack.shape[1:]) for stack in stacks)


def _core_lengths(arrays: list[Array], cores: Core) -> dict[str, int]:
    if len(arrays) != len(cores):
        raise TypeError(f"the signature names {len(cores)} operands, got {len(arrays)}")
    lengths: dict[str, int] = {}
    for x, core in zip(arrays, cores, strict=True):
        own = x.shape[x.ndim - len(core) :]
        if x.ndim < len(core) or any(lengths.setdefault(name, n) != n for name, n in zip(core, own, strict=True)):
            raise ValueError(f"an array of shape {x.shape} does not fit the axes {core}, with lengths {lengths}")
    return lengths


def _items(x: Array, shape: tuple[int, ...]) -> list[Any]:
    """As in NumPy, single elements are Python's numbers."""
    if x.shape == shape and not is_traced(x):
        return list(x.reshape(-1).tolist())
    return [x[place] for place in np.ndindex(shape)]
