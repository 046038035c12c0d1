"""Dense algebra on the short side: eigenpairs of a Gram matrix, and orthonormal columns."""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.blocks.results import EPSILON
from eigenlens.machine import threads
from eigenlens.solvers.direct import lapack_svd


_SALT = 0x5EED_E16E  # Data that a user draws with a small seed must not match our start vectors.


class Eigenpairs(NamedTuple):
    """Square roots of the eigenvalues, largest first, and the vectors as columns."""

    values: np.ndarray
    vectors: np.ndarray
    drift: float | np.ndarray  # The method's own error in the squared values.
    residuals: float | np.ndarray


def eigh_drift(size: int, largest: float) -> float:
    return EPSILON * (8 + math.sqrt(size)) * largest


def _descending(squares: np.ndarray, vectors: np.ndarray) -> Eigenpairs:
    drift = eigh_drift(len(vectors), abs(squares[-1]))
    return Eigenpairs(np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1], drift, drift)


def eigenpairs(gram: np.ndarray) -> Eigenpairs:
    return _descending(*np.linalg.eigh(gram))


def leading_eigenpairs(gram: np.ndarray, count: int) -> Eigenpairs:
    from scipy.linalg import eigh

    size = len(gram)
    # SciPy has BLAS threads of its own, which fight NumPy's unless the matrix is large.
    with threads.serial_blas(size < 1000):
        squares, vectors = eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
    # Bisection can come back short when the range cuts a tight cluster.
    return _descending(squares, vectors) if len(squares) == count else eigenpairs(gram)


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
        return np.linalg.inv(np.linalg.cholesky(np.eye(size) + defect).conj().T)[:, first:]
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
