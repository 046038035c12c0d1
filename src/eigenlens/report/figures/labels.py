"""Placing labels beside their points, with textalloc."""

import io
import math
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from eigenlens.report.charts import Arrows, Labels, Mark, Points
from eigenlens.report.palette import MUTED, PAPER

_MOST_OBSTACLES = 600  # More points leave no gaps, so labels lie over them on white.
_GAP = 3.5  # Points. Labels are tried at multiples of it, and those beyond the first get a line.
_SIDES = ["east", "west", "north", "south", "northeast", "northwest", "southeast", "southwest"]


def _places(marks: Sequence[Mark], kind: type[Labels | Points | Arrows]) -> np.ndarray:
    own = (np.c_[mark.x, mark.y] for mark in marks if isinstance(mark, kind))
    return np.vstack([np.empty((0, 2)), *own])


def place(axes: Axes, marks: Sequence[Mark]) -> None:
    """Add the labels among `marks` to settled axes, clear of the points and arrows if they can."""
    marks = sorted(marks, key=lambda mark: -mark.size if isinstance(mark, Labels) else 0)
    labels = [(text, mark) for mark in marks if isinstance(mark, Labels) for text in mark.texts]
    if not labels:
        return
    # textalloc draws the figure that it is given, so it gets a blank one, measured in points.
    width, height = np.array(axes.bbox.size) * 72 / axes.figure.dpi
    blank = FigureCanvasAgg(Figure((width / 72, height / 72), 72)).figure
    board = blank.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    board.set_axis_off()
    to_board = (axes.transData - axes.transAxes + board.transAxes).transform
    anchors = _places(marks, Labels)
    named, points, tips = map(to_board, (anchors, _places(marks, Points), _places(marks, Arrows)))
    is_crowded = len(points) > _MOST_OBSTACLES
    obstacles, origin = named if is_crowded else points, to_board((0, 0))
    weights = ["bold" if mark.bold else "normal" for _, mark in labels]
    allocate: Callable[..., Any] = textalloc.allocate  # Its annotations belie its defaults.
    with redirect_stdout(io.StringIO()):  # It prints a line when nothing fits.
        corners, lines, _, _ = allocate(
            board,
            *named.T,
            [text for text, _ in labels],
            x_scatter=obstacles[:, 0],
            y_scatter=obstacles[:, 1],
            scatter_sizes=np.full(len(obstacles), 2),
            x_lines=[[origin[0], x] for x, _ in tips] or None,
            y_lines=[[origin[1], y] for _, y in tips] or None,
            textsize=[mark.size for _, mark in labels],
            fontweight=weights,
            margin=0.002,
            min_distance=_GAP / width,
            direction=_SIDES,
            draw_lines=False,
            auto_ha=False,
        )
    backing = {"facecolor": PAPER, "alpha": 0.8, "linewidth": 0, "pad": 0.6}
    leaders = []
    for at, ((text, mark), line) in enumerate(zip(labels, lines, strict=True)):
        if line is None:  # It has no room.
            continue
        offset = np.subtract(corners[at][:2], named[at])
        label = axes.annotate(text, anchors[at], offset, textcoords="offset points", va="bottom")
        label.set(color=mark.colour, size=mark.size, weight=weights[at], zorder=9)
        label.set_bbox(backing if is_crowded else None)
        if math.dist(*(ends := np.transpose(line[:2]))) > 1.5 * _GAP:
            leaders.append((axes.transAxes - axes.transData).transform(ends / (width, height)))
    axes.add_collection(LineCollection(leaders, colors=MUTED, linewidths=0.4), autolim=False)
