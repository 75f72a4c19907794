"""Samplers of counts, and of mixtures over them."""

import math
from collections.abc import Callable

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from stridex._kernels.sampling.continuous import GAMMA_STREAMS, chisquare, f, gamma, standard_exponential
from stridex._kernels.sampling.source import Source

_LARGE_MEAN = 10  # from which Hörmann's transformed rejection holds
_LONGEST_SEARCH = 100  # a smaller mean gives this count with a chance below 1e-60
# log(k!) less Stirling's formula, for the k at which its series is not yet exact.
_STIRLING_ERRORS = [math.lgamma(k + 1) - k * math.log(k) + k - math.log(math.tau * k) / 2 for k in range(1, 33)]


def _log_poisson(k: Array, mean: Array, excess: Array) -> Array:
    """The log of the chance of `k`, which is `mean + excess`. Loader's form, in which no large terms cancel."""
    v = excess / (k + mean)
    series = sum(v ** (2 * j + 1) * (1 / (2 * j + 1)) for j in range(7, 0, -1))
    deviance = jnp.where(jnp.abs(v) < 0.1, excess * v + 2 * k * series, k * jnp.log(k / mean) - excess)
    listed = jnp.take(np.array(_STIRLING_ERRORS, k.dtype), k.astype(np.int32) - 1, mode="clip")
    error = jnp.where(k <= len(_STIRLING_ERRORS), listed, (1 / 12 - (1 / 360 - 1 / (1260 * k * k)) / (k * k)) / k)
    return jnp.where(k == 0, -mean, -deviance - error - jnp.log(math.tau * k) / 2)


def _search(source: Source, chance_of_zero: Array, ratio: Callable[[Array], Array]) -> Array:
    """Inversion, for a small mean. `ratio(k)` is the chance of `k + 1` over that of `k`."""
    negligible = float(np.finfo(source.real).eps) / 64  # rounding may leave a remainder that no tail uses up

    def step(carry: tuple[Array, ...]) -> tuple[Array, ...]:
        k, counts, rest, chance, going = carry
        rest, chance = rest - chance, chance * ratio(k)
        going &= (rest >= 0) & (chance > negligible)
        return k + 1, counts + going, rest, chance, going

    unit = source.bits().unit()
    counts, going = jnp.zeros(unit.shape, source.dtype), jnp.ones(unit.shape, bool)
    chance = jnp.broadcast_to(chance_of_zero, unit.shape)
    start: tuple[Array, ...] = jnp.zeros((), source.real), counts, unit, chance, going
    found: Array = lax.while_loop(lambda c: c[4].any() & (c[0] < _LONGEST_SEARCH), step, start)[1]
    return found


def _transformed_rejection(
    source: Source, mean: Array, shift: float, a: Array, b: Array, log_height: Callable[[Array, Array], Array]
) -> Array:
    """For a large mean. `log_height(k, k - mean)` is the log of a count's chance, on the scale of the hat."""
    whole = jnp.floor(mean)  # kept apart, as a float cannot tell large counts from their neighbours

    def propose(source: Source) -> tuple[Array, Array]:
        first, second = source.several(2)
        u = first.centred() / 2
        edge = 0.5 - jnp.abs(u)
        offset = jnp.floor((2 * a / edge + b) * u + (mean - whole + shift))
        too_high = -second.exponential() - jnp.log(a / edge**2 + b) > log_height(
            whole + offset, offset - (mean - whole)
        )
        return offset, (mean >= _LARGE_MEAN) & ((whole + offset < 0) | too_high)

    return whole.astype(source.dtype) + source.after(1).until_accepted(propose, source.real).astype(source.dtype)


def poisson(source: Source, lam: Array) -> Array:
    is_large = lam >= _LARGE_MEAN
    small = _search(source, jnp.where(is_large, 1, jnp.exp(-lam)), lambda k: lam / (k + 1))
    b = 0.931 + 2.53 * jnp.sqrt(lam)
    hat = jnp.log(1.1239 + 1.1328 / (b - 3.4))
    large = _transformed_rejection(
        source, lam, 0.43, 0.02483 * b - 0.059, b, lambda k, e: _log_poisson(k, lam, e) - hat
    )
    return jnp.where(is_large, large, small)


def binomial(source: Source, n: Array, p: Array) -> Array:
    n = n.astype(source.dtype)
    trials, rare = n.astype(source.real), jnp.minimum(p, 1 - p)
    mean, odds = trials * rare, rare / (1 - rare)
    is_large = mean >= _LARGE_MEAN
    none = jnp.where(is_large, 1, jnp.exp(trials * jnp.log1p(-rare)))
    small = _search(source, none, lambda k: odds * (trials - k) / (k + 1))

    def log_chance(k: Array, excess: Array) -> Array:  # up to an additive constant
        both = _log_poisson(k, mean, excess) + _log_poisson(trials - k, trials - mean, -excess)
        return jnp.where(k > trials, -jnp.inf, both)

    spread = jnp.sqrt(mean * (1 - rare))
    b, mode = 1.15 + 2.53 * spread, jnp.floor(mean + rare)
    hat = jnp.log((2.83 + 5.1 / b) * spread) + log_chance(mode, mode - mean)
    a = 0.0248 * b + 0.01 * rare - 0.0873
    count = jnp.where(
        is_large, _transformed_rejection(source, mean, 0.5, a, b, lambda k, e: log_chance(k, e) - hat), small
    )
    return jnp.where(p > 0.5, n - count, count)


