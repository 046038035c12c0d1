"""Principal component analysis."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from eigenlens.core.blocks.kinds import to_host
from eigenlens.core.blocks.results import squared
from eigenlens.core.solvers.accuracy import Accuracy, Spectrum, Tolerance
from eigenlens.core.solvers.operator import Operator, Weights
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.standardise import Centre, Standardisation
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source, is_single
from eigenlens.core.sources.in_memory import require_room
from eigenlens.decomposition.projection import Affine
from eigenlens.decomposition.singular import in_data_units, require_rows, right_vectors, shares
from eigenlens.decomposition.summary import Summary, summarise


@dataclass(frozen=True)
class Recommendation:
    """How many components stand out from noise, which may be 0, and why."""

    k: int
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class PrincipalComponents:
    """Components with their centre and scale. `PCAModel` extends it, and describes its fields."""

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

    @property
    def variances(self) -> np.ndarray:
        """Of the scores before whitening. Infinite where only the singular value fits float64."""
        with np.errstate(over="ignore", under="ignore"):
            return self.deviations**2

    @property
    def scale(self) -> np.ndarray | None:
        """What each column is divided by (1 for a constant one), or None without scaling."""
        return np.where(self.column_std > 0, self.column_std, 1.0) if self.scaled else None

    @property
    def deviations(self) -> np.ndarray:
        """The scores' standard deviations, before whitening."""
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
    def forward_map(self) -> Affine:
        """From complete rows to scores."""
        components, deviations = to_host(self.components), self.deviations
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
        matrix = components * self.deviations[:, None] if self.whiten else components
        if self.scale is not None:
            matrix = matrix * self.scale
        sizes = self.column_std[self.column_std > 0]
        single = bool(((sizes > 1e-15) & (sizes < 1e15)).all() and np.abs(self.mean).max() < 1e30)
        if self.whiten == "zca":
            return Affine(components.conj().T, matrix, constant=self.mean)
        return Affine(matrix, constant=self.mean, single=single)

    def leading(self, count: int) -> Self:
        """A model of the first `count` components alone."""
        if count >= len(self.singular_values):
            return self
        return replace(
            self,
            components=self.components[:count, :] * 1,  # A view would keep the rest alive.
            singular_values=self.singular_values[:count],
            variance_ratios=self.variance_ratios[:count],
            is_null=self.is_null[:count],
        )


def _null_directions(
    spectrum: Spectrum, components: np.ndarray, columns: Standardisation, epsilon: Any
) -> np.ndarray:
    """Components within the solver's error, or the storage rounding of the columns they combine."""
    # A cell is rounded by up to half of epsilon times its own size, mean included.
    sizes = np.hypot(columns.norms, np.abs(columns.centre.high) * columns.weight**0.5)
    # Among many columns, a component can line up with their rounding errors.
    rounding = sizes * (epsilon * (1 + (len(sizes) / columns.rows) ** 0.5)) * columns.factor
    if spectrum.values[-1] > max(spectrum.errors.tolist()) + rounding.item(rounding.argmax()):
        return np.zeros(len(components), bool)
    return spectrum.values <= spectrum.errors + np.sqrt(squared(components) @ squared(rounding)) / 2


def checked_truncation(k: Any, rows: int, width: int) -> Truncation:
    require_rows(rows, 2, "PCA needs at least two rows to measure variance")
    truncation = Truncation.make(
        k, min(rows - 1, width), ' (rows - 1 or columns, if fewer), "auto"'
    )
    if truncation.share is None:
        require_room(truncation.most, width, np.dtype(np.float64))
    return truncation


