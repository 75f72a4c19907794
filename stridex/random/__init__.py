"""Random numbers with NumPy's interface. The functions draw from one global `RandomState`. See docs/random.md."""

from typing import TYPE_CHECKING, NoReturn

import numpy as np

from stridex.random._distributions import missing
from stridex.random._generator import Generator, default_rng
from stridex.random._legacy import GLOBAL, RandomState
from stridex.random._state import SeedSequence

__all__ = [
    "Generator",
    "RandomState",
    "SeedSequence",
    "beta",
    "binomial",
    "bytes",
    "chisquare",
    "choice",
    "default_rng",
    "dirichlet",
    "exponential",
    "f",
    "gamma",
    "geometric",
    "get_state",
    "gumbel",
    "hypergeometric",
    "laplace",
    "logistic",
    "lognormal",
    "logseries",
    "multinomial",
    "multivariate_normal",
    "negative_binomial",
    "noncentral_chisquare",
    "noncentral_f",
    "normal",
    "pareto",
    "permutation",
    "poisson",
    "power",
    "rand",
    "randint",
    "randn",
    "random",
    "random_sample",
    "ranf",
    "rayleigh",
    "sample",
    "seed",
    "set_state",
    "shuffle",
    "standard_cauchy",
    "standard_exponential",
    "standard_gamma",
    "standard_normal",
    "standard_t",
    "triangular",
    "uniform",
    "vonmises",
    "wald",
    "weibull",
    "zipf",
]

beta = GLOBAL.beta
binomial = GLOBAL.binomial
bytes = GLOBAL.bytes
chisquare = GLOBAL.chisquare
choice = GLOBAL.choice
dirichlet = GLOBAL.dirichlet
exponential = GLOBAL.exponential
f = GLOBAL.f
gamma = GLOBAL.gamma
geometric = GLOBAL.geometric
get_state = GLOBAL.get_state
gumbel = GLOBAL.gumbel
hypergeometric = GLOBAL.hypergeometric
laplace = GLOBAL.laplace
logistic = GLOBAL.logistic
lognormal = GLOBAL.lognormal
logseries = GLOBAL.logseries
multinomial = GLOBAL.multinomial
multivariate_normal = GLOBAL.multivariate_normal
negative_binomial = GLOBAL.negative_binomial
noncentral_chisquare = GLOBAL.noncentral_chisquare
noncentral_f = GLOBAL.noncentral_f
normal = GLOBAL.normal
pareto = GLOBAL.pareto
permutation = GLOBAL.permutation
poisson = GLOBAL.poisson
power = GLOBAL.power
rand = GLOBAL.rand
randint = GLOBAL.randint
randn = GLOBAL.randn
random = GLOBAL.random
random_sample = GLOBAL.random_sample
ranf = GLOBAL.random_sample
rayleigh = GLOBAL.rayleigh
sample = GLOBAL.random_sample
seed = GLOBAL.seed
set_state = GLOBAL.set_state
shuffle = GLOBAL.shuffle
standard_cauchy = GLOBAL.standard_cauchy
standard_exponential = GLOBAL.standard_exponential
standard_gamma = GLOBAL.standard_gamma
standard_normal = GLOBAL.standard_normal
standard_t = GLOBAL.standard_t
triangular = GLOBAL.triangular
uniform = GLOBAL.uniform
vonmises = GLOBAL.vonmises
wald = GLOBAL.wald
weibull = GLOBAL.weibull
zipf = GLOBAL.zipf

if not TYPE_CHECKING:  # or every misspelt name would pass

    def __getattr__(name: str) -> NoReturn:
        raise missing(__name__, name, np.random)
