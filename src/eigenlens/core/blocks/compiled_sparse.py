"""Block arithmetic on real, unshifted sparse cells: lay out the work and call the kernels."""

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, pieces
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.blocks.portable import unblocked_rounding
from eigenlens.core.blocks.results import Sums
from eigenlens.core.kernels import sparse as kernels
from eigenlens.core.machine.memory import CACHE_LINE, aligned_zeros

_FEWEST_LANES = 4


def _unsigned(indices: np.ndarray) -> np.ndarray:
    """Numba tests every signed index for wrapping round."""
    return indices.view(f"u{indices.itemsize}")


def _arrays(block: SparseRows, adjustment: Adjustment) -> tuple[np.ndarray, ...]:
    roots = np.empty(0) if adjustment.row_factor is None else adjustment.row_factor
    return block.data, _unsigned(block.indices), _unsigned(block.pointers), roots


def inspect(block: SparseRows, _: Adjustment) -> np.ndarray:
    """Two flags: whether an index is out of range, and whether a cell is stored twice."""
    found = np.zeros(2, bool)
    last_row = np.full(block.width, -1)
    kernels.inspect(_unsigned(block.indices), _unsigned(block.pointers), last_row, found)
    return found


def sums(block: SparseRows, adjustment: Adjustment, cross: bool) -> Sums:
    width = block.width
    factor = np.ones(width) if adjustment.factor is None else adjustment.factor
    totals, gram = np.zeros((width, 2)), np.zeros((width * cross, width))
    kernels.sums(*_arrays(block, adjustment), factor, totals, gram)
    if cross:
        gram = gram + gram.T
        np.fill_diagonal(gram, totals[:, 1])
    return Sums(
        totals[:, 0], totals[:, 1], gram if cross else None, None, unblocked_rounding(block)
    )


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
    # float32 sums are moved to float64 as often as that stays a small part of the work.
    run = max(16384, 64 * width * height // (block.stored + 1)) if dtype.itemsize < 8 else height
    right, offset = aligned_zeros((width, lanes), dtype), np.zeros(lanes, dtype)
    recent = aligned_zeros((0 if scores is None else min(run, height), lanes), dtype)
    total = np.zeros((width + 1, count)) if back else None
    for first in range(0, count, lanes):
        group, used = slice(first, first + lanes), min(lanes, count - first)
        right[:, :used], offset[:used] = vectors[:, group], offsets[group]
        for span, piece, own in pieces(block, adjustment, run):
            part = aligned_zeros(((width + 1) * back, lanes), dtype)
            kernels.products(*_arrays(piece, own), right, offset, recent, part, (0,) * lanes)
            if scores is not None:
                scores[span, group] = recent[: piece.shape[0], :used]
            if back and scores is None and count == lanes and run == height and dtype == np.float64:
                return part
            if total is not None:
                total[:, group] += part[:, :used]
    return total
