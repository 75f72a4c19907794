"""The standard's linear algebra extension. Functions of matrices take stacks of them, along the last two axes.

As in NumPy, a matrix that cannot be factorised (singular, indefinite or not finite) raises `LinAlgError`. Under
`jax.jit` nothing can be raised, and the result holds NaN or infinity instead.
"""

# Sorting would give each re-exported result an import of its own.
# ruff: isort: skip_file
from numpy.linalg import LinAlgError

from stridex._functions.matrices import (
    EighResult as EighResult,
    EigResult as EigResult,
    QRResult as QRResult,
    SlogdetResult as SlogdetResult,
    SVDResult as SVDResult,
    cholesky,
    cross,
    det,
    diagonal,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    matrix_norm,
    matrix_power,
    matrix_rank,
    outer,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
    trace,
    vector_norm,
)
from stridex._functions.products import matmul, tensordot, vecdot
from stridex._functions.views import matrix_transpose

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]

# Pickles name the results here, wherever they are defined.
for _result in (EigResult, EighResult, QRResult, SlogdetResult, SVDResult):
    _result.__module__ = __name__
