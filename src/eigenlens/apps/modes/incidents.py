"""Finding the readings that depart from the regular pattern, and joining them into incidents."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.apps.modes.departures import (
    MARGIN,
    NORMAL_90,
    Departures,
    are_whole,
    quantiles,
    standardised,
)
from eigenlens.apps.modes.grid import Timeline
from eigenlens.apps.modes.imputation import canonical_order
from eigenlens.apps.modes.mode_count import standing_out
from eigenlens.apps.modes.seasonal import SeasonalMean, ratio
from eigenlens.apps.modes.smoothing import Series, refined
from eigenlens.statistics.missing import fit_factors
from eigenlens.statistics.pursuit import split_roughly

_FALSE_ALARM = 0.05  # The chance of any in a whole grid of normal noise.
_EDGE = 2.5  # An incident lasts while readings stay this many deviations out.
_SUSPECT = 4  # Deviations, which normal noise passes once in 16,000 readings.
_WINDOW = 5  # Rows over which a milder departure can add up to an incident.
_MOST_ROUNDS = 4
_ROUGH = 0.01  # The tolerance of the start, which only has to tell gross departures.
_SEASON = 14  # Days, over which the level that the seasonal mean rides on is taken.


class Incidents(NamedTuple):
    """One entry for each incident, the strongest first. `start` and `end` are both part of it."""

    place: np.ndarray
    start: np.ndarray
    end: np.ndarray
    peak: np.ndarray
    readings: np.ndarray
    value: np.ndarray  # This and the rest are at the peak.
    expected: np.ndarray
    score: np.ndarray  # In standard deviations of the place's noise, with a sign.

    @property
    def numbers(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in ("readings", "value", "expected", "score")}


NO_INCIDENTS = Incidents(*np.empty((5, 0), np.intp), *np.empty((3, 0)))


def find_incidents(values: np.ndarray, timeline: Timeline) -> tuple[Incidents, np.ndarray]:
    """The incidents, and the cells in them."""
    order = np.arange(values.shape[1])[canonical_order(values)]
    judged, back = _search(values.take(order, axis=1), timeline), np.argsort(order)
    runs, expected, scores = (each.take(back, axis=1) for each in judged)
    return _listed(runs, values, expected, scores), runs > 0


def _search(values: np.ndarray, timeline: Timeline) -> tuple[np.ndarray, ...]:
    """Each cell's incident, expected value and score. A round fits without the last's incidents."""
    seen, departures = ~np.isnan(values), Departures(values)
    spread = departures.spread
    # Pursuit cannot be led astray by incidents, so it gives a safe start.
    expected = split_roughly(values / spread, _ROUGH).low_rank * spread
    flagged = np.abs(standardised(values, expected, spread)) > _SUSPECT
    # Faint factors help to impute, but one may be little more than a place's own noise.
    cleaned = np.where(seen & ~flagged, values, expected) / spread
    rank = standing_out(cleaned, min(len(values) - 1, values.shape[1])).modes
    season = SeasonalMean(timeline, cleaned.mean(axis=1))
    for round_ in range(_MOST_ROUNDS):
        progress.report("looking for incidents", round_ / _MOST_ROUNDS)
        # Left out of the fit, a rush hour that only one place has would never come to look regular.
        flagged &= ~season.habitual(flagged, seen) & (seen & ~flagged).any(axis=0)
        kept = np.where(flagged, np.nan, values)
        series = refined(kept, timeline, fit_factors(kept, rank), rounds=1)
        expected, scores = _judged(values, series, departures)
        runs = _runs(scores, seen, _allowance(values, expected, scores))
        # Back in the fit, a suspect far outside its place's spread would hide in its own factor.
        is_gross = (np.abs(scores) > _SUSPECT) & (np.abs(values - expected) > _SUSPECT * spread)
        flagged, before = (runs > 0) | is_gross, flagged
        if np.count_nonzero(flagged != before) <= np.count_nonzero(flagged) // 50:
            break
    return runs, expected, scores


def _judged(
    values: np.ndarray, series: Series, departures: Departures
) -> tuple[np.ndarray, np.ndarray]:
    """The expected values and the scores, from the other cells' factors and seasonal means.

    A place's own past has no part in them, since it would follow an incident.
    """
    shared, rest = series.unusual()
    sudden = shared - _level(shared, _SEASON * series.season.period or len(shared))
    usual = series.filled - (rest + sudden @ series.axes.T) * series.unit
    # A reading draws the factors towards itself, which must not make it look more regular.
    rest[series.live] /= series.outside
    expected = series.filled - series.departures(shared, rest) * series.unit
    scores = departures.scores(expected)
    if series.season.period or not series.live.all():
        # What strikes most places at once passes for a factor, so only the season can show it.
        by_season = departures.scores(usual)
        sizes = np.nan_to_num(
            quantiles(np.where(np.isnan(values), np.nan, np.abs(by_season)).T, 0.7)
        )
        # It also shifts what is usual for its time of the week, so take the worst of each first.
        group, worst = series.season.group, np.zeros(len(sizes))
        np.maximum.at(worst, group, sizes * series.live)
        struck = (sizes > _SUSPECT) & (sizes >= worst[group]) & bool(series.season.period)
        struck |= ~series.live  # No other place is left to judge these by.
        expected[struck], scores[struck] = usual[struck], by_season[struck]
    return expected, scores


def _level(series: np.ndarray, span: int) -> np.ndarray:
    """What changes slowly, as with the seasons: a line through the medians of spans of rows."""
    rows, level = np.arange(len(series)), np.zeros_like(series)
    spans = np.array_split(rows, max(len(rows) // span, 1))
    medians = np.array([np.median(series[each], axis=0) for each in spans])
    for column, own in zip(level.T, medians.T, strict=True):
        column[:] = np.interp(rows, [each.mean() for each in spans], own)
    return level


def _allowance(values: np.ndarray, expected: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The scores, less what the skew of small counts explains: Cornish and Fisher's first term."""
    if not are_whole(values).all():
        return scores
    skew = np.where(scores > 0, _limit(values.size) ** 2 / 6, 0.5)
    return scores * np.fmax(1 - ratio(skew, np.abs(values - expected)), 0)


