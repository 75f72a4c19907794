"""The linalg and fft extensions against NumPy, on plain arrays and on views."""

import os

import jax
import numpy as np
import pytest
from jax.test_util import check_grads
from namespace_cases import as_view, assert_close, compare, sample

import stridex as xp

SQUARE, WIDE, WHOLE = sample((2, 3, 3), np.complex128), sample((3, 4)), sample((3, 3), np.int8, seed=1)
POSITIVE = SQUARE @ np.conj(SQUARE.mT) + np.eye(3)
SIGNAL, WAVES = sample((3, 4), np.float32), sample((3, 4), np.complex128)
SIDE = 1000 if os.environ.get("STRIDEX_HEAVY_TESTS") else 100

CALLS = {
    "cross": (lambda ns, x, y: ns.linalg.cross(x, y, axis=-2), WIDE, WIDE[:, :1]),
    "det": (lambda ns, x: ns.linalg.det(x), SQUARE),
    "diagonal": (lambda ns, x: ns.linalg.diagonal(x, offset=-1), SQUARE),
    "eigvals": (lambda ns, x: ns.linalg.eigvals(x), SQUARE),
    "eigvalsh": (lambda ns, x: ns.linalg.eigvalsh(x), np.tril(POSITIVE)),
    "inv": (lambda ns, x: ns.linalg.inv(x), SQUARE),
    "matrix_norm": (lambda ns, x: ns.linalg.matrix_norm(x, keepdims=True), SQUARE),
    "matrix_power": (lambda ns, x: ns.linalg.matrix_power(x, 5), WHOLE),
    "matrix_rank": (lambda ns, x, t: ns.linalg.matrix_rank(x, rtol=t), SQUARE, np.array([0.0, 0.6])),
    "outer": (lambda ns, x, y: ns.linalg.outer(x, y), WIDE[0], WHOLE[0]),
    "pinv": (lambda ns, x: ns.linalg.pinv(x), WIDE),
    "qr": (lambda ns, x: ns.linalg.qr(x, mode="complete"), WIDE.T),
    "slogdet": (lambda ns, x: ns.linalg.slogdet(x), SQUARE),
    "solve": (lambda ns, x, y: ns.linalg.solve(x, y), SQUARE, WIDE[:, 0]),
    "svdvals": (lambda ns, x: ns.linalg.svdvals(x), WIDE),
    "trace": (lambda ns, x: ns.linalg.trace(x, offset=1), WHOLE),
    "vector_norm": (lambda ns, x: ns.linalg.vector_norm(x, axis=(0, 2)), SQUARE),
    "fft": (lambda ns, x: ns.fft.fft(x, n=5, axis=0), WAVES),
    "ifft": (lambda ns, x: ns.fft.ifft(x, n=3, norm="ortho"), WAVES),
    "rfft": (lambda ns, x: ns.fft.rfft(x, norm="forward"), SIGNAL),
    "irfft": (lambda ns, x: ns.fft.irfft(x, norm="forward"), WAVES),
    "hfft": (lambda ns, x: ns.fft.hfft(x, n=5), WAVES),
    "ihfft": (lambda ns, x: ns.fft.ihfft(x), SIGNAL),
    "fftn": (lambda ns, x: ns.fft.fftn(x, s=(2, -1), axes=(1, 0)), SIGNAL),
    "ifftn": (lambda ns, x: ns.fft.ifftn(x), sample((2, 3, 2, 2), np.complex128)),
    "rfftn": (lambda ns, x: ns.fft.rfftn(x, axes=(1, 0), norm="ortho"), SIGNAL),
    "irfftn": (lambda ns, x: ns.fft.irfftn(x, s=(4, 5), axes=(0, 1)), WAVES),
    "fftshift": (lambda ns, x: ns.fft.fftshift(x), SIGNAL),
    "ifftshift": (lambda ns, x: ns.fft.ifftshift(x, axes=0), SIGNAL),
}