def _model(
    operator: Operator,
    spectrum: Spectrum,
    tolerance: Tolerance,
    columns: Standardisation,
    origin: Source | Summary,
    whiten: bool | str,
) -> PrincipalComponents:
    components, divisor = (
        right_vectors(operator, spectrum, tolerance),
        operator.divisor(columns.rows),
    )
    return PrincipalComponents(
        components=origin.native(components) if isinstance(origin, Source) else components,
        singular_values=in_data_units(spectrum.values, columns.gain),
        variance_ratios=shares(spectrum.values, columns.total),
        is_null=_null_directions(spectrum, components, columns, origin.epsilon),
        mean=columns.centre.high,
        mean_remainder=columns.centre.low,
        column_std=columns.norms / divisor**0.5,
        scaled=operator.scale,
        whiten=whiten,
        columns=origin.columns,
        n_rows=columns.rows,
        divisor=divisor,
        accuracy=Accuracy(
            spectrum.solver, operator.passes, tolerance.worst_error(spectrum) + columns.error
        ),
    )


class Scatter:
    """The scatter matrix of some rows about their mean, which is what PCA decomposes.

    It is never formed here. Rows that can be read only once are summarised at once. Components
    that have been found are kept, so asking for the same or fewer reads nothing.

    Attributes:
        n_rows: How many rows have a weight above zero; for a file not yet read, about how many.
        row_weights: Each row's weight, or None where they are equal.
    """

    def __init__(self, rows: Source | Summary, weights: Weights | None = None) -> None:
        self.row_weights = None if weights is None else weights.counts
        self.sparse = isinstance(rows, Source) and rows.sparse
        if isinstance(rows, Source) and not rows.replayable:
            rows = summarise(rows, self.row_weights)
        self.rows, self.weights = rows, weights
        self._found: dict[tuple[bool, float | None], PrincipalComponents] = {}
        if isinstance(rows, Summary):
            self.n_rows, self.width = rows.positive, rows.factor.shape[1]
        else:
            self.n_rows = rows.estimated_rows if weights is None else weights.positive
            self.width = rows.width

    @property
    def replayable(self) -> bool:
        """Whether each decomposition reads the rows again."""
        return isinstance(self.rows, Source)

    def components(
        self, k: int | float | None, scale: bool = False, tol: float | None = None
    ) -> PrincipalComponents:
        """The leading components: a count, a share of the variance, or None for all."""
        truncation = checked_truncation(k, self.n_rows, self.width)
        if (found := self._found.get((scale, tol))) is not None:
            shares, count = found.variance_ratios, truncation.most
            if truncation.share is not None and (len(shares) == count or sum(shares) > k):
                count = truncation.needed(np.sqrt(shares), 1.0)
            if count <= len(shares):
                return found.leading(count)
        found = self._found[scale, tol] = self._decomposed(truncation, scale, tol)
        return found

    def _decomposed(
        self, truncation: Truncation, scale: bool, tol: float | None
    ) -> PrincipalComponents:
        rows, weights = self.rows, self.weights
        if isinstance(rows, Summary):
            divisor = rows.weight - 1.0 if weights is None else weights.divisor
            operator, spectrum, tolerance = rows.solve(truncation, scale, divisor, tol)
            columns = operator.columns._replace(
                rows=rows.rows, weight=rows.weight, centre=rows.centre
            )
            fitted = _model(operator, spectrum, tolerance, columns, rows, False)
            return replace(fitted, accuracy=replace(fitted.accuracy, passes=1))
        operator = Operator(rows, center=True, scale=scale, weights=weights)
        tolerance = Tolerance.make(is_single(rows.dtype), operator.long, operator.short, tol)
        with operator.calm_blas():
            spectrum = solve(operator, truncation, tolerance)
            return _model(operator, spectrum, tolerance, operator.columns, rows, False)


def fit(
    source: Source, k: Any, scale: bool, whiten: Any, weights: Weights | None, tol: float | None
) -> Any:
    from eigenlens.model.result import PCAModel

    return PCAModel.of(Scatter(source, weights).components(k, scale, tol), whiten=whiten)


def fit_summary(
    summary: Summary, k: Any, scale: bool, whiten: bool | str, divisor: float, tol: float | None
) -> Any:
    from eigenlens.model.result import PCAModel

    scatter = Scatter(summary, Weights(None, divisor, summary.positive))
    return PCAModel.of(scatter.components(k, scale, tol), whiten=whiten)
