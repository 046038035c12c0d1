"""Heat maps of places by times: the data, its layers, what they leave, and the gaps."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm

from eigenlens.apps.modes.figures.axes import (
    heading,
    label_places,
    label_times,
    mode_title,
    places_height,
    starts,
)
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.seasonal import ratio
from eigenlens.report.figures.canvas import BLUE, FAINT, RED, WIDE, Plot
from eigenlens.wording import counted, percent, shortened

_MOST_TIMES, _MOST_PLACES = 1400, 100
_SIGNED = LinearSegmentedColormap.from_list(
    "signed", ["#003a5c", BLUE, "white", RED, "#6e2f00"], 81
)
_LEVELS = matplotlib.colormaps["viridis"].resampled(80).with_extremes(bad=FAINT)
_SHARES = LinearSegmentedColormap.from_list("shares", ["#eef2f6", RED], 20)


def _pooled(cells: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
    """One value for each pixel."""
    cells = how.reduceat(cells, starts(len(cells), _MOST_TIMES), 0, float)
    return how.reduceat(cells, starts(cells.shape[1], _MOST_PLACES), 1)


def _means(cells: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(cells)
    counts = _pooled(seen)
    return np.where(counts, ratio(_pooled(np.where(seen, cells, 0)), counts), np.nan)


def _extremes(cells: np.ndarray) -> np.ndarray:
    high, low = _pooled(cells, np.fmax), _pooled(cells, np.fmin)
    return np.where(high > -low, high, low)


def _show(axes: Axes, fit: ModeFit, pixels: np.ndarray, **colours: Any) -> Any:
    times, places = fit.filled.shape
    right = pixels.shape[0] * -(-times // _MOST_TIMES) - 0.5
    bottom = pixels.shape[1] * -(-places // _MOST_PLACES) - 0.5
    extent = (-0.5, right, bottom, -0.5)
    return axes.imshow(pixels.T, aspect="auto", interpolation="none", extent=extent, **colours)


def _colours(pixels: np.ndarray, signed: bool) -> dict[str, Any]:
    """A few extreme cells must not take up the scale."""
    low, high = np.nanquantile(pixels, [0.002, 0.998])
    if not (signed or low < -0.1 * high < 0):
        skewed = np.nanmedian(pixels) < low + (high - low) / 4  # Small places would all be dark.
        return {"cmap": _LEVELS, "norm": PowerNorm(0.5 if skewed else 1, low, high)}
    reach = max(-low, high) or np.nanmax(np.abs(pixels)) or 1
    return {"cmap": _SIGNED.with_extremes(bad=FAINT), "vmin": -reach, "vmax": reach}


def draw_layers(fit: ModeFit, modes: list[int]) -> Plot:
    values = fit.grid.values
    data, rest = _means(values), _extremes(values - fit.reconstruct())
    layers = {"The data": (data, _colours(data, False))}
    for mode in modes:
        layer = _means(fit.layers(slice(mode, mode + 1)))
        like_data = mode == 0 and fit.mean is None
        colours = _colours(data, False) if like_data else _colours(layer, True)
        layers[mode_title(fit, mode)] = layer, colours
    layers[f"The residual, after {counted(fit.k, 'mode')}"] = rest, _colours(rest, True)

    parts = "the modes" if fit.mean is None else "each place's mean, the modes"
    caption = f"The data is the sum of {parts} and the residual. Mind the scales, which differ."
    caption += f" Shown are {len(modes)} of {fit.k:,} modes." * (len(modes) < fit.k)
    absent = "gaps" if fit.grid.closed is None else "gaps or closed"
    caption += f" Grey cells are {absent}." * bool(np.isnan(data).any())
    if data.shape != values.shape:
        caption += " A pixel is the mean of several cells, or for the residual the largest."
    first = min(places_height(fit), 3.8)
    heights = [first] + [min(first, 1.25)] * (len(layers) - 1)
    plot = Plot("The data, layer by layer", caption, (WIDE, sum(heights) + 0.5 * len(heights)))
    panels = plot.subplots(len(layers), height_ratios=heights)
    for axes, height, (title, (pixels, colours)) in zip(
        panels, heights, layers.items(), strict=True
    ):
        bar = plot.colorbar(_show(axes, fit, pixels, **colours), pad=0.01, aspect=height * 9)
        bar.ax.locator_params(nbins=4)
        bar.outline.set_visible(False)
        if axes is panels[0]:
            bar.set_label(shortened(fit.grid.value_name, 20))
        heading(axes, title)
        label_times(axes, fit)
        label_places(axes, fit, round(height * 8))
    return plot


def draw_gaps(fit: ModeFit) -> Plot:
    gaps = fit.grid.missing()
    shares = _pooled(gaps) / _pooled(np.ones_like(gaps))
    caption = f"Red cells had no reading and were filled: {percent(gaps.mean())} of all."
    caption += " A paler pixel has readings in some of its cells." * (shares.shape != gaps.shape)
    plot = Plot("Where readings are missing", caption, (WIDE, 0.5 + places_height(fit)))
    axes = plot.add_subplot()
    _show(axes, fit, np.sqrt(shares), cmap=_SHARES, vmin=0, vmax=1)
    label_times(axes, fit)
    label_places(axes, fit)
    return plot
