"""The outlier map: how far each row lies along the components, and how far from them."""

import numpy as np
from matplotlib.axes import Axes

from eigenlens.apps.analysis.figures.groups import CROWD, Group, add_legend, groups_of, scatter
from eigenlens.apps.analysis.figures.scores import describe_row
from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures import labels
from eigenlens.report.figures.canvas import MUTED, RED, Plot
from eigenlens.report.figures.labels import Label
from eigenlens.wording import counted, shortened

_MOST_NAMED = 20
_FURTHEST_LINEAR = 30  # Times the limit. Further rows would squeeze the others into a corner.
_FURTHEST = 1e12
_ALONG, _ACROSS = "Score distance", "Orthogonal distance"


def _measure(axes: Axes, axis: str, title: str, values: np.ndarray, limit: float) -> None:
    """An axis from 0 with a line at the limit, and logarithmic beyond it if need be."""
    (axes.axvline if axis == "x" else axes.axhline)(
        limit, color=MUTED, linewidth=0.8, dashes=(4, 3)
    )
    end = max(values.max(), limit)
    if end > _FURTHEST_LINEAR * limit:
        turn = 10 ** np.ceil(np.log10(limit))
        scale = axes.set_xscale if axis == "x" else axes.set_yscale
        scale("symlog", linthresh=turn, linscale=max(np.log10(end / turn) / 2, 1))
        getattr(axes, f"{axis}axis").set_major_formatter("{x:g}")
        title, end = f"{title} (logarithmic above {turn:g})", end * max(end / turn, 3) ** 0.15
    axes.set(**{f"{axis}label": title, f"{axis}lim": (0, 1.1 * end)})


def draw(study: Study) -> Plot:
    found = study.outliers
    assert found is not None
    limits = np.array([found.score_limit, found.orthogonal_limit])
    distances = np.column_stack([found.score_distance, found.orthogonal_distance])
    points, is_map = np.minimum(distances, _FURTHEST * limits), distances[:, 1].any()
    plot = Plot(
        "Outlier map",
        "Rows right of the upright line are extreme along the components. Rows above the level "
        "line do not follow the pattern that the components describe."
        if is_map
        else "Rows above the dashed line are extreme along the components.",
    )
    axes = plot.add_subplot()
    if is_map:
        _measure(axes, "x", _ALONG, points[:, 0], limits[0])
        _measure(axes, "y", _ACROSS, points[:, 1], limits[1])
    else:
        points = np.column_stack([np.arange(1, len(points) + 1), points[:, 0]])
        _measure(axes, "y", _ALONG, points[:, 1], limits[0])
        axes.set_xlabel("Row")
        axes.locator_params(axis="x", integer=True)

    groups, flagged = groups_of(study), found.rows
    if study.data.group is None:
        groups = [groups[0]._replace(rows=np.flatnonzero(~found.flagged)), Group("", flagged, RED)]
    scatter(axes, points, groups)
    if len(points) > CROWD:  # A crowd's marks are too faint to be seen alone.
        axes.plot(*points[flagged[:_MOST_NAMED]].T, "o", color=RED, markersize=3)
    for line in axes.lines:
        line.set_clip_on(False)  # Rows at a distance of 0 lie on an axis.
    add_legend(plot, study, groups)
    plot.footnote(
        f"{'Robust' if study.model.limits else 'Ordinary'} fit: {counted(len(flagged), 'row')} "
        f"flagged. About {100 * found.alpha:g}% of normal rows lie beyond the limits."
    )
    plot.settle()
    names = [(shortened(study.row_names[row]), points[row]) for row in flagged[:_MOST_NAMED]]
    labels.place(axes, [Label(*name, MUTED, 7, optional=True) for name in names], [points])

    def hover(row: int) -> list[str]:
        along, across = distances[row]
        measured = f"{_ALONG} {along:.3g}" + f", orthogonal {across:.3g}" * bool(is_map)
        return [*describe_row(study, row, ())[:-1], measured]

    plot.add_spots(axes, points, hover)
    return plot
