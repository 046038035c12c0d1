"""Where the rows and the variables lie on the components of a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eigenlens.apps.analysis.observations import Observations
from eigenlens.apps.analysis.settings import Settings
from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.base import Source
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.principal import Scatter
from eigenlens.decomposition.projection import apply
from eigenlens.decomposition.scaling import Scale
from eigenlens.io.column_names import placeholder
from eigenlens.model.result import PCAModel
from eigenlens.statistics.cloud import Cloud, require_room_for_covariance
from eigenlens.statistics.rotation import Rotation, rotate
from eigenlens.statistics.spectra import Axis, find_axis
from eigenlens.statistics.supplementary import CategoryFit, correlate, fit_categories, ratio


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
class Geometry:
    """Each result is worked out on first use. Matrices have a column for each component.

    Correlations and shares that would be 0/0, as for a constant column, are 0.

    Attributes:
        data: With the rows as they were decomposed: imputed and preprocessed.
        spectrum: The same fit as `model` with further components, to show what was left out.
        observed: The rows after preprocessing, with their missing values.
        scatter: What was decomposed.
        matrix: What was given: "data", "covariance", "correlation" or "distance".
        negative: That matrix's negative eigenvalues, as shares of the positive ones' sum.
        own_rules: What the rules keep, where the usual ones do not apply.
    """

    data: Observations
    settings: Settings
    model: PCAModel
    spectrum: PCAModel
    observed: Source
    scatter: Scatter
    matrix: str = "data"
    negative: np.ndarray = field(default_factory=lambda: np.empty(0))
    own_rules: dict[str, int | None] | None = None

    @property
    def k(self) -> int:
        return len(self.model.singular_values)

    @property
    def has_rows(self) -> bool:
        return self.matrix in ("data", "distance")

    @property
    def has_variables(self) -> bool:
        return self.matrix != "distance"

    @property
    def scale(self) -> Scale:
        return self.model.scale_rule or self.model.scaled

    @property
    def rotation_method(self) -> str | None:
        return self.settings.rotate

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

    def widened(self, count: int) -> Self:
        """The same with at least `count` components, as far as `spectrum` goes."""
        return self if count <= self.k else replace(self, model=self.spectrum.leading(count))

    @cached_property
    def unexplained(self) -> np.ndarray:
        """The share of the variance that the first 1, 2, ... components of `spectrum` leave."""
        shares = self.spectrum.variance_ratios.astype(float)
        complete = len(shares) >= min(self.scatter.n_rows - 1, self.scatter.width)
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
        spread, scale = self.model.column_std, self.model.scale
        return spread if scale is None else spread / scale

    @cached_property
    def covariance(self) -> np.ndarray:
        """Imputed rows vary too little, so without whole rows it comes from the components."""
        if self.has_rows and not self.model.n_missing:
            return self.cloud.covariance(self.weights)
        require_room_for_covariance(self.scatter.width)
        whole = self.all_components
        factor = whole.basis.T * np.sqrt(whole.variance_ratios)
        # In wide data the components only come near each column's own variance.
        factor = ratio(factor, np.linalg.norm(factor, axis=1, keepdims=True))
        factor *= self.column_deviations[:, None]
        with np.errstate(over="ignore"):
            return factor @ factor.T

    @cached_property
    def all_components(self) -> PrincipalComponents:
        return self.scatter.components(None, self.scale, self.settings.tol)

    @cached_property
    def deviations(self) -> np.ndarray:
        """Of the scores, with 0 for a component that is only rounding noise."""
        return np.where(self.model.is_null, 0, self.model.deviations.astype(float))

    def scores_on(self, fitted: PrincipalComponents) -> np.ndarray:
        scores = to_host(apply(fitted.forward_map, self.data.source))
        return np.where(fitted.is_null, 0, scores.astype(float, copy=False))

    @cached_property
    def scores(self) -> np.ndarray:
        return self.scores_on(self.model)

    @cached_property
    def standard_scores(self) -> np.ndarray:
        return ratio(self.scores, self.deviations)

    @cached_property
    def loadings(self) -> np.ndarray:
        return self.model.basis.T.astype(float)

    @cached_property
    def spectral_axis(self) -> Axis | None:
        """The columns' positions, if the loadings are better read as curves."""
        return find_axis(self.loadings[:, 0], self.variables)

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
        squares = (self.standard_scores * np.sqrt(self.weights)[:, None]) ** 2
        return ratio(squares, squares.sum(axis=0) / 100)

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")  # A robust fit's outliers may be of any size.
    def row_cos2(self) -> np.ndarray:
        squares = (self.scores / self.cloud.unit) ** 2
        distances = np.maximum(self.cloud.squared_distances(), squares.sum(axis=1))
        return ratio(squares, distances[:, None])

    @cached_property
    def supplementary_correlations(self) -> np.ndarray:
        columns = self.data.numbers.values()
        rows = [correlate(values, self.standard_scores, self.weights) for values in columns]
        return np.reshape(rows, (len(rows), self.k))

    @cached_property
    def category_fits(self) -> list[CategoryFit]:
        columns = self.data.categories[: self.data.n_tabled]
        return [fit_categories(each, self.scores, self.weights, self.cloud) for each in columns]

    @cached_property
    def rotation(self) -> Rotation | None:
        """Of the components that are more than rounding noise."""
        if self.rotation_method is None:
            return None
        return rotate(self.coordinates[:, ~self.model.is_null], self.rotation_method)

    @cached_property
    def rotated_scores(self) -> np.ndarray | None:
        if self.rotation is None:
            return None
        return self.standard_scores[:, ~self.model.is_null] @ self.rotation.score_matrix
