"""`Generator` and `default_rng`."""

from typing import Any, Literal, Self

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DType, DTypeLike
from stridex._core.layout import normalize_shape
from stridex._functions.operands import non_negative
from stridex._kernels.sampling import continuous
from stridex._kernels.sampling.source import Sampler
from stridex._runtime.view import Data
from stridex.random import _choosing, _vectors
from stridex.random._distributions import Distributions
from stridex.random._drawing import Size, draw
from stridex.random._integers import integers
from stridex.random._parameters import NON_NEGATIVE, check_target, float_dtype, integer_dtype, real
from stridex.random._state import SeedLike, child_of


class Generator(Distributions):
    """A stream of random numbers, with the methods of NumPy's. `stridex.jit` takes it by reference.

    >>> rng = xp.random.default_rng(0)
    >>> noise = xp.jit(lambda rng: rng.normal())
    >>> bool(noise(rng) != noise(rng))
    True
    """

    __module__ = "stridex.random"  # the name in pickles
    _counterpart = np.random.Generator

    def __copy__(self) -> Self:
        return self._holding(self._state)  # one stream, as in NumPy

    def _fill(self, sampler: Sampler, size: Size, dtype: DType, out: Array | None, *parameters: Data) -> Array:
        if out is None:
            return draw(self._state, sampler, size, *parameters, dtype=dtype)
        check_target("out", out)
        if out.dtype != dtype:
            raise TypeError(f"out must have dtype {dtype}, got {out.dtype}")
        if size is not None and normalize_shape(size) != out.shape:
            raise ValueError(f"size must be the shape of out, {out.shape}, got {size}")
        out[...] = draw(self._state, sampler, out.shape, *parameters, dtype=dtype)
        return out

    def spawn(self, n_children: int) -> list[Self]:
        """New generators, independent of each other and of this one, whose own numbers stay as they were."""
        return [self._holding(child_of(self._state)) for _ in range(non_negative("n_children", n_children))]

    def random(self, size: Size = None, dtype: DTypeLike | None = None, out: Array | None = None) -> Array:
        """Uniform numbers from 0 up to 1, which is left out."""
        return self._fill(continuous.random, size, float_dtype(dtype, out), out)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Array:
        """Uniform numbers from `low` up to `high`, which is left out."""
        return self._uniform(low, high, size, ordered=True)

    def standard_normal(self, size: Size = None, dtype: DTypeLike | None = None, out: Array | None = None) -> Array:
        """Normal numbers with mean 0 and standard deviation 1."""
        return self._fill(continuous.standard_normal, size, float_dtype(dtype, out), out)

    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike | None = None,
        method: Literal["zig", "inv"] = "zig",
        out: Array | None = None,
    ) -> Array:
        """Exponential numbers with mean 1. Both methods give the same."""
        return self._fill(continuous.standard_exponential, size, float_dtype(dtype, out), out)

    def standard_gamma(
        self, shape: ArrayLike, size: Size = None, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """Gamma numbers with mean `shape` and scale 1."""
        dtype = float_dtype(dtype, out)
        return self._fill(
            continuous.gamma, size, dtype, out, real("shape", shape, NON_NEGATIVE, dtype), np.ones((), dtype)
        )

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike | None = None,
        endpoint: bool = False,
    ) -> Array:
        """Uniform integers from `low` up to `high`, or from 0 up to `low`. The end is left out unless `endpoint`."""
        return integers(self._state, low, high, size, integer_dtype(dtype), endpoint)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: Literal["warn", "raise", "ignore"] = "warn",
        tol: float = 1e-8,
        *,
        method: Literal["svd", "eigh", "cholesky"] = "svd",
    ) -> Array:
        """Normal vectors with this mean and covariance, along a last axis."""
        return _vectors.multivariate_normal(self._state, mean, cov, size, check_valid, tol, method)

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        """Items of `a` along `axis`, or integers below `a`, with the chances `p`. Their order is always random."""
        return _choosing.choice(self._state, a, size, replace, p, axis)

    def permutation(self, x: ArrayLike, axis: int = 0) -> Any:
        """A copy of `x` in a random order along `axis`, or the integers below `x` in one."""
        return _choosing.permutation(self._state, x, axis)

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Array | None = None) -> Array:
        """`x` with each slice along `axis` in an order of its own, or with all its elements mixed."""
        return _choosing.permuted(self._state, x, axis, out)

    def shuffle(self, x: ArrayLike, axis: int = 0) -> None:
        """Put an array or a list in a random order along `axis`, in place."""
        _choosing.shuffle(self._state, x, axis)


def default_rng(seed: SeedLike | Distributions = None) -> Generator:
    """A generator for `seed`, or for one from the operating system. A `Generator` is returned as it is."""
    return seed if isinstance(seed, Generator) else Generator(seed)
