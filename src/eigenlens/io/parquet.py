"""Parquet files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens.io.column_names import usable_names
from eigenlens.io.damage import reading
from eigenlens.io.options import ReadOptions
from eigenlens.io.shard import Shard
from eigenlens.io.text.blocks import TextSource
from eigenlens.io.text.places import Places
from eigenlens.io.text.transposing import check_size, open_source
from eigenlens.io.typed import TypedTable


def open_parquet(path: Path, title: str, hints: ReadOptions) -> Shard:
    """Open a Parquet file. Transposed, its types no longer apply, so it is read as text."""
    table = ParquetFile(path, title)
    if not hints.transpose:
        return table
    check_size(title, len(table.rows) * table.width)
    with _reading(title):
        text = table.collect(table.rows, list(table.schema)).write_csv(separator="\t")
    source = TextSource(path, title, text.encode(), "\t")
    return open_source(source, ReadOptions(header=True, decimal=".", transpose=True), Places())


class ParquetFile(TypedTable):
    def __init__(self, path: Path, title: str) -> None:
        self.path = path
        with _reading(title):
            stored = self._scan().collect_schema()
            n_rows = self._scan().select(pl.len()).collect().item()
        schema = dict(zip(usable_names(title, stored.names()), stored.dtypes(), strict=True))
        super().__init__(title, schema, n_rows, stored.names()[:1] == [""])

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

    def _scan(self) -> pl.LazyFrame:
        assert self.path is not None
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)


def _reading(title: str) -> Any:
    errors = pl.exceptions
    return reading(title, "a Parquet file", errors.PolarsError, errors.PanicException)
