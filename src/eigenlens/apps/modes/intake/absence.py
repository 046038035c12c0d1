"""What a cell without a reading means: a missing value, a closed place, or a count of zero."""

from dataclasses import replace

import numpy as np

from eigenlens.apps.modes.grid import Grid
from eigenlens.apps.modes.intake.opening_hours import closed_cells
from eigenlens.errors import InputError, Message, Parameter, listed
from eigenlens.wording import counted

MEANINGS = ("gap", "zero")
_MANY_ONES = 20  # Counts that are 1 so often would sometimes be 0.
LONGEST_SCALE = 10  # Up to here, whole numbers from 1 may as well be ratings.
_GLANCED_CELLS = 1 << 18


def explained(grid: Grid, absent: str | None, may_omit_zeros: bool) -> Grid:
    """`may_omit_zeros` if the table was long and marked no missing value of its own."""
    is_seen, calendar = grid.values == grid.values, grid.timeline.calendar
    if is_seen.all():
        return replace(grid, is_complete=True)
    if absent == "zero" or (absent is None and may_omit_zeros and _lacks_zeros(grid)):
        return _with_zeros(grid, is_seen, is_asked=absent is not None)
    if calendar is None or (closed := closed_cells(calendar, is_seen)) is None:
        return grid
    names = [grid.places.labels[place] for place in np.flatnonzero(closed.any(axis=0))]
    note = (
        f"took {listed(names)} for closed at times that regularly have no reading there, and left "
        f"{counted(int(closed.sum()), 'such cell')} empty"
    )
    return replace(grid, closed=closed, notes=(*grid.notes, note))


def _lacks_zeros(grid: Grid) -> bool:
    """Whether these are counts of events, which have a row only where something happened."""
    some = grid.values.ravel()[:: grid.values.size // _GLANCED_CELLS | 1]
    if (ones := np.count_nonzero(some == 1)) < _MANY_ONES or np.nanmin(grid.values) < 1:
        return False
    some = some[some == some]
    # Rows that were cut off at 1 leave many ones, or else ones beside the absent rows.
    is_common = ones >= min(2 / some.max(), 0.9) * len(some)
    if (some % 1).any() or not (is_common or _ones_border_absences(grid.values)):
        return False
    if some.max() <= LONGEST_SCALE:
        raise InputError(
            f"{grid.title} has small whole numbers and never 0; pass ",
            Parameter("absent", "zero"),
            " if they count events, so that an absent row means none, or else gap",
        )
    return True


def _ones_border_absences(values: np.ndarray) -> bool:
    ones, absent = values == 1, np.isnan(values)
    meetings = np.count_nonzero(ones[1:] & absent[:-1]) + np.count_nonzero(ones[:-1] & absent[1:])
    by_chance = 2 * np.count_nonzero(ones) * absent.mean()
    return bool(meetings > 2 * by_chance + _MANY_ONES)


def _with_zeros(grid: Grid, is_seen: np.ndarray, is_asked: bool) -> Grid:
    calendar, is_zero = grid.timeline.calendar, ~is_seen
    if calendar is not None and not is_asked:  # A day without any row is likelier lost than idle.
        is_zero &= (np.bincount(calendar.day, is_seen.any(axis=1)) > 0)[calendar.day, None]
    if not is_zero.any():
        return grid
    note = f"took {counted(int(is_zero.sum()), 'absent reading')} for 0"
    if not is_asked:
        reason = ", as the counts are often 1 and never 0; else pass "
        note = Message(note, reason, Parameter("absent", "gap"))
    values, is_complete = np.where(is_zero, 0, grid.values), bool((is_zero | is_seen).all())
    return replace(grid, values=values, notes=(*grid.notes, note), is_complete=is_complete)
