"""The components that the rules look at. The scatter keeps them, so the model costs no more."""

from functools import cached_property

import numpy as np

from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.principal import Scatter
from eigenlens.decomposition.scaling import Scale

_FIRST_LOOK, _LONGEST_LOOK = 16, 100
# Values in the noise lie close together and converge slowly, and two digits of them are enough.
_ROUGH_TOLERANCE = 0.02
# Beside columns this much larger, a solver may leave a column's correlations to rounding. One whose
# values are good to seven digits has three more to spare.
_WIDEST_UNITS, _WIDEST_IF_PRECISE, _PRECISE = 1e3, 1e6, 1e-7


class Evidence:
    """All components of the data if `is_complete`, and otherwise a rough fit of the first few.

    Attributes:
        varies: Which columns are not constant. The others play no part.
        width: How many those are.
        column_shares: Their shares of the total variance, as they are analysed.
    """

    def __init__(self, scatter: Scatter, scale: Scale, tol: float | None = None) -> None:
        self._scatter, self.scale, self.row_weights = scatter, scale, scatter.row_weights
        self.is_complete = scatter.is_cheap_to_complete
        if self.is_complete:
            self.fitted = scatter.components(None, scale, tol)
        else:
            self.fitted = scatter.components(_FIRST_LOOK, scale, _ROUGH_TOLERANCE)
        self.varies = self.fitted.column_std > 0
        self.width = int(np.count_nonzero(self.varies))
        self.rows = self.fitted.n_rows if self.row_weights is None else scatter.n_rows
        self.column_shares = self._column_shares(self.fitted)

    def look_further(self) -> bool:
        """Fit more of the leading components, unless the limit has been reached."""
        count = min(_LONGEST_LOOK, self.rows - 1, len(self.varies))
        if len(self.fitted.singular_values) >= count:
            return False
        self.fitted = self._scatter.components(count, self.scale, _ROUGH_TOLERANCE)
        return True

    def directions(self) -> np.ndarray:
        """The fitted components, over the varying columns."""
        return self._of_varying(self.fitted.basis)

    @cached_property
    def correlation_factor(self) -> np.ndarray:
        """Independent rows whose Gram matrix is the correlation matrix of the varying columns."""
        fitted, shares = self.fitted, self.column_shares
        is_precise = fitted.accuracy.error < _PRECISE and not fitted.is_null.any()
        if shares.min() * (_WIDEST_IF_PRECISE if is_precise else _WIDEST_UNITS) ** 2 < shares.max():
            fitted = self._scatter.components(None, True)
            shares = self._column_shares(fitted)
        factor = self._of_varying(fitted.basis) / np.sqrt(shares)
        factor *= np.sqrt(fitted.variance_ratios)[:, None]
        return factor[~fitted.is_null] if fitted.is_null.any() else factor

    def _of_varying(self, values: np.ndarray) -> np.ndarray:
        return values if self.width == len(self.varies) else values.compress(self.varies, axis=-1)

    def _column_shares(self, fitted: PrincipalComponents) -> np.ndarray:
        spread = self._of_varying(fitted.column_std).astype(float)
        if fitted.scale is not None:
            spread /= self._of_varying(fitted.scale)
        squares = (spread / spread.max(initial=0)) ** 2
        return squares / squares.sum()
