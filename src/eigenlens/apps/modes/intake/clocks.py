"""What the local clock shows at each instant."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from eigenlens.apps.modes.intake.dates import DAY, HOUR
from eigenlens.errors import InputError, Parameter

_SHORTEST_SEASON = 7 * DAY  # Offsets that alternate faster belong to different places.


@dataclass(frozen=True, eq=False)
class Clock:
    """A named zone, or else the offsets that the stamps carried and when each began."""

    zone: str | None = None
    starts: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))
    offsets: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))

    @classmethod
    def named(cls, zone: str) -> Clock:
        try:
            _stamps(np.zeros(1, np.int64)).dt.replace_time_zone(zone)
        except pl.exceptions.PolarsError, TypeError:
            raise InputError(
                f"there is no time zone {zone!r}; name one as in ",
                Parameter("time_zone", "Europe/London"),
            ) from None
        return cls(zone)

    @classmethod
    def of_offsets(cls, instants: np.ndarray, offsets: np.ndarray) -> Clock | None:
        """The one clock that shows these offsets, if one could."""
        if not offsets.any():
            return cls("UTC")
        order = np.argsort(instants, kind="stable")
        instants, offsets = instants[order], offsets[order]
        changes = np.flatnonzero(np.diff(offsets)) + 1
        is_restless = (np.diff(instants[changes]) < _SHORTEST_SEASON).any()
        if is_restless or np.ptp(offsets) > 2 * HOUR:
            return None
        return cls(None, instants[np.r_[0, changes]], offsets[np.r_[0, changes]])

    def local(self, instants: np.ndarray) -> np.ndarray:
        if self.zone is None:
            return instants + self.offsets[np.searchsorted(self.starts[1:], instants, "right")]
        shown = _stamps(instants).dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)
        return shown.dt.replace_time_zone(None).to_physical().to_numpy()

    def instants(self, local: np.ndarray) -> np.ndarray:
        """When the clock first shows those times. One that it skips comes out after the change."""
        before, after = (self.local(local + side) - (local + side) for side in (-DAY, DAY))
        is_after = (self.local(local - before) != local) & (self.local(local - after) == local)
        return local - np.where(is_after, after, before)


def _stamps(microseconds: np.ndarray) -> pl.Series:
    return pl.Series(microseconds).cast(pl.Datetime("us"))
