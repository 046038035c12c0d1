"""Block arithmetic on real dense cells: lay out the work arrays and call the kernels."""

from collections.abc import Iterator

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, adjusted, pieces
from eigenlens.core.blocks.kinds import Block, PackedRows
from eigenlens.core.blocks.portable import piece_rows
from eigenlens.core.blocks.results import Cross, Sums, add
from eigenlens.core.blocks.subtraction import exceeds_float64
from eigenlens.core.kernels import gram as gram_kernels
from eigenlens.core.kernels.products import by_columns, by_rows
from eigenlens.core.kernels.rows import FACTOR, SHIFT
from eigenlens.core.kernels.team import task_count
from eigenlens.core.kernels.tile import DOT_COLUMNS, DOT_ROWS, TILE_REGISTERS, TILE_ROWS
from eigenlens.core.kernels.vector import FEATURES
from eigenlens.core.kernels.workspace import (
    aligned_empty,
    aligned_zeros,
    padded,
    rounded_up,
    row_length,
    summed,
    tiles,
)

# The tiles are sized for x86 vector registers. Elsewhere BLAS knows the processor better.
BEATS_BLAS = {"avx2", "fma"} <= FEATURES

_DOUBLE = np.dtype(np.float64)
_READ_IN_PLACE = frozenset(map(np.dtype, ["f4", "f8", "u1", "i1", "u2", "i2", "u4", "i4", "i8"]))
_LEAST_NARROWED_WIDTH = 48  # Under this, narrowing the cells takes longer than it saves.
_CACHED_BYTES = 192 << 10  # Of a block, which leaves room in the second-level cache for the rest.
_READING = 4  # The multiply-adds that reading a cell costs as much as.
_NO_TABLE = np.empty((2, 0))


def reads_in_place(block: Block) -> bool:
    """Whether the kernels take the block whole, and so share all its work among the cores."""
    return (
        isinstance(block, np.ndarray)
        and block.dtype in _READ_IN_PLACE
        and block.itemsize in block.strides
        and block.flags.aligned
    )


