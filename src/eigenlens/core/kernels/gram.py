"""Column sums and Gram matrices of dense rows. The arguments are as `rows` describes them."""

from typing import Any

import numpy as np

from eigenlens.core.kernels.compile import Kernel, inner
from eigenlens.core.kernels.rows import accumulate, next_block, pack_panels
from eigenlens.core.kernels.tile import TILE_REGISTERS, TILE_ROWS, multiply_tile
from eigenlens.core.kernels.vector import (
    address_of,
    convert,
    doubles,
    larger,
    load,
    load_scalar,
    register,
    splat,
    store,
    width,
)

# Rounding adds under one to each of at most 512 values, which leaves a column's norm below
# 2**15.5 and so, by Cauchy-Schwarz, every sum of products inside int32.
_LARGEST_NORM = 46_300.0
_LARGEST_VALUE = 32_700.0


@inner
def _add_gram(
    packed: Any, depth: int, units: Any, tile: Any, gram: Any, ahead: int, pace: int, jump: int
) -> None:
    """Add packedᵀ·packed, times the `units` of both columns, to the lower triangle of `gram`."""
    zero = doubles(register(packed))
    lanes, padded, apart = width(zero), gram.shape[0], packed.shape[1]
    for panel in range(0, padded // lanes, TILE_REGISTERS):
        right = (address_of(packed) + panel * apart * packed.itemsize, lanes, apart)
        for top in range(panel * lanes, padded, TILE_ROWS):
            registers = min(TILE_REGISTERS, top // lanes - panel + 1)
            start = address_of(packed) + (top // lanes * apart + top % lanes) * packed.itemsize
            multiply_tile((start, lanes, 1), right, depth, registers, tile, (ahead, pace))
            ahead += jump
            for index in range(registers):
                column = (panel + index) * lanes
                unit = load(units, column, zero)
                for row in range(TILE_ROWS):
                    sums = load(tile, (row * TILE_REGISTERS + index) * lanes, zero) * unit
                    accumulate(
                        gram, (top + row) * padded + column, sums * load_scalar(units, top + row)
                    )


@inner
def _tile_count(panels: int, lanes: int) -> int:
    return max(1, panels * (panels + TILE_REGISTERS) * lanes // (2 * TILE_REGISTERS * TILE_ROWS))


@inner
def _prefetch_plan(
    x: Any, turned: bool, stop: int, count: int, tiles: int, depth: int
) -> tuple[int, int, int]:
    """The next block's address, the bytes of it to fetch at each step, and those between tiles."""
    if turned:  # Each tile fetches one column's part.
        return address_of(x) + stop * x.itemsize, count * x.itemsize // depth, x.strides[0]
    ahead, pace = next_block(x, turned, stop, count, tiles * depth)
    return ahead, pace, depth * pace


@Kernel
def float_gram(
    x: Any,
    turned: bool,
    columns: Any,
    rows: Any,
    block: int,
    scratch: Any,
    packed: Any,
    units: Any,
    tile: Any,
    out: Any,
) -> None:
    """With an empty `packed` and `out`, only the column sums."""
    height = x.shape[1] if turned else x.shape[0]
    lanes = width(register(packed))
    tiles, panels = _tile_count(len(packed), lanes), (0, columns.shape[1] // lanes)
    for first in range(0, height, block):
        count = min(block, height - first)
        pack_panels(x, turned, first, count, panels, columns, rows, scratch, packed)
        ahead, pace, jump = _prefetch_plan(x, turned, first + count, count, tiles, count)
        _add_gram(packed, count, units, tile, out, ahead, pace, jump)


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


@Kernel
def integer_gram(
    x: Any,
    turned: bool,
    columns: Any,
    rows: Any,
    block: int,
    scratch: Any,
    packed: Any,
    pairs: Any,
    counters: Any,
    exact: bool,
    steps: Any,
    coarsest: Any,
    tile: Any,
    out: Any,
) -> None:
    """The Gram matrix in 16-bit products. Unless `exact`, `coarsest` gets each column's grid."""
    zero = register(packed)
    lanes, height = width(zero), x.shape[1] if turned else x.shape[0]
    counter, tiles = load(counters, 0, register(pairs)), _tile_count(len(pairs), lanes)
    for first in range(0, height, block):
        count = min(block, height - first)
        depth = (count + 1) // 2
        for panel in range(len(pairs)):  # One at a time, so that it stays in the nearest cache.
            column = panel * lanes
            pack_panels(x, turned, first, count, (panel, panel + 1), columns, rows, scratch, packed)
            store(packed, count * lanes, zero)  # An odd row's partner.
            if not exact:
                _step(packed, count, steps, column)
                step = load(steps, column, zero)
                store(coarsest, column, larger(step, load(coarsest, column, zero)))
            scale = splat(1, zero) / load(steps, column, zero)
            _quantise(packed, depth, scale, counter, pairs, panel * pairs.shape[1])
            counter = counter + depth * lanes
        ahead, pace, jump = _prefetch_plan(x, turned, first + count, count, tiles, depth)
        _add_gram(pairs, depth, steps, tile, out, ahead, pace, jump)
