"""Parquet and Arrow files, by polars."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from eigenlens.core.machine import memory
from eigenlens.io import batches
from eigenlens.io.column_names import usable_names
from eigenlens.io.damage import reading
from eigenlens.io.grid import transposed
from eigenlens.io.grid.cells import Spelling
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Record
from eigenlens.io.grid.table import CellTable
from eigenlens.io.options import ReadOptions
from eigenlens.io.typed import TypedTable, stored_index


class ColumnarFile(TypedTable):
    """A file of which polars reads only the rows and columns that are asked for."""

    def __init__(
        self,
        path: Path,
        title: str,
        options: ReadOptions,
        scan: Callable[[], pl.LazyFrame],
        index: Sequence[str] = (),
    ) -> None:
        self.path, self._scan = path, scan
        with _reading(title):
            stored = scan().collect_schema()
            n_rows = scan().select(pl.len()).collect().item()
        schema = dict(zip(usable_names(title, stored.names()), stored.dtypes(), strict=True))
        super().__init__(title, schema, n_rows, stored.names()[:1] == [""], options, index)

    def collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        with _reading(self.title):
            frame = self._select(rows, columns).collect()
        frame.columns = list(columns)
        return frame

    def label(self, name: str, text: pl.Categorical) -> pl.Series:
        if self.schema[name] != pl.String:
            return super().label(name, text)
        # Cast within the scan, the text of each row is never built.
        with _reading(self.title):
            query = self._select(self.rows, [name]).cast(text)
            return query.collect(engine="streaming").to_series().alias(name)

    def _select(self, rows: range, columns: Sequence[str]) -> pl.LazyFrame:
        # By position, since polars would take a name such as "^a$" or "*" for a pattern.
        position = {name: index for index, name in enumerate(self.schema)}
        chosen = pl.nth([position[name] for name in columns])
        return self._scan().slice(rows.start, len(rows)).select(chosen)


class ListParquet(ColumnarFile):
    """A large file with lists, whose one row group may take gigabytes.

    polars reads a whole group for each slice of it, and pyarrow goes through it page by page.
    """

    def collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        if rows.start or not (rows and columns):
            return super().collect(rows, columns)
        return pl.concat(self.pieces(rows, columns, len(rows)))

    def pieces(self, rows: range, columns: Sequence[str], step: int) -> Iterator[pl.DataFrame]:
        from pyarrow import ArrowException, parquet

        if rows.start or not columns:
            yield from super().pieces(rows, columns, step)
            return
        with (
            reading(self.title, "a Parquet file", ArrowException),
            parquet.ParquetFile(self.path, buffer_size=2**20, pre_buffer=False) as file,
        ):
            stored, left = dict(zip(self.schema, file.schema_arrow.names, strict=True)), len(rows)
            for batch in file.iter_batches(step, columns=[stored[name] for name in columns]):
                yield pl.DataFrame(batch.slice(0, left).rename_columns(list(columns)))
                if (left := left - len(batch)) <= 0:
                    return


def open_parquet(path: Path, title: str, options: ReadOptions) -> ColumnarFile | CellTable:
    scan = partial(pl.scan_parquet, path, glob=False, hive_partitioning=False)
    with _reading(title), path.open("rb") as handle:  # A name might be taken for a pattern.
        index = stored_index(pl.read_parquet_metadata(handle).get("pandas"))
        has_lists = any(kind.is_nested() for kind in scan().collect_schema().dtypes())
    is_paged = has_lists and path.stat().st_size > batches.PART_BYTES and find_spec("pyarrow")
    table = (ListParquet if is_paged else ColumnarFile)(path, title, options, scan, index)
    return _transposed(table, path, options, index) if options.transpose else table


def open_arrow(path: Path, title: str, options: ReadOptions) -> ColumnarFile | CellTable:
    scan = partial(pl.scan_ipc, path, glob=False, hive_partitioning=False)
    with _reading(title), path.open("rb", buffering=0) as handle:
        if handle.read(5) != b"ARROW":  # The stream form, as Hugging Face saves it, has no index.
            memory.require(2 * path.stat().st_size, title, "save it as Parquet, which is streamed")
            handle.seek(0)
            scan = partial(pl.DataFrame.lazy, pl.read_ipc_stream(handle))
    table = ColumnarFile(path, title, options, scan)
    return _transposed(table, path, options, ()) if options.transpose else table


def _transposed(
    table: ColumnarFile, path: Path, options: ReadOptions, index: Sequence[str]
) -> CellTable:
    """A row may mix types, so it becomes cells. pandas stores the variables' names last."""
    transposed.check_size(table.title, len(table.rows) * table.width)
    plain = (name for name, kind in table.schema.items() if not kind.is_nested())
    names = sorted(plain, key=lambda name: name not in index)
    columns = []
    for column in table.collect(table.rows, names):
        is_number = column.dtype.is_numeric()
        cells = column.cast(pl.Float64).fill_nan(None) if is_number else column.cast(pl.String)
        columns.append([column.name, *("" if cell is None else cell for cell in cells.to_list())])
    rows = [Record(n, n, list(cells)) for n, cells in enumerate(zip(*columns, strict=True))]
    places, spelling = Places(table.title, in_sheet=True), Spelling(".", "\t", options.na)
    return transposed.turned(rows, True, path, places, options, spelling, [])


def _reading(title: str) -> AbstractContextManager[None]:
    errors = pl.exceptions
    return reading(
        title, "a Parquet file or an Arrow file", errors.PolarsError, errors.PanicException
    )
