"""Handing a table back in the library that the data came in, or else as an array with names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from eigenlens.core.machine import devices
from eigenlens.io.column_names import column_name, unused_name
from eigenlens.tables.dataset import Dataset
from eigenlens.tables.names import as_index, names_of
from eigenlens.wording import shortened

if TYPE_CHECKING:
    import polars as pl

# Each heading with its labels: an array, a list or a polars column.
Keys = Mapping[str, Any]

_PRINTED_ROWS, _PRINTED_COLUMNS = 20, 8


class LabelledArray(np.ndarray):
    """An array that prints with its `rows` and `columns`. Whatever is made from it has neither.

    A column can be taken by name, as in `scores["PC1"]`.
    """

    rows: Sequence[str] | None = None
    columns: Sequence[str] | None = None

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str) and self.columns is not None:
            if key not in self.columns:
                raise KeyError(key)
            key = (slice(None), self.columns.index(key))
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        if self.rows is None or self.columns is None:
            return repr(np.asarray(self))
        corner = np.asarray(self)[:_PRINTED_ROWS, :_PRINTED_COLUMNS]
        names = ["", *(shortened(name, 24) for name in self.rows[:_PRINTED_ROWS])]
        lines = [name.ljust(max(map(len, names))) for name in names]
        for heading, values in zip(self.columns, corner.T, strict=False):
            cells = [shortened(heading, 24), *(f"{value:.5g}" for value in values)]
            width = max(map(len, cells)) + 2
            lines = [line + cell.rjust(width) for line, cell in zip(lines, cells, strict=True)]
        if corner.shape != self.shape:
            lines.append(f"... {len(self.rows):,} x {len(self.columns):,} in all")
        return "\n".join(lines)

    __str__ = __repr__


class Table(NamedTuple):
    """Numbers with a label for each row. `heading` says what the labels are.

    `of` says whether the labels stand for the data's own rows or variables.
    """

    heading: str
    labels: Sequence[str]
    columns: Sequence[str]
    values: np.ndarray
    of: Literal["rows", "variables", "other"] = "other"


class Framing(NamedTuple):
    """How to hand results back. Each is a copy, which the user may change."""

    library: Any = None  # A narwhals Implementation; None for files and arrays.
    index: Any = None  # Of a pandas table, for results that have its rows.
    has_ids: bool = False

    @classmethod
    def of(cls, dataset: Dataset, own_ids: bool = False) -> Framing:
        """Like the data. `own_ids` says that the caller was given the rows' names apart."""
        if dataset.table is None:
            return cls()
        import narwhals.stable.v2 as nw

        has_own_index = not own_ids and dataset.choice.id is None
        library = nw.from_native(dataset.table, eager_only=True).implementation
        return cls(
            library,
            getattr(dataset.table, "index", None) if has_own_index else None,
            # An index needs no ids, and finding them takes a look at every column.
            own_ids or library.is_pandas_like() or dataset.id_column is not None,
        )

    @property
    def pandas(self) -> Any:
        """The module, if the data came in pandas or its like."""
        is_pandas = self.library is not None and self.library.is_pandas_like()
        return self.library.to_native_namespace() if is_pandas else None

    def dress(self, table: Table) -> Any:
        """Numbers whose labels are text, or names of the data's columns."""
        heading, labels, columns, values, of = table
        if self.pandas is None:
            is_bare = self.library is not None and of == "rows" and not self.has_ids
            return self.keyed(values, {} if is_bare else {heading: labels}, columns)
        is_own = of == "rows" and self.index is not None
        index = self.index if is_own else as_index(self.pandas, labels, heading)
        return self.pandas.DataFrame(values, index, as_index(self.pandas, columns), copy=True)

    def keyed(self, values: np.ndarray, rows: Keys, columns: Keys | Sequence[str]) -> Any:
        """Numbers whose rows have keys of any type: an index in pandas, else the first columns."""
        if self.pandas is not None:
            is_keyed = isinstance(columns, Mapping)
            top = self.axis(columns) if is_keyed else as_index(self.pandas, columns)  # type: ignore[arg-type]
            return self.pandas.DataFrame(values, self.axis(rows), top, copy=True)
        names = _texts(columns) if isinstance(columns, Mapping) else tuple(map(str, columns))
        if self.library is None:
            array = np.array(values).view(LabelledArray)
            array.rows, array.columns = _texts(rows), names
            return array
        import polars as pl

        frame = pl.from_numpy(np.array(values, order="F"), list(names), orient="row")
        for place, (name, key) in enumerate(rows.items()):
            frame.insert_column(place, as_series(unused_name(name, frame.columns), key))
        return self.frame(frame)

    def axis(self, keys: Keys) -> Any:
        """Keys alone: an index in pandas, else an array. Several are levels, or joined as text."""
        if self.pandas is None:
            first, *others = keys.values()
            return np.array(_texts(keys), object) if others else np.array(first)
        levels = [self._for_pandas(key) for key in keys.values()]
        if len(levels) == 1:
            return self.pandas.Index(levels[0], name=next(iter(keys)), copy=True)
        return self.pandas.MultiIndex.from_arrays(levels, names=list(keys))

    def frame(self, frame: pl.DataFrame) -> Any:
        """A table of any types. It stays in polars if the data was a file or an array."""
        if self.pandas is not None:
            return self.pandas.DataFrame({each.name: self._for_pandas(each) for each in frame})
        return frame.to_arrow() if self.library and self.library.is_pyarrow() else frame

    def _for_pandas(self, column: Any) -> Any:
        """By hand, since polars would need pyarrow."""
        if not hasattr(column, "to_physical"):
            return column
        converted = self.pandas.Series(column.to_numpy(), copy=True)
        zone = getattr(column.dtype, "time_zone", None)
        return converted if zone is None else converted.dt.tz_localize("UTC").dt.tz_convert(zone)


