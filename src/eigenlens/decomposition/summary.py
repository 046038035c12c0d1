"""All that PCA needs of rows that cannot be read again, in O(d²) memory.

A Gram matrix would lose the small components and leave no way to repair them. So each batch is
solved while it is at hand, and kept as a few rows with the same sums of products.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.results import chan_merge
from eigenlens.core.machine import memory
from eigenlens.core.solvers.accuracy import Tolerance
from eigenlens.core.solvers.operator import DataOperator, Weights
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.standardise import Centre, Scaling
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Pass, Result, Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.converted import batches
from eigenlens.decomposition.truncated import Decomposition
from eigenlens.errors import InputError

# Residuals in one batch become errors of the same size in the values of all batches together.
_BATCH_TOLERANCE = 2e-11
_ROWS_PER_COLUMN = 4  # The most that are kept, before QR makes them one.


@dataclass(frozen=True)
class Summary:
    """Of some rows: `factor` has the same Gram matrix as they have about `centre`."""

    factor: np.ndarray
    centre: Centre
    rows: int
    positive: int  # Rows with a weight above zero.
    weight: float
    error: float  # Relative, in any singular value.
    single: bool
    epsilon: float | np.ndarray
    columns: tuple[str, ...] | None

    def __add__(self, other: Summary) -> Summary:
        rows, weight = self.rows + other.rows, self.weight + other.weight
        if not (self.weight and other.weight):
            return replace(self if self.weight else other, rows=rows, columns=self.columns)
        *centre, between = chan_merge((self.weight, *self.centre), (other.weight, *other.centre))
        factor = np.vstack([self.factor, other.factor, between])
        if len(factor) > _ROWS_PER_COLUMN * factor.shape[1]:
            factor = np.asarray(np.linalg.qr(factor, mode="r"))
        return Summary(
            factor,
            Centre.of(*centre),
            rows,
            self.positive + other.positive,
            weight,
            max(self.error, other.error),
            self.single and other.single,
            np.maximum(self.epsilon, other.epsilon),
            self.columns,
        )

    def weighing(self, weight: float) -> Summary:
        """The same rows, with weights that add up to this."""
        ratio = weight / (self.weight or 1)
        return replace(self, factor=self.factor * math.sqrt(ratio), weight=weight)

    def decompose(
        self, truncation: Truncation, scale: Scaling, divisor: float, tol: float | None
    ) -> Decomposition:
        """Of the rows, with the errors of summarising them added to the solver's."""
        weights = Weights(None, divisor, self.positive)
        # The factor has no mean of its own to give a rule.
        rule = scale if isinstance(scale, bool) else lambda _, std: scale(self.centre.high, std)
        operator = DataOperator(MemorySource(self.factor), scale=rule, weights=weights)
        tolerance = Tolerance.make(self.single, self.rows, self.factor.shape[1], tol)
        left = tolerance._replace(value=tolerance.value - self.error)
        spectrum = solve(operator, truncation, left)
        values, solver = spectrum.values, f"one-pass {spectrum.solver}"
        errors = spectrum.errors + self.error * values + tolerance.rounding * values[0]
        found = Decomposition(operator, spectrum._replace(errors=errors, solver=solver), tolerance)
        found.columns = found.columns._replace(
            rows=self.rows, weight=self.weight, centre=self.centre
        )
        found.operator.passes = 1
        return found


def _cells(block: Block, _: Adjustment) -> list[np.ndarray]:
    return [MemorySource(block).cells()]


def gathered(source: Source) -> np.ndarray:
    return np.vstack(source.reduce(Pass(_cells, Adjustment()), list.__add__))


def _factor(source: Source, weights: Weights) -> tuple[np.ndarray, Centre, float]:
    if source.rows <= max(_ROWS_PER_COLUMN * source.width, 256):
        if not source.in_memory:  # It is no larger than its summary would be.
            source = MemorySource(gathered(source))
        operator = DataOperator(source, center=True, weights=weights)
        rows = operator.dense() / operator.columns.gain
        return rows.T if operator.transposed else rows, operator.columns.centre, 0.0
    # With its columns scaled, the batch is exact in whatever units are chosen in the end.
    operator = DataOperator(source, center=True, scale=True, weights=weights)
    tolerance = Tolerance.make(False, operator.long, operator.short, _BATCH_TOLERANCE)
    # The vectors are kept too, so no more slack is allowed them than the stated error has.
    tolerance = tolerance._replace(value=_BATCH_TOLERANCE, slack=tolerance.rounding)
    spectrum = solve(operator, Truncation(operator.short), tolerance)
    assert not operator.transposed
    factor = operator.columns.factor
    units = np.divide(1, factor, np.zeros(len(factor)), where=factor > 0)
    rows = (spectrum.vectors * spectrum.values).conj().T * units
    return rows, operator.columns.centre, 2 * _BATCH_TOLERANCE


def summarise(source: Source, counts: np.ndarray | None = None) -> Summary:
    """Read a source once. `counts` weights its rows. A missing value is an error."""
    summaries = (summary for _, summary in over_batches(source, counts, summarise_batch))
    return reduce(Summary.__add__, summaries)


def summarise_batch(source: Source, counts: np.ndarray | None) -> Summary:
    rows, width = source.rows, source.width
    _require_room(min(rows, _ROWS_PER_COLUMN * width), width)
    weight = float(rows if counts is None else counts.sum())
    positive = rows if counts is None else int(np.count_nonzero(counts))
    if weight:
        weights = Weights(counts, 1.0, positive)
        factor, centre, error = _factor(source, weights)
    else:
        factor, centre, error = np.zeros((0, width)), Centre(np.zeros(width), np.zeros(width)), 0.0
    single = is_single(source.dtype)
    return Summary(
        factor, centre, rows, positive, weight, error, single, source.epsilon, source.columns
    )


def _require_room(rows: int, width: int) -> None:
    memory.require(
        3 * 8 * rows * width,
        f"one pass over a stream of {width:,} columns",
        "pass a list of blocks or a path, which can be read again",
    )


def over_batches(
    source: Source,
    counts: np.ndarray | None,
    function: Callable[[Source, np.ndarray | None], Result],
) -> Iterator[tuple[int, Result]]:
    """What `function` makes of each batch and its weights, after the number of its first row."""
    width = source.width
    # Each batch costs an eigendecomposition, which only a batch of many rows pays for.
    least_bytes = min(max(32 * width * width * source.dtype.itemsize, 16 << 20), 96 << 20)
    for start, part in batches(source, least_bytes):
        if start * width > 1 << 24:
            _require_room((_ROWS_PER_COLUMN + 1) * width, width)
        own = None if counts is None else counts[start : start + part.rows]
        if own is not None and len(own) < part.rows:
            raise InputError(f"the stream has more rows than the {start + len(own):,} weights")
        try:
            yield start, function(part, own)
        except BadCellError as error:
            place = start + error.row, error.column
            raise BadCellError(*place, error.infinite, error.partition, error.problem) from None
    if counts is not None and len(counts) != source.rows:
        raise InputError(
            f"the stream has {source.rows:,} rows and there are {len(counts):,} weights"
        )
