"""Handing arrays over times and places back: as the input came, or as files."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from eigenlens.apps.modes.grid import Grid, Places, Timeline
from eigenlens.errors import InputError
from eigenlens.io.atomic import write_bytes
from eigenlens.io.batches import BATCH_BYTES, Batch, row_ranges
from eigenlens.io.column_names import unused_name
from eigenlens.io.writers import check_frame_path, write_frames, write_table
from eigenlens.report.destinations import Destination
from eigenlens.tables.field_opening import is_netcdf
from eigenlens.tables.labelled import as_series
from eigenlens.wording import numbered


def plain_times(timeline: Timeline) -> list[Any]:
    """The times as numbers or text. Those of a known clock end in their offset."""
    if timeline.times.dtype.kind != "M":
        return timeline.times.tolist()
    labels = timeline.labels()
    if timeline.instants is None or " " not in labels[0]:
        return labels
    minutes = ((timeline.times - timeline.instants) // np.timedelta64(1, "m")).tolist()
    return [
        f"{label}{'-' if ahead < 0 else '+'}{abs(ahead) // 60:02}:{abs(ahead) % 60:02}"
        for label, ahead in zip(labels, minutes, strict=True)
    ]


def time_column(timeline: Timeline) -> pl.Series:
    """The times in their zone. Stamps that came with bare offsets are in UTC."""
    if timeline.instants is None:
        return as_series(timeline.name, timeline.times)
    in_utc = pl.Series(timeline.name, timeline.instants).dt.replace_time_zone("UTC")
    return in_utc.dt.convert_time_zone(timeline.zone or "UTC")


def place_columns(places: Places) -> pl.DataFrame:
    return pl.DataFrame([as_series(name, part) for name, part in places.parts.items()])


def times_of(grid: Grid) -> Any:
    """An index for pandas input, and otherwise an array."""
    return (
        grid.framing.axis(_time_keys(grid)) if grid.framing.pandas else grid.timeline.times.copy()
    )


def places_of(grid: Grid) -> Any:
    return grid.framing.axis(grid.all_places.parts)


def by_time(grid: Grid, profiles: np.ndarray) -> Any:
    """Times x modes."""
    count = profiles.shape[1]
    if grid.field is not None:
        return grid.field.series(profiles.copy(), "mode", range(1, count + 1))
    return grid.framing.keyed(profiles, _time_keys(grid), numbered("mode", count))


def by_place(grid: Grid, profiles: np.ndarray) -> Any:
    """Places x modes."""
    count, widened = profiles.shape[1], grid.widened(profiles.T).T
    if grid.field is not None:
        return grid.field.patterns(widened, "mode", range(1, count + 1))
    return _nulled(
        grid, grid.framing.keyed(widened, grid.all_places.parts, numbered("mode", count))
    )


def of_places(grid: Grid, values: np.ndarray | None) -> Any:
    """A number for each place."""
    if values is None:
        return None
    return grid.widened(values) if grid.field is None else grid.field.map(grid.widened(values))


def cells(grid: Grid, values: np.ndarray) -> Any:
    """Times x places."""
    if grid.field is not None:
        return grid.field.unflattened(grid.widened(values))
    widened, places = values if grid.with_empty is None else grid.widened(values), grid.all_places
    columns = places.parts if grid.framing.pandas else places.labels
    return _nulled(grid, grid.framing.keyed(widened, _time_keys(grid), columns))


def _nulled(grid: Grid, table: Any) -> Any:
    """polars has null, not NaN, for a cell without a value."""
    is_whole = grid.closed is None and grid.with_empty is None
    return table if is_whole or not isinstance(table, pl.DataFrame) else table.fill_nan(None)


def _time_keys(grid: Grid) -> dict[str, Any]:
    timeline = grid.timeline
    return {timeline.name: time_column(timeline) if grid.framing.library else timeline.labels()}


def check_path(path: Destination) -> None:
    if not is_netcdf(path):
        check_frame_path(path)


def write_netcdf(path: Destination, grid: Grid, array: Any, name: str) -> None:
    if grid.field is None or grid.field.coords is None:
        raise InputError(f"only a labelled field can be written to {path}; use .csv or .parquet")
    write_bytes(path, array.rename(name).to_netcdf(), spare=grid.paths)


def write_frame(path: Destination, grid: Grid, frame: pl.DataFrame) -> None:
    """Write a table. Its columns that were taken from `time_column` show the local clock."""
    times, shown = time_column(grid.timeline), _written_times(path, grid.timeline)
    columns = [
        column.replace_strict(times, shown, default=None)
        if column.dtype == times.dtype == pl.Datetime
        else column
        for column in frame
    ]
    write_frames(path, [pl.DataFrame(columns)], spare=grid.paths)


def write_by_time(path: Destination, grid: Grid, profiles: np.ndarray) -> None:
    if is_netcdf(path):
        return write_netcdf(path, grid, by_time(grid, profiles), "time_profiles")
    batch = Batch(profiles, _written_times(path, grid.timeline).to_frame())
    return write_table(path, numbered("mode", profiles.shape[1]), [batch], spare=grid.paths)


def write_by_place(path: Destination, grid: Grid, profiles: np.ndarray) -> None:
    """Each place comes with its coordinates, if it has any."""
    if is_netcdf(path):
        return write_netcdf(path, grid, by_place(grid, profiles), "place_profiles")
    places = grid.all_places
    labels = place_columns(places)
    for axis, name in enumerate(places.coordinate_names):
        if places.coordinates is not None and name not in labels.columns:
            labels = labels.hstack([pl.Series(name, places.coordinates[:, axis], nan_to_null=True)])
    batch = Batch(grid.widened(profiles.T).T, labels)
    return write_table(path, numbered("mode", profiles.shape[1]), [batch], spare=grid.paths)


def write_filled(path: Destination, grid: Grid, filled: np.ndarray) -> None:
    """The long table of every time and place that has a value, with the imputed ones marked."""
    if is_netcdf(path):
        return write_netcdf(path, grid, cells(grid, filled), grid.value_name)
    times, places = _written_times(path, grid.timeline), place_columns(grid.places)
    names: list[str] = []
    for name in (times.name, *places.columns, grid.value_name, "filled"):
        names.append(unused_name(name, names))

    def pieces() -> Iterator[pl.DataFrame]:
        for rows in row_ranges(range(len(times)), 64 * len(places), BATCH_BYTES):
            part = slice(rows.start, rows.stop)
            columns = [
                times.gather(np.repeat(rows, len(places))),
                *places[np.tile(np.arange(len(places)), len(rows))],
                pl.Series(np.asarray(filled[part]).ravel()),
                pl.Series(np.isnan(np.asarray(grid.values[part])).ravel()),
            ]
            piece = pl.DataFrame(list(map(pl.Series.alias, columns, names, strict=False)))
            yield piece if grid.closed is None else piece.filter(~grid.closed[part].ravel())

    return write_frames(path, pieces(), spare=grid.paths)


def _written_times(path: Destination, timeline: Timeline) -> pl.Series:
    """Parquet has a type for times. Text shows the local clock, with its offset if it has one."""
    typed = (".parquet",) if timeline.instants is not None else (".parquet", ".xlsx")
    if timeline.times.dtype.kind != "M" or os.fspath(path).lower().endswith(typed):
        return time_column(timeline)
    return pl.Series(timeline.name, plain_times(timeline))
