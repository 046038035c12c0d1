"""A fitted PCA together with its rows: all the numbers that tables, figures and pages show."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.apps.analysis.geometry import Geometry
from eigenlens.apps.analysis.missing_findings import missing_shares
from eigenlens.apps.analysis.observations import count_missing
from eigenlens.decomposition.principal import Recommendation
from eigenlens.errors import InputError, Parameter
from eigenlens.statistics import bootstrap
from eigenlens.statistics.associations import Association, associate
from eigenlens.statistics.diagnostics.outliers import (
    Outliers,
    against_limits,
    contributions,
    measure,
)
from eigenlens.statistics.resamples import Resampler
from eigenlens.statistics.robust import can_measure
from eigenlens.statistics.robust.limits import limits_of
from eigenlens.statistics.selection import compare_rules, recommend
from eigenlens.statistics.sphericity import Adequacy, adequacy, tied_with_next
from eigenlens.statistics.supplementary import effective_rows, ratio

# A component too weak to keep can still part two groups: among crabs the species are on the third,
# with 1% of the variance. Each further test costs the others some power.
_FEWEST_TESTED = 10
# Each resample, and KMO, takes a full decomposition: about 0.1 s at this rank.
_MOST_RANK = 1000
# The power of its own standard deviation by which each resample's column is divided.
_RESCALED = {"standard": 1, "pareto": 0.5}


class Leading(NamedTuple):
    """The components that could matter: those kept, and some more. None is rounding noise."""

    deviations: np.ndarray
    standard_scores: np.ndarray | None


class Study(Geometry):
    """The geometry, and what can be inferred from it."""

    @cached_property
    def recommendation(self) -> Recommendation:
        found = self.model.recommendation
        return found or recommend(self.scatter, self.scale, self.settings.tol)

    @cached_property
    def rules(self) -> dict[str, int | None]:
        return self.own_rules or compare_rules(self.scatter, self.scale, self.settings.tol)

    @cached_property
    def sample_size(self) -> float | None:
        """The effective number of rows, unless they are behind a matrix and were not counted."""
        return effective_rows(self.weights) if self.has_rows else self.settings.n

    @cached_property
    def outliers(self) -> Outliers | None:
        """None without rows of measurements, and where sparse ones' residuals take too long."""
        model, source, alpha = self.model, self.observed, self.settings.alpha
        if self.matrix != "data" or not can_measure(source):
            return None
        if model.limits:
            return measure(model.imputer, model.limits, source, alpha)
        return against_limits(model.imputer, *limits_of(model.imputer, source, self.weights), alpha)

    def blame(self, rows: np.ndarray) -> np.ndarray:
        """Each cell's share of what makes its row odd. The rows' positions must be sorted."""
        model, found = self.model, self.outliers
        assert found is not None
        rank = model.limits.rank if model.limits else min(self.k, self.rank)
        return contributions(model.imputer, rank, found, self.observed.take(rows))

    @property
    def missing_by_column(self) -> np.ndarray:
        gaps = self.model.gaps
        return np.zeros(len(self.variables), int) if gaps is None else gaps.by_column

    @cached_property
    def missing_by_row(self) -> np.ndarray:
        if not self.model.n_missing:
            return np.zeros(self.model.n_rows, int)
        return count_missing(self.observed)

    @cached_property
    def leading(self) -> Leading:
        fitted = self.spectrum.leading(min(max(self.k + 1, _FEWEST_TESTED), self.rank))
        deviations = fitted.deviations.astype(float)
        return Leading(deviations, self.scores_on(fitted) / deviations if self.has_rows else None)

    @cached_property
    def associations(self) -> list[Association]:
        """Of every grouping and supplementary column with the `leading` components."""
        data = self.data
        if (
            not (data.categories or data.numbers)
            or (scores := self.leading.standard_scores) is None
        ):
            return []
        return associate(data.categories, data.numbers, scores, self.weights)

    @cached_property
    def ties(self) -> np.ndarray:
        """The places of the kept components that cannot be told from the next."""
        if self.sample_size is None:
            return np.empty(0, int)
        deviations, scores = self.leading
        if scores is None:
            return np.flatnonzero(tied_with_next(deviations, self.sample_size)[: self.k])
        (rows,) = self.weights.nonzero()
        reliability = self._reliability(scores[rows], self.weights[rows])
        size = self.sample_size * reliability[1:] * reliability[:-1]
        tied = tied_with_next(deviations, size, scores[rows], self.weights[rows])
        return np.flatnonzero(tied[: self.k])

    @cached_property
    def adequacy(self) -> Adequacy | None:
        """If the varying columns' correlation matrix has an inverse."""
        varies = self.model.column_std > 0
        width = int(varies.sum())
        if not self.has_variables or not 1 < width < min(self.scatter.n_rows, _MOST_RANK):
            return None
        fitted = self.scatter.components(width, True, self.settings.tol)
        if fitted.is_null.any():
            return None
        axes = fitted.basis.T[varies].astype(float)
        found = adequacy(fitted.variances.astype(float), axes, self.sample_size or np.nan)
        by_variable = np.zeros(len(varies))
        by_variable[varies] = found.kmo_by_variable
        return found._replace(kmo_by_variable=by_variable)

    @property
    def resamples(self) -> int:
        """Behind the intervals that pages, figures and the methods show; 0 if they show none."""
        if self.settings.bootstrap is not None:
            return self.settings.bootstrap
        if self.sample_size is None or not self.has_variables:
            return 0
        rows, width = self.scatter.n_rows, self.scatter.width
        drawn = rows if self.has_rows else min(rows, width + 1)
        rescaled = self.model.scaling in _RESCALED
        return bootstrap.RESAMPLES * bootstrap.is_cheap(drawn, width, self.k, rescaled)

    @property
    def shown_intervals(self) -> bootstrap.Intervals | None:
        return self.intervals if self.resamples else None

    @cached_property
    def intervals(self) -> bootstrap.Intervals | None:
        """For the kept components, whatever they cost, unless they were turned off."""
        if self.settings.bootstrap == 0 or not self.has_variables:
            return None
        self.require_resampling()
        progress.report("resampling", None)
        model, fitted = self.model, self.all_components
        fitted = fitted.leading(max(int(np.count_nonzero(~fitted.is_null)), self.k))
        axes, unit = fitted.basis.T.astype(float), float(fitted.deviations[0])
        resampler = Resampler(axes, self.k, _RESCALED.get(model.scaling, 0))
        count, reliability = self.settings.bootstrap or bootstrap.RESAMPLES, np.ones(self.k)
        if self.has_rows:
            (rows,) = self.weights.nonzero()
            scores, weights = self.scores_on(fitted)[rows] / unit, self.weights[rows]
            reliability = self._reliability(self.standard_scores[rows], weights)
            spread = resampler.of_rows(scores, weights, count)
        else:
            variances = (fitted.deviations / unit) ** 2
            spread = resampler.of_normal_rows(variances, model.n_rows, count)
        observed = 1 - missing_shares(model)[:, None]
        estimates = model.variances, model.variance_ratios.astype(float), self.loadings
        with np.errstate(over="ignore"):
            return bootstrap.intervals(spread, *estimates, reliability, observed)

    def require_resampling(self) -> None:
        if self.sample_size is None:
            raise InputError(
                "intervals need the number of rows behind the matrix; pass ", Parameter("n")
            )
        if min(self.scatter.n_rows - 1, self.scatter.width) > _MOST_RANK:
            raise InputError(
                f"the bootstrap takes up to {_MOST_RANK:,} rows or else up to {_MOST_RANK:,} "
                "columns, since each resample is decomposed in full; analyse fewer of either"
            )

    def _reliability(self, standard_scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The share of each component's variance that its scores have: less than all if imputed."""
        if not self.model.n_missing:
            return np.ones(standard_scores.shape[1])
        shares = ratio(weights @ standard_scores**2, self.model.divisor)
        return np.where(shares > 0, np.minimum(shares, 1), 1)
