"""pandas, polars and Arrow tables: their numbers in, and a table of the same library out."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from eigenlens.core.blocks.kinds import Block, Columns, SparseRows
from eigenlens.core.blocks.subtraction import exceeds_float64
from eigenlens.core.sources.arrays import objects_as_numbers, require_matrix, sparse_source
from eigenlens.core.sources.base import is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError, listed, quoted
from eigenlens.io.options import ReadOptions
from eigenlens.tables.names import as_index, holds_lists, index_of, names_of

_LEAST_ROWS_IN_PLACE = 20_000  # Shorter columns are quicker to copy into one array.


def _numbers(column: Any) -> np.ndarray | None:
    """A column as numbers, with NaN for its missing values, or None if it holds anything else."""
    kind = column.dtype
    if kind == nw.Decimal or kind == nw.Int128 or kind == nw.UInt128:
        column = column.cast(nw.Float64)
    elif not (kind.is_numeric() or kind in (nw.Boolean, nw.Object, nw.Unknown)):
        return None
    values = np.asarray(column.to_numpy())
    if values.dtype.kind == "O":
        try:
            values = objects_as_numbers(np.where(column.is_null().to_numpy(), np.nan, values))
        except InputError:
            return None
    return values if values.dtype.kind in "biufc" else None


def _column_arrays(frame: Any) -> list[np.ndarray]:
    arrays = {column.name: _numbers(column) for column in frame.iter_columns()}
    if text := [str(name) for name, values in arrays.items() if values is None]:
        raise InputError(
            f"the table holds text, dates or categories in {listed(text)}; "
            "pass only the numeric columns"
        )
    return [values for values in arrays.values() if values is not None]


def _joined(arrays: list[np.ndarray]) -> Block:
    """Columns of mixed types stay apart, so that each keeps its digits and its known rounding."""
    dtypes = {array.dtype for array in arrays}
    dtype = np.result_type(*dtypes)
    if is_single(dtype) and not all(map(is_single, dtypes)):
        dtype = np.result_type(dtype, np.float64)
    tall = len(arrays[0]) >= max(_LEAST_ROWS_IN_PLACE, len(arrays))
    mixed = len(dtypes) > 1 and (any(map(is_single, dtypes)) or any(map(exceeds_float64, arrays)))
    return Columns(arrays, dtype) if tall or mixed else np.array(arrays, dtype).T


def _as_one_array(table: Any) -> np.ndarray | None:
    """The whole table at once, where that is a view or beats a call for each column."""
    short = table.shape[0] < _LEAST_ROWS_IN_PLACE
    if nw.dependencies.is_polars_dataframe(table):
        kinds = set(table.dtypes)
        plain = len(kinds) == 1 and (kind := kinds.pop()).is_numeric() and not kind.is_decimal()
        return table.to_numpy() if short and plain and "128" not in str(kind) else None
    if not nw.dependencies.is_pandas_dataframe(table):
        return None
    dtypes = set(table.dtypes.tolist())
    dtype = dtypes.pop()
    if dtypes or not isinstance(dtype, np.dtype) or dtype.kind not in "biufc":
        return None
    # Columns that were built from one array share it, and then so does to_numpy.
    ends = (np.asarray(table.iloc[:, i]).base for i in (0, -1))
    return table.to_numpy() if short or next(ends) is next(ends) else None


def _as_sparse(table: Any) -> Block | None:
    """A pandas table most of whose columns store only what is not 0."""
    if not nw.dependencies.is_pandas_dataframe(table):
        return None
    dtypes = table.dtypes.tolist()
    pandas = nw.dependencies.get_pandas()
    is_sparse = [isinstance(each, pandas.SparseDtype) and each.fill_value == 0 for each in dtypes]
    if 2 * sum(is_sparse) <= len(dtypes):
        return None
    from scipy.sparse import csc_array

    rows, values = [], []
    for (_, column), sparse in zip(table.items(), is_sparse, strict=True):
        cells = column.array.sp_values if sparse else np.asarray(column)
        if cells.dtype.kind not in "biufc" or exceeds_float64(cells):
            return None
        rows.append(column.array.sp_index.to_int_index().indices if sparse else cells.nonzero()[0])
        values.append(cells if sparse else cells[rows[-1]])
    pointers = np.cumsum([0, *map(len, rows)])
    matrix = csc_array((np.concatenate(values), np.concatenate(rows), pointers), table.shape)
    return sparse_source(matrix).block


def _column(block: Any, place: int) -> np.ndarray:
    if isinstance(block, SparseRows):
        return block.to_scipy()[:, [place]].toarray().ravel()
    return block.arrays[place] if isinstance(block, Columns) else block[:, place]


def _incomplete_columns(block: Any) -> list[int]:
    if isinstance(block, SparseRows):
        matrix = block.to_scipy()
        return np.unique(matrix.indices[np.isnan(matrix.data)]).tolist()
    return [place for place in range(block.shape[1]) if np.isnan(_column(block, place)).any()]


class TableSource(MemorySource):
    """A table of numbers alone. An index that pandas stored in an Arrow table plays no part."""

    def __init__(self, table: Any) -> None:
        self._table, table = table, table.drop_columns(ids) if (ids := index_of(table)) else table
        require_matrix(table.shape)
        self.columns = names_of(table)
        if len(set(self.columns)) < len(self.columns):
            repeated = [name for name, count in Counter(self.columns).items() if count > 1]
            raise InputError(f"the table repeats the columns {listed(repeated)}; rename them")
        block: Block | None = _as_one_array(table)
        if block is None:
            block = _as_sparse(table)
        if block is None:
            block = _joined(_column_arrays(nw.from_native(table, eager_only=True)))
        super().__init__(block)

    def refilled(self, filled: MemorySource) -> Any:
        """Only the columns with missing values are replaced, so the others keep their types."""
        frame = nw.from_native(self._table, eager_only=True)
        places = {name: place for place, name in enumerate(filled.columns or self.columns or ())}
        changed = {
            index: _column(filled.block, places[(self.columns or ())[index]])
            for index in _incomplete_columns(self.block)
        }
        if nw.dependencies.is_pandas_like_dataframe(self._table):  # Its labels need not be text.
            table = self._table.copy()
            for index, cells in changed.items():
                table.isetitem(index, cells)
            return table
        names, backend = self.columns or (), frame.implementation
        columns = (nw.new_series(names[i], np.array(changed[i]), backend=backend) for i in changed)
        return frame.with_columns(*columns).to_native()

    def labelled(self, rows: np.ndarray, names: Callable[[], Sequence[str]]) -> Any:
        table = self._table
        if nw.dependencies.is_pandas_like_dataframe(table):
            pandas = nw.get_native_namespace(table)
            return pandas.DataFrame(rows, table.index, as_index(pandas, names()), copy=False)
        if rows.dtype.kind == "c":
            raise InputError("only pandas tables can hold complex scores; pass an array")
        if nw.dependencies.is_polars_dataframe(table):
            return type(table)(rows, list(map(str, names())), orient="row")
        return type(table).from_arrays(list(np.ascontiguousarray(rows.T)), list(names()))


class ListsSource(TableSource):
    """A table's column of lists, such as embeddings, which is then the whole matrix."""

    def __init__(self, table: Any, shard: Any) -> None:
        self._table, self._column = table, shard.vectors.column
        self.columns = tuple(shard.vectors.places)
        self.notes = [f"analysed the lists in {quoted(self._column)}, and no other column"]
        MemorySource.__init__(self, shard.load(self.columns))

    def refilled(self, filled: MemorySource) -> Any:
        import polars as pl

        table, cells = self._table, filled.cells()
        place = names_of(table).index(self._column)
        if hasattr(table, "iloc"):
            table = table.copy()
            table.isetitem(
                place, nw.dependencies.get_pandas().Series([*np.array(cells)], table.index)
            )
            return table
        lists = pl.Series(self._column, np.array(cells))
        if isinstance(table, pl.DataFrame):
            return table.with_columns(lists)
        return table.set_column(place, self._column, lists.to_arrow())


def _has_lists(table: Any) -> bool:
    if hasattr(table, "iloc"):
        kinds = table.dtypes.tolist()
        return any(
            holds_lists(table.iloc[:, j]) for j, kind in enumerate(kinds) if kind.kind == "O"
        )
    return any(kind in (nw.List, nw.Array) for kind in nw.from_native(table).schema.dtypes())


def table_source(table: Any) -> TableSource:
    """Lists are looked for only once the table has proved not to be plain numbers."""
    try:
        return TableSource(table)
    except InputError:
        if not (table.shape[0] and _has_lists(table)):
            raise
        from eigenlens.tables.in_memory import MemoryTable

        if (shard := MemoryTable(table, ReadOptions())).vectors is None:
            raise
    return ListsSource(table, shard)
