"""`numpy.random`: NumPy's own generators, global state and numbers, in stridex arrays."""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
import typing as _typing

from numpy import random as _theirs
from numpy.random import (
    BitGenerator as BitGenerator,
    get_state as get_state,
    set_state as set_state,
)

from stridex.numpy._draws import (
    Generator as Generator,
    RandomState as RandomState,
    default_rng as default_rng,
    drawing as _drawing,
    seeded as _seeded,
)

if _typing.TYPE_CHECKING:
    from numpy.random import (
        MT19937 as MT19937,
        PCG64 as PCG64,
        PCG64DXSM as PCG64DXSM,
        Philox as Philox,
        SFC64 as SFC64,
        SeedSequence as SeedSequence,
    )
else:
    MT19937 = _seeded(_theirs.MT19937)
    PCG64 = _seeded(_theirs.PCG64)
    PCG64DXSM = _seeded(_theirs.PCG64DXSM)
    Philox = _seeded(_theirs.Philox)
    SFC64 = _seeded(_theirs.SFC64)
    SeedSequence = _seeded(_theirs.SeedSequence)

beta = _drawing(_theirs.beta)
binomial = _drawing(_theirs.binomial)
bytes = _drawing(_theirs.bytes)
chisquare = _drawing(_theirs.chisquare)
choice = _drawing(_theirs.choice)
dirichlet = _drawing(_theirs.dirichlet)
exponential = _drawing(_theirs.exponential)
f = _drawing(_theirs.f)
gamma = _drawing(_theirs.gamma)
geometric = _drawing(_theirs.geometric)
gumbel = _drawing(_theirs.gumbel)
hypergeometric = _drawing(_theirs.hypergeometric)
laplace = _drawing(_theirs.laplace)
logistic = _drawing(_theirs.logistic)
lognormal = _drawing(_theirs.lognormal)
logseries = _drawing(_theirs.logseries)
multinomial = _drawing(_theirs.multinomial)
multivariate_normal = _drawing(_theirs.multivariate_normal)
negative_binomial = _drawing(_theirs.negative_binomial)
noncentral_chisquare = _drawing(_theirs.noncentral_chisquare)
noncentral_f = _drawing(_theirs.noncentral_f)
normal = _drawing(_theirs.normal)
pareto = _drawing(_theirs.pareto)
permutation = _drawing(_theirs.permutation)
poisson = _drawing(_theirs.poisson)
power = _drawing(_theirs.power)
rand = _drawing(_theirs.rand)
randint = _drawing(_theirs.randint)
randn = _drawing(_theirs.randn)
random = _drawing(_theirs.random)
random_integers = _drawing(_theirs.random_integers)
random_sample = _drawing(_theirs.random_sample)
ranf = _drawing(_theirs.ranf)
rayleigh = _drawing(_theirs.rayleigh)
sample = _drawing(_theirs.sample)
seed = _drawing(_theirs.seed)
shuffle = _drawing(_theirs.shuffle)
standard_cauchy = _drawing(_theirs.standard_cauchy)
standard_exponential = _drawing(_theirs.standard_exponential)
standard_gamma = _drawing(_theirs.standard_gamma)
standard_normal = _drawing(_theirs.standard_normal)
standard_t = _drawing(_theirs.standard_t)
triangular = _drawing(_theirs.triangular)
uniform = _drawing(_theirs.uniform)
vonmises = _drawing(_theirs.vonmises)
wald = _drawing(_theirs.wald)
weibull = _drawing(_theirs.weibull)
zipf = _drawing(_theirs.zipf)

if not _typing.TYPE_CHECKING:  # a type checker cannot evaluate this, and NumPy's stubs lack the two functions
    get_bit_generator, set_bit_generator = _theirs.get_bit_generator, _theirs.set_bit_generator
    __all__ = [name for name in dir() if not name.startswith("_")]
