"""Imputing a grid: from the other places, and from time where that has more to tell."""

from typing import NamedTuple

import numpy as np

from eigenlens.apps.modes.grid import Timeline
from eigenlens.apps.modes.intake.absence import LONGEST_SCALE
from eigenlens.apps.modes.smoothing import refined
from eigenlens.core.machine import threads
from eigenlens.core.machine.pieces import in_pieces
from eigenlens.statistics.missing import fit_factors
from eigenlens.statistics.missing.factor_model import Factors

_MOST_ROUNDS = 3
_ALWAYS_TRIED = 8  # Factors, which cost little and may suit a small grid.
_OVERSHOOT = 0.25  # Of the range of the readings.
_GLITCH = 0.01  # Of the greatest reading: how far below zero a faulty counter goes.
_AMPLE = 50  # With this many readings for each factor, a row's own are within 1% of the best.
# More readings of a place would lower its error by under 1%, unless there are over 50 factors.
_ENOUGH_READINGS, _ALWAYS_USED = 2500, 1 << 21
# 400 pairs of rows measure a correlation to 0.05. Chance passes 4.5 deviations once in 300,000.
_SAMPLED_PAIRS, _BEYOND_CHANCE, _WORTHWHILE = 400, 4.5, 0.05


class Imputation(NamedTuple):
    filled: np.ndarray
    factors: Factors
    order: np.ndarray | slice  # The places, as the factors have them.
    plain: bool  # The factors are well determined at every time, and leave independent noise.


def canonical_order(values: np.ndarray) -> np.ndarray | slice:
    """An order of the places that their readings decide.

    The many iterations that a small grid gets would magnify rounding that depends on the order.
    """
    if values.size > _ALWAYS_USED:
        return slice(None)
    ramp = np.linspace(1, 2, len(values))[:, None]
    return np.lexsort(
        [np.nansum(np.ascontiguousarray(values * ramp), axis=0), np.nanmax(values, 0)]
    )


def impute(values: np.ndarray, timeline: Timeline) -> Imputation:
    if isinstance(order := canonical_order(values), slice):
        return _imputed(values, timeline)
    found = _imputed(values.take(order, axis=1), timeline)
    return found._replace(filled=found.filled.take(np.argsort(order), axis=1), order=order)


def _imputed(values: np.ndarray, timeline: Timeline) -> Imputation:
    most = max(min(values.shape) // 2, _ALWAYS_TRIED)  # More factors cannot be told from noise.
    surveys = in_pieces(lambda rows: _survey(values[rows]), values)
    lows, highs, counts, fewest = map(np.array, zip(*surveys, strict=True))
    low, high = _limits(np.fmin.reduce(lows), np.fmax.reduce(highs), counts.sum(axis=0), values)
    factors = fit_factors(_enough(values, counts.sum(axis=0).min()), most=most, in_time=True)
    ample = fewest.min() >= _AMPLE * max(factors.rank, 1)
    if not ample or _is_autocorrelated(values, timeline, factors):
        filled = refined(values, timeline, factors, 1 if ample else _MOST_ROUNDS).filled
        return Imputation(np.clip(filled, low, high, out=filled), factors, slice(None), False)
    filled = np.empty(values.shape)

    def guess(rows: slice) -> None:
        filled[rows] = values[rows]
        factors.fill(filled[rows], (low, high))

    in_pieces(guess, values)
    return Imputation(filled, factors, slice(None), True)


def _enough(values: np.ndarray, fewest: int) -> np.ndarray:
    """The rows to learn the factors from, given the fewest readings that a place has."""
    share = max(_ENOUGH_READINGS / fewest, _ALWAYS_USED / values.size)
    if share > 0.5:
        return values
    return values[np.random.default_rng(0).random(len(values)) < share]


def _survey(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Each place's least and greatest reading and their number, and the fewest at one time."""
    seen = (rows == rows).view(np.uint8)
    by_place, by_time = (seen.sum(axis, np.min_scalar_type(seen.shape[axis])) for axis in (0, 1))
    return np.fmin.reduce(rows), np.fmax.reduce(rows), by_place.astype(int), int(by_time.min())


def _limits(
    low: np.ndarray, high: np.ndarray, counts: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The bounds of each place's estimates: a little past its readings, more if they are few."""
    if high.max() - low.min() <= LONGEST_SCALE and not (np.floor(values) < values).any():
        return np.full_like(low, low.min()), np.full_like(high, high.max())  # Ratings.
    margin = (high - low) * np.minimum(_OVERSHOOT + 25 / counts, 1)
    margin = np.minimum(margin, _OVERSHOOT * (high.max() - low.min()))
    like_counts = low.min() >= -_GLITCH * high.max()
    return np.maximum(low - margin, np.minimum(low, 0) if like_counts else -np.inf), high + margin


def _is_autocorrelated(values: np.ndarray, timeline: Timeline, factors: Factors) -> bool:
    """Whether what the factors leave recurs a row or a day later, at any place or over all."""
    day = 1 if timeline.calendar is None else len(timeline.calendar.slots)
    lags = sorted({0, 1, min(day, len(values) // 2)})
    count = len(values) - lags[-1]
    rows = np.random.default_rng(0).choice(count, min(count, _SAMPLED_PAIRS), replace=False)

    def left(lag: int) -> np.ndarray:
        cells = values[rows + lag]
        cells -= factors.expected(cells)
        cells /= np.where(factors.spread > 0, factors.spread, np.inf)
        return np.where(cells == cells, cells, 0)

    first, *later = threads.run_in_order(left, lags)
    products = first * np.array(later)
    sums, squares = products.sum(axis=1), np.einsum("ltp,ltp->lp", products, products)
    scores = sums / np.sqrt(squares + 1e-30)
    correlations = scores.mean(axis=1) / np.sqrt(len(rows))
    return bool(scores.max() > _BEYOND_CHANCE or correlations.max() > _WORTHWHILE)
