"""Check dense, sparse and device arrays, and make blocks of them."""

from collections.abc import Sized
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block, Columns, SparseRows, host_dtype, namespace
from eigenlens.core.sources.base import LEAST_COMPILED_SPARSE_CELLS, Pass
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError

_HOST_MEMORY = 1  # DLPack's kDLCPU.


def require_matrix(shape: tuple[Any, ...]) -> None:
    if len(shape) == 2 and shape[1] != 0:
        return
    if 0 in shape:
        raise InputError(
            f"the data is empty (its shape is {shape}); pass rows and columns of numbers"
        )
    remedy = (
        "use reshape(-1, 1) for one column or reshape(1, -1) for one row"
        if len(shape) == 1
        else "give each observation one row"
    )
    raise InputError(f"the data must have two dimensions, not the shape {shape}; {remedy}")


def require_numbers(dtype: np.dtype) -> None:
    if dtype.kind not in "biufc":
        held = {"U": "text", "S": "text", "T": "text", "M": "dates"}.get(dtype.kind, dtype)
        raise InputError(f"the data holds {held}, not numbers; pass only its numeric columns")


def objects_as_numbers(cells: np.ndarray) -> np.ndarray:
    """Python numbers as a numeric array. None becomes NaN, and text is refused."""
    values = cells.ravel().tolist()
    text = next((value for value in values if isinstance(value, str | bytes)), None)
    if text is not None:
        raise InputError(f"the data holds text, such as {text!r}; pass only its numeric columns")
    try:
        numbers = np.array(values)
        if numbers.dtype.kind == "O":
            numbers = numbers.astype(np.float64)
        return numbers.reshape(cells.shape)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the data holds a cell that is not a number: {error}") from None


def as_array(data: Any) -> np.ndarray:
    try:
        if isinstance(data, list | tuple) and any(hasattr(row, "mask") for row in data):
            return np.ma.array(data)
        return np.asanyarray(data)
    except ValueError:
        lengths = [len(row) if isinstance(row, Sized) else 1 for row in data]
        odd = next((i for i, length in enumerate(lengths) if length != lengths[0]), None)
        detail = (
            "" if odd is None else f" (row 0 has {lengths[0]} cells, row {odd} has {lengths[odd]})"
        )
        raise InputError(f"the rows are ragged{detail}; give every row the same length") from None


def _exact_columns(data: Any, array: np.ndarray) -> Block:
    """Rows of Python numbers column by column, if one array would round their large integers."""
    if array.dtype.kind != "f" or not np.nanmax(np.abs(array), initial=0) > 2**53:
        return array
    columns = np.array(data, object).T
    return Columns([objects_as_numbers(column) for column in columns], array.dtype)


def dense_block(data: Any) -> Block:
    given = data if isinstance(data, np.ndarray) else as_array(data)
    array = np.asarray(given)
    require_matrix(array.shape)
    if array.dtype.kind == "O":
        array = objects_as_numbers(array)
    require_numbers(array.dtype)
    if hasattr(given, "mask") and np.ma.is_masked(given):
        return np.where(np.ma.getmaskarray(given), np.nan, array)
    from_python = given.dtype.kind == "O" or isinstance(data, list | tuple)
    return _exact_columns(data, array) if from_python else array


def _inspect(csr: Any) -> tuple[bool, bool]:
    """Whether an index is out of range, and whether a cell may be stored twice."""
    pointers, stored = csr.indptr, min(len(csr.indices), len(csr.data))
    if pointers[0] != 0 or pointers[-1] > stored or (pointers[1:] < pointers[:-1]).any():
        return True, False
    if stored < LEAST_COMPILED_SPARSE_CELLS:
        used = csr.indices[: pointers[-1]]
        return bool(((used < 0) | (used >= csr.shape[1])).any()), True
    from eigenlens.core.blocks.compiled_sparse import inspect

    source = MemorySource(SparseRows.of(csr))
    broken, repeated = source.reduce(Pass(inspect, Adjustment(), "checking"), np.logical_or)
    return broken, repeated


def sparse_source(matrix: Any) -> MemorySource:
    require_matrix(matrix.shape)
    require_numbers(matrix.dtype)
    by_column = matrix.format == "csc"
    csr = matrix.T if by_column else matrix.tocsr()
    broken, repeated = _inspect(csr)
    if broken:
        raise InputError("the sparse matrix has indices outside its shape; build it again")
    if repeated:
        csr = csr.copy()
        csr.sum_duplicates()
    source = MemorySource(SparseRows.of(csr.T.tocsr() if by_column else csr))
    source.known_transpose = SparseRows.of(csr) if by_column else None
    return source


def device_source(array: Any) -> MemorySource:
    """An array of PyTorch, CuPy or another library that follows the Array API."""
    if hasattr(array, "detach"):  # No gradient flows through a fit.
        if str(array.layout) != "torch.strided":
            raise InputError("sparse tensors are not supported; pass a SciPy sparse matrix")
        array = array.detach().resolve_conj()
    require_matrix(tuple(array.shape))
    xp, cells = namespace(array), array
    if "bfloat16" in str(array.dtype) and array.__dlpack_device__()[0] == _HOST_MEMORY:
        cells = xp.astype(array, xp.float32)
    require_numbers(host_dtype(cells))
    return MemorySource(np.from_dlpack(cells) if _shares_host_memory(cells) else cells, array)


def _shares_host_memory(array: Any) -> bool:
    """Whether NumPy can view the array, which puts it on the tuned path."""
    return array.__dlpack_device__()[0] == _HOST_MEMORY and "cpu" in str(array.device).lower()
