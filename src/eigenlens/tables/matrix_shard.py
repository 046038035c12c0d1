"""An array, a stream or a Dask collection as a shard, so that `read` takes whatever `pca` does."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eigenlens.core.sources.in_memory import MemorySource
from eigenlens.errors import InputError
from eigenlens.io import batches
from eigenlens.io.batches import Batch
from eigenlens.io.roles import Role
from eigenlens.tables.matrices import open_matrix


class MatrixShard:
    """Measurements alone: it has no columns to choose among."""

    path: Path | None = None
    names: tuple[str, ...] | None = None
    title, kind = "the data", "memory"
    samples: tuple[str, ...] = ()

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
        if not isinstance(self.source, MemorySource):
            raise InputError("this needs all rows at once; pass an array, a table or a path")
        return _values(self.source)

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        if hasattr(self.source, "parts"):
            yield from ((Batch(_values(part), None), 0) for _, part in self.source.parts())
            return
        values = self.load(columns)
        rows = values.shape[0]
        for cut in batches.row_slices(rows, self.nbytes(()) / max(rows, 1), batches.BATCH_BYTES):
            yield Batch(values[cut], None), cut.stop / rows

    def split(self) -> list["MatrixShard"]:
        return [self]


def _values(source: MemorySource) -> Any:
    return source.block.to_scipy() if source.sparse else source.cells()
