"""Telling the row that names a table's columns from other words above it, and from data."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from eigenlens.errors import InputError, quoted
from eigenlens.io import formulas, roles
from eigenlens.io.column_names import column_name, placeholder, unused_name
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Pattern
from eigenlens.io.numbers import is_meant_as_number, is_missing, is_number, is_word, parse

Row = list[str]

# Fewer rows than this, or fewer numbers in a row, show an order by chance too often.
_ENOUGH_ROWS, _ENOUGH_STEPS, _ENOUGH_ORDERED, _ENOUGH_FRACTIONS = 5, 4, 8, 3


def aligned(cells: Row, below: Sequence[Row], pattern: Pattern) -> Row:
    """Line a header up with the data, where writers are known to give it another length."""
    width = pattern.width
    if cells[0].startswith("# ") or (cells[0] == "#" and len(cells) > width):  # numpy.savetxt
        cells = ([cells[0][1:].strip()] if cells[0] != "#" else []) + cells[1:]
    if pattern.fits(cells):
        return cells[:width]
    if len(cells) == width - 1 > 1 and (rows := [row for row in below[:50] if len(row) == width]):
        if not any(row[-1] for row in rows):
            return [*cells, ""]
        row_names = [row[0] for row in rows]
        if len(set(row_names)) == len(rows) and not any(
            is_number(name) and not name.isdigit() for name in row_names
        ):
            return ["", *cells]  # R's write.table gives its row names no header.
    return cells


def merit(cells: Row, pattern: Pattern) -> int:
    """How many different names an aligned row offers, or 0 if it cannot be a header."""
    if len(cells) != pattern.width:
        return 0
    columns = pattern.numeric or range(pattern.width)
    names = [cells[j] for j in columns if cells[j]]
    needed = len(columns) - (columns[0] == 0 and not cells[0])  # An index has no name.
    mostly_words = 2 * sum(map(is_meant_as_number, names)) <= len(names)
    if 2 * len(names) > needed and (mostly_words or _steps_evenly(cells, pattern.numeric)):
        return len(set(cells) - {"", cells[0]}) + 1
    return 0


def numbers_are_names(cells: Row, below: Sequence[Row], pattern: Pattern) -> bool:
    """Whether a first row of numbers is a header, and not the first observation."""
    rows, numeric = [row for row in below[:50] if len(row) == pattern.width], pattern.numeric
    if not rows or not numeric or not pattern.fits(cells):
        return False
    start = cells[pattern.first]
    if roles.is_id_name(start) and start not in {row[pattern.first] for row in rows}:
        return True
    if pattern.first in pattern.dated and is_word(start) and not any(map(str.isdigit, start)):
        return True  # Such as "time", then the numbers of sensors.
    if not is_ordered(cells, numeric):
        return False
    if not cells[0] and all(row[0] for row in rows):
        return True  # The corner above an index.
    if _is_whole(cells, numeric) and _steps_evenly(cells, numeric):
        if not any(_is_whole(row, numeric) for row in rows):
            return True
        if _is_progression(cells, numeric) and not _is_progression(rows[0], numeric):
            return True
    if len(rows) < _ENOUGH_ROWS:
        return False
    if len(numeric) >= _ENOUGH_ORDERED and not any(is_ordered(row, numeric) for row in rows):
        return True
    return all(_stands_apart(cells[j], [row[j] for row in rows]) for j in numeric)


def are_codes(cells: Row, below: Sequence[Row], pattern: Pattern) -> bool:
    """Whether a row under the header holds codes: whole numbers over columns of fractions.

    A baseline of all 0 or all 100 is data, and so is a row with the others' label and size.
    """
    rows = [row for row in below[:50] if len(row) == pattern.width]
    numeric = [j for j in pattern.numeric if j != pattern.first]
    if len(rows) < _ENOUGH_ROWS or not pattern.fits(cells) or not _is_whole(cells, numeric):
        return False
    fractional = [j for j in numeric if 2 * sum(_is_whole(row, [j]) for row in rows) < len(rows)]
    if len(fractional) < _ENOUGH_FRACTIONS or len({cells[j] for j in numeric}) == 1:
        return False
    is_numbered = [any(map(str.isdigit, row[pattern.first])) for row in (cells, *rows)]
    if all(is_numbered[1:]):
        return not is_numbered[0]
    return all(_stands_apart(cells[j], [row[j] for row in rows]) for j in fractional)


def told_apart(heading: Row, levels: Sequence[Row], below: Sequence[Row]) -> Row:
    """Names that repeat, made to differ where the file shows how. `levels` include the heading."""
    if len(set(filled := list(filter(None, heading)))) == len(filled):
        return heading
    if heading[0] == heading[-1] != "" and all(row[0] == row[-1] for row in below[:_ENOUGH_ROWS]):
        return [*heading[:-1], unused_name(heading[-1], heading)]  # Labels in both margins.
    # As pandas writes a MultiIndex. A merged cell of an upper level reaches to the next name.
    named = [row for row in levels if any(row[1:])]
    upper = [accumulate(row[1:], _or_left) for row in named[:-1]]
    columns = zip(*upper, *(row[1:] for row in named[-1:]), strict=True)
    corner = next((row[0] for row in reversed(levels) if row[0]), "")
    names = [corner, *(column_name(tuple(filter(None, parts))) for parts in columns)]
    return names if len(set(names)) == len(heading) else heading


def names_in(cells: Row, line: int, places: Places) -> tuple[str, ...]:
    """The columns' names, which must differ. A blank one is named by its place."""
    text = "".join(cells)
    if text.isascii() and "'" not in text and all(cells) and len(set(cells)) == len(cells):
        return tuple(cells)
    names: dict[str, int] = {}
    for position, cell in enumerate(cells):
        name = formulas.restore(unicodedata.normalize("NFC", cell)) or placeholder(position)
        if names.setdefault(name, position) != position:
            raise InputError(
                f"{places.title}, {places.row(line)}: the header has the duplicate name "
                f"{quoted(name)}, in {places.two_columns(names[name], position)}; "
                "give each its own name"
            )
    return tuple(names)


