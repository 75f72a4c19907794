"""A user's script that needs nothing but the wheel and the dependencies that it declares."""

import math

import jax
import numpy as np

import stridex as xp
import stridex.special

# Arrays this small are computed on the host, by SciPy.
matrix = xp.asarray([[2.0, 1.0], [1.0, 3.0]])
np.testing.assert_allclose(xp.linalg.inv(matrix).to_numpy(), [[0.6, -0.2], [-0.2, 0.4]], rtol=1e-6)
np.testing.assert_allclose(xp.linalg.solve(matrix, xp.asarray([3.0, 4.0])).to_numpy(), [1, 1], rtol=1e-6)
np.testing.assert_allclose(stridex.special.erf(xp.asarray([0.5])).to_numpy(), [math.erf(0.5)], rtol=1e-6)


def running_sum(x):
    for i in range(1, len(x)):
        x[i] += x[i - 1]


x = xp.ones(100)
xp.jit(running_sum)(x)
np.testing.assert_array_equal(x.to_numpy(), np.arange(1, 101))
print("The bare wheel runs on jax", jax.__version__)
