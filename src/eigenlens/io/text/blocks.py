"""A text file, compressed or not and in any usual encoding, as blocks of whole UTF-8 records."""

import codecs
import csv
import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any, NamedTuple

from charset_normalizer import from_bytes

from eigenlens.errors import InputError
from eigenlens.io.damage import reading
from eigenlens.io.paths import is_gzipped

MAX_LINE_BYTES = 64 * 2**20
_HEAD_BYTES = 2**16
_LOOK_AHEAD_BYTES = 2**16
# How far past a block's end a quoted cell may run. A stray quote must not swallow the file.
_QUOTED_BYTES = 2**17
# Left to choose among all that it knows, the detector takes Western text for Central European.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]


class Record(NamedTuple):
    """The cells of one row, and the lines of the file on which it starts and ends."""

    line: int
    last_line: int
    cells: list[str]


class Block(NamedTuple):
    """Whole records, the share of the file that ends with them, and whether they are its last."""

    data: bytes
    share: float
    is_last: bool


class TextSource:
    """Where the bytes come from and how they become text."""

    def __init__(
        self, path: Path, title: str, content: bytes | None = None, separator: str | None = None
    ) -> None:
        """`content` is text that was made from the file, with `separator`, to read in its place."""
        self.path, self.title, self.separator, self._content = path, title, separator, content
        self.size = path.stat().st_size if content is None else len(content)
        self._compressed = content is None and is_gzipped(path)
        with self._open() as (_, stream):
            head = stream.read(_HEAD_BYTES)
        if len(head) == _HEAD_BYTES:
            # End between two characters: at a line end, and on an even byte for UTF-16's sake.
            end = max(head.rfind(b"\n"), head.rfind(b"\r"), head.rfind(b","), head.rfind(b";"))
            head = head[: end + end % 2] if end > 0 else head
        self._encoding = self._encoding_of(head)
        self._has_bom = head.startswith(codecs.BOM_UTF8)
        self._recoded = self._encoding != "utf_8" or (b"\r" in head and b"\n" not in head)

    @property
    def can_seek(self) -> bool:
        """Whether blocks are the file's own bytes, so that reading can start at any of them."""
        return not (self._compressed or self._recoded)

    def block_at(self, span: range) -> Block:
        """The block that covers the bytes in `span`, in a file that `can_seek`."""
        with self._open() as (raw, _):
            raw.seek(span.start)
            return Block(raw.read(len(span)), 1.0, span.stop == self.size)

    def blocks(self, size: int, skip_lines: int = 0, first: int | None = None) -> Iterator[Block]:
        """Yield a block of about `first` bytes and then of `size`, after `skip_lines` lines."""
        sizes = chain([first or size], repeat(size))
        with self._open() as (raw, stream):
            stream.seek(len(codecs.BOM_UTF8) if self._has_bom else 0)
            text: IO[Any] = stream
            if self._recoded:
                text = io.TextIOWrapper(stream, self._encoding)
            for _ in range(skip_lines):
                self._rest_of_line(text)
            yield from (
                self._in_place(raw, sizes) if self.can_seek else self._in_turn(raw, text, sizes)
            )

    def records(self, data: bytes, separator: str, first_line: int = 1) -> Iterator[Record]:
        """Split a block into rows of trimmed cells, leaving out the rows with nothing in them."""
        encoding = "utf_8" if self._recoded or data.isascii() else self._encoding_of(data)
        lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(data), encoding)
        if separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line = first_line
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                following = first_line + reader.line_num
                if any(cells):
                    yield Record(line, following - 1, cells)
                line = following
        except csv.Error as error:
            raise InputError(
                f"{self.title}, line {line}: a cell runs past {csv.field_size_limit():,} "
                "characters; look for a quote that is never closed"
            ) from error

    def _raw(self) -> IO[bytes]:
        return self.path.open("rb") if self._content is None else io.BytesIO(self._content)

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], Any]]:
        damage = (EOFError, zlib.error, UnicodeError)
        with reading(self.title, "text in one encoding", *damage), self._raw() as raw:
            yield raw, gzip.GzipFile(fileobj=raw) if self._compressed else raw

    def _in_place(self, raw: IO[bytes], sizes: Iterator[int]) -> Iterator[Block]:
        """Find each block's end first, so that its bytes are copied only once."""
        is_last = False
        while not is_last:
            start, size = raw.tell(), next(sizes)
            raw.seek(start + size)
            length = size + len(self._rest_of_line(raw))
            raw.seek(start)
            data = self._past_open_quote(raw, raw.read(length))
            # The last block takes the whole footer, if there is one.
            if is_last := self.size - raw.tell() < _LOOK_AHEAD_BYTES:
                data += raw.read(_LOOK_AHEAD_BYTES)
            yield Block(data, 1.0 if is_last else raw.tell() / self.size, is_last)

    def _in_turn(self, raw: IO[bytes], text: IO[Any], sizes: Iterator[int]) -> Iterator[Block]:
        """Where the length is unknown, only reading ahead tells which block is the last."""
        ahead, given = b"", 0
        while True:
            data = b"".join([ahead, _utf8(text.read(next(sizes))), self._rest_of_line(text)])
            data = self._past_open_quote(text, data)
            ahead = _utf8(text.read(_LOOK_AHEAD_BYTES))
            if len(ahead) < _LOOK_AHEAD_BYTES:
                yield Block(data + ahead, 1.0, True)
                return
            given += len(data)
            yield Block(data, raw.tell() / self.size * given / (given + len(ahead)), False)

    def _encoding_of(self, data: bytes) -> str:
        # Tables are no prose: no reading is too odd to count, and UTF-8 wins where it is one.
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(f"{self.title} is not text in a known encoding; save it as UTF-8 CSV")
        return match.encoding

    def _rest_of_line(self, text: IO[Any]) -> bytes:
        line = text.readline(MAX_LINE_BYTES)
        if len(line) == MAX_LINE_BYTES:
            raise InputError(
                f"{self.title} has a line past the limit of {MAX_LINE_BYTES >> 20} MB; "
                "save so wide a table as .npy"
            )
        return _utf8(line)

    def _past_open_quote(self, text: IO[Any], data: bytes) -> bytes:
        """Add lines to `data` while it ends inside a quoted cell."""
        pieces, quotes = [data], data.count(b'"') if b'"' in data else 0
        added = 0
        while quotes % 2 and added < _QUOTED_BYTES and (line := self._rest_of_line(text)):
            pieces.append(line)
            quotes += line.count(b'"')
            added += len(line)
        return b"".join(pieces)


def _utf8(piece: str | bytes) -> bytes:
    return piece.encode() if isinstance(piece, str) else piece
