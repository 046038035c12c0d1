"""Handing tables over times and places back: in the user's library, or as files."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from eigenlens.apps.analysis.tables import Table
from eigenlens.apps.modes.grid import Grid, Timeline
from eigenlens.io.batches import BATCH_BYTES, Batch, row_ranges
from eigenlens.io.column_names import unused_name
from eigenlens.io.writers import write_frames, write_table
from eigenlens.tables.labelled import Framing


def time_labels(timeline: Timeline) -> list[str]:
    """The times on the local clock, as short as all of them allow."""
    times = timeline.times
    if times.dtype.kind == "M":
        shorter = (times.astype(f"M8[{unit}]") for unit in ("D", "m", "s", "ms", "us"))
        text = np.datetime_as_string(next(each for each in shorter if (each == times).all()))
        return pl.Series(text).str.replace("T", " ").to_list()
    return [f"{time:.10g}" if isinstance(time, float) else str(time) for time in times.tolist()]


def plain_times(timeline: Timeline) -> list[Any]:
    """The times as numbers or text. Those of a known clock end in their offset."""
    if timeline.times.dtype.kind != "M":
        return timeline.times.tolist()
    labels = time_labels(timeline)
    if timeline.instants is None or " " not in labels[0]:
        return labels
    minutes = ((timeline.times - timeline.instants) // np.timedelta64(1, "m")).tolist()
    return [
        f"{label}{'-' if ahead < 0 else '+'}{abs(ahead) // 60:02}:{abs(ahead) % 60:02}"
        for label, ahead in zip(labels, minutes, strict=True)
    ]


def time_column(grid: Grid) -> pl.Series:
    """The times in their zone. Stamps that came with bare offsets are in UTC."""
    timeline = grid.timeline
    if timeline.instants is None:
        return _series(timeline.name, timeline.times)
    in_utc = pl.Series(timeline.name, timeline.instants).dt.replace_time_zone("UTC")
    return in_utc.dt.convert_time_zone(timeline.zone or "UTC")


def place_columns(grid: Grid) -> pl.DataFrame:
    return pl.DataFrame([_series(name, part) for name, part in grid.places.parts.items()])


def times_of(grid: Grid) -> Any:
    """An index for pandas input, and otherwise an array."""
    if not _is_pandas(grid):
        return grid.timeline.times.copy()
    return grid.library.to_native_namespace().Index(_for_pandas(grid, time_column(grid)))


def places_of(grid: Grid) -> Any:
    """An index for pandas input, and otherwise an array. Several parts are levels, or joined."""
    parts = grid.places.parts
    first = next(iter(parts.values()))
    if not _is_pandas(grid):
        return first.copy() if len(parts) == 1 else np.array(grid.places.labels, object)
    pandas = grid.library.to_native_namespace()
    if len(parts) == 1:
        return pandas.Index(first, name=grid.places.name, copy=True)
    return pandas.MultiIndex.from_arrays(list(parts.values()), names=list(parts))


def by_time(grid: Grid, values: np.ndarray, columns: Sequence[str]) -> Any:
    """A copy of `values`, which has a row for each time, as a table like the input."""
    if grid.library is None:
        return Framing().dress(Table("", time_labels(grid.timeline), columns, values))
    if _is_pandas(grid):
        names = places_of(grid) if tuple(columns) == grid.places.labels else list(columns)
        return grid.library.to_native_namespace().DataFrame(
            values, times_of(grid), names, copy=True
        )
    return _beside(grid, time_column(grid).to_frame(), values, columns)


def by_place(grid: Grid, values: np.ndarray, columns: Sequence[str]) -> Any:
    """A copy of `values`, which has a row for each place, as a table like the input."""
    if grid.library is None:
        return Framing().dress(Table("", grid.places.labels, columns, values))
    if _is_pandas(grid):
        pandas = grid.library.to_native_namespace()
        return pandas.DataFrame(values, places_of(grid), list(columns), copy=True)
    return _beside(grid, place_columns(grid), values, columns)


def as_table(grid: Grid, frame: pl.DataFrame) -> Any:
    """A table in the input's library, or in polars if that was a file or an array."""
    if _is_pandas(grid):
        columns = {column.name: _for_pandas(grid, column) for column in frame}
        return grid.library.to_native_namespace().DataFrame(columns)
    return frame.to_arrow() if grid.library is nw.Implementation.PYARROW else frame


