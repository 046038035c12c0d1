"""The step between times: read from the user, or found, and the times rounded to it."""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from eigenlens.apps.modes.intake.dates import DAY, HOUR, MINUTE, SECOND
from eigenlens.errors import InputError, Parameter
from eigenlens.wording import counted

WEEK = 7 * DAY
_MONTH = 2_629_746 * SECOND  # On average.
_FIRST_MONDAY = 4 * DAY
# Each unit's name, size, whether that counts months, and its short spellings, largest first.
_UNITS = (
    ("year", 12, True, ("y", "yr", "yearly", "annual", "ys", "ye")),
    ("quarter", 3, True, ("q", "quarterly", "qs", "qe")),
    ("month", 1, True, ("mo", "monthly")),
    ("week", WEEK, False, ("w", "wk", "weekly")),
    ("day", DAY, False, ("d", "daily")),
    ("hour", HOUR, False, ("h", "hr", "hrs", "hourly")),
    ("minute", MINUTE, False, ("min", "mins", "m")),
    ("second", SECOND, False, ("s", "sec", "secs")),
    ("millisecond", 1000, False, ("ms",)),
    ("microsecond", 1, False, ("us",)),
)
_USUAL = (
    "1ms 10ms 100ms 1s 2s 5s 10s 15s 30s 1min 2min 5min 10min 15min 20min 30min "
    "1h 2h 3h 4h 6h 12h 1d 1w 1mo 1q 1y"
)


