"""Repeated eigenvalues of a matrix that is not Hermitian.

Rounding splits an eigenvalue that lacks eigenvectors into a ring as wide as the m-th root of the
rounding, and can make independent eigenvectors of a repeated one look parallel. This undoes both.
"""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks.results import squared
from eigenlens.core.solvers.direct import lapack_svd

_MOST_SVD_WORK = 2e10  # Over all of a matrix's eigenvalues, in its order cubed.


def times(matrix: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The product, for which NumPy would make a complex copy of a real matrix."""
    if matrix.dtype == vectors.dtype:
        return matrix @ vectors
    return (matrix @ np.ascontiguousarray(vectors).view(matrix.dtype)).view(vectors.dtype)


def _groups(linked: np.ndarray) -> Iterator[np.ndarray]:
    """The connected sets that have more than one member."""
    left = linked.sum(axis=1) > 1
    while left.any():
        members = linked[left.argmax()]
        while ((wider := linked[members].any(axis=0)) != members).any():
            members = wider
        left &= ~members
        yield np.flatnonzero(members)


def _linked(
    matrix: np.ndarray, values: np.ndarray, vectors: np.ndarray, duals: np.ndarray, noise: float
) -> np.ndarray:
    """Which eigenvalues lie within each other's error, from rounded cells and from LAPACK."""
    stored = np.sqrt(np.einsum("ij,ji->i", squared(duals), squared(matrix) @ squared(vectors)))
    computed = abs(np.einsum("ij,ji->i", duals, times(matrix, vectors) - vectors * values))
    distances = abs(values - values[:, None])
    nearest = np.partition(distances, 1, axis=1)[:, 1]
    # These errors are to first order, and far too large inside a ring, whose own width is right.
    cap = np.maximum(4 * nearest, noise**0.5 * abs(values) + 100 * noise * abs(values).max())
    radii = np.fmin(10 * (noise * stored + computed), cap)
    return distances <= np.maximum.outer(radii, radii)


def _null_within(shifted: np.ndarray, limit: float) -> np.ndarray:
    _, values, right = lapack_svd(shifted)
    return right[values <= limit].conj().T


def merge_repeated(
    matrix: np.ndarray,
    values: np.ndarray,
    vectors: np.ndarray,
    duals: np.ndarray,
    noise: float,
    whole: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Mend `values` and `vectors`, and count each value's copies and independent eigenvectors.

    The matrix is balanced, and was one of integers if `whole`. `duals` is the inverse of
    `vectors`, and `noise` the relative error of the cells.
    """
    order = len(matrix)
    copies, directions = np.ones(order, int), np.ones(order, int)
    groups = list(_groups(_linked(matrix, values, vectors, duals, noise)))
    if not groups:
        return copies, directions
    real, norm = matrix.dtype.kind == "f", np.linalg.norm(matrix)
    limit = 10 * noise * norm
    for members in groups:  # It grows on the way.
        own, count = values[members], len(members)
        centre = own[0] if (own == own[0]).all() else own.mean()
        # The trace of (A − λ)² is well conditioned, so a true ring's squares cancel.
        if abs(((own - centre) ** 2).sum()) > 10 * limit * norm:
            # Parallel eigenvectors make every error look huge, so it may hold smaller groups.
            apart = abs(own - own[:, None])
            parts = _groups(apart <= apart.max() / 100)
            groups += [members[part] for part in parts if len(part) < count]
            continue
        if whole and abs(np.round(centre) - centre) <= limit / 10:
            centre = np.round(centre)  # The rational eigenvalues of integers are integers.
        span = vectors[:, members]
        if real and own.imag.min() <= 0 <= own.imag.max():
            centre, span = centre.real, span.real + span.imag
        span = np.linalg.qr(span).Q
        rest = times(matrix, span) - centre * span
        basis = span if np.linalg.norm(rest) <= limit else span @ _null_within(rest, limit)
        if basis.shape[1] < count and len(groups) * order**3 <= _MOST_SVD_WORK:
            basis = _null_within(matrix - centre * np.eye(order), limit)[:, -count:]
        if found := basis.shape[1]:
            values[members], copies[members], directions[members] = centre, count, found
            vectors[:, members] = basis[:, np.arange(count) % found]
    return copies, directions
