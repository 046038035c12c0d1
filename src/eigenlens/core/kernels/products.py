"""The fused product of dense rows with some vectors. `rows` describes `x` and its tables.

With root the rows' factors, and one vector a row in `vectors`:

    kept = root·(shifted x·vectorsᵀ - offsets),    back += shifted xᵀ·root·kept

`sums` gets the sum of root·kept. An empty `kept` or `back` is skipped. A block is `steps` runs by
cells. With `in_place`, cells need no shift or conversion and are read where they lie. `packed`,
`tile`, `scores`, `back` and `sums` have a part for each task.
"""

from typing import Any

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.multiply import add_combinations, add_inner_products
from eigenlens.core.kernels.rows import FACTOR, accumulate, pack_shifted
from eigenlens.core.kernels.team import Parallel, share
from eigenlens.core.kernels.tile import DOT_ROWS, TILE_REGISTERS, TILE_ROWS
from eigenlens.core.kernels.vector import (
    CACHE_LINE,
    address_of,
    convert,
    doubles,
    load,
    load_cells,
    load_scalar,
    prefetch,
    register,
    splat,
    store,
    store_cells,
    total,
    width,
)

_LEAST_AHEAD = 4096  # Bytes. A nearer prefetch would come too late.


@inner
def _place(x: Any, run: int, cell: int) -> int:
    return address_of(x) + run * x.strides[0] + cell * x.itemsize


@inner
def _staged(
    x: Any, runs: Any, cells: Any, across: Any, along: Any, in_place: bool, packed: Any
) -> tuple[int, int, int]:
    """A block as runs to multiply. A register may overhang only into the matrix's own cells."""
    lanes, count = width(register(packed)), runs[1] - runs[0]
    inside = x.strides[0] == x.shape[1] * x.itemsize and runs[1] + lanes <= len(x)
    whole = (cells[1] - cells[0]) % lanes == 0
    if in_place and (inside or whole):
        return _place(x, runs[0], cells[0]), x.strides[0] // x.itemsize, count
    pack_shifted(x, runs, cells, across, along, packed)
    return address_of(packed), packed.shape[1], count


