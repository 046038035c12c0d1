"""Writing tables as the sheets of an xlsx workbook. Text is never taken for a formula or a link."""

import io
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.errors import InputError
from eigenlens.io.atomic import Inputs, write_atomically

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's limits.
_MEASURED_ROWS = 1000  # They decide a column's width.
_NARROWEST, _WIDEST = 11, 100
_DATE_FORMATS = ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss")


class Sheet(NamedTuple):
    """Columns of text, then columns of numbers. `headings` names them all."""

    name: str
    headings: Sequence[str]
    texts: Sequence[Sequence[str]]
    numbers: np.ndarray


def require_fit(rows: int, columns: int = 1) -> None:
    """Refuse a table that a sheet would cut short."""
    for count, most, noun in ((rows, MOST_ROWS - 1, "rows"), (columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise InputError(
                f"a sheet holds {most:,} {noun}, not {count:,}; write the tables as .csv"
            )


def write_workbook(path: str | os.PathLike[str], sheets: Sequence[Sheet], *, spare: Inputs) -> None:
    """Write all sheets or nothing. A number that is not finite leaves its cell empty."""
    for sheet in sheets:
        require_fit(len(sheet.numbers), len(sheet.headings))
    with write_atomically(path, spare=spare) as handle, _book(handle) as (book, bold):
        for sheet in sheets:
            _fill(book.add_worksheet(sheet.name), sheet, bold)


def write_sheet(handle: BinaryIO, frames: Iterable[Any], has_header: bool) -> None:
    """Write polars frames, one under another, as a workbook of one sheet."""
    pieces, height = [], 0
    for frame in frames:
        pieces.append(frame)
        height += frame.height
        require_fit(height, frame.width)
    with _book(handle) as (book, bold):
        page = book.add_worksheet()
        days, times = (book.add_format({"num_format": form}) for form in _DATE_FORMATS)
        names = pieces[0].columns if pieces else []
        for column, name in enumerate(names):
            _head(page, column, name if has_header else "", pieces[0][:1, column].to_list(), bold)
        page.freeze_panes(int(has_header), 0)
        for row, cells in enumerate((r for p in pieces for r in p.iter_rows()), int(has_header)):
            if row % 10_000 == 0:
                progress.report("writing", row / height)
            for column, cell in enumerate(cells):
                _write_cell(page, row, column, cell, times if isinstance(cell, datetime) else days)


@contextmanager
def _book(handle: BinaryIO) -> Iterator[tuple[Any, Any]]:
    """A workbook, and its style for headings."""
    import tempfile

    import xlsxwriter

    # XlsxWriter leaves its scratch files behind when it is interrupted.
    with tempfile.TemporaryDirectory() as scratch:
        packed = io.BytesIO()
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(packed, options)
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same bytes on every run.
        yield book, book.add_format({"bold": True, "bottom": 1})
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # The OSError, such as a full disk, that it wraps.
        handle.write(packed.getbuffer())


def _head(page: Any, column: int, heading: str, cells: Sequence[Any], style: Any) -> None:
    width = max(_NARROWEST, *(len(str(cell)) for cell in (heading, *cells))) + 2
    page.set_column(column, column, min(width, _WIDEST))
    _write_text(page, 0, column, heading, style)


def _write_cell(page: Any, row: int, column: int, cell: Any, date_style: Any) -> None:
    """What a sheet would round or cannot hold, such as a long id or a time zone, goes as text."""
    if isinstance(cell, bool):
        page.write_boolean(row, column, cell)
    elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15):
        if math.isfinite(cell):
            page.write_number(row, column, cell)
    elif isinstance(cell, date) and cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
        page.write_datetime(row, column, cell, date_style)
    elif cell is not None:
        _write_text(page, row, column, str(cell))


def _fill(page: Any, sheet: Sheet, heading_style: Any) -> None:
    page.freeze_panes(1, 1)
    for column, heading in enumerate(sheet.headings):
        cells = sheet.texts[column][:_MEASURED_ROWS] if column < len(sheet.texts) else ()
        _head(page, column, heading, cells, heading_style)
    for row, numbers in enumerate(sheet.numbers, 1):
        if row % 10_000 == 0:
            progress.report(f"writing {sheet.name}", row / len(sheet.numbers))
        for column, texts in enumerate(sheet.texts):
            _write_text(page, row, column, texts[row - 1])
        for column, number in enumerate(numbers.tolist(), len(sheet.texts)):
            if math.isfinite(number):
                page.write_number(row, column, number)


def _write_text(page: Any, row: int, column: int, text: str, *style: Any) -> None:
    # XlsxWriter copies text of this form into the file as markup; in fragments it escapes it.
    if text.startswith("<r>") and text.endswith("</r>"):
        page.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    elif text:
        page.write_string(row, column, text, *style)
