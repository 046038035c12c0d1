"""What each component is made of: bars for variables, and curves for spectra."""

import numpy as np

from eigenlens.apps.analysis.figures.subject import Pair, Subject
from eigenlens.report.charts import (
    SIZE,
    WIDE,
    Area,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    counting,
    signed_bars,
)
from eigenlens.report.items import Names
from eigenlens.report.palette import BLUE, RED
from eigenlens.report.thinning import largest
from eigenlens.wording import numbered, shortened_apart

_MOST_PANELS = 4  # Of unrotated components, and in a figure of the usual width.
_MOST_ACROSS = 8
_MOST_BARS = 30
_CAPTION = "How much each variable counts in each component, and with which sign."


def chart(subject: Subject, pair: Pair) -> Chart:
    """Of the pair's components, where they were kept, and of the first."""
    study, found = subject.study, subject.study.shown_intervals
    wanted = dict.fromkeys(each for each in (*pair, *range(_MOST_PANELS)) if each < study.k)
    shown = sorted(list(wanted)[:_MOST_PANELS])
    ends = None if found is None else found.loadings[:, shown]
    note = "Unit eigenvectors" + (", with 95% bootstrap intervals." if found else ".")
    drawn = _chart(subject, note, list(map(subject.title, shown)), study.loadings[:, shown], ends)
    cut = f" Shown are {len(shown)} of {study.k} components." * (study.k > len(shown))
    return drawn._replace(title="Loadings", caption=_CAPTION + cut)


def rotated(subject: Subject) -> Chart:
    """All of them, since rotation spreads the variance and the last may matter as the first."""
    rotation = subject.study.rotation
    assert rotation is not None
    titles = numbered("RC", rotation.loadings.shape[1])
    drawn = _chart(subject, f"Loadings after {rotation.method}.", titles, rotation.loadings)
    return drawn._replace(title="Rotated loadings")


def _chart(
    subject: Subject,
    note: str,
    titles: list[str],
    values: np.ndarray,
    ends: np.ndarray | None = None,
) -> Chart:
    """`ends` are those of each value's interval."""
    axis = subject.study.spectral_axis
    if axis is None:
        return _bars(subject, note, titles, values, ends)
    across = Axis("", (axis.positions[0], axis.positions[-1]), axis.label)
    there_and_back, panels = np.r_[axis.positions, axis.positions[::-1]], []
    for index, title in enumerate(titles):
        marks: list[Mark] = [Line(axis.positions, values[:, index], of=subject.variables)]
        if ends is not None:
            band = np.r_[ends[:, index, 0], ends[::-1, index, 1]]
            marks.insert(0, Area(there_and_back, band, BLUE, 0.2))
        own = across._replace(title=axis.label * (title == titles[-1]))
        panels.append(Panel(own, Axis(quantity="loading", zero=True), marks, title))
    return Chart("", _CAPTION, panels, (SIZE[0], max(SIZE[1], len(titles))), note, share_x=True)


def _bars(
    subject: Subject, note: str, titles: list[str], values: np.ndarray, ends: np.ndarray | None
) -> Chart:
    shown = np.arange(len(values))
    if len(values) > _MOST_BARS:
        each = max(_MOST_BARS // len(titles), 3)
        leading = np.concatenate([largest(np.abs(column), each) for column in values.T])
        shown = np.array(list(dict.fromkeys(leading.tolist())))
        note += f"\nShown are the {each} largest of {len(values):,} in each component."
    names = shortened_apart(subject.variables.names.at(shown.tolist()), 22)
    reach = 1.1 * np.abs(values if ends is None else ends[shown]).max()
    down = counting(Names.of(names), downward=True)._replace(grid=True)
    across = Axis("", (-reach, reach), "loading", zero=True)
    panels = []
    for index, title in enumerate(titles):
        own = None if ends is None else ends[shown, index]
        bars = signed_bars(values[shown, index], (BLUE, RED), subject.variables, shown, own)
        panels.append(Panel(across, down, bars, title))
    rows = -(-len(titles) // _MOST_ACROSS)
    width = SIZE[0] if len(titles) <= _MOST_PANELS else WIDE
    height = max(min(SIZE[1], 1.6 + 0.36 * len(shown)), 0.9 + 0.14 * len(shown))
    widths = [1] * -(-len(titles) // rows)
    return Chart("", _CAPTION, panels, (width, rows * height), note, widths, share_y=True)
