"""The runner: the user's code runs on Python and NumPy, and what proves hot is compiled and entered in mid-run.

JAX is imported only by `engine.py` and what that uses, which are loaded once something is worth compiling.
"""
