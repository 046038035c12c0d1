"""A matrix that is already in memory, cut into parts for the worker threads."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks import arithmetic
from eigenlens.core.blocks.adjustment import Adjustment, shift_sparse
from eigenlens.core.blocks.cells import BadCellError
from eigenlens.core.blocks.kinds import Block, Columns, PackedRows, SparseRows, on_device, take_rows
from eigenlens.core.machine import devices, memory, threads
from eigenlens.core.sources.base import Pass, Result, Source

_LEAST_PART_CELLS = 1 << 18  # Below this, waking a worker takes longer than the work.
_SETUP_CELLS = 1 << 18
_USUAL_PART_CELLS = 1 << 23
_REPORTED_WORK = 1 << 31  # Cells times effort: about a second.


class MemorySource(Source):
    in_memory = True
    _rows: int
    known_transpose: SparseRows | None = None
    _packed: PackedRows | None = None
    _least_compiled_work: float = 0

    def __init__(
        self, block: Block, origin: devices.Array | None = None, least_compiled_work: float = 0
    ) -> None:
        """`origin` is the user's array, if results must be converted back to its library."""
        self._origin, self._least_compiled_work = origin, least_compiled_work
        self._hold(block)

    def _hold(self, block: Block) -> None:
        self.block, self.dtype = block, devices.host_dtype(block)
        self._rows, self.width = block.shape
        self._packed = packed = block if isinstance(block, PackedRows) else None
        self.sparse = packed is not None and packed.sparse
        self.transposable = packed is None or packed.transposable
        self.known_transpose = self.traced = None

    def holding(self, block: Block) -> MemorySource:
        other = copy.copy(self)
        other._hold(block)
        return other

    @property
    def rows(self) -> int:
        return self._rows

    @property
    def stored(self) -> int:
        return self._packed.stored if self._packed else self.rows * self.width

    @property
    def nbytes(self) -> int:
        return self.stored * self.dtype.itemsize

    @property
    def compiled(self) -> bool:
        work = self.stored * min(self.rows, self.width)
        return (self.sparse or work >= self._least_compiled_work) and super().compiled

    @property
    def epsilon(self) -> float | np.ndarray:
        if self._origin is not None:
            return devices.epsilon(self._origin)
        return self._packed.epsilon if self._packed else super().epsilon

    def cells(self) -> np.ndarray:
        """The rows as one dense array on the host."""
        return devices.to_host(self.block)

    def copied(self) -> MemorySource | None:
        """The rows in host memory of their own, or None where one array would round them."""
        block = self._packed.copy() if self._packed else np.array(self.cells())
        return None if block is None else self.holding(block)

    def _is_shared(self, work: Pass) -> bool:
        """Whether the function takes all the cores for one block, so that parts must take turns."""
        if on_device(self.block):
            return True
        return work.compiled is not None and arithmetic.uses_all_cores(self.block, work.compiled)

    def _part_count(self, work: Pass) -> int:
        cells, rows = self.stored * (self._packed.cell_cost if self._packed else 1), self.rows
        needed = -(-rows // work.most_rows)
        if self._is_shared(work):  # Parts then serve only to report progress and to bound rounding.
            return max(needed, min(int(cells * work.effort / _REPORTED_WORK), rows // 4096), 1)
        # Parts that were small beside their results would multiply the memory, not the speed.
        most = min(cells // max(_LEAST_PART_CELLS, work.result_cells), rows)
        if most < 2:
            return needed
        # Each part is set up and merged by one thread at a time, which limits the useful number.
        useful = math.sqrt(cells * work.effort / (_SETUP_CELLS + 4 * work.result_cells))
        workers = min(threads.cores(), most, max(int(useful), 2))
        wanted = max(cells // max(_USUAL_PART_CELLS, 128 * work.result_cells), needed, 1)
        return min(-(-wanted // workers) * workers, rows)

    def _spans(self, count: int) -> list[tuple[int, int]]:
        packed = self._packed
        edges = packed.edges(count) if packed else np.arange(count + 1) * self.rows // count
        return [(start, stop) for start, stop in pairwise(edges.tolist()) if stop > start]

    def _run(self, work: Pass, block: Block, adjustment: Adjustment, *out: Any) -> Any:
        try:
            if not on_device(block):
                return work.function(block, adjustment, *out)
            with devices.selected(block):
                return work.function(block, adjustment, *out)
        except BadCellError as error:
            raise error.named(self.columns) from None

    def _results(self, work: Pass, count: int, out: Any = None) -> Iterator[Any]:
        def run(span: tuple[int, int]) -> Any:
            rows = slice(*span)
            target = () if out is None else (take_rows(out, rows),)
            return self._run(
                work, take_rows(self.block, rows), work.adjustment.for_rows(*span), *target
            )

        spans = self._spans(count)
        results = map(run, spans) if self._is_shared(work) else threads.run_in_order(run, spans)
        for done, result in enumerate(results, 1):
            progress.report(work.label, done / len(spans))
            yield result

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        count = self._part_count(work)
        if count == 1:
            progress.report(work.label, None)
            return self._run(work, self.block, work.adjustment)
        results = self._results(work, count)
        total = next(results)
        for result in results:
            total = merge(total, result)
        return total

    def fill(self, work: Pass, out: Any) -> None:
        count = self._part_count(work)
        if count == 1 or on_device(self.block):  # A slice of a device array need not be a view.
            self._run(work, self.block, work.adjustment, out)
        else:
            for _ in self._results(work, count, out):
                pass

    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        if on_device(self.block):
            with devices.selected(self.block):
                out = devices.empty_beside((self.rows, width), dtype, self.block)
        else:
            require_room(self.rows, width, dtype)
            order = arithmetic.result_order(self.block)
            out = np.empty((self.rows, width), dtype, order)
        if self.rows:
            self.fill(work, out)
        return out

    def select(self, indices: Sequence[int]) -> MemorySource:
        packed = self._packed or Columns(list(self.cells().T), self.dtype)
        chosen = self.holding(packed.select(indices))
        chosen.columns = self.columns and tuple(self.columns[i] for i in indices)
        return chosen

    def transposed(self) -> MemorySource:
        if isinstance(self.block, PackedRows):
            other = self.holding(self.known_transpose or self.block.transposed())
        else:
            other = self.holding(self.block.T)
        other.columns = None
        return other

    def absorb(self, shift: np.ndarray) -> MemorySource:
        assert isinstance(self.block, SparseRows)
        return self.holding(shift_sparse(self.block, shift))

    def refilled(self, filled: MemorySource) -> Any:
        """A copy of the input with the cells of `filled`, whose columns may be in another order."""
        block = filled.block
        if isinstance(block, SparseRows):
            return block.to_scipy().copy()
        return self.native(
            block if on_device(block) and block is not self.block else filled.cells()
        )

    def native(self, array: Any) -> Any:
        if self._origin is None or not isinstance(array, np.ndarray):
            return array
        return devices.like(array, self._origin)


Opener = Callable[[Any], MemorySource | None]


def require_room(rows: int, width: int, dtype: np.dtype) -> None:
    memory.require(
        rows * width * dtype.itemsize,
        f"a result of {rows:,} rows and {width:,} columns",
        "ask for fewer components, or work on fewer rows at a time",
    )
