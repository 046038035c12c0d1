"""Many small symmetric systems at once. Their number is the last axis, so NumPy's loops are long.

A symmetric matrix is packed as its lower triangle, column after column.
"""

from functools import lru_cache

import numpy as np

from eigenlens.core.machine.pieces import cached_rows


@lru_cache(maxsize=16)
def triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The column and the row of each packed entry."""
    columns, rows = np.triu_indices(size)
    return columns, rows


@lru_cache(maxsize=16)
def diagonal(size: int) -> np.ndarray:
    """Where the diagonal lies in a packed matrix."""
    return np.flatnonzero(np.equal(*triangle(size)))


def outer(vectors: np.ndarray) -> np.ndarray:
    """The packed outer product of each column with itself."""
    columns, rows = triangle(len(vectors))
    return vectors[columns] * vectors[rows]


def unpacked(packed: np.ndarray, size: int) -> np.ndarray:
    """Whole matrices, in the last two axes."""
    matrix, (columns, rows) = np.empty((*packed.shape[1:], size, size)), triangle(size)
    matrix[..., columns, rows] = matrix[..., rows, columns] = packed.T
    return matrix


def turned(packed: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """turn · matrix · turnᵀ for each, in place."""
    size = len(turn)
    places = unpacked(np.arange(len(packed)), size).astype(int)
    for at in range(0, packed.shape[1], step := cached_rows(2 * size * size)):
        piece = packed[:, at : at + step]
        half = (turn @ piece[places].reshape(size, -1)).reshape(size, size, -1)
        for j, start in enumerate(diagonal(size)):
            np.matmul(turn[j:], half[j], out=piece[start : start + size - j])
    return packed


class Cholesky:
    """Of packed matrices that, but for rounding, exceed the diagonal matrix `least`."""

    def __init__(self, packed: np.ndarray, least: np.ndarray) -> None:
        self._size = size = len(least)
        self._lower = lower = np.empty((size, size, packed.shape[1]))  # Column, row, system.
        for j, start in enumerate(diagonal(size)):
            column = packed[start : start + size - j]
            column = column - np.einsum("crn,cn->rn", lower[:j, j:], lower[:j, j])
            lower[j, j] = np.sqrt(np.maximum(column[0], least[j]))
            np.divide(column[1:], lower[j, j], out=lower[j, j + 1 :])

    def solve(self, right: np.ndarray) -> np.ndarray:
        lower, x = self._lower, np.array(right, order="C")
        for j in range(self._size):
            x[j] = (x[j] - np.einsum("cn,cn->n", lower[:j, j], x[:j])) / lower[j, j]
        for j in reversed(range(self._size)):
            x[j] = (x[j] - np.einsum("rn,rn->n", lower[j, j + 1 :], x[j + 1 :])) / lower[j, j]
        return x

    def inverse(self) -> np.ndarray:
        """Packed. Each column follows from those after it, by Takahashi's recurrence."""
        size, lower = self._size, self._lower
        full = np.empty_like(lower)
        for j in reversed(range(size)):
            below, rest = lower[j, j + 1 :] / -lower[j, j], slice(j + 1, size)
            full[j, rest] = full[rest, j] = np.einsum("crn,cn->rn", full[rest, rest], below)
            full[j, j] = lower[j, j] ** -2 + np.einsum("rn,rn->n", full[j, rest], below)
        return full[triangle(size)]
