"""Handing a table back in the library that the data came in, or else as an array with names."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from eigenlens.apps.analysis.tables import Table
from eigenlens.io.shard import unused_name
from eigenlens.report.wording import shortened
from eigenlens.tables.dataframes import is_table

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


class Framing(NamedTuple):
    """How to dress results."""

    library: Any = None  # A narwhals Implementation.
    index: Any = None  # Of a pandas table, for results that have its rows.
    has_ids: bool = False

    @classmethod
    def like(cls, data: Any, has_ids: bool, keep_index: bool) -> "Framing":
        if not is_table(data):
            return cls()
        index = getattr(data, "index", None) if keep_index else None
        return cls(nw.from_native(data, eager_only=True).implementation, index, has_ids)

    def dress(self, table: Table) -> Any:
        """A copy, so that changing it leaves the analysis as it is."""
        values, columns = np.array(table.values), list(table.columns)
        if self.library is None:
            array = values.view(LabelledArray)
            array.rows, array.columns = tuple(table.labels), tuple(columns)
            return array
        if self.library.is_pandas_like():
            pandas = self.library.to_native_namespace()
            own = table.of == "rows" and self.index is not None
            index = self.index if own else pandas.Index([*table.labels], name=table.heading)
            return pandas.DataFrame(values, index, columns, copy=False)
        content: dict[str, Any] = dict(zip(columns, values.T, strict=True))
        if self.has_ids or table.of != "rows":
            content = {unused_name(table.heading, content): list(table.labels)} | content
        return nw.from_dict(content, backend=self.library).to_native()
