"""The observed cells of a matrix, standardised."""

from typing import NamedTuple

import numpy as np

from eigenlens.core.machine.pieces import in_pieces


class Cells(NamedTuple):
    """Standardised rows, with 0 in their gaps."""

    values: np.ndarray
    seen: np.ndarray
    weights: np.ndarray
    units: np.ndarray  # The logarithm of each column's variance, before it was standardised.

    def take(self, rows: slice | np.ndarray) -> Cells:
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
    gaps: dict[int, np.ndarray] = {}

    def shift(span: slice) -> tuple[np.ndarray, ...]:
        piece = np.subtract(rows[span], origin, out=values[span])
        gaps[span.start] = np.flatnonzero(~seen[span])
        piece.put(gaps[span.start], 0)
        with np.errstate(over="ignore"):
            squares = own[span] @ (piece * piece)
        return own[span] @ seen[span], own[span] @ piece, squares

    with np.errstate(over="ignore"):
        counts, sums, squares = np.sum(in_pieces(shift, values), axis=0)
    counts, unit = np.maximum(counts, 1e-300), np.ones(width)
    centre = sums / counts
    # Where squares overflow or vanish, take them again in a unit of the column's own.
    if (extreme := ~((squares > 1e-200) & (squares < 1e200))).any():
        cells = values[:, extreme]
        unit[extreme] = np.abs(cells).max(axis=0)
        unit[unit < 1e-285] = 0  # Its noise would have no reciprocal, so it counts as constant.
        squares[extreme] = own @ (cells / np.where(unit > 0, unit, 1)[extreme]) ** 2
    varies, squares = unit > 0, squares / counts
    variances = squares - (centre / np.where(varies, unit, 1)) ** 2
    spread = unit * np.sqrt(np.maximum(variances, 1e-14 * squares))
    divisors = np.where(varies, spread, 1)

    def scale(span: slice) -> None:
        values[span] -= centre
        values[span] /= divisors
        values[span].put(gaps[span.start], 0)

    in_pieces(scale, values)
    if not varies.all():
        values, seen = values.compress(varies, axis=1), seen.compress(varies, axis=1)
    return Cells(values, seen, own, 2 * np.log(spread[varies])), origin + centre, spread
