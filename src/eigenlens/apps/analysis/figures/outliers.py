"""The outlier map: how far each row lies along the components, and how far from them."""

import numpy as np

from eigenlens.apps.analysis.figures.subject import Subject
from eigenlens.report.charts import Axis, Chart, Mark, Panel, Points, Rule, against_limit
from eigenlens.report.palette import RED
from eigenlens.wording import counted

_MOST_NAMED = 20
_MOST_LINEAR = 30  # Times the limit. Further rows would squeeze the others into a corner.


def chart(subject: Subject) -> Chart:
    study, found = subject.study, subject.study.outliers
    assert found is not None
    x, y, flagged = found.score_distance, found.orthogonal_distance, found.rows
    across = against_limit("Score distance", x, found.score_limit, _MOST_LINEAR)
    if y.any():
        up = against_limit("Orthogonal distance", y, found.orthogonal_limit, _MOST_LINEAR)
        marks: list[Mark] = [Rule("x", found.score_limit), Rule("y", found.orthogonal_limit)]
        caption = (
            "Rows right of the upright line are extreme along the components. Rows above the "
            "level line do not follow the pattern that the components describe."
        )
    else:
        x, y, up = np.arange(1, len(x) + 1), x, across
        across = Axis("Row", (0, 1.05 * len(x) + 1), integer=True)
        marks = [Rule("y", found.score_limit)]
        caption = "Rows above the dashed line are extreme along the components."
    points = subject.points(x, y)
    marks += [points, Points(x[flagged], y[flagged], subject.rows, flagged, RED, points.size)]
    marks += subject.labels(x, y, flagged[:_MOST_NAMED], RED)
    note = (
        f"{'Robust' if study.model.limits else 'Ordinary'} fit: {counted(len(flagged), 'row')} "
        f"flagged. About {100 * found.alpha:g}% of normal rows lie beyond the limits."
    )
    return Chart("Outlier map", caption, [Panel(across, up, marks)], note=note)
