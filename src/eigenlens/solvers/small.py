"""Dense algebra on the short side: eigenpairs of a Gram matrix, and orthonormal columns."""

import math
from typing import NamedTuple

import numpy as np

from eigenlens.blocks.results import EPSILON
from eigenlens.solvers.direct import lapack_svd


_SALT = 0x5EED_E16E  # Data that a user draws with a small seed must not match our start vectors.


class Eigenpairs(NamedTuple):
    """Square roots of the eigenvalues, largest first, and the vectors as columns."""

    values: np.ndarray
    vectors: np.ndarray
    drift: float  # The method's own error in the squared values and in the residuals.


def eigh_drift(size: int, largest: float) -> float:
    return EPSILON * (8 + math.sqrt(size)) * largest


def eigenpairs(gram: np.ndarray) -> Eigenpairs:
    squares, vectors = np.linalg.eigh(gram)
    values = np.sqrt(np.maximum(squares[::-1], 0))
    return Eigenpairs(values, vectors[:, ::-1], eigh_drift(len(gram), abs(squares[-1])))


def leading_eigenpairs(gram: np.ndarray, count: int) -> Eigenpairs:
    from scipy.linalg import eigh

    size = len(gram)
    squares, vectors = eigh(gram, subset_by_index=(size - count, size - 1), check_finite=False)
    if len(squares) < count:  # Bisection can come back short when the range cuts a tight cluster.
        return eigenpairs(gram)
    values = np.sqrt(np.maximum(squares[::-1], 0))
    return Eigenpairs(values, vectors[:, ::-1], eigh_drift(size, abs(squares[-1])))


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
    return Eigenpairs(values, right.conj().T[np.argsort(order)], 0.0)


def inverse_root(gram: np.ndarray) -> np.ndarray:
    """The upper triangular T for which columns with this Gram matrix, times T, are orthonormal."""
    identity = np.eye(len(gram))
    defect = gram - identity
    if np.linalg.norm(defect) < 1e-8:  # The terms left out are below rounding.
        return identity - np.triu(defect) + np.diag(defect.diagonal() / 2)
    return np.linalg.inv(np.linalg.cholesky(gram).conj().T)


def orthonormalise(columns: np.ndarray) -> np.ndarray:
    """Nearly orthonormal columns made so. Each moves only against those before it."""
    return columns @ inverse_root(columns.conj().T @ columns)


def random_columns(seed: list[int], shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """The same for the same seed, so that results never vary between runs."""
    uniform = np.random.default_rng([_SALT, *seed]).random(shape)
    uniform -= 0.5
    return uniform.astype(dtype, copy=False)
