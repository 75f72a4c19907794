"""What `Generator` and `RandomState` share: a state, and the methods whose signatures are the same in both."""

from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from stridex._array import Array, ArrayLike
from stridex._core.dtypes import default_dtype, uint8
from stridex._functions.checking import refuse
from stridex._functions.operands import non_negative
from stridex._kernels.sampling import continuous, discrete
from stridex.random import _vectors
from stridex.random._drawing import Size, draw
from stridex.random._integers import integers
from stridex.random._parameters import (
    ABOVE_ONE,
    BELOW_ONE,
    MEAN_COUNT,
    NON_NEGATIVE,
    POSITIVE,
    POSITIVE_NUMBER,
    POSITIVE_PROBABILITY,
    PROBABILITY,
    most_mean,
    real,
    trials,
)
from stridex.random._state import SeedLike, new_state, owned, restore, save


def missing(owner: str, name: str, counterpart: object) -> AttributeError:
    """The error for a name that `owner` lacks, which says so if NumPy's `counterpart` has it."""
    if name.startswith("_") or not hasattr(counterpart, name):
        return AttributeError(f"{owner} has no attribute {name!r}")
    if name[0].isupper() or name.endswith("bit_generator"):
        way_out = "There is one algorithm: make a generator with default_rng(seed), and save it by pickle or deepcopy"
    else:
        way_out = "Draw with NumPy's own, outside any transform, and pass the numbers to stridex.asarray"
    return AttributeError(f"{owner}.{name} is not offered. {way_out}")


