"""Passes over dense rows. Each block is read once, adjusted into a buffer and used from cache.

Work arrays are flat and padded with zeros to whole registers. `columns` is 4 x padded width:
shift, factor, and the running sums and sums of squares. `rows` is 2 x rows, shift and factor, or
empty for no adjustment. The adjusted value is (x - both shifts) * both factors.
"""

from typing import Any

import numpy as np

from eigenlens.kernels.compile import Kernel, inner
from eigenlens.kernels.tile import TILE_REGISTERS, TILE_ROWS, multiply_tile
from eigenlens.kernels.vector import (
    convert,
    doubles,
    larger,
    load,
    load_cells,
    multiply_add,
    register,
    splat,
    store,
    width,
)

SHIFT, FACTOR, SUMS, SQUARES = range(4)

# Rounding adds under one to each of at most 512 values, which leaves a column's norm below
# 2**15.5 and so, by Cauchy-Schwarz, every sum of products inside int32.
_LARGEST_NORM = 46_300.0
_LARGEST_VALUE = 32_700.0


@inner
def _pack(
    x: Any, first: int, count: int, columns: Any, rows: Any, out: Any, along: int, apart: int
) -> None:
    """Write adjusted rows to `out`, `along` apart, and their registers `apart` apart."""
    zero = doubles(register(out))
    lanes, padded = width(zero), columns.shape[1]
    adjust_rows = rows.shape[1] > 0
    # Follow memory: a few rows at a time where rows are contiguous, else down whole columns.
    group = 8 if abs(x.strides[1]) < abs(x.strides[0]) and padded > 128 else count
    for top in range(0, count, group):
        for panel in range(padded // lanes):
            column = panel * lanes
            shift = load(columns, SHIFT * padded + column, zero)
            factor = load(columns, FACTOR * padded + column, zero)
            sums = squares = zero
            for row in range(top, min(top + group, count)):
                value = load_cells(x, first + row, column, zero) - shift
                if adjust_rows:
                    root = rows[FACTOR, first + row]
                    value = (value - rows[SHIFT, first + row]) * root * factor
                    sums = sums + value * root
                else:
                    value = value * factor
                    sums = sums + value
                squares = multiply_add(value, value, squares)
                store(out, panel * apart + row * along, value)
            _add(columns, SUMS * padded + column, sums)
            _add(columns, SQUARES * padded + column, squares)


@inner
def _add(array: Any, index: int, vector: Any) -> None:
    store(array, index, load(array, index, vector) + vector)


@inner
def _next_block(x: Any, first: int, count: int, steps: int) -> tuple[int, int]:
    """Where the rows after this block start, and how many bytes of them each step prefetches."""
    address = np.intp(x.ctypes.data) + (first + count) * x.strides[0]
    if x.strides[1] != x.itemsize or x.strides[0] > 2 * x.shape[1] * x.itemsize:
        return np.intp(x.ctypes.data), 0
    return address, min(64, count * x.strides[0] // steps + 1)


@inner
def _add_gram(
    packed: Any, apart: int, depth: int, units: Any, tile: Any, gram: Any, ahead: int, pace: int
) -> None:
    """Add packedᵀ·packed, times the `units` of both columns, to the lower triangle of `gram`."""
    zero = doubles(register(packed))
    lanes, padded = width(zero), gram.shape[0]
    for panel in range(0, padded // lanes, TILE_REGISTERS):
        for top in range(panel * lanes, padded, TILE_ROWS):
            registers = min(TILE_REGISTERS, top // lanes - panel + 1)
            left = (top // lanes * apart + top % lanes, lanes, 1)
            right = (panel * apart, lanes, apart)
            multiply_tile(packed, left, packed, right, depth, registers, tile, (ahead, pace))
            ahead += depth * pace
            for index in range(registers):
                column = (panel + index) * lanes
                unit = load(units, column, zero)
                for row in range(TILE_ROWS):
                    sums = load(tile, (row * TILE_REGISTERS + index) * lanes, zero)
                    _add(gram, (top + row) * padded + column, sums * unit * units[top + row])


@inner
def _gram_steps(padded: int, lanes: int, depth: int) -> int:
    panels = padded // lanes
    return depth * max(
        1, panels * (panels + TILE_REGISTERS) * lanes // (2 * TILE_REGISTERS * TILE_ROWS)
    )


@Kernel
def column_sums(x: Any, columns: Any, rows: Any, block: int, spill: Any) -> None:
    for first in range(0, x.shape[0], block):
        _pack(x, first, min(block, x.shape[0] - first), columns, rows, spill, 0, 0)


@Kernel
def gram(
    x: Any, columns: Any, rows: Any, block: int, packed: Any, units: Any, tile: Any, out: Any
) -> None:
    lanes = width(register(packed))
    apart = (block + 1) * lanes  # The spare row keeps panels out of each other's cache sets.
    for first in range(0, x.shape[0], block):
        count = min(block, x.shape[0] - first)
        _pack(x, first, count, columns, rows, packed, lanes, apart)
        ahead, pace = _next_block(x, first, count, _gram_steps(len(units), lanes, count))
        _add_gram(packed, apart, count, units, tile, out, ahead, pace)


@inner
def _quantise(
    packed: Any, start: int, depth: int, scale: Any, counter: Any, pairs: Any, target: int
) -> None:
    """Round one panel to int16, up or down at random, so that errors are unbiased on any data."""
    lanes = width(scale)
    scale = scale * 65536.0  # 16 bits after the point take the dither.
    for pair in range(depth):
        noise = (counter ^ (counter >> 16)) * 0x7FEB352D
        noise = (noise ^ (noise >> 15)) * 0x846CA68B
        noise = noise ^ (noise >> 16)
        counter = counter + lanes
        upper = convert(load(packed, start + 2 * pair * lanes, scale) * scale, counter)
        lower = convert(load(packed, start + (2 * pair + 1) * lanes, scale) * scale, counter)
        both = ((upper + (noise >> 16)) & 0xFFFF0000) ^ ((lower + (noise & 0xFFFF)) >> 16)
        store(pairs, target + pair * lanes, both)


@inner
def _step(packed: Any, start: int, count: int, steps: Any, column: int) -> None:
    """Find each column's finest grid on which neither a value nor a sum can overflow."""
    peak = squares = zero = register(packed)
    lanes = width(zero)
    for row in range(count):
        value = load(packed, start + row * lanes, zero)
        value = value * value
        squares, peak = squares + value, larger(value, peak)
    least = larger(squares * _LARGEST_NORM**-2, peak * _LARGEST_VALUE**-2)
    store(steps, column, least)
    for lane in range(column, column + lanes):
        steps[lane] = np.float32(np.sqrt(steps[lane]) + 1e-22)


@Kernel
def integer_gram(
    x: Any,
    columns: Any,
    rows: Any,
    block: int,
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
    lanes = width(zero)
    apart, pairs_apart = (block + 1) * lanes, (block // 2 + 1) * lanes
    counter = load(counters, 0, register(pairs))
    for first in range(0, x.shape[0], block):
        count = min(block, x.shape[0] - first)
        depth = (count + 1) // 2
        _pack(x, first, count, columns, rows, packed, lanes, apart)
        for panel in range(len(steps) // lanes):
            start, column = panel * apart, panel * lanes
            store(packed, start + count * lanes, zero)  # An odd row's partner.
            if not exact:
                _step(packed, start, count, steps, column)
                step = load(steps, column, zero)
                store(coarsest, column, larger(step, load(coarsest, column, zero)))
            scale = splat(1, zero) / load(steps, column, zero)
            _quantise(packed, start, depth, scale, counter, pairs, panel * pairs_apart)
            counter = counter + depth * lanes
        ahead, pace = _next_block(x, first, count, _gram_steps(len(steps), lanes, depth))
        _add_gram(pairs, pairs_apart, depth, steps, tile, out, ahead, pace)


@Kernel
def products(
    x: Any,
    columns: Any,
    rows: Any,
    block: int,
    packed: Any,
    vectors: Any,
    offsets: Any,
    tile: Any,
    scores: Any,
    kept: Any,
    back: Any,
) -> None:
    """scores = adjusted x · vectors - row factor · offsets, and back += adjusted xᵀ · scores.

    The rows of `vectors`, `offsets`, `scores` and `back` are padded to whole registers. `scores`
    holds one block, which is copied to `kept` unless that is empty. An empty `back` skips the
    second product; otherwise its last row gets the sum of row factor · scores.
    """
    zero = register(packed)
    lanes, padded, wide = width(zero), columns.shape[1], len(offsets)
    along = padded + lanes
    groups = -(-wide // (lanes * TILE_REGISTERS))
    passes = 2 if len(back) else 1
    for first in range(0, x.shape[0], block):
        count = min(block, x.shape[0] - first)
        _pack(x, first, count, columns, rows, packed, along, lanes)
        ahead, pace = _next_block(x, first, count, passes * groups * count * padded // TILE_ROWS)
        for column in range(0, wide, lanes * TILE_REGISTERS):
            registers = min(TILE_REGISTERS, (wide - column) // lanes)
            for top in range(0, count, TILE_ROWS):
                left, right = (top * along, 1, along), (column, wide, lanes)
                multiply_tile(
                    packed, left, vectors, right, x.shape[1], registers, tile, (ahead, pace)
                )
                ahead += padded * pace
                for row in range(top, min(top + TILE_ROWS, count)):
                    root = rows[FACTOR, first + row] if rows.shape[1] else 1.0
                    for index in range(registers):
                        at = column + index * lanes
                        score = load(tile, ((row - top) * TILE_REGISTERS + index) * lanes, zero)
                        score = score - load(offsets, at, zero) * root
                        store(scores, row * wide + at, score)
                        if passes == 2:
                            _add(back, padded * wide + at, convert(score, doubles(zero)) * root)
            for top in range(0, padded if passes == 2 else 0, TILE_ROWS):
                left, right = (top, along, 1), (column, wide, lanes)
                multiply_tile(packed, left, scores, right, count, registers, tile, (ahead, pace))
                ahead += count * pace
                for row in range(TILE_ROWS):
                    for index in range(registers):
                        sums = load(tile, (row * TILE_REGISTERS + index) * lanes, doubles(zero))
                        _add(back, (top + row) * wide + column + index * lanes, sums)
        for row in range(count if len(kept) else 0):
            for column in range(kept.shape[1]):
                kept[first + row, column] = scores[row, column]
