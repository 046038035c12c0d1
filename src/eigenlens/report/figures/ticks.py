"""An axis of a chart, on matplotlib's axes."""

from typing import Literal

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from eigenlens.report.charts import Axis
from eigenlens.report.palette import RULE
from eigenlens.report.thinning import starts
from eigenlens.wording import shortened_apart

_DATE_FORMATS = ["%Y", "%b %Y", "%a %d %b", "%H:%M", "%H:%M", "%S.%f"]
_ROUND_DATE_FORMATS = ["", "%b %Y", "%a %d %b", "%a %d %b", "%H:%M", "%H:%M:%S"]
_NAMES_PER_INCH = {"x": 0.7, "y": 8}


def labelled(axis: Axis, side: Literal["x", "y"], inches: float) -> dict[float, str] | None:
    """The ticks that have text in place of a number."""
    if axis.ticks is not None or axis.names is None:
        return None if axis.ticks is None else dict(axis.ticks)
    if axis.dates is not None:
        return _round_dates(axis.dates)
    count, most = axis.names.count, max(int(inches * _NAMES_PER_INCH[side]), 2)
    at = np.arange(count)
    if count > most:
        at = np.array(ticker.MaxNLocator(min(most, 20), integer=True).tick_values(0, count), int)
        at = at[(at >= 0) & (at < count)]
    names = shortened_apart(axis.names.at(at.tolist()), 26)
    return dict(zip((at + axis.origin).tolist(), names, strict=True))


def _round_dates(times: np.ndarray) -> dict[float, str]:
    """For an axis that counts its times, so that closed hours take no room."""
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
        rows = starts(len(times), 7)
        ticks, true = numbers[rows], np.ones(len(rows), bool)
    formatter = dates.ConciseDateFormatter(locator, None, _DATE_FORMATS, None, _ROUND_DATE_FORMATS)
    rows, labels = rows[true], formatter.format_ticks(ticks[true])
    apart = np.r_[np.diff(rows) > len(times) / 22, True]
    return dict(zip(rows[apart].tolist(), np.array(labels)[apart].tolist(), strict=True))


def apply(
    axes: Axes, side: Literal["x", "y"], axis: Axis, ticks: dict[float, str] | None, inches: float
) -> None:
    own = axes.xaxis if side == "x" else axes.yaxis
    own.set_label_text(axis.title)
    if axis.log:
        axes.set(**{f"{side}scale": "log"})
        own.set(major_formatter="{x:g}", minor_formatter="")
    elif ticks is None:
        most = int(np.clip(1.8 * inches, 3, 8))
        own.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=axis.integer))
    if ticks is not None:
        own.set_ticks(list(ticks), list(ticks.values()))
        own.set_tick_params(labelsize=7.5 if len(ticks) > 15 else 8.5)
    if axis.limits is not None:
        axes.set(**{f"{side}lim": axis.limits})
    if axis.zero:
        (axes.axvline if side == "x" else axes.axhline)(0, color=RULE, linewidth=0.8, zorder=0)
    own.grid(axis.grid)
