"""Place profiles, as bars and as maps."""

import math

import numpy as np

from eigenlens.apps.modes.figures.heat import colour_scale
from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.report.charts import (
    WIDE,
    Axis,
    Chart,
    Heat,
    Labels,
    Mark,
    Panel,
    Points,
    padded,
    signed_bars,
)
from eigenlens.report.palette import BLUE, INK, RED
from eigenlens.report.thinning import largest, thinned
from eigenlens.wording import shortened, shortened_apart

_MOST_BARS, _MOST_POINTS, _NAMED_POINTS = 300, 4000, 4
_MOST_CELLS = 70_000  # Of a raster: the globe at one degree, and more than a panel has pixels.
_SIGNS = "Red places rise with the mode's time profile, and blue ones fall."


def _located(fit: ModeFit) -> np.ndarray:
    """The places that have coordinates."""
    points = fit.grid.places.coordinates
    return np.flatnonzero([] if points is None else np.isfinite(points).all(axis=1))


def _raster(fit: ModeFit) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """East, north, and the position of the place in each cell."""
    return fit.grid.raster(np.arange(float(len(fit.place_profiles))))


def has_map(fit: ModeFit) -> bool:
    return len(_located(fit)) > 0 or _raster(fit) is not None


def bars(subject: ModesSubject, modes: list[int]) -> Chart:
    profiles, panels = subject.fit.place_profiles, []
    for mode in modes:
        weights, at = np.nan_to_num(profiles[:, mode]), np.arange(len(profiles))
        if len(weights) > _MOST_BARS:  # They would be thinner than a pixel.
            marks: list[Mark] = [Points(weights, at, subject.places, size=2, opacity=1)]
        else:
            marks = signed_bars(weights, (RED, BLUE), subject.places, at)
        across = Axis("", padded(weights, np.zeros(1), margin=0.04), "weight", zero=True)
        panels.append(Panel(across, subject.place_axis, marks, subject.title(mode)))
    caption = "How much each place takes part in each mode."
    caption += f" {_SIGNS}" * (len(profiles) <= _MOST_BARS)
    size = WIDE, 0.7 + subject.places_height
    return Chart("Place profiles", caption, panels, size, widths=[1] * len(modes), share_y=True)


def maps(subject: ModesSubject, modes: list[int]) -> Chart:
    """A field as a raster, and other places as points."""
    fit, places = subject.fit, subject.fit.grid.places
    titles = [*map(shortened, places.coordinate_names), "", ""]
    if (raster := _raster(fit)) is not None:
        east, north, items = raster
        caption = f"How much each place takes part in the mode. {_SIGNS}"
        is_flat = east.ndim == 1
        if not is_flat:  # A curvilinear grid is drawn as it is stored.
            (north, east), titles = map(np.arange, items.shape), ["Grid column", "Grid row"]
        step = math.ceil(math.sqrt(items.size / _MOST_CELLS))
        caption += f" One cell in {step} is drawn in each direction." * (step > 1)
        x, y = _edges(east[::step]), _edges(north[::step])
        items = np.nan_to_num(items[::step, ::step], nan=-1).astype(int)
        marks = [_cells(subject, mode, x, y, items) for mode in modes]
        limits = (x[0], x[-1]), (y[0], y[-1])
    else:
        assert places.coordinates is not None
        known, is_flat = _located(fit), True
        caption = f"A point's area shows how much the place takes part in the mode. {_SIGNS}"
        if lacking := len(places.labels) - len(known):
            caption += f" Without coordinates, and not shown: {lacking:,}."
        known = known[thinned(places.coordinates[known], _MOST_POINTS)]
        east, north = places.coordinates[known].T
        marks = [_dots(subject, mode, known, east, north) for mode in modes]
        limits = padded(east), padded(north)
    aspect = None if raster and not places.is_geographic else 1.0
    if places.is_geographic and is_flat:  # A degree of longitude shrinks towards the poles.
        aspect = 1 / max(np.cos(np.radians(north.mean())), 0.1)
    across, up = map(Axis, titles[:2], limits, strict=True)
    panels = [
        Panel(across, up, own, subject.title(mode), aspect)
        for mode, own in zip(modes, marks, strict=True)
    ]
    shape = (aspect or 1) * np.ptp(limits[1]) / np.ptp(limits[0])
    columns = 3 if len(modes) % 3 == 0 and shape > 0.8 else min(len(modes), 2)
    height = float(np.clip(0.8 + 0.8 * shape * WIDE / columns, 2.4, 3.8))
    size = WIDE, height * -(-len(modes) // columns)
    return Chart("Map", caption, panels, size, widths=[1] * columns)


def _edges(centres: np.ndarray) -> np.ndarray:
    if len(centres) == 1:
        return centres + np.array([-0.5, 0.5])
    padding = np.pad(centres.astype(float), 1, "reflect", reflect_type="odd")
    return (padding[1:] + padding[:-1]) / 2


def _cells(
    subject: ModesSubject, mode: int, x: np.ndarray, y: np.ndarray, items: np.ndarray
) -> list[Mark]:
    weights = subject.fit.place_profiles[:, mode]
    cells = np.where(items < 0, np.nan, weights[items])
    return [Heat(x, y, cells, *colour_scale(weights, True), "weight", subject.places, items)]


def _dots(
    subject: ModesSubject, mode: int, known: np.ndarray, east: np.ndarray, north: np.ndarray
) -> list[Mark]:
    weights = subject.fit.place_profiles[known, mode]
    shares = np.abs(weights) / (np.abs(weights).max() or 1)
    sizes = np.sqrt(np.clip(9000 / len(known), 10, 260) * (shares + 0.02))
    marks: list[Mark] = []
    for own, colour in ((weights >= 0, RED), (weights < 0, BLUE)):
        style = colour, sizes[own], 0.75, {"weight": weights[own]}
        marks.append(Points(east[own], north[own], subject.places, known[own], *style))
    top = largest(shares, _NAMED_POINTS)
    names = shortened_apart(subject.places.names.at(known[top].tolist()), 24)
    return [*marks, Labels(east[top], north[top], names, INK, 8, False, subject.places, known[top])]
