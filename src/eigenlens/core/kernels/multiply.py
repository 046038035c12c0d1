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
    dot_tile,
    multiply_half_tile,
    multiply_tile,
)
from eigenlens.core.kernels.vector import lanes_like, load, register, store, width

_RUN_BYTES = 4096  # Of each left run at a time, so that a tile's runs stay in the nearest cache.
_RIGHT_RUNS = 64  # At a time, which then stay in the second.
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
) -> None:
    """Row i of `out` += Σ weights[t, i] · run t, for `count` rows.

    `weights` is (address, along t, along i), readable for a multiple of TILE_ROWS rows. `runs` is
    (address, apart, count). `ahead` is the address of runs to prefetch and the bytes between them.
    """
    (sums, start, apart), size = out, tile.itemsize
    lanes = width(register(tile))
    for top in range(0, count, TILE_ROWS):
        left = (weights[0] + top * weights[2] * size, weights[1], weights[2])
        for at in range(0, length, TILE_REGISTERS * lanes):
            registers = min(TILE_REGISTERS, (length - at + lanes - 1) // lanes)
            right = (runs[0] + at * size, runs[1], lanes)
            later = (runs[0], 0) if top else (ahead[0] + at * size, ahead[1])
            if count - top > TILE_ROWS // 2:
                multiply_tile(left, right, runs[2], registers, tile, later)
            else:
                multiply_half_tile(left, right, runs[2], registers, tile, later)
            _add_tile(
                tile, min(TILE_ROWS, count - top), registers, sums, start + top * apart + at, apart
            )


@inner
def _add_tile(tile: Any, rows: int, registers: int, sums: Any, start: int, apart: int) -> None:
    lanes, zero = width(register(tile)), register(sums)
    for row in range(rows):
        for at in range(0, registers * lanes, width(zero)):
            place, found = (
                start + row * apart + at,
                load(tile, row * TILE_REGISTERS * lanes + at, zero),
            )
            store(sums, place, load(sums, place, zero) + found)
