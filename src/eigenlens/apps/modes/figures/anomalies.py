"""When and where the incidents were, and the strongest beside the regular pattern."""

import numpy as np

from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.report.charts import WIDE, Axis, Chart, Line, Mark, Panel, Points
from eigenlens.report.palette import BLUE, INK, MUTED, RED
from eigenlens.wording import shortened, shortened_apart

_MOST_MARKED, _ACROSS, _MOST_PANELS, _CONTEXT, _MOST_CONTEXT = 400, 3, 6, 12, 300


def overview(subject: ModesSubject) -> Chart:
    found = subject.fit.incidents
    assert found is not None
    caption = "Red readings were higher than expected, and blue ones lower. A line shows how long."
    if len(found.place) > _MOST_MARKED:
        caption += f" These are the {_MOST_MARKED} strongest of {len(found.place):,}."
    marks: list[Mark] = []
    for sign, colour in ((1, RED), (-1, BLUE)):
        own = np.flatnonzero(sign * found.score[:_MOST_MARKED] > 0)
        places, breaks = found.place[own], np.full(len(own), np.nan)
        x = np.c_[found.start[own] - 0.5, found.end[own] + 0.5, breaks].ravel()
        sizes = np.sqrt(np.minimum(3 * np.abs(found.score[own]), 90))
        notes = {name: found.numbers[name][own] for name in ("value", "expected", "score")}
        marks.append(Line(x, np.repeat(places, 3), colour, 2, is_guide=True))
        marks.append(
            Points(found.peak[own], places, subject.places, places, colour, sizes, 0.7, notes)
        )
    panel = Panel(subject.time_axis, subject.place_axis._replace(grid=True), marks)
    return Chart("When and where", caption, [panel], (WIDE, 0.5 + subject.places_height))


def strongest(subject: ModesSubject) -> Chart:
    fit, found, values = subject.fit, subject.fit.incidents, subject.fit.grid.values
    assert found is not None
    names = shortened_apart(subject.places.names.at(found.place[:_MOST_PANELS].tolist()), 30)
    panels = []
    for index, name in enumerate(names):
        place, start, end, peak = (each[index] for each in found[:4])
        margin = max(_CONTEXT, end - start)
        first = max(start - margin, peak - _MOST_CONTEXT, 0)
        last = min(end + margin, peak + _MOST_CONTEXT, len(values) - 1)
        rows = np.arange(first, last + 1)
        during = rows[(rows >= start) & (rows <= end)]
        marks = (
            Line(rows, np.asarray(fit.regular[rows, place]), MUTED, dash="dash", name="regular"),
            Line(rows, values[rows, place], INK, name="observed"),
            Points(during, values[during, place], colour=RED if found.score[index] > 0 else BLUE),
        )
        tick = {float(peak): shortened(fit.when([peak])[0], 26)}
        across = subject.time_axis._replace(limits=(first - 0.5, last + 0.5), ticks=tick)
        panels.append(Panel(across, Axis(quantity=fit.grid.value_name), marks, name))
    caption = "The readings around each, and the regular pattern that stands in for them."
    size = WIDE, 0.3 + 1.9 * -(-len(panels) // _ACROSS)
    return Chart("The strongest incidents", caption, panels, size, widths=[1] * _ACROSS)
