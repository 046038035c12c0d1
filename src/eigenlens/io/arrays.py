"""NumPy's .npy files and SciPy's sparse .npz files."""

from __future__ import annotations

import copy
import math
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, BinaryIO, Self

import numpy as np

from eigenlens.core.machine import memory
from eigenlens.errors import InputError
from eigenlens.io import batches
from eigenlens.io.batches import Batch, row_ranges
from eigenlens.io.damage import reading
from eigenlens.io.options import ReadOptions

if TYPE_CHECKING:
    from eigenlens.io.roles import Role

# Row pointers and result vectors take memory for empty rows and columns too, so a tiny file that
# only declares a vast shape must be stopped before anything is allocated.
MAX_SPARSE_SIDE = 2**31 - 1
# Past the widest usual hashing of features, a side must have an entry for every 128 places.
_ALWAYS_READ_SIDE, _MOST_PLACES_A_BYTE = 2**22, 8
BAD_ARRAY = (ValueError, EOFError, OverflowError, TokenError, SyntaxError)
_INDEX_MEMBERS = ("indices", "indptr", "row", "col", "coords", "offsets")


class MatrixFile:
    """What the formats without column names share."""

    names: tuple[str, ...] | None = None
    samples: tuple[str, ...] = ()
    has_header = False
    kind = "dense"
    width: int
    n_rows: int | None
    path: Path | None

    def __init__(self, path: Path, title: str, options: ReadOptions) -> None:
        self.path = self._file = path
        self.title, self._transpose = title, options.transpose
        self.notes: list[str] = []

    def roles(self) -> dict[str, Role]:
        return {}

    def _check(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        if dtype.kind not in "biufc":
            raise InputError(f"{self.title} holds {dtype} values; save an array of plain numbers")
        if len(shape) != 2 or shape[1] == 0:
            raise InputError(
                f"{self.title} has shape {shape}; save a matrix with one row for each observation"
            )


class DenseFile(MatrixFile):
    """A matrix of which any range of rows can be read."""

    _rows: range
    _dtype: np.dtype[Any]
    _chunk = 1  # This many rows are unpacked together.

    def nbytes(self, columns: Sequence[str]) -> int:
        return len(self._rows) * self.width * self._dtype.itemsize

    def split(self) -> list[Self]:
        parts = []
        for rows, _ in self._ranges(batches.PART_BYTES):
            parts.append(part := copy.copy(self))
            part._rows, part.n_rows = rows, len(rows)
        return parts

    def _ranges(self, limit: int) -> Iterator[tuple[range, float]]:
        """Whole chunks where they fit, each with the share of the rows that ends with it."""
        row_bytes = self.width * self._dtype.itemsize
        size = math.ceil(limit / (self._chunk * row_bytes)) * self._chunk * row_bytes
        is_chunked = self._chunk > 1 and memory.fits(4 * size)
        for rows in row_ranges(self._rows, row_bytes, size if is_chunked else limit):
            yield rows, (rows.stop - self._rows.start) / len(self._rows)


class NpyFile(DenseFile):
    """A matrix in either memory order."""

    def __init__(self, path: Path, title: str, options: ReadOptions) -> None:
        super().__init__(path, title, options)
        mapped = self._mapped()
        self._check(mapped.shape, mapped.dtype)
        self.n_rows, self.width = mapped.shape
        self._file_rows, self._rows = len(mapped), range(len(mapped))
        self._dtype, self._offset = mapped.dtype, mapped.offset
        self._by_column = not mapped.flags.c_contiguous

    def load(self, columns: Sequence[str]) -> np.ndarray:
        return self._mapped()[self._rows.start : self._rows.stop]

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        # Plain reads, since mapped pages would count against the process until it ends.
        with self._reading(), self._file.open("rb") as handle:
            for rows, share in self._ranges(batches.BATCH_BYTES):
                yield Batch(self._read_rows(handle, rows), None), share

    def _mapped(self) -> np.memmap:
        # Mapping reads only the header, checks the file's length, and never unpickles.
        with self._reading():
            mapped = np.lib.format.open_memmap(self._file, mode="r")
        return mapped.T if self._transpose else mapped

    def _reading(self) -> AbstractContextManager[None]:
        return reading(self.title, "a .npy file of plain numbers", *BAD_ARRAY)

    def _read_rows(self, handle: BinaryIO, rows: range) -> np.ndarray:
        block = np.empty((len(rows), self.width), self._dtype, "F" if self._by_column else "C")
        if self._by_column:
            runs = [(j * self._file_rows + rows.start, block[:, j]) for j in range(self.width)]
        else:
            runs = [(rows.start * self.width, block.reshape(-1))]
        for start, run in runs:
            handle.seek(self._offset + start * self._dtype.itemsize)
            if handle.readinto(run.view(np.uint8)) != run.nbytes:  # type: ignore[attr-defined]
                raise EOFError("it ends too soon")
        return block.astype(self._dtype.newbyteorder("="), copy=False)


class SparseFile(MatrixFile, ABC):
    """A matrix, usually sparse, in a format that can only be read whole."""

    kind = "sparse"

    def _declare(self, shape: tuple[int, ...], nbytes: int) -> None:
        self._check(shape, np.dtype(float))
        if max(shape) > MAX_SPARSE_SIDE:
            raise InputError(
                f"{self.title} has shape {shape}, past the limit of {MAX_SPARSE_SIDE:,} rows or "
                "columns; drop the empty ones"
            )
        if max(shape) > max(_ALWAYS_READ_SIDE, _MOST_PLACES_A_BYTE * nbytes):
            raise InputError(
                f"{self.title} has {shape[0]:,} rows and {shape[1]:,} columns, and nearly all of "
                "them are empty; drop those, or correct its size"
            )
        self.n_rows, self.width = shape[::-1] if self._transpose else shape
        self._nbytes = nbytes

    @abstractmethod
    def _stored(self) -> Any:
        """The matrix as the file has it."""

    def nbytes(self, columns: Sequence[str]) -> int:
        return self._nbytes

    def load(self, columns: Sequence[str]) -> Any:
        import scipy.sparse

        matrix = self._stored().T if self._transpose else self._stored()
        return scipy.sparse.csr_array(matrix) if scipy.sparse.issparse(matrix) else matrix

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        matrix = self.load(columns)
        n_rows = matrix.shape[0]
        for rows in row_ranges(range(n_rows), self._nbytes / max(1, n_rows), batches.BATCH_BYTES):
            yield Batch(matrix[rows.start : rows.stop], None), rows.stop / n_rows

    def split(self) -> list[SparseFile]:
        return [self]


class SparseNpz(SparseFile):
    """A matrix saved by `scipy.sparse.save_npz`."""

    def __init__(self, path: Path, title: str, options: ReadOptions) -> None:
        super().__init__(path, title, options)
        with self._reading(), zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                shape, dtype = member_header(archive, member)
                is_index = member.filename[:-4] in _INDEX_MEMBERS and 0 not in shape
                if is_index and dtype.kind not in "iu":  # SciPy would take any numbers.
                    raise ValueError(f"{member.filename} holds {dtype} values, not whole numbers")
            with archive.open("shape.npy") as stored:
                shape = tuple(map(int, np.lib.format.read_array(stored, allow_pickle=False)))
            self._declare(shape, sum(member.file_size for member in archive.infolist()))

    def _stored(self) -> Any:
        import scipy.sparse

        with self._reading():
            matrix = scipy.sparse.load_npz(self._file)
            self._check(matrix.shape, matrix.dtype)
            if matrix.dtype == np.float16:  # SciPy opens these, and cannot work with them.
                matrix.data = matrix.data.astype(np.float32)
            if 0 in getattr(matrix, "blocksize", ()):
                raise ValueError("its blocks are empty")
            # Compiled code trusts the indices. The other formats check theirs as they are built.
            if hasattr(matrix, "check_format"):
                if np.any(np.diff(matrix.indptr) < 0):  # SciPy skips this when the last is 0.
                    raise ValueError("its index pointers decrease")
                matrix.check_format(full_check=True)
            return matrix

    def _reading(self) -> AbstractContextManager[None]:
        # SciPy does not validate the archive's members, so it fails on them in many ways.
        damage = (TypeError, LookupError, AttributeError, NotImplementedError, ZeroDivisionError)
        kind = "a sparse .npz file"
        return reading(self.title, kind, zipfile.BadZipFile, zlib.error, *BAD_ARRAY, *damage)


def member_header(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo
) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and type of an array in a .npz file. NumPy allocates whatever they declare."""
    npy = np.lib.format
    with archive.open(member) as stored:
        is_first = npy.read_magic(stored) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = read_header(stored)
    if math.prod(map(int, shape)) * dtype.itemsize > member.file_size and not dtype.hasobject:
        raise ValueError(f"{member.filename} is shorter than it declares")
    return shape, dtype
