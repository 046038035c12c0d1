"""Telling the hours and weekdays that are closed from readings that are missing."""

import calendar

import numpy as np

from eigenlens.report.wording import joined
from eigenlens.spacetime.grid import Calendar
from eigenlens.spacetime.intake.dates import DAY

# A time that has readings on no more than this share of its days is closed on the others.
_STRAY_SHARE = 0.15
# How unlikely it must be that chance left one weekday without a time of day.
_CHANCE = 0.001
_WEEKEND = slice(5, 7)


def calendar_of(local: np.ndarray, is_daily: bool) -> Calendar:
    days, day = np.unique_inverse(local // DAY)
    slots, slot = np.unique_inverse(local % DAY * (not is_daily))
    return Calendar(days.astype("M8[D]"), slots.astype("m8[us]"), day, slot, (days[day] + 3) % 7)


def closed_rows(rows: Calendar, is_seen: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The rows without readings at times that regularly have none, and a note on them."""
    shape = (7, len(rows.slots))
    cell = rows.weekday * shape[1] + rows.slot

    def tally(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(cell[chosen], minlength=7 * shape[1]).reshape(shape)

    # A whole missing day says nothing about the hours.
    is_active = np.bincount(rows.day, is_seen) > 0
    seen, chances = tally(is_seen), tally(is_active[rows.day])
    hours = (seen.sum(0) <= _STRAY_SHARE * chances.sum(0)) & (chances.sum(0) > 1)
    if hours.all():  # Readings that are rare at every hour show no pattern.
        hours[:] = False
    rare = (seen <= _STRAY_SHARE * chances) | hours
    missed = 1 - seen[~rare].sum() / max(1, chances[~rare].sum())
    shorter_days = rare & (chances > 1) & (missed**chances <= _CHANCE)

    weekdays = (rows.days.astype(np.int64) + 3) % 7
    occurring, active = np.bincount(weekdays, minlength=7), np.bincount(weekdays, is_active, 7)
    days = (active <= _STRAY_SHARE * active.max()) & (occurring > 1) & (active.max() > 1)
    days[_WEEKEND] |= not active[_WEEKEND].any() and active.sum() > 5

    closed = (hours | shorter_days | days[:, None]).ravel()[cell] & ~is_seen
    if not closed.any():
        return closed, []
    what = [f"{calendar.day_name[day]}s" for day in np.flatnonzero(days).tolist()]
    what += [_closed_hours(rows.slots, hours)] if hours.any() else []
    uneven = np.flatnonzero((shorter_days & ~hours).any(axis=1) & ~days)
    what += [f"some hours on {calendar.day_name[day]}s" for day in uneven.tolist()]
    return closed, [f"took {joined(what)} for closed, and left out those without readings"]


def _closed_hours(slots: np.ndarray, is_closed: np.ndarray) -> str:
    opened = np.flatnonzero(~is_closed)
    if np.ptp(opened) >= len(opened):
        return f"{is_closed.sum():,} of the {len(slots):,} times of day"
    first, last = (np.datetime64(0, "us") + slots[opened[[0, -1]]]).tolist()
    return f"the hours outside {first:%H:%M} to {last:%H:%M}"
