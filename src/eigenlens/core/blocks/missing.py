"""Finding the gaps in a block of any kind, and putting values in them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from eigenlens.core.blocks.cells import require_finite
from eigenlens.core.blocks.kinds import Block, Columns, SparseRows, beside, on_device, to_host
from eigenlens.core.machine.pieces import cached_rows


def on_host(block: Block) -> Block:
    return to_host(block) if on_device(block) else block


def gappy_rows(block: Block, first_row: int) -> np.ndarray:
    """The numbers of the rows with a gap, in a block on the host. An infinity is an error."""
    if isinstance(block, SparseRows):
        matrix = block.to_scipy()
        parts, (places,) = [matrix.data], np.nonzero(np.isnan(matrix.data))
        rows = np.unique(np.searchsorted(matrix.indptr, places, "right") - 1)
    else:
        parts = [a[:, None] for a in block.arrays] if isinstance(block, Columns) else [block]
        parts = [part for part in parts if not np.isfinite(part).all()]
        gappy = np.zeros(block.shape[0], bool)
        for part in parts:
            gappy |= np.isnan(part).any(axis=1)
        rows = np.flatnonzero(gappy)
    if any(np.isinf(part).any() for part in parts):
        require_finite(block, first_row, gaps=True)
    return rows


def dense_rows(block: Block, rows: np.ndarray) -> np.ndarray:
    """A copy of some rows of a block on the host."""
    if isinstance(block, Columns):
        return np.stack([array[rows] for array in block.arrays], axis=1)
    return block.to_scipy()[rows].toarray() if isinstance(block, SparseRows) else block[rows]


def dense_pieces(block: Block, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same, a few at a time, with their numbers."""
    step = cached_rows(block.shape[1])
    for start in range(0, len(rows), step):
        yield rows[start : start + step], dense_rows(block, rows[start : start + step])


def filled_block(block: Block, first_row: int, fill: Callable[[np.ndarray], np.ndarray]) -> Block:
    """A block of the same kind, with what `fill` makes of its gaps. Without any, the block."""
    host = on_host(block)
    if not len(rows := gappy_rows(host, first_row)):
        return block
    pieces = ((numbers, cells, fill(cells)) for numbers, cells in dense_pieces(host, rows))
    if isinstance(host, SparseRows):
        matrix = host.to_scipy()
        data, (places,) = matrix.data.copy(), np.nonzero(np.isnan(matrix.data))
        owners = np.searchsorted(matrix.indptr, places, "right") - 1
        for numbers, _, values in pieces:
            own = slice(*np.searchsorted(owners, [numbers[0], numbers[-1] + 1]))
            at = np.searchsorted(numbers, owners[own]), matrix.indices[places[own]]
            data[places[own]] = values[at]
        return SparseRows(data, matrix.indices, matrix.indptr, host.width)
    if isinstance(host, Columns):
        arrays = [array.copy() if np.isnan(array).any() else array for array in host.arrays]
        for numbers, cells, values in pieces:
            gaps = np.isnan(cells)
            for column in np.flatnonzero(gaps.any(axis=0)):
                own = gaps[:, column]
                arrays[column][numbers[own]] = values[own, column]
        return replace(host, arrays=arrays)
    out = np.empty_like(host)
    copy_filled(host, first_row, fill, out)
    return beside(out, block)


def copy_filled(
    block: np.ndarray, first_row: int, fill: Callable[[np.ndarray], np.ndarray], out: np.ndarray
) -> None:
    """Piece by piece, so that each is filled while it is in the cache."""
    step = cached_rows(block.shape[1])
    for start in range(0, len(block), step):
        piece = out[start : start + step]
        piece[...] = block[start : start + step]
        rows = gappy_rows(piece, first_row + start)
        if len(rows):
            chosen = slice(None) if 2 * len(rows) > len(piece) else rows
            values = fill(cells := piece[chosen])
            # Long doubles keep the digits that the fill has rounded away.
            wider = cells.itemsize > values.itemsize
            piece[chosen] = np.where(np.isnan(cells), values, cells) if wider else values


def alike_in_gaps(gaps: np.ndarray, depth: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of rows with equally many gaps, and each one's columns. A gap costs `depth` cells."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        (alike,) = np.nonzero(counts == count)
        step = max((1 << 22) // (count * depth), 1)
        for start in range(0, len(alike), step):
            rows = alike[start : start + step]
            yield rows, np.nonzero(gaps[rows])[1].reshape(len(rows), count)
