"""Whatever an analyst has, as a grid of times by places."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.apps.modes.grid import Grid, Places
from eigenlens.apps.modes.intake import absence, pivot, place_names
from eigenlens.apps.modes.intake.column_parts import ColumnParts, find_axes, find_parts
from eigenlens.apps.modes.intake.dates import ORDERS
from eigenlens.apps.modes.intake.inputs import of_matrix, open_table
from eigenlens.apps.modes.intake.pivot import AGGREGATES, Index
from eigenlens.apps.modes.intake.readings import Readings, gather, require_told_apart, unused
from eigenlens.apps.modes.intake.stamps import read_stamps
from eigenlens.apps.modes.intake.timeline import Usage, lay_out
from eigenlens.errors import InputError, Message, Parameter, listed
from eigenlens.io import roles
from eigenlens.io.column_names import column_name
from eigenlens.io.options import ReadOptions
from eigenlens.tables.dataset import Dataset
from eigenlens.wording import counted

_GLANCE = 31  # A look at one reading in so many usually shows that no time or place is empty.


def read_grid(
    data: Any,
    *,
    time: Any = None,
    place: Any = None,
    value: Any = None,
    every: Any = None,
    aggregate: str = "mean",
    absent: str | None = None,
    date_order: str | None = None,
    time_zone: str | None = None,
    coordinates: Any = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Grid:
    """Arrange a long table, a wide table or a matrix, in memory or at a path, as times by places.

    `time`, `place`, `value` and `coordinates` name columns, where the table leaves a doubt. `every`
    rounds the times to a step such as "30min", and `aggregate` merges readings that share a cell.
    `date_order` is "dmy", "mdy" or "ymd". `time_zone` names the local clock. `absent` says
    whether a cell without a reading is a "gap" or a "zero".
    """
    _require_among("aggregate", aggregate, AGGREGATES)
    _require_among("absent", absent or "gap", absence.MEANINGS)
    _require_among("date_order", date_order or ORDERS[0], ORDERS)
    given = ColumnParts(_names(time), _names(place), _names(value), _names(coordinates))
    if len(given.coordinates) not in (0, 2):
        raise InputError(Parameter("coordinates"), " names two columns, such as lat and lon")
    given = given._replace(coordinates=find_axes(given.coordinates) or given.coordinates)
    dataset, library = open_table(data, ReadOptions(header, decimal, sheet))
    if dataset is None or dataset.shards[0].names is None:
        if any(given) or (every, date_order, time_zone) != (None, None, None):
            raise InputError(
                "a matrix has no columns to name and no dates: its rows are the times; "
                "leave those options out, or pass a table"
            )
        return absence.explained(_without_empty_places(of_matrix(data, dataset)), absent, False)

    layout = find_parts(dataset, given)
    readings = gather(dataset, layout, bool(given.place))
    found, columns, remarks = _places(data, layout, readings, bool(given.coordinates))
    usage = _usage(dataset.title, readings, columns, layout.headers is not None)
    stamps = read_stamps(readings.times.levels, date_order, time_zone)
    rows = lay_out(stamps, usage, every)
    index = Index(readings.times.codes, rows.of_level, len(rows.timeline.times))
    values, n_merged = pivot.scatter(readings.values, index, columns, aggregate, stamps.values)
    if n_merged and not (given.place or (given.value and layout.headers == "place")):
        require_told_apart(dataset, layout, readings)
    notes = [*dataset.notes, *_layout_notes(dataset, layout, given), *readings.notes]
    notes += [*stamps.notes, *rows.notes, *remarks]
    if n_merged:
        notes.append(
            Message(
                f"merged {counted(n_merged, 'duplicate reading')} into others of the same time and "
                f"place, taking the {aggregate}; see ",
                Parameter("aggregate"),
            )
        )
    name = layout.value[0] if len(layout.value) == 1 else "value"
    grid = Grid(dataset.title, values, rows.timeline, found, name, n_merged, tuple(notes), library)
    grid = _without_empty_places(replace(grid, paths=tuple(dataset.paths)))
    # Readings that are marked as gaps would not have found a cell.
    may_omit_zeros = layout.headers is None and len(readings.values) - n_merged == pivot.count(
        values
    )
    return absence.explained(grid, absent, may_omit_zeros)


def _require_among(name: str, choice: Any, choices: tuple[str, ...]) -> None:
    if choice not in choices:
        raise InputError(Parameter(name), f" must be one of {', '.join(choices)}, not {choice!r}")


def _names(given: Any) -> list[str]:
    if given is None:
        return []
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return [column_name(name) for name in (given if is_several else [given])]


def _usage(title: str, readings: Readings, columns: Index, is_wide: bool) -> Usage:
    times, has_reading = readings.times.codes, np.zeros(len(readings.times.levels), bool)
    for some in (slice(None, None, _GLANCE), slice(None)):
        if not has_reading.all():
            has_reading[times[some][~np.isnan(readings.values[some])]] = True
    if not has_reading.any():
        raise InputError(
            f"{title} has no readings: every value is missing; check ",
            Parameter("value"),
        )

    def of_busiest() -> np.ndarray:
        owners = columns.take()
        return times[owners == np.bincount(owners).argmax()]

    return Usage(times, has_reading, is_wide, len(times) / columns.size, of_busiest)


def _places(
    data: Any, layout: ColumnParts, readings: Readings, is_named: bool
) -> tuple[Places, Index, list[str]]:
    if layout.headers == "place":
        found = place_names.of_headers(layout.value, getattr(data, "columns", None))
        of_level = np.arange(len(layout.value))
    else:
        found, of_level = place_names.name_places(readings.places.levels)
    columns = Index(readings.places.codes, of_level, len(found.labels))
    notes = place_names.twin_notes(found)
    if readings.points is None:
        return found, columns, notes
    found, remarks = place_names.located(found, columns.take(), readings.points, is_named)
    return found, columns, notes + remarks


def _layout_notes(dataset: Dataset, layout: ColumnParts, given: ColumnParts) -> list[str]:
    notes = []
    if not layout.time and layout.headers == "place":
        remark = "found no column of times, and took the rows in order; see "
        notes.append(Message(remark, Parameter("time")))
    others = [] if given.value else unused(dataset, layout)
    if empty := [name for name in others if dataset.found[name].taken_for == roles.EMPTY]:
        notes.append(f"left out the empty {listed(empty)}")
    if others := [name for name in others if name not in empty]:
        notes.append(f"did not use {listed(others)}")
    return notes


def _without_empty_places(grid: Grid) -> Grid:
    is_empty = np.isnan(grid.values[::_GLANCE]).all(axis=0)
    is_empty[is_empty] = np.isnan(grid.values[:, is_empty]).all(axis=0)
    if not is_empty.any():
        return grid
    if is_empty.all():
        raise InputError(f"{grid.title} has no readings: every value is missing; check the data")
    names = [grid.places.labels[place] for place in np.flatnonzero(is_empty)]
    note = f"left out {counted(len(names), 'place')} without any reading: {listed(names)}"
    kept = place_names.only(grid.places, ~is_empty)
    return replace(grid, values=grid.values[:, ~is_empty], places=kept, notes=(*grid.notes, note))
