"""Readings arranged as times by places: what every kind of input becomes before the fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np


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


@dataclass(frozen=True, eq=False)
class Places:
    """The columns of a grid."""

    labels: tuple[str, ...]  # Several parts are joined, as in "Leeds / York".
    parts: Mapping[str, np.ndarray]  # The user's place columns, with one entry for each place.
    coordinates: np.ndarray | None = None  # Places x 2, east then north. NaN where unknown.
    coordinate_names: tuple[str, ...] = ()
    is_geographic: bool = False  # Whether the coordinates are longitude and latitude.

    @property
    def name(self) -> str:
        return " / ".join(self.parts)


@dataclass(frozen=True, eq=False)
class Grid:
    """Times by places, in float64, with NaN for a gap. Every place has at least one reading."""

    title: str
    values: np.ndarray = field(repr=False)  # It may be the caller's own array: never write to it.
    timeline: Timeline = field(repr=False)
    places: Places = field(repr=False)
    value_name: str = "value"
    n_merged: int = 0  # Readings that were merged into another with the same time and place.
    notes: tuple[str, ...] = ()  # What was merged, skipped or assumed, as clauses.
    library: Any = field(default=None, repr=False)  # The input's narwhals Implementation.
    paths: tuple[Path, ...] = field(default=(), repr=False)  # Files read: never overwrite them.
    # NaN cells that are no gaps, since their place is closed while others are open.
    closed: np.ndarray | None = field(default=None, repr=False)

    @cached_property
    def empty_times(self) -> np.ndarray:
        """Whether each row has no reading anywhere."""
        return np.isnan(self.values).all(axis=1)

    def missing(self) -> np.ndarray:
        absent = np.isnan(self.values)
        return absent if self.closed is None else absent & ~self.closed

    def missing_shares(self) -> np.ndarray:
        """Of each place's open times."""
        shut = 0 if self.closed is None else self.closed.sum(axis=0)
        return self.missing().sum(axis=0) / (len(self.values) - shut)

    gaps, gap_shares = missing, missing_shares
