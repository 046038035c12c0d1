"""Each kind of mark, drawn by matplotlib. Those with a name give what the legend shows."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from eigenlens.report.charts import CROWD, Area, Arrows, Bars, Heat, Line, Mark, Points, Rule, Spans
from eigenlens.report.items import Items, Key
from eigenlens.report.palette import FAINT, INK, MARKERS, MUTED
from eigenlens.report.thinning import extremes, thinned

_SYMBOLS = dict(zip((*MARKERS, "star", "x"), "os^DvPp*x", strict=True))
_SIZES = {"o": 1, "s": 0.9, "D": 0.8, "x": 1}  # So that all look as large. The rest need 1.2.
_DASHES: dict[str, Any] = {"solid": "-", "dash": (0, (4, 3)), "dot": (0, (1, 3))}
_LAYERS = 8  # Groups take turns, or among many points the last would cover all the others.
_RUNS = 1000  # Of a long line: about one for each pixel.


def _dots(marker: str, colour: str, size: float, hollow: bool = False) -> dict[str, Any]:
    symbol = _SYMBOLS[marker]
    return {
        "linestyle": "none",
        "marker": symbol,
        "color": colour,
        "markersize": size * _SIZES.get(symbol, 1.2),
        "markerfacecolor": "none" if hollow else colour,
        "markeredgewidth": size / 5 if hollow or symbol == "x" else 0,
    }


def keys_of(items: Items) -> Iterator[tuple[str, Line2D]]:
    """The legend of some items' points."""
    for key in items.coloured_by.legend[0] if items.coloured_by else ():
        yield key.name, Line2D([], [], **_dots(key.marker, key.colour, 5))
    for flag, marker in ((items.hollow, "circle"), (items.crossed, "x")):
        if flag is not None:
            yield flag.name, Line2D([], [], **_dots(marker, MUTED, 5, hollow=True))


@singledispatch
def draw(mark: Mark, axes: Axes) -> Any:
    """Labels wait until the layout is settled."""


@draw.register
def _points(mark: Points, axes: Axes) -> None:
    x, y, items, crowded = mark.x, mark.y, mark.of, len(mark.x) > CROWD
    style: dict[str, Any] = {"alpha": mark.opacity, "rasterized": crowded, "clip_on": False}
    if isinstance(mark.size, np.ndarray):
        axes.scatter(x, y, mark.size**2, mark.colour, linewidths=0, **style)
        return
    which = slice(None) if mark.items is None else mark.items
    keys, key_of, state = [Key("", mark.colour)], np.zeros(len(x), int), np.zeros(len(x), int)
    if items and items.coloured_by:
        keys, key_of = items.coloured_by.legend[0], items.coloured_by.legend[1][which]
    for number, flag in enumerate((items.hollow, items.crossed) if items else (), 1):
        if flag is not None:
            state[flag.mask[which]] = number
    # Opaque points that cover each other look the same as one.
    shown = thinned(np.c_[x, y], 4 * CROWD) if mark.opacity == 1 else np.arange(len(x))
    layers, styles = _LAYERS if len(x) > CROWD / 10 and len(keys) > 1 else 1, key_of * 3 + state
    for layer in range(layers if mark.size else 0):
        rows = shown[layer::layers]
        for number in np.unique(styles[rows]):
            key, own = keys[number // 3], rows[styles[rows] == number]
            marker = "x" if number % 3 == 2 else key.marker
            dots = _dots(marker, key.colour, mark.size, hollow=number % 3 == 1)
            axes.plot(x[own], y[own], zorder=2.1 if key.is_level else 2, **dots, **style)


@draw.register
def _line(mark: Line, axes: Axes) -> Any:
    y = np.asarray(mark.y)
    shown = extremes(y, _RUNS) if len(y) > 2 * _RUNS else slice(None)
    style = {"linewidth": mark.width, "linestyle": _DASHES[mark.dash], "marker": "." * mark.dots}
    return axes.plot(
        mark.x[shown], y[shown], color=mark.colour, zorder=2.2 if mark.is_guide else 1.9, **style
    )[0]


@draw.register
def _area(mark: Area, axes: Axes) -> None:
    axes.fill(mark.x, mark.y, color=mark.colour, alpha=mark.opacity, linewidth=0)


@draw.register
def _bars(mark: Bars, axes: Axes) -> Any:
    bars = (axes.barh if mark.horizontal else axes.bar)(
        mark.at, np.asarray(mark.lengths), 0.7, color=mark.colour
    )
    if mark.intervals is not None:
        lines = axes.hlines if mark.horizontal else axes.vlines
        lines(mark.at, *mark.intervals.T, color=INK, linewidth=0.9, zorder=3)
    elif mark.form:
        texts = axes.bar_label(bars, fmt=f"{{:{mark.form}}}", padding=3, fontsize=7.5, color=MUTED)
        if texts and not mark.horizontal and mark.at[0] == 1:
            texts[0].set(color="white", position=(0, -13))  # A line may start from the first bar.
    return bars


@draw.register
def _rule(mark: Rule, axes: Axes) -> Any:
    line = axes.axvline if mark.axis == "x" else axes.axhline
    return line(mark.at, color=mark.colour, linewidth=0.9, linestyle=_DASHES["dash"], zorder=3)


@draw.register
def _spans(mark: Spans, axes: Axes) -> Any:
    spans = list(zip(mark.starts, mark.ends - mark.starts, strict=True))
    style: dict[str, Any] = {"color": mark.colour, "alpha": 0.18, "linewidth": 0, "zorder": 0}
    return axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **style)


@draw.register
def _arrows(mark: Arrows, axes: Axes) -> None:
    for tip in zip(mark.x, mark.y, strict=True):
        arrow = FancyArrowPatch((0, 0), tip, arrowstyle="-|>", shrinkA=0, shrinkB=0, zorder=4)
        arrow.set(mutation_scale=8, color=mark.colour, linewidth=0.9, linestyle=_DASHES[mark.dash])
        axes.add_artist(arrow)


@draw.register
def _heat(mark: Heat, axes: Axes) -> None:
    scale = LinearSegmentedColormap.from_list("", mark.colours, 255).with_extremes(bad=FAINT)
    low, high = mark.limits
    image = axes.pcolorfast(mark.x, mark.y, mark.values, cmap=scale, vmin=low, vmax=high)
    bar = axes.figure.colorbar(image, cax=axes.inset_axes((1.012, 0, 0.015, 1)))
    bar.set_label(mark.quantity, fontsize=8)
    bar.ax.locator_params(nbins=4)
    bar.outline.set_visible(False)  # type: ignore[operator]
