"""A fitted PCA together with its rows: all the numbers that tables, figures and pages show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.base import Source
from eigenlens.io.shard import placeholder
from eigenlens.decomposition.principal import Recommendation, Scatter
from eigenlens.model.result import PCAModel
from eigenlens.statistics import selection as choice
from eigenlens.statistics.cloud import Cloud
from eigenlens.statistics.diagnostics.outliers import ALPHA, Outliers, against_limits, measure
from eigenlens.statistics.robust import can_measure
from eigenlens.statistics.robust.limits import limits_of
from eigenlens.statistics.rotation import Rotation, rotate
from eigenlens.statistics.supplementary import (
    Categories,
    CategoryFit,
    correlate,
    fit_categories,
    ratio,
)


@dataclass(frozen=True)
class _Spelled(Sequence[str]):
    """Numbers as text, made on demand: a table with its own index never needs them."""

    numbers: range

    def __len__(self) -> int:
        return len(self.numbers)

    def __iter__(self) -> Iterator[str]:
        return map(str, self.numbers)

    def __getitem__(self, key: Any) -> Any:
        return _Spelled(self.numbers[key]) if isinstance(key, slice) else str(self.numbers[key])


@dataclass(frozen=True, eq=False)
class Observations:
    """Measurements, and what else is known of their rows."""

    title: str
    source: Source
    id_name: str = "row"
    ids: list[str] | None = None
    group: Categories | None = None
    weights: Weights | None = None
    numbers: dict[str, np.ndarray] = field(default_factory=dict)  # Supplementary.
    categories: tuple[Categories, ...] = ()  # The group, and the supplementary ones.
    set_aside: dict[str, str] = field(default_factory=dict)  # Column -> what it was taken for.
    notes: tuple[str, ...] = ()  # What was skipped or assumed in reading.
    paths: tuple[Path, ...] = ()  # The files that were read.
    trusted: np.ndarray | None = None  # By a robust fit. The other rows have no weight.
    is_weighted: bool = False  # By the user, and not only to leave rows out of the fit.


@dataclass(frozen=True, eq=False)
class Study:
    """Each result is worked out on first use. Matrices have a column for each component.

    `spectrum` is the same fit as `model` with further components, to show what was left out.
    Correlations and shares that would be 0/0, as for a constant column, are 0.
    """

    data: Observations
    model: PCAModel
    spectrum: PCAModel
    observed: Source  # The rows before their gaps were filled.
    rotation_method: str | None = None
    alpha: float = ALPHA

    @property
    def k(self) -> int:
        return len(self.model.singular_values)

    @cached_property
    def variables(self) -> list[str]:
        return list(self.model.columns or map(placeholder, range(len(self.model.mean))))

    @cached_property
    def row_names(self) -> Sequence[str]:
        """The ids, or else the rows' numbers from 1."""
        return self.data.ids or _Spelled(range(1, self.model.n_rows + 1))

    @cached_property
    def weights(self) -> np.ndarray:
        """They average 1 where they are positive."""
        counts = None if self.data.weights is None else self.data.weights.counts
        return np.ones(self.model.n_rows) if counts is None else counts

    def widened(self, count: int) -> "Study":
        """The same with at least `count` components, as far as `spectrum` goes."""
        return self if count <= self.k else replace(self, model=self.spectrum.leading(count))

    @cached_property
    def recommendation(self) -> Recommendation:
        found = self.model.recommendation
        return found or choice.recommend(
            Scatter(self.data.source, self.data.weights), self.model.scaled
        )

    @cached_property
    def rules(self) -> dict[str, int | None]:
        return choice.compare_rules(Scatter(self.data.source, self.data.weights), self.model.scaled)

    @cached_property
    def unexplained(self) -> np.ndarray:
        """The share of the variance that the first 1, 2, ... components of `spectrum` leave."""
        shares = self.spectrum.variance_ratios.astype(float)
        complete = len(shares) == min(np.count_nonzero(self.weights) - 1, len(self.variables))
        # Added from the small end, since 1 - total has no digits left near zero.
        tail = np.append(shares[1:], 0 if complete else max(1 - shares.sum(), 0))
        return np.cumsum(tail[::-1])[::-1]

    @property
    def kept_share(self) -> float:
        return 1 - float(self.unexplained[self.k - 1])

    @property
    def rank(self) -> int:
        """How many components of `spectrum` are more than rounding noise."""
        return int(np.count_nonzero(~self.spectrum.is_null))

    @cached_property
    def cloud(self) -> Cloud:
        return Cloud(self.data.source, self.model)

    @cached_property
    def column_deviations(self) -> np.ndarray:
        """Of the columns as they were analysed."""
        spread = self.model.column_std
        return (spread > 0).astype(float) if self.model.scaled else spread

    @cached_property
    def deviations(self) -> np.ndarray:
        """Of the scores, with 0 for a component that is only rounding noise."""
        model = self.model
        return np.where(model.is_null, 0, model.singular_values.astype(float) / model.divisor**0.5)

    @cached_property
    def scores(self) -> np.ndarray:
        scores = to_host(self.model.transform(self.data.source))
        return np.where(self.model.is_null, 0, scores.astype(float, copy=False))

    @cached_property
    def standard_scores(self) -> np.ndarray:
        return ratio(self.scores, self.deviations)

    @cached_property
    def loadings(self) -> np.ndarray:
        return to_host(self.model.components).T.astype(float)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """Each variable's covariance with the standard scores."""
        return self.loadings * self.deviations * (self.column_deviations > 0)[:, None]

    @cached_property
    def correlations(self) -> np.ndarray:
        return np.clip(ratio(self.coordinates, self.column_deviations[:, None]), -1, 1)

    @cached_property
    def row_contributions(self) -> np.ndarray:
        """In percent."""
        return (
            self.standard_scores * np.sqrt(100 * self.weights / self.model.divisor)[:, None]
        ) ** 2

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")  # A robust fit's outliers may be of any size.
    def row_cos2(self) -> np.ndarray:
        squares = (self.scores / self.cloud.unit) ** 2
        distances = np.maximum(self.cloud.squared_distances(), squares.sum(axis=1))
        return ratio(squares, distances[:, None])

    @cached_property
    def outliers(self) -> Outliers | None:
        """None for a sparse matrix whose residuals would take too long."""
        model, source = self.model, self.observed
        if not can_measure(source):
            return None
        if model.limits:
            return measure(model, model.limits, source, self.alpha)
        return against_limits(model, *limits_of(model, source, self.weights), self.alpha)

    @cached_property
    def supplementary_correlations(self) -> np.ndarray:
        columns = self.data.numbers.values()
        rows = [correlate(values, self.standard_scores, self.weights) for values in columns]
        return np.reshape(rows, (len(rows), self.k))

    @cached_property
    def category_fits(self) -> list[CategoryFit]:
        columns = self.data.categories
        return [fit_categories(each, self.scores, self.weights, self.cloud) for each in columns]

    @cached_property
    def rotation(self) -> Rotation | None:
        """Of the components that are more than rounding noise."""
        if self.rotation_method is None:
            return None
        return rotate(self.coordinates[:, ~self.model.is_null], self.rotation_method)
