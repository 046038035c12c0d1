"""PCA of the rows that can be trusted. docs/outliers.md describes the method and its limits."""

import numbers
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.machine import threads
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.decomposition.principal import checked_truncation, fit
from eigenlens.errors import InputError
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.distances import over_rows
from eigenlens.statistics.missing.factor_model import as_real
from eigenlens.statistics.robust.limits import ROWS_A_COMPONENT, limits_of
from eigenlens.statistics.robust.sample import Sample, draw_sample
from eigenlens.statistics.robust.search import Rule, find_rule, least_widening
from eigenlens.statistics.selection import recommend

_FIRST_GUESS, _RANK_FOR_ALL = 10, 50
_MOST_SPARSE_CELLS = 2e9
_PASSES = 4  # To sort the rows, sample them, judge them and set the limits.
_FEWEST_UNSEEN, _MOST_OVERFIT = 30, 1.25
_FEWEST_ROWS = 5  # Among fewer, none can be called an outlier.


class Verdict(NamedTuple):
    trusted: np.ndarray  # Whether each row is.
    counts: np.ndarray  # The weights with which an ordinary fit is the robust one.
    spreads: np.ndarray  # A robust standard deviation of each column, over all rows.

    def completed(self, model: PCAModel, source: Source) -> PCAModel:
        """That fit with its limits."""
        if model.scaled:  # A column that only outliers vary in still needs a scale to show them.
            spreads = np.where(model.column_std > 0, model.column_std, self.spreads)
            model = replace(model, column_std=spreads)
        accuracy = replace(model.accuracy, passes=model.accuracy.passes + _PASSES)
        limits, _ = limits_of(model, source, self.counts)
        return replace(model, accuracy=accuracy, limits=limits)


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


def _rule(sample: Sample, k: Any) -> Rule:
    """A share of the variance or "auto" is judged on the rows that a first search trusts."""
    cells = sample.cells
    rows, width = cells.shape
    parts, most = width // len(sample.shift), min(max(rows // ROWS_A_COMPONENT, 1), width)
    if isinstance(k, numbers.Integral):
        return find_rule(cells, min(parts * int(k), most))
    rank = min(_RANK_FOR_ALL if k is None else _FIRST_GUESS, (rows + 5) // 6, width)
    rule = find_rule(cells, rank)
    if k is None:
        return rule
    regular = MemorySource(rule.filled(cells[rule.measures(cells).max(axis=1) <= 1]))
    if k == "auto":
        wanted = max(recommend(regular, False, None).k, 1)
    else:
        wanted = len(fit(regular, k, False, False, None, None).singular_values)
    return rule if min(wanted, most) == rank else find_rule(cells, min(wanted, most))


def _measures(rule: Rule, factor: np.ndarray, cells: np.ndarray, _first_row: int) -> np.ndarray:
    return rule.measures(as_real(cells) * factor)


def _severity(source: Source, sample: Sample, rule: Rule) -> np.ndarray:
    """At most 1 for a row that can be trusted."""
    measure = partial(_measures, rule, sample.factor)
    along, across, apart = over_rows(source, measure, sample.shift, "judging").T
    unseen = sample.counted.copy()
    unseen[sample.rows] = False
    # Components that are mostly noise fit the sample far better than they do the other rows.
    if np.count_nonzero(unseen) >= _FEWEST_UNSEEN and (own := np.median(across[sample.rows])):
        across = across / np.clip(np.median(across[unseen]) / own, 1, _MOST_OVERFIT)
    return np.maximum(np.maximum(along, across), apart)


def judge_rows(source: Source, k: Any, scale: bool, counts: np.ndarray | None = None) -> Verdict:
    """The rows whose ordinary PCA is the robust one. Each with a weight has one vote."""
    if not can_measure(source):
        raise InputError(
            f"a robust fit visits a sparse matrix's zeros too, up to {_MOST_SPARSE_CELLS:,.0f} "
            "cells; use fewer rows or columns, or fit it to the scores of an ordinary PCA"
        )
    counted = np.ones(source.rows, bool) if counts is None else counts > 0
    rows = int(np.count_nonzero(counted))
    checked_truncation(None if isinstance(k, str) and k == "auto" else k, rows, source.width)
    count = int(k) if isinstance(k, numbers.Integral) else 1
    sample = draw_sample(source, counted, count, scale)
    trusted = counted = sample.counted
    if len(sample.cells) >= _FEWEST_ROWS:
        with threads.serial_blas():
            rule = _rule(sample, k)
        severity = _severity(source, sample, rule)
        trusted = counted & (severity <= least_widening(severity[counted], count))
    return Verdict(trusted, trusted * (1.0 if counts is None else counts), sample.spreads)
