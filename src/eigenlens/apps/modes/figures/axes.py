"""The axes of time and of place. Both count rows and columns, so closed hours take no room."""

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from eigenlens.apps.modes.fit import ModeFit
from eigenlens.wording import percent, shortened

MOST_NAMED = 40
_DATE_FORMATS = ["%Y", "%b %Y", "%a %d %b", "%H:%M", "%H:%M", "%S.%f"]
_ROUND_DATE_FORMATS = ["", "%b %Y", "%a %d %b", "%a %d %b", "%H:%M", "%H:%M:%S"]


def mode_title(fit: ModeFit, mode: int) -> str:
    mark = ", not distinct" if fit.close[mode] else ""
    return f"Mode {mode + 1} ({percent(fit.energy[mode])}{mark})"


def heading(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", weight="bold", pad=4)


def starts(count: int, most: int) -> np.ndarray:
    """Where at most `most` runs of equal length start, that together cover `count`."""
    return np.arange(0, count, -(-count // most))


def label_times(axes: Axes, fit: ModeFit) -> None:
    times, count = fit.grid.timeline.times, len(fit.filled)
    if times.dtype.kind == "M":
        numbers = np.maximum.accumulate(dates.date2num(times))
        locator = dates.AutoDateLocator(minticks=4, maxticks=12)
        weekly = 18 < numbers[-1] - numbers[0] < 100
        ticks = (dates.WeekdayLocator(dates.MO) if weekly else locator).tick_values(
            *dates.num2date(numbers[[0, -1]])
        )
        ticks = ticks[(ticks >= np.floor(numbers[0])) & (ticks <= numbers[-1])]
        rows = np.searchsorted(numbers, ticks - 1e-9)
        # A tick in closed hours moves to the opening, where only the day's own is true.
        true = (numbers[rows] - ticks < 1e-6) | ((ticks % 1 == 0) & (numbers[rows] - ticks < 1))
        if true.sum() < 2:
            rows = starts(count, 7)
            ticks, true = numbers[rows], np.ones(len(rows), bool)
        formatter = dates.ConciseDateFormatter(
            locator, None, _DATE_FORMATS, None, _ROUND_DATE_FORMATS
        )
        rows, labels = rows[true], formatter.format_ticks(ticks[true])
    else:
        rows = _round_indices(count, 7)
        labels = [shortened(label, 18) for label in fit.when(rows)]
    apart = np.r_[np.diff(rows) > count / 22, True]
    axes.set_xticks(rows[apart], np.array(labels)[apart])
    axes.set_xlim(-0.5, count - 0.5)


def label_places(axes: Axes, fit: ModeFit, most: int = MOST_NAMED) -> None:
    """Down the side, the first at the top."""
    labels = fit.grid.places.labels
    shown = (
        np.arange(len(labels)) if len(labels) <= most else _round_indices(len(labels), most // 2)
    )
    axes.set_yticks(shown, [shortened(labels[place], 22) for place in shown], fontsize=7.5)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def places_height(fit: ModeFit) -> float:
    """The inches in which the places' names fit."""
    return 0.125 * min(max(fit.filled.shape[1], 5), MOST_NAMED)


def _round_indices(count: int, most: int) -> np.ndarray:
    ticks = np.array(ticker.MaxNLocator(most, integer=True).tick_values(0, max(count - 1, 1)), int)
    return ticks[(ticks >= 0) & (ticks < count)]
