"""What the figures and tables of one set of modes share: its places and its two axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eigenlens.apps.modes.fit import ModeFit
from eigenlens.report.charts import Axis, counting
from eigenlens.report.items import Items, Names
from eigenlens.wording import percent

_MOST_NAMED = 40


@dataclass(frozen=True, eq=False)
class ModesSubject:
    """Both axes count rows or columns, so that closed hours take no room."""

    fit: ModeFit

    def readings(self, places: np.ndarray) -> np.ndarray:
        """Of some places alone, since a field may be too large for memory."""
        return np.asarray(self.fit.grid.values[:, places], float)

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Of times and of places: their product is the fit, in the data's units and with means."""
        fit = self.fit
        times, places = fit.time_profiles * fit.strengths, fit.place_profiles
        if fit.scale is not None:
            places = places * fit.scale[:, None]
        if fit.mean is None:
            return times, places
        return np.c_[times, np.ones(len(times))], np.c_[places, fit.mean]

    @cached_property
    def importance(self) -> np.ndarray:
        """Of each place: its part in the modes, which is at most 1, and more for an incident."""
        fit = self.fit
        importance = np.nan_to_num(fit.place_profiles**2 @ fit.energy)
        if fit.incidents is not None:
            np.maximum.at(importance, fit.incidents.place, 1 + np.abs(fit.incidents.score))
        return importance

    @cached_property
    def places(self) -> Items:
        return Items("place", Names.of(self.fit.grid.places.labels), priority=self.importance)

    @cached_property
    def time_axis(self) -> Axis:
        times = self.fit.grid.timeline.times
        dates = times if times.dtype.kind == "M" else None
        return counting(Names(len(times), self.fit.when))._replace(dates=dates)

    @cached_property
    def place_axis(self) -> Axis:
        return counting(self.places.names, downward=True)

    @property
    def places_height(self) -> float:
        """The inches in which the places' names fit."""
        return 0.2 + 0.13 * min(max(self.places.names.count, 5), _MOST_NAMED)

    def title(self, mode: int) -> str:
        mark = ", not distinct" if self.fit.close[mode] else ""
        return f"Mode {mode + 1} ({percent(self.fit.energy[mode])}{mark})"
