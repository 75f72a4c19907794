"""NumPy's dispatch protocols: what `np.f(x)` does when `x` is a stridex array."""

from stridex._interop.functions import array_function
from stridex._interop.ufuncs import array_ufunc

__all__ = ["array_function", "array_ufunc"]
