"""Tables whose columns have types: what Parquet files and tables in memory share."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from eigenlens.errors import InputError, Parameter, quoted
from eigenlens.io import batches, roles
from eigenlens.io.batches import Batch, row_ranges
from eigenlens.io.column_names import or_exclude, placeholder
from eigenlens.io.numbers import MISSING
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role
from eigenlens.io.vectors import find_vectors

_BYTES: dict[type, int] = {pl.Int8: 1, pl.UInt8: 1, pl.Boolean: 1, pl.Int16: 2, pl.UInt16: 2}
_BYTES |= {pl.Int32: 4, pl.UInt32: 4, pl.Float32: 4, pl.String: 32}


class TypedTable(ABC):
    """A shard whose columns keep their types.

    A column of lists that is the matrix, `vectors`, counts as one column for each of its places.
    `index` names the columns in which pandas or Dask stored the labels of the rows.
    """

    kind = "typed"
    samples: tuple[str, ...] = ()
    has_header = True
    path: Path | None = None

    def __init__(
        self,
        title: str,
        schema: dict[str, pl.DataType],
        n_rows: int,
        has_blank_corner: bool,
        options: ReadOptions = ReadOptions(),  # noqa: B008
        index: Sequence[str] = (),
    ) -> None:
        self._index = [*index, *[placeholder(0)] * has_blank_corner]
        self.title, self.schema, self.rows = title, schema, range(n_rows)
        self._markers = options.na
        self.notes: list[str] = []
        self.vectors = find_vectors(title, schema, lambda n: self.head([n]).to_series(), options)
        self._places = self.vectors.places if self.vectors else {}
        stored = (name for name in schema if not self.vectors or name != self.vectors.column)
        self.names: tuple[str, ...] | None = (*stored, *self._places)
        self.width = len(self.names)
        self.n_rows: int | None = n_rows

    @abstractmethod
    def collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        """Those cells, as they are stored."""

    def pieces(self, rows: range, columns: Sequence[str], step: int) -> Iterator[pl.DataFrame]:
        """Those cells, `step` rows at a time."""
        return (self.collect(rows[at : at + step], columns) for at in range(0, len(rows), step))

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
            # One missing value makes pandas hold whole numbers as floats.
            start = self.collect(self.rows[:3], floats).to_numpy()
            whole = ~(np.floor(start) < start).any(axis=0)
            unsettled += [name for name, is_whole in zip(floats, whole, strict=True) if is_whole]
        rows = self.rows[: roles.sample_size(len(unsettled))]
        sample = self.collect(rows, unsettled).cast(pl.String).to_dict(as_series=False)
        blank = (None, *self._markers)
        cells = {n: ["" if cell in blank else cell for cell in sample[n]] for n in sample}
        found, is_first = {}, True
        for name, kind in self.schema.items():
            found[name] = _role(name, kind, cells.get(name), is_first)
            is_first &= found[name].taken_for in roles.BEFORE_COUNTERS
        for name in self._index:
            if name == placeholder(0) or roles.is_index_name(name):
                found[name] = Role(roles.INDEX, True)
            elif name in found and found[name].taken_for is None:
                found[name] = Role(roles.ID, len(self._index) == 1)
        if self.vectors is None:
            return found
        del found[self.vectors.column]
        beside = {name: Role(roles.BESIDE_VECTORS) for name in found if not found[name].taken_for}
        return found | beside | dict.fromkeys(self._places, roles.MEASUREMENT)

    def nbytes(self, columns: Sequence[str]) -> int:
        return len(self.rows) * self._row_bytes(columns)

    def load(self, columns: Sequence[str]) -> pl.DataFrame | np.ndarray:
        frame = self.collect(self.rows, self._stored(columns))
        return self._batch(frame, self.rows.start, columns, ()).values

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        wanted, done = [*columns, *labels], 0
        step = max(1, batches.BATCH_BYTES // max(1, self._row_bytes(wanted)))
        for frame in self.pieces(self.rows, self._stored(wanted), step):
            batch = self._batch(frame, self.rows.start + done, columns, labels)
            yield batch, (done := done + frame.height) / len(self.rows)

    def split(self) -> list[Self]:
        parts = []
        for rows in row_ranges(self.rows, self._row_bytes(self.names or ()), batches.PART_BYTES):
            part = copy.copy(self)
            part.rows, part.n_rows = rows, len(rows)
            parts.append(part)
        return parts

    def _row_bytes(self, columns: Sequence[str]) -> int:
        inner = self.schema[self.vectors.column].inner if self.vectors else None  # type: ignore[attr-defined]
        return sum(_BYTES.get(type(self.schema.get(name, inner)), 8) for name in columns)

    def _stored(self, names: Sequence[str]) -> list[str]:
        """The table's own columns that hold these."""
        lists = self.vectors.column if self.vectors else ""
        return list(dict.fromkeys(lists if name in self._places else name for name in names))

    def _batch(
        self, frame: pl.DataFrame, first_row: int, columns: Sequence[str], labels: Sequence[str]
    ) -> Batch:
        found = frame.to_dict()
        if self.vectors and self.vectors.column in found:
            matrix = self.vectors.matrix(found[self.vectors.column], self.title, first_row)
            if list(columns) == list(self._places):
                return Batch(matrix, pl.DataFrame([found[n] for n in labels]) if labels else None)
            inner = (name for name in (*columns, *labels) if name in self._places)
            found |= {name: pl.Series(name, matrix[:, self._places[name]]) for name in inner}
        values = pl.DataFrame([self._column_as_numbers(found[name], first_row) for name in columns])
        return Batch(values, pl.DataFrame([found[name] for name in labels]) if labels else None)

    def _column_as_numbers(self, column: pl.Series, first_row: int) -> pl.Series:
        kind = column.dtype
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
            "convert it",
            or_exclude(column.name),
        )

    def _parsed(self, column: pl.Series, first_row: int) -> pl.Series:
        text = column.str.strip_chars()
        values = text.cast(pl.Float64, strict=False)
        is_missing = text.str.to_lowercase().is_in(list(MISSING)) | text.is_in(list(self._markers))
        if len(strays := (values.is_null() & ~is_missing).arg_true()):
            cell = text[strays[0]]
            markers = Parameter("na", [*self._markers, cell], of_read=True)
            is_word = not any(map(str.isdigit, cell))
            raise InputError(
                f"{self.title}, row {first_row + strays[0] + 1}, column {quoted(column.name)}: "
                f"{quoted(cell)} is not a number; correct the cell",
                *((", or if it marks a missing value pass ", markers) if is_word else ()),
                or_exclude(column.name),
            )
        return values


