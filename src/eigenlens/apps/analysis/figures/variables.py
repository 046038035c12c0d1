"""Variables as arrows: among the rows in the biplot, and alone in the correlation circle."""

from collections.abc import Sequence

import numpy as np

from eigenlens.apps.analysis.figures.scores import FEW_ROWS, outer_rows
from eigenlens.apps.analysis.figures.subject import Pair, Subject
from eigenlens.report.charts import (
    Arrows,
    Chart,
    Dash,
    Labels,
    Line,
    Mark,
    Panel,
    Points,
    padded,
    unit_circle,
)
from eigenlens.report.items import Items
from eigenlens.report.palette import BLUE, FAINT, INK, RED
from eigenlens.wording import shortened_apart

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
    of: Items, tips: np.ndarray, chosen: np.ndarray, colour: str, dash: Dash = "solid"
) -> Sequence[Mark]:
    x, y = tips[chosen].T
    names = shortened_apart(of.names.at(chosen.tolist()), 24)
    return Arrows(x, y, colour, dash), Labels(x, y, names, colour, 8.5, of=of, items=chosen)


def _selection_note(shown: int, total: int) -> str:
    note = f"\nArrows are drawn for {shown} of {total:,} variables: the longest that lie apart."
    return note * (total > _MOST_ARROWS)


def biplot(subject: Subject, pair: Pair) -> Chart:
    study = subject.wide
    (x, y), coordinates = study.standard_scores[:, pair].T, study.coordinates[:, pair]
    chosen = _chosen(coordinates)
    # As far as 98% of normal rows reach, in two digits so that the stated factor is the true one.
    stretch = float(f"{2.8 / (np.hypot(*coordinates.T).max() or 2.8):.2g}")
    tips = coordinates * stretch
    marks = [
        subject.points(x, y, faded=True),
        Points(tips[chosen, 0], tips[chosen, 1], subject.variables, chosen, size=0),
        *_arrows(subject.variables, tips, chosen, INK),
        *subject.labels(x, y, outer_rows(subject, pair, FEW_ROWS)),
    ]
    ends = [padded(each, 1.3 * tips[:, side], margin=0.06) for side, each in enumerate((x, y))]
    half = max(high - low for low, high in ends) / 2
    across, up = (
        subject.axis(each, (middle - half * shape, middle + half * shape))
        for each, middle, shape in zip(pair, np.mean(ends, axis=1), (1.2, 1), strict=True)
    )
    return Chart(
        "Biplot",
        "A row that lies far along an arrow has a high value of that variable.",
        [Panel(across, up, marks, aspect=1)],
        note=f"Points: scores / SD. Arrows: loadings × SD × {stretch:g}. SD is the component's."
        + _selection_note(len(chosen), len(tips)),
    )


def circle(subject: Subject, pair: Pair) -> Chart:
    study, (ring_x, ring_y) = subject.wide, unit_circle(96).T
    active, extra = study.correlations[:, pair], study.supplementary_correlations[:, pair]
    (x, y), chosen, is_crowded = active.T, _chosen(active), len(active) > _MOST_ARROWS
    marks: list[Mark] = [
        Line(ring_x, ring_y, FAINT, is_guide=True),
        Line(ring_x / 2**0.5, ring_y / 2**0.5, FAINT, dash="dot", is_guide=True),
        Points(x, y, subject.variables, colour=FAINT, size=3.5 * is_crowded),
        *_arrows(subject.variables, active, chosen, BLUE),
    ]
    if subject.study.spectral_axis is not None:
        marks.insert(0, Line(x, y, FAINT, 0.6, is_guide=True))
    note = "Dotted circle: half of a variable's variance is shown."
    if len(extra):
        marks.append(Points(extra[:, 0], extra[:, 1], subject.supplementary, size=0))
        marks += _arrows(subject.supplementary, extra, _chosen(extra), RED, "dash")
        note += " Dashed: supplementary."
    across, up = (
        subject.axis(each, (-end, end))._replace(quantity=f"correlation with PC{each + 1}")
        for each, end in zip(pair, (1.4, 1.15), strict=True)
    )
    return Chart(
        "Correlation circle",
        "Each variable's correlation with the two components. Those near the circle are shown "
        "well, and among them a small angle means a high correlation.",
        [Panel(across, up, marks, aspect=1)],
        note=note + _selection_note(len(chosen), len(active)),
    )
