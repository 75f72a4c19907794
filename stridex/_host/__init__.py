"""The host twins of kernels: the same functions on `ndarray`s, for small work. See docs/executors.md."""
