"""The model of normal rows, and limits that hold for rows which it has not seen."""

import numbers
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from eigenlens.apps.monitoring.gauge import Gauge, Readings
from eigenlens.apps.monitoring.limits import Limits, t2_limit, t2_rate
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError, listed
from eigenlens.io.shard import placeholder
from eigenlens.model.fitting import fit_pca
from eigenlens.model.result import PCAModel
from eigenlens.statistics.diagnostics.outliers import rounding, subspace, unit
from eigenlens.statistics.robust import judge_rows

_LEAST_ROWS = 5
_FOLDS = 5
_MOST_HELD_OUT = 500  # Enough to measure how much better a model fits its own rows.
_MOST_COPIED_CELLS = 1 << 16
_NEGLIGIBLE_SHIFT = 0.03
_ROUNDING_MARGIN = 3  # New rows may have been rounded more often than once.
_WIDEST_UNITS = 1e60


class Fit(NamedTuple):
    gauge: Gauge
    own_limits: Callable[[], Limits]  # For the rows that were fitted, which few users check.
    own_noise: np.ndarray
    readings: Readings  # Of those rows.
    left_out: int


def fit(source: Source, k: Any, scale: bool, robust: bool, alpha: float) -> Fit:
    if source.estimated_rows < _LEAST_ROWS or source.width < 2:
        raise InputError(
            f"a monitor needs at least {_LEAST_ROWS} normal rows and 2 columns, and there are "
            f"{source.rows:,} x {source.width:,}; give it more"
        )
    _check_count(k, min(source.estimated_rows - 2, source.width - 1))
    trusted = judge_rows(source, k, scale).trusted if robust else None
    model, _, counts, _ = fit_pca(source, k, scale=scale, weights=trusted)
    kept = None if counts is None else counts > 0
    return _calibrated(source, _usable(model, kept), kept, alpha)


def _check_count(k: Any, most: int) -> None:
    if isinstance(k, numbers.Integral) and not 1 <= int(k) <= most:
        raise InputError(
            f"k must be from 1 to {most:,}, which leaves a direction for Q, a fraction between 0 "
            f'and 1, or "auto"; got {k}'
        )


def _usable(model: PCAModel, kept: np.ndarray | None) -> PCAModel:
    """So as to leave Q a direction, and give T² none that is only rounding."""
    if model.gaps is not None and (empty := model.gaps.empty_columns):
        names = [model.columns[j] if model.columns else placeholder(j) for j in empty]
        raise InputError(f"the normal rows have no values in {listed(names)}; leave that out")
    if not (varying := int(np.count_nonzero(model.column_std))):
        raise InputError("every column is constant in the normal rows; give rows that vary")
    if not (model.scaled or 1 / _WIDEST_UNITS < model.column_std.max() < _WIDEST_UNITS):
        raise InputError("Q is a square, which would not fit a float in these units; scale them")
    rank = int(np.count_nonzero(~model.is_null))
    rows = model.n_rows if kept is None else int(kept.sum())
    return model.leading(max(min(rows - 2, varying - 1, rank), 1))


def _calibrated(source: Source, model: PCAModel, kept: np.ndarray | None, alpha: float) -> Fit:
    readings = Gauge(model).read(source, weights=kept)
    rows, k = len(readings.q), len(model.variances)
    used = np.ones(rows, bool) if kept is None else kept
    n = int(used.sum())
    noise = readings.squares / np.maximum(rows - readings.gaps, 1) * (model.n_present / n)
    if readings.gaps.any():
        readings = Gauge(model, noise).read(source, weights=kept)
    counted = used & ~np.isnan(readings.q)
    if counted.sum() < _LEAST_ROWS:
        raise InputError(f"too few normal rows have more than {k} values; choose a smaller k")
    fitted_q = readings.q[counted]
    unseen_q, t2_size = _cross_validate(source, model, noise, readings, used, counted)
    # Among few rows and many columns, new rows have smaller scores than F allows for.
    t2_used = t2_rate(k, n, t2_limit(k, n, alpha / 2) / min(max(t2_size, 1e-9), 1))
    floor = (
        _ROUNDING_MARGIN * rounding(model, subspace(model, k), source.epsilon) * unit(model)
    ) ** 2
    new = Limits.of(unseen_q, floor, k, n, alpha, alpha - t2_used, fitted=False)
    own = partial(Limits.of, fitted_q, floor, k, n, alpha, alpha / 2, fitted=True)
    optimism = unseen_q.mean() / fitted_q.mean() if fitted_q.mean() > floor else 1
    return Fit(Gauge(model, noise * optimism, new), own, noise, readings, model.n_present - n)


def _folds(used: np.ndarray) -> Iterator[range]:
    """Runs of rows, since neighbours in time are too alike to test each other."""
    places = np.flatnonzero(used)
    size = min(-(-len(places) // _FOLDS), _MOST_HELD_OUT)
    spans = list(pairwise(np.linspace(0, len(places), -(-len(places) // size) + 1).astype(int)))
    wanted = min(-(-_MOST_HELD_OUT // size), len(spans))
    for fold in range(wanted):
        start, stop = spans[(2 * fold + 1) * len(spans) // (2 * wanted)]
        yield range(places[start], places[stop - 1] + 1)


def _refitted(source: Source, rows: np.ndarray, k: int, scale: bool) -> PCAModel:
    """To some of the rows. A small array is quicker to copy than to weight."""
    block = source.block if isinstance(source, MemorySource) else None
    if isinstance(block, np.ndarray) and block.size <= _MOST_COPIED_CELLS:
        return fit_pca(MemorySource(block[rows]), k, scale=scale).model
    return fit_pca(source, k, scale=scale, weights=rows).model


def _cross_validate(
    source: Source,
    model: PCAModel,
    noise: np.ndarray,
    own: Readings,
    used: np.ndarray,
    counted: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The Q that each row would have as a new one, and the size of T² beside what F expects."""
    k, n = len(model.variances), int(used.sum())
    # Fitting shifts Q by about this many of its standard deviations, at the very most.
    if k * (2 / n) ** 0.5 + k * (2 * source.width) ** 0.5 / n < _NEGLIGIBLE_SHIFT:
        return own.q[counted], 1.0
    t2, q, held = own.t2.copy(), own.q.copy(), np.zeros(len(used), bool)
    for rows in _folds(used):
        span, others = slice(rows.start, rows.stop), used.copy()
        others[span], held[span] = False, counted[span]
        m = int(others.sum())
        without = _refitted(source, others, min(k, m - 1), model.scaled)
        unseen = Gauge(without, noise).read(source, rows)
        q[span] = np.where(np.isnan(unseen.q), q[span], unseen.q)
        t2[span] = unseen.t2 * m * max(m - k - 2, 1) / (m * m - 1) * (n - 1) / n
    q_ratio, t2_ratio = _ratio(q[held], own.q[held]), _ratio(t2[held], own.t2[held])
    # A model of all n rows errs only m/n times as much as one of m. Q keeps a little of the margin,
    # as its folds share rows and so vary together.
    q_size = 1 + (q_ratio - 1) * (3 * m / n + 1) / 4
    q *= np.where(held, q_size / (q_ratio or 1), q_size)
    return q[counted], 1 + (t2_ratio - 1) * m / n


def _ratio(unseen: np.ndarray, fitted: np.ndarray) -> float:
    return float(unseen.sum() / total) if (total := fitted.sum()) else 1.0
