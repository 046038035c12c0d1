"""Real dense cells as the kernels read them."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces
from eigenlens.core.blocks.kinds import Block, PackedRows
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.blocks.subtraction import exceeds_float64
from eigenlens.core.kernels.rows import FACTOR, SHIFT
from eigenlens.core.kernels.vector import FEATURES

# The tiles are sized for x86 vector registers. Elsewhere BLAS knows the processor better.
BEATS_BLAS = {"avx2", "fma"} <= FEATURES

_DOUBLE = np.dtype(np.float64)
_READ_IN_PLACE = frozenset(map(np.dtype, ["f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "i8"]))
READING = 4  # The multiply-adds that reading a cell costs as much as.
_NO_TABLE = np.empty((2, 0))


def reads_in_place(block: Block) -> bool:
    """Whether the kernels take the block whole, and so share all its work among the cores."""
    return (
        isinstance(block, np.ndarray)
        and block.dtype in _READ_IN_PLACE
        and block.itemsize in block.strides
        and block.flags.aligned
    )


def readable(
    block: Block, adjustment: Adjustment
) -> Iterator[tuple[slice, np.ndarray, Adjustment]]:
    """The block as arrays that the kernels can read, with what is left to adjust in each."""
    if isinstance(block, np.ndarray):
        block = block.view(np.uint8) if block.dtype.kind == "b" else block
        if reads_in_place(block) and not exceeds_float64(block):
            yield slice(0, len(block)), block, adjustment
            return
    for span, piece, own in pieces(block, adjustment, piece_rows(block, 512)):
        cells = None
        if piece.dtype in _READ_IN_PLACE:
            if isinstance(piece, PackedRows):
                cells = cast("np.ndarray | None", piece.copy())  # Sparse rows never come here.
            elif not exceeds_float64(piece):
                cells = np.array(piece)
        if cells is None:
            cells = np.array(adjusted(piece, Adjustment(own.shift, None, own.row_shift), _DOUBLE))
            own = own._replace(shift=None, row_shift=None)
        yield span, cells, own


def by_runs(cells: np.ndarray) -> tuple[np.ndarray, bool]:
    """The cells with contiguous rows, and whether that is their transpose."""
    turned = cells.strides[1] != cells.itemsize or (cells.shape[1] == 1 and cells.flags.contiguous)
    return cells.T if turned else cells, turned


def table(shift: np.ndarray | None, factor: np.ndarray | None, count: int, room: int) -> np.ndarray:
    table = np.empty((2, room))
    table[SHIFT, :count] = 0 if shift is None else shift
    table[FACTOR, :count] = 1 if factor is None else factor
    table[:, count:] = 0
    return table


def optional_table(shift: np.ndarray | None, factor: np.ndarray | None, count: int) -> np.ndarray:
    return _NO_TABLE if shift is None and factor is None else table(shift, factor, count, count)
