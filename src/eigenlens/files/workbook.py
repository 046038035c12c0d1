"""Writing tables as the sheets of an xlsx workbook. Text is never taken for a formula or a link."""

import io
import math
import os
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from eigenlens import progress
from eigenlens.errors import InputError
from eigenlens.files.atomic import write_atomically

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384  # Excel's limits.
_MEASURED_ROWS = 1000  # They decide a column's width.
_NARROWEST, _WIDEST = 11, 100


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


def write_workbook(path: str | os.PathLike[str], sheets: Sequence[Sheet]) -> None:
    """Write all sheets or nothing. A number that is not finite leaves its cell empty."""
    import tempfile

    import xlsxwriter

    for sheet in sheets:
        require_fit(len(sheet.numbers), len(sheet.headings))
    # XlsxWriter leaves its scratch files behind when it is interrupted.
    with write_atomically(path) as handle, tempfile.TemporaryDirectory() as scratch:
        packed = io.BytesIO()
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(packed, options)
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same bytes on every run.
        bold = book.add_format({"bold": True, "bottom": 1})
        for sheet in sheets:
            _fill(book.add_worksheet(sheet.name), sheet, bold)
        book.close()
        handle.write(packed.getbuffer())


def _fill(page: Any, sheet: Sheet, heading_style: Any) -> None:
    page.freeze_panes(1, 1)
    for column, heading in enumerate(sheet.headings):
        cells = sheet.texts[column][:_MEASURED_ROWS] if column < len(sheet.texts) else ()
        width = max(_NARROWEST, *map(len, (heading, *cells))) + 2
        page.set_column(column, column, min(width, _WIDEST))
        _write_text(page, 0, column, heading, heading_style)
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
