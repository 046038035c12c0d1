"""A matrix or a field as a grid: its rows are the times as they stand."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.apps.modes.grid import Grid, Places, Timeline
from eigenlens.apps.modes.intake import steps
from eigenlens.core.machine import memory
from eigenlens.core.machine.pieces import in_pieces
from eigenlens.core.sources.arrays import dense_block, require_numbers
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.fields import Field, is_lazy


def of_matrix(dataset: Dataset) -> Grid:
    """Rows are times and columns places."""
    size = float(dataset.n_rows or 0) * dataset.n_columns
    memory.require(24 * size, f"a grid of {size:,.0f} cells", "take fewer times or places")
    matrix = dataset.load()
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    times, places = (np.arange(count) for count in matrix.shape)
    timeline = Timeline("time", times, times.astype(float), "1")
    grid = Grid(dataset.title, matrix, timeline, Places(tuple(map(str, places)), {"place": places}))
    return _surveyed(grid)


def of_field(title: str, matrix: Any, field: Field) -> Grid:
    """A field under Dask stays there, unless it has missing values other than whole places."""
    parts = {name: field.of_cells(values) for name, values in field.keys.items()}
    names = [field.axis("longitude"), field.axis("latitude")]
    east, north = (
        field.of_cells(field.spread(*field.coords[name][:2])) if name and field.coords else None
        for name in names
    )
    places = Places(field.labels, parts, latitudes=north)
    if east is not None and north is not None:
        located = np.column_stack([east, north]).astype(float)
        places = Places(field.labels, parts, located, tuple(map(str, names)), True, north)
    elif len(long := [dim for dim, size in field.sizes.items() if size > 1]) == 2:
        places = replace(places, coordinate_names=tuple(long[::-1]))
    timeline, name = _timeline(field, len(matrix)), field.name or "value"
    return _surveyed(Grid(title, matrix, timeline, places, name, field=field))


def _timeline(field: Field, count: int) -> Timeline:
    coordinate = (field.coords or {}).get(field.time)
    times = np.arange(count) if coordinate is None else coordinate.values
    if times.dtype.kind == "M" and not np.isnat(times).any():
        stamps = times.astype("M8[us]").astype(np.int64)
        is_ordered = count > 1 and (np.diff(stamps) > 0).all()
        if is_ordered and (lattice := steps.monthly(stamps) or steps.even(stamps)):
            ticks, step = lattice.ticks.astype(float), lattice.step.in_words()
            return Timeline(field.time, times.astype("M8[us]"), ticks, step)
        times = times.astype("M8[us]")
    elif times.dtype.kind not in "iuf":  # Such as the dates of a 360-day calendar.
        times = np.array([str(time).removesuffix(" 00:00:00") for time in times], object)
    return Timeline(field.time, times, np.arange(count, dtype=float))


def _surveyed(grid: Grid) -> Grid:
    """The grid with its empty places set apart, after one look at every cell."""
    values: Any = grid.values
    require_numbers(values.dtype)
    if values.dtype.kind == "c":
        raise InputError("modes need real numbers; use svd for complex ones")
    if is_lazy(values):
        rows = (2,) * values.numblocks[0], values.chunks[1]
        tallies = values.map_blocks(_tally, chunks=rows, dtype=int).compute()
    else:
        values = MemorySource(dense_block(values)).cells()
        tallies = np.vstack(in_pieces(lambda rows: _tally(values[rows]), values))
    missing, infinite = tallies.reshape(-1, 2, values.shape[1]).sum(axis=0)
    if infinite.any():
        row, column = np.argwhere(np.isinf(np.asarray(values[:, infinite > 0])))[0]
        raise InputError(
            f"{grid.title} is infinite at row {row}, column "
            f"{grid.places.labels[np.flatnonzero(infinite)[column]]}; correct it, or use NaN for "
            "a missing value"
        )
    is_empty = missing == len(values)
    grid = replace(grid, values=values, is_complete=not missing[~is_empty].any())
    grid = grid.without_empty_places(is_empty)
    if grid.is_complete and (is_lazy(values) or (grid.field and values.dtype.kind == "f")):
        dtype = values.dtype  # A field is large, and is converted only as it is centred.
    else:
        dtype = np.dtype(float)
        memory.require(8 * grid.values.size, f"holding {grid.title}", "choose a part of it")
    if is_lazy(values) and grid.is_complete:
        return grid
    # A complete grid is part of the result, which must not change with the caller's array.
    is_shared = grid.is_complete and grid.values is values
    return replace(grid, values=(np.array if is_shared else np.asarray)(grid.values, dtype))


def _tally(rows: np.ndarray) -> np.ndarray:
    """Each column's missing values, and its infinite ones."""
    kind = np.min_scalar_type(len(rows))
    return np.array([test(rows).view(np.uint8).sum(0, kind) for test in (np.isnan, np.isinf)], int)
