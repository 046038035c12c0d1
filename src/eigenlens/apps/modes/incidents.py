"""Finding the readings that depart from the regular pattern, and joining them into incidents."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.apps.modes.grid import Timeline
from eigenlens.apps.modes.mode_count import recommended_modes
from eigenlens.apps.modes.seasonal import SeasonalMean, ratio
from eigenlens.apps.modes.smoothing import Series, refined
from eigenlens.core.machine import threads
from eigenlens.statistics.missing import fit_factors
from eigenlens.statistics.pursuit import split_roughly

_FALSE_ALARM = 0.05  # The chance of any in a whole grid of normal noise,
_MARGIN = 1.1  # before this allowance for the error in the noise's size.
_EDGE = 2.5  # An incident lasts while readings stay this many deviations out.
_SUSPECT = 4
_WINDOW = 5  # Rows over which a milder departure can add up to an incident.
_MOST_ROUNDS = 4
_LEAST_NOISE = 1e-4  # Of a place's spread. Less is the error of the fit itself.
_ROUNDING = 12**-0.5  # The least noise of whole numbers.
_FEWEST_READINGS = 20
_ROUGH = 0.01
_SEASON = 14  # Days, over which the level that the rhythm rides on is taken.
_PIECE_CELLS = 1 << 16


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
    """The incidents, and the cells in them. Each round fits the pattern without the last's."""
    seen, spread = ~np.isnan(values), _spread(values)
    # Pursuit cannot be led astray by incidents, so it gives a safe start.
    expected = split_roughly(values / spread, _ROUGH).low_rank * spread
    flagged = np.abs(_scores(values, expected, spread)) > _SUSPECT
    # Faint factors help to fill gaps, but one may be little more than a place's own noise.
    cleaned = np.where(seen & ~flagged, values, expected) / spread
    most = min(len(values) - 1, values.shape[1])
    rank = recommended_modes(cleaned - cleaned.mean(axis=0), True, most, None)[1]
    rhythm = SeasonalMean(timeline, cleaned.mean(axis=1))
    for round_ in range(_MOST_ROUNDS):
        progress.report("looking for incidents", round_ / _MOST_ROUNDS)
        # Left out of the fit, a rush hour that only one place has would never come to look regular.
        flagged &= ~rhythm.habitual(flagged, seen) & (seen & ~flagged).any(axis=0)
        kept = np.where(flagged, np.nan, values)
        series = refined(kept, timeline, fit_factors(kept, rank), rounds=1)
        expected, scores = _judged(values, series, spread)
        runs = _runs(scores, seen, _allowance(values, expected, scores))
        flagged, before = runs > 0, flagged
        if np.count_nonzero(flagged != before) <= np.count_nonzero(flagged) // 50:
            break
    return _listed(runs, values, expected, scores), flagged


