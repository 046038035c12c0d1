"""The share of the variance in each component."""

import numpy as np

from eigenlens.apps.analysis.figures.subject import Subject
from eigenlens.report.charts import SIZE, Axis, Bars, Chart, Line, Mark, Panel, Rule
from eigenlens.report.palette import BLUE, FAINT, INK, RED

_USUAL_BARS, _MOST_BARS, _MOST_NUMBERED_BARS = 15, 60, 12


def chart(subject: Subject) -> Chart:
    study, advised = subject.study, subject.study.recommendation.k
    count = min(max(_USUAL_BARS, study.k + 4, advised + 4), _MOST_BARS)
    shares = 100 * study.spectrum.variance_ratios[:count].astype(float)
    numbers, totals = np.arange(1, len(shares) + 1), np.cumsum(shares)
    found = study.shown_intervals
    form = ".1f" * (found is None and len(shares) <= _MOST_NUMBERED_BARS)
    ends = None if found is None else 100 * found.shares[:count]
    kept = Bars(numbers[: study.k], shares[: study.k], BLUE, name="kept", form=form, intervals=ends)
    marks: list[Mark] = [kept]
    if study.k < len(shares):
        marks.append(Bars(numbers[study.k :], shares[study.k :], FAINT, name="left out", form=form))
    marks.append(Line(numbers, totals, INK, dots=True, name="cumulative"))
    if 0 < advised <= len(shares):
        marks.append(Rule("x", advised + 0.5, RED, f"recommended: {advised}"))
    negative = -100 * np.sort(np.abs(study.negative))[-_USUAL_BARS:]
    if len(negative):  # They are the last, and are drawn after those that are shown.
        marks.append(
            Bars(len(shares) + 1 + np.arange(len(negative)), negative, RED, name="negative")
        )
    across = Axis("Component", (0.4, len(shares) + len(negative) + 0.6), integer=True)
    top = max(totals[-1], 0 if ends is None else ends.max())
    up = Axis("Variance (%)", (1.2 * negative.min(initial=0), 1.08 * top), grid=True)
    return Chart(
        "Scree plot",
        "The share of the variance in each component. Those after the bars level off are "
        "mostly noise.",
        [Panel(across, up, marks)],
        (SIZE[0], 3.6),
        "Lines on the bars: 95% bootstrap intervals." * (ends is not None),
    )
