"""The product of a symmetric matrix with a few vectors, from its lower triangle alone.

Each block is used twice while it is in the cache, which halves the reading that bounds a pass.
"""

from typing import Any

import numpy as np

from eigenlens.core.kernels.multiply import add_combinations, add_inner_products
from eigenlens.core.kernels.products import _staged
from eigenlens.core.kernels.team import Parallel, task_count
from eigenlens.core.kernels.tile import DOT_ROWS, TILE_ROWS
from eigenlens.core.kernels.vector import address_of
from eigenlens.core.kernels.workspace import aligned_zeros, padded, row_length, summed, tiles

_ROWS, _CELLS = 24, 480  # Of a block. Both are whole tiles, and it fits the second-level cache.


@Parallel
def _multiply(
    task: int,
    tasks: int,
    x: Any,
    in_place: bool,
    no_table: Any,
    packed: Any,
    vectors: Any,
    columns: Any,
    tile: Any,
    forward: Any,
    back: Any,
) -> None:
    """`vectors` and `back` have one vector a row, and `columns` and `forward` one a column."""
    (count, apart), wide = vectors.shape, columns.shape[1]
    ahead = DOT_ROWS * x.strides[0] if in_place else 0
    for first in range(task * _ROWS, len(x), tasks * _ROWS):
        runs = (first, min(first + _ROWS, len(x)))
        weights = (address_of(columns) + first * wide * 8, wide, 1)
        for start in range(0, runs[1], _CELLS):
            stop = min(start + _CELLS, runs[1])
            block = _staged(x, runs, (start, stop), no_table, no_table, in_place, packed[task])
            right, out = (
                (address_of(vectors) + start * 8, apart, count),
                (forward, first * wide, wide),
            )
            add_inner_products(block, right, stop - start, tile[task], out, ahead)
            length, target = min(stop, first) - start, (back[task], start, apart)
            add_combinations(weights, count, block, length, tile[task], target, (block[0], 0, True))


def symmetric_product(matrix: np.ndarray, block: np.ndarray) -> np.ndarray:
    """matrix @ block in float64. The matrix has contiguous rows."""
    (order, count), tasks = block.shape, task_count(matrix.size * block.shape[1])
    wide, apart = padded(max(count, TILE_ROWS)), row_length(order)
    vectors, back = aligned_zeros((count, apart)), aligned_zeros((tasks, count, apart))
    columns, forward = aligned_zeros((2, order + TILE_ROWS, wide))
    vectors[:, :order], columns[:order, :count] = block.T, block
    packed, in_place = aligned_zeros((tasks, _ROWS, row_length(_CELLS))), matrix.dtype == float
    work = np.empty((2, 0)), packed, vectors, columns, tiles(tasks), forward, back
    _multiply(matrix, in_place, *work, tasks=tasks)
    return summed(back)[:, :order].T + forward[:order, :count]
