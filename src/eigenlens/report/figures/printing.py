"""A chart as a matplotlib figure."""

import base64
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eigenlens.report.charts import Chart, Labels, Line, Mark, OfGroup, Panel, Points
from eigenlens.report.figures import labels, marks, ticks
from eigenlens.report.figures.canvas import Plot, styled
from eigenlens.report.items import Items
from eigenlens.wording import shortened

_LETTERS_PER_INCH = 13.5  # In a legend.


def draw(chart: Chart) -> Plot:
    across, (width, height) = len(chart.widths), chart.size
    heights = chart.heights or [1] * -(-len(chart.panels) // across)
    inches = [
        (
            width * chart.widths[index % across] / sum(chart.widths),
            height * heights[index // across] / sum(heights),
        )
        for index in range(len(chart.panels))
    ]
    named = [
        (ticks.labelled(panel.x, "x", size[0]), ticks.labelled(panel.y, "y", size[1] - 0.5))
        for panel, size in zip(chart.panels, inches, strict=True)
    ]
    everything = [mark for panel in chart.panels for mark in panel.marks]
    items = next((mark.of for mark in everything if isinstance(mark, Points) and mark.of), None)
    shown = [list(_shown(panel, panel.marks, items)) for panel in chart.panels]
    keys = list(marks.keys_of(items)) if items else []
    heading = shortened(items.coloured_by.name) if items and items.coloured_by else ""
    texts = [heading, *(name for name, _ in keys), *_texts(chart.panels, shown)]
    texts += [text for pair in named for each in pair for text in (each or {}).values()]

    with styled("".join(texts)):
        plot = Plot(chart.title, chart.caption, chart.size)
        grid = plot.subplots(
            len(heights),
            across,
            sharex="col" if chart.share_x else False,
            sharey="row" if chart.share_y else False,
            squeeze=False,
            width_ratios=chart.widths,
            height_ratios=heights,
        ).ravel()
        entries = {}
        for axes, panel, own, (x, y), size in zip(
            grid, chart.panels, shown, named, inches, strict=False
        ):
            for mark in own:
                entries[getattr(mark, "name", "")] = marks.draw(mark, axes)
            ticks.apply(axes, "x", panel.x, x, size[0])
            ticks.apply(axes, "y", panel.y, y, size[1])
            axes.set_title(panel.title, loc="left", weight="bold", size=8.5, pad=4)
            if panel.aspect:
                axes.set_aspect(panel.aspect, "box")
        for unused in grid[len(chart.panels) :]:
            unused.remove()
        entries.pop("", None)
        _add_legend(plot, [*keys, *entries.items()], heading)
        if chart.note:
            plot.footnote(chart.note)
        plot.align_ylabels()
        plot.settle()
        for axes, own in zip(grid, shown, strict=False):
            labels.place(axes, own)
    return plot


def image_address(chart: Chart) -> str:
    """The chart as SVG in a data URL, for a notebook."""
    with warnings.catch_warnings():
        # A character that no font here has is no fault, since the browser uses its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        picture = draw(chart).rendered("svg", 160)
    return "data:image/svg+xml;base64," + base64.b64encode(picture).decode()


def _shown(panel: Panel, some: Sequence[Mark], items: Items | None) -> Iterator[Mark]:
    """Without those of other groupings, and held within the limits of logarithmic axes."""
    for mark in some:
        if isinstance(mark, OfGroup):
            if items and mark.grouping is items.coloured_by:
                yield from _shown(panel, mark.marks, items)
            continue
        for side, axis in (("x", panel.x), ("y", panel.y)):
            if axis.log and axis.limits and isinstance(mark, Points | Line | Labels):
                held: dict[str, Any] = {side: np.clip(getattr(mark, side), *axis.limits)}
                mark = mark._replace(**held)
        yield mark


def _texts(panels: Sequence[Panel], shown: list[list[Mark]]) -> Iterator[str]:
    for panel, own in zip(panels, shown, strict=True):
        yield from (panel.title, panel.x.title, panel.y.title)
        for mark in own:
            yield from mark.texts if isinstance(mark, Labels) else [getattr(mark, "quantity", "")]


def _add_legend(plot: Plot, entries: list[tuple[str, Any]], heading: str) -> None:
    """Above the axes, in as many columns as fit."""
    if not entries:
        return
    names, handles = zip(*entries, strict=True)
    widths = [4 + sum(1 if letter < "\u2e80" else 1.8 for letter in name) for name in names]
    room = _LETTERS_PER_INCH * plot.get_figwidth()
    columns = len(names) if sum(widths) <= room else max(1, int(room // max(widths)))
    legend = plot.legend(
        handles,
        ["name"] * len(names),
        loc="outside upper center",
        ncols=math.ceil(len(names) / math.ceil(len(names) / columns)),
        title=heading or None,
        title_fontproperties={"size": 8.5, "weight": "bold"},
        handlelength=1.4,
        borderpad=0,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # Given at the start, a name with a leading underscore is dropped.
