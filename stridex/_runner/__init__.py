"""The runner: the user's code runs on Python and NumPy, and what proves hot is compiled and entered in mid-run.

Only `engine.py`, `regions.py` and `launching.py` import JAX, and they are loaded once something is worth compiling.
"""
