"""A plain NumPy script, which knows nothing of stridex: a rain of drops on a shallow pond.

python examples/waves.py
python -m stridex --report examples/waves.py
"""

import sys

import numpy as np

SIZE = 48
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 400_000

rng = np.random.default_rng(0)
height, speed = np.zeros((SIZE, SIZE)), np.zeros((SIZE, SIZE))
for step in range(STEPS):
    if rng.random() < 0.01:
        speed[rng.integers(1, SIZE - 1), rng.integers(1, SIZE - 1)] -= 1
    around = height[:-2, 1:-1] + height[2:, 1:-1] + height[1:-1, :-2] + height[1:-1, 2:]
    speed[1:-1, 1:-1] += 0.25 * around - height[1:-1, 1:-1]
    speed *= 0.999
    height += speed
    if (step + 1) % (STEPS // 4) == 0:
        print(f"step {step + 1:7,}: the highest crest is {height.max():.6f}")
