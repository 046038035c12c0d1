"""A source whose blocks go through a function: at once in memory, or else anew in each pass."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from eigenlens.core.blocks.adjustment import Adjustment, pieces, working_dtype
from eigenlens.core.blocks.kinds import Block, on_device, storage_epsilon, take_rows
from eigenlens.core.machine import devices, memory
from eigenlens.core.machine.pieces import cached_rows
from eigenlens.core.sources.base import Pass, Result, Source, is_single
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import StreamSource

# From a block and the number of its first row, to a block of floats with the same shape.
Conversion = Callable[[Block, int], Block]

_EFFORT = 8


def float_dtype(source: Source) -> np.dtype:
    dtype = source.dtype
    return dtype if dtype.kind in "fc" else working_dtype(dtype, is_single(dtype))


def _after(
    block: Block, adjustment: Adjustment, *out: Any, convert: Conversion, work: Callable[..., Any]
) -> Any:
    return work(convert(block, adjustment.first_row), adjustment, *out)


def _copy(block: Block, adjustment: Adjustment, out: Any, *, convert: Conversion) -> None:
    """Piece by piece, so that each is converted while it is in the cache."""
    for span, piece, own in pieces(block, adjustment, cached_rows(block.shape[1])):
        devices.write(out, (span, slice(None)), MemorySource(convert(piece, own.first_row)).cells())


class ConvertedSource(Source):
    def __init__(self, source: Source, convert: Conversion, sparse: bool) -> None:
        self._source, self._convert = source, convert
        self.dtype, self.width, self.sparse = float_dtype(source), source.width, sparse
        self.columns, self.replayable = source.columns, source.replayable

    @property
    def rows(self) -> int:
        return self._source.rows

    @property
    def estimated_rows(self) -> int:
        return self._source.estimated_rows

    @property
    def stored(self) -> int:
        return self._source.stored if self.sparse else super().stored

    @property
    def epsilon(self) -> float | np.ndarray:
        return np.maximum(self._source.epsilon, storage_epsilon(self.dtype))

    @property
    def compiled(self) -> bool:
        return self._source.compiled

    def _converting(self, work: Pass) -> Pass:
        function = partial(_after, convert=self._convert, work=work.function)
        # A block is converted whole, and a dense copy of a large one may not fit.
        most_rows = min(work.most_rows, max((1 << 23) // self.width, 64))
        return work._replace(function=function, effort=work.effort + _EFFORT, most_rows=most_rows)

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        return self._source.reduce(self._converting(work), merge)

    def map(self, work: Pass, width: int, dtype: np.dtype) -> Any:
        return self._source.map(self._converting(work), width, dtype)

    def select(self, indices: Sequence[int]) -> Source:
        raise NotImplementedError("columns are matched before they are converted")

    def native(self, array: Any) -> Any:
        return self._source.native(array)

    def batches(self, least_bytes: int) -> Iterator[tuple[int, Source]]:
        if not isinstance(self._source, StreamSource):
            yield 0, self
            return
        for start, part in self._source.parts(least_bytes):
            yield start, part.holding(self._convert(part.block, start))


class PatchedSource(ConvertedSource):
    """Only a few rows change. A pass takes the runs between them as they lie, without a copy."""

    def __init__(self, source: Source, convert: Conversion, changed: np.ndarray) -> None:
        super().__init__(source, convert, source.sparse)
        self._changed = changed

    def _in_runs(
        self, block: Block, adjustment: Adjustment, *, work: Pass, merge: Callable[..., Result]
    ) -> Result:
        height, own = block.shape[0], self._changed - adjustment.first_row
        edges = np.unique(np.r_[0, own, own + 1, height].clip(0, height)).tolist()
        results = []
        for start, stop in pairwise(edges):
            run, adjusted = take_rows(block, slice(start, stop)), adjustment.for_rows(start, stop)
            run = self._convert(run, adjusted.first_row) if start in own else run
            results.append(work.function(run, adjusted))
        return reduce(merge, results)

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        function = partial(self._in_runs, work=work, merge=merge)
        return self._source.reduce(work._replace(function=function), merge)


def batches(source: Source, least_bytes: int) -> Iterator[tuple[int, Source]]:
    """One reading: a stream's runs of rows with the number of the first, or any other whole."""
    if isinstance(source, ConvertedSource):
        return source.batches(least_bytes)
    return source.parts(least_bytes) if isinstance(source, StreamSource) else iter([(0, source)])


def converted_cells(source: Source, convert: Conversion, dtype: np.dtype) -> Any:
    """All rows as one dense array."""
    work = Pass(partial(_copy, convert=convert), Adjustment(), "preparing", effort=_EFFORT)
    return source.map(work, source.width, dtype)


def converted_copy(source: MemorySource, convert: Conversion) -> MemorySource:
    memory.require(source.nbytes, "a copy of the rows", "work on fewer rows at a time")
    if isinstance(source.block, np.ndarray):  # The workers can share it.
        return source.holding(converted_cells(source, convert, float_dtype(source)))
    return source.holding(convert(source.block, 0))


def patched(source: Source, convert: Conversion, changed: list[np.ndarray]) -> Source:
    """As `converted`, where only the rows with these numbers change."""
    if isinstance(source, MemorySource) and source.rows >= source.width and not source.sparse:
        # Each costs two more calls, which take as long as copying a piece does.
        is_few = sum(map(len, changed)) < source.rows // cached_rows(source.width)
        if is_few and not on_device(source.block):
            return PatchedSource(source, convert, np.concatenate(changed))
    return converted(source, convert)


def converted(source: Source, convert: Conversion, keeps_zeros: bool = True) -> Source:
    """`keeps_zeros` says that a sparse block stays sparse."""
    sparse = source.sparse and keeps_zeros
    if isinstance(source, MemorySource):
        cells = source.stored if sparse else source.rows * source.width
        if memory.fits(3 * cells * float_dtype(source).itemsize):
            return converted_copy(source, convert)
    return ConvertedSource(source, convert, sparse)
