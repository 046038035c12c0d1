"""A factor model of real rows, and the expected value of their gaps given their other cells."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks.missing import alike_in_gaps
from eigenlens.core.machine.pieces import cached_rows
from eigenlens.errors import InputError
from eigenlens.statistics.missing import packed_cholesky as symmetric

# Of a column's variance. It keeps the prior above the rounding of the systems that are solved.
LEAST_NOISE = 1e-12
EXACT_NOISE = 1e-6  # A model without noise still fills gaps with a trace of it.
_NOISE_REACH = 4  # Standard deviations.
_MOST_STACKED = 24  # Past this rank, a system for each row's few gaps is the quicker.


def piece_rows(width: int, rank: int) -> int:
    """A row has its cells, or a matrix of the rank's size."""
    return cached_rows(max(width, rank * rank))


def as_real(cells: np.ndarray) -> np.ndarray:
    """Complex cells as two real columns each. A gap in either part is a gap in both."""
    if cells.dtype.kind != "c":
        return cells
    cells = np.where(np.isnan(cells), complex(np.nan, np.nan), cells)
    return np.ascontiguousarray(cells, complex).view(float)


@dataclass(frozen=True, eq=False, repr=False)
class Factors:
    """A row is mean + spread·(z·loadings + e): z standard normal, e of variance `noise`.

    A constant or empty column has a spread of 0. A `nonnegative` one is filled with 0 where the
    expected value is negative by no more than its noise explains.
    """

    mean: np.ndarray
    spread: np.ndarray
    loadings: np.ndarray  # Rank x columns.
    noise: np.ndarray
    nonnegative: np.ndarray | None = None

    def with_signs_of(self, rows: np.ndarray) -> "Factors":
        """Knowing which columns, like counts and concentrations, have no negative value."""
        found = ~(rows < 0).any(axis=0) & (self.noise > EXACT_NOISE)
        return replace(self, nonnegative=found) if found.any() else self

    @property
    def rank(self) -> int:
        return len(self.loadings)

    def expected(self, rows: np.ndarray) -> np.ndarray:
        """The model's value of every cell, from the cells of its row that are not NaN."""
        gaps = np.isnan(rows)
        return self._expected(rows, gaps, np.flatnonzero(gaps))

    def _expected(self, rows: np.ndarray, gaps: np.ndarray, places: np.ndarray) -> np.ndarray:
        cells = rows - self.mean
        cells *= self._whitening
        cells.put(places, 0)
        scores = self._scores(cells, gaps)
        np.matmul(scores, self.loadings * self.spread, out=cells)
        cells += self.mean
        return cells

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the rows in double precision, with their expected values for NaN."""
        if len(self.mean) != rows.shape[1] * (2 if rows.dtype.kind == "c" else 1):
            raise InputError(
                "to fill gaps, the model and the rows must both be real or both complex"
            )
        if rows.dtype.kind == "c":
            return self.filled(as_real(rows)).view(complex)
        return self.fill(np.array(rows, float, order="C"))

    def fill(self, out: np.ndarray, limits: tuple[np.ndarray, ...] = ()) -> np.ndarray:
        """The same in place, for contiguous rows of float64. `limits` are each column's."""
        step = piece_rows(len(self.mean), self.rank)
        for start in range(0, len(out), step):
            piece = out[start : start + step]
            gaps = np.isnan(piece)
            places = np.flatnonzero(gaps)  # Quicker than a mask, whose branches are unpredictable.
            guesses = self._expected(piece, gaps, places).take(places)
            if self.nonnegative is not None:
                lowest = self._lowest_zero.take(places % len(self.mean))
                guesses[(guesses < 0) & (guesses > lowest)] = 0
            if limits:
                columns = places % len(self.mean)
                guesses = guesses.clip(*(limit.take(columns) for limit in limits))
            piece.put(places, guesses)
        return out

    @cached_property
    def _lowest_zero(self) -> np.ndarray:
        return -_NOISE_REACH * self.noise**0.5 * self.spread * self.nonnegative

    @cached_property
    def _whitening(self) -> np.ndarray:
        """What gives each column's noise unit variance."""
        return self.noise**-0.5 / np.where(self.spread > 0, self.spread, np.inf)

    @cached_property
    def _white(self) -> np.ndarray:
        return self.loadings * self.noise**-0.5

    @cached_property
    def _outer(self) -> np.ndarray:
        return symmetric.outer(self._white)

    @cached_property
    def _balanced(self) -> tuple[np.ndarray, np.ndarray]:
        """The loadings, as rows, in the basis that gives a complete row's z unit precision."""
        stacked = np.linalg.qr(np.vstack([self._white.T, np.eye(self.rank)]))[0]
        return stacked[: -self.rank], stacked[-self.rank :].T

    def _scores(self, cells: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        if self.rank <= _MOST_STACKED:
            precisions = self._outer @ (~gaps).astype(float).T
            precisions[symmetric.diagonal(self.rank)] += 1
            return symmetric.Cholesky(precisions, np.ones(self.rank)).solve(self._white @ cells.T).T
        basis, back = self._balanced
        scores = cells @ basis
        for rows, columns in alike_in_gaps(gaps, self.rank):
            scores[rows] = _downdated(scores[rows, :, None], basis[columns])[..., 0]
        return scores @ back


def _downdated(scores: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """(I - lostᵀ·lost)⁻¹·scores for each row, by the smaller of the two systems that give it."""
    _, count, rank = lost.shape
    identity = np.eye(min(count, rank)) * (1 + 1e-14)  # Rounding must not make it singular.
    if count < rank:
        return scores + lost.mT @ np.linalg.solve(identity - lost @ lost.mT, lost @ scores)
    return np.linalg.solve(identity - lost.mT @ lost, scores)
