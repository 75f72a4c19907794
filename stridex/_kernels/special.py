"""The kernels behind `stridex.special`: JAX's own, except where those lose digits, miss a limit or never finish."""

import math
from functools import partial

import jax
import jax.numpy as jnp

from stridex._kernels.arithmetic import widen
from stridex._kernels.rules import Kernel
from stridex._kernels.ufunc import Ufunc


def _from_jax(name: str, *operands: jax.Array) -> jax.Array:
    # `jax.scipy` loads `special` on first use, which keeps it out of `import stridex`.
    result: jax.Array = getattr(jax.scipy.special, name)(*operands)
    return result


def _stirling_remainder(x: jax.Array) -> jax.Array:
    """gammaln(x) less Stirling's formula, to double precision from 15 on."""
    series = jnp.asarray([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12], x.dtype)
    return jnp.polyval(series, (1 / x) ** 2) / x


def _betaln(a: jax.Array, b: jax.Array) -> jax.Array:
    small, large = jnp.minimum(a, b), jnp.maximum(a, b)
    plain = jax.lax.lgamma(small) + jax.lax.lgamma(large) - jax.lax.lgamma(small + large)
    # The last two terms above cancel when `large` is: subtract their Stirling series by hand.
    far = (large >= 15) & (small + large >= 15)
    s, t = jnp.where(far, small, 1), jnp.where(far, large, 15)
    leading = s - (t - 0.5) * jnp.log1p(s / t) - s * jnp.log(s + t)
    careful = jax.lax.lgamma(s) + leading + _stirling_remainder(t) - _stirling_remainder(s + t)
    return jnp.where(jnp.isposinf(large) & (small > 0), -jnp.inf, jnp.where(far, careful, plain))


def _betaincc(a: jax.Array, b: jax.Array, x: jax.Array) -> jax.Array:
    # Forming 1 - x rounds a tiny x away, so take the complement of the smaller tail.
    lower = x < (a + 1) / (a + b + 2)
    tail = _from_jax("betainc", jnp.where(lower, a, b), jnp.where(lower, b, a), jnp.where(lower, x, 1 - x))
    return jnp.where(lower, 1 - tail, tail)


def _boxcox(x: jax.Array, power: jax.Array, *, plus_one: bool) -> jax.Array:
    logarithm = jnp.log1p(x) if plus_one else jnp.log(x)
    flat = jnp.abs(power) < 1e-19
    power = jnp.where(flat, 1, power)
    return jnp.where(flat, logarithm, jnp.expm1(power * logarithm) / power)


def _digamma(x: jax.Array) -> jax.Array:
    return jnp.where(x == 0, -jnp.copysign(jnp.inf, x), jax.lax.digamma(x))


def _incomplete_gamma(a: jax.Array, x: jax.Array, *, upper: bool) -> jax.Array:
    """XLA's series needs about sqrt(a) steps, and never ends for a huge `a`: there, use Temme's expansion."""
    a, x = jnp.broadcast_arrays(a, x)
    large = (a > (1e5 if a.dtype == jnp.float64 else 200)) & (x > 0) & jnp.isfinite(x)
    beyond = (((x > 1e12) & (a > 0)) | ((a == 0) & (x > 0))) & ~large
    skipped = large | beyond | (a > 1e12)
    series = (jax.lax.igammac if upper else jax.lax.igamma)(jnp.where(skipped, 1, a), jnp.where(large | beyond, 1, x))

    n = jnp.where(large, jnp.minimum(a, jnp.finfo(a.dtype).max), 1)
    excess = jnp.maximum((jnp.where(large, x, 2) - n) / n, jnp.finfo(a.dtype).eps - 1)
    near = jnp.abs(excess) < 0.05
    t, u = jnp.where(near, excess, 0), jnp.where(near, 1, excess)
    taylor = jnp.polyval(jnp.asarray([2 * (-1) ** k / k for k in range(14, 1, -1)], a.dtype), t)
    eta = jnp.where(near, t * jnp.sqrt(taylor), jnp.sign(u) * jnp.sqrt(2 * (u - jnp.log1p(u))))
    first = jnp.polyval(jnp.asarray([-139 / 777600, 1 / 2835, 1 / 864, -2 / 135, 1 / 12, -1 / 3], a.dtype), eta)
    terms = jnp.where(near, first - (1 / 540 + eta / 288) / n, 1 / u - 1 / jnp.where(near, 1, eta))
    correction = jnp.exp(-n * eta**2 / 2) / jnp.sqrt(2 * math.pi * n) * terms
    sign = 1 if upper else -1
    uniform = jax.lax.erfc(sign * eta * jnp.sqrt(n / 2)) / 2 + sign * correction

    result = jnp.where(large, uniform, jnp.where(beyond, 0 if upper else 1, series))
    return jnp.where(jnp.isinf(a) & jnp.isinf(x), jnp.nan, result)


