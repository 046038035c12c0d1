"""Finding the table among titles, notes, units and totals, and naming its columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from eigenlens.errors import InputError, quoted
from eigenlens.io import formulas, roles
from eigenlens.io.column_names import placeholder
from eigenlens.io.text.blocks import Record
from eigenlens.io.text.numbers import is_gap, is_meant_as_number, is_number, parse
from eigenlens.io.text.places import Places

MAX_COLUMNS = 500_000
# In a wide table, this many columns tell a header from a row of data as well as all would.
_PROBED_COLUMNS = 200
_FAILED_MEASUREMENT = re.compile(r"n\.?d\.?|bdl|<? ?lo[dq]|#.+|err(or)?", re.IGNORECASE)


class Layout(NamedTuple):
    """The names of a table's columns, and the line on which its rows begin."""

    names: tuple[str, ...]
    has_header: bool
    has_blank_corner: bool  # The header leaves the first column unnamed, as over an index.
    first_line: int
    notes: list[str]


def find_layout(
    title: str, places: Places, records: Sequence[Record], header: bool | None
) -> Layout:
    """Lay out the table that begins in `records`. `header` says whether it has one, if known."""
    width = usual_width(records)
    if width > MAX_COLUMNS:
        raise InputError(
            f"{title} has {width:,} columns, past the limit of {MAX_COLUMNS:,} for text; "
            "save it as .npy"
        )
    numeric = _number_columns(records, width)
    first_data = next(
        (i for i, record in enumerate(records) if _is_data(record.cells, width, numeric)),
        len(records),
    )
    above, below = records[:first_data], records[first_data:]
    heading = None if header is False else _heading_above(above, below, width, numeric)
    if heading is None:
        # Rows with a stray cell belong to the table as well, and are reported when read.
        start = next((r for r in above if _has_numbers(r.cells, width, numeric)), None)
        start = start or (below or records)[0]
        later = [record for record in below if record.line > start.line]
        if header or (header is None and _numbers_are_names(start.cells, later, numeric)):
            heading = start
        else:
            if header is None and above and start is not above[0]:
                _refuse_misfit_header(title, above[-1], start)
            names = tuple(map(placeholder, range(width)))
            notes = [no_header_note(places.row(start.line))]
            notes = (notes if header is None else []) + skipped_above(records, start, places)
            return Layout(names, False, False, start.line, notes)

    notes, first_line = skipped_above(records, heading, places), heading.last_line + 1
    if header is None and any(map(is_number, heading.cells[:_PROBED_COLUMNS])):
        row = places.row(heading.line)
        notes.append(f"took the numbers on {row} for names (else pass --no-header)")
    following = [record for record in records if record.line >= first_line]
    if len(following) > 1 and _is_units(following[0].cells, width, numeric):
        notes.append(f"skipped {places.row(following[0].line)}, under the header, as units")
        first_line = following[0].last_line + 1
    cells = _fitted_heading(heading.cells, below, width)
    return Layout(_names(title, places, heading.line, cells), True, not cells[0], first_line, notes)


def usual_width(records: Sequence[Record]) -> int:
    """The commonest number of cells in rows with numbers, and on a tie, in all rows."""
    with_numbers = Counter(
        len(r.cells) for r in records if any(map(is_number, r.cells[:_PROBED_COLUMNS]))
    )
    overall = Counter(len(record.cells) for record in records)
    return max(overall, key=lambda width: (with_numbers[width], overall[width], width))


