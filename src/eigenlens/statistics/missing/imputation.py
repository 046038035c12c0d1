"""What a model knows of gaps, and how it fills those of new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import PrincipalComponents
from eigenlens.statistics.missing.factor_model import EXACT_NOISE, Factors
from eigenlens.statistics.missing.imputed_source import Fill, filled_cells, filled_copy
from eigenlens.statistics.missing.probabilistic import probabilistic_pca


@dataclass(frozen=True, eq=False, repr=False)
class Gaps:
    """The gaps that a fit met, and how it filled them.

    Attributes:
        by_column: How many each column had.
        empty_columns: The places of those without any value. They are filled with 0.
        n_empty_rows: How many rows had no value. They take no part in the fit.
        cross_validated: Whether cross-validation chose `rank`, and not `k`.
    """

    by_column: np.ndarray
    empty_columns: tuple[int, ...]
    n_empty_rows: int
    cross_validated: bool
    factors: Factors

    @property
    def n_filled(self) -> int:
        """The gaps outside the empty rows."""
        return int((self.by_column - self.n_empty_rows).sum())

    @property
    def rank(self) -> int:
        """Of the model that filled them. At 0, that is the columns' means."""
        parts = len(self.factors.mean) // len(self.by_column)  # Two, of complex numbers.
        return -(-self.factors.rank // parts)

    def __repr__(self) -> str:
        empty = f", n_empty_rows={self.n_empty_rows}" * bool(self.n_empty_rows)
        empty += f", empty_columns={self.empty_columns}" * bool(self.empty_columns)
        how = ", cross-validated" * self.cross_validated
        return f"Gaps({self.n_filled} filled at rank {self.rank}{how}{empty})"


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

    def filled(self, rows: np.ndarray) -> np.ndarray:
        """A copy of the rows with the conditional mean for each NaN."""
        return self.factors.filled(rows)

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
        """Of the scores of complete rows."""
        fitted = self.fitted
        deviations = fitted.singular_values.astype(float) / fitted.divisor**0.5
        if not (self.gaps and self.gaps.n_filled):
            return deviations
        lost = self.errors * np.sqrt(self.missing_shares)
        lost /= 1 if fitted.scale is None else fitted.scale
        lost = np.abs(to_host(fitted.components)) * lost
        return np.hypot(deviations, np.hypot.reduce(lost, axis=1))


def missing_shares(model: Any) -> np.ndarray:
    return model.imputer.missing_shares


def complete_deviations(model: Any) -> np.ndarray:
    return model.imputer.deviations


def imputed(source: Source, matching: Source, fill: Fill, names: tuple[str, ...]) -> Any:
    """The rows of `source`, which are `matching` in the model's order, in their own container."""
    try:
        if not isinstance(matching, MemorySource):
            dtype = working_dtype(matching.dtype, is_single(matching.dtype))
            return source.labelled(filled_cells(matching, fill, dtype), lambda: names)
        assert isinstance(source, MemorySource)
        return source.refilled(filled_copy(matching, fill))
    except BadCellError as error:
        raise error.named(matching.columns) from None
