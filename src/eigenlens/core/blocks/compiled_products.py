"""Products of real dense cells with some vectors: lay out the work and call the kernels."""

import threading
from typing import NamedTuple

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.compiled_dense import READING, by_runs, optional_table, readable
from eigenlens.core.blocks.kinds import Block
from eigenlens.core.blocks.results import add
from eigenlens.core.kernels.products import by_columns, by_rows
from eigenlens.core.kernels.team import task_count
from eigenlens.core.kernels.tile import DOT_COLUMNS, DOT_ROWS, TILE_REGISTERS, TILE_ROWS
from eigenlens.core.kernels.vector import REGISTER_BYTES
from eigenlens.core.kernels.workspace import (
    aligned_empty,
    aligned_zeros,
    padded,
    rounded_up,
    row_length,
    summed,
    tiles,
)

# Of a block: under half of the second-level cache, which processors with AVX-512 have twice of.
_CACHED_BYTES = 6 * 1024 * REGISTER_BYTES
_FEW = 2 * DOT_COLUMNS  # Vectors, whose products cost little more than reading the cells.
_MOST_KEPT_CELLS = 1 << 18  # Of vectors whose work arrays are kept for the next step.


class _Shape(NamedTuple):
    """All that the work arrays depend on."""

    width: int
    vectors: int
    dtype: np.dtype
    turned: bool
    in_place: bool
    tasks: int

    def steps(self) -> tuple[int, int]:
        """The runs and cells of a block: it should stay in the cache, and pay for its sums."""
        width, count, size = self.width, self.vectors, self.dtype.itemsize
        if self.turned and count <= _FEW:  # A few long runs stream best.
            return 2 * max(count, DOT_ROWS), 2 * TILE_REGISTERS * 1024 // size
        if self.turned:
            runs, unit = -(-width // -(-width // 200)), 8 * TILE_REGISTERS * 64 // size
            return runs, max(_CACHED_BYTES // ((runs + count) * size * unit), 1) * unit
        cells = width if self.in_place else min(padded(width, size), 16384 // size)
        unit = 12 if count <= _FEW else 96
        return min(max(_CACHED_BYTES // (2 * cells * size * unit), 1) * unit, 192), cells


class _Workspace:
    def __init__(self, shape: _Shape) -> None:
        width, count, dtype, turned, in_place, tasks = self.shape = shape
        size, steps = dtype.itemsize, shape.steps()
        lanes, wide, apart = (
            padded(1, size),
            padded(max(count, TILE_ROWS), size),
            row_length(steps[1], size),
        )
        # Inner products waste their lanes on short rows, and outer ones on few vectors.
        outer = not turned and (width <= 2 * lanes + 8 or count > max(_FEW, lanes))
        rows, length = (width, count) if outer else (count, width)
        right = aligned_zeros((rounded_up(rows, TILE_ROWS), row_length(length, size)), dtype)
        self.vectors = right[:rows, :length] if outer else right[:rows, :length].T
        self.offsets, self.sums = np.zeros((1, count)), np.zeros((tasks, wide + 16))
        self.back_shape = (width + 1, wide) if turned else (count, row_length(width + 1, size))
        self.nothing = np.empty((0, 0), dtype)
        self.arguments = (
            steps,
            *([in_place] if turned else [in_place, outer]),
            aligned_empty((tasks, steps[0] + TILE_ROWS, apart), dtype),
            right,
            self.offsets,
            tiles(tasks, dtype),
            aligned_empty((tasks, count, apart) if turned else (tasks, steps[0], wide), dtype),
        )


class _Last(threading.local):
    workspace: _Workspace | None = None


_last = _Last()


def _workspace(shape: _Shape) -> _Workspace:
    """Setting one up takes a fifth of a Lanczos step on a matrix that lies in the cache."""
    if (found := _last.workspace) is None or found.shape != shape:
        found = _Workspace(shape)
        _last.workspace = found if shape.width * shape.vectors <= _MOST_KEPT_CELLS else None
    return found


def products(
    block: Block,
    adjustment: Adjustment,
    vectors: np.ndarray,
    offsets: np.ndarray,
    scores: np.ndarray | None,
    back: bool,
) -> np.ndarray | None:
    (width, count), total, work = vectors.shape, None, None
    tasks = task_count(block.shape[0] * width * (READING + count * (1 + back)))
    for span, cells, own in readable(block, adjustment):
        runs, turned = by_runs(cells)
        in_place = own.shift is None and own.row_shift is None and cells.dtype == vectors.dtype
        # Many vectors read a strip of the columns again and again, which is quicker from a copy.
        shape = _Shape(
            width,
            count,
            vectors.dtype,
            turned,
            in_place and not (turned and count > 2 * _FEW),
            tasks,
        )
        if work is None or work.shape != shape:
            work = _workspace(shape)
            work.vectors[:], work.offsets[0] = vectors, offsets
        target = work.nothing if scores is None else scores[span].T if turned else scores[span]
        contiguous = target.shape[1] <= 1 or target.strides[1] == target.itemsize
        kept = target if contiguous else np.empty(target.shape, target.dtype)
        backs = aligned_zeros((tasks, work.back_shape[0] * back, work.back_shape[1]))
        tables = (
            optional_table(own.shift, None, width),
            optional_table(own.row_shift, own.row_factor, len(cells)),
        )
        work.sums.fill(0)
        kernel = by_columns if turned else by_rows
        kernel(runs, *tables, *work.arguments, kept, backs, work.sums, tasks=tasks)
        if not contiguous:
            target[...] = kept
        if back:
            part = summed(backs)[:, :count] if turned else summed(backs)[:, : width + 1].T
            part[width] = summed(work.sums)[:count]
            total = add(total, part)
    return total
