"""Dense algebra on the short side: eigenpairs of a Gram matrix, and orthonormal columns."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.machine import threads
from eigenlens.core.solvers.accuracy import residual_drift
from eigenlens.core.solvers.direct import lapack_svd

_SALT = 0x5EED_E16E  # Data that a user draws with a small seed must not match our start vectors.


class Eigenpairs(NamedTuple):
    """Square roots of the eigenvalues, largest first, and the vectors as columns."""

    values: np.ndarray
    vectors: np.ndarray
    drift: float | np.ndarray  # The method's own error in the squared values.
    residuals: float | np.ndarray


def eigh_drift(gram: np.ndarray, largest: float) -> float:
    return EPSILON * (6 * largest + float(np.linalg.norm(gram)))


def _descending(gram: np.ndarray, squares: np.ndarray, vectors: np.ndarray) -> Eigenpairs:
    drift = eigh_drift(gram, abs(squares[-1]))
    return Eigenpairs(np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1], drift, drift)


def eigenpairs(gram: np.ndarray) -> Eigenpairs:
    return _descending(gram, *np.linalg.eigh(gram))


def leading_eigenpairs(gram: np.ndarray, count: int) -> Eigenpairs:
    from scipy.linalg import eigh

    size = len(gram)
    # SciPy has BLAS threads of its own, which fight NumPy's unless the matrix is large.
    with threads.serial_blas(size < 1000):
        squares, vectors = eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
    # Bisection can come back short when the range cuts a tight cluster.
    return _descending(gram, squares, vectors) if len(squares) == count else eigenpairs(gram)


def leading_in_single(gram: np.ndarray, count: int) -> Eigenpairs:
    """Found in float32, in half the time, and then measured in float64."""
    narrow = gram.astype(working_dtype(gram.dtype, single=True))
    basis = orthonormalise(
        leading_eigenpairs(narrow, count + 1).vectors[:, : count + 1].astype(gram.dtype)
    )
    product = gram @ basis
    inner = eigenpairs(basis.conj().T @ product)
    values, vectors = inner.values, basis @ inner.vectors
    rounding = eigh_drift(gram, values[0] ** 2)
    residuals = np.linalg.norm(product @ inner.vectors - vectors * values**2, axis=0) + rounding
    drift = residual_drift(values, residuals, values[-1] ** 2 + residuals[-1]) + rounding
    return Eigenpairs(values[:-1], vectors[:, :-1], drift[:-1], residuals[:-1])


def diagonal_eigenpairs(gram: np.ndarray) -> Eigenpairs:
    """The diagonal itself, with what the rest of a nearly diagonal matrix can do to it."""
    order = np.argsort(-gram.diagonal().real, kind="stable")
    squares = gram.diagonal().real[order]
    values, coupling = np.sqrt(squares), np.abs(gram[np.ix_(order, order)])
    np.fill_diagonal(coupling, 0)
    # A coupling to a larger value is mostly taken up by the other side's vectors.
    felt = coupling * (values / np.maximum(np.maximum.outer(values, values), 1e-300))
    vectors = np.eye(len(gram), dtype=gram.dtype)[:, order]
    return Eigenpairs(
        values, vectors, mixing_drift(squares, coupling), np.linalg.norm(felt, axis=0)
    )


def mixing_drift(squares: np.ndarray, coupling: np.ndarray) -> np.ndarray:
    """How far off-diagonal magnitudes move eigenvalues: by their square over the gap, or whole."""
    gaps = np.maximum(np.abs(squares - squares[:, None]), coupling + 1e-300)
    return 2 * (coupling * coupling / gaps).sum(axis=0)


def is_graded(norms: np.ndarray, count: int) -> bool:
    """Whether the `count` largest columns differ so much that `eigh` would lose the small ones."""
    ordered = np.sort(norms)
    return bool(ordered[-1] > 100 * ordered[-count])


def graded_eigenpairs(gram: np.ndarray, norms: np.ndarray) -> Eigenpairs:
    """By the SVD of a square root, so that an error is relative to the columns that it touches."""
    order = np.argsort(-norms, kind="stable")
    sizes = norms[order]
    safe = np.where(sizes > 0, sizes, 1.0)
    balanced = gram[np.ix_(order, order)] / safe / safe[:, None] + np.diag(sizes == 0)
    try:
        root = np.linalg.cholesky(balanced).conj().T
    except np.linalg.LinAlgError:
        pairs = eigenpairs(balanced)
        root = (pairs.vectors * pairs.values).conj().T
    _, values, right = lapack_svd(root * sizes)
    return Eigenpairs(values, right.conj().T[np.argsort(order)], 0.0, 0.0)


def straightening(defect: np.ndarray, first: int = 0) -> np.ndarray:
    """For columns whose Gram matrix is I + defect, the upper triangle that makes them orthonormal.

    Only its columns from `first` on are returned.
    """
    size = len(defect)
    if np.linalg.norm(defect) > 1e-8:
        identity = np.eye(size)
        root = np.linalg.cholesky(identity + defect).conj().T
        if size < 300:  # Not worth importing SciPy for.
            return np.linalg.inv(root)[:, first:]
        from scipy.linalg import solve_triangular

        with threads.serial_blas():
            return solve_triangular(root, identity[:, first:], check_finite=False)
    # To first order; the terms left out are below rounding.
    triangle, columns = -np.triu(defect[:, first:], -first), np.arange(size - first)
    triangle[first + columns, columns] = 1 - defect.diagonal()[first:].real / 2
    return triangle


def orthonormalise(columns: np.ndarray) -> np.ndarray:
    """Nearly orthonormal columns made so. Each moves only against those before it."""
    return columns @ straightening(columns.conj().T @ columns - np.eye(columns.shape[1]))


def random_columns(seed: list[int], shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """The same for the same seed, so that results never vary between runs."""
    uniform = np.random.default_rng([_SALT, *seed]).random(shape)
    uniform -= 0.5
    return uniform.astype(dtype, copy=False)
