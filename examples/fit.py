"""Fit the drag and the speed of a thrown ball to noisy sightings, by the gradient of a plain NumPy simulation.

python examples/fit.py [FILE]  # where the plot goes; fit.png by default
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.optimize import minimize

import stridex

Floats = NDArray[np.float64]

STEP, EVERY = 1e-3, 100  # seconds; and steps between two sightings
GRAVITY = np.array([0.0, -9.81])
TRUTH, GUESS = np.array([0.02, 18.0, 14.0]), np.array([0.0, 10.0, 10.0])  # the drag, and the velocity at the start


def flight(parameters: Floats, sightings: int) -> Floats:
    """Where the ball is at each sighting. It bounces."""
    drag, position, velocity = parameters[0], np.array([0.0, 1.5]), parameters[1:].copy()
    seen = []
    for step in range(1, sightings * EVERY + 1):
        velocity += STEP * (GRAVITY - drag * np.linalg.norm(velocity) * velocity)
        position += STEP * velocity
        if position[1] < 0:
            velocity[1] += STEP * (-4000 * position[1] - 15 * velocity[1])  # the ground is a damped spring
        if step % EVERY == 0:
            seen.append(position.copy())
    return np.array(seen)


def misfit(parameters: Floats, observed: Floats) -> float:
    return float(np.mean((flight(parameters, len(observed)) - observed) ** 2))


def plot(observed: Floats, fitted: Floats, file: Path) -> None:
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="distance (m)", ylabel="height (m)")
    axes.plot(*flight(GUESS, len(observed)).T, ":", color="grey", label="first guess")
    axes.plot(*flight(fitted, len(observed)).T, label="fitted")
    axes.plot(*observed.T, ".", label="sightings")
    axes.legend()
    figure.savefig(file)


def main(file: Path) -> Floats:
    observed = flight(TRUTH, 40) + np.random.default_rng(0).normal(0, 0.15, (40, 2))
    bounds = [(0, 1), (0, 50), (0, 50)]
    found = minimize(stridex.value_and_grad(misfit), GUESS, (observed,), jac=True, bounds=bounds)
    print(f"fitted {found.x.round(3)} in {found.nfev} runs; the truth is {TRUTH}")
    plot(observed, found.x, file)
    print(f"the plot is in {file}")
    return np.asarray(found.x)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "fit.png"))
