"""What a table's rows have in common, and how a row that is no data differs from them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from eigenlens.io.numbers import is_meant_as_number, is_missing, is_number, is_word
from eigenlens.io.roles import is_date

Cell = str | float  # Workbooks and Parquet files store numbers as such.

# In a wide table, this many columns tell a header from a row of data as well as all would.
PROBED_COLUMNS = 200
_PROBED_ROWS = 30
_CAPTION = re.compile(r".*[^\W\d].*:")  # Such as "Unit:".
_PERIOD = re.compile(
    r"(?:[^\W\d]{3,9}[-. ]+|Q\d[- ])?(?:1\d|20)\d\d(?:[-: ]?[QMW]\d\d?|\d\d|\d{4})?"
)


class Record(NamedTuple):
    """The trimmed cells of a row that is not empty, and the lines on which it starts and ends."""

    line: int
    last_line: int
    cells: list[Cell]

    def text(self) -> list[str]:
        """The cells as they would be written."""
        cells = self.cells
        return list(map(spelled, cells)) if float in map(type, cells) else cells  # type: ignore[return-value]

    def without(self, markers: Sequence[str]) -> Record:
        """With the user's markers of a missing value blanked."""
        if not markers:
            return self
        return self._replace(cells=["" if cell in markers else cell for cell in self.cells])

    def opening(self) -> str:
        """The first cell that holds anything."""
        return next((spelled(cell) for cell in self.cells if cell != ""), "")


def spelled(cell: Cell) -> str:
    """A cell as text, for a name or a label."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def _is_time(cell: str) -> bool:
    """Whether it is a date, or a period such as 1990, 199001, 1990Q1 or Jan 1990."""
    return is_date(cell) or _PERIOD.fullmatch(cell) is not None


def _are_periods(cells: list[str]) -> bool:
    """Numbers that could be years are so only if they run in order."""
    times = list(filter(_is_time, cells))
    return len(times) > max(4, 0.8 * len(cells)) and sorted(times) in (times, times[::-1])


class Pattern(NamedTuple):
    """The width and the types on which a table's rows agree. Columns are given by position."""

    width: int
    numeric: list[int]
    dated: list[int]
    first: int  # The first column that is in use.
    has_captions: bool  # Some rows' own labels end in a colon.

    @classmethod
    def of(cls, rows: Sequence[list[str]]) -> Pattern:
        """The pattern of most of the rows that hold numbers."""
        with_numbers = [row for row in rows if any(map(is_number, row[:PROBED_COLUMNS]))] or rows
        counts = Counter(map(len, with_numbers))
        width = max(counts, key=lambda width: (counts[width], width))
        alike = [row for row in with_numbers if len(row) == width]
        alike = alike[len(alike) // 2 :]  # Clear of whatever stands above the table.
        probed = alike[:: -(-len(alike) // _PROBED_ROWS)]
        numeric, dated = [], []
        for position, cells in enumerate(zip(*probed, strict=True)):
            filled = [cell for cell in cells if not is_missing(cell)]
            if filled and 2 * sum(map(is_meant_as_number, filled)) >= len(filled):
                numeric.append(position)
            elif 2 * sum(map(_is_time, filled)) > len(cells):
                dated.append(position)
            if len(numeric) == PROBED_COLUMNS:
                break
        first = next((j for j in range(width) if any(row[j] for row in probed)), 0)
        if first in numeric[:-1] and _are_periods([row[first] for row in probed]):
            dated.append(first)
        has_captions = sum(bool(_CAPTION.fullmatch(row[first])) for row in alike) > len(alike) / 2
        return cls(width, numeric, dated, first, has_captions)

    def fits(self, cells: Sequence[Cell]) -> bool:
        """Whether the row has the table's width, apart from empty cells at its end."""
        extra = len(cells) - self.width
        return extra == 0 or (extra > 0 and cells[self.width :].count("") == extra)

    def looks_like_data(self, cells: Sequence[Cell]) -> bool:
        """A quick sign, by the row's width and the start of one cell, that it is ordinary."""
        if len(cells) != self.width or not self.numeric:
            return False
        cell = cells[self.numeric[-1]]
        return not isinstance(cell, str) or (cell[:1] or " ") in "0123456789-."

    def count_numbers(self, cells: list[str]) -> int:
        """How many of the columns of numbers hold one in this row."""
        return sum(is_meant_as_number(cells[j]) for j in self.numeric) if self.fits(cells) else 0

    def is_full(self, cells: list[str]) -> bool:
        """Whether the row is data beyond doubt: mostly filled, and in agreement throughout."""
        if not self.fits(cells):
            return False
        filled = [cells[j] for j in self.numeric if not is_missing(cells[j])]
        return (
            2 * len(filled) > len(self.numeric)
            and all(map(is_meant_as_number, filled))
            and not self.is_metadata(cells, words=0)
        )

    def is_caption(self, cells: list[str]) -> bool:
        """Whether the row starts with something like "Unit:"."""
        start = next(filter(None, cells), "")
        return not self.has_captions and start.endswith(":") and bool(_CAPTION.fullmatch(start))

    def is_remark(self, cells: list[str]) -> bool:
        """Whether the row is a line of prose or a comment."""
        start = next(filter(None, cells), "")
        if self.count_numbers(cells) or not is_word(start) or is_date(start):
            return False
        # A word or two alone may be the id of a row without values, or the end of a cut-off file.
        is_alone = self.width > 1 and cells.count("") == len(cells) - 1
        return bool(re.search(r"^#(?!\d)|[:*`!©]| .* " if is_alone else r"^#(?!\d)", start))

    def is_metadata(self, cells: list[str], words: int | None = None) -> bool:
        """Whether the row disagrees with the table by more than a mistyped cell could explain.

        `words` is how many its columns of numbers hold, where the caller knows.
        """
        if self.is_caption(cells) or (words is None and self.is_remark(cells)):
            return True
        if not self.fits(cells):
            return False
        if any(_is_time(cells[j]) for j in self.dated):
            return False
        start = cells[self.first]
        if self.first in self.dated and is_word(start) and not re.search(r"\d", start):
            return True
        words = sum(is_word(cells[j]) for j in self.numeric) if words is None else words
        if not words:
            return not any(cell.strip("-:") for cell in cells)  # A rule, or dashes for units.
        count = self.count_numbers(cells)  # A unit may be "1".
        return words > count if not start else (words > 1 and words > 2 * count)
