"""Variables as arrows: among the rows in the biplot, and alone in the correlation circle."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from eigenlens.apps.analysis.figures.groups import Group, add_legend, groups_of, scatter
from eigenlens.apps.analysis.figures.scores import FEW_ROWS, describe_row, row_labels
from eigenlens.apps.analysis.spectra import spectral_axis
from eigenlens.apps.analysis.study import Study
from eigenlens.report.figures import labels
from eigenlens.report.figures.canvas import BLUE, FAINT, INK, RED, Pair, Plot, plane
from eigenlens.report.figures.labels import Label
from eigenlens.wording import shortened, signed

_MOST_ARROWS, _ARROWS_IN_A_CROWD = 20, 12
_ALIKE = 0.3  # Arrows whose tips are closer than this share of the longest would be a smear.


def _chosen(tips: np.ndarray) -> np.ndarray:
    """The variables that get an arrow, longest first: of many, the longest that lie apart."""
    lengths = np.hypot(*tips.T)
    left = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    if len(left) <= _MOST_ARROWS:
        return left
    longest, chosen = lengths[left[0]], list[int]()
    while len(left) and len(chosen) < _ARROWS_IN_A_CROWD and lengths[left[0]] > longest / 3:
        chosen.append(left[0])
        left = left[np.hypot(*(tips[left] - tips[left[0]]).T) > _ALIKE * longest]
    return np.array(chosen)


def _arrows(
    axes: Axes, names: Sequence[str], tips: np.ndarray, colour: str, supplementary: bool = False
) -> list[Label]:
    for x, y in tips:
        arrow = FancyArrowPatch((0, 0), (x, y), arrowstyle="-|>", shrinkA=0, shrinkB=0)
        arrow.set(mutation_scale=8, color=colour, linewidth=0.9, zorder=4)
        arrow.set_linestyle((0, (4, 2)) if supplementary else "solid")
        axes.add_artist(arrow)
    style = "italic" if supplementary else "normal"
    return [
        Label(name, tip, colour, 8.5, style=style) for name, tip in zip(names, tips, strict=True)
    ]


def _describe_variable(name: str, correlations: np.ndarray, pair: Pair) -> list[str]:
    both = (f"PC{each + 1} {signed(correlations[each])}" for each in pair)
    return [shortened(name, 60), f"correlation with {', '.join(both)}"]


def _selection_note(shown: int, total: int) -> str:
    return (
        ""
        if total <= _MOST_ARROWS
        else f"Arrows are drawn for {shown} of {total:,} variables: the longest that lie apart."
    )


def draw_biplot(study: Study, pair: Pair) -> Plot:
    plot = Plot(
        "Biplot",
        "A row that lies far along an arrow has a high value of that variable.",
    )
    axes, points = plane(plot, study, pair), study.standard_scores[:, pair]
    groups = groups_of(study)
    scatter(axes, points, groups, faded=True)
    add_legend(plot, study, groups)

    coordinates = study.coordinates[:, pair]
    chosen = _chosen(coordinates)
    reach = max(np.quantile(np.hypot(*points.T), 0.98), 2)
    # Two digits, so that the stated factor is the true one.
    stretch = float(f"{reach / (np.hypot(*coordinates.T).max() or reach):.2g}")
    tips = coordinates[chosen] * stretch
    names = _arrows(axes, [study.variables[index] for index in chosen], tips, INK)
    plot.footnote(
        f"Points: scores / SD. Arrows: loadings × SD × {stretch:g}. SD is the component's.\n"
        f"{_selection_note(len(chosen), len(coordinates))}".strip()
    )

    axes.update_datalim(tips * 1.25)
    axes.margins(0.06)
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()
    plot.settle()
    names += row_labels(study, pair, points, FEW_ROWS)
    labels.place(axes, names, [points, labels.along(np.zeros(2), tips)])
    plot.add_spots(axes, points, lambda row: describe_row(study, row, pair))
    plot.add_spots(
        axes,
        tips,
        lambda i: _describe_variable(
            study.variables[chosen[i]], study.correlations[chosen[i]], pair
        ),
    )
    return plot


def draw_circle(study: Study, pair: Pair) -> Plot:
    plot = Plot(
        "Correlation circle",
        "Each variable's correlation with the two components. Those near the circle are shown "
        "well, and among them a small angle means a high correlation.",
    )
    axes, active = plane(plot, study, pair), study.correlations[:, pair]
    axes.add_artist(Circle((0, 0), 1, fill=False, color=FAINT, linewidth=0.9))
    axes.add_artist(
        Circle((0, 0), 0.5**0.5, fill=False, color=FAINT, linewidth=0.8, linestyle=(0, (1, 3)))
    )
    ticks = [-1, -0.5, 0, 0.5, 1]
    axes.set(xlim=(-1.48, 1.48), ylim=(-1.18, 1.18), xticks=ticks, yticks=ticks, aspect="equal")

    chosen = _chosen(active)
    if len(active) > _MOST_ARROWS:
        scatter(axes, active, [Group("", np.arange(len(active)), FAINT)], faded=True)
        if spectral_axis(study) is not None:
            axes.plot(*active.T, color=FAINT, linewidth=0.6, zorder=1)
    names = _arrows(axes, [study.variables[index] for index in chosen], active[chosen], BLUE)
    extra_names, extra = list(study.data.numbers), study.supplementary_correlations[:, pair]
    also = _chosen(extra)
    names += _arrows(axes, [extra_names[index] for index in also], extra[also], RED, True)
    notes = ["Dotted circle: half of a variable's variance is shown."]
    notes += ["Dashed: supplementary."] if extra_names else []
    plot.footnote(f"{' '.join(notes)}\n{_selection_note(len(chosen), len(active))}".strip())

    plot.settle()
    shafts = labels.along(np.zeros(2), np.vstack([active[chosen], extra[also]]))
    labels.place(axes, names, [shafts], backed=True)
    every_name = study.variables + extra_names
    every = np.vstack([study.correlations, study.supplementary_correlations])
    plot.add_spots(
        axes, every[:, pair], lambda i: _describe_variable(every_name[i], every[i], pair)
    )
    return plot