def _log_ndtr(x: jax.Array) -> jax.Array:
    lower_tail = jax.scipy.special.log_ndtr(jnp.minimum(x, 0), series_order=8)
    return jnp.where(x > 0, jnp.log1p(-jax.lax.erfc(jnp.maximum(x, 0) / math.sqrt(2)) / 2), lower_tail)


def _logit(x: jax.Array) -> jax.Array:
    # Near 1/2 the ratio is near 1, and its logarithm would keep few digits.
    middle = jnp.abs(x - 0.5) < 0.2
    return jnp.where(middle, 2 * jnp.arctanh(jnp.where(middle, 2 * x - 1, 0)), jnp.log(x / (1 - x)))


def _times_log(x: jax.Array, y: jax.Array, *, plus_one: bool) -> jax.Array:
    # Where the result is 0 by convention, the logarithm gets a harmless argument, so gradients stay finite.
    edge = (x == 0) & ~jnp.isnan(y) & ~(jnp.isfinite(y) & (jnp.real(y) > (-1 if plus_one else 0)))
    y = jnp.where(edge, 1, y)
    return x * (jnp.log1p(y) if plus_one else jnp.log(y))


def _rel_entr(x: jax.Array, y: jax.Array) -> jax.Array:
    inside = (x > 0) & (y > 0)
    p, q = jnp.where(inside, x, 1), jnp.where(inside, y, 1)
    near = (p < 2 * q) & (q < 2 * p)
    logarithm = jnp.where(near, jnp.log1p(jnp.where(near, p - q, 0) / q), jnp.log(p) - jnp.log(q))
    outside = jnp.where(jnp.isnan(x) | jnp.isnan(y), jnp.nan, jnp.where((x == 0) & (y >= 0), 0, jnp.inf))
    return jnp.where(inside, p * logarithm, outside.astype(x.dtype))


def _kl_div(x: jax.Array, y: jax.Array) -> jax.Array:
    return _rel_entr(x, y) + jnp.where((x >= 0) & (y >= 0), y - x, 0)


def _i0(x: jax.Array) -> jax.Array:
    # `jax.scipy`'s has a slope of 1 at 0.
    return jnp.i0(x)


def _sinc(x: jax.Array) -> jax.Array:
    """NumPy's quotient; JAX's depends on its version. Near zero a series, whose derivatives do not cancel."""
    angle = math.pi * widen(x)  # half precision would lose the phase
    near_zero = jnp.abs(angle) < 0.5
    small, large = jnp.where(near_zero, angle, 0), jnp.where(near_zero, 1, angle)
    series = jnp.asarray([(-1) ** k / math.factorial(2 * k + 1) for k in range(8, -1, -1)], angle.dtype)
    return jnp.where(near_zero, jnp.polyval(series, small**2), jnp.sin(large) / large).astype(x.dtype)


def _real(name: str, kernel: Kernel) -> Ufunc:
    def widened(*operands: jax.Array) -> jax.Array:
        # In half precision JAX refuses some of these, and others lose every digit.
        return kernel(*map(widen, operands)).astype(operands[0].dtype)

    return Ufunc(name, widened, kinds="biuf", inexact=True)


def _plain(name: str) -> Ufunc:
    return _real(name, partial(_from_jax, name))


BETAINC = _plain("betainc")
BETAINCC = _real("betaincc", _betaincc)
BETALN = _real("betaln", _betaln)
BOXCOX = _real("boxcox", partial(_boxcox, plus_one=False))
BOXCOX1P = _real("boxcox1p", partial(_boxcox, plus_one=True))
DIGAMMA = _real("digamma", _digamma)
ENTR = _plain("entr")
ERF = _plain("erf")
ERFC = _plain("erfc")
ERFINV = _plain("erfinv")
EXPIT = _plain("expit")
GAMMA = _plain("gamma")
GAMMAINC = _real("gammainc", partial(_incomplete_gamma, upper=False))
GAMMAINCC = _real("gammaincc", partial(_incomplete_gamma, upper=True))
GAMMALN = _plain("gammaln")
GAMMASGN = _plain("gammasgn")
I0 = _real("i0", _i0)
I0E = _plain("i0e")
I1 = _plain("i1")
I1E = _plain("i1e")
KL_DIV = _real("kl_div", _kl_div)
LOG_NDTR = _real("log_ndtr", _log_ndtr)
LOGIT = _real("logit", _logit)
NDTR = _plain("ndtr")
NDTRI = _plain("ndtri")
REL_ENTR = _real("rel_entr", _rel_entr)
SINC = Ufunc("sinc", _sinc, inexact=True)
XLOG1PY = Ufunc("xlog1py", partial(_times_log, plus_one=True), inexact=True)
XLOGY = Ufunc("xlogy", partial(_times_log, plus_one=False), inexact=True)
