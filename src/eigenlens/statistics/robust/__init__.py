"""Which rows can be trusted. docs/outliers.md describes the method and its limits."""

import numbers
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition.distances import over_rows
from eigenlens.decomposition.principal import _request as checked_request
from eigenlens.decomposition.principal import fit
from eigenlens.machine import threads
from eigenlens.solvers.operator import Weights
from eigenlens.sources.base import Source
from eigenlens.sources.memory import MemorySource
from eigenlens.statistics.choice import recommend
from eigenlens.statistics.robust.sample import Sample, as_real, draw_sample
from eigenlens.statistics.robust.search import Rule, find_rule, least_widening

ROWS_A_COMPONENT = 3  # With fewer, distances along the components say nothing.
_FIRST_GUESS, _RANK_FOR_ALL = 10, 50
_FEWEST_ROWS = 5  # Among fewer, none can be called an outlier.


class Verdict(NamedTuple):
    trusted: np.ndarray  # Whether each row is.
    spreads: np.ndarray  # A robust standard deviation of each column, over all rows.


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
    regular = MemorySource(cells[rule.severity(cells) <= 1])
    if k == "auto":
        wanted = max(recommend(regular, False, None).k, 1)
    else:
        wanted = len(fit(regular, k, False, False, None, None).singular_values)
    return rule if min(wanted, most) == rank else find_rule(cells, min(wanted, most))


def _severity(rule: Rule, factor: np.ndarray, cells: np.ndarray, _first_row: int) -> np.ndarray:
    return rule.severity(as_real(cells) * factor)


def judge_rows(source: Source, k: Any, scale: bool, weights: Weights | None = None) -> Verdict:
    """The rows whose ordinary PCA is the robust one. Each with a weight has one vote."""
    counts = None if weights is None else weights.counts
    counted = np.ones(source.rows, bool) if counts is None else counts > 0
    rows = int(np.count_nonzero(counted))
    checked_request(None if isinstance(k, str) and k == "auto" else k, rows, source.width)
    count = int(k) if isinstance(k, numbers.Integral) else 1
    sample = draw_sample(source, counted, count, scale)
    if rows < _FEWEST_ROWS:
        return Verdict(counted, sample.spreads)
    with threads.serial_blas():
        rule = _rule(sample, k)
    severity = over_rows(source, partial(_severity, rule, sample.factor), sample.shift, "judging")
    return Verdict(counted & (severity <= least_widening(severity[counted], count)), sample.spreads)
