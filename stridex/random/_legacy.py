"""`RandomState`, and the global one behind the functions of the module."""

import math
import threading
from collections.abc import Callable
from typing import Any, Literal

import jax
import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import DTypeLike, scalar_kind
from stridex._functions.calling import is_traced
from stridex._functions.checking import require_between
from stridex._functions.operands import rank_of
from stridex._kernels.sampling import continuous
from stridex.random import _choosing, _vectors
from stridex.random._distributions import Distributions
from stridex.random._drawing import Size, draw
from stridex.random._integers import integers
from stridex.random._parameters import integer_dtype
from stridex.random._state import SeedLike, new_state, owned, restore, save


def _checked(seed: SeedLike) -> SeedLike:
    """NumPy's older generator takes fewer seeds than its newer one."""
    if isinstance(seed, list | tuple | np.ndarray) and (rank_of(seed) > 1 or np.shape(seed) == (0,)):
        raise ValueError(f"a seed must be an integer or a vector of some, got shape {np.shape(seed)}")
    if isinstance(seed, int | np.integer) and int(seed) >= 2**32:
        raise ValueError(f"a seed must be below 2**32, got {seed}; default_rng takes any")
    if is_traced(seed) and scalar_kind(seed) == "i":
        require_between("a seed must be below 2**32", seed, -math.inf, 2**32 - 1)
    return seed


class RandomState(Distributions):
    """The older spelling of a `Generator`. It gives the same numbers for the same seed."""

    __module__ = "stridex.random"  # the name in pickles
    _counterpart = np.random.RandomState

    def __init__(self, seed: SeedLike = None) -> None:
        super().__init__(_checked(seed))

    def seed(self, seed: SeedLike = None) -> None:
        """Start again from `seed`."""
        owned(self._state)[...] = new_state(_checked(seed))

    def get_state(self, legacy: bool = True) -> dict[str, int]:
        """The state as plain values, for `set_state`. It is a dict whatever `legacy` says."""
        return save(self._state)

    def set_state(self, state: dict[str, int]) -> None:
        """Go back to what `get_state` gave."""
        owned(self._state)[...] = restore(state)

    def random_sample(self, size: Size = None) -> Array:
        """Uniform numbers from 0 up to 1, which is left out."""
        return draw(self._state, continuous.random, size)

    random = random_sample

    def rand(self, *shape: int) -> Array:
        """`random_sample`, with an argument for each axis."""
        return self.random_sample(shape or None)

    def uniform(self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None) -> Array:
        """Uniform numbers between `low` and `high`, in either order."""
        return self._uniform(low, high, size, ordered=False)

    def standard_normal(self, size: Size = None) -> Array:
        """Normal numbers with mean 0 and standard deviation 1."""
        return draw(self._state, continuous.standard_normal, size)

    def randn(self, *shape: int) -> Array:
        """`standard_normal`, with an argument for each axis."""
        return self.standard_normal(shape or None)

    def standard_exponential(self, size: Size = None) -> Array:
        """Exponential numbers with mean 1."""
        return draw(self._state, continuous.standard_exponential, size)

    def standard_gamma(self, shape: ArrayLike, size: Size = None) -> Array:
        """Gamma numbers with mean `shape` and scale 1."""
        return self.gamma(shape, 1.0, size)

    def randint(
        self, low: ArrayLike, high: ArrayLike | None = None, size: Size = None, dtype: DTypeLike = int
    ) -> Array:
        """Uniform integers from `low` up to `high`, or from 0 up to `low`. The end is left out."""
        return integers(self._state, low, high, size, integer_dtype(dtype), endpoint=False)

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: Literal["warn", "raise", "ignore"] = "warn",
        tol: float = 1e-8,
    ) -> Array:
        """Normal vectors with this mean and covariance, along a last axis."""
        return _vectors.multivariate_normal(self._state, mean, cov, size, check_valid, tol, "svd")

    def choice(self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike | None = None) -> Any:
        """Items of the vector `a`, or integers below `a`, with the chances `p`."""
        if (rank := rank_of(a)) > 1:
            raise ValueError(f"a must have one axis, got {rank}; Generator.choice takes more")
        return _choosing.choice(self._state, a, size, replace, p, 0)

    def permutation(self, x: ArrayLike) -> Any:
        """A copy of `x` in a random order along its first axis, or the integers below `x` in one."""
        return _choosing.permutation(self._state, x, 0)

    def shuffle(self, x: ArrayLike) -> None:
        """Put an array or a list in a random order along its first axis, in place."""
        _choosing.shuffle(self._state, x, 0)


_global_state: list[Array] = []  # filled on first use, as making an array starts a backend
_first_use = threading.Lock()


def _made_state() -> list[Array]:
    with _first_use:
        if not _global_state:
            with jax.core.eval_context():  # it must outlive any trace
                _global_state.append(new_state(None))
    return _global_state


def with_global_state(method: Any, read: Callable[[dict[str, Any], str], list[Array]]) -> Any:
    """A method of the global generator, on the state that `read` gives for a variable of this module. Or `method`."""
    if type(getattr(method, "__self__", None)) is not _Global:
        return method
    own, found = _made_state(), read(globals(), "_global_state")
    return method if found is own else getattr(RandomState._holding(found[0]), method.__name__)  # noqa: SLF001


class _Global(RandomState):
    """It has no attributes, so that a copy of it, such as `stridex.jit` makes, is still the one global generator."""

    def __init__(self) -> None:
        pass

    def __reduce__(self) -> str:
        return "GLOBAL"

    def __deepcopy__(self, _: dict[int, Any]) -> "_Global":
        return self

    @property
    def _state(self) -> Array:  # type: ignore[override]
        return owned(_made_state()[0], "the global generator")


GLOBAL: RandomState = _Global()
