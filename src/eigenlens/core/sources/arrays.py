"""Check dense, sparse and device arrays, and make blocks of them."""

import copy
from collections.abc import Sized
from functools import cached_property
from typing import Any

import numpy as np

from eigenlens.core import kernels
from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block, Columns, SparseRows
from eigenlens.core.machine import devices
from eigenlens.core.sources.base import LEAST_COMPILED_SPARSE_CELLS, Pass
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError

_PLAIN_TYPES = frozenset({list, tuple, float, int, complex, np.ndarray})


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


def _is_plain(data: Any) -> bool:
    """Whether a list has no mask or tensor among its rows, nor a tensor as its first cell."""
    while isinstance(data, list | tuple) and data:
        if not _PLAIN_TYPES.issuperset(map(type, data)):
            return False
        data = data[0]
    return not devices.is_foreign(data)


def _on_host(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [_on_host(item) for item in data]
    return devices.to_host(data) if devices.is_foreign(data) else data


def as_array(data: Any) -> np.ndarray:
    """Nested lists, or an array of any library, as a NumPy array. A mask is kept."""
    plain = _is_plain(data)
    data = data if plain else _on_host(data)
    try:
        if not plain and isinstance(data, list) and any(hasattr(row, "mask") for row in data):
            return np.ma.array(data)
        return devices.to_host(np.asanyarray(data))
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
    columns = np.array(_on_host(data), object).T
    return Columns([objects_as_numbers(column) for column in columns], array.dtype)


def dense_block(data: Any) -> Block:
    given = data if isinstance(data, np.ndarray) else as_array(data)
    array = devices.to_host(np.asarray(given))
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
    if stored < LEAST_COMPILED_SPARSE_CELLS or not kernels.usable():
        used = csr.indices[: pointers[-1]]
        return bool(((used < 0) | (used >= csr.shape[1])).any()), True
    from eigenlens.core.blocks.compiled_sparse import inspect

    source = MemorySource(SparseRows.of(csr))
    broken, repeated = source.reduce(Pass(inspect, Adjustment(), "checking"), np.logical_or)
    return broken, repeated


def _retyped(matrix: Any, dtype: np.dtype) -> Any:
    if matrix.format in ("lil", "dok"):
        return matrix.astype(dtype)
    other = copy.copy(matrix)
    other.data = matrix.data.astype(dtype)
    return other


def sparse_source(matrix: Any) -> MemorySource:
    require_matrix(matrix.shape)
    require_numbers(matrix.dtype)
    stored, by_column = matrix.dtype, matrix.format == "csc"
    if stored.char == "e" or not stored.isnative:  # SciPy holds these, but cannot compute on them.
        matrix = _retyped(
            matrix, np.dtype("f4") if stored.char == "e" else stored.newbyteorder("=")
        )
    csr = matrix.T if by_column else matrix.tocsr()
    broken, repeated = _inspect(csr)
    if broken:
        raise InputError("the sparse matrix has indices outside its shape; build it again")
    if repeated:
        csr = csr.copy()
        csr.sum_duplicates()
    origin = np.empty(0, np.float16) if stored.char == "e" else None
    source = MemorySource(SparseRows.of(csr.T.tocsr() if by_column else csr), origin)
    source.known_transpose = SparseRows.of(csr) if by_column else None
    return source


def _device_block(array: devices.DeviceArray) -> Block:
    """Host memory takes the tuned path. Without float64 on the device, the rows are copied once."""
    cells = devices.detached(array)
    stays = not devices.in_host_memory(cells) and devices.has_doubles(cells)
    return cells if stays else devices.to_host(cells)


class TracedSource(MemorySource):
    """An array that carries gradients. It leaves their graph only if its cells are asked for."""

    def __init__(self, array: devices.DeviceArray) -> None:
        self.traced = self._origin = array
        self.dtype, self.transposable = devices.host_dtype(array), True
        self._rows, self.width = array.shape

    @cached_property
    def block(self) -> Block:  # type: ignore[override]
        assert self.traced is not None
        return _device_block(self.traced)


def device_source(array: devices.DeviceArray) -> MemorySource:
    """An array of PyTorch, JAX, CuPy or another library that follows the Array API."""
    require_matrix(tuple(array.shape))
    if devices.is_traced(array):
        return TracedSource(array)
    return MemorySource(_device_block(array), array)


def stacked(data: Any) -> Any:
    """A list of tensors of one kind as one tensor, on their device. Anything else as it is."""
    if isinstance(data, list | tuple) and data and all(map(devices.is_foreign, data)):
        kinds = {(type(row), row.shape, row.dtype, getattr(row, "device", None)) for row in data}
        if len(kinds) == 1:
            return devices.namespace(data[0]).stack(data)
    return data


def array_source(data: Any) -> MemorySource:
    """A dense array of any library, or a list of rows."""
    if isinstance(data, np.ndarray):
        return MemorySource(dense_block(data), data if data.dtype.isbuiltin == 2 else None)
    data = stacked(data)
    return device_source(data) if devices.is_foreign(data) else MemorySource(dense_block(data))
