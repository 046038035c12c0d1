"""Block arithmetic on real, unshifted sparse cells: lay out the work and call the kernels."""

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, pieces
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.blocks.portable import unblocked_rounding
from eigenlens.core.blocks.results import Sums
from eigenlens.core.kernels import sparse as kernels
from eigenlens.core.kernels.team import task_count
from eigenlens.core.kernels.vector import CACHE_LINE
from eigenlens.core.kernels.workspace import aligned_empty, aligned_zeros, summed

_FEWEST_LANES = 4
_CELL_COST = 16  # Of a stored cell, in dense multiply-adds.


def _unsigned(indices: np.ndarray) -> np.ndarray:
    """Numba tests every signed index for wrapping round."""
    return indices.view(f"u{indices.itemsize}")


def _arrays(block: SparseRows, adjustment: Adjustment) -> tuple[np.ndarray, ...]:
    roots = np.empty(0) if adjustment.row_factor is None else adjustment.row_factor
    return block.data, _unsigned(block.indices), _unsigned(block.pointers), roots


def _tasks(block: SparseRows, own_cells: int) -> int:
    """A task's own results must be small beside its share of the stored cells."""
    return min(task_count(block.stored * _CELL_COST), max(4 * block.stored // (own_cells + 1), 1))


def inspect(block: SparseRows, _: Adjustment) -> np.ndarray:
    """Two flags: whether an index is out of range, and whether a cell is stored twice."""
    found, tasks = np.zeros(2, bool), _tasks(block, block.width)
    arrays = _unsigned(block.indices), _unsigned(block.pointers), np.full((tasks, block.width), -1)
    kernels.inspect(*arrays, found, tasks=tasks)
    return found


def sums(block: SparseRows, adjustment: Adjustment, cross: bool) -> Sums:
    width = block.width
    factor = np.ones(width) if adjustment.factor is None else adjustment.factor
    tasks = _tasks(block, width * width // 16 if cross else width)
    totals, grams = np.zeros((tasks, width, 2)), np.zeros((tasks, width * cross, width))
    kernels.sums(*_arrays(block, adjustment), factor, totals, grams, tasks=tasks)
    (added, squares), gram = summed(totals).T, None
    if cross:
        gram = summed(grams)
        gram = gram + gram.T
        np.fill_diagonal(gram, squares)
    return Sums(added, squares, gram, None, unblocked_rounding(block))


def products(
    block: SparseRows,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: np.ndarray | None,
    back: bool,
) -> np.ndarray | None:
    dtype, (width, count), height = vectors.dtype, vectors.shape, block.shape[0]
    # Each stored cell touches a row of the vectors, so short rows keep more of them in cache.
    lanes = min(max(1 << (count - 1).bit_length(), _FEWEST_LANES), CACHE_LINE // dtype.itemsize)
    tasks = _tasks(block, width * back)
    # float32 sums are moved to float64 as often as that stays a small part of the work.
    run = max(16384, 64 * width * height // (block.stored + 1)) * tasks
    run = run if dtype.itemsize < 8 else height
    right, offset = aligned_zeros((width, lanes), dtype), np.zeros(lanes, dtype)
    recent = aligned_empty((0 if scores is None else min(run, height), lanes), dtype)
    total = np.zeros((width + 1, count)) if back else None
    for first in range(0, count, lanes):
        group, used = slice(first, first + lanes), min(lanes, count - first)
        right[:, :used], offset[:used] = vectors[:, group], offsets[group]
        for span, piece, own in pieces(block, adjustment, run):
            parts = aligned_zeros((tasks, (width + 1) * back, lanes), dtype)
            work = right, offset, recent, parts, (0,) * lanes
            kernels.products(*_arrays(piece, own), *work, tasks=tasks)
            if scores is not None:
                scores[span, group] = recent[: piece.shape[0], :used]
            if total is not None:
                total[:, group] += summed(parts)[:, :used]
    return total
