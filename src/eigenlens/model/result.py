"""A fitted PCA model."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eigenlens.core.sources.names import matched
from eigenlens.decomposition.principal import PrincipalComponents, Recommendation
from eigenlens.decomposition.projection import apply
from eigenlens.errors import InputError
from eigenlens.statistics.diagnostics.outliers import ALPHA, Limits, Outliers, measure
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.missing.imputation import Gaps, Imputer, imputed
from eigenlens.tables.opening import open_source
from eigenlens.tables.single_row import as_rows, or_one_row

__all__ = ["PCAModel", "Recommendation"]


@dataclass(frozen=True, eq=False, repr=False)
class PCAModel(PrincipalComponents):
    """Principal components, and the centre and scale that go with them. It holds no rows.

    Attributes:
        components: k x d, with orthonormal rows.
        singular_values: Of the centred, scaled and weighted data.
        variance_ratios: Each component's share of the total variance.
        is_null: Which components are no more than rounding noise. Whitened, they score 0.
        mean: The columns' means. `mean + mean_remainder` is exact beyond float64's digits.
        column_std: The columns' standard deviations, before any scaling.
        columns: The columns' names, if the data had any.
        divisor: What turns a sum of squares into a variance: n - 1 without weights.
        n_missing: How many cells were gaps.
        recommendation: What `k="auto"` found, if it was asked for.
        gaps: Where they were and how they were filled, if there were any.
        limits: What a robust fit keeps for `outliers`, with the number of rows that it trusted.
    """

    n_missing: int = 0
    recommendation: Recommendation | None = None
    gaps: Gaps | None = None
    limits: Limits | None = None

    @property
    def n_present(self) -> int:
        """`n_rows` less the empty ones."""
        return self.n_rows - (self.gaps.n_empty_rows if self.gaps else 0)

    @cached_property
    def imputer(self) -> Imputer:
        """What imputes the missing values of new rows."""
        return Imputer(self, self.gaps)

    @property
    def filler(self) -> Factors:
        return self.imputer.factors

    @property
    def filling_errors(self) -> np.ndarray:
        return self.imputer.errors

    @classmethod
    def of(cls, fitted: PrincipalComponents, **rest: Any) -> Self:
        """The public model of a decomposition."""
        own = {name: getattr(fitted, name) for name in fitted.__dataclass_fields__}
        return cls(**own | rest)

    def leading(self, count: int) -> Self:
        """A model of the first `count` components alone."""
        model = super().leading(count)
        return replace(model, limits=None) if self.limits and self.limits.rank > count else model

    def with_gaps(self, gaps: Gaps | None) -> "PCAModel":
        """The same model, knowing that its rows were completed."""
        if gaps is None:
            return self
        return replace(self, gaps=gaps, n_missing=int(gaps.by_column.sum()))

    @or_one_row
    def transform(self, X: Any) -> Any:
        """The scores of the rows of X, with any gaps filled as by `impute`.

        A table gives a table, and is matched by column name. One row may come alone.
        """
        source = matched(open_source(X), self.columns, len(self.mean))
        return source.labelled(
            apply(self.forward_map, source, self.imputer.filled), lambda: self.score_names
        )

    @or_one_row
    def impute(self, X: Any) -> Any:
        """A copy of X with each gap's expected value, given the rest of its row."""
        source = open_source(X)
        matching = matched(source, self.columns, len(self.mean))
        return imputed(source, matching, self.imputer.filled, matching.columns or self.column_names)

    @or_one_row
    def inverse_transform(self, Z: Any) -> Any:
        """The rows, in the original units, that have these scores."""
        source, names = open_source(Z), self.score_names
        # Scores under names of the user's own are taken in order.
        named = source.columns is not None and not set(names).isdisjoint(source.columns)
        source = matched(source, names if named else None, len(names))
        return source.labelled(apply(self.backward_map, source), lambda: self.column_names)

    def outliers(self, X: Any, alpha: float = ALPHA) -> Outliers:
        """Measure rows against limits that a share `alpha` of normal rows would pass."""
        if self.limits is None:
            raise InputError("this model has no limits for outliers; fit it with robust=True")
        source = matched(open_source(as_rows(X)), self.columns, len(self.mean))
        return measure(self, self.limits, source, alpha)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which `eigenlens.load` and `numpy.load` can read."""
        from eigenlens.model.saved import write_model

        write_model(self, path)

    def __repr__(self) -> str:
        ratios = np.array2string(self.variance_ratios, precision=3, threshold=6, edgeitems=3)
        options = ", scaled" * self.scaled + (f", whiten={self.whiten!r}" if self.whiten else "")
        options += "" if self.gaps is None else f", {self.gaps}"
        options += f", robust ({self.limits.n_trusted} rows trusted)" if self.limits else ""
        return (
            f"PCAModel({self.n_rows} x {len(self.mean)}, k={len(self.singular_values)}{options}, "
            f"variance_ratios={ratios}, {self.accuracy})"
        )
