"""Rows that a reader hands out, held if they are few and else read again for each pass."""

import copy
from collections.abc import Callable, Iterator

from eigenlens.core.machine import memory
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import StreamSource, first_with_rows
from eigenlens.io.shard import Shard

_LOADED_BYTES = 64 << 20  # Four batches: streaming would save little.
_MOST_HELD_BYTES = 1 << 30
_WIDEST_STREAMED = 2000  # Wider data takes many passes, so it is held if it fits.
LEAST_COMPILED_WORK = 2e10  # A file is usually fitted once, so the kernels must pay at once.


def is_small(size: int) -> bool:
    """Whether so many bytes are too few to be worth streaming."""
    return size <= _LOADED_BYTES


def is_held(size: int, width: int) -> bool:
    """Whether measurements of this many bytes and columns are better read whole."""
    return is_small(size) or (width > _WIDEST_STREAMED and memory.fits(3 * size))


def is_mapped(shard: Shard, width: int) -> bool:
    """Whether a file is better used in place: a wide matrix can then be turned, at no cost."""
    return width > _WIDEST_STREAMED and shard.path is not None and shard.path.suffix == ".npy"


class FileSource(StreamSource):
    """The batches of files whose measurements take about `size` bytes."""

    def __init__(
        self, read: Callable[[], Iterator[MemorySource]], rows: int | None, size: int
    ) -> None:
        first = first_with_rows(read())
        super().__init__(read, first, rows)
        self._estimate = size * first.rows // max(first.nbytes, 1)

    @property
    def compiled(self) -> bool:
        return (self.sparse or self.stored * self.width >= LEAST_COMPILED_WORK) and super().compiled

    def held(self) -> StreamSource:
        size = self.stored * self.dtype.itemsize
        if size > _MOST_HELD_BYTES or not memory.fits(4 * size):
            return self
        parts, other = [part for _, part in self.parts()], copy.copy(self)
        other._read = lambda: iter(parts)
        return other

    def _report(self, label: str, done: int) -> None:
        """The reader reports the share of its bytes, which it knows even for text."""
