"""Place profiles, as bars and on a map of points."""

import numpy as np
from matplotlib.axes import Axes

from eigenlens.apps.modes.figures.axes import (
    heading,
    label_places,
    mode_title,
    places_height,
    starts,
)
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.report.figures import labels
from eigenlens.report.figures.canvas import BLUE, FAINT, RED, WIDE, Plot, thinned, unit_circle
from eigenlens.wording import shortened, signed

_MOST_BARS, _MOST_POINTS, _NAMED_POINTS, _MOST_SPOTS = 300, 4000, 4, 300
_SIGNS = "Red places rise with the mode's time profile, and blue ones fall."


def located(fit: ModeFit) -> np.ndarray:
    """Which places have coordinates."""
    points = fit.grid.places.coordinates
    return np.zeros(0, bool) if points is None else np.isfinite(points).all(axis=1)


def _add_spots(
    plot: Plot, axes: Axes, points: np.ndarray, names: np.ndarray, weights: np.ndarray
) -> None:
    top = np.argsort(-np.abs(weights), kind="stable")[:_MOST_SPOTS]
    plot.add_spots(
        axes, points[top], lambda i: [shortened(names[top[i]]), signed(weights[top[i]], ".3f")]
    )


def draw_bars(fit: ModeFit, modes: list[int]) -> Plot:
    plot = Plot(
        "Place profiles",
        f"How much each place takes part in each mode. {_SIGNS}",
        (WIDE, 0.7 + places_height(fit)),
    )
    names = np.array(fit.grid.places.labels, object)
    places, runs = np.arange(len(names)), starts(len(names), _MOST_BARS)
    panels = plot.subplots(1, len(modes), sharey=True, squeeze=False)[0]
    for axes, mode in zip(panels, modes, strict=True):
        weights = fit.place_profiles[:, mode]
        edges = np.r_[runs, len(names)] - 0.5
        for extreme, colour in ((np.maximum, RED), (np.minimum, BLUE)):
            ends = extreme(extreme.reduceat(weights, runs), 0)
            if len(runs) > _MOST_BARS // 4:
                axes.stairs(ends, edges, orientation="horizontal", fill=True, color=colour)
            else:
                axes.barh(runs[ends != 0], ends[ends != 0], 0.75, color=colour)
        axes.axvline(0, color=FAINT, linewidth=0.7)
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=4)
        heading(axes, mode_title(fit, mode))
    label_places(panels[0], fit)
    plot.settle()
    for axes, weights in zip(panels, fit.place_profiles.T[modes], strict=True):
        _add_spots(plot, axes, np.column_stack([weights, places]), names, weights)
    return plot


def draw_maps(fit: ModeFit, modes: list[int]) -> Plot:
    places, known = fit.grid.places, np.flatnonzero(located(fit))
    assert places.coordinates is not None
    caption = f"A point's area shows how much the place takes part in the mode. {_SIGNS}"
    if lacking := len(places.labels) - len(known):
        caption += f" Without coordinates, and not shown: {lacking:,}."
    known = known[thinned(places.coordinates[known], _MOST_POINTS)]
    points, names = places.coordinates[known], np.array(places.labels, object)[known]
    across = 3 if len(modes) % 3 == 0 else min(len(modes), 2)
    down = -(-len(modes) // across)
    plot = Plot("Map", caption, (WIDE, 3.6 * down))
    # A degree of longitude shrinks towards the poles.
    aspect = 1 / max(np.cos(np.radians(points[:, 1].mean())), 0.1) if places.is_geographic else 1
    panels = [plot.add_subplot(down, across, number + 1) for number in range(len(modes))]
    profiles, largest = fit.place_profiles[known].T[modes], np.clip(9000 / len(known), 10, 260)
    for axes, mode, weights in zip(panels, modes, profiles, strict=True):
        sizes = np.abs(weights) / (np.abs(weights).max() or 1)
        order = np.argsort(-sizes, kind="stable")
        areas = largest * (sizes[order] + 0.02)
        (east, north), colours = points[order].T, np.where(weights[order] < 0, BLUE, RED).tolist()
        dots = axes.scatter(east, north, areas, colours, alpha=0.75, linewidths=0)
        dots.set_rasterized(len(known) > _MOST_SPOTS)
        axes.set(
            **dict(zip(("xlabel", "ylabel"), map(shortened, places.coordinate_names), strict=False))
        )
        axes.set_aspect(aspect, "datalim")
        axes.margins(0.1)
        axes.locator_params(nbins=5)
        axes.ticklabel_format(useOffset=False)
        heading(axes, mode_title(fit, mode))
    plot.settle()
    for axes, weights in zip(panels, profiles, strict=True):
        top = np.argsort(-np.abs(weights), kind="stable")[:_NAMED_POINTS]
        ring = unit_circle(8) * (largest**0.5 / 2 - 2) * plot.dpi / 72
        rims = [
            axes.transData.inverted().transform(centre + ring)
            for centre in axes.transData.transform(points[top])
        ]
        labels.place(axes, list(map(labels.Label, names[top], rims)), [points, *rims])
        _add_spots(plot, axes, points, names, weights)
    return plot
