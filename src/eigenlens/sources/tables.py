"""pandas, polars and Arrow tables: their numbers in, and a table of the same library out."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from eigenlens.blocks.adjustment import exceeds_float64
from eigenlens.blocks.kinds import Block, Columns
from eigenlens.errors import InputError, listed
from eigenlens.sources.arrays import objects_as_numbers, require_matrix
from eigenlens.sources.base import is_single, storage_epsilon
from eigenlens.sources.memory import MemorySource

_LEAST_ROWS_IN_PLACE = 20_000  # Shorter columns are quicker to copy into one array.


def is_table(data: Any) -> bool:
    dependencies = nw.dependencies
    return (
        dependencies.is_pandas_like_dataframe(data)
        or dependencies.is_polars_dataframe(data)
        or dependencies.is_pyarrow_table(data)
    )


def _numbers(column: Any) -> np.ndarray | None:
    """A column as numbers, with NaN for its gaps, or None if it holds anything else."""
    kind = column.dtype
    if kind == nw.Decimal or kind == nw.Int128 or kind == nw.UInt128:
        column = column.cast(nw.Float64)
    elif not (kind.is_numeric() or kind in (nw.Boolean, nw.Object, nw.Unknown)):
        return None
    values = np.asarray(column.to_numpy())
    if values.dtype.kind == "O":
        try:
            values = objects_as_numbers(np.where(column.is_null().to_numpy(), None, values))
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
    dtypes = {array.dtype for array in arrays}
    dtype = np.result_type(*dtypes)
    if is_single(dtype) and not all(map(is_single, dtypes)):
        dtype = np.result_type(dtype, np.float64)
    rows = len(arrays[0])
    if rows >= max(_LEAST_ROWS_IN_PLACE, len(arrays)) or (
        len(dtypes) > 1 and any(map(exceeds_float64, arrays))
    ):
        return Columns(arrays, dtype)
    return np.array(arrays, dtype).T


def _as_one_array(frame: Any) -> np.ndarray | None:
    """The whole table at once, where that is a view or beats a call for each column."""
    native, rows = frame.to_native(), len(frame)
    if frame.implementation.is_pandas():
        dtypes = set(native.dtypes.tolist())
        dtype = dtypes.pop()
        if dtypes or not isinstance(dtype, np.dtype) or dtype.kind not in "biufc":
            return None
        # Columns that were built from one array share it, and then so does to_numpy.
        ends = (np.asarray(native.iloc[:, i]).base for i in (0, -1))
        shared = rows < _LEAST_ROWS_IN_PLACE or next(ends) is next(ends)
        return native.to_numpy() if shared else None
    if frame.implementation.is_polars() and rows < _LEAST_ROWS_IN_PLACE:
        kinds = set(native.dtypes)
        return native.to_numpy() if len(kinds) == 1 and kinds.pop().is_float() else None
    return None


class TableSource(MemorySource):
    def __init__(self, table: Any) -> None:
        try:
            self._frame = frame = nw.from_native(table, eager_only=True)
        except DuplicateError:
            names = Counter(getattr(table, "column_names", None) or table.columns)
            repeated = [str(name) for name, count in names.items() if count > 1]
            raise InputError(
                f"the table repeats the columns {listed(repeated)}; rename them"
            ) from None
        require_matrix(frame.shape)
        block, self._epsilons = _as_one_array(frame), None
        if block is None:
            arrays = _column_arrays(frame)
            block = _joined(arrays)
            self._epsilons = np.array([storage_epsilon(array.dtype) for array in arrays])
        super().__init__(block)
        self.columns = tuple(map(str, frame.columns))
        if frame.columns == list(range(self.width)):  # pandas' stand-in for no names at all.
            self.columns = None

    @property
    def epsilon(self) -> float | np.ndarray:
        return super().epsilon if self._epsilons is None else self._epsilons

    def labelled(self, rows: np.ndarray, names: Callable[[], Sequence[str]]) -> Any:
        library = self._frame.implementation
        if library.is_pandas_like():
            index = self._frame.to_native().index
            return library.to_native_namespace().DataFrame(rows, index, list(names()), copy=False)
        if rows.dtype.kind == "c":
            raise InputError(f"{library} tables cannot hold complex numbers; pass an array")
        return nw.from_numpy(rows, list(names()), backend=library).to_native()
