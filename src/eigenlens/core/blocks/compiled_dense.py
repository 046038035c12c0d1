"""Block arithmetic on real dense cells: lay out the work arrays and call the kernels."""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces
from eigenlens.core.blocks.kinds import Block, Columns
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.blocks.results import Cross, Sums
from eigenlens.core.blocks.subtraction import exceeds_float64
from eigenlens.core.kernels.gram import float_gram, integer_gram
from eigenlens.core.kernels.products import products as fused_products
from eigenlens.core.kernels.rows import FACTOR, SHIFT, SUMS
from eigenlens.core.kernels.tile import TILE_REGISTERS, TILE_ROWS
from eigenlens.core.kernels.vector import FEATURES, REGISTER_BYTES
from eigenlens.core.machine.memory import aligned_zeros

# The tile is sized for x86 vector registers. Elsewhere BLAS knows the processor better.
BEATS_BLAS = {"avx2", "fma"} <= FEATURES

_DOUBLE = np.dtype(np.float64)
_READ_IN_PLACE = frozenset(map(np.dtype, ["f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "i8"]))
_LEAST_INTEGER_WIDTH = 48  # Under this, rounding to integers takes longer than it saves.


def _is_readable(block: Block) -> bool:
    return (
        isinstance(block, np.ndarray)
        and block.dtype in _READ_IN_PLACE
        and block.itemsize in block.strides
        and block.flags.aligned
        and not exceeds_float64(block)
    )


def _readable(
    block: Block, adjustment: Adjustment
) -> Iterator[tuple[slice, np.ndarray, Adjustment]]:
    """The block as arrays that the kernels can read, with what is left to adjust in each."""
    if isinstance(block, np.ndarray) and block.dtype.kind == "b":
        block = block.view(np.uint8)
    if _is_readable(block):
        yield slice(0, len(block)), block, adjustment
        return
    for span, piece, own in pieces(block, adjustment, piece_rows(block, 512)):
        arrays = piece.arrays if isinstance(piece, Columns) else [piece]
        if piece.dtype not in _READ_IN_PLACE or any(map(exceeds_float64, arrays)):
            values = adjusted(piece, Adjustment(own.shift, None, own.row_shift), _DOUBLE)
            yield span, np.array(values), own._replace(shift=None, row_shift=None)
        else:
            yield (
                span,
                np.array(arrays, piece.dtype).T if arrays[0] is not piece else np.array(piece),
                own,
            )


def _by_runs(cells: np.ndarray) -> tuple[np.ndarray, bool]:
    """The cells with contiguous rows, and whether that is their transpose."""
    turned = cells.strides[1] != cells.itemsize
    return cells.T if turned else cells, turned


def _padded(count: int, dtype: np.dtype | type) -> int:
    lanes = REGISTER_BYTES // np.dtype(dtype).itemsize
    return -(-count // lanes) * lanes


def _column_table(adjustment: Adjustment, width: int, padded: int) -> np.ndarray:
    columns = aligned_zeros((4, padded))
    columns[SHIFT, :width] = 0 if adjustment.shift is None else adjustment.shift
    columns[FACTOR, :width] = 1 if adjustment.factor is None else adjustment.factor
    return columns


def _row_table(adjustment: Adjustment, count: int) -> np.ndarray:
    if adjustment.row_shift is None and adjustment.row_factor is None:
        return np.empty((2, 0))
    rows = np.empty((2, count))
    rows[SHIFT] = 0 if adjustment.row_shift is None else adjustment.row_shift
    rows[FACTOR] = 1 if adjustment.row_factor is None else adjustment.row_factor
    return rows


def _tile(dtype: np.dtype | type) -> np.ndarray:
    return aligned_zeros((TILE_ROWS * TILE_REGISTERS * _padded(1, dtype),), dtype)


def _panels(width: int, depth: int, dtype: np.dtype | type) -> np.ndarray:
    lanes = _padded(1, dtype)
    # The spare row keeps panels out of each other's cache sets.
    return aligned_zeros((width // lanes, (depth + 1) * lanes), dtype)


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
    packed = (
        _panels(_padded(1, np.float32), depth, np.float32)
        if integers
        else _panels(len(gram), depth, _DOUBLE)
    )
    pairs = _panels(padded * integers, depth // 2, np.int32)
    scratch = aligned_zeros((depth + TILE_ROWS, _padded(1, np.float32)))
    steps, grid, totals = np.ones(len(gram)), np.zeros(len(gram)), np.zeros((2, padded))
    for _, cells, own in _readable(block, adjustment):
        columns = _column_table(own, width, padded)
        common = (*_by_runs(cells), columns, _row_table(own, len(cells)), depth, scratch, packed)
        if integers:
            # No two cells share their dither, wherever the matrix was cut into blocks.
            counters = (np.arange(_padded(1, np.int32)) + own.first_row * padded).astype(np.int32)
            integer_gram(*common, pairs, counters, exact, steps, grid, _tile(np.int32), gram)
        else:
            float_gram(*common, steps, _tile(_DOUBLE), gram)
        totals += columns[SUMS:]
    return Sums(
        totals[0, :width],
        totals[1, :width],
        None if cross is Cross.NONE else gram[:width, :width],
        grid[:width] if integers and not exact else None,
    )


def _grouped(vectors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The vectors in contiguous groups of one tile's width, with the offsets as a last row."""
    (width, count), dtype = vectors.shape, vectors.dtype
    registers = _padded(count, dtype) // _padded(1, dtype)
    groups = -(-registers // TILE_REGISTERS)
    group_width = -(-registers // groups) * _padded(1, dtype)
    grouped = aligned_zeros((groups, width + 1, group_width), dtype)
    for group, start in zip(grouped, range(0, count, group_width), strict=True):
        span, used = slice(start, start + group_width), min(group_width, count - start)
        group[:width, :used], group[width, :used] = vectors[:, span], offsets[span]
    return grouped


def products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: np.ndarray | None,
    back: bool,
) -> np.ndarray | None:
    dtype, (width, count) = vectors.dtype, vectors.shape
    padded, wide, lanes = _padded(width, dtype), _padded(count, dtype), _padded(1, dtype)
    right, tile = _grouped(vectors, offsets), _tile(dtype)
    total = aligned_zeros(((padded + 1) * back, wide))
    for span, cells, own in _readable(block, adjustment):
        runs, turned = _by_runs(cells)
        plain = own.shift is None and own.row_shift is None and cells.dtype == dtype
        # Runs that lie a multiple of 1 KiB apart would evict each other from the cache.
        in_place = plain and runs.strides[0] > 0 and runs.strides[0] % 1024 != 0
        in_place &= width >= TILE_ROWS or not back
        depth = _block_rows(width * dtype.itemsize, turned and not in_place)
        copied = TILE_ROWS if in_place else depth
        shape = (padded, _padded(copied, dtype) + lanes) if turned else (copied, padded + lanes)
        fused_products(
            runs,
            turned,
            np.empty((2, 0)) if own.shift is None else _column_table(own, width, padded),
            _row_table(own, len(cells)),
            depth,
            in_place,
            aligned_zeros(shape, dtype),
            right,
            tile,
            aligned_zeros((depth, wide), dtype),
            np.empty((0, 0), dtype) if scores is None else scores[span],
            total,
        )
    if not back:
        return None
    total[width] = total[padded]
    return total[: width + 1, :count]


def _block_rows(row_bytes: int, gathered: bool) -> int:
    """As many as fit the second-level cache, but enough to pay for adding to the results."""
    return min(max((1 << 20 if gathered else 1 << 18) // row_bytes // 16 * 16, 48), 256)
