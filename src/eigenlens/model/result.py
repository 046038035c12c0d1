"""A fitted PCA model."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.solvers.accuracy import Accuracy
from eigenlens.core.solvers.standardise import Centre
from eigenlens.core.sources.names import matched
from eigenlens.decomposition.projection import Affine, apply
from eigenlens.errors import InputError
from eigenlens.statistics.diagnostics.outliers import ALPHA, Limits, Outliers, measure
from eigenlens.statistics.missing.factor_model import Factors
from eigenlens.statistics.missing.imputation import Gaps, filling_errors, implied_factors, imputed
from eigenlens.tables.opening import open_source
from eigenlens.tables.single_row import as_rows, or_one_row


@dataclass(frozen=True)
class Recommendation:
    """How many components stand out from noise, which may be 0, and why."""

    k: int
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class PCAModel:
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

    components: Any
    singular_values: np.ndarray
    variance_ratios: np.ndarray
    is_null: np.ndarray
    mean: np.ndarray
    mean_remainder: np.ndarray
    column_std: np.ndarray
    scaled: bool
    whiten: bool | str
    columns: tuple[str, ...] | None
    n_rows: int
    divisor: float
    accuracy: Accuracy
    n_missing: int = 0
    recommendation: Recommendation | None = None
    gaps: Gaps | None = None
    limits: Limits | None = None

    @property
    def variances(self) -> np.ndarray:
        """Of the scores before whitening. Infinite where only the singular value fits float64."""
        with np.errstate(over="ignore", under="ignore"):
            return self._deviations**2

    @property
    def scale(self) -> np.ndarray | None:
        """What each column is divided by (1 for a constant one), or None without scaling."""
        return np.where(self.column_std > 0, self.column_std, 1.0) if self.scaled else None

    @property
    def n_present(self) -> int:
        """`n_rows` less the empty ones."""
        return self.n_rows - (self.gaps.n_empty_rows if self.gaps else 0)

    @property
    def _deviations(self) -> np.ndarray:
        return self.singular_values / self.divisor**0.5

    @property
    def score_names(self) -> tuple[str, ...]:
        """The columns that `transform` returns."""
        if self.whiten == "zca":
            return self.column_names
        return tuple(f"PC{number + 1}" for number in range(len(self.singular_values)))

    @property
    def column_names(self) -> tuple[str, ...]:
        """`columns`, or else x0, x1 and so on."""
        return self.columns or tuple(f"x{index}" for index in range(len(self.mean)))

    @cached_property
    def _forward(self) -> Affine:
        components, deviations = to_host(self.components), self._deviations
        matrix = components.conj().T
        if self.scale is not None:
            matrix = matrix / self.scale[:, None]
        if self.whiten:
            matrix = matrix / np.where(self.is_null, np.inf, deviations)
        # float32 sums err by a share of the largest score, which would swamp much smaller ones.
        single = 1e-15 < deviations.item(0) < min(100 * deviations.item(-1), 1e15)
        if single and self.scale is not None:
            single = self.scale.min() > 1e-15 and self.scale.max() < 1e15
        second = components if self.whiten == "zca" else None
        centre = Centre(self.mean, self.mean_remainder)
        return Affine(matrix, second, centre, self.column_std, single=bool(single))

    @cached_property
    def backward_map(self) -> Affine:
        """From scores to rows."""
        components = to_host(self.components)
        matrix = components * self._deviations[:, None] if self.whiten else components
        if self.scale is not None:
            matrix = matrix * self.scale
        sizes = self.column_std[self.column_std > 0]
        single = bool(((sizes > 1e-15) & (sizes < 1e15)).all() and np.abs(self.mean).max() < 1e30)
        if self.whiten == "zca":
            return Affine(components.conj().T, matrix, constant=self.mean)
        return Affine(matrix, constant=self.mean, single=single)

    @cached_property
    def filler(self) -> Factors:
        """What fills gaps: what filled those of the fit, or else a model of the components."""
        return self.gaps.factors if self.gaps and self.gaps.n_filled else implied_factors(self)

    @cached_property
    def filling_errors(self) -> np.ndarray:
        """How far a lost cell of each column usually is from its filling."""
        return filling_errors(self)

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        return self.filler.filled(rows)

    def with_gaps(self, gaps: Gaps | None) -> "PCAModel":
        """The same model, knowing that its rows were completed."""
        if gaps is None:
            return self
        return replace(self, gaps=gaps, n_missing=int(gaps.by_column.sum()))

    def leading(self, count: int) -> "PCAModel":
        """A model of the first `count` components alone."""
        if count >= len(self.singular_values):
            return self
        return replace(
            self,
            components=self.components[:count, :] * 1,  # A view would keep the rest alive.
            singular_values=self.singular_values[:count],
            variance_ratios=self.variance_ratios[:count],
            is_null=self.is_null[:count],
            limits=self.limits if self.limits and self.limits.rank <= count else None,
        )

    @or_one_row
    def transform(self, X: Any) -> Any:
        """The scores of the rows of X, with any gaps filled as by `impute`.

        A table gives a table, and is matched by column name. One row may come alone.
        """
        source = matched(open_source(X), self.columns, len(self.mean))
        return source.labelled(apply(self._forward, source, self._filled), lambda: self.score_names)

    @or_one_row
    def impute(self, X: Any) -> Any:
        """A copy of X with each gap's expected value, given the rest of its row."""
        source = open_source(X)
        matching = matched(source, self.columns, len(self.mean))
        return imputed(source, matching, self._filled, matching.columns or self.column_names)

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