@Parallel
def by_rows(
    task: int,
    tasks: int,
    x: Any,
    columns: Any,
    rows: Any,
    steps: tuple[int, int],
    in_place: bool,
    outer: bool,
    packed: Any,
    vectors: Any,
    offsets: Any,
    tile: Any,
    scores: Any,
    kept: Any,
    back: Any,
    sums: Any,
) -> None:
    """Where each run is a row. `kept` is rows x vectors, and `back` vectors x columns.

    With `outer`, the vectors are columns and fill the lanes, which suits many of them.
    """
    own, room, zero, size = scores[task], packed[task], register(packed), packed.itemsize
    (height, depth), count, wide = x.shape, offsets.shape[1], scores.shape[2]
    start, stop = share(height, task, tasks, 1)
    block = (0, 0, 0)
    tiles = -(-steps[0] // TILE_ROWS) * -(-count // (TILE_REGISTERS * width(zero)))
    pace = min(steps[0] * x.strides[0] // (tiles * depth) + 1, CACHE_LINE)
    for first in range(start, stop, steps[0]):
        runs = (first, min(first + steps[0], stop))
        following = _place(x, runs[1], 0)
        for at in range(0, wide, width(zero)):
            offset = zero - load_cells(offsets, 0, at, zero)
            for row in range(runs[1] - first):
                store(own, row * wide + at, offset)
        for column in range(0, depth, steps[1]):
            cells = (column, min(column + steps[1], depth))
            # The last rows would leave a tile of outer products hanging over the matrix's end.
            lies = in_place and not (outer and runs[1] + TILE_ROWS > height)
            block = _staged(x, runs, cells, rows, columns, lies, room)
            if outer:
                factor = (
                    address_of(vectors) + column * vectors.strides[0],
                    vectors.shape[1],
                    cells[1] - column,
                )
                weights, later = (block[0], 1, block[1]), (following, pace, False)
                following = add_combinations(
                    weights, block[2], factor, count, tile[task], (own, 0, wide), later
                )
                continue
            ahead = max(DOT_ROWS * x.strides[0], _LEAST_AHEAD)
            if not in_place:
                ahead = following - block[0] if depth <= steps[1] else 0
            right = (address_of(vectors) + column * size, vectors.shape[1], count)
            add_inner_products(block, right, cells[1] - column, tile[task], (own, 0, wide), ahead)
        for at in range(0, count, width(zero)):
            added = zero
            for row in range(first, runs[1]):
                place = (row - first) * wide + at
                root = load_scalar(rows, FACTOR * height + row) if rows.shape[1] else 1.0
                score = load(own, place, zero) * root
                if len(kept):
                    store_cells(kept, row, at, score)
                store(own, place, score * root)
                added = added + score * root
            accumulate(sums[task], at, convert(added, doubles(zero)))
        for column in range(0, depth if back.size else 0, steps[1]):
            cells = (column, min(column + steps[1], depth))
            if depth > steps[1]:
                block = _staged(x, runs, cells, rows, columns, in_place, room)
            weights, out = (address_of(own), wide, 1), (back[task], column, back.shape[2])
            later = (_place(x, runs[1], column), x.strides[0], True)
            add_combinations(weights, count, block, cells[1] - column, tile[task], out, later)


@Parallel
def by_columns(
    task: int,
    tasks: int,
    x: Any,
    columns: Any,
    rows: Any,
    steps: tuple[int, int],
    in_place: bool,
    packed: Any,
    vectors: Any,
    offsets: Any,
    tile: Any,
    scores: Any,
    kept: Any,
    back: Any,
    sums: Any,
) -> None:
    """Where each run is a column. `kept` is vectors x rows, and `back` columns x vectors."""
    own, room, zero, size = scores[task], packed[task], register(packed), packed.itemsize
    (depth, height), count, wide = x.shape, offsets.shape[1], scores.shape[2]
    start, stop = share(height, task, tasks, width(zero))
    block = (0, 0, 0)
    for first in range(start, stop, steps[1]):
        cells = (first, min(first + steps[1], stop))
        length = cells[1] - first
        for index in range(count):
            for at in range(0, length, width(zero)):
                store(own, index * wide + at, splat(-offsets[0, index], zero))
        for column in range(0, depth, steps[0]):
            runs = (column, min(column + steps[0], depth))
            block = _staged(x, runs, cells, columns, rows, in_place, room)
            weights = (address_of(vectors) + column * size, 1, vectors.shape[1])
            following = _place(x, runs[1], first) if runs[1] < depth else _place(x, 0, cells[1])
            later = (following, x.strides[0], True)
            add_combinations(weights, count, block, length, tile[task], (own, 0, wide), later)
        for index in range(count):
            for at in range(length, min(length + width(zero), wide)):
                own[index, at] = 0
            added = zero
            for at in range(0, length, width(zero)):
                root = load_cells(rows, FACTOR, first + at, zero) if rows.shape[1] else zero + 1.0
                score = load(own, index * wide + at, zero) * root
                if len(kept):
                    store_cells(kept, index, first + at, score)
                    prefetch(_place(kept, index, cells[1] + at))  # Too many streams to foresee.
                store(own, index * wide + at, score * root)
                added = added + score * root
            sums[task, index] += total(added)
        for column in range(0, depth if back.size else 0, steps[0]):
            if depth > steps[0]:
                runs = (column, min(column + steps[0], depth))
                block = _staged(x, runs, cells, columns, rows, in_place, room)
            out = (back[task], column * back.shape[2], back.shape[2])
            ahead = DOT_ROWS * x.strides[0] if in_place else 0
            add_inner_products(
                block, (address_of(own), wide, count), length, tile[task], out, ahead
            )
