"""Heat diffusion on a plate, updated in place through views."""

import stridex as xp


@xp.jit
def relax(plate):
    """One Jacobi step. The right side is read in full before the interior is written, as in NumPy."""
    plate[1:-1, 1:-1] = 0.25 * (plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:])


@xp.jit
def diffuse(plate, steps):
    for _ in range(steps):
        relax(plate)


def main():
    plate = xp.zeros((64, 64))
    plate[0] = 100.0
    diffuse(plate, 200)
    print(f"ten rows in from the hot edge: {plate[10, 32]:.2f} degrees")


if __name__ == "__main__":
    main()
