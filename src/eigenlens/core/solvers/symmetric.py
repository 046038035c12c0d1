"""Eigenpairs of a Hermitian matrix that is held whole."""

from typing import NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks import dense
from eigenlens.core.blocks.results import EPSILON, squared
from eigenlens.core.solvers.direct import lapack_svd

# Beside the largest column. A smaller one is far under float64's limit, and its products underflow.
NEGLIGIBLE = 1e-50


class Eigenpairs(NamedTuple):
    """Of a Gram matrix: square roots of the eigenvalues, largest first, and vectors as columns."""

    values: np.ndarray
    vectors: np.ndarray
    errors: float | np.ndarray  # The method's own, in the squared values.
    residuals: float | np.ndarray


def leading_pairs(matrix: np.ndarray, count: int, compiled: bool) -> tuple[np.ndarray, np.ndarray]:
    """At least the `count` largest eigenvalues, in falling order, and their vectors as columns."""
    if compiled and matrix.dtype == np.float64 and len(matrix) > 1:
        from eigenlens.core.kernels.symmetric import leading_eigenpairs

        by_rows = matrix if matrix.strides[1] == matrix.itemsize else np.ascontiguousarray(matrix.T)
        if found := leading_eigenpairs(by_rows, min(count, len(matrix))):
            return found[0], found[1].T
    progress.report("finding eigenpairs" * (len(matrix) > 1000), None)
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def backward_error(gram: np.ndarray, largest: float) -> float:
    """Of a stable eigensolver. The root bounds the Frobenius norm of a Gram matrix."""
    return EPSILON * (6 * largest + (largest * abs(gram.trace().real)) ** 0.5)


def eigenpairs(gram: np.ndarray, compiled: bool, count: int | None = None) -> Eigenpairs:
    """At least the leading `count`, or all."""
    squares, vectors = leading_pairs(gram, count or len(gram), compiled)
    error = backward_error(gram, abs(squares.item(0)))
    return Eigenpairs(np.sqrt(np.maximum(squares, 0)), vectors, error, error)


def with_residuals(gram: np.ndarray, pairs: Eigenpairs, first: int, compiled: bool) -> Eigenpairs:
    """With measured errors from pair `first` on. They are mostly far under the backward error."""
    vectors, squares = pairs.vectors[:, first:], pairs.values**2
    errors, residuals = (np.zeros(len(squares)) + each for each in (pairs.errors, pairs.residuals))
    defects = dense.product(gram, vectors, compiled) - vectors * squares[first:]
    residuals[first:] = norms = np.minimum(residuals[first:], np.sqrt(squared(defects).sum(axis=0)))
    # By the Kato-Temple bound on the Rayleigh quotient. The last value's lower gap may be unknown.
    gaps = -np.diff(
        squares, prepend=np.inf, append=-np.inf if len(squares) == len(gram) else squares[-1]
    )
    gaps = np.maximum(np.minimum(gaps[:-1], gaps[1:])[first:] - 2 * errors.max(), 1e-300)
    quotients = np.abs(np.einsum("ij,ij->j", vectors.conj(), defects))
    errors[first:] = np.minimum(
        errors[first:], quotients + norms * norms / np.maximum(gaps, norms + 1e-300)
    )
    return pairs._replace(errors=errors, residuals=residuals)


def diagonal_eigenpairs(gram: np.ndarray) -> Eigenpairs:
    """The diagonal itself, with what the rest of a nearly diagonal matrix can do to it."""
    squares, coupling = gram.diagonal().real, squared(gram)
    order, values = np.argsort(-squares, kind="stable"), np.sqrt(squares)
    np.fill_diagonal(coupling, 0)
    errors = coupling_error(squares, np.sqrt(coupling))
    # A coupling to a larger value is mostly taken up by the other side's vectors.
    coupling /= np.maximum(squares[:, None], squares + 1e-300)
    vectors = np.zeros(gram.shape, gram.dtype)
    vectors[order, np.arange(len(order))] = 1
    residuals = values * np.sqrt(coupling.sum(axis=0))
    return Eigenpairs(values[order], vectors, errors[order], residuals[order])


def coupling_error(squares: np.ndarray, coupling: np.ndarray) -> np.ndarray:
    """How far off-diagonal magnitudes move eigenvalues: by their square over the gap, or whole."""
    gaps = squares - squares[:, None]
    np.maximum(np.abs(gaps, out=gaps), coupling, out=gaps)
    gaps += 1e-300
    return 2 * np.einsum("ij,ij->j", coupling, np.divide(coupling, gaps, out=gaps))


def is_graded(norms: np.ndarray, count: int) -> bool:
    """Whether the `count` largest columns differ so much that `eigh` would lose the small ones."""
    ordered = np.sort(norms)
    return bool(ordered[-1] > 100 * ordered[-count])


def graded_eigenpairs(gram: np.ndarray, norms: np.ndarray) -> Eigenpairs:
    """By the SVD of a square root, so that an error is relative to the columns that it touches."""
    order = np.argsort(-norms, kind="stable")
    sizes = norms[order] * (norms[order] > NEGLIGIBLE * norms.max())
    safe = np.where(sizes > 0, sizes, np.inf)
    balanced = gram[np.ix_(order, order)] / safe / safe[:, None] + np.diag(sizes == 0)
    try:
        root = np.linalg.cholesky(balanced).conj().T
    except np.linalg.LinAlgError:
        pairs = eigenpairs(balanced, False)
        root = (pairs.vectors * pairs.values).conj().T
    _, values, right = lapack_svd(root * sizes)
    return Eigenpairs(values, right.conj().T[np.argsort(order)], 0.0, 0.0)
