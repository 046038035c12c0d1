"""What is kept of rows that come in batches and cannot be read again."""

import copy
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.missing import count_missing, dense_pieces, on_host
from eigenlens.core.machine import memory
from eigenlens.core.solvers import signs
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import Scatter
from eigenlens.decomposition.summary import Summary, gathered, over_batches, summarise_batch
from eigenlens.statistics.missing import completion
from eigenlens.statistics.missing.completion import Completed, Weigh
from eigenlens.statistics.missing.survey import Survey, joined, survey

_STAND_INS = 2000


class _Held(NamedTuple):
    """A batch with missing values."""

    batch: MemorySource
    counts: np.ndarray  # Its rows' weights, with 0 for an empty row.
    start: int = 0  # The number of its first row in its stream.


@dataclass(frozen=True)
class Batches:
    """Summaries of the complete batches. The others are held until they can be imputed."""

    summaries: tuple[Summary, ...] = ()
    held: tuple[_Held, ...] = ()

    @property
    def weight(self) -> float:
        held = sum(each.counts.sum() for each in self.held)
        return sum(summary.weight for summary in self.summaries) + held

    def with_rows(self, source: Source, counts: np.ndarray | None) -> Self:
        summaries, held = self.summaries, self.held
        for start, (summary, kept) in over_batches(source, counts, _summarised):
            # Only summaries of like size are joined, so a small batch never copies a large one.
            while summaries and len(summaries[-1].factor) <= 2 * len(summary.factor):
                summaries, summary = summaries[:-1], summaries[-1] + summary
            summaries += (summary,)
            held += (kept._replace(start=start),) if kept else ()
        return replace(self, summaries=summaries, held=held)

    def completed(self, weights: Weights | None = None, ratio: float = 1) -> Completed:
        """`weights` are `ratio` times those that the rows came with. Without any, those count."""
        summary = reduce(Summary.__add__, self.summaries)
        if not self.held:
            return Completed(Scatter(summary, weights))
        total = sum(each.batch.rows for each in self.held)
        found = reduce(joined, (survey(each.batch, each.counts, total) for each in self.held))
        if summary.weight:
            rows, none = _stand_ins(summary), 0 * found.by_column
            counts = np.full(len(rows), summary.weight / len(rows))
            found = joined(found, Survey(summary.positive, none, none, [], [], [rows], [counts]))
        gaps, added = completion.learned(found.times(ratio))
        for batch, counts, _ in self.held:
            summary += summarise_batch(completion.imputed_source(batch, gaps), counts)
        summary = summary.weighing(summary.weight * ratio)
        return Completed(completion.scatter_of(summary, weights, added), gaps)


def completed_stream(source: Source, weights: Weights | None, weigh: Weigh) -> Completed:
    """Of a source that can be read only once, whether or not it has missing values."""
    seen = Batches().with_rows(source, None if weights is None else weights.counts)
    empty = [start + np.flatnonzero(counts == 0) for _, counts, start in seen.held]
    if not (empty and seen.weight):
        return seen.completed(weights)
    return seen.completed(*completion.without(np.concatenate(empty), source.rows, weights, weigh))


def _summarised(batch: Source, counts: np.ndarray | None) -> tuple[Summary, _Held | None]:
    try:
        return summarise_batch(batch, counts), None
    except BadCellError as error:
        if error.infinite:
            raise
    return replace(summarise_batch(batch, np.zeros(0)), rows=0), _held(batch, counts)


def _held(batch: Source, counts: np.ndarray | None) -> _Held:
    """A copy, since its owner may refill it."""
    memory.require(
        4 * batch.stored * batch.dtype.itemsize,
        "keeping the batches with missing values until they can be imputed",
        "pass a list of blocks or a path, which can be read again",
    )
    block = on_host(batch.block) if isinstance(batch, MemorySource) else gathered(batch)
    _, incomplete = count_missing(block, 0)  # An infinity is refused now, while its row is known.
    kept = MemorySource(copy.deepcopy(block))
    kept.columns = batch.columns
    counts = np.ones(batch.rows) if counts is None else counts.copy()
    for numbers, cells in dense_pieces(block, incomplete):
        counts[numbers[np.isnan(cells).all(axis=1)]] = 0
    return _Held(kept, counts)


def _stand_ins(summary: Summary) -> np.ndarray:
    """Rows with the mean and the covariance of those that are gone."""
    left, _, _ = np.linalg.svd(summary.factor, full_matrices=False)
    # With signs that the order of the columns cannot change.
    factor = (left / signs.phases(left.T, False)).conj().T[: summary.positive - 1] @ summary.factor
    count = min(summary.positive, max(_STAND_INS, len(factor) + 1))
    draws = np.random.default_rng(0).standard_normal((count, len(factor)))
    mixture = np.linalg.qr(draws - draws.mean(axis=0))[0]
    return summary.centre.high + mixture @ factor * (count / summary.weight) ** 0.5
