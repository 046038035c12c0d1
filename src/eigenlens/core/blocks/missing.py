"""Finding the missing values in a block of any kind, and putting values in them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from eigenlens.core.blocks.cells import require_finite
from eigenlens.core.blocks.kinds import (
    Block,
    Columns,
    SparseRows,
    gather_rows,
    on_device,
    take_rows,
)
from eigenlens.core.machine.devices import beside, to_host
from eigenlens.core.machine.pieces import cached_rows


def on_host(block: Block) -> Block:
    return to_host(block) if on_device(block) else block


def _missing_cells(cells: np.ndarray, first_row: int) -> np.ndarray | None:
    """None if there are none. An infinity is an error."""
    if (finite := np.count_nonzero(np.isfinite(cells))) == cells.size:
        return None
    if finite + np.count_nonzero(missing := np.isnan(cells)) < cells.size:
        require_finite(cells, first_row, allow_nan=True)
    return missing


def count_missing(block: Block, first_row: int, clear: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """How many NaNs each column of a block on the host has, and the rows that may hold them.

    The rows before `clear` are known to be finite. An infinity is an error.
    """
    (height, width), rows = block.shape, [np.zeros(0, int)]
    by_column = np.zeros(width, int)
    if isinstance(block, SparseRows):
        matrix = block.to_scipy()
        if np.isinf(matrix.data).any():
            require_finite(block, first_row, allow_nan=True)
        (places,) = np.nonzero(np.isnan(matrix.data))
        owners = np.searchsorted(matrix.indptr, places, "right") - 1
        return np.bincount(matrix.indices[places], minlength=width), np.unique(owners)
    if isinstance(block, Columns):
        incomplete = np.zeros(height, bool)
        for column, array in enumerate(block.arrays):
            if not np.isfinite(array).all():
                if np.isinf(array).any():
                    require_finite(block, first_row, allow_nan=True)
                incomplete |= (lacking := np.isnan(array))
                by_column[column] = np.count_nonzero(lacking)
        return by_column, np.flatnonzero(incomplete)
    step = cached_rows(width)
    for start in range(max(clear - first_row, 0), height, step):
        cells = to_host(take_rows(block, slice(start, start + step)))
        if (missing := _missing_cells(cells, first_row + start)) is not None:
            is_alike = np.array_equal(missing[1:], missing[:-1])  # Far quicker than the sum.
            by_column += missing[0] * len(cells) if is_alike else missing.sum(axis=0)
            rows.append(np.arange(start, start + len(cells)))
    return by_column, np.concatenate(rows)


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
    if not len(rows := count_missing(host, first_row)[1]):
        return block
    pieces = ((numbers, cells, fill(cells)) for numbers, cells in dense_pieces(host, rows))
    if isinstance(host, SparseRows):
        matrix = host.to_scipy()
        data, (places,) = matrix.data.copy(), np.nonzero(np.isnan(matrix.data))
        owners = np.asarray(np.searchsorted(matrix.indptr, places, "right") - 1)
        for numbers, _, values in pieces:
            own = slice(*np.searchsorted(owners, [numbers[0], numbers[-1] + 1]))
            at = np.searchsorted(numbers, owners[own]), matrix.indices[places[own]]
            data[places[own]] = values[at]
        return SparseRows(data, matrix.indices, matrix.indptr, host.width)
    arrays = [array.copy() if np.isnan(array).any() else array for array in host.arrays]
    for numbers, cells, values in pieces:
        missing = np.isnan(cells)
        for column in np.flatnonzero(missing.any(axis=0)):
            lacking = missing[:, column]
            arrays[column][numbers[lacking]] = values[lacking, column]
    return replace(host, arrays=arrays)


def zeroed_block(block: Block, first_row: int, columns: np.ndarray) -> Block:
    """With 0 in the `columns` that this marks, which hold all of its NaNs."""
    if isinstance(block, np.ndarray):
        return np.where(columns, 0, block)
    return filled_block(block, first_row, lambda cells: np.where(columns, 0, cells))


def _filled_array(
    block: np.ndarray, first_row: int, fill: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray | None:
    """Piece by piece, so that each is filled while it is in the cache."""
    out, step = None, cached_rows(block.shape[1])
    for start in range(0, len(block), step):
        piece = block[start : start + step]
        if (missing := _missing_cells(piece, first_row + start)) is not None:
            (rows,) = np.nonzero(missing.any(axis=1))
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
