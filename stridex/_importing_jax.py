"""Importing JAX draws from NumPy's global stream, which a script may have seeded before it imports stridex."""

import importlib

import numpy as np

_state = np.random.get_state(legacy=False)
importlib.import_module("jax")
np.random.set_state(_state)
