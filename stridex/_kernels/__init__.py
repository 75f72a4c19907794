"""Kernels: pure functions of JAX arrays, or through `namespace.py` also of `ndarray`s, with NumPy's answers."""