def negative_binomial(source: Source, n: Array, p: Array) -> Array:
    return poisson(source.after(GAMMA_STREAMS), gamma(source, n, (1 - p) / p))


def geometric(source: Source, p: Array) -> Array:
    return jnp.maximum(jnp.ceil(standard_exponential(source) / -jnp.log1p(-p)), 1)


def logseries(source: Source, p: Array) -> Array:
    """Kemp's mixture of geometric counts."""
    return geometric(source.after(1), jnp.exp(source.bits().unit() * jnp.log1p(-p)))


def zipf(source: Source, a: Array) -> Array:
    """Devroye's rejection from a Pareto variate, among the counts that the dtype holds."""
    longest = math.log(np.iinfo(source.dtype).max)

    def propose(source: Source) -> tuple[Array, Array]:
        first, second = source.several(2)
        k = jnp.floor(jnp.exp(first.exponential() / (a - 1) % longest))  # an exponential has no memory
        return k, second.unit() * k * jnp.expm1((1 - a) * jnp.log1p(1 / k)) < jnp.expm1((1 - a) * math.log(2))

    return source.until_accepted(propose, source.real)


def hypergeometric(source: Source, good: Array, bad: Array, drawn: Array) -> Array:
    """Stadlober's ratio of uniforms, for the smallest cell of the 2 x 2 contingency table, which rounds least."""
    good, bad, drawn = jnp.broadcast_arrays(*[x.astype(source.dtype) for x in (good, bad, drawn)])
    left = good + bad - drawn
    row, column = jnp.minimum(good, bad), jnp.minimum(drawn, left)
    total = jnp.maximum(good + bad, 1).astype(source.real)
    share = column.astype(source.real) / total
    mean = row.astype(source.real) * share
    variance = mean * (1 - share) * (total - row.astype(source.real)) / jnp.maximum(total - 1, 1)
    width = 2 * math.sqrt(2 / math.e) * jnp.sqrt(variance + 0.5) + 3 - 2 * math.sqrt(3 / math.e)
    whole, signs = jnp.floor(mean), np.array([1, -1, -1, 1], source.real)
    corners = jnp.stack([0 * row, row, column, good + bad - row - column], axis=-1).astype(source.real)

    def log_chance(offset: Array) -> Array:  # of `whole + offset`, up to an additive constant
        cells, means = (corners + signs * x[..., None] for x in (whole + offset, mean))
        return _log_poisson(cells, means, signs * (offset - (mean - whole))[..., None]).sum(axis=-1)

    mode = jnp.floor((row + 1).astype(source.real) * ((column + 1).astype(source.real) / (total + 2)))
    highest = log_chance(jnp.minimum(mode, jnp.minimum(row, column).astype(source.real)) - whole)

    def propose(source: Source) -> tuple[Array, Array]:
        first, second = source.several(2)
        depth = first.exponential()
        offset = jnp.floor(mean - whole + 0.5 + width / 2 * second.centred() * jnp.exp(depth))
        possible = (whole + offset >= 0) & (whole + offset <= jnp.minimum(row, column).astype(source.real))
        return offset, ~(possible & (-2 * depth <= log_chance(offset) - highest))

    count = whole.astype(source.dtype) + source.until_accepted(propose, source.real).astype(source.dtype)
    count = jnp.where(drawn > left, row - count, count)
    return jnp.where(good > bad, drawn - count, count)


def _raised(source: Source, df: Array, nonc: Array) -> Array:
    """The degrees of freedom of a central chi-square number that is distributed as a noncentral one."""
    return df + jnp.where(jnp.isfinite(nonc), 2 * poisson(source.after(2 * GAMMA_STREAMS), nonc / 2), nonc)


def noncentral_chisquare(source: Source, df: Array, nonc: Array) -> Array:
    return chisquare(source, _raised(source, df, nonc))


def noncentral_f(source: Source, dfnum: Array, dfden: Array, nonc: Array) -> Array:
    raised = _raised(source, dfnum, nonc)
    return f(source, raised, dfden) * (raised / dfnum)


def multinomial(source: Source, n: Array, row: Array, pvals: Array) -> Array:
    """Each outcome takes a binomial share of the trials that are left. `row` says which of `pvals` an element has."""
    missing = 1 - pvals.sum(axis=1)  # goes to the last outcome, unless it is only rounding
    pvals = pvals.at[:, -1].add(jnp.where(missing > 8 * np.finfo(source.real).eps, missing, 0))
    remaining = lax.cumsum(pvals, axis=1, reverse=True)
    shares = jnp.where(remaining > 0, jnp.minimum(pvals / remaining, 1), 1)

    def take(left: Array, outcome: tuple[Array, Array]) -> tuple[Array, Array]:
        position, share = outcome
        count = binomial(source._replace(position=position), left, share[row])
        return left - count, count

    positions = jnp.moveaxis(source.widened(pvals.shape[1]).position, -1, 0)
    trials = jnp.broadcast_to(n.astype(source.dtype), source.position.shape)
    return jnp.moveaxis(lax.scan(take, trials, (positions, shares.T))[1], 0, -1)
