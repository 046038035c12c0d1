"""Finding where a table begins: the longest run of rows that agree, and its header."""

from collections.abc import Sequence
from typing import NamedTuple

from eigenlens.errors import InputError, Message, Parameter, quoted
from eigenlens.io.column_names import placeholder
from eigenlens.io.grid import header
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import PROBED_COLUMNS, Pattern, Record
from eigenlens.io.numbers import is_number, is_word
from eigenlens.io.options import ReadOptions

MAX_COLUMNS = 500_000
# Details of an export that look like data are this few. After more, only a blank line or a title
# starts another table, and a row of words is a fault to report.
_MOST_DETAILS = 10


class Layout(NamedTuple):
    """What a table's rows look like, its header, and the line on which the rows begin."""

    pattern: Pattern
    heading: list[str] | None  # The header's cells, lined up with the rows.
    heading_line: int
    first_line: int
    notes: list[str]
    full_names: list[str] | None = None  # Where the heading alone does not tell columns apart.

    def names(self, places: Places) -> tuple[str, ...]:
        """The header's names, or else made-up ones."""
        if self.heading is None:
            return tuple(map(placeholder, range(self.pattern.width)))
        return header.names_in(self.full_names or self.heading, self.heading_line, places)


def find_layout(records: Sequence[Record], places: Places, options: ReadOptions) -> Layout:
    """Lay out the table that begins in `records`."""
    if not records:
        return Layout(Pattern(0, [], [], 0, False), None, 1, 1, [])
    rows, has_header = [record.without(options.na).text() for record in records], options.header
    pattern = Pattern.of(rows)
    if pattern.width > MAX_COLUMNS:
        raise InputError(
            f"{places.title} has {pattern.width:,} columns, past the limit of {MAX_COLUMNS:,} "
            "for text; save it as .npy"
        )
    top, first_full = _longest_run(records, rows, pattern)
    below = rows[first_full:]
    above = {at: header.aligned(rows[at], below, pattern) for at in range(top, first_full)}
    at = None if has_header is False else _best_heading(records, above, pattern)
    notes: list[str] = []
    is_guess = has_header is None
    if at is None:
        at = _start(records, rows, range(top, first_full), pattern)
        if has_header is None and header.numbers_are_names(rows[at], rows[at + 1 :], pattern):
            has_header = True
        if not has_header:
            if has_header is None:
                _refuse_misfit_header(records[max(0, at - 1) : at + 1], places, pattern)
                notes.append(no_header_note(places.row(records[at].line)))
            notes += _skipped_above(records, at, places)
            return Layout(pattern, None, records[at].line, records[at].line, notes)
    heading = header.aligned(records[at].text(), below, pattern)
    if len(heading) != pattern.width:
        raise _misfit(records[at], pattern, places)
    first = last = at
    while last + 2 < len(rows) and (
        pattern.is_metadata(rows[last + 1])
        or header.are_codes(rows[last + 1], rows[last + 2 :], pattern)
    ):
        last += 1
    while (
        first > top
        and len(rows[first - 1]) == pattern.width
        and records[first - 1].last_line + 1 == records[first].line
    ):
        first -= 1
    levels = [heading if j == at else rows[j] for j in range(first, last + 1)]
    levels = [row for row in levels if len(row) == pattern.width]
    names = header.told_apart(heading, levels, rows[last + 1 :])
    if names[:-1] == heading[:-1]:
        notes += _skipped_above(records, at, places)
        for record in records[at + 1 : last + 1]:
            row, words = places.row(record.line), quoted(record.opening())
            notes.append(f"skipped {row} under the header, {words}")
    else:
        notes += _skipped_above(records, first, places)
        start, end = (places.row(records[j].line) for j in (first, last))
        notes.append(f"joined {start} to {end} into the columns' names")
    if is_guess and any(map(is_number, heading[:PROBED_COLUMNS])):
        notes.append(numbers_note(places.row(records[at].line)))
    return Layout(pattern, heading, records[at].line, records[last].last_line + 1, notes, names)


def starts_table(record: Record, previous: Record, pattern: Pattern) -> bool:
    """Whether a row is a header that a blank line or a title sets off from the rows above."""
    is_set_off = record.line > previous.last_line + 1 or not pattern.count_numbers(previous.text())
    return is_set_off and _is_heading(record.text(), pattern)