def is_ordered(cells: Row, columns: Iterable[int]) -> bool:
    """Whether the numbers in those columns only rise or only fall."""
    values = _values(cells[j] for j in columns)
    return len(values) > 1 and sorted(set(values)) in (values, values[::-1])


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _values(cells: Iterable[str]) -> list[float]:
    values = (parse(cell, "," if "," in cell else ".") for cell in cells if not is_missing(cell))
    return [value for value in values if value is not None]


def _steps(cells: Row, columns: list[int]) -> list[float]:
    return [b - a for a, b in pairwise(_values(cells[j] for j in columns))]


def _steps_evenly(cells: Row, columns: list[int]) -> bool:
    """As years and positions do, and the wavelengths of a grating to within a quarter."""
    steps = _steps(cells, columns)
    return len(steps) > 1 and all(
        step * steps[0] > 0 and 0.8 < step / steps[0] < 1.25 for step in steps
    )


def _is_progression(cells: Row, columns: list[int]) -> bool:
    """Whether the steps are all equal, from beyond the answers 1, 2, ... of a rating scale."""
    steps = _steps(cells, columns)
    is_long = len(steps) >= _ENOUGH_ORDERED or len(cells[columns[0]]) > 2
    return is_long and len(steps) >= _ENOUGH_STEPS and len(set(steps)) == 1


def _is_whole(cells: Row, columns: list[int]) -> bool:
    return all(cells[j].lstrip("-").isdigit() for j in columns)


def _stands_apart(cell: str, others: list[str]) -> bool:
    value, values = _values([cell]), _values(others)
    if not value or not values:
        return True
    spread = max(values) - min(values)  # Three ranges away, no sample of a column would lie.
    return not min(values) - 3 * spread <= value[0] <= max(values) + 3 * spread
