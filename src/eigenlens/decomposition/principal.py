"""From complete rows to their principal components."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eigenlens.core.blocks.results import squared
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import require_room
from eigenlens.decomposition.components import PrincipalComponents
from eigenlens.decomposition.scaling import Scale, ScaleRule
from eigenlens.decomposition.singular import require_rows
from eigenlens.decomposition.summary import Summary, summarise
from eigenlens.decomposition.truncated import Decomposition, decompose

# Past either size, all components would cost far more than the few that are wanted.
_MOST_COMPONENTS = 1000
_MOST_CELLS, _MOST_CELLS_IF_SPARSE = 30_000_000, 2_000_000
_ALWAYS_CHEAP = 16


@dataclass(frozen=True)
class Recommendation:
    """How many components stand out from noise, which may be 0, and why."""

    k: int
    reason: str


def _null_directions(found: Decomposition, epsilon: float | np.ndarray) -> np.ndarray:
    """Components within the solver's error, or the storage rounding of the columns they combine."""
    spectrum, columns = found.spectrum, found.columns
    # A cell is rounded by up to half of epsilon times its own size, mean included.
    sizes = np.hypot(columns.norms, np.abs(columns.centre.high) * columns.weight**0.5)
    # Among many columns, a component can line up with their rounding errors.
    rounding = sizes * (epsilon * (1 + (len(sizes) / columns.rows) ** 0.5)) * columns.factor
    if spectrum.values[-1] > max(spectrum.errors.tolist()) + rounding.item(rounding.argmax()):
        return np.zeros(len(spectrum.values), bool)
    stored = np.sqrt(squared(found.components) @ squared(rounding))
    return spectrum.values <= spectrum.errors + stored / 2


def checked_truncation(k: Any, rows: int, width: int) -> Truncation:
    require_rows(rows, 2, "PCA needs at least two rows to measure variance")
    truncation = Truncation.make(
        k, min(rows - 1, width), ' (rows - 1 or columns, if fewer), "auto"'
    )
    if truncation.share is None:
        require_room(truncation.most, width, np.dtype(np.float64))
    return truncation


class Scatter:
    """The scatter matrix of some rows about their mean, which is what PCA decomposes.

    It is never formed here. Rows that can be read only once are summarised at once. Components
    that have been found are kept, so asking for the same or fewer reads nothing.

    Attributes:
        n_rows: How many rows have a weight above zero; for a file not yet read, about how many.
        row_weights: Each row's weight, or None where they are equal.
        last: The last decomposition, whose scores the solver keeps if it `wants_scores`.
    """

    last: Decomposition | None = None
    wants_scores = False

    def __init__(self, rows: Source | Summary, weights: Weights | None = None) -> None:
        self.row_weights = None if weights is None else weights.counts
        self.sparse = not isinstance(rows, Summary) and rows.sparse
        if not (isinstance(rows, Summary) or rows.replayable):
            rows = summarise(rows, self.row_weights)
        self.rows, self.weights, self._passes = rows, weights, 0
        self._found: dict[Scale, tuple[PrincipalComponents, float | None]] = {}
        if isinstance(rows, Summary):
            self.n_rows, self.width = rows.positive, rows.factor.shape[1]
        else:
            self.n_rows = rows.estimated_rows if weights is None else weights.positive
            self.width = rows.width

    @property
    def replayable(self) -> bool:
        """Whether each decomposition reads the rows again."""
        return not isinstance(self.rows, Summary)

    @property
    def most(self) -> int:
        """How many components there are."""
        return min(self.n_rows - 1, self.width)

    @property
    def is_cheap_to_complete(self) -> bool:
        """Whether all components cost little more than the first few."""
        cells = _MOST_CELLS_IF_SPARSE if self.sparse else _MOST_CELLS
        most = self.most
        # A source that cannot be transposed is solved on the side of its columns, however many.
        is_turned = isinstance(self.rows, Summary) or self.rows.transposable
        order = most if is_turned else self.width
        return most <= _ALWAYS_CHEAP or (order <= _MOST_COMPONENTS and most * self.width <= cells)

    @property
    def divisor(self) -> float:
        """What turns a sum of squares into a variance."""
        if self.weights is not None:
            return self.weights.divisor
        return (self.rows.weight if isinstance(self.rows, Summary) else self.rows.rows) - 1.0

    def truncation(self, k: int | float | None) -> Truncation:
        return checked_truncation(k, self.n_rows, self.width)

    def components(
        self, k: int | float | None, scale: Scale = False, tol: float | None = None
    ) -> PrincipalComponents:
        """The leading components: a count, a share of the variance, or None for all."""
        truncation = self.truncation(k)
        found, reached = self._found.get(scale, (None, None))
        # The promised residual is under this for any type of data.
        is_close = reached == tol or (tol or 0) >= (1e-3 if reached is None else max(reached, 1e-3))
        if found is None or not is_close or needed(found, truncation) > len(found.is_null):
            found = self._decomposed(truncation, scale, tol)
            self._found[scale] = found, tol
        return found.leading(needed(found, truncation))

    def _decomposed(self, truncation: Truncation, scale: Any, tol: Any) -> PrincipalComponents:
        rows, weights = self.rows, self.weights
        if isinstance(rows, Summary):
            divisor = self.divisor
            found = rows.decompose(truncation, scale, divisor, tol)
        else:
            found = self.last = decompose(
                rows,
                truncation,
                center=True,
                scale=scale,
                weights=weights,
                tol=tol,
                wants_scores=self.wants_scores,
            )
            divisor = found.columns.rows - 1.0 if weights is None else weights.divisor
        accuracy, columns = found.accuracy, found.columns
        if self._passes and self.replayable:
            accuracy = replace(accuracy, passes=self._passes + accuracy.passes)
        self._passes = accuracy.passes
        return PrincipalComponents(
            components=found.components,
            singular_values=found.singular_values,
            variance_ratios=found.shares,
            is_null=_null_directions(found, rows.epsilon),
            mean=columns.centre.high,
            mean_remainder=columns.centre.low,
            column_std=columns.norms / divisor**0.5,
            scaled=bool(scale),
            whiten=False,
            columns=rows.columns,
            n_rows=columns.rows,
            divisor=divisor,
            accuracy=accuracy,
            scale_rule=scale if isinstance(scale, ScaleRule) else None,
        )


def needed(found: PrincipalComponents, truncation: Truncation) -> int:
    """How many components to keep. More than were found, if those fall short."""
    if truncation.share is None:
        return truncation.most
    shares = found.variance_ratios
    return truncation.needed(np.sqrt(shares), float(shares[0] > 0))
