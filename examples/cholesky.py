"""The Cholesky factorisation, a column at a time."""

import stridex as xp


@xp.jit
def factorise(a):
    """Overwrite the lower triangle of `a` with L, where `L @ L.T` is the matrix."""
    for j in range(len(a)):
        rest = a[j:, j] - a[j:, :j] @ a[j, :j]
        a[j:, j] = rest / xp.sqrt(rest[0])


def main():
    original = xp.asarray([[4.0, 2.0, 0.0], [2.0, 5.0, 3.0], [0.0, 3.0, 9.0]])
    factor = original.copy()
    factorise(factor)
    lower = xp.tril(factor)
    print(f"largest error {xp.max(xp.abs(lower @ lower.T - original)):.1e}")


if __name__ == "__main__":
    main()
