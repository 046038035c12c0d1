"""Rows that arrive in batches, from files or from an iterable, and are never held at once."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from eigenlens import progress
from eigenlens.core.blocks.adjustment import working_dtype
from eigenlens.core.blocks.kinds import SparseRows
from eigenlens.core.machine import memory
from eigenlens.core.machine.devices import to_host
from eigenlens.core.sources.base import Pass, Result, Source, is_single
from eigenlens.core.sources.in_memory import MemorySource, Opener, require_room
from eigenlens.core.sources.names import matched
from eigenlens.errors import InputError

Reader = Callable[[], Iterator[MemorySource]]

_LEAST_PART_BYTES = 4 << 20  # Smaller batches are joined, to spare calls and feed the workers.


def _joined(parts: list[MemorySource]) -> MemorySource:
    first = parts[0]
    if len(parts) == 1:
        return first
    blocks = [part.block for part in parts]
    if sparse := [block.to_scipy() for block in blocks if isinstance(block, SparseRows)]:
        from scipy.sparse import vstack

        return first.holding(SparseRows.of(vstack(sparse, "csr")))
    return first.holding(np.concatenate([part.cells() for part in parts]))


def _gathered(batches: Iterator[MemorySource], least_bytes: int) -> Iterator[MemorySource]:
    """Join runs of small batches of one kind."""
    waiting: list[MemorySource] = []
    size = 0
    for batch in batches:
        # A copy, since a generator may refill one buffer.
        kept = batch.copied() if batch.nbytes < least_bytes else None
        if waiting and (
            kept is None or (kept.sparse, kept.dtype) != (waiting[0].sparse, waiting[0].dtype)
        ):
            yield _joined(waiting)
            waiting, size = [], 0
        if kept is None:
            yield batch
            continue
        waiting.append(kept)
        size += batch.nbytes
        if size >= least_bytes:
            yield _joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield _joined(waiting)


class StreamSource(Source):
    """Batches that `read` yields anew for each pass. `first` is one of them, and has rows."""

    def __init__(self, read: Reader, first: MemorySource, rows: int | None = None) -> None:
        self._read, self._first, self._rows, self._estimate = read, first, rows, 0
        self.dtype, self.width, self.sparse = first.dtype, first.width, first.sparse
        self.columns, self._epsilon = first.columns, first.epsilon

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
        return self._epsilon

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
                batch = matched(
                    batch, self.columns, self.width, f"block {number}", "the first block"
                )
                if batch.columns is None and self.columns is not None:
                    batch = batch.holding(batch.block)
                    batch.columns = self.columns
                self._epsilon = np.maximum(self._epsilon, batch.epsilon)
                yield batch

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

    def held(self) -> StreamSource:
        """The same rows, read for the last time if reading is slow and they are not too many."""
        return self

    def _report(self, label: str, done: int) -> None:
        progress.report(label, done / self._rows if self._rows else None)

    def _works(self, work: Pass) -> Iterator[tuple[int, MemorySource, Pass]]:
        for start, part in self.parts():
            self._report(work.label, start)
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

    def select(self, indices: Sequence[int]) -> StreamSource:
        chosen = copy.copy(self)  # Each batch is matched to the names as it arrives.
        chosen.columns = self.columns and tuple(self.columns[index] for index in indices)
        return chosen


class _OneShot(StreamSource):
    """An iterable is read once where that will do, since it may shuffle, be slow or run dry."""

    replayable = False

    def __init__(self, read: Reader, restartable: bool) -> None:
        batches = read()
        first = first_with_rows(batches)
        super().__init__(lambda: chain([first], batches), first)
        self._again = StreamSource(read, first) if restartable else None

    @property
    def compiled(self) -> bool:
        return self._first.compiled

    def replayed(self) -> Source | None:
        return self._again


def first_with_rows(batches: Iterator[MemorySource]) -> MemorySource:
    first = next((batch for batch in batches if batch.rows), None)
    if first is None:
        raise InputError("the data is empty; pass rows and columns of numbers")
    return first


def open_blocks(blocks: Iterable[Any], opener: Opener) -> Source:
    def read() -> Iterator[MemorySource]:
        for number, block in enumerate(blocks):
            if getattr(block, "ndim", None) == 1 or (
                isinstance(block, list | tuple) and block and np.isscalar(block[0])
            ):
                block = [block]  # One row.
            if (source := opener(block)) is None:
                raise InputError(f"block {number} is a {type(block).__name__}, not rows of numbers")
            yield source

    if not isinstance(blocks, list | tuple):
        return _OneShot(read, restartable=not isinstance(blocks, Iterator))
    opened = list(read())
    rows = sum(block.rows for block in opened)
    source = StreamSource(lambda: iter(opened), first_with_rows(iter(opened)), rows)
    dtypes = {block.dtype for block in opened}
    if len(dtypes) > 1:
        source.dtype = working_dtype(np.result_type(*dtypes), all(map(is_single, dtypes)))
    size = sum(block.nbytes for block in opened)
    if rows < source.width and memory.fits(3 * size):  # Only a whole matrix can be turned.
        whole, *others = (part for _, part in source.parts(size + 1))
        return source if others else whole
    return source
