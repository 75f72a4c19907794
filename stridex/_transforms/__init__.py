"""Arrays under JAX's transforms."""

from stridex._transforms import pytree, stored_names
from stridex._transforms.differentiating import grad, value_and_grad
from stridex._transforms.jit import jit
from stridex._transforms.mapping import vmap
from stridex._transforms.primitives import checkpoint, cond, fori_loop, while_loop

__all__ = [
    "checkpoint",
    "cond",
    "fori_loop",
    "grad",
    "jit",
    "pytree",
    "stored_names",
    "value_and_grad",
    "vmap",
    "while_loop",
]
