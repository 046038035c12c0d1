"""Reading blocks of dense rows, so that memory is read once and the rest happens in cache.

`x` has contiguous rows. If `turned`, it is the transpose of the matrix meant. `columns` is
2 x padded width, shift and factor, and `rows` is 2 x height; either may be empty. The adjusted
value is (cell - both shifts) · both factors. Work arrays are padded to whole registers.
"""

from typing import Any

from eigenlens.core.kernels.compile import inner
from eigenlens.core.kernels.vector import (
    CACHE_LINE,
    address_of,
    doubles,
    load,
    load_cells,
    load_scalar,
    multiply_add,
    prefetch,
    register,
    store,
    transpose_cells,
    width,
)

SHIFT, FACTOR = SUMS, SQUARES = range(2)

_RUNS_AHEAD = 8
_GROUP_CELLS = 1024


@inner
def accumulate(array: Any, index: int, vector: Any) -> None:
    store(array, index, load(array, index, vector) + vector)


@inner
def next_block(x: Any, turned: bool, stop: int, count: int, steps: int) -> tuple[int, int]:
    """Where the rows from `stop` on lie, and how many bytes of them each of `steps` prefetches."""
    if turned or not 0 < x.strides[0] <= 2 * x.shape[1] * x.itemsize:
        return address_of(x), 0
    return address_of(x) + stop * x.strides[0], min(CACHE_LINE, count * x.strides[0] // steps + 1)


@inner
def _turn(x: Any, column: int, lanes: int, first: int, count: int, scratch: Any) -> None:
    """Put one register's worth of columns into `scratch`, row by row."""
    side = width(register(scratch))
    for lane in range(0, lanes, side):
        for row in range(0, count, side):
            transpose_cells(x, column + lane, first + row, scratch, row * lanes + lane, lanes)
            later = address_of(x) + (first + row) * x.itemsize
            for run in range(column + lane + side, column + lane + 2 * side):
                prefetch(later + run * x.strides[0])


@inner
def pack_panels(
    x: Any,
    turned: bool,
    first: int,
    count: int,
    panels: tuple[int, int],
    columns: Any,
    rows: Any,
    scratch: Any,
    totals: Any,
    out: Any,
) -> None:
    """Add adjusted rows to `totals` and `out`, in a range of panels that are a register wide."""
    zero = doubles(register(out))
    lanes, padded = width(zero), columns.shape[1]
    # Follow memory: a few long rows at a time, and otherwise down whole columns.
    group = count if turned else max(8, min(count, _GROUP_CELLS // padded))
    ahead = group * x.strides[0] if padded <= 2 * _GROUP_CELLS else 16 * CACHE_LINE
    if panels[1] - panels[0] < padded // lanes:
        group, ahead = count, lanes * x.itemsize
    for top in range(0, count, group):
        for panel in range(panels[0], panels[1]):
            column = panel * lanes
            shift = load(columns, SHIFT * padded + column, zero)
            factor = load(columns, FACTOR * padded + column, zero)
            sums = squares = zero
            if turned:
                _turn(x, column, lanes, first, count, scratch)
            for row in range(top, min(top + group, count)):
                if turned:
                    value = load(scratch, row * lanes, zero) - shift
                else:
                    value = load_cells(x, first + row, column, zero) - shift
                    cell = address_of(x) + (first + row) * x.strides[0] + column * x.itemsize
                    prefetch(cell + ahead)
                if rows.shape[1]:
                    root = load_scalar(rows, FACTOR * rows.shape[1] + first + row)
                    value = (value - load_scalar(rows, first + row)) * root * factor
                    sums = sums + value * root
                else:
                    value = value * factor
                    sums = sums + value
                squares = multiply_add(value, value, squares)
                if len(out):
                    store(out, (panel - panels[0]) * out.shape[1] + row * lanes, value)
            accumulate(totals, SUMS * padded + column, sums)
            accumulate(totals, SQUARES * padded + column, squares)


@inner
def pack_shifted(
    x: Any, runs: tuple[int, int], cells: tuple[int, int], across: Any, along: Any, out: Any
) -> None:
    """Copy x[runs, cells] to `out`, less the shifts of the tables for each run and each cell."""
    zero = register(out)
    for run in range(runs[0], runs[1]):
        own = load_scalar(across, run) if across.shape[1] else 0.0
        start = (run - runs[0]) * out.shape[1] - cells[0]
        later = address_of(x) + (run + _RUNS_AHEAD) * x.strides[0]
        for cell in range(cells[0], cells[1], width(zero)):
            if cells[1] - cells[0] < x.shape[1]:  # Too short a run for the processor to foresee.
                prefetch(later + cell * x.itemsize)
            shift = load_cells(along, SHIFT, cell, zero)
            store(out, start + cell, load_cells(x, run, cell, zero) - shift - own)
