"""The decomposition that the rules look at, made once and reused for the model."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.principal import fit
from eigenlens.decomposition.summary import Summarised, summarise
from eigenlens.model.result import PCAModel

# Past either size, all components would cost far more than the few that are wanted.
_MOST_COMPONENTS = 1000
_MOST_CELLS, _MOST_CELLS_IF_SPARSE = 30_000_000, 2_000_000
_FIRST_LOOK, _LONGEST_LOOK = 16, 100
# Values in the noise lie close together and converge slowly, and two digits of them are enough.
_ROUGH_TOLERANCE = 0.02
# Beside columns this much larger, a solver may leave a column's correlations to rounding.
_WIDEST_UNITS = 1e3


class Evidence:
    """All components of the data if `is_complete`, and otherwise a rough fit of the first few."""

    def __init__(
        self, source: Source, scale: bool, weights: Weights | None, tol: float | None = None
    ) -> None:
        self.scale, self._weights, self._tol, self._passes = scale, weights, tol, 0
        self.row_weights = None if weights is None else weights.counts
        if not source.replayable:
            source = Summarised(summarise(source, self.row_weights), source)
        self._source, rows = source, source.estimated_rows if weights is None else weights.positive
        self._most = min(rows - 1, source.width)
        most_cells = _MOST_CELLS_IF_SPARSE if source.sparse else _MOST_CELLS
        self.is_complete = self._most <= _FIRST_LOOK or (
            self._most <= _MOST_COMPONENTS and self._most * source.width <= most_cells
        )
        if self.is_complete:
            self.fitted = self._fit(None, scale, tol)
        else:
            self.fitted = self._fit(_FIRST_LOOK, scale, _ROUGH_TOLERANCE)
        self.varies = self.fitted.column_std > 0
        self.width = int(self.varies.sum())
        self.rows = self.fitted.n_rows if weights is None else weights.positive

    def look_further(self) -> bool:
        """Fit more of the leading components, unless the limit has been reached."""
        count = min(_LONGEST_LOOK, self._most)
        if len(self.fitted.singular_values) >= count:
            return False
        self.fitted = self._fit(count, self.scale, _ROUGH_TOLERANCE)
        return True

    def model(self, k: int) -> PCAModel:
        """The first `k` components, to the accuracy that was asked for."""
        model = self.fitted.leading(k) if self.is_complete else self._fit(k, self.scale, self._tol)
        passes = self._passes if self._source.replayable else 1
        return replace(model, accuracy=replace(model.accuracy, passes=passes))

    @property
    def column_shares(self) -> np.ndarray:
        """Each varying column's share of the total variance, as it is analysed."""
        return _column_shares(self.fitted)[self.varies]

    def directions(self) -> np.ndarray:
        """The fitted components, over the varying columns."""
        return np.compress(self.varies, to_host(self.fitted.components), axis=1)

    @cached_property
    def correlation_factor(self) -> np.ndarray:
        """Independent rows whose Gram matrix is the correlation matrix of the varying columns."""
        model, deviations = self.fitted, self.fitted.column_std[self.varies]
        if not self.scale and deviations.max() / _WIDEST_UNITS > deviations.min():
            model = self._fit(None, True, None)
        real = ~model.is_null
        factor = to_host(model.components)
        factor = (factor if real.all() else factor[real]) * model.variance_ratios[real, None] ** 0.5
        if not self.varies.all():
            factor = np.compress(self.varies, factor, axis=1)
        factor /= np.sqrt(_column_shares(model)[self.varies])
        return factor

    def _fit(self, k: int | None, scale: bool, tol: float | None) -> PCAModel:
        model = fit(self._source, k, scale, False, self._weights, tol)
        self._passes += model.accuracy.passes
        return model


def _column_shares(model: PCAModel) -> np.ndarray:
    deviations = model.column_std
    squares = (deviations > 0) * 1.0 if model.scaled else (deviations / deviations.max()) ** 2
    return squares / squares.sum()
