"""All that PCA needs of rows that cannot be read again, in O(d²) memory.

A Gram matrix would lose the small components and leave no way to repair them. So each batch is
solved while it is at hand, and kept as a few rows with the same sums of products.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.missing import dense_pieces, gappy_rows, on_host
from eigenlens.core.machine import memory
from eigenlens.core.solvers.accuracy import Spectrum, Tolerance
from eigenlens.core.solvers.operator import Operator, Weights
from eigenlens.core.solvers.solve import solve
from eigenlens.core.solvers.standardise import Centre, Scaling
from eigenlens.core.solvers.truncation import Truncation
from eigenlens.core.sources.base import Pass, Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import StreamSource
from eigenlens.decomposition.truncated import Decomposition
from eigenlens.errors import InputError

# Residuals in one batch become errors of the same size in the values of all batches together.
_BATCH_TOLERANCE = 2e-11
_ROWS_PER_COLUMN = 4  # The most that are kept, before QR makes them one.


class Held(NamedTuple):
    """A batch with gaps."""

    batch: MemorySource
    counts: np.ndarray  # Its rows' weights, with 0 for an empty row.
    start: int  # The number of its first row in its stream.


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

    def __add__(self, other: "Summary") -> "Summary":
        rows, weight = self.rows + other.rows, self.weight + other.weight
        if not (self.weight and other.weight):
            return replace(self if self.weight else other, rows=rows, columns=self.columns)
        ours, theirs = self.centre, other.centre
        gap = (theirs.high - ours.high) + (theirs.low - ours.low)
        between = gap * math.sqrt(self.weight * (other.weight / weight))
        factor = np.vstack([self.factor, other.factor, between])
        if len(factor) > _ROWS_PER_COLUMN * factor.shape[1]:
            factor = np.asarray(np.linalg.qr(factor, mode="r"))
        heavy, step = (
            (ours, other.weight) if self.weight >= other.weight else (theirs, -self.weight)
        )
        return Summary(
            factor,
            Centre.of(heavy.high, heavy.low + gap * (step / weight)),
            rows,
            self.positive + other.positive,
            weight,
            max(self.error, other.error),
            self.single and other.single,
            np.maximum(self.epsilon, other.epsilon),
            self.columns,
        )

    def weighing(self, weight: float) -> "Summary":
        """The same rows, with weights that add up to this."""
        ratio = weight / (self.weight or 1)
        return replace(self, factor=self.factor * math.sqrt(ratio), weight=weight)

    def solve(
        self, truncation: Truncation, scale: Scaling, divisor: float, tol: float | None
    ) -> tuple[Operator, Spectrum, Tolerance]:
        """The spectrum of the rows, with the errors of summarising them added to the solver's."""
        weights = Weights(None, divisor, self.positive)
        # The factor has no mean of its own to give a rule.
        rule = scale if isinstance(scale, bool) else lambda _, std: scale(self.centre.high, std)
        operator = Operator(MemorySource(self.factor), scale=rule, weights=weights)
        tolerance = Tolerance.make(self.single, self.rows, self.factor.shape[1], tol)
        spectrum = solve(
            operator, truncation, tolerance._replace(value=tolerance.value - self.error)
        )
        errors = (
            spectrum.errors + self.error * spectrum.values + tolerance.rounding * spectrum.values[0]
        )
        return (
            operator,
            spectrum._replace(errors=errors, solver=f"one-pass {spectrum.solver}"),
            tolerance,
        )

    def decompose(
        self, truncation: Truncation, scale: Scaling, divisor: float, tol: float | None
    ) -> Decomposition:
        """Of the rows, with the errors of summarising them added to the solver's."""
        found = Decomposition(*self.solve(truncation, scale, divisor, tol))
        found.columns = found.columns._replace(
            rows=self.rows, weight=self.weight, centre=self.centre
        )
        found.operator.passes = 1
        return found


class Summarised(Source):
    """A stream that has been read, for a fit that would only have summarised it."""

    replayable = False

    def __init__(self, summary: Summary, stream: Source) -> None:
        self.summary, self.dtype, self.width = summary, stream.dtype, stream.width
        self.sparse = stream.sparse

    @property
    def rows(self) -> int:
        return self.summary.rows

    def reduce(self, work: Pass, merge: Callable[..., Any]) -> Any:
        raise TypeError("its rows are gone")

    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        raise TypeError("its rows are gone")

    def select(self, indices: Sequence[int]) -> Source:
        raise TypeError("its rows are gone")


