"""From rows with missing values to the estimate of the scatter that complete rows would have."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.missing import filled_block, zeroed_block
from eigenlens.core.solvers.operator import Weights
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.streams import StreamSource
from eigenlens.decomposition.converted import converted, patched
from eigenlens.decomposition.preprocessing import Steps, preprocessed
from eigenlens.decomposition.principal import Scatter
from eigenlens.decomposition.summary import Summary
from eigenlens.errors import InputError
from eigenlens.statistics.missing.expected_scatter import ConditionalCovariance, ExpectedScatter
from eigenlens.statistics.missing.factor_model import Factors, as_real
from eigenlens.statistics.missing.imputation import Gaps
from eigenlens.statistics.missing.learning import fit_factors
from eigenlens.statistics.missing.survey import Survey, survey

# Checks each row's weight against a number of rows, if given, and says how the weights count.
Weigh = Callable[[np.ndarray, int | None], Weights]


class Completed(NamedTuple):
    scatter: Scatter
    gaps: Gaps | None = None


def imputed_source(source: Source, gaps: Gaps, found: Survey | None = None) -> Source:
    """`found` is the survey of this very source."""
    if not (gaps.n_filled or gaps.n_empty_rows):
        return converted(source, partial(zeroed_block, columns=gaps.by_column > 0))
    convert = partial(filled_block, fill=gaps.factors.filled)
    # The survey lists no rows for a column that a whole block lacks.
    if found is None or found.by_column.max() > sum(map(len, found.incomplete_rows)):
        return converted(source, convert)
    return patched(source, convert, found.incomplete_rows)


def completed(source: Source, weights: Weights | None, weigh: Weigh, clear: int = 0) -> Completed:
    """Of a source that can be read again. The rows before `clear` are known to be complete."""
    source = source.held() if isinstance(source, StreamSource) else source
    counts = None if weights is None else weights.counts
    found = survey(source, counts, clear=clear)
    if found.n_empty_rows < found.n_rows:
        weights, ratio = without(np.concatenate(found.empty_rows), found.n_rows, weights, weigh)
        found = found.times(ratio)
    gaps, added = learned(found)
    return Completed(scatter_of(imputed_source(source, gaps, found), weights, added), gaps)


def prepared(source: Source, steps: Steps, counts: np.ndarray | None) -> Source:
    """After the steps. Log-ratios need a row's every part, so its logarithms are imputed first."""
    rows = preprocessed(source, steps)
    if steps[-1:] != ("clr",) or not rows.replayable or not survey(rows, None).by_column.any():
        return rows
    gaps, _ = learned(survey(preprocessed(source, (*steps[:-1], "log")), counts))
    return preprocessed(source, steps, partial(_imputed, gaps))


def _imputed(gaps: Gaps, rows: np.ndarray) -> np.ndarray:
    filled = gaps.factors.filled(rows)
    filled[:, list(gaps.empty_columns)] = np.nan
    return filled


def without(
    empty: np.ndarray, rows: int, weights: Weights | None, weigh: Weigh
) -> tuple[Weights | None, float]:
    """The weights with 0 for the `empty` rows, and what the others were multiplied by."""
    if not len(empty):
        return weights, 1.0
    counts = np.ones(rows) if weights is None or weights.counts is None else weights.counts.copy()
    counts[empty] = 0
    weights = weigh(counts, None)
    return weights, float(np.asarray(weights.counts).sum() / (counts.sum() or 1))


def scatter_of(
    rows: Source | Summary, weights: Weights | None, added: ConditionalCovariance | None
) -> Scatter:
    return Scatter(rows, weights) if added is None else ExpectedScatter(rows, weights, added)


def learned(found: Survey) -> tuple[Gaps, ConditionalCovariance | None]:
    empty = found.by_column == found.n_rows
    if empty.all():
        raise InputError("every cell is missing; pass data that has values")
    empty_columns = tuple(np.flatnonzero(empty).tolist())
    if not found.by_column[~empty].any():  # As under a land mask: there is nothing to impute.
        parts = np.zeros(len(empty) * (2 if found.rows[0].dtype.kind == "c" else 1))
        factors = Factors(parts, parts, np.zeros((0, len(parts))), parts + 1)
        return Gaps(found.by_column, empty_columns, 0, factors), None
    rows, weights = np.concatenate(found.rows), np.concatenate(found.weights)
    if np.finfo(rows.dtype).bits > 64 and np.nanmax(np.abs(rows)) > np.finfo(float).max:
        raise InputError("the data has values beyond float64's range; divide it down")
    is_real, rows = rows.dtype.kind != "c", as_real(rows)
    missing = np.isnan(rows)
    if found.n_empty_rows:
        weights = weights * ~missing.all(axis=1)
    is_needed = (found.by_column[~empty] > found.n_empty_rows).any()
    factors = fit_factors(rows, None if is_needed else 0, weights)
    if is_real and is_needed:
        factors = factors.bounded_as(rows)
    gaps = Gaps(found.by_column, empty_columns, found.n_empty_rows, factors)
    added = ConditionalCovariance.of(factors, missing, weights, found.weight_by_column)
    return gaps, added if added.noise.any() or added.roots.any() else None
