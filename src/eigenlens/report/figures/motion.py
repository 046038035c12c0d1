"""A linear map step by step, as panels or as the frames of a film."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eigenlens.report.charts import unit_circle
from eigenlens.report.figures import shapes
from eigenlens.report.figures.canvas import Plot, styled
from eigenlens.report.figures.shapes import Scene
from eigenlens.report.palette import BLUE, MUTED, RULE
from eigenlens.wording import signed

_PANEL_INCHES = 2.5


class Stage(NamedTuple):
    """The scene after `matrix`, in a window that reaches so far from its centre."""

    title: str
    matrix: np.ndarray
    reach: float
    centre: Any = (0.0, 0.0)
    names: tuple[str, ...] = ("", "")
    kept: np.ndarray | None = None  # Eigen-directions, as rows.


def _window(axes: Axes, is_solid: bool) -> None:
    """Everything is drawn from -1 to 1, so that no size of matrix can trouble matplotlib."""
    axes.set(xlim=(-1, 1), ylim=(-1, 1), aspect="equal", xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color=RULE)
    for name, place in zip("xyz" * is_solid, shapes.CAMERA[:2].T, strict=False):
        x, y = 0.92 * place + 0.04 * np.sign(place)
        axes.text(x, y, name, color=MUTED, ha="center", va="center")


def _ticks(axes: Axes, stage: Stage, most: int) -> None:
    for axis, centre, name in zip((axes.xaxis, axes.yaxis), stage.centre, stage.names, strict=True):
        power = 10.0 ** np.floor(np.log10(stage.reach))
        middle, reach = float(centre) / power, stage.reach / power
        locator = MaxNLocator(most, steps=[1, 2, 5, 10])
        ticks = np.array(locator.tick_values(middle - reach, middle + reach))
        ticks = ticks[abs(ticks - middle) <= reach]
        form = ".12g" if abs(middle) > 1e4 else "g"
        axis.set_ticks((ticks - middle) / reach, [signed(tick * power, form) for tick in ticks])
        axis.set_label_text(name)


def _crop(axes: Axes, points: np.ndarray) -> None:
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    sides = np.ptp(points, axis=0) / 2
    half = 1.1 * np.maximum(sides, 0.6 * sides.max() or 1)
    low, high = (middle - half).clip(-1), (middle + half).clip(max=1)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))


def _zoom(first: Stage, stage: Stage) -> str:
    return "" if stage.reach == first.reach else f"drawn at {first.reach / stage.reach:.3g} x scale"


def draw(scene: Scene, stages: Sequence[Stage], caption: str, rows: int = 1) -> Plot:
    across, is_solid = len(stages) // rows, len(stages[0].matrix) == 3
    side = _PANEL_INCHES if across > 1 else 4
    size = across * side + 0.4 * rows, rows * (side + 0.4) + 0.35
    with styled("".join(name for stage in stages for name in stage.names)):
        plot = Plot("Step by step", caption, size)
        plot.set_layout_engine("compressed")
        for index, stage in enumerate(stages, 1):
            axes = plot.add_subplot(rows, across, index, title=stage.title)
            _window(axes, is_solid)
            if is_solid:
                axes.text(-0.97, -0.95, _zoom(stages[0], stage), color=MUTED)
            else:
                _ticks(axes, stage, 12 if scene.drops else 5)
            if scene.drops:
                _crop(axes, scene.points @ stage.matrix.T / stage.reach)
            for artist in shapes.artists(scene, stage.matrix / stage.reach, stage.kept):
                axes.add_artist(artist).set_zorder(1)
        plot.footnote(plot.caption)
        plot.settle()
    return plot


def frames(scene: Scene, stages: Sequence[Stage]) -> Iterator[np.ndarray]:
    """RGBA pixels for each stage, whose matrix is already in units of its reach."""
    with styled(""):
        plot = Plot("", "", (4.2, 4.6))
        plot.set_layout_engine("none")
        axes, canvas = plot.add_axes((0.02, 0.02, 0.96, 0.96 * 4.2 / 4.6)), plot.canvas
        _window(axes, len(stages[0].matrix) == 3)
        note = axes.text(-0.97, -0.96, "", color=MUTED)
        shown = background = None
        for stage in stages:
            if stage.title != shown:
                shown = stage.title
                axes.set_title(shown)
                note.set_text(_zoom(stages[0], stage))
                canvas.draw()
                background = canvas.copy_from_bbox(plot.bbox)  # type: ignore[attr-defined]
            canvas.restore_region(background)  # type: ignore[attr-defined]
            for artist in shapes.artists(scene, stage.matrix, stage.kept):
                axes.draw_artist(axes.add_artist(artist))
                artist.remove()
            yield np.array(canvas.buffer_rgba())  # type: ignore[attr-defined]


def draw_spectra(singular_values: np.ndarray, eigenvalues: np.ndarray | None) -> Plot:
    """For a map with too many dimensions to draw."""
    count = 1 if eigenvalues is None else 2
    with styled(""):
        plot = Plot("Spectra", "The stretches, and any eigenvalues.", (3.8 * count, 3.4))
        axes = plot.add_subplot(
            1, count, 1, title="Singular values: the stretches", xlabel="Number"
        )
        axes.plot(np.arange(len(singular_values)) + 1, singular_values, ".-", color=BLUE)
        axes.locator_params(axis="x", integer=True)
        if 0 < singular_values[-1] < 1e-3 * singular_values[0]:
            axes.set_yscale("log")
            axes.yaxis.set(major_formatter="{x:g}", minor_formatter="")
        else:
            axes.set_ylim(bottom=0)
        if eigenvalues is not None:
            axes = plot.add_subplot(1, 2, 2, xlabel="Real part", ylabel="Imaginary part")
            axes.set_title("Eigenvalues, and the unit circle")
            axes.plot(*unit_circle(96).T, color=MUTED, linewidth=0.7)
            axes.plot(eigenvalues.real, eigenvalues.imag, ".", color=BLUE)
            axes.set_aspect("equal", "datalim")
            axes.grid()
        plot.settle()
    return plot
