"""A text file, compressed or not and in any usual encoding, as blocks of whole lines."""

import codecs
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import IO, Any, NamedTuple

from eigenlens.errors import InputError
from eigenlens.io import compression
from eigenlens.io.damage import reading

MAX_LINE_BYTES = 64 * 2**20
# Room for the million empty rows that a spreadsheet can leave under a table of 60 columns.
MAX_BLANK_BYTES = 64 * 2**20
BLANKS = b" \t\r\n,;|"  # What empty rows are made of.
# How far past a block's end a quoted cell may run. A stray quote must not swallow the file.
_QUOTED_BYTES = 2**17
_HEAD_BYTES = 2**16
_LOOK_AHEAD_BYTES = 2**16
# A tenth of random bytes are these, and more of most binary files. Text may hold a stray one.
_CONTROLS = bytes([*range(9), *range(14, 32)])
# Left to choose among all that it knows, the detector takes Western text for Central European.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]


class Block(NamedTuple):
    """Whole records, the share of the file that ends with them, and whether they are its last."""

    data: bytes
    share: float
    is_last: bool


def _joined(blocks: list[Block]) -> Block:
    return blocks[-1]._replace(data=b"".join(block.data for block in blocks))


class TextSource:
    """Where the bytes come from and how they become text. Lines in `skipped` come empty."""

    def __init__(self, path: Path, title: str, skipped: Sequence[int] = ()) -> None:
        self.path, self.title, self._skipped = path, title, sorted(skipped)
        self.size = path.stat().st_size
        with self._open() as (raw, stream):
            head, self._is_packed = stream.read(_HEAD_BYTES), stream is not raw
        self._has_bom = head.startswith(codecs.BOM_UTF8)
        # Where lines do not end in the byte LF, Python's own text layer finds their ends.
        self._layer = None
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._layer = "utf_16"
        elif 20 * (len(head) - len(head.translate(None, _CONTROLS))) > len(head) + 20:
            raise InputError(
                f"{title} is a binary file in a format that cannot be read; "
                "save the table as CSV, Parquet or .xlsx"
            )
        elif head.count(b"\r") > 2 * head.count(b"\n"):
            self._layer = "latin_1"  # Which passes every byte through.

    def can_seek(self, line: int) -> bool:
        """Whether blocks from `line` on are the file's own bytes, to be read in any order."""
        return not (self._is_packed or self._layer or max(self._skipped, default=0) >= line)

    def block_at(self, span: range) -> Block:
        """The block that covers the bytes in `span`, in a file that `can_seek`."""
        with self._open() as (raw, _):
            raw.seek(span.start)
            return Block(raw.read(len(span)), 1.0, False)

    def blocks(self, size: int, line: int = 1, first: int | None = None) -> Iterator[Block]:
        """From `line` on, yield a block of about `first` bytes and then blocks of `size`.

        Empty rows join the block before them, so that the last block holds the table's end.
        """
        blocks = self._cut(chain([first or size], repeat(size)), line)
        held, blank = [next(blocks)], 0
        for block in blocks:
            # A megabyte of gzip holds a gigabyte of blanks. A sample of the bytes shows them.
            sample = block.data[::251]
            blank += len(block.data) * (200 * len(sample.translate(None, BLANKS)) < len(sample))
            if blank > MAX_BLANK_BYTES:
                raise InputError(
                    f"{self.title} has over {MAX_BLANK_BYTES >> 20} MB of empty lines; remove them"
                )
            if block.data.lstrip(BLANKS):
                yield _joined(held)
                held = []
            held.append(block)
        yield _joined(held)

    def _cut(self, sizes: Iterator[int], line: int) -> Iterator[Block]:
        with self._open() as (raw, stream):
            stream.seek(len(codecs.BOM_UTF8) if self._has_bom else 0)
            text = io.TextIOWrapper(stream, self._layer) if self._layer else stream
            for _ in range(line - 1):
                self._rest_of_line(text)
            if self.can_seek(line):
                yield from self._in_place(raw, sizes)
                return
            for block in self._in_turn(raw, text, sizes):
                if self._skipped and line <= self._skipped[-1]:
                    lines = block.data.split(b"\n")
                    for number in self._skipped:
                        if 0 <= number - line < len(lines):
                            lines[number - line] = b""
                    block, line = block._replace(data=b"\n".join(lines)), line + len(lines) - 1
                yield block

    def decoded(self, data: bytes) -> str:
        """A block as text."""
        if data.isascii() or self._layer == "utf_16":
            return data.decode()
        from charset_normalizer import from_bytes

        # Tables are no prose: no reading is too odd to count, and UTF-8 wins where it is one.
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
        if match is None:
            raise InputError(f"{self.title} is not text in a known encoding; save it as UTF-8 CSV")
        return str(match)

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], Any]]:
        damage = (*compression.DAMAGE, UnicodeError)
        with reading(self.title, "text in one encoding", *damage), self.path.open("rb") as raw:
            yield raw, compression.unpacked(raw)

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
            data = b"".join([ahead, self._bytes(text.read(next(sizes))), self._rest_of_line(text)])
            data = self._past_open_quote(text, data)
            ahead = self._bytes(text.read(_LOOK_AHEAD_BYTES))
            if len(ahead) < _LOOK_AHEAD_BYTES:
                yield Block(data + ahead, 1.0, True)
                return
            given += len(data)
            yield Block(data, raw.tell() / self.size * given / (given + len(ahead)), False)

    def _rest_of_line(self, text: IO[Any]) -> bytes:
        line = text.readline(MAX_LINE_BYTES)
        if len(line) == MAX_LINE_BYTES:
            raise InputError(
                f"{self.title} has a line past the limit of {MAX_LINE_BYTES >> 20} MB; "
                "save so wide a table as .npy"
            )
        return self._bytes(line)

    def _past_open_quote(self, text: IO[Any], data: bytes) -> bytes:
        """Add lines to `data` while it ends inside a quoted cell."""
        pieces, quotes = [data], data.count(b'"') if b'"' in data else 0
        added = 0
        while quotes % 2 and added < _QUOTED_BYTES and (line := self._rest_of_line(text)):
            pieces.append(line)
            quotes += line.count(b'"')
            added += len(line)
        return b"".join(pieces)

    def _bytes(self, piece: str | bytes) -> bytes:
        if isinstance(piece, bytes):
            return piece
        return piece.encode("utf_8" if self._layer == "utf_16" else "latin_1")
