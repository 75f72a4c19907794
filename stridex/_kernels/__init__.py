"""Kernels: pure functions of JAX arrays that give the standard's and NumPy's answers. None of them sees an Array."""
