"""Telling the hours and weekdays that are closed from readings that are missing."""

import calendar

import numpy as np

from eigenlens.apps.modes.grid import Calendar
from eigenlens.apps.modes.intake.dates import DAY
from eigenlens.wording import joined

# A time that has readings on no more than this share of its days is closed on the others.
_STRAY_SHARE, _STRAY_AT_ONE_PLACE = 0.15, 0.05
# How unlikely it must be that chance left one weekday without a time of day.
_CHANCE = 0.001
_LEAST_MISSED = 0.02  # Outages come in runs, so even a faultless place may miss a few in a row.
_MOST_CHANGES = 4  # Between open and closed in a day. More are a place with a longer step.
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


def closed_cells(rows: Calendar, is_seen: np.ndarray) -> np.ndarray | None:
    """The cells without readings at times when their own place regularly has none, if any."""
    weeks, week = np.unique_inverse((rows.days.astype(np.int64) + 3) // 7)
    seen = np.zeros((len(weeks), 7, len(rows.slots), is_seen.shape[1]), bool)
    seen[week[rows.day], rows.weekday, rows.slot] = is_seen
    # Only the days on which a place has readings tell its hours, and only such weeks its days.
    read, is_active = (
        seen.view(np.uint8).sum(0, np.min_scalar_type(len(weeks))),
        np.asarray(seen.any(axis=2, keepdims=True)),
    )
    days = is_active.sum(0)
    hours = _regularly_absent(read.sum(0, keepdims=True), days.sum(0, keepdims=True))
    hours = hours | _regularly_absent(read, days, hours)
    if hours.any():
        hours &= np.diff(hours, axis=1).sum(1, keepdims=True) <= _MOST_CHANGES
    closed = hours | _regularly_absent(days, is_active.any(axis=1).sum(0))
    if not closed.any():
        return None
    cells = closed[rows.weekday, rows.slot] & ~is_seen
    return cells if cells.any() else None


def _regularly_absent(
    read: np.ndarray, chances: np.ndarray, known: np.ndarray | bool = False
) -> np.ndarray:
    """Weekdays x times of day x places: where there are too few readings for a place's luck."""
    is_rare = (read <= (_STRAY_AT_ONE_PLACE * chances).astype(read.dtype)) | known
    if not is_rare.any():
        return is_rare
    taken, offered = ((each * ~is_rare).sum(axis=(0, 1)) for each in (read, chances))
    missed = np.clip(1 - taken / np.maximum(offered, 1), _LEAST_MISSED, 1 - _LEAST_MISSED)
    # A bound on the binomial chance of so few, in its logarithm.
    ways = read * np.log(np.e * np.maximum(chances, 1) / np.maximum(read, 1))
    luck = ways + read * np.log1p(-missed) + (chances - read) * np.log(missed)
    return is_rare & (missed < 0.5) & (luck < np.log(_CHANCE / read.size))


def _closed_hours(slots: np.ndarray, is_closed: np.ndarray) -> str:
    opened = np.flatnonzero(~is_closed)
    if np.ptp(opened) >= len(opened):
        return f"{is_closed.sum():,} of the {len(slots):,} times of day"
    first, last = (np.datetime64(0, "us") + slots[opened[[0, -1]]]).tolist()
    return f"the hours outside {first:%H:%M} to {last:%H:%M}"
