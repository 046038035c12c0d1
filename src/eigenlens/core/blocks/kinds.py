"""The kinds of block. A new one subclasses `PackedRows`, and needs no change anywhere else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from eigenlens.core.blocks.subtraction import difference, exceeds_float64
from eigenlens.core.machine.devices import DeviceArray, beside, namespace

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def storage_epsilon(dtype: np.dtype) -> float:
    """The relative rounding of a stored cell."""
    return float(np.finfo(dtype).eps) if dtype.kind in "fc" else 0.0


class PackedRows:
    """Rows on the host that are not one dense array.

    A subclass gives `shape`, `dtype`, slices of rows and `toarray`. The rest have defaults, which
    it overrides where its layout allows better. It is no ABC, whose `isinstance` is slow.
    """

    sparse: ClassVar[bool] = False
    transposable: ClassVar[bool] = False
    result_order: ClassVar[Literal["C", "F"]] = "C"
    cell_cost: ClassVar[int] = 1  # Of a stored cell, in dense ones.

    if TYPE_CHECKING:

        @property
        def shape(self) -> tuple[int, int]: ...
        @property
        def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: slice) -> Self:
        raise NotImplementedError

    def toarray(self) -> np.ndarray:
        raise NotImplementedError

    @property
    def stored(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def epsilon(self) -> float | np.ndarray:
        """The storage rounding of all columns, or of each."""
        return storage_epsilon(self.dtype)

    @property
    def least_piece_rows(self) -> int:
        """Fewer rows than this are not worth unpacking."""
        return 1

    def edges(self, count: int) -> np.ndarray:
        """Where to cut the rows into `count` parts of equal work."""
        return np.arange(count + 1) * self.shape[0] // count

    def minus(self, shift: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
        """The dense cells less `shift`, rounded once."""
        return difference(self.toarray(), shift, dtype)

    def gather(self, rows: np.ndarray) -> np.ndarray | PackedRows:
        """The rows with these numbers, with every digit that they have here."""
        return self.toarray()[rows]

    def select(self, columns: Sequence[int]) -> np.ndarray | PackedRows:
        return self.toarray()[:, columns]

    def copy(self) -> np.ndarray | PackedRows | None:
        """The cells in memory of their own, fit to be stacked; None if that would round them."""
        return np.array(self.toarray())

    def transposed(self) -> PackedRows:
        """Only for a kind that is `transposable`."""
        raise NotImplementedError


@dataclass(frozen=True)
class Columns(PackedRows):
    """A table's columns, each with its own dtype, used in place."""

    arrays: Sequence[np.ndarray]
    dtype: np.dtype

    result_order = "F"  # A table can then take the columns over as they are.

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arrays[0]), len(self.arrays)

    def __getitem__(self, rows: slice | np.ndarray) -> Columns:
        return Columns([array[rows] for array in self.arrays], self.dtype)

    def toarray(self) -> np.ndarray:
        return np.array(self.arrays, self.dtype).T

    @property
    def epsilon(self) -> np.ndarray:
        return np.array([storage_epsilon(array.dtype) for array in self.arrays])

    @property
    def least_piece_rows(self) -> int:
        # Short runs of a column cost more in calls than in copying.
        return min(max((1 << 20) // len(self.arrays), 1024), 16384)

    def minus(self, shift: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
        values = np.empty(self.shape, dtype, order="F")
        for index, column in enumerate(self.arrays):
            own = None if shift is None else shift[index]
            if own is not None and column.dtype == dtype:
                np.subtract(column, own, out=values[:, index], dtype=dtype)
            else:
                values[:, index] = difference(column, own, dtype)
        return values

    def gather(self, rows: np.ndarray) -> Columns:
        return self[rows]

    def select(self, columns: Sequence[int]) -> Columns:
        return Columns([self.arrays[index] for index in columns], self.dtype)

    def copy(self) -> np.ndarray | None:
        return None if any(map(exceeds_float64, self.arrays)) else self.toarray()


@dataclass(frozen=True)
class SparseRows(PackedRows):
    """Rows of a CSR matrix without duplicates. Unlike SciPy's, a range of its rows is a view."""

    data: np.ndarray
    indices: np.ndarray
    pointers: np.ndarray
    width: int

    sparse = transposable = True
    cell_cost = 4

    @classmethod
    def of(cls, csr: csr_array) -> SparseRows:
        data, indices, pointers = map(np.ascontiguousarray, (csr.data, csr.indices, csr.indptr))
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

    def __getitem__(self, rows: slice) -> SparseRows:
        start, stop, step = rows.indices(self.shape[0])
        if step != 1:
            return SparseRows.of(self.to_scipy()[rows])
        return SparseRows(self.data, self.indices, self.pointers[start : stop + 1], self.width)

    def to_scipy(self) -> csr_array:
        from scipy.sparse import csr_array

        start, stop = self.pointers[0], self.pointers[-1]
        # The constructor would copy views of a much larger array.
        csr = csr_array(self.shape, dtype=self.dtype)
        csr.data, csr.indices = self.data[start:stop], self.indices[start:stop]
        csr.indptr = self.pointers - start
        return csr

    def toarray(self) -> np.ndarray:
        return self.to_scipy().toarray()

    def edges(self, count: int) -> np.ndarray:
        work = self.pointers + np.arange(len(self.pointers))  # Stored cells and rows alike.
        return np.searchsorted(work, np.linspace(work[0], work[-1], count + 1))

    def gather(self, rows: np.ndarray) -> SparseRows:
        return SparseRows.of(self.to_scipy()[rows])

    def select(self, columns: Sequence[int]) -> SparseRows:
        return SparseRows.of(self.to_scipy()[:, columns])

    def copy(self) -> SparseRows:
        return SparseRows.of(self.to_scipy().copy())

    def transposed(self) -> SparseRows:
        return SparseRows.of(self.to_scipy().T.tocsr())


# A block is on a device only where that has float64: sources copy any other to the host once.
type Block = np.ndarray | PackedRows | DeviceArray

_HOST_KINDS = (np.ndarray, PackedRows)


def on_device(block: Block) -> bool:
    return not isinstance(block, _HOST_KINDS)


def take_rows(block: Block, rows: slice) -> Any:
    """A range of rows, as a block of the same kind."""
    if isinstance(block, _HOST_KINDS):
        return block[rows]
    # The Array API wants every axis indexed, within its bounds.
    return block[slice(*rows.indices(block.shape[0])), :]


def gather_rows(block: Block, rows: np.ndarray) -> Block:
    """A copy of the rows with these numbers."""
    if isinstance(block, PackedRows):
        return block.gather(rows)
    return namespace(block).take(block, beside(rows, block), axis=0)
