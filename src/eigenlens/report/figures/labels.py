"""Placing labels beside their points so that no two overlap and little else is hidden."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import Affine2D

from eigenlens.report.figures.canvas import INK, LABEL_SIZE, MUTED, thinned, unit_circle
from eigenlens.wording import shortened

_LONGEST = 24  # Characters.
# Lengths are in typographic points, and a cost of 1 is that of a label one point further off.
_GAPS = np.array([3.5, 7, 13, 21, 32, 46, 64])
_LEAST_LEADER = 10
_MARGIN = 1.0
_MOST_MARKS = 1200
_HIDING_COST, _MOST_HIDING_COST = 9, 60  # For each mark under the label, and for all.
_CROSSING_COST = 25  # The line to the label runs through another.
_MISLEADING_COST = 14  # Another label's point is nearer than its own.
_INWARD_COST = 4
_WORST_OPTIONAL_COST = 24
_DIRECTIONS = unit_circle(16)[:-1]


class Label(NamedTuple):
    """Text for a point, or for any one of several, such as those of an outline."""

    text: str
    anchors: np.ndarray
    colour: str = INK
    size: float = LABEL_SIZE
    weight: str = "normal"
    style: str = "normal"
    optional: bool = False  # Better left out than put far off or over other things.


class _Place(NamedTuple):
    centre: np.ndarray
    leader: np.ndarray | None  # The ends of a line to the label, if it is far from its point.
    hides: bool


def along(start: np.ndarray, ends: np.ndarray, count: int = 40) -> np.ndarray:
    """Points of the lines from `start` to each of `ends`."""
    return (start + np.linspace(0, 1, count)[:, None, None] * (ends - start)).reshape(-1, 2)


def _inside(points: np.ndarray, centres: np.ndarray, half: np.ndarray) -> np.ndarray:
    """For each of `centres`, how many points are within `half` of it in both directions."""
    near = [np.abs(centres[:, i, None] - points[:, i]) < half[..., i] for i in (0, 1)]
    return np.sum(near[0] & near[1], axis=1)


def _distances(points: np.ndarray, centres: np.ndarray, half: np.ndarray) -> np.ndarray:
    """From each box to each point."""
    beyond = np.maximum(np.abs(centres[:, None] - points) - half, 0)
    return np.hypot(beyond[..., 0], beyond[..., 1])


class _Board:
    """The room within some axes, and what already takes it up."""

    def __init__(self, corners: np.ndarray, marks: np.ndarray, named: np.ndarray) -> None:
        self._corners, self._marks, self._named = corners, marks, named
        self._centres, self._halves = np.empty((0, 2)), np.empty((0, 2))

    def claim(
        self, anchors: np.ndarray, inner: np.ndarray, half: np.ndarray, optional: bool
    ) -> _Place | None:
        """Take the best place for a box, preferably on the side that faces away from `inner`."""
        picks = np.indices((len(anchors), len(_DIRECTIONS), len(_GAPS))).reshape(3, -1)
        anchor, direction, gap = anchors[picks[0]], _DIRECTIONS[picks[1]], _GAPS[picks[2]]
        near = anchor + direction * gap[:, None]  # Where the box comes closest.
        centres = near + np.clip(direction * 1.5, -1, 1) * (half - _MARGIN)
        low, high = self._corners
        free = ((centres - half >= low) & (centres + half <= high)).all(axis=1)
        free &= _inside(self._centres, centres, self._halves + half) == 0

        hidden = _inside(self._marks, centres, half + 1)
        outward = (anchor - inner) / np.maximum(np.hypot(*(anchor - inner).T), 1)[:, None]
        costs = gap + np.minimum(hidden * _HIDING_COST, _MOST_HIDING_COST)
        costs += _INWARD_COST * (1 - np.sum(outward * direction, axis=1))
        for share in (0.25, 0.5, 0.75):
            on_line = anchor + share * (near - anchor)
            costs += _CROSSING_COST * _inside(self._centres, on_line, self._halves)
        if len(anchors) == 1:
            own = _distances(anchors, centres, half)
            costs += _MISLEADING_COST * (_distances(self._named, centres, half) < own).any(axis=1)
        if optional:
            free &= (costs <= _WORST_OPTIONAL_COST) & (hidden == 0)
        if not free.any():
            return None

        best = np.where(free, costs, np.inf).argmin()
        self._centres = np.vstack([self._centres, centres[best]])
        self._halves = np.vstack([self._halves, half])
        leader = None
        if gap[best] >= _LEAST_LEADER:
            leader = np.array([anchor[best] + 2 * direction[best], near[best]])
            self._marks = np.vstack([self._marks, along(anchor[best], near[best], 6)])
        return _Place(centres[best], leader, hidden[best] > 1)


def place(
    axes: Axes, labels: Sequence[Label], obstacles: Sequence[np.ndarray], backed: bool = False
) -> None:
    """Add labels to settled axes, the most important first. One with no room is left out.

    `backed` puts white behind every label, and not only behind those that lie over something.
    """
    per_point = axes.figure.dpi / 72
    to_points = axes.transData + Affine2D().scale(1 / per_point)
    to_data = to_points.inverted().transform
    nothing = np.empty((0, 2))
    crowds = [to_points.transform(points) for points in obstacles if len(points)]
    named = np.vstack([nothing, *(label.anchors for label in labels if label.anchors.ndim == 1)])
    board = _Board(
        axes.bbox.get_points() / per_point,
        np.vstack([nothing, *(crowd[thinned(crowd, _MOST_MARKS)] for crowd in crowds)]),
        to_points.transform(named),
    )
    leaders = []
    for label in labels:
        text = axes.text(0, 0, shortened(label.text, _LONGEST), ha="center", va="center", zorder=9)
        text.set(color=label.colour, size=label.size, weight=label.weight, style=label.style)
        half = np.array(text.get_window_extent().size) / per_point / 2 + _MARGIN
        anchors = to_points.transform(np.atleast_2d(label.anchors))
        inner = anchors.mean(axis=0) if len(anchors) > 1 else to_points.transform((0, 0))
        if (found := board.claim(anchors, inner, half, label.optional)) is None:
            text.remove()
            continue
        text.set_position(tuple(to_data(found.centre)))
        if backed or found.hides:
            text.set_bbox({"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 0.8})
        if found.leader is not None:
            leaders.append(to_data(found.leader))
    lines = LineCollection(leaders, colors=MUTED, linewidths=0.4, zorder=8)
    axes.add_collection(lines, autolim=False)
