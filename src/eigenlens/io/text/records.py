"""Splitting text into records, and finding the separator that makes them agree."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from eigenlens.errors import InputError
from eigenlens.io.grid.rows import PROBED_COLUMNS, Record
from eigenlens.io.numbers import is_number, is_word

# Commas and spaces also occur inside numbers, so on a tie they lose.
_SEPARATORS = "\t;|, "
_PROBED_LINES, _PROBED_CHARACTERS = 300, 2**20
_OPEN_QUOTE = re.compile(r'(?m)^[^"\n]*+(?:"[^"\n]*+"[^"\n]*+)*+"[^"\n]*+$')
_QUOTED = re.compile(r'"[^"]{0,400}+"')  # A stray quote must not join all the lines.


def split_records(
    text: str, separator: str, title: str, line: int = 1, width: int | None = None
) -> Iterator[Record]:
    """The rows that hold anything. `text` starts on `line`, among rows of `width` cells."""
    lines = _Lines(text, separator)
    while (first := lines.next_filled()) is not None:
        start = lines.count
        cells = _split(first, separator)
        if '"' in first and not _quotes_are_text(first, cells, lines.peek(), separator, width):
            try:
                cells = next(_quoted(lines.from_(first), separator))
            except csv.Error as error:
                raise InputError(
                    f"{title}, line {line + start - 1}: a cell runs past "
                    f"{csv.field_size_limit():,} characters; look for a quote that is never closed"
                ) from error
        if any(cells := list(map(str.strip, cells))):
            width = len(cells)
            yield Record(line + start - 1, line + lines.count - 1, cells)  # type: ignore[arg-type]


class _Lines:
    """The lines of a text, and how many were taken. A run of blank ones is passed in one step."""

    def __init__(self, text: str, separator: str) -> None:
        self._filled = re.compile(rf"[^\r\n \t{re.escape(separator)}]")
        self._text, self._at, self.count = text, 0, 0

    def peek(self) -> str:
        end = self._text.find("\n", self._at)
        return self._text[self._at : end + 1 or None]

    def take(self) -> str:
        line = self.peek()
        self._at, self.count = self._at + len(line), self.count + bool(line)
        return line

    def next_filled(self) -> str | None:
        if (found := self._filled.search(self._text, self._at)) is None:
            return None
        start = max(self._at, self._text.rfind("\n", self._at, found.start()) + 1)
        self._at, self.count = start, self.count + self._text.count("\n", self._at, start)
        return self.take()

    def from_(self, first: str) -> Iterator[str]:
        yield first
        yield from iter(self.take, "")


def _split(line: str, separator: str) -> list[str]:
    if separator != " ":
        return line.split(separator)
    # Not str.split(), since a word may be a non-breaking space.
    return list(filter(None, line.rstrip("\r\n").replace("\t", " ").split(" ")))


def _quoted(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    whole = (line.rstrip("\r\n").replace("\r", " ") + "\n" for line in lines)
    return csv.reader(whole, delimiter=separator, skipinitialspace=True)


def _quotes_are_text(
    line: str, cells: list[str], following: str, separator: str, width: int | None
) -> bool:
    """Whether a quote is left open on a line that is a whole row as it stands, as the next is."""
    if line.count('"') % 2 == 0:
        return False
    if not following.strip():
        return len(cells) == width
    below = _split(following, separator)
    is_like_next = len(cells) == len(below) and _has_numbers(cells) <= _has_numbers(below)
    return is_like_next and (len(cells) == width or any(map(is_number, cells[-1:])))


def find_separator(text: str) -> str:
    """The separator on which the rows agree, and the header with them."""
    start = text[: 4 * _PROBED_CHARACTERS]
    if _OPEN_QUOTE.search(start, 0, _PROBED_CHARACTERS // 16):
        start = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), start)
    lines = [line for line in start.split("\n") if line.strip()]
    if len(text) > 4 * _PROBED_CHARACTERS and len(lines) > 1:
        lines.pop()
    most = max(3, min(_PROBED_LINES, _PROBED_CHARACTERS * len(lines) // max(1, len(text))))
    # Past any preamble too, however long it is.
    lines = lines[: most // 2 + 1] + lines[most // 2 + 1 :: 1 + 2 * len(lines) // most]
    if len(lines) > 1 and "," not in lines[0] and is_word(lines[0].strip()):
        cells = [line.strip() for line in lines[1:]]
        if all(re.fullmatch(r"-?[\d.]+(,\d+)?", cell) and is_number(cell) for cell in cells):
            return ";"  # One name stands over one column, whose commas are decimal marks.
    merits = {separator: _merit(lines, separator) for separator in _SEPARATORS}
    most_agreeing = max(merits.values())[0]
    # A title or a ragged line may side with another separator by chance, but not one line in five.
    close = [s for s, merit in merits.items() if merit[0] >= 0.8 * most_agreeing]
    return max(close, key=lambda separator: (merits[separator][1:], merits[separator][0]))


def _merit(lines: list[str], separator: str) -> tuple[float, bool, int]:
    """How many rows agree in width, whether a header does, and how few words a row has."""
    rows = []
    for line in (line for line in lines if separator in line):
        is_quoted = '"' in line and line.count('"') % 2 == 0 and len(line) < csv.field_size_limit()
        cells = next(_quoted(iter([line]), separator)) if is_quoted else _split(line, separator)
        if len(cells) > 1:
            rows.append((len(cells), cells[:PROBED_COLUMNS]))
    if 2 * len(rows) < len(lines) // 2:
        return 0, False, 0  # It occurs in a title or a few cells, not throughout the table.
    has_numbers = [_has_numbers(cells) for _, cells in rows]
    numeric = [row for row, has in zip(rows, has_numbers, strict=True) if has]
    if not numeric:
        return max(Counter(width for width, _ in rows).values(), default=0) / 100, False, 0
    width, count = Counter(width for width, _ in numeric).most_common(1)[0]
    is_headed = any(row[0] == width and not has for row, has in zip(rows, has_numbers, strict=True))
    typical = [cells for each, cells in numeric if each == width][count // 2]
    return count, is_headed, -sum(bool(c.strip()) and not _is_just_a_number(c) for c in typical)


def _has_numbers(cells: list[str]) -> bool:
    return any(map(_is_just_a_number, cells))


def _is_just_a_number(cell: str) -> bool:
    """A comma left at a cell's end, as in "1, 2, 3" split at spaces, is no decimal mark."""
    return is_number(cell := cell.strip()) and not cell.endswith(",")