class Step(NamedTuple):
    """Microseconds or months for dates, and a plain number otherwise."""

    size: Any
    in_months: bool = False

    @property
    def length(self) -> float:
        return self.size * (_MONTH if self.in_months else 1)

    def in_words(self) -> str:
        return next(
            counted(self.size // size, name)
            for name, size, in_months, _ in _UNITS
            if in_months == self.in_months and self.size % size == 0
        )


class Lattice(NamedTuple):
    """Evenly spaced marks, counted from 0, and the one that each time belongs to."""

    step: Step
    ticks: np.ndarray
    at: Callable[[np.ndarray], np.ndarray]  # The time of each tick.
    rounding: str | None = None


def parse_step(every: Any, of_dates: bool) -> Step:
    """From "30min" or a timedelta for dates, and from a number for numbers."""
    if isinstance(every, np.timedelta64):
        every = str(every)
    elif isinstance(every, timedelta):
        every = f"{every // timedelta(microseconds=1)}us"
    match = re.fullmatch(r"\s*([0-9]{0,18}\.?[0-9]{1,18})?\s*([A-Za-z]*)\s*", str(every))
    if not of_dates:
        size = (
            float(every) if isinstance(every, Real) or (match and match[1] and not match[2]) else 0
        )
        if 0 < size < 1e18:
            return Step(int(size) if size % 1 == 0 else size)
        raise InputError("the times are numbers, so give one, as in ", Parameter("every", "5"))
    if match is not None:
        # To pandas, a capital M is a month.
        unit = "mo" if match[2] in ("M", "MS", "ME") else match[2].lower()
        for name, size, in_months, spellings in _UNITS:
            step = Step(round(float(match[1] or 1) * size), in_months)
            is_whole = not in_months or step.size == float(match[1] or 1) * size
            if unit in (name, name + "s", *spellings) and is_whole and 0 < step.length < 1e17:
                return step
    raise InputError(
        f"cannot read the step {every!r}; write it as in ",
        Parameter("every", "30min"),
        ", with s, min, h, d, w, mo or y",
    )


def suggestion(interval: float, of_dates: bool) -> Parameter:
    """The option that rounds to a usual step near `interval`."""
    if not of_dates:
        return Parameter(
            "every", np.format_float_positional(interval, 1, fractional=False, trim="-")
        )
    ratios = {text: parse_step(text, True).length / interval for text in _USUAL.split()}
    return Parameter("every", min(ratios, key=lambda text: abs(math.log(ratios[text]))))


def rounded(times: np.ndarray, step: Step, interval: float, shift: int | None) -> Lattice:
    """Jittered times go to the nearest mark, and more frequent ones to the period that holds them.

    `interval` is usual between one place's readings. `shift` turns dates into local time.
    """
    if step.in_months:
        periods = _months(times) // step.size
        first = periods.min()
        return Lattice(
            step, periods - first, lambda t: _starts((first + t) * step.size), "down to a"
        )
    size, origin = step.size, 0
    if shift is not None:
        midnight = (times.min() + shift) // DAY * DAY
        origin = (midnight - (midnight - _FIRST_MONDAY) % WEEK * (size % WEEK == 0)) - shift
    elapsed = times - origin
    phases = (elapsed[:: len(elapsed) // 100_003 + 1] % size) / size
    centre = np.exp(2j * np.pi * phases).mean()
    # Rayleigh's resultant length: 0.7 is about that of times spread over half of a step.
    phase, is_clustered = np.angle(centre) / (2 * np.pi), abs(centre) > 0.7
    is_of_days = shift is not None and size >= DAY
    if is_of_days:  # A day's reading keeps its date, unless it only just misses midnight.
        is_near = ((phases + HOUR / 2 / size) % 1 < 2 * HOUR / size).all()
        cut = -HOUR / 2 / size if is_near else 0
    elif is_clustered and abs(phase) > 0.25:  # Readings near the half hour stay together.
        cut = phase % 1 - 0.5
    else:
        cut = -0.5 if is_clustered or interval > 0.6 * size else 0
    if isinstance(size, int) and elapsed.dtype.kind == "i":
        ticks = (elapsed - math.floor(cut * size) - (cut < 0)) // size
    else:
        ticks = np.floor(elapsed / size - cut + (1e-9 if cut >= 0 else -1e-9))
    first, rounding = ticks.min(), "to the nearest" if cut < 0 else "down to a"
    return Lattice(step, ticks - first, lambda t: origin + (first + t) * size, rounding)


def monthly(times: np.ndarray) -> Lattice | None:
    """The lattice of distinct sorted dates that are whole months apart, give or take."""
    spacings = np.diff(times)
    if spacings.min() < 25 * DAY:
        return None
    months = _months(times)
    into = times - _starts(months)
    if not np.diff(months).all() or (np.ptp(into) and not (spacings % WEEK).any()):
        return None
    size, is_late = int(np.gcd.reduce(np.diff(months))), into.min() > 24 * DAY
    if np.ptp(into) > 6 * DAY:
        return None

    def at(ticks: np.ndarray) -> np.ndarray:
        month = months[0] + ticks * size
        if is_late and np.ptp(into):
            return _starts(month + 1) - DAY + into[0] % DAY
        return np.minimum(_starts(month) + into.min(), _starts(month + 1) - DAY + into[0] % DAY)

    return Lattice(Step(size, True), (months - months[0]) // size, at)


def even(times: np.ndarray, local: np.ndarray | None = None) -> Lattice | None:
    """The lattice of distinct sorted times, if they keep a step or the same hours each day."""
    spacings = np.diff(times)
    if times.dtype.kind == "f":
        counts = np.round(spacings / spacings.min())
        size = (times[-1] - times[0]) / counts.sum()
        ticks = np.r_[0, np.cumsum(counts)]
        # Decimal years and the like are written with few digits.
        if np.abs(times[0] + ticks * size - times).max() > 0.1 * size:
            return None
    else:
        size = int(np.gcd.reduce(spacings))
        ticks = (times - times[0]) // size
    is_even = np.mean(np.diff(ticks) == 1) >= 1 / 3
    if not is_even and local is not None and size < DAY:
        days_seen = np.unique_counts(local % DAY).counts
        is_even = days_seen.min() > 1 and days_seen.mean() > 0.6 * len(np.unique(local // DAY))
    return Lattice(Step(size), ticks, lambda t: times[0] + t * size) if is_even else None


def _months(times: np.ndarray) -> np.ndarray:
    return times.astype("M8[us]").astype("M8[M]").astype(np.int64)


def _starts(months: np.ndarray) -> np.ndarray:
    return months.astype("M8[M]").astype("M8[us]").astype(np.int64)
