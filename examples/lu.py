"""LU factorisation with row pivoting."""

import stridex as xp


@xp.jit
def factorise(a):
    """Overwrite `a` with L, below the diagonal, and U. Returns the order of the rows."""
    order = xp.arange(len(a))
    for k in range(len(a)):
        pivot = k + xp.argmax(xp.abs(a[k:, k]))
        a[[k, pivot]] = a[[pivot, k]]
        order[[k, pivot]] = order[[pivot, k]]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    return order


def main():
    original = xp.asarray([[1.0, 2.0, 0.0], [4.0, 1.0, 3.0], [2.0, 8.0, 5.0]])
    factors = original.copy()
    order = factorise(factors)
    product = (xp.tril(factors, k=-1) + xp.eye(3)) @ xp.triu(factors)
    print(f"rows {order}; largest error {xp.max(xp.abs(product - original[order])):.1e}")


if __name__ == "__main__":
    main()