def _readable(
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
            packed = isinstance(piece, PackedRows)
            cells = piece.copy() if packed else None if exceeds_float64(piece) else np.array(piece)
        if cells is None:
            cells = np.array(adjusted(piece, Adjustment(own.shift, None, own.row_shift), _DOUBLE))
            own = own._replace(shift=None, row_shift=None)
        yield span, cells, own


def by_runs(cells: np.ndarray) -> tuple[np.ndarray, bool]:
    """The cells with contiguous rows, and whether that is their transpose."""
    turned = cells.strides[1] != cells.itemsize or (cells.shape[1] == 1 and cells.flags.contiguous)
    return cells.T if turned else cells, turned


def _table(
    shift: np.ndarray | None, factor: np.ndarray | None, count: int, room: int
) -> np.ndarray:
    table = np.empty((2, room))
    table[SHIFT, :count] = 0 if shift is None else shift
    table[FACTOR, :count] = 1 if factor is None else factor
    table[:, count:] = 0
    return table


def _optional_table(shift: np.ndarray | None, factor: np.ndarray | None, count: int) -> np.ndarray:
    return _NO_TABLE if shift is None and factor is None else _table(shift, factor, count, count)


def _panels(tasks: int, width: int, depth: int, dtype: type) -> np.ndarray:
    lanes = padded(1, np.dtype(dtype).itemsize)
    # The spare row keeps panels out of each other's cache sets.
    return aligned_empty((tasks, width // lanes, (depth + 1) * lanes), dtype)


def _stays_in_bytes(block: Block, adjustment: Adjustment) -> bool:
    """Whether adjusted cells are whole numbers under 256, whose 16-bit products are exact."""
    shifts = (adjustment.shift, adjustment.row_shift)
    return (
        block.dtype.itemsize == 1
        and adjustment.factor is None
        and adjustment.row_factor is None
        and all(shift is None or np.array_equal(shift, np.rint(shift)) for shift in shifts)
    )


def _groups(tasks: int, rows: int, side: int) -> int:
    """A matrix of its own costs a group about as much as a second reading of 8·side rows."""
    most = max(min(rows // (4 * side + 1), (1 << 25) // (side * side + 1)), 1)
    return max(count for count in range(1, min(tasks, most) + 1) if tasks % count == 0)


def _single_rounding(gram: np.ndarray, squares: np.ndarray, rows: int) -> float:
    """Measured on the diagonal, whose sums grow fastest and are also known in float64."""
    errors = (gram.diagonal() - squares) / np.maximum(squares, 1e-300)
    worst, count = float(np.abs(errors).max()), len(errors)
    # The worst of 48 or more errors is over two deviations, and entries off the diagonal err less.
    # Errors that lean one way can add up in step, over all the columns.
    bias = max(abs(float(errors.sum())) - 2 * worst * count**0.5, 0)
    return 2 * worst + bias + 2.0**-24 * min(1, 32 / rows**0.5)


def sums(block: Block, adjustment: Adjustment, cross: Cross, total_rows: int) -> Sums:
    height, width = block.shape
    wanted, may_narrow = cross is not Cross.NONE, width >= _LEAST_NARROWED_WIDTH
    exact = wanted and may_narrow and _stays_in_bytes(block, adjustment)
    integers = exact or (may_narrow and cross is Cross.ROUNDED)
    single = may_narrow and cross is Cross.SINGLE and not exact
    kind = np.float32 if integers or single else np.float64
    wide = padded(width, np.dtype(kind).itemsize)
    side, tasks = wide * wanted, task_count(height * width * (_READING + wanted * width / 2))
    # A longer block needs a coarser grid, which only many rows average out.
    depth = (512 if exact else min(max(total_rows // 256 * 2, 64), 512)) if integers else 256
    if single and total_rows < 16_000:  # Fewer blocks average out less of their rounding.
        depth = 128
    members = tasks // _groups(tasks, height, side) if wanted else 1
    grams, totals = aligned_zeros((tasks // members, side, side)), aligned_zeros((tasks, 2, wide))
    scratch = aligned_empty((tasks, depth + TILE_ROWS, padded(1, 4)))
    packed = _panels(tasks, padded(1, 4) if integers else side, depth, kind)
    if integers:
        pairs, grids = _panels(tasks, wide, depth // 2, np.int32), aligned_zeros((tasks, 2, wide))
        grids[:, 0] = 1
    for _, cells, own in _readable(block, adjustment):
        columns = _table(own.shift, own.factor, width, wide)
        rows = _optional_table(own.row_shift, own.row_factor, len(cells))
        common = (*by_runs(cells), columns, rows, depth, members, scratch, totals, packed)
        if integers:
            # No two cells share their dither, wherever the matrix was cut into blocks.
            counters = (np.arange(padded(1, 4)) + own.first_row * wide).astype(np.int32)
            work = (pairs, counters, exact, grids, tiles(tasks, np.int32), grams)
            gram_kernels.integer_gram(*common, *work, tasks=tasks)
        else:
            gram_kernels.float_gram(*common, grams, tasks=tasks)
    added, squares = summed(totals[::members])[:, :width]
    gram = summed(grams)[:width, :width]
    return Sums(
        added,
        squares,
        gram if wanted else None,
        grids[:, 1, :width].max(axis=0) if integers and not exact else None,
        product_rounding=_single_rounding(gram, squares, height) if single else 0,
    )


def completed(
    lower: np.ndarray, left: np.ndarray, right: np.ndarray, factor: np.ndarray
) -> np.ndarray:
    size = len(lower)
    out = aligned_empty((size, row_length(padded(size))))
    out[:, size // padded(1) * padded(1) :] = 0
    arguments = (lower, *map(np.ascontiguousarray, (left, right, factor[None])), out)
    gram_kernels.complete(*arguments, tasks=task_count(size * size * _READING))
    return out[:, :size]


def _steps(turned: bool, width: int, count: int, size: int, in_place: bool) -> tuple[int, int]:
    """The runs and cells of a block: it should stay in the cache, and pay for adding its sums."""
    few = count <= 2 * DOT_COLUMNS
    if turned and few:  # A few long runs stream best.
        return 2 * max(count, DOT_ROWS), 2 * TILE_REGISTERS * 1024 // size
    if turned:
        runs, tile = -(-width // -(-width // 200)), TILE_REGISTERS * padded(1, size)
        return runs, max(min(_CACHED_BYTES // ((runs + count) * size), 1024) // tile, 4) * tile
    cells = width if in_place else min(padded(width, size), 16384 // size)
    unit = 12 if few else 96
    return min(max(_CACHED_BYTES // 2 // (cells * size) // unit, 1) * unit, 192), cells


def _laid_out(vectors: np.ndarray) -> np.ndarray:
    """With rows that the tiles can overhang."""
    rows, length = vectors.shape
    out = aligned_zeros(
        (rounded_up(rows, TILE_ROWS), row_length(length, vectors.itemsize)), vectors.dtype
    )
    out[:rows, :length] = vectors
    return out


def products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: np.ndarray | None,
    back: bool,
) -> np.ndarray | None:
    dtype, size, (width, count) = vectors.dtype, vectors.itemsize, vectors.shape
    wide, offsets = padded(max(count, TILE_ROWS), size), np.array(offsets, float, ndmin=2)
    tasks = task_count(block.shape[0] * width * (_READING + count * (1 + back)))
    tile, total, rights = tiles(tasks, dtype), None, {}
    for span, cells, own in _readable(block, adjustment):
        runs, turned = by_runs(cells)
        # Inner products waste their lanes on short rows, and outer ones on few vectors.
        outer = not turned and (
            width <= padded(1, size) * 2 + 8 or count > max(2 * DOT_COLUMNS, padded(1, size))
        )
        if outer not in rights:
            rights[outer] = _laid_out(vectors if outer else vectors.T)
        in_place = own.shift is None and own.row_shift is None and cells.dtype == dtype
        # Many vectors read a strip of the columns again and again, which is quicker from a copy.
        in_place &= not (turned and count > 4 * DOT_COLUMNS)
        steps = _steps(turned, width, count, size, in_place)
        apart = row_length(steps[1], size)
        shape = (width + 1, wide) if turned else (count, row_length(width + 1, size))
        backs, sums = (
            aligned_zeros((tasks, shape[0] * back, shape[1])),
            np.zeros((tasks, wide + 16)),
        )
        target = (
            _NO_TABLE[:0].astype(dtype)
            if scores is None
            else scores[span].T
            if turned
            else scores[span]
        )
        contiguous = target.strides[1] == target.itemsize or target.shape[1] <= 1
        kept = target if contiguous else np.empty(target.shape, target.dtype)
        (by_columns if turned else by_rows)(
            runs,
            _optional_table(own.shift, None, width),
            _optional_table(own.row_shift, own.row_factor, len(cells)),
            steps,
            *([in_place] if turned else [in_place, outer]),
            aligned_empty((tasks, steps[0] + TILE_ROWS, apart), dtype),
            rights[outer],
            offsets,
            tile,
            aligned_empty((tasks, count, apart) if turned else (tasks, steps[0], wide), dtype),
            kept,
            backs,
            sums,
            tasks=tasks,
        )
        if not contiguous:
            target[...] = kept
        if back:
            part = summed(backs)[:, :count] if turned else summed(backs)[:, : width + 1].T
            part[width] = summed(sums)[:count]
            total = add(total, part)
    return total