CORNERS = {
    "cholesky upper": (lambda ns, x: ns.linalg.cholesky(x, upper=True), np.triu(POSITIVE)),
    "powers": (lambda ns, x: (ns.linalg.matrix_power(x, 0), ns.linalg.matrix_power(x, -2)), SQUARE),
    "solve broadcasts": (lambda ns, x, y: ns.linalg.solve(x, y), SQUARE, WIDE),
    "integers": (lambda ns, x: (ns.linalg.det(x), ns.linalg.matrix_rank(x), ns.fft.rfft(x)), WHOLE.astype(np.int64)),
    "no matrix": (lambda ns, x: (ns.linalg.det(x), ns.linalg.inv(x), ns.linalg.cholesky(x)), np.zeros((0, 0))),
    "one sample": (lambda ns, x: (ns.fft.irfft(x, n=1), ns.fft.hfft(x, n=2, norm="forward")), WAVES),
    "frequencies": (lambda ns: (ns.fft.fftfreq(5, d=0.3), ns.fft.fftfreq(4), ns.fft.rfftfreq(5, d=2)),),
}


@pytest.mark.parametrize("wrap", [xp.asarray, as_view], ids=["plain", "view"])
@pytest.mark.parametrize("name", CALLS)
def test_matches_numpy(name, wrap):
    compare(*CALLS[name], ulps=100, wrap=wrap)


@pytest.mark.parametrize("name", CORNERS)
def test_corner_matches_numpy(name):
    compare(*CORNERS[name], ulps=100)


def adjoint(x):
    return np.conj(x.mT)


def assert_equal_products(left, right, dtype):
    """Up to the rounding of a stable factorisation in `dtype`."""
    np.testing.assert_allclose(left, right, 0, 50 * left.shape[-1] ** 0.5 * np.finfo(dtype).eps * np.abs(right).max())


def assert_orthonormal(columns):
    products = adjoint(columns) @ columns
    assert_equal_products(products, np.broadcast_to(np.eye(columns.shape[-1]), products.shape), columns.dtype)


@pytest.fixture(
    params=[(SQUARE, xp.asarray), (SQUARE, as_view), (sample((SIDE, SIDE), np.float32), xp.asarray)],
    ids=["complex", "view", "large float32 without x64"],
)
def matrix(request):
    """Values, and the way to make an array of them. Vectors are known only up to a phase, so tests rebuild these."""
    with jax.enable_x64(request.param[0].dtype != np.float32):
        yield request.param


@pytest.mark.parametrize("full", [False, True])
def test_svd_rebuilds_the_matrix(matrix, full):
    values, wrap = matrix[0][..., 1:, :], matrix[1]
    ours, theirs = xp.linalg.svd(wrap(values), full_matrices=full), np.linalg.svd(values, full_matrices=full)
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    assert_close(ours.S, theirs.S, ulps=100)
    u, s, vh = map(np.asarray, ours)
    assert_equal_products(u * s[..., None, :] @ vh[..., : s.shape[-1], :], values, values.dtype)
    assert_orthonormal(u)
    assert_orthonormal(adjoint(vh))


def test_eigh_rebuilds_the_matrix_from_its_lower_triangle(matrix):
    values, wrap = matrix
    hermitian = values + adjoint(values)
    ours = xp.linalg.eigh(wrap(np.tril(hermitian) + np.triu(values, 1)))
    assert_close(ours.eigenvalues, np.linalg.eigvalsh(hermitian), ulps=100)
    w, v = map(np.asarray, ours)
    assert v.dtype == values.dtype
    assert_equal_products(v * w[..., None, :] @ adjoint(v), hermitian, values.dtype)
    assert_orthonormal(v)


def test_eig_gives_a_basis_of_unit_eigenvectors(matrix):
    values, wrap = matrix
    w, v = map(np.asarray, xp.linalg.eig(wrap(values)))
    assert w.dtype == v.dtype == np.result_type(values, np.complex64)
    assert_equal_products(values @ v, v * w[..., None, :], values.dtype)
    assert_equal_products(np.linalg.vector_norm(v, axis=-2), np.ones(w.shape), values.dtype)
    assert_equal_products(np.sort(np.abs(w)), np.sort(np.abs(np.linalg.eigvals(values))), values.dtype)


def test_cholesky_rebuilds_the_matrix(matrix):
    values, wrap = matrix
    positive = values @ adjoint(values) + np.eye(values.shape[-1], dtype=values.dtype)
    lower = np.asarray(xp.linalg.cholesky(wrap(np.tril(positive) + np.triu(values, 1))))
    assert lower.dtype == values.dtype and not np.triu(lower, 1).any()
    assert_equal_products(lower @ adjoint(lower), positive, values.dtype)