def write_frame(path: str | os.PathLike[str], grid: Grid, frame: pl.DataFrame) -> None:
    """Write a table. Its columns that were taken from `time_column` show the local clock."""
    times = time_column(grid)
    shown = _written_times(path, grid)
    columns = [
        column.replace_strict(times, shown, default=None)
        if column.dtype == times.dtype == pl.Datetime
        else column
        for column in frame
    ]
    write_frames(path, [pl.DataFrame(columns)])


def write_by_time(
    path: str | os.PathLike[str], grid: Grid, values: np.ndarray, columns: Sequence[str]
) -> None:
    write_table(path, columns, [Batch(values, _written_times(path, grid).to_frame())])


def write_by_place(
    path: str | os.PathLike[str], grid: Grid, values: np.ndarray, columns: Sequence[str]
) -> None:
    """Each place comes with its coordinates, if it has any."""
    labels, places = place_columns(grid), grid.places
    for axis, name in enumerate(places.coordinate_names):
        if places.coordinates is not None and name not in labels.columns:
            labels = labels.hstack([pl.Series(name, places.coordinates[:, axis], nan_to_null=True)])
    write_table(path, columns, [Batch(values, labels)])


def write_filled(path: str | os.PathLike[str], grid: Grid, filled: np.ndarray) -> None:
    """The long table of every time and place that is open, with the filled cells marked."""
    times, places = _written_times(path, grid), place_columns(grid)
    names = _distinct([times.name, *places.columns, grid.value_name, "filled"])

    def pieces() -> Iterator[pl.DataFrame]:
        for rows in row_ranges(range(len(times)), 64 * len(places), BATCH_BYTES):
            part = slice(rows.start, rows.stop)
            columns = [
                times.gather(np.repeat(rows, len(places))),
                *places[np.tile(np.arange(len(places)), len(rows))],
                pl.Series(filled[part].ravel()),
                pl.Series(np.isnan(grid.values[part]).ravel()),
            ]
            piece = pl.DataFrame(list(map(pl.Series.alias, columns, names)))
            yield piece if grid.closed is None else piece.filter(~grid.closed[part].ravel())

    write_frames(path, pieces())


def _written_times(path: str | os.PathLike[str], grid: Grid) -> pl.Series:
    """Parquet has a type for times. Text shows the local clock, with its offset if it has one."""
    timeline = grid.timeline
    if timeline.times.dtype.kind != "M" or os.fspath(path).lower().endswith(".parquet"):
        return time_column(grid)
    if timeline.instants is None and os.fspath(path).lower().endswith(".xlsx"):
        return time_column(grid)
    return pl.Series(timeline.name, plain_times(timeline))


def _is_pandas(grid: Grid) -> bool:
    return grid.library is not None and grid.library.is_pandas_like()


def _for_pandas(grid: Grid, column: pl.Series) -> Any:
    """By hand, since polars would need pyarrow."""
    converted = grid.library.to_native_namespace().Series(
        column.to_numpy(), name=column.name, copy=True
    )
    zone = getattr(column.dtype, "time_zone", None)
    return converted if zone is None else converted.dt.tz_localize("UTC").dt.tz_convert(zone)


def _series(name: str, values: np.ndarray) -> pl.Series:
    return pl.Series(name, list(map(str, values)) if values.dtype == object else values)


def _beside(grid: Grid, labels: pl.DataFrame, values: np.ndarray, columns: Sequence[str]) -> Any:
    names = _distinct([*columns, *labels.columns])
    labels.columns = names[len(columns) :]
    numbers = pl.from_numpy(np.array(values, order="F"), names[: len(columns)], orient="row")
    return as_table(grid, labels.hstack(numbers if grid.closed is None else numbers.fill_nan(None)))


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        taken[unused_name(name, taken)] = None
    return list(taken)
