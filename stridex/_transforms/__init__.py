"""Arrays under JAX's transforms."""

from stridex._transforms import pytree, stored_names
from stridex._transforms.jit import jit

__all__ = ["jit", "pytree", "stored_names"]
