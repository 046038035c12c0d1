"""A pandas, polars or Arrow table in memory as a shard."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io import roles
from eigenlens.io.column_names import column_name, unused_name, usable_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role
from eigenlens.io.typed import TypedTable
from eigenlens.tables.from_pandas import converted, is_plain
from eigenlens.tables.names import index_of, names_of


class MemoryTable(TypedTable):
    """A table whose pandas index, unless it merely counts the rows, comes first as its id.

    With `levels`, the index's levels come first as ordinary columns of these names instead, but
    for those named None.
    """

    def __init__(
        self, table: Any, options: ReadOptions, levels: Sequence[str | None] | None = None
    ) -> None:
        title, given = "the table", names_of(table)
        if not table.shape[0]:
            raise InputError("the table is empty; pass rows and columns of numbers")
        names = usable_names(title, given)
        self.table, self.places = table, {name: place for place, name in enumerate(names)}
        self._id: str | None = None
        if not hasattr(table, "iloc"):
            if isinstance(table, pl.DataFrame):
                self._columns = dict(
                    zip(names, map(pl.Series.alias, table, names, strict=True), strict=True)
                )
            else:
                self._columns = pl.DataFrame(table.rename_columns(names)).to_dict()
            schema = {name: column.dtype for name, column in self._columns.items()}
            super().__init__(
                title, schema, table.shape[0], given[:1] == ("",), options, index_of(table)
            )
            return
        index = _id(table.index, names) if levels is None else _levels(table.index, levels, names)
        self._id = index[0].name if index and levels is None else None
        self._columns = {column.name: column for column in index}
        schema = {column.name: column.dtype for column in index}
        # Columns of plain numbers are converted only as far as they are read.
        for (name, place), dtype in zip(self.places.items(), table.dtypes.tolist(), strict=True):
            dtype = dtype.subtype if hasattr(dtype, "fill_value") else dtype  # Sparse.
            if not is_plain(dtype):
                self._columns[name] = converted(name, table.iloc[:, place])
            schema[name] = self._columns[name].dtype if name in self._columns else _kind(dtype)
        first = next((name for name in levels or () if name is not None), given[0] if given else 0)
        super().__init__(title, schema, table.shape[0], first == "" and self._id is None, options)

    def roles(self) -> dict[str, Role]:
        return super().roles() | ({} if self._id is None else {self._id: Role(roles.ID, True)})

    def collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        plain = [name for name in columns if name not in self._columns]
        found = {}
        if plain:
            part = self.table.iloc[rows.start : rows.stop, [self.places[name] for name in plain]]
            if len(part) < len(plain) and len({self.schema[name] for name in plain}) == 1:
                values = part.to_numpy()  # Far quicker than a call for each column.
                arrays = np.array(values.T, values.dtype.newbyteorder("="), order="C")
                found = dict(zip(plain, map(pl.Series, plain, arrays, strict=True), strict=True))
            else:
                found = {n: converted(n, c) for n, (_, c) in zip(plain, part.items(), strict=True)}
        return pl.DataFrame(
            [
                found[name] if name in found else self._columns[name].slice(rows.start, len(rows))
                for name in columns
            ]
        )

    def as_given(self, columns: Sequence[str]) -> Any | None:
        """These columns in the user's own library, if they need no conversion."""
        if not all(name in self.places and self.schema[name].is_numeric() for name in columns):
            return None
        return take_columns(self.table, [self.places[name] for name in columns])


def take_columns(table: Any, places: list[int]) -> Any:
    """Some columns of a pandas, polars or Arrow table, by their places."""
    if places == list(range(table.shape[1])):
        return table
    if hasattr(table, "iloc"):
        return table.iloc[:, places]
    return nw.from_native(table, eager_only=True)[:, places].to_native()


@cache
def _kind(dtype: np.dtype) -> pl.DataType:
    return pl.Series(np.empty(0, dtype.newbyteorder("="))).dtype


def counts_rows(index: Any) -> bool:
    """Whether a pandas index has no name and merely numbers the rows from 0."""
    is_bare = list(index.names) == [None] and index.dtype.kind in "iu"
    return is_bare and np.array_equal(index, np.arange(len(index)))


def _id(index: Any, taken: list[str]) -> list[pl.Series]:
    if counts_rows(index):
        return []
    given = [str(name) for name in index.names if name is not None]
    name = unused_name(" / ".join(given) or "index", taken)
    if index.nlevels > 1:
        return [pl.Series(name, [column_name(label) for label in index], pl.String)]
    return [converted(name, index.to_series())]


def _levels(index: Any, names: Sequence[str | None], taken: list[str]) -> list[pl.Series]:
    columns: list[pl.Series] = []
    for level, name in enumerate(names):
        if name is not None:
            own = unused_name(name or "column_1", [*taken, *(column.name for column in columns)])
            columns.append(converted(own, index.get_level_values(level).to_series()))
    return columns
