"""A factor model of real rows, and the distribution of their missing values given the rest."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from eigenlens.core.blocks.missing import alike_in_gaps
from eigenlens.core.machine.pieces import cached_rows
from eigenlens.errors import InputError
from eigenlens.statistics.missing import packed_cholesky as symmetric
from eigenlens.statistics.missing.bounds import Bounds

# Of a column's variance. It keeps the prior above the rounding of the systems that are solved.
LEAST_NOISE = 1e-12
EXACT_NOISE = 1e-6  # A model without noise still imputes with a trace of it.
_MOST_STACKED = 24  # Past this rank, a system for each row's few missing values is the quicker.


def piece_rows(width: int, rank: int) -> int:
    """A row has its cells, or a matrix of the rank's size."""
    return cached_rows(max(width, rank * rank))


def as_real(cells: np.ndarray) -> np.ndarray:
    """Complex cells as two real columns each. If either part is missing, both are."""
    if cells.dtype.kind != "c":
        return cells
    cells = np.where(np.isnan(cells), complex(np.nan, np.nan), cells)
    return np.ascontiguousarray(cells, complex).view(float)


@dataclass(frozen=True, eq=False, repr=False)
class Factors:
    """A row is mean + spread·(z·loadings + e): z standard normal, e of variance `noise`.

    A constant or empty column has a spread of 0.
    """

    mean: np.ndarray
    spread: np.ndarray
    loadings: np.ndarray  # Rank x columns.
    noise: np.ndarray
    bounds: Bounds | None = None  # Of imputed values.

    def bounded_as(self, rows: np.ndarray) -> Self:
        """Keeping imputed values on the scales of these rows' columns."""
        return replace(self, bounds=Bounds.of(rows, self.noise_deviations))

    def shifted(self, origin: np.ndarray) -> Self:
        """The same model, of rows less `origin`."""
        origin = as_real(origin)
        bounds = self.bounds and self.bounds.shifted(origin)
        return replace(self, mean=self.mean - origin, bounds=bounds)

    @property
    def noise_deviations(self) -> np.ndarray:
        """In the columns' units. They are 0 where the model is exact."""
        return np.sqrt(self.noise) * self.spread * (self.noise > EXACT_NOISE)

    @property
    def rank(self) -> int:
        return len(self.loadings)

    def expected(self, rows: np.ndarray, gaps: np.ndarray | None = None) -> np.ndarray:
        """The model's value of every cell, from the cells of its row that are not NaN or `gaps`."""
        gaps = np.isnan(rows) if gaps is None else gaps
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
        """A copy of the rows in double precision, with their conditional means for NaN."""
        if len(self.mean) != rows.shape[1] * (2 if rows.dtype.kind == "c" else 1):
            raise InputError("to impute, the model and the rows must both be real or both complex")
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
            if self.bounds or limits:
                columns = places % len(self.mean)
                if self.bounds:
                    guesses = self.bounds.applied(guesses, columns)
                if limits:
                    guesses = guesses.clip(*(limit.take(columns) for limit in limits))
            piece.put(places, guesses)
        return out

    def drawn(self, rows: np.ndarray) -> np.ndarray:
        """A copy of real rows with a draw from its conditional distribution for each NaN."""
        random = np.random.default_rng(0)
        chance = random.standard_normal(rows.shape) * np.sqrt(self.noise)
        chance += random.standard_normal((len(rows), self.rank)) @ self.loadings
        chance *= self.spread
        expected = self.expected(rows - chance)
        return np.where(np.isnan(rows), expected + chance, rows)

    def covariance_roots(self, missing: np.ndarray) -> np.ndarray:
        """For each row, R with RᵀR + the noise = the covariance of its `missing` values."""
        precisions = symmetric.unpacked(self._outer @ (~missing).T.astype(float), self.rank)
        rounding = 1e-14 * np.trace(precisions, axis1=1, axis2=2)[:, None, None]
        roots = np.linalg.inv(np.linalg.cholesky(precisions + (1 + rounding) * np.eye(self.rank)))
        roots = roots @ self.loadings
        # Even without noise, a row may have too few values to determine the others.
        is_uncertain = missing & (np.vecdot(roots.mT, roots.mT) + self.noise > EXACT_NOISE)
        return roots * (self.spread * is_uncertain)[:, None, :]

    def log_volumes(self, missing: np.ndarray) -> np.ndarray:
        """For each row, half the log-determinant of the covariance of its `missing` values."""
        volumes = missing @ (np.log(self.noise) / 2 + np.log(self.spread))
        for rows, columns in alike_in_gaps(missing, max(self.rank, 1)):
            volumes[rows] -= np.linalg.slogdet(_remaining(self._balanced[0][columns]))[1] / 2
        return volumes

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


def _remaining(lost: np.ndarray) -> np.ndarray:
    """I - lostᵀ·lost for each row, or I - lost·lostᵀ if that is smaller."""
    _, count, rank = lost.shape
    identity = np.eye(min(count, rank)) * (1 + 1e-14)  # Rounding must not make it singular.
    return identity - (lost @ lost.mT if count < rank else lost.mT @ lost)


def _downdated(scores: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """(I - lostᵀ·lost)⁻¹·scores for each row, by Woodbury's identity where that is quicker."""
    if lost.shape[1] < lost.shape[2]:
        return scores + lost.mT @ np.linalg.solve(_remaining(lost), lost @ scores)
    return np.linalg.solve(_remaining(lost), scores)
