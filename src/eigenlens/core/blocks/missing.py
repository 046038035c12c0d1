"""Finding the missing values in a block of any kind, and putting values in them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from eigenlens.core.blocks.cells import require_finite
from eigenlens.core.blocks.kinds import Block, Columns, SparseRows, gather_rows, on_device
from eigenlens.core.machine.devices import beside, to_host
from eigenlens.core.machine.pieces import cached_rows


def on_host(block: Block) -> Block:
    return to_host(block) if on_device(block) else block


def incomplete_rows(block: Block, first_row: int) -> np.ndarray:
    """The numbers of the rows with a NaN, in a block on the host. An infinity is an error."""
    if isinstance(block, SparseRows):
        matrix = block.to_scipy()
        parts, (places,) = [matrix.data], np.nonzero(np.isnan(matrix.data))
        rows = np.unique(np.searchsorted(matrix.indptr, places, "right") - 1)
    else:
        is_table = isinstance(block, Columns)
        parts = [a[:, None] for a in block.arrays] if is_table else [to_host(block)]
        parts = [part for part in parts if not np.isfinite(part).all()]
        incomplete = np.zeros(block.shape[0], bool)
        for part in parts:
            incomplete |= np.isnan(part).any(axis=1)
        rows = np.flatnonzero(incomplete)
    if any(np.isinf(part).any() for part in parts):
        require_finite(block, first_row, gaps=True)
    return rows


def dense_rows(block: Block, rows: np.ndarray) -> np.ndarray:
    """A copy of some rows of a block on the host."""
    return to_host(gather_rows(block, rows))


def dense_pieces(block: Block, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same, a few at a time, with their numbers."""
    step = cached_rows(block.shape[1])
    for start in range(0, len(rows), step):
        yield rows[start : start + step], dense_rows(block, rows[start : start + step])


def filled_block(block: Block, first_row: int, fill: Callable[[np.ndarray], np.ndarray]) -> Block:
    """A block of the same kind, with what `fill` makes of its NaNs. Without any, the block."""
    host = on_host(block)
    if not isinstance(host, SparseRows | Columns):
        cells = _filled_array(to_host(host), first_row, fill)
        return block if cells is None else beside(cells, block)
    if not len(rows := incomplete_rows(host, first_row)):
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
    arrays = [array.copy() if np.isnan(array).any() else array for array in host.arrays]
    for numbers, cells, values in pieces:
        missing = np.isnan(cells)
        for column in np.flatnonzero(missing.any(axis=0)):
            own = missing[:, column]
            arrays[column][numbers[own]] = values[own, column]
    return replace(host, arrays=arrays)


def _filled_array(
    block: np.ndarray, first_row: int, fill: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray | None:
    """Piece by piece, so that each is filled while it is in the cache."""
    out, step = None, cached_rows(block.shape[1])
    for start in range(0, len(block), step):
        piece = block[start : start + step]
        if len(rows := incomplete_rows(piece, first_row + start)):
            chosen = slice(None) if 2 * len(rows) > len(piece) else rows
            values = fill(cells := piece[chosen])
            if cells.shape == block.shape and values.dtype == block.dtype:
                return values
            # Long doubles keep the digits that the fill has rounded away.
            if cells.itemsize > values.itemsize:
                values = np.where(np.isnan(cells), values, cells)
            out = block.copy("K") if out is None else out
            out[start : start + step][chosen] = values
    return out


def alike_in_gaps(gaps: np.ndarray, depth: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups of rows with equally many NaNs, and each one's columns. A NaN costs `depth` cells."""
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        (alike,) = np.nonzero(counts == count)
        step = max((1 << 22) // (count * depth), 1)
        for start in range(0, len(alike), step):
            rows = alike[start : start + step]
            yield rows, np.nonzero(gaps[rows])[1].reshape(len(rows), count)
