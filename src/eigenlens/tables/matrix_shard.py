"""An array, a stream or a Dask collection as a shard, so that `read` takes whatever `pca` does."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eigenlens.core.blocks.kinds import SparseRows, take_rows
from eigenlens.core.machine import memory
from eigenlens.core.sources.base import Source
from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.core.sources.streams import StreamSource
from eigenlens.errors import InputError
from eigenlens.io import batches
from eigenlens.io.batches import Batch
from eigenlens.io.roles import Role
from eigenlens.tables.file_source import FileSource
from eigenlens.tables.matrices import open_matrix


class MatrixShard:
    """Measurements alone: it has no columns to choose among."""

    path: Path | None = None
    names: tuple[str, ...] | None = None
    title, kind = "the data", "memory"
    samples: tuple[str, ...] = ()
    id_column: str | None = None  # What labels the rows, as a field's times do.

    def __init__(self, data: Any, transpose: bool, codes: Sequence[float]) -> None:
        source = open_matrix(data, codes)
        if transpose and not source.transposable:
            raise InputError("only files and whole arrays can be transposed; turn it beforehand")
        self.source = source.transposed() if transpose else source
        self.has_header, self.width = self.source.columns is not None, self.source.width
        self.n_rows = self.source.rows if self.source.in_memory else None
        self.notes: list[str] = []

    def roles(self) -> dict[str, Role]:
        return {}

    def nbytes(self, columns: Sequence[str]) -> int:
        return self.source.stored * self.source.dtype.itemsize if self.source.replayable else 0

    def load(self, columns: Sequence[str]) -> Any:
        return values_of(self.source)

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        done = 0
        for values in batches_of(self.source):
            done += values.shape[0]
            yield Batch(values, None), done / self.n_rows if self.n_rows else 0

    def split(self) -> list[MatrixShard]:
        return [self]


def values_of(source: Source) -> Any:
    """All rows, as a dense or sparse array."""
    if isinstance(source, MemorySource):
        if isinstance(source.block, SparseRows):
            return source.block.to_scipy()
        if not isinstance(source.block, np.ndarray):
            memory.require(source.nbytes, "a dense copy of the rows", "choose fewer of them")
        return source.cells()
    if not isinstance(source, FileSource):
        raise InputError("this needs all rows at once; pass an array, a table or a path")
    memory.require(3 * source.stored * source.dtype.itemsize, "holding all rows", "choose fewer")
    return batches.stacked(list(batches_of(source)))


def batches_of(source: Source) -> Iterator[Any]:
    """Runs of rows of a bounded size, each as a dense or sparse array."""
    if isinstance(source, StreamSource):
        yield from (values_of(part) for _, part in source.parts())
    elif not isinstance(source, MemorySource):
        yield values_of(source)
    else:
        row_bytes = source.nbytes / max(source.rows, 1)
        for cut in batches.row_slices(source.rows, row_bytes, batches.BATCH_BYTES):
            yield values_of(source.holding(take_rows(source.block, cut)))
