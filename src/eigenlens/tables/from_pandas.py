"""pandas columns as polars ones. polars itself needs pyarrow for that, and fails on mixed cells."""

import re
from typing import Any

import numpy as np
import polars as pl

from eigenlens.errors import InputError, quoted
from eigenlens.io.typed import own_categories
from eigenlens.tables.names import holds_lists

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}


def is_plain(dtype: object) -> bool:
    """Whether a column of this type is a NumPy array of real numbers."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def converted(name: str, column: Any) -> pl.Series:
    """A column whose numbers, times and categories stay so. Anything else becomes text."""
    import pandas as pd

    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    kind = column.dtype.kind
    if kind == "O" and (lists := _lists(name, column)) is not None:
        return lists
    if kind == "c":
        raise InputError(f"column {quoted(name)} holds complex numbers; pass an array to pca")
    if is_plain(column.dtype):
        values = column.to_numpy()
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    if kind in "Mm" and (times := _times(name, column)) is not None:
        return times
    if kind == "f" or (
        column.dtype == object and pd.api.types.infer_dtype(column) in _NUMBER_KINDS
    ):
        return pl.Series(name, column.to_numpy(float, na_value=np.nan))
    if kind in "biu":
        return pl.Series(name, column.to_numpy(object, na_value=None).tolist())
    return _text(name, column)


def _lists(name: str, column: Any) -> pl.Series | None:
    """None unless the cells are lists or arrays of numbers."""
    if not holds_lists(column):
        return None
    if hasattr(column.dtype, "pyarrow_dtype"):
        return pl.Series(name, column.array.__arrow_array__())
    is_absent = column.isna().to_numpy()
    try:
        rows = [np.asarray(cell) for cell in column.to_numpy()[~is_absent]]
        values = np.concatenate(rows)
    except ValueError:
        return None
    if values.ndim != 1 or values.dtype.kind not in "iuf" or not values.size:
        return None
    if len({len(row) for row in rows}) == 1:
        lists = pl.Series(name, values.reshape(len(rows), -1))
    else:
        lists = pl.Series(name, [row.astype(values.dtype) for row in rows])
    if not is_absent.any():
        return lists
    return lists.gather(pl.Series(np.cumsum(~is_absent) - 1).set(pl.Series(is_absent), None))


def _times(name: str, column: Any) -> pl.Series | None:
    """None for a zone that has no name to go by, whose times are spelled out with offsets."""
    zone = getattr(column.dt, "tz", None)
    if zone is not None and not re.fullmatch(r"[A-Za-z]+(/[\w+-]+)*", str(zone)):
        return None
    unit = "M8[us]" if column.dtype.kind == "M" else "m8[us]"
    naive = column if zone is None else column.dt.tz_convert(None)
    times = pl.Series(name, naive.to_numpy(unit, na_value=np.array("NaT", unit)))
    if zone is None:
        return times
    return times.dt.replace_time_zone("UTC").dt.convert_time_zone(str(zone))


def _text(name: str, column: Any) -> pl.Series:
    """Each distinct label is converted only once."""
    import pandas as pd

    try:
        codes, levels = pd.factorize(column)
    except TypeError:  # Cells such as lists cannot be hashed.
        codes, levels = pd.factorize(column.map(str, na_action="ignore"))
    distinct = pl.Series(name, [*pd.Series(levels).astype(str), None], pl.String)
    if column.dtype == "category":
        distinct = distinct.cast(own_categories())
    return distinct.gather(codes)  # A missing cell has the code -1, which takes the last.
