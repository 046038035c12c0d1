"""A source whose gaps are filled, at once in memory or else anew in each pass."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment
from eigenlens.core.blocks.kinds import Block, beside
from eigenlens.core.blocks.missing import copy_filled, filled_block, on_host
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Pass, Result, Source
from eigenlens.core.sources.in_memory import MemorySource

Fill = Callable[[np.ndarray], np.ndarray]


def _after_filling(
    block: Block, adjustment: Adjustment, *out: Any, fill: Fill, function: Callable[..., Any]
) -> Any:
    return function(filled_block(block, adjustment.first_row, fill), adjustment, *out)


def _copy(block: Block, adjustment: Adjustment, out: Any, *, fill: Fill) -> None:
    if isinstance(block, np.ndarray):
        copy_filled(block, adjustment.first_row, fill, out)
    else:
        filled = filled_block(on_host(block), adjustment.first_row, fill)
        out[...] = beside(MemorySource(filled).cells(), out)


class FilledSource(Source):
    def __init__(self, source: Source, fill: Fill) -> None:
        self._source, self._fill = source, fill
        self.dtype, self.width, self.sparse = source.dtype, source.width, source.sparse
        self.columns = source.columns

    @property
    def rows(self) -> int:
        return self._source.rows

    @property
    def stored(self) -> int:
        return self._source.stored

    @property
    def epsilon(self) -> float | np.ndarray:
        return self._source.epsilon

    @property
    def compiled(self) -> bool:
        return self._source.compiled

    def _filling(self, work: Pass) -> Pass:
        function = partial(_after_filling, fill=self._fill, function=work.function)
        return work._replace(function=function, effort=work.effort + 8)

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        return self._source.reduce(self._filling(work), merge)

    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        return self._source.map(self._filling(work), width, dtype)

    def select(self, indices: Sequence[int]) -> Source:
        raise NotImplementedError("columns are matched before they are filled")

    def native(self, array: Any) -> Any:
        return self._source.native(array)


def filled_cells(source: Source, fill: Fill, dtype: np.dtype) -> Any:
    """All rows as one dense array."""
    work = Pass(partial(_copy, fill=fill), Adjustment(), "filling gaps", effort=8)
    return source.map(work, source.width, dtype)


def filled_copy(source: MemorySource, fill: Fill) -> MemorySource:
    size = source.stored * source.dtype.itemsize
    memory.require(size, "a copy with the gaps filled", "work on fewer rows at a time")
    if isinstance(source.block, np.ndarray):  # The workers can share it.
        return source.holding(filled_cells(source, fill, source.dtype))
    return source.holding(filled_block(source.block, 0, fill))


def filled_source(source: Source, fill: Fill) -> Source:
    if isinstance(source, MemorySource) and memory.fits(3 * source.stored * source.dtype.itemsize):
        return filled_copy(source, fill)
    return FilledSource(source, fill)
