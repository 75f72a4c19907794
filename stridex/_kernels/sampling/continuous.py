"""Samplers of real numbers."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

from stridex._kernels.sampling.source import Source

GAMMA_STREAMS = 3


def random(source: Source) -> Array:
    return source.bits().unit()


def uniform(source: Source, low: Array, high: Array) -> Array:
    sample = low + (high - low) * random(source)
    return jnp.where(sample == high, low, sample)  # in 32 bits, rounding often reaches `high`


def standard_normal(source: Source) -> Array:
    return source.bits().normal()


def normal(source: Source, loc: Array, scale: Array) -> Array:
    return loc + scale * standard_normal(source)


def lognormal(source: Source, mean: Array, sigma: Array) -> Array:
    return jnp.exp(normal(source, mean, sigma))


def standard_exponential(source: Source) -> Array:
    return source.bits().exponential()


def exponential(source: Source, scale: Array) -> Array:
    return scale * standard_exponential(source)


def standard_cauchy(source: Source) -> Array:
    return jnp.tan(math.pi / 2 * source.bits().centred())


def laplace(source: Source, loc: Array, scale: Array) -> Array:
    centred = source.bits().centred()
    return loc - scale * jnp.sign(centred) * jnp.log1p(-jnp.abs(centred))


def logistic(source: Source, loc: Array, scale: Array) -> Array:
    centred = source.bits().centred()
    return loc + scale * (jnp.log1p(centred) - jnp.log1p(-centred))


def gumbel(source: Source, loc: Array, scale: Array) -> Array:
    return loc - scale * jnp.log(standard_exponential(source))


def rayleigh(source: Source, scale: Array) -> Array:
    return scale * jnp.sqrt(2 * standard_exponential(source))


def weibull(source: Source, a: Array) -> Array:
    return jnp.where(a == 0, 0, jnp.exp(jnp.log(standard_exponential(source)) / a))


def pareto(source: Source, a: Array) -> Array:
    return jnp.expm1(standard_exponential(source) / a)


def power(source: Source, a: Array) -> Array:
    return jnp.exp(-standard_exponential(source) / a)


def triangular(source: Source, left: Array, mode: Array, right: Array) -> Array:
    unit, width = random(source), right - left
    rising = unit * width < mode - left
    distance = width * jnp.sqrt(jnp.where(rising, unit * (mode - left), (1 - unit) * (right - mode)) / width)
    return jnp.where(rising, left + distance, right - distance)


def wald(source: Source, mean: Array, scale: Array) -> Array:
    """One of the two roots of Michael, Schucany and Haas, which are `mean` times and over one ratio."""
    first, second = source.several(2)
    half = mean * first.normal() ** 2 / (2 * scale)
    ratio = 1 + half + jnp.sqrt(half) * jnp.sqrt(half + 2)
    return jnp.where(second.unit() * (1 + 1 / ratio) <= 1, mean / ratio, mean * ratio)


def vonmises(source: Source, mu: Array, kappa: Array) -> Array:
    """Rejection from a wrapped Cauchy, written in half angles so that nothing cancels for any `kappa`."""

    def propose(source: Source) -> tuple[Array, Array]:
        first, second = source.several(2)
        t = jnp.tan(math.pi / 2 * first.centred()) * lax.rsqrt(1 + 4 * kappa)
        w = 0.5 + 2 * kappa * (t * t / (1 + t * t))
        return 2 * jnp.arctan(t), second.exponential() < w - 1 - jnp.log(w)

    angle = mu + source.until_accepted(propose, source.real)
    return angle - math.tau * jnp.round(angle / math.tau)


@jax.custom_jvp
def _following(shape: Array, sample: Array) -> Array:
    """A gamma `sample` with its implicit reparameterisation gradient, as rejection sampling has no derivative."""
    return sample


@_following.defjvp
def _following_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    shape, sample = primals
    return _following(shape, sample), tangents[0] * lax.random_gamma_grad(jnp.broadcast_to(shape, sample.shape), sample)


def _gamma_parts(source: Source, shape: Array) -> tuple[Array, Array]:
    """A gamma variate as `(g, e)`, for `g * exp(e)`, which underflows for a small shape. By Marsaglia and Tsang."""
    raised = jnp.where(shape < 1, shape + 1, shape)
    d = lax.stop_gradient(raised) - 1 / 3

    def propose(source: Source) -> tuple[Array, Array]:
        first, second = source.several(2)
        y = first.normal() * lax.rsqrt(9 * d)
        log_chance = 3 * d * (jnp.log1p(y) - y + y**2 / 2 - y**3 / 3)  # their test, less the terms that cancel
        return d * (1 + y) ** 3, (y <= -1) | (-second.exponential() > log_chance)

    sample = _following(raised, source.until_accepted(propose, source.real))
    return sample, jnp.where(shape < 1, -standard_exponential(source.after(2)) / shape, 0)


def gamma(source: Source, shape: Array, scale: Array) -> Array:
    sample, exponent = _gamma_parts(source, shape)
    return scale * (sample * jnp.exp(exponent))


def chisquare(source: Source, df: Array) -> Array:
    return gamma(source, df / 2, jnp.full((), 2, source.real))


def _log_gamma_ratio(source: Source, a: Array, b: Array) -> Array:
    shapes = jnp.stack(jnp.broadcast_arrays(a, b), axis=-1)  # so that one loop draws both
    streams = lax.iota(source.position.dtype, 2) * GAMMA_STREAMS
    positions = jnp.stack([source.position] * 2, axis=-1)
    both = source._replace(position=positions, stream=jnp.broadcast_to(source.stream + streams, positions.shape))
    sample, exponent = _gamma_parts(both, shapes)
    return jnp.log(sample[..., 0] / sample[..., 1]) + (exponent[..., 0] - exponent[..., 1])


def beta(source: Source, a: Array, b: Array) -> Array:
    return lax.logistic(_log_gamma_ratio(source, a, b))


def f(source: Source, dfnum: Array, dfden: Array) -> Array:
    return jnp.exp(_log_gamma_ratio(source, dfnum / 2, dfden / 2)) * (dfden / dfnum)


def standard_t(source: Source, df: Array) -> Array:
    sample, exponent = _gamma_parts(source, df / 2)
    return standard_normal(source.after(GAMMA_STREAMS)) * jnp.sqrt(df / 2 / sample) * jnp.exp(-exponent / 2)


def dirichlet(source: Source, alpha: Array) -> Array:
    sample, exponent = _gamma_parts(source.widened(len(alpha)), alpha)
    weights = sample * jnp.exp(exponent - exponent.max(axis=-1, keepdims=True, initial=-jnp.inf))
    return jnp.where(alpha == 0, 0, weights / weights.sum(axis=-1, keepdims=True))


def _correlated(source: Source, mean: Array, factor: Array) -> Array:
    return mean + jnp.matmul(standard_normal(source.widened(len(mean))), factor.T, precision="highest")


def normal_by_cholesky(source: Source, mean: Array, cov: Array) -> Array:
    return _correlated(source, mean, jnp.linalg.cholesky(cov))


def _product(*matrices: Array) -> Array:
    product: Array = jnp.linalg.multi_dot(matrices, precision="highest")
    return product


@jax.custom_jvp
def _root(cov: Array) -> Array:
    """The symmetric root, which does not depend on which eigenvectors a device finds."""
    values, vectors = jnp.linalg.eigh(cov)
    return _product(vectors * jnp.sqrt(jnp.abs(values))[None], vectors.T)


@_root.defjvp
def _root_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    """The derivative through `eigh` is NaN where two eigenvalues are equal, as for the identity."""
    (cov,), (change,) = primals, tangents
    values, vectors = jnp.linalg.eigh(cov)
    roots = jnp.sqrt(jnp.abs(values))
    turned = _product(vectors.T, (change + change.T) / 2, vectors) / (roots[:, None] + roots[None])
    return _root(cov), _product(vectors, turned, vectors.T)


def normal_by_root(source: Source, mean: Array, cov: Array) -> Array:
    return _correlated(source, mean, _root(cov))
