"""A grid, a unit circle or sphere and arrows, carried by a matrix and drawn in a unit window."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from eigenlens.report.charts import unit_circle
from eigenlens.report.palette import BLUE, COLOURS, FAINT, INK, MUTED, RED

ARROW_COLOURS = (RED, COLOURS[2], COLOURS[6])
_PALE_BLUE, _GOLD, _GRID = "#dcecf6", COLOURS[4], "#cfd5dc"
_CIRCLE = unit_circle(96)
# A letter with no symmetry, so that any turn or mirror shows.
_LETTER = np.reshape([0, 0, 0, 5, 3, 5, 3, 4, 1, 4, 1, 3, 2.5, 3, 2.5, 2, 1, 2, 1, 0], (-1, 2))
_LETTER = 0.15 + _LETTER * 0.11
# Rows: rightwards, upwards and towards the eye, which is above the first octant.
_AROUND, _ABOVE = np.radians([28, 20])
_EYE = np.array([*np.cos(_ABOVE) * np.array([np.cos(_AROUND), np.sin(_AROUND)]), np.sin(_ABOVE)])
_RIGHT = np.array([-np.sin(_AROUND), np.cos(_AROUND), 0])
CAMERA = np.array([_RIGHT, np.cross(_EYE, _RIGHT), _EYE])


class Scene(NamedTuple):
    """What moves, as rows: the arrows, and any data."""

    arrows: np.ndarray
    points: np.ndarray | None = None
    drops: bool = False  # Join each point to the first axis.


def strokes(paths: Any, colour: str, width: float, **style: Any) -> Line2D:
    """Many paths of equal length as one line with gaps, which draws fastest."""
    joined = np.pad(np.asarray(paths, float), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    return Line2D(*joined.reshape(-1, 2).T, color=colour, linewidth=width, **style)


def _grid(most: float, step: float) -> np.ndarray:
    places = np.arange(-most, most + step / 2, step)
    lines = np.array([[[place, -most], [place, most]] for place in places])
    return np.concatenate([lines, lines[..., ::-1]])


def _arrow(tip: np.ndarray, colour: str) -> Iterator[Artist]:
    if (length := np.hypot(*tip)) > 1e-3:
        back = tip / length * min(0.08, 0.6 * length)
        side = 0.4 * np.array([-back[1], back[0]])
        yield strokes([[(0, 0), tip - back]], colour, 1.8)
        yield Polygon([tip, tip - back + side, tip - back - side], color=colour, linewidth=0.3)


def _sphere_lines() -> np.ndarray:
    x, y = _CIRCLE.T
    turns, heights = np.radians(range(0, 180, 30)), np.radians(range(-60, 90, 30))
    meridians = [[x * np.cos(turn), x * np.sin(turn), y] for turn in turns]
    parallels = [[x * np.cos(up), y * np.cos(up), 0 * x + np.sin(up)] for up in heights]
    return np.array(meridians + parallels).mT


_SPHERE = _sphere_lines()


def _solid(matrix: np.ndarray) -> Iterator[Artist]:
    flat = CAMERA[:2] @ matrix
    left, sizes, right = np.linalg.svd(flat)
    yield Polygon(_CIRCLE * sizes @ left.T, facecolor=_PALE_BLUE, edgecolor=BLUE, linewidth=1.2)
    # The sphere's near half lies towards the direction that the view flattens.
    near = _SPHERE @ right[2] * (1 if _EYE @ matrix @ right[2] >= 0 else -1) >= 0
    yield strokes(_SPHERE @ flat.T, BLUE, 0.4, alpha=0.2)
    yield strokes(_grid(1, 0.5) @ flat[:, :2].T, MUTED, 0.5, alpha=0.6)
    yield Polygon(_LETTER @ flat[:, :2].T, color=_GOLD, linewidth=0)
    yield strokes(np.where(near[..., None], _SPHERE @ flat.T, np.nan), BLUE, 0.5, alpha=0.7)


def _flat(matrix: np.ndarray, scene: Scene) -> Iterator[Artist]:
    points = scene.points
    yield Polygon(_CIRCLE @ matrix.T, color=_PALE_BLUE, linewidth=0)
    if points is not None and scene.drops:
        yield strokes(np.stack([points, points * [1, 0]], axis=1) @ matrix.T, _GOLD, 0.6)
    else:
        yield strokes((_grid(2, 0.5) if points is None else _grid(3, 1)) @ matrix.T, _GRID, 0.6)
    if points is None:
        yield Polygon(_LETTER @ matrix.T, color=_GOLD, linewidth=0)
    else:
        size = float(np.clip(45 / len(points) ** 0.5, 1.5, 4))
        dots = {"marker": "o", "markersize": size, "markeredgewidth": 0, "alpha": 0.55}
        yield strokes([points @ matrix.T], INK, 0, **dots)
    yield strokes([_CIRCLE @ matrix.T], BLUE, 1.4)


def artists(scene: Scene, matrix: np.ndarray, kept: np.ndarray | None) -> Iterator[Artist]:
    """From back to front. `kept` holds directions to mark with dashed lines."""
    view = np.eye(2) if len(matrix) == 2 else CAMERA[:2]
    yield from _flat(matrix, scene) if len(matrix) == 2 else _solid(matrix)
    ends = view.T * (1 if len(matrix) == 2 else 0.92)
    yield strokes(np.stack([-ends, ends], axis=1), FAINT, 0.7)
    if kept is not None and len(kept):
        ends = 1.5 * kept @ view.T
        yield strokes(np.stack([-ends, ends], axis=1), COLOURS[7], 0.9, linestyle=(0, (5, 4)))
    for tip, colour in zip(scene.arrows @ (view @ matrix).T, ARROW_COLOURS, strict=False):
        yield from _arrow(tip, colour)