def refiller(dataset: Dataset) -> Callable[[np.ndarray], Any]:
    """Makes data like the user's around other measurements. It keeps the labels alone."""
    table = dataset.table
    if table is None:
        return partial(devices.like, array=dataset.source.native(np.zeros((1, 1))))
    import narwhals.stable.v2 as nw

    library = nw.from_native(table, eager_only=True).implementation
    places = dataset.shards[0].places  # type: ignore[attr-defined]
    measured = [places.get(name) for name in dataset.columns or ()]
    others = sorted({*range(table.shape[1])} - {*measured})
    if library.is_pandas_like():
        kept = {place: table.iloc[:, place].array.copy() for place in others}
        return partial(_refilled, library, table.columns, table.index, kept, measured)
    names = names_of(table)
    return partial(_refilled, library, names, None, {j: table[names[j]] for j in others}, measured)


def _refilled(
    library: Any,
    names: Sequence[Any],
    index: Any,
    kept: dict[int, Any],
    measured: list[int | None],
    values: np.ndarray,
) -> Any:
    import narwhals.stable.v2 as nw

    columns = kept | dict(zip(measured, values.T, strict=True))
    if index is None:
        content = {name: columns[place] for place, name in enumerate(names)}
        return nw.from_dict(content, backend=library).to_native()
    content = {place: columns[place] for place in range(len(names))}  # type: ignore[misc]
    return library.to_native_namespace().DataFrame(content, index).set_axis(names, axis=1)


def as_series(name: str, key: Any) -> pl.Series:
    """A key as a polars column. Python objects become text."""
    import polars as pl

    is_text = not hasattr(key, "dtype") or (isinstance(key, np.ndarray) and key.dtype == object)
    return pl.Series(name, list(map(str, key)) if is_text else key)


def _texts(keys: Keys) -> tuple[str, ...]:
    return tuple(map(column_name, zip(*keys.values(), strict=True)))
