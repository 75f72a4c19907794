"""The standard's linear algebra extension. Functions of matrices take stacks of them, along the last two axes.

As in NumPy, a matrix that cannot be factorised (singular, indefinite or not finite) raises `LinAlgError`. Under
`jax.jit` nothing can be raised, and the result holds NaN or infinity instead.
"""

# Sorting would give each re-exported name an import of its own.
# ruff: isort: skip_file
import typing as _typing

from numpy.linalg import LinAlgError as LinAlgError

import numpy as _np

from stridex._core.rules import STANDARD as _STANDARD
from stridex._dispatch.entry import export as _export
from stridex._functions.matrices import (
    EighResult as EighResult,
    EigResult as EigResult,
    QRResult as QRResult,
    SlogdetResult as SlogdetResult,
    SVDResult as SVDResult,
    cholesky as cholesky,
    cross as cross,
    det as det,
    diagonal as diagonal,
    eig as eig,
    eigh as eigh,
    eigvals as eigvals,
    eigvalsh as eigvalsh,
    inv as inv,
    matrix_norm as matrix_norm,
    matrix_power as matrix_power,
    matrix_rank as matrix_rank,
    outer as outer,
    pinv as pinv,
    qr as qr,
    slogdet as slogdet,
    solve as solve,
    svd as svd,
    svdvals as svdvals,
    trace as trace,
    vector_norm as vector_norm,
)
from stridex._functions.products import matmul as matmul, tensordot as tensordot, vecdot as vecdot
from stridex._functions.views import matrix_transpose as matrix_transpose


# Pickles name the results here, wherever they are defined.
for _result in (EigResult, EighResult, QRResult, SlogdetResult, SVDResult):
    _result.__module__ = __name__

if not _typing.TYPE_CHECKING:  # a type checker cannot evaluate this, and goes by `name as name`
    __all__ = [name for name in dir() if not name.startswith("_") and not name.endswith("Result")]

_export(globals(), _STANDARD, _np.linalg)
