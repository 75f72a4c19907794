"""NumPy's array methods that are its functions under another spelling, and so go through NumPy's dispatch."""

from typing import Any, Self

import numpy as np

from stridex._access.write import assign
from stridex._runtime.storage import View


class NumPyMethods(View):
    __slots__ = ()

    def _dispatch(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Self:
        result: Self = function(self, *args, **kwargs)
        return result

    def all(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.all`."""
        return self._dispatch(np.all, args, kwargs)

    def any(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.any`."""
        return self._dispatch(np.any, args, kwargs)

    def argmax(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.argmax`."""
        return self._dispatch(np.argmax, args, kwargs)

    def argmin(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.argmin`."""
        return self._dispatch(np.argmin, args, kwargs)

    def argpartition(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.argpartition`."""
        return self._dispatch(np.argpartition, args, kwargs)

    def argsort(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.argsort`."""
        return self._dispatch(np.argsort, args, kwargs)

    def clip(self, min: Any = None, max: Any = None, out: Any = None, **kwargs: Any) -> Self:
        """As `numpy.clip`."""
        return self._dispatch(np.clip, (min, max, out), kwargs)

    def conj(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.conj`."""
        return self._dispatch(np.conj, args, kwargs)

    def conjugate(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.conjugate`."""
        return self._dispatch(np.conjugate, args, kwargs)

    def cumprod(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.cumprod`."""
        return self._dispatch(np.cumprod, args, kwargs)

    def cumsum(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.cumsum`."""
        return self._dispatch(np.cumsum, args, kwargs)

    def dot(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.dot`."""
        return self._dispatch(np.dot, args, kwargs)

    def max(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.max`."""
        return self._dispatch(np.max, args, kwargs)

    def mean(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.mean`."""
        return self._dispatch(np.mean, args, kwargs)

    def min(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.min`."""
        return self._dispatch(np.min, args, kwargs)

    def prod(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.prod`."""
        return self._dispatch(np.prod, args, kwargs)

    def repeat(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.repeat`."""
        return self._dispatch(np.repeat, args, kwargs)

    def round(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.round`."""
        return self._dispatch(np.round, args, kwargs)

    def searchsorted(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.searchsorted`."""
        return self._dispatch(np.searchsorted, args, kwargs)

    def std(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.std`."""
        return self._dispatch(np.std, args, kwargs)

    def sum(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.sum`."""
        return self._dispatch(np.sum, args, kwargs)

    def take(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.take`."""
        return self._dispatch(np.take, args, kwargs)

    def trace(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.trace`."""
        return self._dispatch(np.trace, args, kwargs)

    def var(self, *args: Any, **kwargs: Any) -> Self:
        """As `numpy.var`."""
        return self._dispatch(np.var, args, kwargs)

    def choose(self, choices: Any, out: Any = None, mode: str = "raise") -> Self:
        """As `numpy.choose`."""
        return self._dispatch(np.choose, (choices, out, mode), {})

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Self:
        """As `numpy.compress`."""
        return self._dispatch(lambda x: np.compress(condition, x, axis, out), (), {})

    def nonzero(self) -> tuple[Self, ...]:
        """As `numpy.nonzero`."""
        coordinates: Any = self._dispatch(np.nonzero, (), {})
        return tuple(coordinates)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """As `numpy.put`."""
        self._dispatch(np.put, (indices, values, mode), {})

    def sort(self, *args: Any, **kwargs: Any) -> None:
        """As `numpy.sort`, in place."""
        assign(self, self._dispatch(np.sort, args, kwargs), self._layout, self._pins)