def _by_places(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Run a function of each place's own cells on a few places at a time, in the cache."""

    def run(*arrays: np.ndarray) -> np.ndarray:
        step = max(_PIECE_CELLS // len(arrays[0]), 8)

        def some(start: int) -> np.ndarray:
            return function(*(np.asfortranarray(a[..., start : start + step]) for a in arrays))

        return np.hstack(list(threads.run_in_order(some, range(0, arrays[0].shape[1], step))))

    return run


def _middle(cells: np.ndarray, share: float = 0.5) -> np.ndarray:
    """A quantile of each column, without its NaN."""
    ranks = (share * (np.count_nonzero(~np.isnan(cells), axis=0) - 1)).round().astype(int)
    return np.sort(cells, axis=0)[ranks, np.arange(cells.shape[1])]


@_by_places
def _spread(values: np.ndarray) -> np.ndarray:
    distances = np.abs(values - _middle(values))
    spread = _middle(distances, 0.8)
    spread = np.where(spread > 0, spread, np.nanmean(distances, axis=0))
    return np.where(spread > 0, spread, 1)


def _judged(
    values: np.ndarray, series: Series, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The expected values and the scores, from the factors and the rhythm of the other cells.

    A place's memory has no part in them, since it would follow an incident.
    """
    shared, rest = series.unusual()
    sudden = shared - _level(shared, _SEASON * series.rhythm.period or len(shared))
    usual = series.filled - (rest + sudden @ series.axes.T) * series.unit
    # A reading draws the factors towards itself, which must not make it look more regular.
    rest[series.live] /= series.outside
    expected = series.filled - series.departures(shared, rest) * series.unit
    scores = _scores(values, expected, spread)
    if series.rhythm.period or not series.live.all():
        # What strikes most places at once passes for a factor, so only the rhythm can show it.
        by_rhythm = _scores(values, usual, spread)
        sizes = np.nan_to_num(_middle(np.where(np.isnan(values), np.nan, np.abs(by_rhythm)).T, 0.7))
        # It also shifts what is usual for its time of the week, so take the worst of each first.
        group, worst = series.rhythm.group, np.zeros(len(sizes))
        np.maximum.at(worst, group, sizes * series.live)
        struck = (sizes > _SUSPECT) & (sizes >= worst[group]) & bool(series.rhythm.period)
        struck |= ~series.live  # No other place is left to judge these by.
        expected[struck], scores[struck] = usual[struck], by_rhythm[struck]
    return expected, scores


def _level(series: np.ndarray, span: int) -> np.ndarray:
    """What changes slowly, as with the seasons: a line through the medians of spans of rows."""
    rows, level = np.arange(len(series)), np.zeros_like(series)
    spans = np.array_split(rows, max(len(rows) // span, 1))
    medians = np.array([np.median(series[each], axis=0) for each in spans])
    for column, own in zip(level.T, medians.T, strict=True):
        column[:] = np.interp(rows, [each.mean() for each in spans], own)
    return level


@_by_places
def _scores(values: np.ndarray, expected: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Departures in standard deviations, which at each place are a line in the expected size."""
    departures, seen = (values - expected) / spread, ~np.isnan(values)
    sizes, counts = np.abs(departures), seen.sum(axis=0)
    noise = _middle(sizes, 0.8) / 1.2816
    levels = np.abs(expected) / spread * seen
    levels = (levels - levels.sum(axis=0) / counts) * seen
    squares = np.einsum("tp,tp->p", levels, levels)
    for _ in range(2):
        capped = np.fmin(sizes, 3 * noise) * seen
        mean, slope = capped.sum(axis=0) / counts, np.einsum("tp,tp->p", capped, levels)
        line = mean + levels * np.maximum(ratio(slope, squares), 0)
        noise = np.maximum(line, mean / 2) * np.sqrt(np.pi / 2)
    # A deviation that is judged from few readings may be far too small.
    least = np.maximum(_ROUNDING * _are_whole(values) / spread, _LEAST_NOISE)
    noise = np.maximum(noise * (1 + _FEWEST_READINGS / counts), least)
    return np.where(seen, departures / noise, 0)


def _are_whole(values: np.ndarray) -> np.ndarray:
    return ~(np.floor(values) < values).any(axis=0)


def _allowance(values: np.ndarray, expected: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The scores, less what the skew of small counts explains: Cornish and Fisher's first term."""
    if not _are_whole(values).all():
        return scores
    skew = np.where(scores > 0, _limit(values.size) ** 2 / 6, 0.5)
    return scores * np.fmax(1 - ratio(skew, np.abs(values - expected)), 0)


def _limit(cells: int) -> float:
    return -_MARGIN * NormalDist().inv_cdf(_FALSE_ALARM / 2 / cells)


def _runs(scores: np.ndarray, seen: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """For each cell the number of its incident, or 0."""
    limit = _limit(scores.size)
    mild = np.pad(np.clip(evidence, -limit, limit), ((_WINDOW // 2,) * 2, (0, 0)))
    sums = sum(mild[shift : shift + len(scores)] for shift in range(_WINDOW))
    # Where departures persist anyway, their sums are large as a rule.
    usual = np.maximum(_middle(np.where(seen, np.abs(sums), np.nan), 0.8) / 1.2816, _WINDOW**0.5)
    alarming = ((np.abs(evidence) > limit) | (np.abs(sums) > limit * usual)).T[seen.T]

    # Each place's readings in turn, so that a gap does not cut an incident in two.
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
    run, sizes = runs[rows, places], np.abs(scores[rows, places])
    _, first, counts = np.unique(run, return_index=True, return_counts=True)
    peaks = np.lexsort((-sizes, run))[first]
    order = np.argsort(-sizes[peaks], kind="stable")
    first, counts, at = first[order], counts[order], (rows[peaks[order]], places[peaks[order]])
    spans = rows[first], rows[first + counts - 1]
    return Incidents(at[1], *spans, at[0], counts, values[at], expected[at], scores[at])
