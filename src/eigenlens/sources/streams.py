"""Rows that arrive in batches, from files or from an iterable, and are never held at once."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.blocks.adjustment import working_dtype
from eigenlens.blocks.kinds import SparseRows, to_host
from eigenlens.errors import InputError
from eigenlens.files.dataset import Dataset
from eigenlens.machine import memory
from eigenlens.sources.base import Pass, Result, Source, is_single
from eigenlens.sources.memory import MemorySource, Opener, require_room
from eigenlens.sources.names import matched

_LEAST_PART_BYTES = 4 << 20  # Smaller batches are joined, to spare calls and feed the workers.
_LOADED_BYTES = 64 << 20  # Anything smaller is simply held.
_WIDEST_STREAMED = 2000  # Wider data takes many passes, so it is held if it fits.
_LEAST_COMPILED_FILE_WORK = 2e10  # A file is usually fitted once, so the kernels must pay at once.


def _nbytes(part: MemorySource) -> int:
    return part.stored * part.dtype.itemsize


def _joined(parts: list[MemorySource]) -> MemorySource:
    first = parts[0]
    if len(parts) == 1:
        return first
    if first.sparse:
        from scipy.sparse import vstack

        return first.holding(
            SparseRows.of(vstack([part.block.to_scipy() for part in parts], "csr"))
        )
    return first.holding(np.concatenate([part.block for part in parts]))


def _gathered(batches: Iterator[MemorySource], least_bytes: int) -> Iterator[MemorySource]:
    """Join runs of small batches of one kind."""
    waiting: list[MemorySource] = []
    size = 0
    for batch in batches:
        joinable = _nbytes(batch) < least_bytes and (kept := batch.copied()) is not None
        if waiting and not (
            joinable and (kept.sparse, kept.dtype) == (waiting[0].sparse, waiting[0].dtype)
        ):
            yield _joined(waiting)
            waiting, size = [], 0
        if not joinable:
            yield batch
            continue
        waiting.append(kept)  # A copy, since a generator may refill one buffer.
        size += _nbytes(batch)
        if size >= least_bytes:
            yield _joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


class StreamSource(Source):
    def __init__(
        self, read: Callable[[], Iterator[MemorySource]], first: MemorySource, replayable: bool
    ) -> None:
        self._read, self._first, self.replayable = read, first, replayable
        self.dtype, self.width, self.sparse = first.dtype, first.width, first.sparse
        self.columns = first.columns
        self._rows: int | None = None
        self._estimate = 0
        self._from_file = False

    @property
    def rows(self) -> int:
        if self._rows is None:
            self._rows = sum(part.rows for _, part in self.parts())
        return self._rows

    @property
    def estimated_rows(self) -> int:
        unsure = self._rows is not None or self._estimate < 4 * self.width
        return self.rows if unsure else self._estimate

    @property
    def stored(self) -> int:
        return self.estimated_rows * self._first.stored // self._first.rows

    @property
    def epsilon(self) -> float | np.ndarray:
        return self._first.epsilon

    @property
    def compiled(self) -> bool:
        if self._from_file and not self.sparse:
            return self.stored * self.width >= _LEAST_COMPILED_FILE_WORK
        return super().compiled if self.replayable else self._first.compiled

    def _checked(self) -> Iterator[MemorySource]:
        for number, batch in enumerate(self._read()):
            wider = is_single(self.dtype) and not is_single(batch.dtype)
            if wider or (batch.dtype.kind == "c" and self.dtype.kind != "c"):
                raise InputError(
                    f"block {number} holds {batch.dtype} and the first holds {self.dtype}; "
                    "give all blocks one type"
                )
            if batch.dtype.kind != "c" and self.dtype.kind == "c":
                batch = batch.holding(batch.cells().astype(self.dtype))
            if batch.rows:
                yield matched(batch, self.columns, self.width, f"block {number}", "the first block")

    def parts(self, least_bytes: int = 0) -> Iterator[tuple[int, MemorySource]]:
        """One pass: each run of rows with the number of its first."""
        start = 0
        for part in _gathered(self._checked(), least_bytes or _LEAST_PART_BYTES):
            if self._rows is not None and start + part.rows > self._rows:
                start = -1
                break
            yield start, part
            start += part.rows
        if self._rows not in (None, start):
            raise InputError(
                "the data changed while it was being read; run again once it is stable"
            )
        self._rows = start

    def _works(self, work: Pass) -> Iterator[tuple[int, MemorySource, Pass]]:
        for start, part in self.parts():
            if not self._from_file:  # A file reports the share of its bytes.
                progress.report(work.label, start / self._rows if self._rows else None)
            own = work.adjustment.for_rows(start, start + part.rows)
            yield start, part, work._replace(adjustment=own, label="")

    def reduce(self, work: Pass, merge: Callable[[Result, Result], Result]) -> Result:
        results = (part.reduce(own, merge) for _, part, own in self._works(work))
        total = next(results)
        for result in results:
            total = merge(total, result)
        return total

    def map(self, work: Pass, width: int, dtype: np.dtype) -> np.ndarray:
        require_room(self._rows or self._estimate, width, dtype)
        results = (
            (start, to_host(part.map(own, width, dtype))) for start, part, own in self._works(work)
        )
        if self._rows is None:
            return np.concatenate([rows for _, rows in results])
        out = np.empty((self._rows, width), dtype)
        for start, rows in results:
            out[start : start + len(rows)] = rows
        return out

    def select(self, indices: Sequence[int]) -> "StreamSource":
        chosen = copy.copy(self)  # Each batch is matched to the names as it arrives.
        chosen.columns = self.columns and tuple(self.columns[index] for index in indices)
        return chosen


def open_files(dataset: Dataset, opener: Opener) -> Source:
    def named(values: Any) -> MemorySource:
        source = opener(values)
        assert source is not None
        source.columns = dataset.columns
        return source

    size, width = dataset.nbytes, dataset.n_columns
    if size <= _LOADED_BYTES or (width > _WIDEST_STREAMED and memory.fits(3 * size)):
        loaded = named(dataset.load())
        plain = MemorySource(loaded.block, least_compiled_work=_LEAST_COMPILED_FILE_WORK)
        plain.columns = dataset.columns
        return plain

    def read() -> Iterator[MemorySource]:
        return (named(batch.values) for batch in dataset.batches(labels=False))

    first = _first_with_rows(read())
    source = StreamSource(read, first, replayable=True)
    source._rows, source._from_file = dataset.n_rows, True
    source._estimate = size * first.rows // max(_nbytes(first), 1)
    return source


def _first_with_rows(batches: Iterator[MemorySource]) -> MemorySource:
    first = next((batch for batch in batches if batch.rows), None)
    if first is None:
        raise InputError("the data is empty; pass rows and columns of numbers")
    return first


def open_blocks(blocks: Iterable[Any], opener: Opener) -> Source:
    """A list is replayed. Any other iterable is read once, since it may shuffle or run dry."""

    def read() -> Iterator[MemorySource]:
        for number, block in enumerate(blocks):
            if getattr(block, "ndim", None) == 1 or (
                isinstance(block, list | tuple) and np.isscalar(block[0])
            ):
                block = [block]  # One row.
            if (source := opener(block)) is None:
                raise InputError(f"block {number} is a {type(block).__name__}, not rows of numbers")
            yield source

    if not isinstance(blocks, list | tuple):
        batches = read()
        first = _first_with_rows(batches)
        return StreamSource(lambda: chain([first], batches), first, replayable=False)
    opened = list(read())
    source = StreamSource(lambda: iter(opened), _first_with_rows(iter(opened)), replayable=True)
    source._rows = sum(block.rows for block in opened)
    dtypes = {block.dtype for block in opened}
    if len(dtypes) > 1:
        source.dtype = working_dtype(np.result_type(*dtypes), all(map(is_single, dtypes)))
    return source
