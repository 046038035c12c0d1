"""The observed cells of a matrix, standardised."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eigenlens.machine.pieces import in_pieces


class Cells(NamedTuple):
    """Standardised rows, with 0 in their gaps."""

    values: np.ndarray
    seen: np.ndarray
    weights: np.ndarray
    units: np.ndarray  # The logarithm of each column's variance, before it was standardised.

    def take(self, rows: slice | np.ndarray) -> "Cells":
        return Cells(self.values[rows], self.seen[rows], self.weights[rows], self.units)


def standardised(
    rows: np.ndarray, weights: np.ndarray | None
) -> tuple[Cells, np.ndarray, np.ndarray]:
    """The rows and columns that have something to tell, and every column's mean and spread."""
    seen, width = rows == rows, rows.shape[1]
    own = np.ones(len(rows)) if weights is None else weights
    if not (useful := seen.any(axis=1) & (own > 0)).all():
        rows, seen, own = rows[useful], seen[useful], own[useful]
    if not len(rows):
        rows, seen, own = np.zeros((1, width)), np.ones((1, width), bool), np.ones(1)
    # Less one of its own cells, a constant column is exactly zero.
    origin = rows[0].astype(float)
    (late,) = np.nonzero(~seen[0])
    origin[late] = np.nan_to_num(rows[seen[:, late].argmax(axis=0), late])
    values = np.empty(rows.shape)

    def each(function: Callable[[slice], object]) -> np.ndarray:
        return np.array(in_pieces(function, values))

    def shift(span: slice) -> tuple[np.ndarray, ...]:
        piece = np.subtract(rows[span], origin, out=values[span])
        piece.put(np.flatnonzero(~seen[span]), 0)
        peaks = np.maximum(piece.max(axis=0), -piece.min(axis=0))
        return peaks, own[span] @ seen[span], own[span] @ piece

    peaks, counts, sums = each(shift).swapaxes(0, 1)
    peaks, counts = peaks.max(axis=0), np.maximum(counts.sum(axis=0), 1e-300)
    centre, varies = sums.sum(axis=0) / counts, peaks > 0

    def squares(span: slice) -> np.ndarray:
        piece = values[span]
        piece -= centre
        piece *= seen[span]
        piece /= np.where(varies, peaks, 1)  # Squares must neither overflow nor vanish.
        return np.einsum("i,ij,ij->j", own[span], piece, piece)

    deviations = np.sqrt(each(squares).sum(axis=0) / counts)
    factors = 1 / np.where(varies, deviations, 1)
    in_pieces(lambda span: np.multiply(values[span], factors, out=values[span]), values)
    if not varies.all():
        values, seen = values.compress(varies, axis=1), seen.compress(varies, axis=1)
    spread = peaks * deviations
    return Cells(values, seen, own, 2 * np.log(spread[varies])), origin + centre, spread
