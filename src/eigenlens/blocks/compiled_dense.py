"""Block arithmetic on real dense cells: lay out the work arrays and call the kernels."""

from collections.abc import Iterator

import numpy as np

from eigenlens.blocks.adjustment import Adjustment, adjusted, exceeds_float64, pieces
from eigenlens.blocks.kinds import Block, Columns
from eigenlens.blocks.portable import piece_rows
from eigenlens.blocks.results import Cross, Products, Sums
from eigenlens.kernels import dense as kernels
from eigenlens.kernels.tile import TILE_REGISTERS, TILE_ROWS
from eigenlens.kernels.vector import FEATURES, REGISTER_BYTES
from eigenlens.machine.memory import aligned_zeros

# The tile is sized for x86 vector registers. Elsewhere BLAS knows the processor better.
BEATS_BLAS = {"avx2", "fma"} <= FEATURES

_DOUBLE = np.dtype(np.float64)
_READ_IN_PLACE = frozenset(map(np.dtype, ["f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "i8"]))
_LEAST_INTEGER_WIDTH = 48  # Under this, rounding to integers takes longer than it saves.


def _readable(
    block: Block, adjustment: Adjustment
) -> Iterator[tuple[slice, np.ndarray, Adjustment]]:
    """The block as arrays that the kernels can read, with what is left to adjust in each."""
    if isinstance(block, np.ndarray) and block.dtype.kind == "b":
        block = block.view(np.uint8)
    if (
        isinstance(block, np.ndarray)
        and block.dtype in _READ_IN_PLACE
        and not exceeds_float64(block)
    ):
        yield slice(0, len(block)), block, adjustment
        return
    for span, piece, own in pieces(block, adjustment, piece_rows(block, 1024)):
        if isinstance(piece, Columns) and not any(map(exceeds_float64, piece.arrays)):
            dtype = piece.dtype if piece.dtype in _READ_IN_PLACE else _DOUBLE
            yield span, np.array(piece.arrays, dtype).T, own
        else:
            values = adjusted(piece, Adjustment(own.shift, None, own.row_shift), _DOUBLE)
            yield span, values, own._replace(shift=None, row_shift=None)


def _padded(count: int, dtype: np.dtype | type) -> int:
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    return -(-count // lanes) * lanes


def _column_table(adjustment: Adjustment, width: int, padded: int) -> np.ndarray:
    columns = aligned_zeros((4, padded))
    columns[kernels.SHIFT, :width] = 0 if adjustment.shift is None else adjustment.shift
    columns[kernels.FACTOR, :width] = 1 if adjustment.factor is None else adjustment.factor
    return columns


def _row_table(adjustment: Adjustment, count: int) -> np.ndarray:
    if adjustment.row_shift is None and adjustment.row_factor is None:
        return np.empty((2, 0))
    rows = np.empty((2, count))
    rows[kernels.SHIFT] = 0 if adjustment.row_shift is None else adjustment.row_shift
    rows[kernels.FACTOR] = 1 if adjustment.row_factor is None else adjustment.row_factor
    return rows


def _tile(dtype: np.dtype | type) -> np.ndarray:
    return aligned_zeros((TILE_ROWS * TILE_REGISTERS * _padded(1, dtype),), dtype)


def _stays_in_bytes(block: Block, adjustment: Adjustment) -> bool:
    """Whether adjusted cells are whole numbers under 256, whose 16-bit products are exact."""
    shifts = (adjustment.shift, adjustment.row_shift)
    return (
        block.dtype.itemsize == 1
        and adjustment.factor is None
        and adjustment.row_factor is None
        and all(shift is None or np.array_equal(shift, np.rint(shift)) for shift in shifts)
    )


def sums(block: Block, adjustment: Adjustment, cross: Cross, total_rows: int) -> Sums:
    width = block.shape[1]
    exact = cross is not Cross.NONE and _stays_in_bytes(block, adjustment)
    integers = (exact or cross is Cross.ROUNDED) and width >= _LEAST_INTEGER_WIDTH
    padded = _padded(width, np.float32 if integers else np.float64)
    # A longer block needs a coarser grid, which only many rows average out.
    depth = (512 if exact else min(max(total_rows // 256 * 2, 64), 512)) if integers else 256
    gram = aligned_zeros((0, 0) if cross is Cross.NONE else (padded, padded))
    packed = aligned_zeros(
        ((depth + 1) * len(gram) or padded,), np.float32 if integers else _DOUBLE
    )
    steps, grid, totals = np.ones(padded), np.zeros(padded), np.zeros((2, padded))
    pairs = aligned_zeros(((depth // 2 + 1) * padded * integers,), np.int32)
    for _, cells, own in _readable(block, adjustment):
        columns = _column_table(own, width, padded)
        common = (cells, columns, _row_table(own, len(cells)), depth, packed)
        if cross is Cross.NONE:
            kernels.column_sums(*common)
        elif integers:
            # Each cell draws its own dither, wherever the matrix was cut into blocks.
            counters = (np.arange(_padded(1, np.int32)) + own.first_row * padded).astype(np.int32)
            kernels.integer_gram(
                *common, pairs, counters, exact, steps, grid, _tile(np.int32), gram
            )
        else:
            kernels.gram(*common, steps, _tile(_DOUBLE), gram)
        totals += columns[kernels.SUMS :]
    return Sums(
        totals[0, :width],
        totals[1, :width],
        None if cross is Cross.NONE else gram[:width, :width],
        grid[:width] if integers and not exact else None,
    )


def products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: np.ndarray | None,
    back: bool,
) -> Products:
    dtype, (width, count) = vectors.dtype, vectors.shape
    padded, wide = _padded(width, dtype), _padded(count, dtype)
    depth = 48
    right = aligned_zeros((width + 1, wide), dtype)
    right[:width, :count], right[width, :count] = vectors, offsets
    packed = aligned_zeros((depth * (padded + _padded(1, dtype)),), dtype)
    recent, total = aligned_zeros((depth, wide), dtype), aligned_zeros(((padded + 1) * back, wide))
    for span, cells, own in _readable(block, adjustment):
        kept = np.empty((0, 0), dtype) if scores is None else scores[span]
        tables = (_column_table(own, width, padded), _row_table(own, len(cells)))
        kernels.products(
            cells, *tables, depth, packed, right, right[width], _tile(dtype), recent, kept, total
        )
    if not back:
        return Products(scores)
    total[width] = total[padded]
    return Products(scores, total[: width + 1, :count])
