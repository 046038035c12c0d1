"""Readings arranged as times by places: what every kind of input becomes before the fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from eigenlens.errors import InputError, Parameter, listed
from eigenlens.tables.fields import Field, take_columns
from eigenlens.tables.labelled import Framing
from eigenlens.wording import counted


@dataclass(frozen=True, eq=False)
class Calendar:
    """Where each row falls on the local clock, for times that are dates a day or less apart.

    When the clocks go back, two rows share a day and a slot.
    """

    days: np.ndarray  # datetime64[D]: the days that have rows, in order.
    slots: np.ndarray  # timedelta64: the times of day that have rows, in order.
    day: np.ndarray  # For each row, an index into `days`.
    slot: np.ndarray  # For each row, an index into `slots`.
    weekday: np.ndarray  # For each row; Monday is 0.


@dataclass(frozen=True, eq=False)
class Timeline:
    """The rows of a grid, in order. Hours and weekdays that are always closed have none."""

    name: str
    times: np.ndarray  # datetime64 on the local clock, or numbers, or text.
    positions: np.ndarray  # Steps since the first row, as floats. They jump over closed hours.
    step: str | None = None  # In words, such as "30 minutes" or "1 month"; None if uneven.
    calendar: Calendar | None = None
    zone: str | None = None  # Whose clock `times` shows.
    instants: np.ndarray | None = None  # The same times in UTC, if there is a zone or an offset.

    def labels(self) -> list[str]:
        """The times on the local clock, as short as all of them allow."""
        times = self.times
        if times.dtype.kind == "M":
            shorter = (times.astype(f"M8[{unit}]") for unit in ("D", "m", "s", "ms", "us"))
            exact = next((each for each in shorter if (each == times).all()), times)
            return [text.replace("T", " ") for text in np.datetime_as_string(exact).tolist()]
        return [f"{time:.10g}" if isinstance(time, float) else str(time) for time in times.tolist()]


@dataclass(frozen=True, eq=False)
class Places:
    """The columns of a grid."""

    labels: tuple[str, ...]  # Several parts are joined, as in "Leeds / York".
    parts: Mapping[str, np.ndarray]  # The user's place columns, with one entry for each place.
    coordinates: np.ndarray | None = None  # Places x 2, east then north. NaN where unknown.
    coordinate_names: tuple[str, ...] = ()
    is_geographic: bool = False  # Whether the coordinates are longitude and latitude.
    latitudes: np.ndarray | None = None

    @property
    def name(self) -> str:
        return " / ".join(self.parts)

    def only(self, kept: np.ndarray) -> Places:
        return replace(
            self,
            labels=tuple(compress(self.labels, kept.tolist())),
            parts={name: part[kept] for name, part in self.parts.items()},
            coordinates=None if self.coordinates is None else self.coordinates[kept],
            latitudes=None if self.latitudes is None else self.latitudes[kept],
        )

    def areas(self) -> np.ndarray:
        """Of cells that are even in latitude and longitude, relative to those at the equator."""
        if self.latitudes is None or not (np.abs(self.latitudes) <= 90).all():
            raise InputError(
                Parameter("coslat"),
                " needs each place's latitude, from -90 to 90; call that coordinate lat",
            )
        return np.cos(np.radians(self.latitudes, dtype=float))  # In float64 it is above 0.


@dataclass(frozen=True, eq=False, repr=False)
class Grid:
    """Times by places, with NaN for a missing value. Every place has a reading.

    The values are float64, but for a complete field's, which may be float32 or a Dask array.
    """

    title: str
    values: np.ndarray  # If incomplete, it may be the caller's own array.
    timeline: Timeline
    places: Places
    value_name: str = "value"
    n_merged: int = 0  # Readings that were merged into another with the same time and place.
    notes: tuple[str, ...] = ()  # What was merged, skipped or assumed, as clauses.
    framing: Framing = Framing()  # noqa: RUF009
    paths: tuple[Path, ...] = ()  # Files read: never overwrite them.
    # NaN cells that are not missing, since their place is closed while others are open.
    closed: np.ndarray | None = None
    is_complete: bool = False  # Whether no cell is NaN.
    # Results have the places without any reading too: all places, and which of them `places` are.
    with_empty: tuple[Places, np.ndarray] | None = None

    field: Field | None = None

    @property
    def is_labelled(self) -> bool:
        """Whether the places have more than their positions to go by."""
        if self.field is not None:
            return self.field.has_labels
        return self.all_places.labels != tuple(map(str, range(len(self.all_places.labels))))

    def without_empty_places(self, is_empty: np.ndarray) -> Grid:
        if not is_empty.any():
            return self
        if is_empty.all():
            raise InputError(
                f"{self.title} has no readings: every value is missing; check the data"
            )
        names = list(compress(self.places.labels, is_empty.tolist()))
        note = f"found no reading at {counted(len(names), 'place')}, and left NaN there"
        return replace(
            self,
            values=take_columns(self.values, np.flatnonzero(~is_empty)),
            places=self.places.only(~is_empty),
            notes=(*self.notes, note if self.field else f"{note}: {listed(names)}"),
            with_empty=(self.places, ~is_empty),
        )

    def raster(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """East, north and a value for each place as a map, if this is a field of two dimensions."""
        sizes = [] if self.field is None else [n for n in self.field.sizes.values() if n > 1]
        if self.field is None or len(sizes) != 2:
            return None
        places, cells = self.all_places, self.widened(values).reshape(sizes)
        if places.coordinates is not None:
            east, north = places.coordinates.T.reshape(2, *sizes)
        else:
            along = [
                places.parts.get(name, np.empty(0, object)) for name in places.coordinate_names
            ]
            is_numeric = all(each.dtype.kind in "iuf" for each in along)
            east, north = np.reshape(along, (2, *sizes)) if is_numeric else np.indices(sizes)[::-1]
        if (east == east[:, :1]).all():
            east, north, cells = east.T, north.T, cells.T
        if not ((east == east[0]).all() and (north == north[:, :1]).all()):
            return east, north, cells
        across, up = np.argsort(east[0]), np.argsort(north[:, 0])
        return east[0, across], north[up, 0], cells[np.ix_(up, across)]

    @property
    def all_places(self) -> Places:
        return self.places if self.with_empty is None else self.with_empty[0]

    def widened(self, values: np.ndarray) -> np.ndarray:
        """A copy of an array whose last axis is the places, with NaN for the empty ones."""
        if self.with_empty is None:
            return values.copy()
        is_read = self.with_empty[1]
        return np.where(
            is_read, take_columns(values, np.maximum(np.cumsum(is_read) - 1, 0)), np.nan
        )

    @cached_property
    def empty_times(self) -> np.ndarray:
        """Whether each row has no reading anywhere."""
        if self.is_complete:
            return np.zeros(len(self.values), bool)
        return np.isnan(self.values).all(axis=1)

    def missing(self) -> np.ndarray:
        absent = np.isnan(self.values)
        return absent if self.closed is None else absent & ~self.closed

    def missing_shares(self) -> np.ndarray:
        """Of each place's open times."""
        if self.is_complete:
            return np.zeros(self.values.shape[1])
        shut = 0 if self.closed is None else self.closed.sum(axis=0)
        return self.missing().sum(axis=0) / (len(self.values) - shut)
