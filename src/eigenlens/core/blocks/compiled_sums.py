"""Column sums and Gram matrices of real dense cells: lay out the work and call the kernels."""

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.compiled_dense import READING, by_runs, optional_table, readable, table
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.results import Cross, Sums
from eigenlens.core.kernels import gram as gram_kernels
from eigenlens.core.kernels.team import task_count
from eigenlens.core.kernels.tile import TILE_ROWS
from eigenlens.core.kernels.workspace import (
    aligned_empty,
    aligned_zeros,
    padded,
    row_length,
    summed,
    tiles,
)

_LEAST_NARROWED_WIDTH = 48  # Under this, narrowing the cells takes longer than it saves.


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
    if not np.isfinite(worst):  # An overflow. As NaN it would be lost when blocks are merged.
        return np.inf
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
    side, tasks = wide * wanted, task_count(height * width * (READING + wanted * width / 2))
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
    for _, cells, own in readable(block, adjustment):
        columns = table(own.shift, own.factor, width, wide)
        rows = optional_table(own.row_shift, own.row_factor, len(cells))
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
    gram_kernels.complete(*arguments, tasks=task_count(size * size * READING))
    return out[:, :size]
