"""The readings of the place that a reader selects on a page, against the modes' sum."""

import numpy as np

from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.report.charts import WIDE, Axis, Chart, Line, Lookup, Panel
from eigenlens.report.palette import INK, RED
from eigenlens.report.thinning import largest, starts

_MOST_TIMES = 20_000  # A line of more is slow to draw.
_MOST_CELLS = 1_500_000  # Of readings, which take 8 MB of a page.


def _means(series: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Of each run of times, with a row for each column of `series`."""
    seen = ~np.isnan(series)
    counts = np.add.reduceat(seen, runs, dtype=int)
    return (np.add.reduceat(np.where(seen, series, 0), runs) / np.where(counts, counts, np.nan)).T


def chart(subject: ModesSubject) -> Chart:
    fit, (times, places) = subject.fit, subject.factors
    runs, ranked = starts(len(times), _MOST_TIMES), largest(subject.importance, len(places))
    held = np.sort(ranked[: max(_MOST_CELLS // len(runs), 1)])
    # As factors, the fitted values of every place take little more room than the profiles.
    fitted = Lookup(subject.places, ranked, places[ranked], _means(times, runs))
    observed = Lookup(subject.places, held, _means(subject.readings(held), runs))
    marks = Line(runs, observed, INK, 0.9, name="observed"), Line(runs, fitted, RED, name="fitted")

    caption = "Its readings, and what the modes add up to there. Select a place to see its own."
    if len(held) < len(ranked):
        caption += f" The page has the readings of the {len(held):,} places that matter most."
    if len(runs) < len(times):
        caption += f" A point is the mean of {runs[1]:,} times."
    panel = Panel(subject.time_axis, Axis(fit.grid.value_name), marks)
    return Chart("One place, observed and fitted", caption, [panel], (WIDE, 3), about=fitted)
