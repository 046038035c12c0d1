"""Parquet files."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens.errors import InputError, quoted
from eigenlens.files import roles, shard
from eigenlens.files.roles import Role
from eigenlens.files.shard import Batch, Hints, reading, row_ranges
from eigenlens.files.text.cells import role_of
from eigenlens.files.text.numbers import GAPS

_NARROW = {pl.Int8: 1, pl.UInt8: 1, pl.Boolean: 1, pl.Int16: 2, pl.UInt16: 2}
_BYTES = _NARROW | {pl.Int32: 4, pl.UInt32: 4, pl.Float32: 4, pl.String: 32}


class ParquetFile:
    """A typed table, whose columns keep their types."""

    has_header = True

    def __init__(self, path: Path, title: str, hints: Hints) -> None:
        self.path, self.title = path, title
        self.notes: list[str] = []
        with self._reading():
            self._schema = dict(self._scan().collect_schema())
            self._rows = range(self._scan().select(pl.len()).collect().item())
        self.names: tuple[str, ...] | None = tuple(self._schema)
        self.width = len(self._schema)
        self.n_rows: int | None = len(self._rows)

    def roles(self) -> dict[str, Role]:
        # The type settles the rest; ids and row numbers show only in their values.
        unsettled = [
            n for n, kind in self._schema.items() if kind.is_integer() or kind == pl.String
        ]
        rows = self._rows[: roles.sample_size(len(unsettled))]
        sample = self._collect(rows, unsettled).cast(pl.String).fill_null("")
        cells = sample.to_dict(as_series=False)
        return {name: _role(name, kind, cells.get(name)) for name, kind in self._schema.items()}

    def nbytes(self, columns: Sequence[str]) -> int:
        return len(self._rows) * self._row_bytes(columns)

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._as_numbers(self._collect(self._rows, columns), self._rows.start)

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        wanted = [*columns, *labels]
        for rows in row_ranges(self._rows, self._row_bytes(wanted), shard.BATCH_BYTES):
            frame = self._collect(rows, wanted)
            values = self._as_numbers(frame[:, : len(columns)], rows.start)
            share = (rows.stop - self._rows.start) / len(self._rows)
            yield Batch(values, frame[:, len(columns) :] if labels else None), share

    def split(self) -> list[ParquetFile]:
        parts = []
        for rows in row_ranges(self._rows, self._row_bytes(list(self._schema)), shard.PART_BYTES):
            part = copy.copy(self)
            part._rows, part.n_rows = rows, len(rows)
            parts.append(part)
        return parts

    def _reading(self) -> Any:
        errors = pl.exceptions
        return reading(self.title, "a Parquet file", errors.PolarsError, errors.PanicException)

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path, glob=False, hive_partitioning=False)

    def _row_bytes(self, columns: Sequence[str]) -> int:
        return sum(_BYTES.get(type(self._schema[name]), 8) for name in columns)

    def _collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        # By position, since polars would take a name such as "^a$" or "*" for a pattern.
        position = {name: index for index, name in enumerate(self._schema)}
        chosen = pl.nth([position[name] for name in columns])
        with self._reading():
            return self._scan().slice(rows.start, len(rows)).select(chosen).collect()

    def _as_numbers(self, frame: pl.DataFrame, first_row: int) -> pl.DataFrame:
        return pl.DataFrame([self._column_as_numbers(c, first_row) for c in frame.get_columns()])

    def _column_as_numbers(self, column: pl.Series, first_row: int) -> pl.Series:
        kind = self._schema[column.name]
        if kind.is_integer() or kind.is_float():
            return column
        if kind == pl.Boolean:
            return column.cast(pl.UInt8)
        if kind.is_decimal():
            return column.cast(pl.Float64)
        if kind == pl.String:
            return self._parsed(column, first_row)
        raise InputError(
            f"{self.title}: column {quoted(column.name)} holds {kind} values, not numbers; "
            "convert it, or leave it out with --exclude"
        )

    def _parsed(self, column: pl.Series, first_row: int) -> pl.Series:
        text = column.str.strip_chars()
        values = text.cast(pl.Float64, strict=False)
        strays = (values.is_null() & ~text.str.to_lowercase().is_in(list(GAPS))).arg_true()
        if len(strays):
            raise InputError(
                f"{self.title}, row {first_row + strays[0] + 1}, column {quoted(column.name)}: "
                f"{quoted(text[strays[0]])} is not a number; correct the cell, or leave the column "
                "out with --exclude"
            )
        return values


def _role(name: str, kind: pl.DataType, cells: list[str] | None) -> Role:
    if cells is not None:
        if kind.is_integer():
            return roles.of_numbers(name, cells)
        # One stray cell makes pandas save a column of measurements as text; digits alone are a
        # code that was saved so on purpose.
        is_code = all(cell.isdigit() for cell in cells if cell)
        return roles.of_text(name, cells) if is_code else role_of(name, cells)
    if kind.is_numeric():
        return Role(roles.INDEX if roles.is_index_name(name) else None)
    if kind.is_temporal():
        return Role(roles.DATE)
    if kind.is_nested() or kind == pl.Binary:
        return Role(roles.NESTED)
    return Role(roles.EMPTY if kind == pl.Null else roles.TEXT)
