"""`numpy.random`: `stridex.random`, with a warning, given once, if a result has 32 bits where NumPy's has 64."""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
from collections.abc import Callable
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from stridex import random as _own
from stridex.numpy._defaults import picks_dtype
from stridex.random import (
    Generator as Generator,
    RandomState as RandomState,
    SeedSequence as SeedSequence,
    bytes as bytes,
    default_rng as default_rng,
    get_state as get_state,
    seed as seed,
    set_state as set_state,
    shuffle as shuffle,
)

if not TYPE_CHECKING:  # the same names, and the same error for those of NumPy's that are not offered
    from stridex.random import __all__ as __all__, __getattr__ as __getattr__


_P = ParamSpec("_P")
_R = TypeVar("_R")


def _watched(method: Callable[_P, _R]) -> Callable[_P, _R]:
    function = picks_dtype(method)
    function.__module__, function.__qualname__ = __name__, method.__name__  # where pickle looks for it
    return function


beta = _watched(_own.beta)
binomial = _watched(_own.binomial)
chisquare = _watched(_own.chisquare)
choice = _watched(_own.choice)
dirichlet = _watched(_own.dirichlet)
exponential = _watched(_own.exponential)
f = _watched(_own.f)
gamma = _watched(_own.gamma)
geometric = _watched(_own.geometric)
gumbel = _watched(_own.gumbel)
hypergeometric = _watched(_own.hypergeometric)
laplace = _watched(_own.laplace)
logistic = _watched(_own.logistic)
lognormal = _watched(_own.lognormal)
logseries = _watched(_own.logseries)
multinomial = _watched(_own.multinomial)
multivariate_normal = _watched(_own.multivariate_normal)
negative_binomial = _watched(_own.negative_binomial)
noncentral_chisquare = _watched(_own.noncentral_chisquare)
noncentral_f = _watched(_own.noncentral_f)
normal = _watched(_own.normal)
pareto = _watched(_own.pareto)
permutation = _watched(_own.permutation)
poisson = _watched(_own.poisson)
power = _watched(_own.power)
rand = _watched(_own.rand)
randint = _watched(_own.randint)
randn = _watched(_own.randn)
random_sample = _watched(_own.random_sample)
rayleigh = _watched(_own.rayleigh)
standard_cauchy = _watched(_own.standard_cauchy)
standard_exponential = _watched(_own.standard_exponential)
standard_gamma = _watched(_own.standard_gamma)
standard_normal = _watched(_own.standard_normal)
standard_t = _watched(_own.standard_t)
triangular = _watched(_own.triangular)
uniform = _watched(_own.uniform)
vonmises = _watched(_own.vonmises)
wald = _watched(_own.wald)
weibull = _watched(_own.weibull)
zipf = _watched(_own.zipf)
random = ranf = sample = random_sample
