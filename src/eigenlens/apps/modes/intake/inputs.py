"""Opening what the user passes: a table as a dataset, or a bare matrix as a grid at once."""

import os
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from eigenlens.apps.modes.grid import Grid, Places, Timeline
from eigenlens.core.machine import memory
from eigenlens.core.sources.arrays import dense_block
from eigenlens.errors import InputError
from eigenlens.io.column_names import column_name, unused_name, usable_names
from eigenlens.io.frames import MemoryTable, typed_series
from eigenlens.io.options import ReadOptions
from eigenlens.tables.dataframes import is_table
from eigenlens.tables.dataset import Dataset, open_files


def open_table(data: Any, hints: ReadOptions) -> tuple[Dataset | None, Any]:
    """The dataset of a path or a table, and the table's library. Anything else has neither."""
    if isinstance(data, Dataset):
        return data, None
    if isinstance(data, str | os.PathLike):
        return open_files(data, hints), None
    if hints != ReadOptions():
        raise InputError("sheet, header and decimal apply to a path; leave them out for a table")
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    elif type(data).__name__ == "RecordBatch":
        data = nw.dependencies.get_pyarrow().Table.from_batches([data])
    elif nw.dependencies.is_pandas_series(data):
        data = data.to_frame("value" if data.name is None else data.name)
    if not is_table(data):
        return None, None
    is_pandas = nw.dependencies.is_pandas_like_dataframe(data)
    shard = MemoryTable(_from_pandas(data) if is_pandas else data, "the table")
    if not shard.n_rows:
        raise InputError("the table is empty; pass rows and columns of numbers")
    library = nw.Implementation.from_native_namespace(nw.get_native_namespace(data))
    return Dataset(shard.title, [shard], found=shard.roles()), library


def _from_pandas(table: Any) -> pl.DataFrame:
    """The levels of the index come first, unless it has no name and only numbers the rows."""
    index, names = table.index, [column_name(label) for label in table.columns]
    columns = [column for _, column in table.items()]
    for level in reversed(range(index.nlevels)):
        values = index.get_level_values(level)
        is_counter = values.dtype.kind in "iu" and np.array_equal(values, np.arange(len(values)))
        if values.name in names or (is_counter and index.names == [None]):
            continue
        if values.name is not None:
            name = str(values.name)
        elif index.nlevels == 1:
            name = "" if values.dtype.kind in "iuO" else "time"
        else:
            is_dated = any(each.dtype.kind == "M" for each in index.levels)
            name = "time" if (values.dtype.kind == "M" if is_dated else not level) else "place"
        names.insert(0, unused_name(name, names))
        columns.insert(0, values.to_series())
    usable = usable_names("the table", names)
    frame = pl.DataFrame(list(map(typed_series, usable, columns)))
    return frame.rename({usable[0]: ""}) if names[:1] == [""] else frame


def of_matrix(data: Any, dataset: Dataset | None) -> Grid:
    """Rows are times and columns places, in `data` or in the file of arrays that it names."""
    title, paths = ("the matrix", []) if dataset is None else (dataset.title, dataset.paths)
    matrix = data if dataset is None else dataset.load()
    if not (hasattr(matrix, "shape") or isinstance(matrix, list | tuple)):
        raise InputError(f"cannot use {type(data).__name__}; pass a table, a matrix or a path")
    size = np.prod(getattr(matrix, "shape", 0), dtype=float)
    memory.require(24 * size, f"a grid of {size:,.0f} cells", "take fewer times or places")
    block = dense_block(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
    if block.dtype.kind == "c":
        raise InputError("modes need real numbers; use svd for complex ones")
    values = np.asarray(block if isinstance(block, np.ndarray) else matrix, np.float64)
    if np.isinf(values).any():
        row, column = np.argwhere(np.isinf(values))[0]
        raise InputError(
            f"{title} is infinite at row {row}, column {column}; correct it, or use NaN for a gap"
        )
    times, places = (np.arange(count) for count in values.shape)
    return Grid(
        title,
        values,
        Timeline("time", times, times.astype(float), "1"),
        Places(tuple(map(str, places)), {"place": places}),
        paths=tuple(paths),
    )
