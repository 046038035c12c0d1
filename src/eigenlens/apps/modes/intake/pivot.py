"""Putting each reading into its cell, and merging those that share one."""

from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.core.machine import memory
from eigenlens.core.machine.pieces import in_pieces
from eigenlens.errors import InputError, Message, Parameter

AGGREGATES = ("mean", "sum", "median", "min", "max", "first", "last")
_LEAST_FILLED = 0.02  # In an emptier grid, the modes would be those of the imputation.
_COPIES_IN_A_FIT = 4


class Index(NamedTuple):
    """Reading i has the position `of_level[codes[i]]`, among `size`."""

    codes: np.ndarray
    of_level: np.ndarray
    size: int

    def take(self, readings: slice | np.ndarray = slice(None)) -> np.ndarray:
        return self.of_level.take(self.codes[readings])


def require_room(n_times: int, n_places: int, n_readings: int) -> None:
    """Refuse a grid that would be too empty or too large."""
    grid = f"a grid of {n_times:,} times by {n_places:,} places"
    remedy = Message(
        "take a longer step, as with ",
        Parameter("every", "1d"),
        ", or fewer places with the option ",
        Parameter("place"),
    )
    if n_readings < _LEAST_FILLED * n_times * n_places:
        raise InputError(
            f"{grid} would be too empty, with {n_readings:,} readings for under "
            f"{_LEAST_FILLED:.0%} of its cells; ",
            remedy,
        )
    memory.require(8 * _COPIES_IN_A_FIT * n_times * n_places, grid, remedy)


def scatter(
    values: np.ndarray, rows: Index, columns: Index, aggregate: str, times: np.ndarray
) -> tuple[np.ndarray, int]:
    """The grid, and how many readings were merged away. `times` orders the levels of `rows`."""
    n_readings = count(values)
    require_room(rows.size, columns.size, n_readings)
    grid = np.empty(rows.size * columns.size)
    in_pieces(lambda some: grid[some].fill(np.nan), grid)
    starts = rows._replace(of_level=rows.of_level * columns.size)

    def place(chunk: slice) -> None:
        cells, some = starts.take(chunk) + columns.take(chunk), values[chunk]
        is_read = ~np.isnan(some) if n_readings < len(values) else slice(None)
        grid[cells[is_read]] = some[is_read]

    # The threads race only for cells with several readings, which are written again below.
    in_pieces(place, values)
    n_merged = n_readings - count(grid)
    if n_merged:
        read = np.flatnonzero(~np.isnan(values)) if n_readings < len(values) else slice(None)
        when = rows._replace(of_level=times).take(read) if aggregate in ("first", "last") else None
        _merge(grid, starts.take(read) + columns.take(read), values[read], aggregate, when)
    return grid.reshape(rows.size, columns.size), n_merged


def count(cells: np.ndarray) -> int:
    """Of those that are not NaN."""
    return cells.size - int(sum(in_pieces(lambda at: np.count_nonzero(np.isnan(cells[at])), cells)))


def _merge(
    grid: np.ndarray, cells: np.ndarray, values: np.ndarray, how: str, times: np.ndarray | None
) -> None:
    if how in ("mean", "sum"):  # The usual ones, several times as quickly as by grouping.
        counts = np.bincount(cells)
        shared = np.flatnonzero(counts > 1)
        grid[shared] = np.bincount(cells, values)[shared] / (counts[shared] if how == "mean" else 1)
        return
    order = slice(None) if times is None else np.argsort(times, kind="stable")
    readings = pl.DataFrame({"cell": cells[order], "value": values[order]})
    merged = readings.group_by("cell").agg(getattr(pl.col("value"), how)())
    grid[merged["cell"].to_numpy()] = merged["value"].to_numpy()
