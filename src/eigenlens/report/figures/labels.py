"""Placing labels beside their points, with textalloc."""

from collections.abc import Sequence

import numpy as np
import textalloc
from matplotlib.axes import Axes

from eigenlens.report.charts import Arrows, Labels, Mark, Points
from eigenlens.report.palette import MUTED
from eigenlens.report.thinning import thinned

_MOST_OBSTACLES = 1200  # Of a crowd, these outline the room that is taken.


def place(axes: Axes, marks: Sequence[Mark]) -> None:
    """Add the labels among `marks` to settled axes, clear of the points and arrows."""
    labels = [mark for mark in marks if isinstance(mark, Labels) and len(mark.texts)]
    if not labels:
        return
    # In shares of the axes, so that neither the data's size nor a logarithmic axis matters.
    to_shares = axes.transData + axes.transAxes.inverted()

    def shares(chosen: Sequence[Labels | Points | Arrows]) -> np.ndarray:
        places = np.vstack([np.empty((0, 2)), *(np.c_[mark.x, mark.y] for mark in chosen)])
        return np.nan_to_num(to_shares.transform(places)).clip(0, 1)

    points = shares([mark for mark in marks if isinstance(mark, Points)])
    points = points[thinned(points, _MOST_OBSTACLES)]
    tips, origin = shares([m for m in marks if isinstance(m, Arrows)]), to_shares.transform((0, 0))
    styles = [mark for mark in labels for _ in mark.texts]
    board = axes.inset_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1), zorder=9)
    board.set_axis_off()
    board.apply_aspect(axes.get_position())
    textalloc.allocate(
        board,
        *shares(labels).T,
        [text for mark in labels for text in mark.texts],
        x_scatter=points[:, 0],
        y_scatter=points[:, 1],
        x_lines=[[origin[0], x] for x, _ in tips] or None,
        y_lines=[[origin[1], y] for _, y in tips] or None,
        textsize=[mark.size for mark in styles],
        textcolor=[mark.colour for mark in styles],
        fontweight=["bold" if mark.bold else "normal" for mark in styles],
        linecolor=MUTED,
        linewidth=0.4,
        max_distance=0.4,
        nbr_candidates=600,
        draw_all=False,
    )
