"""The fused product of dense rows with a few vectors. `rows` describes the arguments."""

from typing import Any

from eigenlens.core.kernels.compile import Kernel
from eigenlens.core.kernels.rows import FACTOR, accumulate, next_block, pack_shifted
from eigenlens.core.kernels.tile import TILE_REGISTERS, TILE_ROWS, multiply_tile
from eigenlens.core.kernels.vector import (
    address_of,
    convert,
    doubles,
    load,
    load_scalar,
    register,
    store,
    store_cells,
    width,
)


@Kernel
def products(
    x: Any,
    turned: bool,
    columns: Any,
    rows: Any,
    block: int,
    in_place: bool,
    packed: Any,
    vectors: Any,
    tile: Any,
    scores: Any,
    kept: Any,
    back: Any,
) -> None:
    """kept = root·(shifted x·vectors - offsets) and back += shifted xᵀ·root·kept, root by row.

    `vectors` holds groups of up to TILE_REGISTERS registers, each with its offsets as a last row.
    The last row of `back` gets the sum of root·kept. An empty `kept` or `back` is skipped.
    With `in_place`, cells need no shift or conversion and are read where they lie.
    """
    zero = register(packed)
    lanes, size = width(zero), packed.itemsize
    height, depth = (x.shape[1], x.shape[0]) if turned else (x.shape[0], x.shape[1])
    groups, group_width, wide = len(vectors), vectors.shape[2], scores.shape[1]
    steps = (2 if len(back) else 1) * groups * depth * block // TILE_ROWS
    stop = 0
    while stop < height:
        first, count = stop, min(block, height - stop)
        count -= count % TILE_ROWS if count > TILE_ROWS else 0
        stop = first + count
        cells, apart = address_of(packed), packed.shape[1]
        if in_place and count >= TILE_ROWS:  # A tile would overhang the last few rows.
            cells = address_of(x) + first * x.strides[1 if turned else 0]
            apart = x.strides[0] // size
        elif turned:
            pack_shifted(x, (0, depth), (first, stop), columns, rows, packed)
        else:
            pack_shifted(x, (first, stop), (0, depth), rows, columns, packed)
        row_step, column_step = (1, apart) if turned else (apart, 1)
        ahead, pace = next_block(x, turned, stop, count, steps)
        for group in range(groups):
            column, start = group * group_width, group * (depth + 1) * group_width
            registers = min(group_width, wide - column) // lanes
            right = (address_of(vectors) + start * size, group_width, lanes)
            for top in range(0, count, TILE_ROWS):
                left = (cells + top * row_step * size, column_step, row_step)
                if turned and not group:  # The same rows of the next block, a run at each step.
                    later = (address_of(x) + (stop + top) * x.itemsize, x.strides[0])
                else:
                    later = (ahead, pace)
                multiply_tile(left, right, depth, registers, tile, later)
                ahead += depth * pace
                for index in range(registers):
                    at, total = column + index * lanes, zero
                    offset = load(vectors, start + depth * group_width + index * lanes, zero)
                    for row in range(top, min(top + TILE_ROWS, count)):
                        root = (
                            load_scalar(rows, FACTOR * height + first + row)
                            if rows.shape[1]
                            else 1.0
                        )
                        score = load(tile, ((row - top) * TILE_REGISTERS + index) * lanes, zero)
                        score = (score - offset) * root
                        if len(kept):
                            store_cells(kept, first + row, at, score)
                        score = score * root
                        store(scores, row * wide + at, score)
                        total = total + score
                    if len(back):
                        accumulate(back, (len(back) - 1) * wide + at, convert(total, doubles(zero)))
            right = (address_of(scores) + column * size, wide, lanes)
            for top in range(0, depth if len(back) else 0, TILE_ROWS):
                overlap = max(top + TILE_ROWS - max(depth, TILE_ROWS), 0)  # With the tile before.
                left = (cells + (top - overlap) * column_step * size, row_step, column_step)
                multiply_tile(left, right, count, registers, tile, (ahead, pace))
                ahead += count * pace
                for index in range(registers):
                    for row in range(overlap, TILE_ROWS):
                        sums = load(tile, (row * TILE_REGISTERS + index) * lanes, doubles(zero))
                        accumulate(
                            back, (top - overlap + row) * wide + column + index * lanes, sums
                        )
