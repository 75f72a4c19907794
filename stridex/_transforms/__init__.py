"""Arrays under JAX's transforms."""

from stridex._transforms import pytree, stored_names
from stridex._transforms.jit import jit
from stridex._transforms.mapping import vmap
from stridex._transforms.primitives import checkpoint, cond, fori_loop, while_loop

__all__ = ["checkpoint", "cond", "fori_loop", "jit", "pytree", "stored_names", "vmap", "while_loop"]