def stored_index(metadata: str | bytes | None) -> list[str]:
    """The columns that hold the index, by the "pandas" entry of Parquet's or Arrow's metadata."""
    try:
        return [name for name in json.loads(metadata or "")["index_columns"] if type(name) is str]
    except ValueError, LookupError, TypeError:
        return []


def own_categories() -> pl.Categorical:
    """A type for text whose codes are shared with no other column, and so stay small."""
    return pl.Categorical(pl.Categories.random())


def _is_text(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.String | pl.Categorical | pl.Enum | pl.Boolean)


def _role(name: str, kind: pl.DataType, cells: list[str] | None, is_first: bool) -> Role:
    if cells is not None:
        if kind.is_numeric():
            return roles.of_numbers(
                name, ["" if cell == "NaN" else cell for cell in cells], is_first
            )
        if kind != pl.String:  # Categories are labels, even if they are numbers.
            return roles.of_text(name, cells)
        # One stray cell makes pandas save a column of measurements as text; digits alone are a
        # code that was saved so on purpose.
        is_code = all(cell.isdigit() for cell in cells if cell)
        return roles.of_text(name, cells) if is_code else roles.of_cells(name, cells)
    if kind.is_numeric():
        return Role(roles.INDEX if roles.is_index_name(name) else None)
    if kind.is_temporal():
        return Role(roles.DATE)
    if kind.is_nested() or kind == pl.Binary:
        return Role(roles.NESTED)
    return Role(roles.EMPTY if kind == pl.Null else roles.TEXT)
