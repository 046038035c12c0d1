"""Tables whose columns have types: what Parquet files and tables in memory share."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from eigenlens.errors import InputError, quoted
from eigenlens.io import batches, roles
from eigenlens.io.batches import Batch, row_ranges
from eigenlens.io.column_names import (
    placeholder,
    usable_names,  # noqa: F401
)
from eigenlens.io.roles import Role
from eigenlens.io.shard import OR_EXCLUDE
from eigenlens.io.text.cells import role_of
from eigenlens.io.text.numbers import GAPS

_NARROW = {pl.Int8: 1, pl.UInt8: 1, pl.Boolean: 1, pl.Int16: 2, pl.UInt16: 2}
_BYTES = _NARROW | {pl.Int32: 4, pl.UInt32: 4, pl.Float32: 4, pl.String: 32}


class TypedTable(ABC):
    """A shard whose columns keep their types."""

    has_header = True
    path: Path | None = None

    def __init__(
        self, title: str, schema: dict[str, pl.DataType], n_rows: int, has_blank_corner: bool
    ) -> None:
        self._has_blank_corner = has_blank_corner
        self.title, self.schema, self.rows = title, schema, range(n_rows)
        self.notes: list[str] = []
        self.names: tuple[str, ...] | None = tuple(schema)
        self.width = len(schema)
        self.n_rows: int | None = n_rows

    @abstractmethod
    def collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        """Those cells, as they are stored."""

    def head(self, columns: Sequence[str]) -> pl.DataFrame:
        """The rows that decide the roles."""
        return self.collect(self.rows[: roles.sample_size(len(columns))], columns)

    def label(self, name: str, text: pl.Categorical) -> pl.Series:
        """A whole column in its own type, or in the type `text` if it holds strings."""
        column = self.collect(self.rows, [name])
        if self.schema[name] == pl.String:
            column = column.lazy().cast(text).collect(engine="streaming")
        return column.to_series()

    def roles(self) -> dict[str, Role]:
        # The type settles the rest; ids, groups and row numbers show only in their values.
        unsettled = [
            name for name, kind in self.schema.items() if _is_text(kind) or kind.is_integer()
        ]
        if floats := [name for name, kind in self.schema.items() if kind.is_float()]:
            # One gap makes pandas hold whole numbers as floats.
            start = self.collect(self.rows[:3], floats).to_numpy()
            whole = ~(np.floor(start) < start).any(axis=0)
            unsettled += [name for name, is_whole in zip(floats, whole, strict=True) if is_whole]
        rows = self.rows[: roles.sample_size(len(unsettled))]
        sample = self.collect(rows, unsettled).cast(pl.String).to_dict(as_series=False)
        cells = {name: [cell or "" for cell in column] for name, column in sample.items()}
        found = {name: _role(name, kind, cells.get(name)) for name, kind in self.schema.items()}
        return found | ({placeholder(0): Role(roles.INDEX, True)} if self._has_blank_corner else {})

    def nbytes(self, columns: Sequence[str]) -> int:
        return len(self.rows) * self._row_bytes(columns)

    def load(self, columns: Sequence[str]) -> pl.DataFrame:
        return self._as_numbers(self.collect(self.rows, columns), self.rows.start)

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        wanted = [*columns, *labels]
        for rows in row_ranges(self.rows, self._row_bytes(wanted), batches.BATCH_BYTES):
            frame = self.collect(rows, wanted)
            values = self._as_numbers(frame[:, : len(columns)], rows.start)
            share = (rows.stop - self.rows.start) / len(self.rows)
            yield Batch(values, frame[:, len(columns) :] if labels else None), share

    def split(self) -> list[Self]:
        parts = []
        for rows in row_ranges(self.rows, self._row_bytes(list(self.schema)), batches.PART_BYTES):
            part = copy.copy(self)
            part.rows, part.n_rows = rows, len(rows)
            parts.append(part)
        return parts

    def _row_bytes(self, columns: Sequence[str]) -> int:
        return sum(_BYTES.get(type(self.schema[name]), 8) for name in columns)

    def _as_numbers(self, frame: pl.DataFrame, first_row: int) -> pl.DataFrame:
        return pl.DataFrame([self._column_as_numbers(c, first_row) for c in frame.get_columns()])

    def _column_as_numbers(self, column: pl.Series, first_row: int) -> pl.Series:
        kind = self.schema[column.name]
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
            f"convert it{OR_EXCLUDE}"
        )

    def _parsed(self, column: pl.Series, first_row: int) -> pl.Series:
        text = column.str.strip_chars()
        values = text.cast(pl.Float64, strict=False)
        strays = (values.is_null() & ~text.str.to_lowercase().is_in(list(GAPS))).arg_true()
        if len(strays):
            raise InputError(
                f"{self.title}, row {first_row + strays[0] + 1}, column {quoted(column.name)}: "
                f"{quoted(text[strays[0]])} is not a number; correct the cell{OR_EXCLUDE}"
            )
        return values


def own_categories() -> pl.Categorical:
    """A type for text whose codes are shared with no other column, and so stay small."""
    return pl.Categorical(pl.Categories.random())


def _is_text(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.String | pl.Categorical | pl.Enum | pl.Boolean)


def _role(name: str, kind: pl.DataType, cells: list[str] | None) -> Role:
    if cells is not None:
        if kind.is_numeric():
            return roles.of_numbers(name, ["" if cell == "NaN" else cell for cell in cells])
        if kind != pl.String:  # Categories are labels, even if they are numbers.
            return roles.of_text(name, cells)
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
