"""Matrix Market files."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import scipy.io

from eigenlens.io import compression
from eigenlens.io.arrays import SparseFile
from eigenlens.io.damage import reading
from eigenlens.io.options import ReadOptions

_MOST_PACKING = 1032  # No gzip file unpacks to more than this many times its size.
_MOST_HEADER_BYTES = 1 << 24
_LONGEST_LINE = 1024  # The format's own limit.
_CHUNK_BYTES = 1 << 20
_IN_ENTRIES = b"0123456789+-.eE \t\r\ninfatyINFATY"
_FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"eE")


class MarketFile(SparseFile):
    """A sparse or dense matrix as text, plain or compressed."""

    def __init__(self, path: Path, title: str, options: ReadOptions) -> None:
        super().__init__(path, title, options)
        with self._open() as stream:
            rows, width, entries, *_, symmetry = scipy.io.mminfo(stream)
            if symmetry != "general" and rows != width:
                raise ValueError(f"it is {symmetry} but not square")
            # SciPy allocates all that the header declares before it reads any of it.
            packing = _MOST_PACKING if self._is_packed else 1
            if entries > 2 * packing * path.stat().st_size:
                raise ValueError(f"it is too short for the {entries:,} entries that it declares")
        self._declare((rows, width), 16 * entries)

    def _stored(self) -> Any:
        with self._open() as stream:
            return scipy.io.mmread(stream, spmatrix=False)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        damage = (ValueError, OverflowError, *compression.DAMAGE)
        with reading(self.title, "a Matrix Market file", *damage), self._file.open("rb") as raw:
            stream = compression.unpacked(raw)
            self._is_packed = stream is not raw
            # Given a stream that can seek, SciPy rewinds it too far and aborts the process.
            yield SimpleNamespace(read=_Checked(stream).read)


class _Checked:
    """SciPy drops what it cannot read at the end of a line, and crashes if that line is open."""

    def __init__(self, stream: Any) -> None:
        header = [stream.readline(_CHUNK_BYTES)]
        while header[-1] and header[-1].lstrip()[:1] in (b"%", b""):
            header.append(stream.readline(_CHUNK_BYTES))
            if stream.tell() + 64 * len(header) > _MOST_HEADER_BYTES:  # With each line's object.
                raise ValueError("its header runs on without giving a size")
        self._stream, self._is_integer = stream, b"integer" in header[0].lower()
        self._ready = io.BytesIO(b"".join(header).replace(b"\0", b"?").rstrip() + b"\n")

    def read(self, size: int = -1) -> bytes:
        if not (found := self._ready.read(size)):
            self._ready = io.BytesIO(self._lines())
        return found or self._ready.read(size)

    def _lines(self) -> bytes:
        text = self._stream.read(_CHUNK_BYTES) + (end := self._stream.readline(_LONGEST_LINE + 2))
        if len(end) > _LONGEST_LINE + 1:
            raise ValueError(f"it has a line of more than {_LONGEST_LINE:,} characters")
        if len(text) >= _CHUNK_BYTES and len(text.translate(None, b" \t\r\n")) < len(text) / 100:
            raise ValueError("it holds a megabyte of little but blanks")
        text = text.translate(_FORTRAN_EXPONENTS)
        if stray := text.translate(None, _IN_ENTRIES):
            raise ValueError(f"its entries hold {chr(stray[0])!r}, which is no part of a number")
        has_marks = self._is_integer and text.translate(None, b"0123456789+- \t\r\n")
        if has_marks and re.search(rb"[.]0*[1-9]|[eE]", text):
            raise ValueError("it declares integers, and holds other numbers")
        if text.rstrip().endswith((b"e", b"E", b"+", b"-")):
            raise ValueError("it breaks off within a number")
        return text if text.endswith(b"\n") or not text else text + b"\n"
