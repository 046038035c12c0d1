"""The SVD of a matrix in the units of rows and columns that show its rank most clearly."""

from typing import Any, NamedTuple

import numpy as np

from eigenlens.decomposition.singular import svd
from eigenlens.decomposition.stack_svd import stack_svd
from eigenlens.decomposition.stacks import mapped, suits_jacobi
from eigenlens.linalg.norms import spread, units
from eigenlens.linalg.rank_rule import RankRule

UNEVEN = 30  # A ratio of units that costs a digit and a half, from which they need care.
_LEAST_CORE_CELLS = 1 << 20  # From here the solvers beat LAPACK on a long matrix.
_MOST_SWEEPS = 200  # Dense matrices take about five; banded ones converge slowly.


def _decomposed(cells: np.ndarray, rule: RankRule, vectors: bool) -> tuple[Any, Any, Any]:
    """U, s and Vh, of which U and Vh are empty unless `vectors` are wanted."""
    short, long = sorted(cells.shape[1:])
    if not vectors and not suits_jacobi(cells):
        (values,) = mapped(lambda part: (np.linalg.svdvals(part),), cells)
        # These differ in their last digits from those below, which must not change the rank.
        if not (abs(values / values[:, :1] - rule.rtol) < rule.tolerance.rounding).any():
            return cells[:, :, :0], values, cells[:, :0]
    if len(cells) == 1 and cells.size >= _LEAST_CORE_CELLS and long >= 3 * short:
        left, values, right = (factor[None] for factor in svd(cells[0], tol=0))
    else:
        left, values, right, *_ = stack_svd(cells, rule.tolerance)
    return (left, values, right) if vectors else (cells[:, :, :0], values, cells[:, :0])


class ScaledSVD(NamedTuple):
    """Matrices as diag(rows)·U·diag(s)·Vh·diag(columns)."""

    rows: np.ndarray
    U: np.ndarray
    s: np.ndarray
    Vh: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(
        cls, cells: np.ndarray, rule: RankRule, vectors: bool, rows: np.ndarray | None = None
    ) -> ScaledSVD:
        if rows is not None:
            cells = cells / rows[:, :, None]
        columns = rule.units(cells)
        factors = _decomposed(cells / columns[:, None], rule, vectors)
        return cls(np.ones(cells.shape[:2]) if rows is None else rows, *factors, columns)

    def take(self, chosen: np.ndarray) -> ScaledSVD:
        return self if chosen.all() else ScaledSVD(*(field[chosen] for field in self))


def _row_units(cells: np.ndarray) -> np.ndarray:
    """Sinkhorn and Knopp's iteration: with these out, rows and columns can all have one length."""
    rows = units(cells.mT)
    cells = cells / rows[:, :, None]
    for _ in range(_MOST_SWEEPS):
        cells /= units(cells)[:, None]
        step = units(cells.mT)
        step /= step.max(axis=1, keepdims=True)
        if step.min() > 0.9:
            break
        cells /= step[:, :, None]
        rows *= step
    return np.maximum(rows, np.finfo(float).tiny)


def _may_be_independent(cells: np.ndarray, plain: ScaledSVD, rule: RankRule) -> np.ndarray:
    """Where scaled rows may prove to be all independent, or more clearly so."""
    if cells.shape[1] > cells.shape[2]:
        return np.zeros(len(cells), bool)
    rows, margin = units(cells.mT), plain.s[:, -1] / plain.s[:, 0]
    if not (uneven := spread(rows) > max(UNEVEN, rule.alike)).any():
        return uneven
    largest = rows.max(axis=1, keepdims=True)
    # What sin(π) leaves of a row, among rows and columns that are otherwise in one unit.
    rounding = (rows > 1e-18) & (rows < 1e-14 * np.minimum(largest, 1))
    rounding &= spread(plain.columns)[:, None] == 1
    uneven = spread(np.where(rounding, largest, rows)) > max(UNEVEN, rule.alike)
    return uneven & (margin < max(1e-3, 2 * rule.rtol))


def _has_row_units(cells: np.ndarray, columns: np.ndarray, rule: RankRule) -> np.ndarray:
    """Where rows differ enough in size, once `columns` are out, to hide part of the rank.

    A minority of rows at the level of rounding, far below nine in ten of the rest, are rounding
    if the columns are in one unit, or are centred, which leaves such a row of one at the mean.
    """
    cells = cells / columns[:, None]
    rows = units(cells.mT)
    if not (uneven := spread(rows) > rule.rtol**-0.25).any():
        return uneven
    rows /= rows.max(axis=1, keepdims=True)
    level = rule.noise * rows.shape[1] ** 0.5
    small, rounding = rows < rule.rtol**0.5, (rows < level) & (rows > 1e-6 * level)
    apart = ((small & ~rounding).mean(axis=1) < 0.1) & (rounding.mean(axis=1) <= 0.5)
    centred = abs(cells.mean(axis=1)).max(axis=1) < rule.rtol**0.5
    apart &= centred | (spread(columns) <= rule.rtol**-0.25)
    return uneven & ~(apart & rounding.any(axis=1))


def equilibrated(cells: np.ndarray, rule: RankRule, vectors: bool) -> tuple[ScaledSVD, np.ndarray]:
    """The factors and the ranks, with columns scaled and, where that shows more, rows too.

    Scaling up a short row magnifies any absolute error that it has, such as centring leaves. So
    unless all rows come out independent, only values above the root of the threshold count then.
    """
    best = ScaledSVD.of(cells, rule, vectors)
    ranks, strict = rule.ranks(best.s), RankRule(rule.rtol**0.5, *rule[1:])
    if not rule.scaled:
        return best, ranks
    independent, clear = _may_be_independent(cells, best, rule), strict.ranks(best.s)
    if (hidden := clear < best.s.shape[1]).any():
        hidden &= _has_row_units(cells, best.columns, rule)
    if not len(tried := (independent | hidden).nonzero()[0]):
        return best, ranks
    other = ScaledSVD.of(cells[tried], rule, vectors, _row_units(cells[tried]))
    margin = np.maximum(best.s[tried, -1] / best.s[tried, 0], rule.rtol)
    full = independent[tried] & (other.s[:, -1] / other.s[:, 0] > margin)
    found = np.where(full, cells.shape[1], strict.ranks(other.s))
    better = full | (hidden[tried] & (found > clear[tried]) & (found >= ranks[tried]))
    for field, replacement in zip((*best, ranks), (*other, found), strict=True):
        field[tried[better]] = replacement[better]
    return best, ranks
