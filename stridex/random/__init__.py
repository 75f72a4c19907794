"""Random numbers with NumPy's interface. The functions draw from one global `RandomState`. See docs/random.md."""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
import typing as _typing

import numpy as _np

from stridex.random._distributions import missing as _missing
from stridex.random._generator import Generator as Generator, default_rng as default_rng
from stridex.random._legacy import GLOBAL as _GLOBAL, RandomState as RandomState
from stridex.random._state import SeedSequence as SeedSequence


beta = _GLOBAL.beta
binomial = _GLOBAL.binomial
bytes = _GLOBAL.bytes
chisquare = _GLOBAL.chisquare
choice = _GLOBAL.choice
dirichlet = _GLOBAL.dirichlet
exponential = _GLOBAL.exponential
f = _GLOBAL.f
gamma = _GLOBAL.gamma
geometric = _GLOBAL.geometric
get_state = _GLOBAL.get_state
gumbel = _GLOBAL.gumbel
hypergeometric = _GLOBAL.hypergeometric
laplace = _GLOBAL.laplace
logistic = _GLOBAL.logistic
lognormal = _GLOBAL.lognormal
logseries = _GLOBAL.logseries
multinomial = _GLOBAL.multinomial
multivariate_normal = _GLOBAL.multivariate_normal
negative_binomial = _GLOBAL.negative_binomial
noncentral_chisquare = _GLOBAL.noncentral_chisquare
noncentral_f = _GLOBAL.noncentral_f
normal = _GLOBAL.normal
pareto = _GLOBAL.pareto
permutation = _GLOBAL.permutation
poisson = _GLOBAL.poisson
power = _GLOBAL.power
rand = _GLOBAL.rand
randint = _GLOBAL.randint
randn = _GLOBAL.randn
random = _GLOBAL.random
random_sample = _GLOBAL.random_sample
ranf = _GLOBAL.random_sample
rayleigh = _GLOBAL.rayleigh
sample = _GLOBAL.random_sample
seed = _GLOBAL.seed
set_state = _GLOBAL.set_state
shuffle = _GLOBAL.shuffle
standard_cauchy = _GLOBAL.standard_cauchy
standard_exponential = _GLOBAL.standard_exponential
standard_gamma = _GLOBAL.standard_gamma
standard_normal = _GLOBAL.standard_normal
standard_t = _GLOBAL.standard_t
triangular = _GLOBAL.triangular
uniform = _GLOBAL.uniform
vonmises = _GLOBAL.vonmises
wald = _GLOBAL.wald
weibull = _GLOBAL.weibull
zipf = _GLOBAL.zipf

# Hidden from type checkers: they cannot evaluate this `__all__`, and with `__getattr__` would accept any name.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if not name.startswith("_")]

    def __getattr__(name: str) -> _typing.NoReturn:
        raise _missing(__name__, name, _np.random)
