"""Placing labels beside their points so that no two overlap and little else is hidden."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from eigenlens.report.figures.canvas import FAINT, INK, LABEL_SIZE, thinned
from eigenlens.report.wording import shortened

_LONGEST = 24  # Characters.
# Lengths are in typographic points, and a cost of 1 is that of a label one point further off.
_GAPS = np.array([3.5, 7, 13, 21, 32, 46, 64])
_LEAST_LEADER = 10
_MARGIN = 1.0
_HIDING_COST, _MOST_HIDING_COST, _CROSSING_COST, _INWARD_COST = 9, 60, 25, 3
_WORST_OPTIONAL_COST = 34
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Label(NamedTuple):
    """Text for a point, or for any one of several, such as those of an outline."""

    text: str
    anchors: np.ndarray
    colour: str = INK
    size: float = LABEL_SIZE
    weight: str = "normal"
    style: str = "normal"
    optional: bool = False  # Better left out than put far off or over other things.


def along(start: np.ndarray, ends: np.ndarray, count: int = 30) -> np.ndarray:
    """Points of the lines from `start` to each of `ends`."""
    return (start + np.linspace(0, 1, count)[:, None, None] * (ends - start)).reshape(-1, 2)


def _inside(points: np.ndarray, centres: np.ndarray, half: np.ndarray) -> np.ndarray:
    """For each of `centres`, how many points are within `half` of it in both directions."""
    near = [np.abs(centres[:, i, None] - points[:, i]) < half[..., i] for i in (0, 1)]
    return np.sum(near[0] & near[1], axis=1)


def place(axes: Axes, labels: Sequence[Label], obstacles: Sequence[np.ndarray]) -> None:
    """Add labels to settled axes, the most important first. One with no room is left out."""
    per_point = axes.figure.dpi / 72

    def to_points(data: np.ndarray) -> np.ndarray:
        return axes.transData.transform(np.reshape(data, (-1, 2))) / per_point

    def to_data(points: np.ndarray) -> np.ndarray:
        return axes.transData.inverted().transform(points * per_point)

    crowds = [to_points(points) for points in obstacles if len(points)]
    marks = np.vstack([np.empty((0, 2)), *(crowd[thinned(crowd, 1200)] for crowd in crowds)])
    low, high = axes.bbox.get_points() / per_point
    origin = to_points(np.zeros(2))
    taken, halves, leaders = np.empty((0, 2)), np.empty((0, 2)), []
    for label in labels:
        text = axes.text(0, 0, shortened(label.text, _LONGEST), ha="center", va="center")
        text.set(color=label.colour, size=label.size, weight=label.weight, style=label.style)
        half = text.get_window_extent().size / per_point / 2 + _MARGIN

        anchors = to_points(label.anchors)
        picks = np.indices((len(anchors), len(_DIRECTIONS), len(_GAPS))).reshape(3, -1)
        anchor, direction, gap = anchors[picks[0]], _DIRECTIONS[picks[1]], _GAPS[picks[2]]
        near = anchor + direction * gap[:, None]  # Where the label's edge comes closest.
        centres = near + np.clip(direction * 1.5, -1, 1) * (half - _MARGIN)
        free = ((centres - half >= low) & (centres + half <= high)).all(axis=1)
        free &= _inside(taken, centres, halves + half) == 0

        hidden = np.minimum(_inside(marks, centres, half + 1) * _HIDING_COST, _MOST_HIDING_COST)
        outward = (anchor - origin) / np.maximum(np.hypot(*(anchor - origin).T), 1)[:, None]
        costs = gap + hidden + _INWARD_COST * (1 - np.sum(outward * direction, axis=1))
        for share in (0.25, 0.5, 0.75):
            costs += _CROSSING_COST * _inside(taken, anchor + share * (near - anchor), halves)
        free &= costs <= (_WORST_OPTIONAL_COST if label.optional else np.inf)
        if not free.any():
            text.remove()
            continue

        best = np.where(free, costs, np.inf).argmin()
        text.set_position(to_data(centres[best]))
        text.set_zorder(10)
        if hidden[best] > _HIDING_COST:
            text.set_bbox({"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.8})
        taken, halves = np.vstack([taken, centres[best]]), np.vstack([halves, half])
        if gap[best] >= _LEAST_LEADER:
            leaders.append(to_data(np.array([anchor[best] + 2 * direction[best], near[best]])))
            marks = np.vstack([marks, along(anchor[best], near[best], 6)])
    axes.add_collection(LineCollection(leaders, colors=FAINT, linewidths=0.6), autolim=False)
