"""Arrays under JAX's transforms."""

from stridex._transforms import pytree
from stridex._transforms.jit import jit

__all__ = ["jit", "pytree"]