class Distributions:
    # Its only attribute is written in place, and it is no pytree. So `stridex.jit` takes it by reference, and JAX's
    # own transforms, which would copy the state and repeat the numbers, do not take it at all.
    _state: Array
    _counterpart: type

    def __init__(self, seed: "SeedLike | Distributions" = None) -> None:
        self._state = seed._state if isinstance(seed, Distributions) else new_state(seed)  # noqa: SLF001

    @classmethod
    def _holding(cls, state: Array) -> Self:
        made = object.__new__(cls)
        made._state = state
        return made

    def __repr__(self) -> str:
        return f"{type(self).__name__}(Threefry) at {id(self):#x}"

    def __getstate__(self) -> dict[str, int]:
        return save(self._state)

    def __setstate__(self, saved: dict[str, int]) -> None:
        self._state = restore(saved)

    def __deepcopy__(self, _: dict[int, Any]) -> Self:
        return self._holding(owned(self._state).copy())

    if not TYPE_CHECKING:  # or every misspelt name would pass

        def __getattr__(self, name: str) -> NoReturn:
            raise missing(type(self).__name__, name, self._counterpart)

    def _uniform(self, low: ArrayLike, high: ArrayLike, size: Size, *, ordered: bool) -> Array:
        ends = real("low", low), real("high", high)
        refuse("high - low must be finite", lambda a, b: ~np.isfinite(b - a), *ends, error=OverflowError)
        if ordered:
            refuse("low must be at most high", np.greater, *ends)
        return draw(self._state, continuous.uniform, size, *ends)

    def normal(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Normal numbers with mean `loc` and standard deviation `scale`."""
        return draw(self._state, continuous.normal, size, real("loc", loc), real("scale", scale, NON_NEGATIVE))

    def lognormal(self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None) -> Array:
        """Numbers whose logarithm is normal, with this `mean` and standard deviation."""
        return draw(self._state, continuous.lognormal, size, real("mean", mean), real("sigma", sigma, NON_NEGATIVE))

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Exponential numbers with mean `scale`."""
        return draw(self._state, continuous.exponential, size, real("scale", scale, NON_NEGATIVE))

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Gamma numbers with mean `shape * scale`."""
        return draw(
            self._state, continuous.gamma, size, real("shape", shape, NON_NEGATIVE), real("scale", scale, NON_NEGATIVE)
        )

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Array:
        """Beta numbers with mean `a / (a + b)`."""
        return draw(self._state, continuous.beta, size, real("a", a, POSITIVE), real("b", b, POSITIVE))

    def chisquare(self, df: ArrayLike, size: Size = None) -> Array:
        """Chi-square numbers with `df` degrees of freedom."""
        return draw(self._state, continuous.chisquare, size, real("df", df, POSITIVE))

    def standard_t(self, df: ArrayLike, size: Size = None) -> Array:
        """Student's t with `df` degrees of freedom."""
        return draw(self._state, continuous.standard_t, size, real("df", df, POSITIVE))

    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None) -> Array:
        """Ratios of two chi-square numbers, each over its degrees of freedom."""
        return draw(self._state, continuous.f, size, real("dfnum", dfnum, POSITIVE), real("dfden", dfden, POSITIVE))

    def standard_cauchy(self, size: Size = None) -> Array:
        """Cauchy numbers with median 0 and quartiles at -1 and 1."""
        return draw(self._state, continuous.standard_cauchy, size)

    def laplace(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Numbers at an exponential distance from `loc`, on either side."""
        return draw(self._state, continuous.laplace, size, real("loc", loc), real("scale", scale, NON_NEGATIVE))

    def logistic(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Logistic numbers with mean `loc`."""
        return draw(self._state, continuous.logistic, size, real("loc", loc), real("scale", scale, NON_NEGATIVE))

    def gumbel(self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Gumbel numbers, as of a maximum, with mode `loc`."""
        return draw(self._state, continuous.gumbel, size, real("loc", loc), real("scale", scale, NON_NEGATIVE))

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> Array:
        """Rayleigh numbers with mode `scale`."""
        return draw(self._state, continuous.rayleigh, size, real("scale", scale, NON_NEGATIVE))

    def weibull(self, a: ArrayLike, size: Size = None) -> Array:
        """Weibull numbers of shape `a` and scale 1."""
        return draw(self._state, continuous.weibull, size, real("a", a, NON_NEGATIVE))

    def pareto(self, a: ArrayLike, size: Size = None) -> Array:
        """Pareto numbers of shape `a`, shifted to start at 0."""
        return draw(self._state, continuous.pareto, size, real("a", a, POSITIVE))

    def power(self, a: ArrayLike, size: Size = None) -> Array:
        """Numbers from 0 to 1, with density `a * x ** (a - 1)`."""
        return draw(self._state, continuous.power, size, real("a", a, POSITIVE))

    def wald(self, mean: ArrayLike, scale: ArrayLike, size: Size = None) -> Array:
        """Inverse Gaussian numbers."""
        return draw(self._state, continuous.wald, size, real("mean", mean, POSITIVE), real("scale", scale, POSITIVE))

    def vonmises(self, mu: ArrayLike, kappa: ArrayLike, size: Size = None) -> Array:
        """Angles from -pi to pi, which gather round `mu` as `kappa` grows."""
        return draw(self._state, continuous.vonmises, size, real("mu", mu), real("kappa", kappa, NON_NEGATIVE))

    def noncentral_chisquare(self, df: ArrayLike, nonc: ArrayLike, size: Size = None) -> Array:
        """Sums of `df` squares of normal numbers, the squares of whose means add up to `nonc`."""
        given = real("df", df, POSITIVE), real("nonc", nonc, NON_NEGATIVE)
        return draw(self._state, discrete.noncentral_chisquare, size, *given)

    def noncentral_f(self, dfnum: ArrayLike, dfden: ArrayLike, nonc: ArrayLike, size: Size = None) -> Array:
        """`f`, with a noncentral numerator."""
        given = real("dfnum", dfnum, POSITIVE), real("dfden", dfden, POSITIVE), real("nonc", nonc, NON_NEGATIVE)
        return draw(self._state, discrete.noncentral_f, size, *given)

    def logseries(self, p: ArrayLike, size: Size = None) -> Array:
        """Counts from 1, with chances in proportion to `p ** k / k`."""
        return draw(self._state, discrete.logseries, size, real("p", p, BELOW_ONE), dtype=default_dtype("i"))

    def zipf(self, a: ArrayLike, size: Size = None) -> Array:
        """Counts from 1, with chances in proportion to `k ** -a`."""
        return draw(self._state, discrete.zipf, size, real("a", a, ABOVE_ONE), dtype=default_dtype("i"))

    def hypergeometric(self, ngood: ArrayLike, nbad: ArrayLike, nsample: ArrayLike, size: Size = None) -> Array:
        """The number of good items among `nsample` that are drawn without replacement."""
        given = trials(ngood, "ngood"), trials(nbad, "nbad"), trials(nsample, "nsample")
        refuse("ngood and nbad must be below 10**9", lambda good, bad: np.maximum(good, bad) >= 10**9, *given[:2])
        refuse("nsample must be at most ngood + nbad", lambda good, bad, drawn: drawn > good + bad, *given)
        return draw(self._state, discrete.hypergeometric, size, *given, dtype=default_dtype("i"))

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Array:
        """Poisson counts with mean `lam`."""
        return draw(self._state, discrete.poisson, size, real("lam", lam, MEAN_COUNT), dtype=default_dtype("i"))

    def geometric(self, p: ArrayLike, size: Size = None) -> Array:
        """The number of trials up to and with the first success."""
        return draw(self._state, discrete.geometric, size, real("p", p, POSITIVE_PROBABILITY), dtype=default_dtype("i"))

    def triangular(self, left: ArrayLike, mode: ArrayLike, right: ArrayLike, size: Size = None) -> Array:
        """Numbers whose density rises from `left` to `mode`, and falls to `right`."""
        corners = real("left", left), real("mode", mode), real("right", right)
        refuse(
            "mode must be from left to right, which must differ", lambda a, b, c: (a > b) | (b > c) | (a == c), *corners
        )
        return draw(self._state, continuous.triangular, size, *corners)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Array:
        """The number of successes in `n` trials."""
        return draw(
            self._state, discrete.binomial, size, trials(n), real("p", p, PROBABILITY), dtype=default_dtype("i")
        )

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Array:
        """The number of failures before success number `n`."""
        given = real("n", n, POSITIVE_NUMBER), real("p", p, POSITIVE_PROBABILITY)
        refuse(
            "n is too large or p too small: the counts would overflow",
            lambda n, p: (1 - p) / p * (n + 10 * np.sqrt(n)) > most_mean(),
            *given,
        )
        return draw(self._state, discrete.negative_binomial, size, *given, dtype=default_dtype("i"))

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: Size = None) -> Array:
        """How often each outcome comes up in `n` trials, along a last axis."""
        return _vectors.multinomial(self._state, n, pvals, size)

    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Array:
        """Shares that add up to 1, along a last axis."""
        return _vectors.dirichlet(self._state, alpha, size)

    def bytes(self, length: int) -> bytes:
        """Random bytes, which are not fit for secrets."""
        return integers(self._state, 0, 256, non_negative("length", length), uint8, endpoint=False).to_numpy().tobytes()
