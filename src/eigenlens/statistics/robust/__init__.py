"""PCA of the rows that can be trusted. docs/methods/outliers.md describes the method."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.row_pass import RowPass
from eigenlens.decomposition.principal import Scatter, checked_truncation
from eigenlens.errors import InputError
from eigenlens.statistics.diagnostics.distances import Directions
from eigenlens.statistics.diagnostics.outliers import Limits
from eigenlens.statistics.missing.factor_model import as_real
from eigenlens.statistics.missing.imputation import Imputer
from eigenlens.statistics.robust.limits import ROWS_A_COMPONENT, limits_of
from eigenlens.statistics.robust.sample import Sample, draw_sample
from eigenlens.statistics.robust.search import SMALL_TABLE, Rule, find_rule, least_widening
from eigenlens.statistics.selection import recommend

_FIRST_GUESS, _RANK_FOR_ALL = 10, 50  # The first is ROBPCA's usual kmax.
_MOST_SPARSE_CELLS = 2e9  # About ten seconds a pass.
_FEWEST_UNSEEN = 30  # For a median to go by.
_MOST_OVERFIT = 1.25  # Ten rows a component allow no more.
_FEWEST_ROWS = 5  # Among fewer, none can be called an outlier.

Count = int | np.integer | float | str | None


@dataclass(frozen=True, eq=False)
class Verdict:
    """Which rows a robust fit trusts."""

    trusted: np.ndarray  # Whether each row is.
    counts: np.ndarray  # The weights with which an ordinary fit is the robust one.
    spreads: np.ndarray  # A robust standard deviation of each column, over all rows.
    shift: np.ndarray
    directions: Directions | None = None  # In which rows were left out, for rows less `shift`.
    skewed: bool = False

    passes = 4  # To sort the rows, sample them, judge them and set the limits.

    def limits(self, imputer: Imputer, source: Source) -> Limits:
        """For that fit."""
        limits, _ = limits_of(imputer, source, self.counts, self.skewed)
        if self.directions is None:
            return limits
        vectors, centres = self.directions
        moved = centres - vectors @ as_real(imputer.fitted.mean - self.shift)
        return limits._replace(directions=Directions(vectors, moved))


def can_measure(source: Source) -> bool:
    """Residuals are dense, so a sparse matrix costs as much as a full one."""
    return not source.sparse or source.estimated_rows * source.width <= _MOST_SPARSE_CELLS


def rereadable(source: Source) -> Source:
    """The same rows in a source that a robust fit can use."""
    if (again := source.replayed()) is None:
        raise InputError(
            "a robust fit reads the rows several times, and this stream can be read only once; "
            "pass a list of blocks or a path"
        )
    return again


def _rule(sample: Sample, k: Count) -> Rule:
    """A share of the variance or "auto" is judged on the rows that a first search trusts."""
    cells = sample.cells
    rows, width = cells.shape
    parts, most = width // len(sample.shift), min(max(rows // ROWS_A_COMPONENT, 1), width)
    if rows <= SMALL_TABLE:  # Chance would let the verdict on a few rows flip with k.
        k = None
    if isinstance(k, int | np.integer):
        return find_rule(cells, min(parts * int(k), most))
    rank = min(_RANK_FOR_ALL if k is None else _FIRST_GUESS, (rows + 5) // 6, width)
    rule = find_rule(cells, rank)
    if k is None:
        return rule
    regular = Scatter(MemorySource(rule.imputed(cells[rule.measures(cells).max(axis=0) <= 1])))
    if isinstance(k, str):
        wanted = max(recommend(regular, False).k, 1)
    else:
        wanted = len(regular.components(k).singular_values)
    return rule if min(wanted, most) == rank else find_rule(cells, min(wanted, most))


def _measures(rule: Rule, factor: np.ndarray, cells: np.ndarray, _first_row: int) -> np.ndarray:
    cells = as_real(cells)
    cells *= factor
    return rule.measures(cells)


def _severity(source: Source, sample: Sample, rule: Rule) -> np.ndarray:
    """At most 1 for a row that can be trusted."""
    work = RowPass(partial(_measures, rule, sample.factor), "judging", sample.shift)
    along, across, apart = np.hstack(source.scan(work))
    unseen = sample.counted.copy()
    unseen[sample.rows] = False
    # Components that are mostly noise fit the sample far better than they do the other rows.
    if np.count_nonzero(unseen) >= _FEWEST_UNSEEN and (own := np.median(across[sample.rows])):
        across = across / np.clip(np.median(across[unseen]) / own, 1, _MOST_OVERFIT)
    return np.maximum(np.maximum(along, across), apart)


def judge_rows(
    source: Source, k: Count, scale: bool | np.ndarray, counts: np.ndarray | None = None
) -> Verdict:
    """The rows whose ordinary PCA is the robust one. Each with a weight has one vote.

    `scale` is True to divide the columns by their robust spreads, or a divisor for each.
    """
    if not can_measure(source):
        raise InputError(
            f"a robust fit visits a sparse matrix's zeros too, up to {_MOST_SPARSE_CELLS:,.0f} "
            "cells; use fewer rows or columns, or fit it to the scores of an ordinary PCA"
        )
    counted = np.ones(source.rows, bool) if counts is None else counts > 0
    rows, weights = int(np.count_nonzero(counted)), 1.0 if counts is None else counts
    checked_truncation(None if isinstance(k, str) and k == "auto" else k, rows, source.width)
    count = int(k) if isinstance(k, int | np.integer) else 1
    sample = draw_sample(source, counted, count, scale)
    counted, cells = sample.counted, sample.cells
    if len(cells) < _FEWEST_ROWS:
        return Verdict(counted, counted * weights, sample.spreads, sample.shift)
    rule = _rule(sample, k)
    severity = _severity(source, sample, rule)
    widening = least_widening(severity[counted], count)
    trusted, directions = counted & (severity <= widening), None
    vectors, centres = rule.deciding_directions(
        cells[~trusted[sample.rows]], len(cells) <= SMALL_TABLE
    ).scaled(widening)
    if len(vectors) and np.isfinite(vectors := vectors * sample.factor).all():
        directions = Directions(vectors, centres)
    return Verdict(
        trusted, trusted * weights, sample.spreads, sample.shift, directions, rule.skewed
    )
