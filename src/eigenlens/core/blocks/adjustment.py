"""Shifting and scaling a block's cells without losing digits."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from eigenlens.core.blocks.kinds import Block, PackedRows, SparseRows, take_rows
from eigenlens.core.blocks.subtraction import difference, exceeds_float64  # noqa: F401
from eigenlens.core.machine.devices import beside

_WORKING_DTYPES = ((np.dtype("f8"), np.dtype("f4")), (np.dtype("c16"), np.dtype("c8")))


class Adjustment(NamedTuple):
    """Cell x[i, j] stands for (x - shift[j] - row_shift[i]) · factor[j] · row_factor[i].

    None leaves a step out. `first_row` is the block's place in the whole matrix.
    """

    shift: np.ndarray | None = None
    factor: np.ndarray | None = None
    row_shift: np.ndarray | None = None
    row_factor: np.ndarray | None = None
    first_row: int = 0

    def for_rows(self, start: int, stop: int) -> Adjustment:
        return Adjustment(
            self.shift,
            self.factor,
            None if self.row_shift is None else self.row_shift[start:stop],
            None if self.row_factor is None else self.row_factor[start:stop],
            self.first_row + start,
        )


def pieces[Kind: Block](
    block: Kind, adjustment: Adjustment, rows: int
) -> Iterator[tuple[slice, Kind, Adjustment]]:
    """Cut a block into pieces of at most `rows` rows."""
    total = block.shape[0]
    if total <= rows:
        yield slice(0, total), block, adjustment
        return
    for start in range(0, total, rows):
        span = slice(start, min(start + rows, total))
        yield span, take_rows(block, span), adjustment.for_rows(start, span.stop)


def working_dtype(dtype: np.dtype, single: bool = False) -> np.dtype:
    return _WORKING_DTYPES[dtype.kind == "c"][single]


def adjusted(block: Block, adjustment: Adjustment, dtype: np.dtype) -> Any:
    """The cells that a block stands for, as a dense array. Never write to it: it may be input."""
    shift, factor, row_shift, row_factor, _ = adjustment
    if row_shift is not None:  # Only a transposed matrix has one, and then no other shift.
        shift = row_shift[:, None]
    if isinstance(block, PackedRows):
        values = block.minus(shift, dtype)
    else:
        values = difference(block, shift, dtype)
    if factor is None and row_factor is None:
        return values
    for scale in (factor, None if row_factor is None else row_factor[:, None]):
        if scale is not None:
            values = values * beside(scale.astype(np.finfo(dtype).dtype, copy=False), values)
    return values


def shift_sparse(block: SparseRows, shift: np.ndarray | None) -> SparseRows:
    """Subtract `shift` from its non-zero columns, which that fills."""
    if shift is None or not shift.any():
        return block
    from scipy import sparse

    dtype = working_dtype(np.result_type(block.dtype, shift.dtype))
    matrix, (shifted,) = block.to_scipy(), shift.nonzero()
    filled = sparse.coo_array(difference(matrix[:, shifted].toarray(), shift[shifted], dtype))
    filled = sparse.csr_array((filled.data, (filled.row, shifted[filled.col])), matrix.shape)
    others = np.where(shift[matrix.indices] == 0, matrix.data, 0).astype(dtype)
    return SparseRows.of(
        sparse.csr_array((others, matrix.indices, matrix.indptr), matrix.shape) + filled
    )
