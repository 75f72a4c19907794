"""LU factorisation with row pivoting, in a `fori_loop`."""

import jax

import stridex as xp


@xp.jit
def factorise(matrix):
    """Overwrite `matrix` with L, below the diagonal, and U. Returns the order of the rows."""
    rows = xp.arange(len(matrix))

    def eliminate(k, carry):
        a, order = carry
        pivot = xp.argmax(xp.where(rows >= k, xp.abs(a[:, k]), -1))
        a[[k, pivot]] = a[[pivot, k]]
        order[[k, pivot]] = order[[pivot, k]]
        below = rows > k
        factors = xp.where(below, a[:, k] / a[k, k], 0)
        a -= factors[:, None] * xp.where(below, a[k], 0)
        a[below, k] = factors[below]
        return a, order

    matrix[...], order = jax.lax.fori_loop(0, len(matrix), eliminate, (matrix, rows))
    return order


def main():
    original = xp.asarray([[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 8.0, 5.0]])
    factors = original.copy()
    order = factorise(factors)
    product = (xp.tril(factors, k=-1) + xp.eye(3)) @ xp.triu(factors)
    print(f"rows {order}; largest error {xp.max(xp.abs(product - original[order])):.1e}")


if __name__ == "__main__":
    main()
