"""Column sums and Gram matrices of dense rows. `rows` describes `x` and its tables.

Tasks form groups of `members`. A group has its own rows and its own matrix in `out`. Its members
all read those rows, and each sums a share of the matrix, so none waits for another. Work arrays and
`totals` have a part for each task.
"""

from typing import Any

import numpy as np

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.rows import accumulate, next_block, pack_panels
from eigenlens.core.kernels.team import Parallel, share
from eigenlens.core.kernels.tile import (
    PAIR_REGISTERS,
    TILE_REGISTERS,
    TILE_ROWS,
    add_tile,
    pair_tile,
)
from eigenlens.core.kernels.vector import (
    CACHE_LINE,
    address_of,
    convert,
    doubles,
    larger,
    load,
    load_cells,
    load_scalar,
    prefetch,
    register,
    splat,
    store,
    transpose_cells,
    width,
)

# Rounding adds under one to each of at most 512 values, which leaves a column's norm below
# 2**15.5 and so, by Cauchy-Schwarz, every sum of products inside int32.
_LARGEST_NORM = 46_300.0
_LARGEST_VALUE = 32_700.0
_BAND = 32  # Rows that are mirrored while they are in the cache.


@inner
def _walks(packed: Any, panel: int, top: int) -> Any:
    """The left and right sides of the tile at a row and a panel of the Gram matrix."""
    lanes, apart, first = width(register(packed)), packed.shape[1], address_of(packed)
    left = first + (top // lanes * apart + top % lanes) * packed.itemsize
    return (left, lanes, 1), (first + panel * apart * packed.itemsize, lanes, apart)


@inner
def _add_gram(packed: Any, depth: int, gram: Any, member: Any, prefetches: Any) -> None:
    """Add a member's share of packedᵀ·packed to the lower triangle of `gram`."""
    lanes, padded, (ahead, pace, jump) = width(register(packed)), len(gram), prefetches
    for panel in range(0, padded // lanes, TILE_REGISTERS):
        for band in range(panel + (member[0] - panel) % member[1], padded // lanes, member[1]):
            registers = min(TILE_REGISTERS, band - panel + 1)
            for top in range(band * lanes, (band + 1) * lanes, TILE_ROWS):
                (left, right), place = _walks(packed, panel, top), top * padded + panel * lanes
                for row in range(TILE_ROWS):
                    for at in range(0, registers * lanes * 8, CACHE_LINE):
                        prefetch(address_of(gram) + (place + row * padded) * 8 + at)
                add_tile(
                    left,
                    right,
                    depth,
                    registers,
                    (ahead, pace),
                    packed,
                    gram,
                    (place, padded, TILE_ROWS),
                )
                ahead += jump


@inner
def _add_integer_gram(
    pairs: Any, depth: int, units: Any, tile: Any, gram: Any, member: Any, prefetches: Any
) -> None:
    """The same, times the `units` of both columns."""
    zero, padded, (ahead, pace, jump) = doubles(register(pairs)), len(gram), prefetches
    lanes = width(zero)
    for panel in range(0, padded // lanes, PAIR_REGISTERS):
        for band in range(panel + (member[0] - panel) % member[1], padded // lanes, member[1]):
            registers = min(PAIR_REGISTERS, band - panel + 1)
            for top in range(band * lanes, (band + 1) * lanes, TILE_ROWS):
                left, right = _walks(pairs, panel, top)
                pair_tile(left, right, depth, registers, (ahead, pace), tile)
                ahead += jump
                for index in range(registers):
                    column = (panel + index) * lanes
                    unit = load(units, column, zero)
                    for row in range(TILE_ROWS):
                        sums = load(tile, (row * TILE_REGISTERS + index) * lanes, zero) * unit
                        accumulate(
                            gram,
                            (top + row) * padded + column,
                            sums * load_scalar(units, top + row),
                        )


@inner
def _tile_count(panels: int, lanes: int, members: int) -> int:
    tiles = panels * (panels + TILE_REGISTERS) * lanes // (2 * TILE_REGISTERS * TILE_ROWS)
    return max(1, tiles // members)


@inner
def _prefetch_plan(
    x: Any, turned: bool, stop: int, count: int, tiles: int, depth: int
) -> tuple[int, int, int]:
    """The next block's address, the bytes of it to fetch at each step, and those between tiles."""
    if turned:  # Each tile fetches one column's part.
        return address_of(x) + stop * x.itemsize, count * x.itemsize // depth, x.strides[0]
    ahead, pace = next_block(x, turned, stop, count, tiles * depth)
    return ahead, pace, depth * pace


@Parallel
def float_gram(
    task: int,
    tasks: int,
    x: Any,
    turned: bool,
    columns: Any,
    rows: Any,
    block: int,
    members: int,
    scratch: Any,
    totals: Any,
    packed: Any,
    out: Any,
) -> None:
    """In the type of `packed`. Where that and `out` are empty, only the column sums."""
    start, stop = share(x.shape[1 if turned else 0], task // members, tasks // members, 16)
    own, lanes, member = packed[task], width(register(packed)), (task % members, members)
    tiles, panels = _tile_count(len(own), lanes, members), (0, columns.shape[1] // lanes)
    for first in range(start, stop, block):
        count = min(block, stop - first)
        pack_panels(
            x, turned, first, count, panels, columns, rows, scratch[task], totals[task], own
        )
        ahead = _prefetch_plan(x, turned, first + count, count, tiles, count)
        _add_gram(own, count, out[task // members], member, ahead)


@inner
def _quantise(packed: Any, depth: int, scale: Any, counter: Any, pairs: Any, target: int) -> None:
    """Round one panel to int16, up or down at random, so that errors are unbiased on any data."""
    lanes = width(scale)
    scale = scale * 65536.0  # 16 bits after the point take the dither.
    for pair in range(depth):
        noise = (counter ^ (counter >> 16)) * 0x7FEB352D
        noise = (noise ^ (noise >> 15)) * 0x846CA68B
        noise = noise ^ (noise >> 16)
        counter = counter + lanes
        upper = convert(load(packed, 2 * pair * lanes, scale) * scale, counter)
        lower = convert(load(packed, (2 * pair + 1) * lanes, scale) * scale, counter)
        both = ((upper + (noise >> 16)) & 0xFFFF0000) ^ ((lower + (noise & 0xFFFF)) >> 16)
        store(pairs, target + pair * lanes, both)


@inner
def _step(packed: Any, count: int, steps: Any, column: int) -> None:
    """Find each column's finest grid on which neither a value nor a sum can overflow."""
    peak = squares = zero = register(packed)
    lanes = width(zero)
    for row in range(count):
        value = load(packed, row * lanes, zero)
        value = value * value
        squares, peak = squares + value, larger(value, peak)
    least = larger(squares * _LARGEST_NORM**-2, peak * _LARGEST_VALUE**-2)
    store(steps, column, least)
    for lane in range(column, column + lanes):
        steps[lane] = np.float32(np.sqrt(steps[lane]) + 1e-22)


@Parallel
def integer_gram(
    task: int,
    tasks: int,
    x: Any,
    turned: bool,
    columns: Any,
    rows: Any,
    block: int,
    members: int,
    scratch: Any,
    totals: Any,
    packed: Any,
    pairs: Any,
    counters: Any,
    exact: bool,
    grids: Any,
    tile: Any,
    out: Any,
) -> None:
    """In 16-bit products. `grids` has each column's step and, unless `exact`, its coarsest."""
    start, stop = share(x.shape[1 if turned else 0], task // members, tasks // members, 16)
    own, steps, coarsest = packed[task], grids[task, 0], grids[task, 1]
    zero, member = register(packed), (task % members, members)
    lanes, counter = width(zero), load(counters, 0, register(pairs)) + start * len(steps)
    tiles = _tile_count(pairs.shape[1], lanes, members)
    for first in range(start, stop, block):
        count = min(block, stop - first)
        depth = (count + 1) // 2
        for panel in range(pairs.shape[1]):  # One at a time, so that it stays in the nearest cache.
            column, one = panel * lanes, (panel, panel + 1)
            pack_panels(
                x, turned, first, count, one, columns, rows, scratch[task], totals[task], own
            )
            store(own, count * lanes, zero)  # An odd row's partner.
            if not exact:
                _step(own, count, steps, column)
                step = load(steps, column, zero)
                store(coarsest, column, larger(step, load(coarsest, column, zero)))
            scale = splat(1, zero) / load(steps, column, zero)
            _quantise(own, depth, scale, counter, pairs[task], panel * pairs.shape[2])
            counter = counter + depth * lanes
        ahead = _prefetch_plan(x, turned, first + count, count, tiles, depth)
        _add_integer_gram(
            pairs[task],
            depth,
            steps,
            tile[task],
            out[task // members],
            member,
            ahead,
        )


@Parallel
def complete(
    task: int, tasks: int, lower: Any, left: Any, right: Any, factor: Any, out: Any
) -> None:
    """out = (lower + leftᵀ·right) · factor·factorᵀ, with its upper triangle mirrored."""
    zero, side = register(out), width(register(out))
    for top in range(task * _BAND, len(lower), tasks * _BAND):
        stop = min(top + _BAND, len(lower))
        for row in range(top, stop):
            for at in range(0, stop, side):
                cells = load_cells(lower, row, at, zero)
                for index in range(len(left)):
                    cells = cells + load_cells(right, index, at, zero) * left[index, row]
                store(
                    out,
                    row * out.shape[1] + at,
                    cells * load_cells(factor, 0, at, zero) * factor[0, row],
                )
        for row in range(top, stop):
            for column in range(top, row):
                out[column, row] = out[row, column]
        for at in range(0, top, side):
            for row in range(top, stop, side):
                transpose_cells(out, row, at, out, at * out.shape[1] + row, out.shape[1])