@pytest.mark.parametrize("order", ["nuc", 1, -1, 2, -2, np.inf, -np.inf])
def test_matrix_norms(order):
    compare(lambda ns, x: ns.linalg.matrix_norm(x, ord=order), WIDE, ulps=16)


@pytest.mark.parametrize("order", [0, 1, -1, 2.5, np.inf, -np.inf])
def test_vector_norms(order):
    compare(lambda ns, x: ns.linalg.vector_norm(x, axis=1, keepdims=True, ord=order), WIDE, ulps=16)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: xp.linalg.inv(np.stack([np.eye(3), np.ones((3, 3))])), np.linalg.LinAlgError, "Singular"),
        (lambda: xp.linalg.solve(np.ones((3, 3)), np.ones(3)), np.linalg.LinAlgError, "Singular"),
        (lambda: xp.linalg.cholesky(-POSITIVE), xp.linalg.LinAlgError, "positive definite"),
        (lambda: xp.linalg.matrix_rank(WIDE * np.nan), np.linalg.LinAlgError, "NaN"),
        (lambda: xp.linalg.eig(SQUARE * np.nan), np.linalg.LinAlgError, "NaN"),
        (lambda: xp.linalg.cross(WIDE.T, WIDE.T[:2]), ValueError, "broadcast"),
        (lambda: xp.linalg.det(WIDE), np.linalg.LinAlgError, "square"),
        (lambda: xp.linalg.svd(WIDE[0]), np.linalg.LinAlgError, "dimensions"),
        (lambda: xp.linalg.qr(WIDE.astype(np.float16)), TypeError, "float16"),
        (lambda: xp.linalg.solve(SQUARE, WIDE.T), ValueError, "rows"),
        (lambda: xp.linalg.cross(WIDE, WIDE), ValueError, "length 3"),
        (lambda: xp.linalg.matrix_norm(WIDE, ord=3), ValueError, "order"),
        (lambda: xp.fft.fft(WAVES, n=0), ValueError, "one sample"),
        (lambda: xp.fft.fft(WAVES, norm="both"), ValueError, "norm"),
        (lambda: xp.fft.fft(WAVES, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda: xp.fft.rfft(WAVES), TypeError, "real input"),
        (lambda: xp.fft.fftn(WAVES, s=(2,), axes=(0, 1)), ValueError, "each axis"),
    ],
)
def test_bad_input_names_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


@pytest.mark.parametrize("value", [np.inf, complex(1, -np.inf)])
def test_the_svd_of_an_infinity_ends(value):
    x = xp.asarray(np.array([[value, 1, 2, 3], [4, 9, 1, 2], [0, 1, 8, 3], [2, 1, 0, 7]]))
    for function in (xp.linalg.svd, xp.linalg.pinv):
        with pytest.raises(np.linalg.LinAlgError, match="NaN or infinity"):
            function(x)
    assert xp.isnan(jax.jit(xp.linalg.pinv)(x)).all()
    assert xp.isnan(np.linalg.lstsq(x, x[1])[0]).all()


def test_failure_under_a_trace_gives_nan():
    assert np.isnan(jax.jit(xp.linalg.cholesky)(-xp.eye(2))[1, 1].item())


@pytest.mark.parametrize("matrix", [WIDE, WAVES.T], ids=["wide", "tall and complex"])
def test_derivatives_of_the_pseudo_inverse(matrix):
    inverse = jax.jit(lambda x, rtol: xp.linalg.pinv(xp.asarray(x), rtol=rtol).to_jax())
    check_grads(lambda x: inverse(x, 1e-9), (matrix,), order=2)


def test_gradient_through_factorisations():
    def log_determinants(x):
        gram = x @ x.mT
        by_cholesky = 2 * xp.sum(xp.log(xp.linalg.diagonal(xp.linalg.cholesky(gram))))
        return (by_cholesky - xp.sum(xp.log(xp.linalg.eigvalsh(xp.linalg.inv(gram))))).to_jax()

    assert_close(jax.jit(jax.grad(log_determinants))(xp.asarray(WIDE)), 4 * np.linalg.pinv(WIDE).T, ulps=1000)
