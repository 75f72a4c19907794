"""The demo's second half: a plain NumPy program with loops, run by NumPy and by stridex, and then differentiated."""

import time

import jax
import numpy as np

import stridex


def cool(heat, conductivity, steps):
    """Implicit time steps for a rod with cold ends, each solved by Thomas's algorithm. Gives the heat that is left."""
    upper, right = np.zeros_like(heat), np.zeros_like(heat)
    for _ in range(steps):
        for i in range(1, len(heat) - 1):
            pivot = 1 + conductivity[i] + conductivity[i - 1] * (1 - upper[i - 1])
            upper[i] = conductivity[i] / pivot
            right[i] = (heat[i] + conductivity[i - 1] * right[i - 1]) / pivot
        for i in range(len(heat) - 2, 0, -1):
            heat[i] = right[i] + upper[i] * heat[i + 1]
    return np.sum(heat)


def timed(function, *arguments):
    start = time.perf_counter()
    result = float(function(*arguments))
    return result, (time.perf_counter() - start) * 1e3


def main(points=1000, steps=300):
    jax.config.update("jax_enable_x64", True)
    place = np.linspace(0, 1, points)
    start, conductivity = place * (1 - place), 50 + 40 * np.cos(7 * place)
    compiled = stridex.jit(cool, static_argnames="steps")

    print(f"Cooling a rod of {points:,} points for {steps} steps, one element at a time")
    theirs = start.copy()
    expected, baseline = timed(cool, theirs, conductivity, steps)
    print(f"  NumPy            {baseline:7.1f} ms")
    _, first = timed(compiled, stridex.asarray(start), stridex.asarray(conductivity), steps)
    ours = stridex.asarray(start)
    left, elapsed = timed(compiled, ours, stridex.asarray(conductivity), steps)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    np.testing.assert_allclose(left, expected, rtol=1e-9)
    print(f"  stridex.jit      {elapsed:7.1f} ms   {baseline / elapsed:.0f}x NumPy's speed, same values")
    print(f"  its first call   {first:7.1f} ms")

    gradient = jax.grad(lambda k: compiled(stridex.asarray(start), stridex.asarray(k), steps).to_jax())(conductivity)
    steepest = int(np.argmin(gradient))
    nudge = 0.01 * (np.arange(points) == steepest)
    estimate = (
        cool(start.copy(), conductivity + nudge, steps) - cool(start.copy(), conductivity - nudge, steps)
    ) / 0.02
    np.testing.assert_allclose(gradient[steepest], estimate, rtol=1e-4)
    print(f"\njax.grad through the same loops: insulation helps most at point {steepest}")
    print(f"  slope {gradient[steepest]:.6f}, and {estimate:.6f} by NumPy's finite differences")


if __name__ == "__main__":
    main()