def _number_columns(records: Sequence[Record], width: int) -> list[int]:
    rows = [record.cells for record in records if len(record.cells) == width]
    rows = rows[len(rows) // 2 :][-30:]  # Clear of whatever stands above the table.
    numeric = []
    for column in range(width):
        filled = [row[column] for row in rows if not is_gap(row[column])]
        if filled and 2 * sum(map(is_meant_as_number, filled)) >= len(filled):
            numeric.append(column)
            if len(numeric) == _PROBED_COLUMNS:
                break
    return numeric


def _has_numbers(cells: list[str], width: int, numeric: list[int]) -> bool:
    return len(cells) == width and any(is_meant_as_number(cells[j]) for j in numeric)


def _is_data(cells: list[str], width: int, numeric: list[int]) -> bool:
    if len(cells) != width:
        return False
    filled = [cells[j] for j in numeric if not is_gap(cells[j])]
    return 2 * len(filled) > len(numeric) and all(map(is_meant_as_number, filled))


def _is_units(cells: list[str], width: int, numeric: list[int]) -> bool:
    if len(cells) != width or _has_numbers(cells, width, numeric):
        return False
    if set(cells) <= {"", "-"}:
        return True
    # A sample that is below detection or in error throughout has no numbers either.
    return any(is_word(cells[j]) for j in numeric)


def is_word(cell: str) -> bool:
    """Whether a cell that holds no number says anything but that a measurement is missing."""
    return not (is_gap(cell) or _FAILED_MEASUREMENT.fullmatch(cell))


def _heading_above(
    above: Sequence[Record], below: Sequence[Record], width: int, numeric: list[int]
) -> Record | None:
    """The row above the data that best names the columns of numbers, if any does."""
    best, best_count, previous_line = None, 0, 0
    columns = numeric or list(range(width))
    for record in above:
        cells = _fitted_heading(record.cells, below, width)
        if len(cells) == width:
            names = [cells[j] for j in columns if cells[j]]
            mostly_words = 2 * sum(map(is_meant_as_number, names)) <= len(names)
            needed = len(columns) - (columns[0] == 0 and not cells[0])  # An index has no name.
            if 2 * len(names) > needed and (mostly_words or _holds_a_series(cells, numeric)):
                # Group names above a header repeat or leave blanks, and units under it tie at
                # best. Export details may tie as well, but an empty line or a colon ends them.
                count = len(set(filter(None, cells)) - {cells[0]}) + 1
                after_details = best is not None and (
                    record.line > previous_line + 1 or best.cells[0].endswith(":")
                )
                if count > best_count or (count == best_count and after_details and mostly_words):
                    best, best_count = record, count
        previous_line = record.last_line
    return best


def _fitted_heading(cells: list[str], below: Sequence[Record], width: int) -> list[str]:
    """Line a header up with the data, where writers are known to give it another length."""
    if cells[0].startswith("# ") or (cells[0] == "#" and len(cells) > width):  # numpy.savetxt
        cells = ([cells[0][1:].strip()] if cells[0] != "#" else []) + cells[1:]
    if len(cells) > width and not any(cells[width:]):
        return cells[:width]
    if len(cells) == width - 1 > 1 and below:
        rows = [record.cells for record in below if len(record.cells) == width]
        if not any(row[-1] for row in rows):
            return [*cells, ""]
        row_names = [row[0] for row in rows]
        if len(set(row_names)) == len(rows) and not any(
            is_number(name) and not name.isdigit() for name in row_names
        ):
            return ["", *cells]  # R's write.table gives its row names no header.
    return cells


def _values(cells: Sequence[str]) -> list[float]:
    values = (parse(cell, "," if "," in cell else ".") for cell in cells if not is_gap(cell))
    return [value for value in values if value is not None]


def _holds_a_series(cells: list[str], numeric: list[int]) -> bool:
    """Whether the row's numbers step evenly one way, as wavelengths, years and positions do."""
    steps = [b - a for a, b in pairwise(_values([cells[j] for j in numeric]))]
    return len(steps) > 1 and all(
        step * steps[0] > 0 and 0.8 < step / steps[0] < 1.25 for step in steps
    )


def _numbers_are_names(cells: list[str], later: Sequence[Record], numeric: list[int]) -> bool:
    """Whether a first row of numbers is a header, and not the first observation."""
    rows = [record.cells for record in later if len(record.cells) == len(cells)][:50]
    if not rows or not numeric or numeric[-1] >= len(cells):
        return False
    if roles.is_id_name(cells[0]) and cells[0] not in {row[0] for row in rows}:
        return True
    is_name = is_word(cells[0]) and not any(map(str.isdigit, cells[0]))
    if is_name and all(roles.is_date(row[0]) for row in rows):
        return True  # Such as "time", then the numbers of sensors.
    if not is_ordered(cells, numeric):
        return False
    if not cells[0] and all(row[0] for row in rows):
        return True  # The corner above an index.
    counts = _holds_a_series(cells, numeric) and _is_whole(cells, numeric)
    if counts and not any(_is_whole(row, numeric) for row in rows):
        return True
    if len(rows) < 5:
        return False
    if len(numeric) >= 8 and not any(is_ordered(row, numeric) for row in rows):
        return True
    return all(_stands_apart(cells[j], [row[j] for row in rows]) for j in numeric)


def is_ordered(cells: Sequence[str], numeric: Iterable[int]) -> bool:
    """Whether the numbers at those positions only rise or only fall."""
    values = _values([cells[j] for j in numeric])
    return len(values) > 1 and sorted(set(values)) in (values, values[::-1])


def _is_whole(cells: list[str], numeric: list[int]) -> bool:
    return all(cells[j].lstrip("-").isdigit() for j in numeric)


def _stands_apart(cell: str, others: list[str]) -> bool:
    value, values = _values([cell]), _values(others)
    if not value or not values:
        return True
    spread = max(values) - min(values)
    return not min(values) - 3 * spread <= value[0] <= max(values) + 3 * spread


def _refuse_misfit_header(title: str, nearest: Record, first_row: Record) -> None:
    """Words right above the data that do not line up with it are a broken header, not a title."""
    filled = sum(map(bool, nearest.cells))
    is_remark = nearest.cells[0].startswith("#") or nearest.cells[0].endswith(":")
    adjacent = nearest.last_line + 1 == first_row.line
    if adjacent and filled > 1 and not is_remark and len(nearest.cells) != len(first_row.cells):
        raise InputError(
            f"{title}, line {first_row.line}: the row has {len(first_row.cells)} cells, but the "
            f"header on line {nearest.line} has {len(nearest.cells)}; fix it, or pass --no-header"
        )


def no_header_note(row: str) -> str:
    return f"found no header: {row} is data (else pass --header)"


def skipped_above(records: Sequence[Record], start: Record, places: Places) -> list[str]:
    if records[0] is start:
        return []
    first = next(filter(None, records[0].cells))
    return [f"skipped what stands above {places.row(start.line)}, starting with {quoted(first)}"]


def _names(title: str, places: Places, line: int, cells: list[str]) -> tuple[str, ...]:
    names: dict[str, int] = {}
    for position, cell in enumerate(cells):
        name = formulas.restore(unicodedata.normalize("NFC", cell)) or placeholder(position)
        if names.setdefault(name, position) != position:
            raise InputError(
                f"{title}, {places.row(line)}: the header has the duplicate name {quoted(name)}, "
                f"in {places.two_columns(names[name], position)}; give each its own name"
            )
    return tuple(names)
