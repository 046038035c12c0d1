"""Quadratic indices of how unusual a row is, and the columns to blame for them.

An index whitens a row, and is the squared length of the result. A column's contribution is
reconstruction-based (Alcala and Qin 2009): how far the index falls if that cell alone is corrected.
A fault smears over the residuals of other columns, but its own column's contribution is largest.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.missing import alike_in_gaps
from eigenlens.statistics.diagnostics.distances import Subspace, lengths
from eigenlens.statistics.diagnostics.products import times

MOST_SUSPECTS = 3


class Projection(NamedTuple):
    """Standardised rows, and their two parts."""

    cells: np.ndarray  # With an estimate for each missing value.
    missing: np.ndarray | None
    scores: np.ndarray  # Of unit variance.
    residuals: np.ndarray  # 0 for a missing value.


class Index(ABC):
    """A squared length, after a linear map of the standardised row."""

    @property
    @abstractmethod
    def rank(self) -> int:
        """Its degrees of freedom: the directions in which normal rows vary."""

    @abstractmethod
    def whitened(self, rows: Projection) -> np.ndarray: ...

    @abstractmethod
    def gradient(self, white: np.ndarray) -> np.ndarray:
        """Whitened rows times the transposed map.

        For the Mahalanobis distance, each entry is a multiple of what a regression on the other
        columns leaves of that cell.
        """

    @abstractmethod
    def _images(self, columns: np.ndarray) -> np.ndarray:
        """Rows of the map."""

    @abstractmethod
    def _curvature(self) -> np.ndarray:
        """The squared length of each row of the map."""

    @cached_property
    def steps(self) -> np.ndarray:
        """What gives each entry of the gradient unit variance, or 0 for a constant column."""
        curvature = self._curvature()
        return np.where(curvature > 0, curvature, np.inf) ** -0.5

    def falls(self, gradient: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        """The contributions, as rows x columns. A missing value has none."""
        falls = gradient * self.steps
        if missing is not None:
            np.putmask(falls, missing, 0)
        return np.square(falls, out=falls)

    def suspects(self, white: np.ndarray, first: np.ndarray, limit: float) -> np.ndarray:
        """Correct the `first` suspect of each row, and more while it stays past the limit.

        Each row of the result has `MOST_SUSPECTS` columns' positions, filled up with -1.
        """
        found, rows = np.full((len(white), MOST_SUSPECTS), -1), np.arange(len(white))
        found[:, 0] = first
        corrected: list[np.ndarray] = []
        for step in range(1, MOST_SUSPECTS):
            image = self._images(found[rows, step - 1])
            for earlier in corrected:  # Gram-Schmidt, so that the cells are corrected together.
                image -= earlier * np.vecdot(earlier, image)[:, None]
            image /= np.maximum(lengths(image), 1e-300)[:, None]
            white = white - image * np.vecdot(image, white)[:, None]
            if not (past := np.vecdot(white, white) > limit).any():
                break
            rows, white = rows[past], white[past]
            corrected = [each[past] for each in (*corrected, image)]
            found[rows, step] = self.falls(self.gradient(white)).argmax(axis=1)
        return found


def shares(contributions: np.ndarray) -> np.ndarray:
    """Scaled in place, so that each row sums to 1 or is all 0."""
    contributions /= np.maximum(np.einsum("ij->i", contributions), 1e-200)[:, None]
    return contributions


@dataclass(frozen=True, eq=False)
class CombinedIndex(Index):
    """T² plus the weighted squares of the residuals.

    With one weight, √(T² limit / Q limit), it is the combined index of Yue and Qin (2001).
    """

    space: Subspace
    weights: np.ndarray | float

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.steps))

    def whitened(self, rows: Projection) -> np.ndarray:
        return np.concatenate([rows.scores, rows.residuals * self.weights], axis=1)

    @cached_property
    def _inside(self) -> np.ndarray:
        return self.space.basis / self.space.deviations[:, None]

    def gradient(self, white: np.ndarray) -> np.ndarray:
        rank = len(self._inside)
        residuals = white[:, rank:] * self.weights
        if np.ndim(self.weights):  # Unequal weights turn a residual towards the components.
            residuals = self.space.split(residuals)[1]
        return white[:, :rank] @ self._inside + residuals

    def _images(self, columns: np.ndarray) -> np.ndarray:
        steps = np.equal.outer(columns, np.arange(self._inside.shape[1])).astype(float)
        return self.whitened(Projection(steps, None, *self.space.split(steps)))

    def _curvature(self) -> np.ndarray:
        basis, weighted = self.space.basis, self.space.basis * self.weights
        smeared = np.vecdot((weighted @ weighted.T @ basis).T, basis.T)
        own = self.weights**2 * (2 * self.space.outside - 1)
        return np.vecdot(self._inside.T, self._inside.T) + np.maximum(own + smeared, 0)


@dataclass(frozen=True, eq=False)
class MahalanobisIndex(Index):
    """The squared Mahalanobis distance. `matrix` times its transpose is the precision matrix."""

    matrix: np.ndarray
    freedom: int

    @property
    def rank(self) -> int:
        return self.freedom

    @cached_property
    def precision(self) -> np.ndarray:
        return self.matrix @ self.matrix.T

    def whitened(self, rows: Projection) -> np.ndarray:
        """A missing value takes its conditional mean, which leaves the other cells' distance."""
        white = times(rows.cells, self.matrix)
        if rows.missing is None:
            return white
        gradient, moves = self.gradient(white), np.zeros(white.shape)
        for alike, columns in alike_in_gaps(rows.missing & (self.steps > 0), white.shape[1]):
            cells = alike[:, None], columns
            precisions = self.precision[columns[:, :, None], columns[:, None, :]]
            moves[cells] = np.linalg.solve(precisions, gradient[cells][..., None])[..., 0]
        white -= moves @ self.matrix
        return white

    def gradient(self, white: np.ndarray) -> np.ndarray:
        return times(white, self.matrix.T)

    def _images(self, columns: np.ndarray) -> np.ndarray:
        return self.matrix[columns]

    def _curvature(self) -> np.ndarray:
        return np.vecdot(self.matrix, self.matrix)
