"""The map of the rows."""

from collections.abc import Sequence

import numpy as np

from eigenlens.apps.analysis.figures.groups import (
    COVERAGE,
    CROWD,
    add_legend,
    ellipse,
    groups_of,
    scatter,
)
from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures import labels
from eigenlens.report.figures.canvas import COLOURS, MUTED, Pair, Plot, component_title, plane
from eigenlens.report.figures.labels import Label
from eigenlens.wording import shortened, signed

_MOST_NAMED_ROWS, FEW_ROWS = 60, 8


def describe_row(study: Study, row: int, components: Sequence[int]) -> list[str]:
    """A row's hover label."""
    ids, group = study.data.ids, study.data.group
    lines = [shortened(ids[row], 60) if ids and ids[row] else f"Row {row + 1:,}"]
    if group is not None and group.codes[row] >= 0:
        lines.append(shortened(group.levels[group.codes[row]], 60))
    scores = (f"PC{each + 1} {signed(study.scores[row, each], '.3g')}" for each in components)
    return [*lines, ", ".join(scores)]


def row_labels(study: Study, pair: Pair, points: np.ndarray, most: int) -> list[Label]:
    """Names for the rows furthest out: up to `most` in a short table, and otherwise a few."""
    reach = np.hypot(*study.standard_scores[:, pair].T)
    is_short = len(reach) <= _MOST_NAMED_ROWS
    # The furthest of n normal rows lies at about this many standard deviations.
    least = -1 if is_short else np.sqrt(2 * np.log(len(reach))) + (len(reach) > CROWD) - 0.5
    (far,) = np.nonzero(reach > least)
    count = most if is_short and study.data.ids else FEW_ROWS
    rows = far[np.argsort(-reach[far], kind="stable")[:count]]
    names = study.row_names
    return [Label(names[row], points[row], MUTED, 7, optional=True) for row in rows if names[row]]


def draw(study: Study, pair: Pair) -> Plot:
    plot = Plot("Scores", "Each point is a row. Rows that lie close together are alike.")
    axes, points, groups = plane(plot, study, pair), study.scores[:, pair], groups_of(study)
    scatter(axes, points, groups)
    add_legend(plot, study, groups)

    names, obstacles = [], [points]
    levels = [group for group in groups if group.is_level]
    for group in levels if len(levels) <= len(COLOURS) else ():
        outline = ellipse(points[group.rows], study.weights[group.rows])
        if outline is not None:
            axes.fill(*outline.T, color=group.colour, alpha=0.07, linewidth=0, zorder=1)
            if len(points) > CROWD:  # Or the line would be lost among its own points.
                axes.plot(*outline.T, color="white", linewidth=2.4, zorder=3)
            axes.plot(*outline.T, color=group.colour, linewidth=1, zorder=3)
            names.append(Label(group.name, outline[:-1:6], group.colour, 9, "bold"))
            obstacles.append(outline)
    if names:
        plot.footnote(f"Ellipses: {COVERAGE:.0%} of a normal distribution fitted to each group.")

    axes.margins(0.11)
    for limits, component in zip(("xlim", "ylim"), pair, strict=True):
        if study.model.is_null[component]:  # Or the axis would magnify rounding errors.
            axes.set(**{limits: (-1, 1)})
    plot.settle()
    labels.place(axes, names + row_labels(study, pair, points, _MOST_NAMED_ROWS), obstacles)
    plot.add_spots(axes, points, lambda row: describe_row(study, row, pair))
    return plot


def draw_single(study: Study) -> Plot:
    """For data that has only one component."""
    plot = Plot("Scores", "There is only one component. Each point is a row, in the data's order.")
    axes, groups = plot.add_subplot(), groups_of(study)
    points = np.column_stack([np.arange(1, len(study.scores) + 1), study.scores[:, 0]])
    axes.set(xlabel="Row", ylabel=component_title(study, 0))
    axes.locator_params(axis="x", integer=True)
    scatter(axes, points, groups)
    add_legend(plot, study, groups)
    plot.settle()
    plot.add_spots(axes, points, lambda row: describe_row(study, row, [0]))
    return plot