def _limit(cells: int) -> float:
    return -MARGIN * NormalDist().inv_cdf(_FALSE_ALARM / 2 / cells)


def _runs(scores: np.ndarray, seen: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """For each cell the number of its incident, or 0."""
    limit = _limit(scores.size)
    mild = np.pad(np.clip(evidence, -limit, limit), ((_WINDOW // 2,) * 2, (0, 0)))
    sums = sum(mild[shift : shift + len(scores)] for shift in range(_WINDOW))
    # Where departures persist anyway, their sums are large as a rule.
    usual = np.maximum(
        quantiles(np.where(seen, np.abs(sums), np.nan), 0.8) / NORMAL_90, _WINDOW**0.5
    )
    alarming = ((np.abs(evidence) > limit) | (np.abs(sums) > limit * usual)).T[seen.T]

    # Each place's readings in turn, so that a missing one does not cut an incident in two.
    places, readings = np.nonzero(seen.T)[0], scores.T[seen.T]
    side = np.sign(readings) * (np.abs(readings) > _EDGE)
    lull = (side[:-2] == side[2:]) & (places[:-2] == places[2:]) & (side[:-2] * readings[1:-1] > 0)
    side[1:-1] = np.where(lull, side[:-2], side[1:-1])
    run = np.cumsum(np.r_[True, (np.diff(side) != 0) | (np.diff(places) != 0)])
    numbers = np.zeros(seen.T.shape, np.intp)
    numbers[seen.T] = run * (np.bincount(run, alarming & (side != 0)) > 0)[run]
    return numbers.T


def _listed(
    runs: np.ndarray, values: np.ndarray, expected: np.ndarray, scores: np.ndarray
) -> Incidents:
    places, rows = np.nonzero(runs.T)
    run = np.cumsum(np.diff(runs[rows, places], prepend=0) != 0)  # Rising, whatever their numbers.
    sizes = np.abs(scores[rows, places])
    _, first, counts = np.unique(run, return_index=True, return_counts=True)
    peaks = np.lexsort((-sizes, run))[first]
    order = np.argsort(-sizes[peaks], kind="stable")
    first, counts, at = first[order], counts[order], (rows[peaks[order]], places[peaks[order]])
    spans = rows[first], rows[first + counts - 1]
    return Incidents(at[1], *spans, at[0], counts, values[at], expected[at], scores[at])
