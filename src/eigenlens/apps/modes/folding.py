"""A time profile laid over itself by day and by week."""

from typing import NamedTuple

import numpy as np

from eigenlens.apps.modes.fit import ModeFit

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MOST_SLOTS = 96


class Folds(NamedTuple):
    """The time profiles at the times that have readings, with their places in the week."""

    profiles: np.ndarray
    weekday: np.ndarray
    slot: np.ndarray  # An index into `hours`. Very short slots are pooled.
    hours: np.ndarray
    by_day: bool  # Whether there is enough to fold.
    by_week: bool

    @property
    def slot_of_week(self) -> np.ndarray:
        return self.weekday * len(self.hours) + self.slot

    def means(self, mode: int, groups: np.ndarray, count: int) -> np.ndarray:
        """NaN for a group without rows."""
        sizes = np.bincount(groups, minlength=count)
        return np.bincount(groups, self.profiles[:, mode], count) / np.where(sizes, sizes, np.nan)

    def regularity(self, mode: int, groups: np.ndarray) -> float:
        """The share of a profile's variance that lies between groups, less that of chance."""
        profile, freedom = self.profiles[:, mode], len(groups) - len(np.unique(groups))
        if freedom < 1 or np.ptp(profile) < 1e-9:
            return 0.0
        within = np.sum((profile - self.means(mode, groups, groups.max() + 1)[groups]) ** 2)
        return float(max(1 - within / freedom / profile.var(ddof=1), 0))


def folds(fit: ModeFit) -> Folds | None:
    """None unless the times are dates that span more than a day, or a week of daily readings."""
    if (calendar := fit.grid.timeline.calendar) is None:
        return None
    slots, days = len(calendar.slots), len(calendar.days)
    by_day, by_week = slots > 1 and days > 1, np.ptp(calendar.days) >= np.timedelta64(6, "D")
    if not (by_day or by_week):
        return None
    live, pooled = ~fit.grid.empty_times, -(-slots // _MOST_SLOTS)
    hours = calendar.slots[::pooled] / np.timedelta64(1, "h")
    weekday, slot = calendar.weekday[live].astype(int), calendar.slot[live] // pooled
    return Folds(fit.time_profiles[live], weekday, slot, hours, by_day, bool(by_week))


def clock(hour: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(hour * 60), 60))
