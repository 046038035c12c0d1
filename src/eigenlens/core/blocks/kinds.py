"""The kinds of block that are not plain arrays, and moving arrays between host and device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Block: TypeAlias = Any


@dataclass(frozen=True)
class Columns:
    """A table's columns, each with its own dtype, used in place."""

    arrays: Sequence[np.ndarray]
    dtype: np.dtype

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arrays[0]), len(self.arrays)

    def __getitem__(self, rows: slice) -> "Columns":
        return Columns([array[rows] for array in self.arrays], self.dtype)


@dataclass(frozen=True)
class SparseRows:
    """Rows of a CSR matrix without duplicates. Unlike SciPy's, a range of its rows is a view."""

    data: np.ndarray
    indices: np.ndarray
    pointers: np.ndarray
    width: int

    @classmethod
    def of(cls, csr: Any) -> "SparseRows":
        arrays = (np.ascontiguousarray(array) for array in (csr.data, csr.indices, csr.indptr))
        data, indices, pointers = arrays
        return cls(data, indices, pointers, csr.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.pointers) - 1, self.width

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    @property
    def stored(self) -> int:
        return int(self.pointers[-1] - self.pointers[0])

    def __getitem__(self, rows: slice) -> "SparseRows":
        start, stop, step = rows.indices(self.shape[0])
        if step != 1:
            return SparseRows.of(self.to_scipy()[rows])
        return SparseRows(self.data, self.indices, self.pointers[start : stop + 1], self.width)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        start, stop = self.pointers[0], self.pointers[-1]
        # The constructor would copy views of a much larger array.
        csr = csr_array(self.shape, dtype=self.dtype)
        csr.data, csr.indices = self.data[start:stop], self.indices[start:stop]
        csr.indptr = self.pointers - start
        return csr


_HOST_KINDS = (np.ndarray, Columns, SparseRows)


def on_device(block: Block) -> bool:
    return not isinstance(block, _HOST_KINDS)


def take_rows(block: Block, rows: slice) -> Block:
    if on_device(block):  # The Array API wants every axis indexed, within its bounds.
        return block[slice(*rows.indices(block.shape[0])), :]
    return block[rows]


def stored_cells(block: Block) -> int:
    return block.stored if isinstance(block, SparseRows) else block.shape[0] * block.shape[1]


def namespace(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(array)


def host_dtype(block: Block) -> np.dtype:
    """The NumPy dtype of a block's cells. Types that NumPy lacks, such as bfloat16, are float32."""
    if isinstance(block, _HOST_KINDS):
        return block.dtype
    name = str(block.dtype).rpartition(".")[2]
    return np.dtype(name if name in np.sctypeDict else np.float32)


def to_host(array: Any) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array
    if hasattr(array, "toarray"):
        return array.toarray()
    return (
        np.from_dlpack(array, device="cpu") if hasattr(array, "__dlpack__") else np.asarray(array)
    )


def has_doubles(block: Block) -> bool:
    """Whether the block's device can compute in float64, which Apple's GPUs cannot."""
    if not on_device(block):
        return True
    return "float64" in namespace(block).__array_namespace_info__().dtypes(device=block.device)


def computable(block: Block) -> Block:
    """The block where float64 arithmetic can reach it."""
    return block if isinstance(block, _HOST_KINDS) or has_doubles(block) else to_host(block)


def beside(values: np.ndarray, block: Block) -> Any:
    """`values` in the library and on the device of `block`, as precise as that device allows."""
    if isinstance(block, np.ndarray) or not hasattr(block, "__dlpack__"):
        return values
    if values.dtype.kind in "fc" and not has_doubles(block):
        values = values.astype(np.complex64 if values.dtype.kind == "c" else np.float32)
    return namespace(block).asarray(
        np.require(values, requirements=["C", "W"]), device=block.device
    )


def empty_beside(shape: tuple[int, int], dtype: np.dtype, block: Block) -> Any:
    """Room for results where the arithmetic on `block` takes place."""
    if not (on_device(block) and has_doubles(block)):
        return np.empty(shape, dtype)
    xp = namespace(block)
    return xp.empty(shape, dtype=getattr(xp, dtype.name), device=block.device)
