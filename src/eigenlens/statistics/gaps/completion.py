"""Running a fit that needs complete rows on a source that may have gaps."""

import numbers
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from eigenlens.blocks.cells import BadCellError
from eigenlens.decomposition.factors import as_real
from eigenlens.decomposition.filling import Gaps
from eigenlens.decomposition.summary import Held, Summarised, Summary, summarise
from eigenlens.errors import InputError
from eigenlens.sources.base import Source
from eigenlens.sources.filled import filled_source
from eigenlens.sources.streams import StreamSource
from eigenlens.statistics.gaps.learning import fit_factors
from eigenlens.statistics.gaps.survey import Survey, joined, survey

Fitted = TypeVar("Fitted")

_MOST_TRUSTED_RANK = 32
_STAND_INS = 2000


def despite_gaps(
    fit: Callable[[Source], Fitted], source: Source, k: Any, counts: np.ndarray | None
) -> tuple[Fitted, Source, Gaps | None]:
    """What `fit` makes of the completed rows, those rows, and their gaps if they had any.

    Complete data pays nothing: the fit's own first pass is what finds a gap.
    """
    if not source.replayable:
        held: list[Held] = []
        summary, gaps = completed_summary(summarise(source, counts, held), held, k)
        return fit(Summarised(summary, source)), source, gaps
    try:
        return fit(source), source, None
    except BadCellError as error:
        if error.infinite:
            raise
    source, gaps = completed(source, k, counts)
    return fit(source), source, gaps


def completed(source: Source, k: Any, counts: np.ndarray | None) -> tuple[Source, Gaps]:
    """A source that can be read again, with its gaps filled. `counts` weight its rows."""
    if isinstance(source, StreamSource):
        source = source.held()
    try:
        gaps = _learn(survey(source, counts), k)
    except BadCellError as error:
        raise error.named(source.columns) from None
    return filled_source(source, gaps.factors.filled), gaps


def completed_summary(
    summary: Summary, held: Sequence[Held], k: Any
) -> tuple[Summary, Gaps | None]:
    """The summary of complete batches, with those added that were held for their gaps."""
    if not held:
        return summary, None
    total = sum(part.rows for part, _ in held)
    found = reduce(joined, (survey(part, counts, total) for part, counts in held))
    if summary.weight:
        rows = _stand_ins(summary)
        weights = np.full(len(rows), summary.weight / len(rows))
        found = joined(found, Survey(summary.positive, 0 * found.by_column, 0, [rows], [weights]))
    gaps = _learn(found, k)
    for part, counts in held:
        summary += summarise(filled_source(part, gaps.factors.filled), counts)
    return summary, gaps


def _stand_ins(summary: Summary) -> np.ndarray:
    """Rows with the mean and the covariance of those that are gone."""
    _, values, directions = np.linalg.svd(summary.factor, full_matrices=False)
    factor = (values[:, None] * directions)[: summary.positive - 1]
    count = min(summary.positive, max(_STAND_INS, len(factor) + 1))
    draws = np.random.default_rng(0).standard_normal((count, len(factor)))
    mixture = np.linalg.qr(draws - draws.mean(axis=0))[0]
    return summary.centre.high + mixture @ factor * (count / summary.weight) ** 0.5


def _learn(found: Survey, k: Any) -> Gaps:
    empty = np.flatnonzero(found.by_column == found.n_rows)
    if len(empty) == len(found.by_column):
        raise InputError("every cell is missing; pass data that has values")
    rows, weights = np.concatenate(found.rows), np.concatenate(found.weights)
    size = min(int(np.count_nonzero(weights)), rows.shape[1])
    parts, rows = (2, as_real(rows)) if rows.dtype.kind == "c" else (1, rows)
    count = int(k) if isinstance(k, numbers.Integral) and k else None
    # Near full rank there is nothing to tell signal from noise by, so k is only a limit.
    if trusted := count is not None and count <= min(size // 2, _MOST_TRUSTED_RANK):
        factors = fit_factors(rows, parts * int(k), weights)
    else:
        factors = fit_factors(rows, None, weights, most=parts * (count or size))
    return Gaps(found.by_column, tuple(empty.tolist()), found.n_empty_rows, not trusted, factors)
