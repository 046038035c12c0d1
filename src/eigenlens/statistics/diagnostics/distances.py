"""How far rows lie along some components (Hotelling's T²) and from them (Q, or SPE)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from eigenlens.core.blocks.results import squared
from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.base import is_single
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.statistics.diagnostics.products import times
from eigenlens.statistics.missing.imputation import Imputer

_ARITHMETIC = 1e-13  # Of the largest spread: the error of a residual that should be 0.
USUAL_REACH = 4  # Standard deviations, within which a normal cell lies.


def lengths(rows: np.ndarray) -> np.ndarray:
    """Infinite where the arithmetic has overflowed."""
    return np.fmin(np.sqrt(np.vecdot(rows, rows).real), np.inf)


def unit(fitted: PrincipalComponents) -> float:
    """Of the data as it was analysed. In its multiples, squares neither overflow nor vanish."""
    spread = fitted.column_std if fitted.scale is None else fitted.column_std / fitted.scale
    return float(spread.max()) or 1.0


@dataclass(frozen=True, eq=False)
class Subspace:
    """Orthonormal rows through `centre`, with the standard deviation along each.

    A row is standardised as (row - centre)·factor.
    """

    centre: np.ndarray
    factor: np.ndarray | float
    basis: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, imputer: Imputer, rank: int | None = None, unit: float = 1.0) -> Self:
        """The first `rank` components, for rows less the mean, in multiples of `unit`."""
        fitted = imputer.fitted
        basis = to_host(fitted.components)[:rank]
        if is_single(basis.dtype):  # Or a residual would hold the rounding of the longest score.
            basis = np.linalg.qr(basis.T.astype(np.result_type(basis, float)))[0].T
        factor = 1 / unit if fitted.scale is None else 1 / (unit * fitted.scale)
        deviations = np.where(fitted.is_null, np.inf, imputer.deviations)[:rank] / unit
        return cls(fitted.mean_remainder, factor, basis, deviations)

    @cached_property
    def outside(self) -> np.ndarray:
        """The share of a change in each column that goes to the residual, and not the scores."""
        rank, width = self.basis.shape
        return np.maximum(1 - squared(self.basis).sum(axis=0), 0) * (rank < width)

    @cached_property
    def _axes(self) -> np.ndarray:
        return np.ascontiguousarray(self.basis.conj().T)

    def split(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Standardised rows as scores of unit variance, and residuals. Squared, T² and Q."""
        scores = times(rows, self._axes)
        if len(self.basis) == rows.shape[1]:
            return scores / self.deviations, np.zeros(rows.shape)
        residuals = times(scores, self.basis)
        return scores / self.deviations, np.subtract(rows, residuals, out=residuals)

    def standardised(self, rows: np.ndarray) -> np.ndarray:
        cells = rows - self.centre
        cells *= self.factor
        return cells

    def distances(self, cells: np.ndarray) -> np.ndarray:
        """The score distances and the orthogonal distances of standardised rows."""
        return np.array([lengths(part) for part in self.split(cells)])

    def rounding(self, fitted: PrincipalComponents, epsilon: float | np.ndarray) -> float:
        """The orthogonal distance that rounding could give a row that lies in the subspace."""
        if len(self.basis) == len(fitted.mean):
            return 0.0
        reach = USUAL_REACH * fitted.column_std * self.factor
        stored = epsilon * (np.abs(fitted.mean) * self.factor + reach) * (reach > 0)
        return float(np.sqrt(self.outside @ stored**2) + _ARITHMETIC * np.sqrt(reach @ reach))


class Directions(NamedTuple):
    """Linear measures of a row: each row of `vectors`, from its entry in `centres`."""

    vectors: np.ndarray
    centres: np.ndarray

    def measures(self, rows: np.ndarray) -> np.ndarray:
        """Rows x directions."""
        offsets = times(rows, self.vectors.T.copy())
        offsets -= self.centres
        return np.abs(offsets, out=offsets)

    def outlyingness(self, rows: np.ndarray) -> np.ndarray:
        """The furthest that each row lies along any of them, as Stahel and Donoho defined it."""
        return self.measures(rows).max(axis=1, initial=0)

    def deciding(self, rows: np.ndarray) -> Directions:
        """Only those along which some row lies furthest, and beyond 1."""
        measures = self.measures(rows)
        measures = measures[measures.max(axis=1, initial=0) > 1]
        chosen = np.unique(measures.argmax(axis=1)) if measures.size else np.empty(0, int)
        return Directions(self.vectors[chosen], self.centres[chosen])

    def joined(self, other: Directions) -> Directions:
        return Directions(*map(np.concatenate, zip(self, other, strict=True)))

    def scaled(self, units: np.ndarray | float) -> Directions:
        """In multiples of these."""
        return Directions((self.vectors.T / units).T, self.centres / units)
