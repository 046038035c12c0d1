"""Running a fit that needs complete rows on a source that may have gaps."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.streams import StreamSource
from eigenlens.decomposition.summary import Held, Summarised, Summary, summarise
from eigenlens.errors import InputError
from eigenlens.statistics.missing.factor_model import as_real
from eigenlens.statistics.missing.imputation import Gaps
from eigenlens.statistics.missing.imputed_source import filled_source
from eigenlens.statistics.missing.learning import fit_factors
from eigenlens.statistics.missing.survey import Survey, joined, survey

Fitted = TypeVar("Fitted")

_MOST_TRUSTED_RANK = 32
_STAND_INS = 2000


class Completed(NamedTuple):
    rows: Source  # With their gaps filled.
    counts: np.ndarray | None  # Their weights: as they were given, but 0 for an empty row.
    gaps: Gaps | None


def despite_gaps(
    fit: Callable[[Source, np.ndarray | None], Fitted],
    source: Source,
    k: Any,
    counts: np.ndarray | None,
    relative: bool = False,
) -> tuple[Fitted, Completed]:
    """What `fit` makes of the completed rows and their weights, and those.

    Complete data pays nothing: the fit's own first pass is what finds a gap.
    `counts` are numbers of rows, unless they are only `relative`.
    """
    if source.replayable:
        try:
            return fit(source, counts), Completed(source, counts, None)
        except BadCellError as error:
            if error.infinite:
                raise
    found = (_completed if source.replayable else _completed_stream)(source, k, counts, relative)
    return fit(found.rows, found.counts), found


def _completed(source: Source, k: Any, counts: np.ndarray | None, relative: bool) -> Completed:
    if isinstance(source, StreamSource):
        source = source.held()
    try:
        found = survey(source, counts)
    except BadCellError as error:
        raise error.named(source.columns) from None
    if found.n_empty_rows:
        counts = np.ones(found.n_rows) if counts is None else counts.copy()
        counts[np.concatenate(found.empty_rows)] = 0
    gaps = _learn(found, k, _usual(counts) if relative else 1)
    return Completed(filled_source(source, gaps.factors.filled), counts, gaps)


def _completed_stream(
    source: Source, k: Any, counts: np.ndarray | None, relative: bool
) -> Completed:
    held: list[Held] = []
    summary = summarise(source, counts, held)
    if not all(each.counts.all() for each in held):
        counts = np.ones(source.rows) if counts is None else counts.copy()
        for batch, own, start in held:
            counts[start : start + batch.rows] = own
    summary, gaps = completed_summary(summary, held, k, _usual(counts) if relative else 1)
    return Completed(Summarised(summary, source), counts, gaps)


def _usual(counts: np.ndarray | None) -> float:
    return float(counts[counts > 0].mean()) if counts is not None and counts.any() else 1


def completed_summary(
    summary: Summary, held: Sequence[Held], k: Any, one_row: float = 1
) -> tuple[Summary, Gaps | None]:
    """The summary of complete batches, with those added that were held for their gaps."""
    if not held:
        return summary, None
    total = sum(each.batch.rows for each in held)
    found = reduce(joined, (survey(each.batch, each.counts, total) for each in held))
    if summary.weight:
        rows = _stand_ins(summary)
        weights = np.full(len(rows), summary.weight / len(rows))
        found = joined(found, Survey(summary.positive, 0 * found.by_column, [], [rows], [weights]))
    gaps = _learn(found, k, one_row)
    for batch, counts, _ in held:
        summary += summarise(filled_source(batch, gaps.factors.filled), counts)
    return summary, gaps


def _stand_ins(summary: Summary) -> np.ndarray:
    """Rows with the mean and the covariance of those that are gone."""
    _, values, directions = np.linalg.svd(summary.factor, full_matrices=False)
    factor = (values[:, None] * directions)[: summary.positive - 1]
    count = min(summary.positive, max(_STAND_INS, len(factor) + 1))
    draws = np.random.default_rng(0).standard_normal((count, len(factor)))
    mixture = np.linalg.qr(draws - draws.mean(axis=0))[0]
    return summary.centre.high + mixture @ factor * (count / summary.weight) ** 0.5


def _learn(found: Survey, k: Any, one_row: float) -> Gaps:
    """`one_row` is the weight that counts as one row's evidence."""
    empty = np.flatnonzero(found.by_column == found.n_rows)
    if len(empty) == len(found.by_column):
        raise InputError("every cell is missing; pass data that has values")
    rows, weights = np.concatenate(found.rows), np.concatenate(found.weights) / one_row
    if found.n_empty_rows:
        weights = weights * ~np.isnan(rows).all(axis=1)
    if np.finfo(rows.dtype).bits > 64 and np.nanmax(np.abs(rows)) > np.finfo(float).max:
        raise InputError("the data has values beyond float64's range; divide it down")
    parts, rows = (2, as_real(rows)) if rows.dtype.kind == "c" else (1, rows)
    only_rows = (found.by_column == found.n_empty_rows).all()
    factors, trusted = fit_factors(rows, 0 if only_rows else None, weights), True
    if parts == 1:
        factors = factors.bounded_as(rows)
    return Gaps(found.by_column, tuple(empty.tolist()), found.n_empty_rows, not trusted, factors)
