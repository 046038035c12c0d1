"""Matrix Market files."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import scipy.io

from eigenlens.files.arrays import SparseFile
from eigenlens.files.paths import is_gzipped
from eigenlens.files.shard import Hints, reading

_MOST_PACKING = 1032  # No gzip file unpacks to more than this many times its size.


class MarketFile(SparseFile):
    """A sparse or dense matrix as text, plain or gzipped."""

    def __init__(self, path: Path, title: str, hints: Hints) -> None:
        super().__init__(path, title, hints)
        self._compressed = is_gzipped(path)
        with self._open() as stream:
            rows, width, entries, *_ = scipy.io.mminfo(stream)
            # SciPy allocates all that the header declares before it reads any of it.
            packing = _MOST_PACKING if self._compressed else 1
            if entries > 2 * packing * path.stat().st_size:
                raise ValueError(f"it is too short for the {entries:,} entries that it declares")
        self._declare((rows, width), 16 * entries)

    def _stored(self) -> Any:
        with self._open() as stream:
            return scipy.io.mmread(stream, spmatrix=False)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        damage = (ValueError, OverflowError, EOFError, zlib.error)
        with reading(self.title, "a Matrix Market file", *damage), self._file.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if self._compressed else raw
            # Given a stream that can seek, SciPy rewinds it too far and aborts the process.
            yield SimpleNamespace(read=stream.read)
