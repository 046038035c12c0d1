"""What a model knows of missing values, and how it imputes those of new rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.core.machine.devices import Array, like
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.statistics.missing.factor_model import EXACT_NOISE, Factors
from eigenlens.statistics.missing.probabilistic import probabilistic_pca
from eigenlens.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """The missing values that a fit met, and the model that imputed them.

    Attributes:
        by_column: How many each column had.
        empty_columns: The places of those without any value. They take no part in the fit.
        n_empty_rows: How many rows had no value. Nor do they.
        is_legacy: Whether the model is from a file of format 1. Its variances are then those of
            the imputed table, and an empty column counts as 0.
        cross_validated: Whether cross-validation chose `rank`, as it could only in those.
    """

    by_column: np.ndarray
    empty_columns: tuple[int, ...]
    n_empty_rows: int
    factors: Factors
    is_legacy: bool = False
    cross_validated: bool = False

    @property
    def n_filled(self) -> int:
        """How many were imputed: those outside the empty rows and columns."""
        counts = self.by_column - self.n_empty_rows
        return int(counts.sum() - (0 if self.is_legacy else counts[list(self.empty_columns)].sum()))

    @property
    def rank(self) -> int:
        """Of the model that imputed them. At 0, that is the columns' means."""
        parts = len(self.factors.mean) // len(self.by_column)  # Two, of complex numbers.
        return -(-self.factors.rank // parts)

    def __repr__(self) -> str:
        empty = f", n_empty_rows={self.n_empty_rows}" * bool(self.n_empty_rows)
        empty += f", {counted(len(self.empty_columns), 'empty column')}" * bool(self.empty_columns)
        how = ", cross-validated" * self.cross_validated
        return f"Gaps({self.n_filled} imputed at rank {self.rank}{how}{empty})"


@dataclass(frozen=True, eq=False, repr=False)
class Imputer:
    """Imputes the missing values of rows for a decomposition. Nothing is computed until needed."""

    fitted: PrincipalComponents
    gaps: Gaps | None = None  # Of the rows that it was fitted to.

    @property
    def _n_present(self) -> int:
        return self.fitted.n_rows - (self.gaps.n_empty_rows if self.gaps else 0)

    @cached_property
    def factors(self) -> Factors:
        """The model that imputed the fit's own values, or else a model of the components."""
        if self.gaps and self.gaps.n_filled:
            return self.gaps.factors
        return probabilistic_pca(self.fitted, self._n_present)

    @cached_property
    def _empty(self) -> np.ndarray:
        is_known = self.gaps is not None and not self.gaps.is_legacy
        return np.array(self.gaps.empty_columns if self.gaps and is_known else (), int)

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the rows with the conditional mean for each NaN, and 0 in empty columns."""
        if len(self._empty):
            rows = rows.copy()
            rows[:, self._empty] = 0
            if not np.isnan(rows).any():
                return rows
        return self.factors.filled(rows)

    def imputed(self, rows: np.ndarray) -> np.ndarray:
        """The same, but with the empty columns as they were."""
        filled = self.filled(rows)
        filled[:, self._empty] = rows[:, self._empty]
        return filled

    def up_to_a_shift(self, rows: np.ndarray) -> np.ndarray:
        """As `imputed`, where an unknown number has been added to each row."""
        factors = self.factors
        spread = np.where(factors.spread > 0, factors.spread, np.inf)
        above = rows - factors.mean
        shifts = np.nansum(above, axis=1) / np.maximum((above == above).sum(axis=1), 1)
        # What is left of the shift is one more factor, larger than any column's own spread.
        loadings = np.vstack([factors.loadings, 3 * factors.spread.max() / spread])
        wider = Factors(factors.mean, factors.spread, loadings, factors.noise + EXACT_NOISE)
        return np.asarray(self.blanked(wider.filled(rows - shifts[:, None]) + shifts[:, None]))

    def blanked(self, rows: Array) -> Array:
        """The rows with NaN in the empty columns; in place, if they are NumPy's."""
        if not len(self._empty):
            return rows
        blank = np.zeros(rows.shape[1], np.float32)
        blank[self._empty] = np.nan
        return (
            np.add(rows, blank, out=rows)
            if isinstance(rows, np.ndarray)
            else rows + like(blank, rows)
        )

    @property
    def missing_shares(self) -> np.ndarray:
        """Of each column's cells in the fit."""
        if (gaps := self.gaps) is None:
            return np.zeros(len(self.fitted.mean))
        return (gaps.by_column - gaps.n_empty_rows) / self._n_present

    @cached_property
    def errors(self) -> np.ndarray:
        """The usual standard error of an imputed value in each column."""
        filler, width = self.factors, len(self.fitted.mean)
        seen = np.repeat(1 - self.missing_shares, len(filler.mean) // width)
        white = filler.loadings * np.sqrt(seen / filler.noise)
        basis = np.linalg.qr(np.vstack([white.T, np.eye(filler.rank)]))[0][: len(seen)]
        leverage = np.minimum(np.vecdot(basis, basis), 1 - 1e-12)
        variances = filler.noise * (1 + leverage / (1 - leverage) / np.maximum(seen, 1e-12))
        errors = np.sqrt(np.minimum(variances, 1)) * filler.spread * (filler.noise > EXACT_NOISE)
        return np.hypot.reduce(errors.reshape(width, -1), axis=1)

    @property
    def deviations(self) -> np.ndarray:
        """Of the scores of complete rows. A legacy model's own lack the imputed values' noise."""
        fitted = self.fitted
        deviations = fitted.singular_values.astype(float) / fitted.divisor**0.5
        if not (self.gaps and self.gaps.is_legacy and self.gaps.n_filled):
            return deviations
        lost = self.errors * np.sqrt(self.missing_shares)
        lost /= 1 if fitted.scale is None else fitted.scale
        lost = np.abs(fitted.basis) * lost
        return np.hypot(deviations, np.hypot.reduce(lost, axis=1))
