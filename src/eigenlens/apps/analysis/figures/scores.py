"""The map of the rows, with an ellipse for each group."""

import math
from collections.abc import Iterator

import numpy as np

from eigenlens.apps.analysis.figures.subject import Pair, Subject
from eigenlens.report.charts import (
    CROWD,
    SIZE,
    WIDE,
    Area,
    Axis,
    Chart,
    Labels,
    Line,
    Mark,
    OfGroup,
    Panel,
    padded,
    unit_circle,
)
from eigenlens.report.palette import PAPER
from eigenlens.report.thinning import largest

COVERAGE = 0.95
_MOST_NAMED_ROWS, FEW_ROWS = 60, 8


def outer_rows(subject: Subject, pair: Pair, most: int) -> np.ndarray:
    """The rows to name, furthest out first: up to `most` in a short table, and otherwise a few."""
    x, y = (subject.wide.standard_scores[:, each] for each in pair)
    with np.errstate(over="ignore"):
        squares = x * x + y * y
    if len(x) <= _MOST_NAMED_ROWS:
        return largest(squares, most if subject.study.data.ids else FEW_ROWS)
    # The furthest of n normal rows lies at about √(2 ln n) standard deviations.
    (far,) = np.nonzero(squares > (np.sqrt(2 * np.log(len(x))) + (len(x) > CROWD) - 0.5) ** 2)
    return far[largest(squares[far], FEW_ROWS)]


def ellipse(centre: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The outline that holds COVERAGE of a normal distribution."""
    variances, directions = np.linalg.eigh(covariance)
    radius = math.sqrt(-2 * math.log(1 - COVERAGE))  # Chi-squared with 2 degrees of freedom.
    return centre + (unit_circle(64) * radius * np.sqrt(variances.clip(0))) @ directions.T


def _ellipses(subject: Subject, pair: Pair) -> Iterator[tuple[OfGroup, np.ndarray]]:
    for (grouping, number), (centre, covariance) in subject.group_moments.items():
        key, both = grouping.legend[0][number], list(pair)
        standard = ellipse(centre[both], covariance[np.ix_(both, both)])
        x, y = outline = (standard * subject.wide.deviations[both]).T
        outermost = [np.hypot(*standard.T).argmax()]
        marks: tuple[Mark, ...] = (
            Area(x, y, key.colour, 0.07),
            *[Line(x, y, PAPER, 2.4, is_guide=True)] * (len(subject.study.scores) > CROWD),
            Line(x, y, key.colour, is_guide=True),
            Labels(x[outermost], y[outermost], [key.name], key.colour, 9, bold=True),
        )
        yield OfGroup(grouping, number, marks), outline


def chart(subject: Subject, pair: Pair) -> Chart:
    if pair[0] == pair[1]:
        return _single(subject)
    x, y = (subject.wide.scores[:, each] for each in pair)
    ellipses = list(_ellipses(subject, pair))
    marks: list[Mark] = [subject.points(x, y), *(mark for mark, _ in ellipses)]
    marks.extend(subject.labels(x, y, outer_rows(subject, pair, _MOST_NAMED_ROWS)))
    first = [outline for mark, outline in ellipses if mark.grouping is subject.rows.coloured_by]
    across, up = (
        subject.axis(pair[side], padded(values, *(outline[side] for outline in first)))
        for side, values in enumerate((x, y))
    )
    is_map = subject.study.matrix == "distance"  # Then it is true to scale, and stands alone.
    return Chart(
        "Scores",
        "Each point is a row. Rows that lie close together are alike.",
        [Panel(across, up, marks, aspect=1 if is_map else None)],
        (WIDE, 6) if is_map else SIZE,
        note=f"Ellipses: {COVERAGE:.0%} of a normal distribution fitted to each group."
        * bool(first),
    )


def _single(subject: Subject) -> Chart:
    scores = subject.study.scores[:, 0]
    points = subject.points(np.arange(1, len(scores) + 1), scores)
    panel = Panel(Axis("Row", integer=True), subject.axis(0, padded(scores)), [points])
    caption = "There is only one component. Each point is a row, in the data's order."
    return Chart("Scores", caption, [panel])
