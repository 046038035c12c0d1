"""Drawing rows as points, with a colour, a marker and an ellipse for each group."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures.canvas import BLUE, COLOURS, FAINT, Plot, unit_circle
from eigenlens.wording import counted, shortened

COVERAGE = 0.95
_MARKERS = "os^DvPX"  # Seven against ten colours, so that no two groups share both.
_MOST_GROUPS = 20
CROWD = 5000  # More points than this are drawn as a bitmap, and see-through.
_LAYERS = 8  # Groups take turns, or in a crowd the last would cover all the others.


class Group(NamedTuple):
    name: str
    rows: np.ndarray
    colour: str
    marker: str = "o"
    is_level: bool = False  # One category, and not all rows or those left over.


def groups_of(study: Study, ungrouped_colour: str = BLUE) -> list[Group]:
    """The groups that can be told apart, which are the largest, and then the remaining rows."""
    column = study.data.group
    if column is None:
        return [Group("", np.arange(study.model.n_rows), ungrouped_colour)]
    sizes = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
    count = len(sizes) if len(sizes) <= _MOST_GROUPS else len(COLOURS) - 1
    shown = np.sort(np.argsort(-sizes, kind="stable")[:count])
    groups = [
        Group(
            column.levels[code],
            np.flatnonzero(column.codes == code),
            COLOURS[place % len(COLOURS)],
            _MARKERS[place % len(_MARKERS)],
            is_level=True,
        )
        for place, code in enumerate(shown)
    ]
    others = np.flatnonzero(~np.isin(column.codes, [*shown, -1]))
    groups.append(Group(counted(len(sizes) - count, "other"), others, FAINT))
    groups.append(Group("not given", np.flatnonzero(column.codes < 0), "#7b8794", "*"))
    return [group for group in groups if len(group.rows)]


def scatter(axes: Axes, points: np.ndarray, groups: list[Group], faded: bool = False) -> None:
    """Draw every row."""
    crowded = len(points) > CROWD
    size = np.clip(16 / len(points) ** 0.25, 1.5, 5.5) * (0.8 if faded else 1)
    alpha = (0.45 if crowded else 0.85) * ((0.3 if crowded else 0.65) if faded else 1)
    layers = _LAYERS if crowded and len(groups) > 1 else 1
    for layer in range(layers):
        for group in groups:
            axes.plot(
                *points[group.rows[layer::layers]].T,
                linestyle="none",
                marker=group.marker,
                markersize=size * {"s": 0.9, "D": 0.8, "o": 1}.get(group.marker, 1.2),
                markeredgewidth=0,
                color=group.colour,
                alpha=alpha,
                rasterized=crowded,
                zorder=2 if group.is_level else 1.9,
            )


def add_legend(plot: Plot, study: Study, groups: list[Group]) -> None:
    """Above the axes, in as many columns as fit."""
    if study.data.group is None:
        return
    names = [shortened(group.name, 22) for group in groups]
    handles = [
        Line2D([], [], linestyle="none", marker=group.marker, color=group.colour, markersize=5)
        for group in groups
    ]
    widest = max(sum(1 if letter < "\u2e80" else 1.8 for letter in name) for name in names)
    columns = max(1, int(68 // (widest + 4)))
    columns = math.ceil(len(names) / math.ceil(len(names) / columns))
    legend = plot.legend(
        handles,
        ["name"] * len(names),
        loc="outside upper center",
        ncols=columns,
        title=shortened(study.data.group.name),
        title_fontproperties={"size": 8.5, "weight": "bold"},
        handlelength=1,
        borderpad=0,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # Given at the start, a name with a leading underscore is dropped.


def ellipse(points: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
    """The outline that holds COVERAGE of a normal distribution with the points' moments."""
    if np.count_nonzero(weights) < 3:
        return None
    shares = weights / weights.sum()
    centre = shares @ points
    _, spreads, directions = np.linalg.svd(
        (points - centre) * np.sqrt(shares)[:, None], full_matrices=False
    )
    if (freedom := 1 - shares @ shares) <= 0:
        return None
    radius = math.sqrt(-2 * math.log(1 - COVERAGE) / freedom)  # Chi-squared, 2 degrees of freedom.
    return centre + (unit_circle(96) * radius * spreads) @ directions