def _cells(block: Block, _: Adjustment) -> list[np.ndarray]:
    return [MemorySource(block).cells()]


def _gathered(source: Source) -> np.ndarray:
    return np.vstack(source.reduce(Pass(_cells, Adjustment()), list.__add__))


def _factor(source: Source, weights: Weights) -> tuple[np.ndarray, Centre, float]:
    if source.rows <= max(_ROWS_PER_COLUMN * source.width, 256):
        if not source.in_memory:  # It is no larger than its summary would be.
            source = MemorySource(_gathered(source))
        operator = Operator(source, center=True, weights=weights)
        rows = operator.dense() / operator.columns.gain
        return rows.T if operator.transposed else rows, operator.columns.centre, 0.0
    # With its columns scaled, the batch is exact in whatever units are chosen in the end.
    operator = Operator(source, center=True, scale=True, weights=weights)
    tolerance = Tolerance.make(False, operator.long, operator.short, _BATCH_TOLERANCE)
    spectrum = solve(
        operator, Truncation(operator.short), tolerance._replace(value=_BATCH_TOLERANCE)
    )
    assert not operator.transposed
    factor = operator.columns.factor
    units = np.divide(1, factor, np.zeros(len(factor)), where=factor > 0)
    rows = (spectrum.vectors * spectrum.values).conj().T * units
    return rows, operator.columns.centre, 2 * _BATCH_TOLERANCE


def summarise(
    source: Source, counts: np.ndarray | None = None, held: list[Held] | None = None, start: int = 0
) -> Summary:
    """Read a source once. `counts` weights its rows.

    Batches with gaps are left out and added to `held`. Without that, a gap is an error.
    """
    if isinstance(source, Summarised):
        return source.summary if counts is None else source.summary.weighing(counts.sum())
    if isinstance(source, StreamSource):
        return _summarise_stream(source, counts, held)
    try:
        return _summarise_whole(source, counts)
    except BadCellError as error:
        if held is None or error.infinite:
            raise
    assert held is not None
    held.append(_kept(source, counts, start))
    return replace(_summarise_whole(source, np.zeros(0)), rows=0)


def _kept(batch: Source, counts: np.ndarray | None, start: int) -> Held:
    """A copy, since its owner may refill it."""
    memory.require(
        4 * batch.stored * batch.dtype.itemsize,
        "keeping the batches with gaps until their filling is known",
        "pass a list of blocks or a path, which can be read again",
    )
    block = on_host(batch.block) if isinstance(batch, MemorySource) else _gathered(batch)
    gappy = gappy_rows(block, 0)  # An infinity is refused now, while its row is known.
    kept = MemorySource(copy.deepcopy(block))
    kept.columns = batch.columns
    counts = np.ones(batch.rows) if counts is None else counts.copy()
    for numbers, cells in dense_pieces(block, gappy):
        counts[numbers[np.isnan(cells).all(axis=1)]] = 0
    return Held(kept, counts, start)


def _summarise_whole(source: Source, counts: np.ndarray | None) -> Summary:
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


def _summarise_stream(
    source: StreamSource, counts: np.ndarray | None, held: list[Held] | None
) -> Summary:
    width, total = source.width, None
    # Each batch costs an eigendecomposition, which only a batch of many rows pays for.
    least_bytes = min(max(32 * width * width * source.dtype.itemsize, 16 << 20), 96 << 20)
    for start, part in source.parts(least_bytes):
        if total is not None and total.rows * width > 1 << 24:
            _require_room((_ROWS_PER_COLUMN + 1) * width, width)
        own = None if counts is None else counts[start : start + part.rows]
        if own is not None and len(own) < part.rows:
            raise InputError(f"the stream has more rows than the {start + len(own):,} weights")
        try:
            summary = summarise(part, own, held, start)
        except BadCellError as error:
            raise BadCellError(start + error.row, error.column, error.infinite) from None
        total = summary if total is None else total + summary
    assert total is not None
    if counts is not None and len(counts) != source.rows:
        raise InputError(
            f"the stream has {source.rows:,} rows and there are {len(counts):,} weights"
        )
    return total
