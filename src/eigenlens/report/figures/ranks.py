"""A picture or a matrix at several ranks, beside its spectrum."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from eigenlens.report.figures.canvas import Plot, styled
from eigenlens.report.palette import BLUE, RED

_PANEL_INCHES, _SPECTRUM_INCHES = 2.4, 3.0


class Panel(NamedTuple):
    title: str
    cells: np.ndarray  # A matrix, or height x width x RGBA from 0 to 1.


def error_text(error: float) -> str:
    return f"{100 * error:.3g}%" if error >= 1e-4 or not error else f"{error:.2e}"


def as_pictures(
    panels: Sequence[Panel], channels: int, is_8_bit: bool, alpha: np.ndarray | None
) -> list[Panel]:
    """Matrices of pixels as RGBA. Deeper images are stretched to the range of the last panel."""
    last = panels[-1].cells
    low, high = (0, 255) if is_8_bit else (last.min(), last.max())
    pictures = []
    for title, cells in panels:
        levels = ((cells - low) / (high - low or 1)).clip(0, 1).reshape(len(cells), -1, channels)
        rgba = np.ones((*levels.shape[:2], 4), np.float32)
        rgba[..., :3] = levels[..., : 3 if channels > 2 else 1]
        if channels in (2, 4) or alpha is not None:
            rgba[..., 3] = levels[..., -1] if alpha is None else alpha
        pictures.append(Panel(title, rgba))
    return pictures


def _heat_style(cells: np.ndarray) -> dict[str, Any]:
    low, high = float(cells.min()), float(cells.max())
    style = {"aspect": "auto", "interpolation": "nearest"}
    if min(-low, high) > 0.1 * max(-low, high):
        return style | {"cmap": "RdBu_r", "vmin": -max(-low, high), "vmax": max(-low, high)}
    return style | {"cmap": "viridis", "vmin": low, "vmax": high}


def _curve(axes: Axes, values: np.ndarray, marked: Sequence[int]) -> None:
    numbers = np.arange(1, len(values) + 1)
    if values.max() > 0:
        axes.set_yscale("log", nonpositive="mask")
    axes.plot(numbers, values, color=BLUE, linewidth=1.2)
    axes.plot(marked, values[np.subtract(marked, 1)], "o", color=RED, markersize=4)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.grid()
    # Within two decades, 2 and 5 are labelled too.
    is_narrow = values.max() < 100 * values[values > 0].min(initial=np.inf)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(
        FuncFormatter(lambda y, _: f"{y:g}" if is_narrow and f"{y:e}"[0] in "235" else "")
    )


def draw(
    panels: Sequence[Panel], ranks: Sequence[int], values: np.ndarray, errors: np.ndarray
) -> Plot:
    """`ranks` are those that the panels show; `values` and `errors` run from rank 1."""
    last = panels[-1].cells
    is_picture, is_complex = last.ndim == 3, np.iscomplexobj(last)
    rows = 1 + (len(panels) > 3)
    across = -(-len(panels) // rows)
    shape = float(np.clip(last.shape[0] / last.shape[1], 0.6, 1.5)) if is_picture else 0.85
    width = across * _PANEL_INCHES
    size = width + _SPECTRUM_INCHES, max(rows * (shape * _PANEL_INCHES + 0.25), 3.2)
    with styled(""):
        plot = Plot("Low-rank approximations", "Red dots mark the ranks that are shown.", size)
        halves = plot.add_gridspec(1, 2, width_ratios=[width, _SPECTRUM_INCHES - 0.7])
        style = {} if is_picture else _heat_style(np.abs(last) if is_complex else last)
        places = halves[0].subgridspec(rows, across)
        for index, (title, cells) in enumerate(panels):
            axes = plot.add_subplot(places[index], title=title)
            axes.set_axis_off()
            image = axes.imshow(np.abs(cells) if is_complex else cells, **style)
        if not is_picture:
            label = "Magnitude" if is_complex else "Value"
            plot.colorbar(image, ax=plot.axes, location="bottom", aspect=50, label=label)
        curves = halves[1].subgridspec(2, 1)
        _curve(plot.add_subplot(curves[0], ylabel="Singular value"), values, ranks)
        _curve(plot.add_subplot(curves[1], xlabel="Rank", ylabel="Error (%)"), 100 * errors, ranks)
        plot.settle()
    return plot
