"""Turning a table that has its samples in columns into one that has them in rows."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from eigenlens.errors import InputError, quoted
from eigenlens.io import batches
from eigenlens.io.options import ReadOptions
from eigenlens.io.text import footer, layout, numbers
from eigenlens.io.text.blocks import Record, TextSource
from eigenlens.io.text.cells import fitted_row
from eigenlens.io.text.places import Places
from eigenlens.io.text.reader import TextFile
from eigenlens.io.text.separator import find_separator

# Every cell is held as a Python string, which takes about 70 bytes.
MAX_TRANSPOSED_CELLS = 20_000_000


def open_text(path: Path, title: str, hints: ReadOptions) -> TextFile:
    """Open a file of delimited text."""
    return open_source(TextSource(path, title), hints, Places())


def open_source(source: TextSource, hints: ReadOptions, places: Places) -> TextFile:
    """Open delimited text, turned round if the hints say so."""
    if not hints.transpose:
        return TextFile(source, hints, places)
    separator = source.separator or find_separator(next(source.blocks(2**18)).data)
    records, notes = _table(_all_records(source, separator), places)
    width = layout.usual_width(records) if records else 0
    if len(records) > 1 and len(records[0].cells) == width - 1:
        ends_empty = not any(record.cells[-1] for record in records[1:])
        records[0].cells.insert(width if ends_empty else 0, "")  # As R writes it, without a corner.
    rows = [fitted_row(source.title, places, record, width) for record in records]
    columns = list(zip(*rows, strict=True))
    first = next((j for j, column in enumerate(columns) if any(column)), 0)
    has_names = bool(columns) and _names_variables(columns[first])
    has_header = hints.header
    if has_header is None and rows:
        has_header = not numbers.is_number(rows[0][first]) and _are_names(rows[0][first + 1 :])
        if not has_header:
            notes.append(layout.no_header_note(places.row(records[0].line)))
    for j in range(first + 1, width) if has_names else ():
        if _is_annotation(columns[j][bool(has_header) :]):
            notes.append(f"skipped the column {quoted(columns[j][0])}, which has no numbers")
            columns[j] = ("",) * len(rows)

    separator = "\t" if separator == " " else separator
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(columns)
    turned = TextFile(
        TextSource(source.path, source.title, text.getvalue().encode(), separator),
        ReadOptions(has_names, hints.decimal),
        places._replace(turned_from=[record.line for record in records]),
        first_is_id=bool(has_header),
    )
    turned.notes[:0] = notes
    return turned


def check_size(title: str, cells: int) -> None:
    if cells > MAX_TRANSPOSED_CELLS:
        raise InputError(
            f"{title} is past the limit of {MAX_TRANSPOSED_CELLS:,} cells for --transpose; "
            "save it with the samples in rows, or as .npy"
        )


def _all_records(source: TextSource, separator: str) -> list[Record]:
    records, line, cells = [], 1, 0
    for block in source.blocks(batches.BATCH_BYTES):
        for record in source.records(block.data, separator, line):
            if record.last_line > record.line:  # Each row must be one line once it is turned.
                record.cells[:] = (" ".join(cell.splitlines()) for cell in record.cells)
            records.append(record)
            cells += len(record.cells)
            check_size(source.title, cells)
        line += block.data.count(b"\n")
    return records


def _table(records: list[Record], places: Places) -> tuple[list[Record], list[str]]:
    """The rows between any titles and any notes or totals, and what was skipped."""
    if not records:
        return [], []
    filled = [len(record.cells) - record.cells.count("") for record in records]
    usual = sorted(filled)[len(filled) // 2]
    start = next(i for i, count in enumerate(filled) if count > usual / 2)
    notes, table = layout.skipped_above(records, records[start], places), records[start:]
    # One at a time, since here "min" and "max" are likelier to be variables than statistics.
    while len(table) > 1 and (skipped := footer.footer_notes([table[-1].cells], usual)):
        notes += skipped
        table.pop()
    return table, notes


def _are_names(cells: Sequence[str]) -> bool:
    """Whether the cells are words, or whole numbers that all differ, and so no measurements."""
    filled = [cell for cell in cells if not numbers.is_gap(cell)]
    if 2 * sum(map(numbers.is_meant_as_number, filled)) < len(filled):
        return True
    return all(map(str.isdigit, filled)) and len(set(filled)) == len(filled) > 0


def _names_variables(column: Sequence[str]) -> bool:
    """Whether the first column has a name or a blank in its corner, over names or wavelengths."""
    if numbers.is_number(column[0]):
        return False
    return _are_names(column[1:]) or layout.is_ordered(column, range(1, len(column)))


def _is_annotation(cells: Sequence[str]) -> bool:
    """Whether a column describes the variables. A sample has a number, or else only its labels."""
    if any(map(numbers.is_meant_as_number, cells)):
        return False
    return 2 * sum(map(layout.is_word, cells)) > len(cells)
