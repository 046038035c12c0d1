"""Rows that a reader hands out, held if they are few and else read again for each pass."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from eigenlens.core.machine import memory
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import StreamSource
from eigenlens.errors import InputError
from eigenlens.tables.matrices import open_in_memory

_LOADED_BYTES = 64 << 20  # Four batches: streaming would save little.
_MOST_HELD_BYTES = 1 << 30
_WIDEST_STREAMED = 2000  # Wider data takes many passes, so it is held if it fits.
_LEAST_COMPILED_WORK = 2e10  # A file is usually fitted once, so the kernels must pay at once.


def is_held(size: int, width: int) -> bool:
    """Whether measurements of this many bytes and columns are better read whole."""
    return size <= _LOADED_BYTES or (width > _WIDEST_STREAMED and memory.fits(3 * size))


def block_source(values: Any, columns: tuple[str, ...] | None) -> MemorySource:
    """A reader's values, whose results are plain arrays whatever the reader gave."""
    opened = open_in_memory(values)
    assert opened is not None
    source = MemorySource(opened.block, least_compiled_work=_LEAST_COMPILED_WORK)
    source.columns = columns
    return source


class FileSource(StreamSource):
    """The batches of files whose measurements take about `size` bytes."""

    def __init__(
        self, read: Callable[[], Iterator[MemorySource]], rows: int | None, size: int
    ) -> None:
        first = next((batch for batch in read() if batch.rows), None)
        if first is None:
            raise InputError("the data is empty; pass rows and columns of numbers")
        super().__init__(read, first, rows)
        self._estimate = size * first.rows // max(first.stored * first.dtype.itemsize, 1)

    @property
    def compiled(self) -> bool:
        return self.sparse or self.stored * self.width >= _LEAST_COMPILED_WORK

    def held(self) -> StreamSource:
        size = self.stored * self.dtype.itemsize
        if size > _MOST_HELD_BYTES or not memory.fits(4 * size):
            return self
        parts, other = [part for _, part in self.parts()], copy.copy(self)
        other._read = lambda: iter(parts)
        return other

    def _report(self, label: str, done: int) -> None:
        """The reader reports the share of its bytes, which it knows even for text."""
