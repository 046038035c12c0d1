"""A pandas, polars or Arrow table in memory as a shard."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError, quoted
from eigenlens.io import roles
from eigenlens.io.column_names import column_name, unused_name, usable_names
from eigenlens.io.roles import Role
from eigenlens.io.typed import TypedTable, own_categories

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}
_LABEL_KINDS = {"string", "categorical", "date", "time", "datetime"}


class MemoryTable(TypedTable):
    """A table whose pandas index, unless it merely counts the rows, comes first as its id."""

    def __init__(self, table: Any, title: str) -> None:
        self._index: pl.Series | None = None
        if hasattr(table, "iloc") and table.ndim == 2:
            given = [column_name(label) for label in table.columns]
            names = usable_names(title, given)
            self._index = _index(table.index, names)
            columns = [] if self._index is None else [self._index]
            columns += _from_pandas(table, names)
        elif isinstance(table, pl.DataFrame | pl.LazyFrame):
            frame = table.lazy().collect()
            given = frame.columns
            columns = list(map(pl.Series.alias, frame, usable_names(title, given)))
        elif hasattr(table, "column_names"):
            given = table.column_names
            columns = pl.DataFrame(table.rename_columns(usable_names(title, given))).get_columns()
        else:
            raise InputError(
                f"cannot use {type(table).__name__} as a table; pass a pandas, polars or Arrow one"
            )
        self._columns = {column.name: column for column in columns}
        schema = {column.name: column.dtype for column in columns}
        super().__init__(title, schema, len(columns[0]) if columns else 0, given[:1] == [""])

    def roles(self) -> dict[str, Role]:
        index = {} if self._index is None else {self._index.name: Role(roles.ID, True)}
        return super().roles() | index

    def collect(self, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame([self._columns[name] for name in columns]).slice(rows.start, len(rows))


def _index(index: Any, taken: list[str]) -> pl.Series | None:
    given = [str(name) for name in index.names if name is not None]
    if not given and index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index))):
        return None
    name = unused_name(" / ".join(given) or "index", taken)
    if index.nlevels > 1:
        return pl.Series(name, [column_name(label) for label in index], pl.String)
    return _series(name, index.to_series())


def _from_pandas(table: Any, names: list[str]) -> list[pl.Series]:
    """Convert by hand, since polars needs pyarrow for it and fails on a column of mixed cells."""
    return [_series(name, column) for name, (_, column) in zip(names, table.items(), strict=True)]


def typed_series(name: str, column: Any) -> pl.Series:
    """A pandas column whose times stay times, and whose labels are each converted only once."""
    import pandas as pd

    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if column.dtype.kind in "Mm":
        zone = getattr(column.dt, "tz", None)
        unit = "M8[us]" if column.dtype.kind == "M" else "m8[us]"
        if zone is None:
            return pl.Series(name, column.to_numpy(unit, na_value=np.array("NaT", unit)))
        # Any other zone has no name to go by, and is spelled out below as offsets.
        if re.fullmatch(r"[A-Za-z]+(/[\w+-]+)*", str(zone)):
            instants = typed_series(name, column.dt.tz_convert(None))
            return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))
    elif column.dtype.kind != "O" or pd.api.types.infer_dtype(column) not in _LABEL_KINDS:
        return _series(name, column)
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    distinct = _series(name, pd.Series(levels)).cast(pl.String)
    # Categories would never be read as numbers, which text may be.
    is_text = column.dtype != "category" and roles.of_cells(name, _head(distinct)).taken_for is None
    return (distinct if is_text else distinct.cast(own_categories())).gather(codes)


def _head(text: pl.Series) -> list[str]:
    return text.head(roles.sample_size(1)).fill_null("").to_list()


def _series(name: str, column: Any) -> pl.Series:
    import pandas as pd

    kind = column.dtype.kind
    if kind == "c":
        raise InputError(f"column {quoted(name)} holds complex numbers; pass an array to pca")
    if kind in "biuf" and isinstance(column.dtype, np.dtype):
        values = column.to_numpy()
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    if column.dtype == object and pd.api.types.infer_dtype(column) in _NUMBER_KINDS:
        kind = "f"
    if kind == "f":
        return pl.Series(name, column.to_numpy(float, na_value=np.nan))
    cells = (
        column.to_numpy(object, copy=True)
        if kind in "biu"
        else column.astype(str).to_numpy(object, copy=True)
    )
    cells[column.isna().to_numpy()] = None
    series = pl.Series(name, cells.tolist(), None if kind in "biu" else pl.String)
    return series.cast(pl.Categorical) if column.dtype == "category" else series
