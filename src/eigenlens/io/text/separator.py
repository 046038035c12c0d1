"""Finding what separates the cells of a text file."""

import csv
import io
from collections import Counter
from itertools import islice

from eigenlens.io.text.numbers import is_number

# Commas and spaces also occur inside numbers, so on a tie they lose.
_SEPARATORS = "\t;|, "
_LINES, _LINE_LENGTH = 200, 400


def find_separator(head: bytes) -> str:
    """The separator that leaves the most of the text in cells that are numbers."""
    lines = islice(io.StringIO(head.decode(errors="replace"), newline=None), _LINES)
    starts = [line[:_LINE_LENGTH].strip(" \n") for line in lines]
    return max(_SEPARATORS, key=lambda separator: _merit(starts, separator))


def _merit(lines: list[str], separator: str) -> tuple[int, int]:
    split = [
        next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        for line in lines
        if separator in line
    ]
    rows = [row for row in split if len(row) > 1]
    if 2 * len(rows) < sum(map(bool, lines[len(lines) // 2 :])):
        return 0, 0  # It occurs in a title or a few cells, not throughout the table.
    cells = (cell.strip() for row in rows for cell in row)
    # A comma left at a cell's end, as in "1, 2, 3" split at spaces, is no decimal mark.
    in_numbers = sum(len(cell) for cell in cells if not cell.endswith(",") and is_number(cell))
    regular_rows = max(Counter(map(len, rows)).values(), default=0) if separator != " " else 0
    return in_numbers, regular_rows
