"""Matrix products of any size from the tiles. Every dense kernel is built on these two.

An operand is the address of its first element, with distances in elements like those of `tile`.
Runs are read in whole registers, so both sides must be readable that far, and one side zero there.
`out` is an array, the index of the first element to add to, and the distance between its rows.
"""

from typing import Any

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.tile import (
    DOT_COLUMNS,
    DOT_ROWS,
    TILE_REGISTERS,
    TILE_ROWS,
    add_half_tile,
    add_tile,
    dot_tile,
)
from eigenlens.core.kernels.vector import lanes_like, load, register, store, width

_RUN_BYTES = 4096  # Of each left run at a time, so that a tile's runs stay in the nearest cache.
_RIGHT_RUNS = 64  # At a time, which then stay in the second.
_DEPTH = 200  # Runs at a time, so that a tile's width of them stays in the nearest cache.
_EACH_DOT = (0,) * DOT_COLUMNS


@inner
def add_inner_products(left: Any, right: Any, length: int, tile: Any, out: Any, ahead: int) -> None:
    """out[i, j] += left run i · right run j. Each side is (address, apart, count).

    Rows of `out` have room for a multiple of DOT_COLUMNS. `ahead` is as for `dot_tile`.
    """
    (sums, start, apart), size = out, tile.itemsize
    zero = lanes_like(sums, _EACH_DOT)
    pieces = (length * size + _RUN_BYTES - 1) // _RUN_BYTES
    step = ((length + pieces - 1) // max(pieces, 1) + 31) // 32 * 32
    for first in range(0, right[2], _RIGHT_RUNS):
        for at in range(0, length, max(step, 1)):
            for i in range(0, left[2], DOT_ROWS):
                ours = (left[0] + (i * left[1] + at) * size, left[1], left[2] - i)
                for j in range(first, min(first + _RIGHT_RUNS, right[2]), DOT_COLUMNS):
                    theirs = (right[0] + (j * right[1] + at) * size, right[1], right[2] - j)
                    dot_tile(ours, theirs, min(step, length - at), tile, 0 if j else ahead)
                    for row in range(min(DOT_ROWS, left[2] - i)):
                        place = start + (i + row) * apart + j
                        found = load(tile, row * DOT_COLUMNS, zero)
                        store(sums, place, load(sums, place, zero) + found)


@inner
def add_combinations(
    weights: Any, count: int, runs: Any, length: int, tile: Any, out: Any, ahead: Any
) -> int:
    """Row i of `out` += Σ weights[t, i] · run t, for `count` rows.

    `weights` is (address, along t, along i), readable for a multiple of TILE_ROWS rows. `runs` is
    (address, apart, count). `ahead` is (address, bytes, as runs): what to prefetch, either as runs
    that lie so far apart, or in order and so much at each step. Returns the next address.
    """
    (sums, start, apart), size, (address, pace, as_runs) = out, tile.itemsize, ahead
    lanes, step = width(register(tile)), _DEPTH
    if runs[2] > _DEPTH:
        step = runs[2] // ((runs[2] + _DEPTH - 1) // _DEPTH) + 1
    for first in range(0, runs[2], step):
        depth = min(step, runs[2] - first)
        for at in range(0, length, TILE_REGISTERS * lanes):
            registers = min(TILE_REGISTERS, (length - at + lanes - 1) // lanes)
            right = (runs[0] + (first * runs[1] + at) * size, runs[1])
            for top in range(0, count, TILE_ROWS):
                left = (
                    weights[0] + (first * weights[1] + top * weights[2]) * size,
                    weights[1],
                    weights[2],
                )
                if not as_runs:
                    later, address = (address, pace), address + depth * pace
                else:
                    later = (right[0], 0) if top else (address + first * pace + at * size, pace)
                place = (start + top * apart + at, apart, count - top)
                if count - top > TILE_ROWS // 2:
                    add_tile(left, right, depth, registers, later, tile, sums, place)
                else:
                    add_half_tile(left, right, depth, registers, later, tile, sums, place)
    return address
