"""When and where the incidents were, and the strongest beside the regular pattern."""

import numpy as np

from eigenlens.apps.modes.figures.axes import heading, label_places, label_times, places_height
from eigenlens.apps.modes.findings import amount, incident_records
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.report.figures.canvas import BLUE, INK, MUTED, RED, WIDE, Plot
from eigenlens.wording import shortened

_MOST_MARKED, _ACROSS, _MOST_PANELS, _CONTEXT, _MOST_CONTEXT = 400, 3, 6, 12, 300


def draw_overview(fit: ModeFit) -> Plot:
    found, records = fit.incidents, incident_records(fit, _MOST_MARKED)
    assert found is not None
    caption = "Red readings were higher than expected, and blue ones lower. A line shows how long."
    if len(found.place) > _MOST_MARKED:
        caption += f" These are the {_MOST_MARKED} strongest of {len(found.place):,}."
    plot = Plot("When and where", caption, (WIDE, 0.5 + places_height(fit)))
    axes, shown = plot.add_subplot(), slice(_MOST_MARKED)
    places, peaks, scores = found.place[shown], found.peak[shown], found.score[shown]
    colours = np.where(scores > 0, RED, BLUE).tolist()
    axes.hlines(places, found.start[shown] - 0.5, found.end[shown] + 0.5, colours, linewidth=2)
    axes.scatter(
        peaks, places, np.minimum(3 * np.abs(scores), 90), colours, alpha=0.7, linewidths=0
    )
    axes.grid(axis="y")
    label_times(axes, fit)
    label_places(axes, fit)
    plot.settle()

    def lines(index: int) -> list[str]:
        each = records[index]
        reading = f"{amount(each['value'])}, expected {amount(each['expected'])}"
        return [shortened(each["place"]), shortened(each["time"]), reading]

    plot.add_spots(axes, np.column_stack([peaks, places]), lines)
    return plot


def draw_strongest(fit: ModeFit) -> Plot:
    found, values = fit.incidents, fit.grid.values
    assert found is not None
    count = min(len(found.place), _MOST_PANELS)
    down = -(-count // _ACROSS)
    caption = "The readings around each, and dashed the regular pattern that stands in for them."
    plot = Plot("The strongest incidents", caption, (WIDE, 1.9 * down))
    for index in range(count):
        place, start, end, peak = (each[index] for each in found[:4])
        margin = max(_CONTEXT, end - start)
        first, last = (
            max(start - margin, peak - _MOST_CONTEXT),
            min(end + margin, peak + _MOST_CONTEXT),
        )
        rows = np.arange(max(first, 0), min(last + 1, len(values)))
        during, colour = (
            rows[(rows >= start) & (rows <= end)],
            RED if found.score[index] > 0 else BLUE,
        )
        axes = plot.add_subplot(down, _ACROSS, index + 1)
        axes.plot(rows, fit.regular[rows, place], "--", color=MUTED, linewidth=1)
        axes.plot(rows, values[rows, place], color=INK, linewidth=1.1)
        axes.plot(during, values[during, place], "o", color=colour, markersize=3.5)
        (label,) = fit.when([peak])
        axes.set_xticks([peak], [shortened(label, 26)])
        axes.locator_params(axis="y", nbins=4)
        heading(axes, shortened(fit.grid.places.labels[place], 30))
    return plot
