"""Heat maps of places by times: the data, its layers, what they leave, and the missing values."""

import numpy as np

from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.report.charts import WIDE, Chart, Heat, Panel
from eigenlens.report.palette import RED, SIGNED, VIRIDIS
from eigenlens.report.thinning import starts
from eigenlens.wording import counted, percent, shortened

_MOST_TIMES, _MOST_PLACES = 1400, 100  # About the pixels of a panel.
_MOST_CELLS = 5_000_000  # Each layer of so many takes about 0.05 s.

Scale = tuple[list[tuple[float, str]], tuple[float, float]]


def _sample(subject: ModesSubject) -> np.ndarray:
    """The places that heat maps show: all, or of a very large grid an even sample."""
    times, places = subject.fit.grid.values.shape
    return starts(places, max(_MOST_CELLS // times, _MOST_PLACES))


def _pooled(cells: np.ndarray, how: np.ufunc = np.add) -> np.ndarray:
    """One value for each pixel."""
    cells = how.reduceat(cells, starts(len(cells), _MOST_TIMES), 0, float)
    return how.reduceat(cells, starts(cells.shape[1], _MOST_PLACES), 1)


def _means(cells: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(cells)
    counts = _pooled(seen)
    return _pooled(np.where(seen, cells, 0)) / np.where(counts, counts, np.nan)


def _extremes(cells: np.ndarray) -> np.ndarray:
    high, low = _pooled(cells, np.fmax), _pooled(cells, np.fmin)
    return np.where(high > -low, high, low)


def _stops(colours: tuple[str, ...], power: float = 1) -> list[tuple[float, str]]:
    return list(zip((np.linspace(0, 1, len(colours)) ** power).tolist(), colours, strict=True))


def colour_scale(pixels: np.ndarray, signed: bool) -> Scale:
    """A few extreme cells must not take up the scale."""
    low, high = np.nanquantile(pixels, [0.002, 0.998])
    if not (signed or low < -0.1 * high < 0 or low == high):
        skewed = np.nanmedian(pixels) < low + (high - low) / 4  # Small places would all be dark.
        return _stops(VIRIDIS, 2 if skewed else 1), (low, high)
    reach = max(-low, high) or np.nanmax(np.abs(pixels)) or 1
    return _stops(SIGNED), (-reach, reach)


def _panel(subject: ModesSubject, title: str, pixels: np.ndarray, scale: Scale, of: str) -> Panel:
    """A click on a pixel of several places selects the first."""
    times, sample = len(subject.fit.time_profiles), _sample(subject)
    firsts = sample[starts(len(sample), _MOST_PLACES)]
    x = np.arange(pixels.shape[0] + 1) * -(-times // _MOST_TIMES) - 0.5
    y = np.arange(pixels.shape[1] + 1) * (firsts[1] if len(firsts) > 1 else 1) - 0.5
    heat = Heat(x, y, pixels.T, *scale, shortened(of, 20), subject.places, firsts)
    return Panel(subject.time_axis, subject.place_axis, [heat], title)


def layers(subject: ModesSubject, modes: list[int]) -> Chart:
    fit, sample, name = subject.fit, _sample(subject), subject.fit.grid.value_name
    values, times, places = subject.readings(sample), subject.factors[0], subject.factors[1][sample]
    data, rest = _means(values), _extremes(values - times @ places.T)
    of_data = colour_scale(data, False)
    panels = [_panel(subject, "The data", data, of_data, name)]
    for mode in modes:
        layer = _means(times[:, [mode]]) * _means(places[:, [mode]].T)
        scale = of_data if mode == 0 and fit.mean is None else colour_scale(layer, True)
        panels.append(_panel(subject, subject.title(mode), layer, scale, name))
    title = f"The residual, after {counted(fit.k, 'mode')}"
    panels.append(_panel(subject, title, rest, colour_scale(rest, True), name))

    parts = "the modes" if fit.mean is None else "each place's mean, the modes"
    caption = f"The data is the sum of {parts} and the residual. Mind the scales, which differ."
    caption += f" Shown are {len(modes)} of {fit.k:,} modes." * (len(modes) < fit.k)
    absent = "missing" if fit.grid.closed is None else "missing or closed"
    caption += f" Grey cells are {absent}." * bool(np.isnan(data).any())
    if data.shape != values.shape:
        caption += " A pixel is the mean of several cells, or for the residual the largest."
    if len(sample) < subject.places.names.count:
        caption += f" One place in {sample[1]:,} is used."
    first = min(subject.places_height, 4.4)
    heights = [first] + [min(first, 1.25)] * (len(panels) - 1)
    size = WIDE, sum(heights) + 0.4 * len(heights)
    return Chart("The data, layer by layer", caption, panels, size, heights=heights, share_x=True)


def missing(subject: ModesSubject) -> Chart:
    mask = subject.fit.grid.missing()
    shares = 100 * _means(mask[:, _sample(subject)])
    caption = f"Red cells had no reading and were imputed: {percent(mask.mean())} of all."
    caption += " A paler pixel has readings in some of its cells." * (shares.shape != mask.shape)
    scale = _stops(("#eef2f6", "#e2a87b", RED), 2), (0, 100)
    panel = _panel(subject, "", shares, scale, "missing (%)")
    return Chart(
        "Where readings are missing", caption, [panel], (WIDE, 0.5 + subject.places_height)
    )
