"""True singular values in double precision, without eigenlens, and how answers compare."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds

from benchmarks.datasets import Matrix, row_blocks

ACCURATE = 1e-3
MOST_ENTRIES_TO_DENSIFY = 50_000_000
# A Gram matrix gives s_i to about 1e-16·(s_1/s_i)², which must stay well inside the promise.
LARGEST_GRAM_CONDITION = 300


def divisors(deviations: np.ndarray) -> np.ndarray:
    """A constant column is left as it is."""
    return np.where(deviations > 0, deviations, 1)


def true_singular_values(matrix: Matrix, k: int, centre: bool, scale: bool = False) -> np.ndarray:
    """The k largest singular values of the matrix, centred and scaled if asked."""
    if sparse.issparse(matrix) and np.prod(matrix.shape) > MOST_ENTRIES_TO_DENSIFY and not scale:
        double = matrix.astype(np.float64)
        operator = centred_operator(double) if centre else double
        return np.sort(svds(operator, k, tol=0, rng=0, return_singular_vectors=False))[::-1]
    dense = matrix.toarray() if sparse.issparse(matrix) else matrix
    dense = dense.astype(np.result_type(dense.dtype, np.float64))
    if centre:
        for _ in range(2):  # The second round removes the rounding error of the first mean.
            dense -= dense.mean(axis=0)
    if scale:
        dense /= divisors(dense.std(axis=0, ddof=1))
    tall = dense if dense.shape[0] >= dense.shape[1] else dense.T
    gram = sum(tall[block].conj().T @ tall[block] for block in row_blocks(*tall.shape))
    squares = np.linalg.eigvalsh(gram)[::-1][:k]
    if squares[-1] * LARGEST_GRAM_CONDITION**2 > squares[0]:
        return np.sqrt(squares)
    return np.linalg.svd(tall, compute_uv=False)[:k]


def centred_operator(matrix: Matrix) -> LinearOperator:
    """The matrix less its column means, without forming it."""
    mean = np.asarray(matrix.mean(axis=0)).ravel()
    transposed = matrix.T

    def forward(vectors: np.ndarray) -> np.ndarray:
        return matrix @ vectors - mean @ vectors

    def backward(vectors: np.ndarray) -> np.ndarray:
        conjugates = vectors.conj()
        return (transposed @ conjugates - np.multiply.outer(mean, conjugates.sum(axis=0))).conj()

    return LinearOperator(
        matrix.shape, forward, backward, matmat=forward, rmatmat=backward, dtype=matrix.dtype
    )


def variance_error(values: np.ndarray, truth: np.ndarray) -> float:
    """The worst relative error of the variances; infinite if any is missing or not a number."""
    if len(values) < len(truth) or not np.isfinite(values[: len(truth)]).all():
        return float("inf")
    return float(np.abs((values[: len(truth)] / truth) ** 2 - 1).max())


def keeps_promise(values: np.ndarray, truth: np.ndarray, dtype: str, longer_side: int) -> bool:
    """Whether every singular value is as close to the truth as eigenlens promises."""
    relative = 1e-5 if dtype in ("float16", "float32", "complex64") else 1e-10
    floor = max(1e-14, 4e-16 * np.sqrt(longer_side) * np.log(longer_side)) * truth[0]
    return len(values) == len(truth) and bool(
        (abs(values - truth) <= relative * truth + floor).all()
    )
