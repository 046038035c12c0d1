"""Whatever a user passes, as a checked stack of one or more matrices."""

from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.kinds import storage_epsilon
from eigenlens.core.blocks.results import EPSILON
from eigenlens.core.machine import devices
from eigenlens.core.sources.arrays import require_matrix, stacked
from eigenlens.core.sources.base import is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.linear_operator import is_operator
from eigenlens.decomposition import stacks
from eigenlens.errors import InputError
from eigenlens.tables.matrices import open_in_memory

_MOST_SPARSE_CELLS = 10**8


class Matrices(NamedTuple):
    given: np.ndarray  # (count, rows, columns), in the user's dtype.
    stack: tuple[int, ...]  # The leading axes, of which a lone matrix has none.
    epsilon: float  # The relative rounding of a stored cell.
    origin: Any = None  # The input, if it is a tensor or a pandas table.

    @property
    def integer(self) -> bool:
        return self.given.dtype.kind in "biuO"

    @property
    def single(self) -> bool:
        return is_single(self.given.dtype)

    @property
    def is_tensor(self) -> bool:
        return self.origin is not None and devices.is_foreign(self.origin)

    def floats(self) -> np.ndarray:
        """The cells as float64 or complex128, which may be the user's own array."""
        return stacks.as_floats(self.given, working_dtype(self.given.dtype))

    def shaped(self, results: np.ndarray) -> Any:
        """One result for each matrix, on the stack's axes. A lone number becomes Python's."""
        if self.stack:
            return results.reshape(self.stack + results.shape[1:])
        return results.item() if results.ndim == 1 else results[0]

    def result_dtype(self, results: np.ndarray) -> np.dtype:
        return working_dtype(results.dtype, self.single)

    def native(self, results: np.ndarray) -> Any:
        """Shaped, and in the array library of the input."""
        shaped = self.shaped(results)
        if self.origin is None or not isinstance(shaped, np.ndarray) or shaped.dtype.kind == "O":
            return shaped
        return devices.beside(shaped, self.origin)

    def finished(self, results: np.ndarray, what: str) -> Any:
        """Native, and in the input's precision."""
        return self.native(stacks.narrowed(results, self.result_dtype(results), what, self.stack))

    def labelled(self, result: Any, by_row: bool = False) -> Any:
        """For pandas, a table with a row for each column of the input, and maybe the reverse."""
        if not hasattr(table := self.origin, "iloc"):
            return result
        return type(table)(result, table.columns, table.index if by_row else None)


def open_matrix_in_memory(data: Any) -> MemorySource:
    source = data if isinstance(data, MemorySource) else open_in_memory(data)
    if source is None and is_operator(data):
        raise InputError("an operator has no cells to read; only eig and svd take one, with k")
    if source is None:
        raise InputError(
            f"cannot use {type(data).__name__} as a matrix here; "
            "pass an array, nested lists, a table or a sparse matrix that is in memory"
        )
    return source


def require_square(rows: int, columns: int, result: str, otherwise: str) -> None:
    if rows != columns:
        raise InputError(
            f"only a square matrix has {result}, and this is {rows:,} x {columns:,}; {otherwise}"
        )


def _read(data: Any) -> tuple[np.ndarray, float, tuple[str, ...] | None]:
    if devices.is_foreign(data):
        return stacks.as_numbers(data), devices.epsilon(data), None
    if isinstance(data, np.ndarray | list | tuple) or stacks.dimensions(data) > 2:
        array = stacks.as_numbers(data)
        widened = isinstance(data, np.ndarray) and data.dtype.isbuiltin == 2
        return array, devices.epsilon(data) if widened else storage_epsilon(array.dtype), None
    source = open_matrix_in_memory(data)
    if source.sparse and source.rows * source.width > _MOST_SPARSE_CELLS:
        raise InputError(
            f"the sparse matrix would be made dense, and has over {_MOST_SPARSE_CELLS:,} cells; "
            "use scipy.sparse.linalg, or eig or svd with k"
        )
    return source.cells(), float(np.max(source.epsilon)), source.columns


def open_matrices(data: Any, square_for: str | None = None, otherwise: str = "") -> Matrices:
    """`square_for` names a result that needs square matrices, and `otherwise` a remedy."""
    if type(data) is np.ndarray and data.dtype.char in "dD":  # The usual case needs no conversion.
        array, epsilon, names, origin = data, EPSILON, None, None
    else:
        array, epsilon, names = _read(data := stacked(data))
        origin = data if devices.is_foreign(data) or hasattr(data, "iloc") else None
    if array.ndim < 2:
        require_matrix(array.shape)
    try:
        stacks.require_cells(array)
    except BadCellError as error:
        raise error.named(names) from None
    rows, columns = array.shape[-2:]
    if square_for:
        require_square(rows, columns, square_for, otherwise)
    return Matrices(array.reshape(-1, rows, columns), array.shape[:-2], epsilon, origin)
