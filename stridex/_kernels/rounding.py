"""Keeping each operation's own rounding when several are compiled together.

XLA rewrites `(x + c) - c` as `x`, `x * c1 * c2` as `x * (c1 * c2)` and `mask * x` as a select, and LLVM then fuses
`a * b + c` into one instruction, which rounds once where NumPy rounds twice. No option turns that off for a part of a
program, and an optimization barrier would write its operand out to memory.

So a result passes through `rounded`, an identity that the compilers cannot see through, but can fuse into one loop with
its neighbours. It is a primitive because it must be linear to JAX's transforms, which its lowering is not.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from stridex._core.dtypes import kind

rounded_p = Primitive("stridex_rounded")


def rounded(x: jax.Array, *, product: bool = True) -> jax.Array:
    """`x`, rounded before it is used. That costs two instructions for a `product`, and none for anything else."""
    result: jax.Array = rounded_p.bind(x, product=product) if kind(x.dtype) in "fc" else x
    return result


def _hidden(x: jax.Array, *, product: bool) -> jax.Array:
    with jax.enable_x64(True):  # this is traced while lowering, under whatever is set by then
        if kind(x.dtype) == "c":  # the parts of its product are sums
            return lax.complex(_hidden(lax.real(x), product=False), _hidden(lax.imag(x), product=False))
        if product or x.dtype.itemsize < 4:  # `reduce_precision` would flush the subnormals of a widened float16
            return lax.select(lax.ne(x, x), lax.full_like(x, np.nan), x)
        info = jnp.finfo(x.dtype)
        return lax.reduce_precision(x, info.nexp, info.nmant)


rounded_p.def_impl(lambda x, *, product: x)
rounded_p.def_abstract_eval(lambda x, *, product: x)
ad.deflinear2(rounded_p, lambda cotangent, _, *, product: [cotangent])
ad.primitive_jvps[rounded_p] = lambda primals, tangents, **params: (rounded_p.bind(*primals, **params), *tangents)
batching.defvectorized(rounded_p)
mlir.register_lowering(rounded_p, mlir.lower_fun(_hidden, multiple_results=False))
