"""A matrix that is already in memory, cut into parts for the worker threads."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks.adjustment import exceeds_float64, shift_sparse
from eigenlens.core.blocks.kinds import (
    Block,
    Columns,
    SparseRows,
    beside,
    empty_beside,
    host_dtype,
    on_device,
    stored_cells,
    take_rows,
    to_host,
)
from eigenlens.core.machine import memory, threads
from eigenlens.core.sources.base import Pass, Result, Source, storage_epsilon

_LEAST_PART_CELLS = 1 << 18  # Below this, waking a worker takes longer than the work.
_SETUP_CELLS = 1 << 18
_USUAL_PART_CELLS = 1 << 23
_SPARSE_CELL_COST = 4  # In dense cells.


class MemorySource(Source):
    in_memory = True

    def __init__(self, block: Block, origin: Any = None, least_compiled_work: float = 0) -> None:
        """`origin` is the user's array, if results must be converted back to its library."""
        self._origin, self._least_compiled_work = origin, least_compiled_work
        self._hold(block)

    def _hold(self, block: Block) -> None:
        self.block, self.dtype, self.width = block, host_dtype(block), block.shape[1]
        self.sparse = isinstance(block, SparseRows)
        self.transposable = not isinstance(block, Columns)
        self.known_transpose: SparseRows | None = None

    def holding(self, block: Block) -> "MemorySource":
        other = copy.copy(self)
        other._hold(block)
        return other

    @property
    def rows(self) -> int:
        return self.block.shape[0]

    @property
    def stored(self) -> int:
        return stored_cells(self.block)

    @property
    def compiled(self) -> bool:
        return super().compiled and (
            self.sparse or self.stored * min(self.block.shape) >= self._least_compiled_work
        )

    @property
    def epsilon(self) -> float | np.ndarray:
        if isinstance(self.block, Columns):
            return np.array([storage_epsilon(array.dtype) for array in self.block.arrays])
        if self._origin is not None and "bfloat16" in str(self._origin.dtype):  # Unknown to NumPy.
            return 2.0**-7
        return super().epsilon

    def cells(self) -> np.ndarray:
        """The rows as one dense array on the host."""
        block = self.block
        if isinstance(block, Columns):
            return np.array(block.arrays, block.dtype).T
        return to_host(block.to_scipy() if self.sparse else block)

    def copied(self) -> "MemorySource | None":
        """The rows in host memory of their own, or None where one array would round them."""
        if self.sparse:
            return self.holding(SparseRows.of(self.block.to_scipy().copy()))
        if isinstance(self.block, Columns) and any(map(exceeds_float64, self.block.arrays)):
            return None
        return self.holding(np.array(self.cells()))

    def _part_count(self, work: Pass) -> int:
        cells, rows = self.stored * (_SPARSE_CELL_COST if self.sparse else 1), self.rows
        needed = -(-rows // work.most_rows)
        # Parts that were small beside their results would multiply the memory, not the speed.
        most = min(cells // max(_LEAST_PART_CELLS, work.result_cells), rows)
        if most < 2 or on_device(self.block):
            return needed
        # Each part is set up and merged by one thread at a time, which limits the useful number.
        useful = math.sqrt(cells * work.effort / (_SETUP_CELLS + 4 * work.result_cells))
        workers = min(threads.cores(), most, max(int(useful), 2))
        wanted = max(cells // max(_USUAL_PART_CELLS, 128 * work.result_cells), needed, 1)
        return min(-(-wanted // workers) * workers, rows)

    def _spans(self, count: int) -> list[tuple[int, int]]:
        edges = np.arange(count + 1) * self.rows // count
        if self.sparse:  # Share out the stored cells and the rows alike.
            work = self.block.pointers + np.arange(self.rows + 1)
            edges[1:-1] = np.searchsorted(work, np.linspace(work[0], work[-1], count + 1)[1:-1])
        return [(start, stop) for start, stop in pairwise(edges.tolist()) if stop > start]

    def _results(self, work: Pass, count: int, out: Any = None) -> Iterator[Any]:
        def run(span: tuple[int, int]) -> Any:
            rows = slice(*span)
            target = () if out is None else (take_rows(out, rows),)
            return work.function(
                take_rows(self.block, rows), work.adjustment.for_rows(*span), *target
            )

        spans = self._spans(count)
        results = map(run, spans) if on_device(self.block) else threads.run_in_order(run, spans)
        for done, result in enumerate(results, 1):
            progress.report(work.label, done / len(spans))
            yield result

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        count = self._part_count(work)
        if count == 1:
            progress.report(work.label, None)
            return work.function(self.block, work.adjustment)
        results = self._results(work, count)
        total = next(results)
        for result in results:
            total = merge(total, result)
        return total

    def fill(self, work: Pass, out: Any) -> None:
        count = self._part_count(work)
        if count == 1 or on_device(self.block):  # A slice of a device array need not be a view.
            work.function(self.block, work.adjustment, out)
        else:
            for _ in self._results(work, count, out):
                pass

    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        require_room(self.rows, width, dtype)
        if isinstance(self.block, Columns):  # A table can then take the columns over as they are.
            out = np.empty((self.rows, width), dtype, "F")
        else:
            out = empty_beside((self.rows, width), dtype, self.block)
        if self.rows:
            self.fill(work, out)
        return out

    def select(self, indices: Sequence[int]) -> "MemorySource":
        block = self.block
        if isinstance(block, Columns):
            chosen = self.holding(Columns([block.arrays[i] for i in indices], block.dtype))
        else:
            chosen = self.holding(Columns([block[:, i] for i in indices], block.dtype))
        chosen.columns = self.columns and tuple(self.columns[i] for i in indices)
        return chosen

    def transposed(self) -> "MemorySource":
        if self.sparse:
            return self.holding(
                self.known_transpose or SparseRows.of(self.block.to_scipy().T.tocsr())
            )
        return self.holding(self.block.T)

    def absorb(self, shift: np.ndarray) -> "MemorySource":
        return self.holding(shift_sparse(self.block, shift))

    def refilled(self, filled: "MemorySource") -> Any:
        """A copy of the input with the cells of `filled`, whose columns may be in another order."""
        block = filled.block
        if filled.sparse:
            return block.to_scipy().copy()
        return self.native(
            block if on_device(block) and block is not self.block else filled.cells()
        )

    def native(self, array: Any) -> Any:
        if self._origin is None or not isinstance(array, np.ndarray):
            return array
        return beside(array, self._origin)


Opener = Callable[[Any], MemorySource | None]


def require_room(rows: int, width: int, dtype: np.dtype) -> None:
    memory.require(
        rows * width * dtype.itemsize,
        f"a result of {rows:,} rows and {width:,} columns",
        "ask for fewer components, or work on fewer rows at a time",
    )