def _is_heading(cells: list[str], pattern: Pattern) -> bool:
    is_short = len(cells) == pattern.width - 1  # Spaces cannot show a blank corner.
    cells = cells[: pattern.width] if pattern.fits(cells) else [""] * is_short + cells
    names = [cells[j] for j in pattern.numeric] if len(cells) == pattern.width else []
    words = {name for name in names if is_word(name)}
    return 2 * len(words) > len(names) and pattern.is_metadata(cells)


def _longest_run(
    records: Sequence[Record], rows: list[list[str]], pattern: Pattern
) -> tuple[int, int]:
    """The first row of what stands over the longest table, and that table's first full row."""
    runs: list[list[int]] = []  # Each as those two, then the last full row so far, and a count.
    top, is_open, heading = 0, False, None
    for at, cells in enumerate(rows):
        if (is_open and pattern.looks_like_data(cells)) or pattern.is_full(cells):
            if not is_open:
                runs.append([top, at, at, 0])
            runs[-1][2:], is_open = (at, runs[-1][3] + 1), True
        elif is_open and _is_heading(cells, pattern):
            is_early = runs[-1][3] < _MOST_DETAILS
            is_repeat = cells == heading and runs[-1][2] == at - 1
            if not is_repeat and (is_early or starts_table(records[at], records[at - 1], pattern)):
                top, is_open, heading = runs[-1][2] + 1, False, cells
        elif not is_open and (heading is None or runs) and _is_heading(cells, pattern):
            heading = cells
    if not runs:
        return 0, len(rows)
    top, first_full, _, _ = max(runs, key=lambda run: run[3])
    return top, first_full


def _best_heading(
    records: Sequence[Record], above: dict[int, list[str]], pattern: Pattern
) -> int | None:
    """The row that best names the columns. Names of groups repeat, and units tie at best."""
    best, most, is_apart = None, 0, False
    for at, cells in above.items():
        merit = header.merit(cells, pattern)
        is_caption = pattern.is_caption(cells)
        if is_caption and pattern.count_numbers(cells):
            merit = 0
        if best is not None:
            # Details of an export may tie too, but a blank line or another kind of row ends them.
            is_apart |= records[at].line > records[at - 1].last_line + 1 and bool(cells[0])
        if merit > most or (merit == most > 0 and is_apart and not is_caption):
            best, most, is_apart = at, merit, False
        is_apart |= is_caption or not merit or not pattern.fits(records[at].cells)
    return best


def _start(records: Sequence[Record], rows: list[list[str]], above: range, pattern: Pattern) -> int:
    """Rows with missing or mistyped cells over the first full one belong to the table as well."""
    at = min(above.stop, len(rows) - 1)
    while at - 1 in above and not pattern.is_caption(rows[at - 1]):
        count = pattern.count_numbers(rows[at - 1])
        is_adjacent = records[at - 1].last_line + 1 == records[at].line
        is_row = pattern.fits(rows[at - 1]) and not pattern.is_remark(rows[at - 1])
        is_title = not count and sum(map(bool, rows[at - 1])) == 1 < pattern.width
        if not (is_row and not is_title if is_adjacent else 2 * count > len(pattern.numeric)):
            break
        at -= 1
    return at


def _refuse_misfit_header(pair: Sequence[Record], places: Places, pattern: Pattern) -> None:
    """Words right above the data that do not line up with it are a broken header, not a title."""
    cells = pair[0].text()
    if len(pair) == 2 and pair[0].last_line + 1 == pair[1].line and not pattern.fits(cells):
        is_remark = cells[0].startswith("#") or pattern.is_caption(cells)
        if sum(map(is_word, cells[:PROBED_COLUMNS])) > 1 and not is_remark:
            raise _misfit(pair[0], pattern, places)


def _misfit(heading: Record, pattern: Pattern, places: Places) -> InputError:
    return InputError(
        f"{places.title}, {places.row(heading.line)}: the header has {len(heading.cells)} cells, "
        f"but the rows have {pattern.width}; fix it, or if it is a title pass ",
        Parameter("skip_rows", [heading.line], of_read=True),
    )


def no_header_note(row: str) -> Message:
    return Message(f"found no header: {row} is data (else pass ", _header(True), ")")


def numbers_note(row: str) -> Message:
    return Message(f"took the numbers on {row} for names (else pass ", _header(False), ")")


def _header(value: bool) -> Parameter:
    return Parameter("header", value, of_read=True)


def _skipped_above(records: Sequence[Record], at: int, places: Places) -> list[str]:
    start, words = places.row(records[at].line), quoted(records[0].opening())
    return [f"skipped what stands above {start}, starting with {words}"] if at else []
