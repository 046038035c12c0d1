"""One sheet of a workbook as records, whose numbers stay numbers."""

import zipfile
import zlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import fastexcel
import numpy as np
import polars as pl

from eigenlens.errors import InputError, Message, Parameter, listed, quoted
from eigenlens.io import numbers
from eigenlens.io.damage import reading
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Record
from eigenlens.io.grid.table import CellTable, find_table
from eigenlens.io.grid.transposed import find_transposed
from eigenlens.io.options import ReadOptions
from eigenlens.io.sheets import survey

_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    LookupError,
    EOFError,
)
# How fastexcel writes a true number. Other cells that look like one, as 007 and 1.50, are text.
_TRUE_NUMBER = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]*[1-9])?$"
_SHEET = Parameter("sheet", of_read=True)


class _Sheet(NamedTuple):
    name: str
    title: str
    text: pl.DataFrame  # From row 1 on. Its numbers are rounded to nine decimals.
    exact: pl.DataFrame  # The same cells as floats.
    first_column: int
    is_visible: bool


def open_sheet(path: Path, title: str, options: ReadOptions) -> CellTable:
    """Open the chosen sheet, or the only one that holds a table of numbers."""
    with (
        reading(title, "a workbook without a password", *_DAMAGE, RuntimeError),
        zipfile.ZipFile(path) if zipfile.is_zipfile(path) else nullcontext() as archive,
    ):
        book = _Workbook(path, title, archive)
        sheet = book.only_table() if options.sheet is None else book.sheet(book.find(options.sheet))
        skipped = set(options.skip_rows)
        records = [row for row in book.records(sheet, options.decimal) if row.line not in skipped]
    places = Places(sheet.title, in_sheet=True, first_column=sheet.first_column)
    find = find_transposed if options.transpose else find_table
    table = find(records, path, places, options, "\t")
    if options.sheet is None and len(book.names) > 1:
        said = f"read the sheet {quoted(sheet.name)} (else pass "
        table.notes.insert(0, Message(said, _SHEET, ")"))
    return table


class _Workbook:
    def __init__(self, path: Path, title: str, archive: zipfile.ZipFile | None) -> None:
        self._title, self._archive, self._parts = title, archive, {}
        if archive is not None:
            survey.check_unpacked_size(archive, title)
            survey.check_ods_gaps(archive, title)
            self._parts = survey.sheet_parts(archive)
        # As bytes, since it would go by the name's ending otherwise.
        self._content = path.read_bytes()
        self.names = fastexcel.read_excel(self._content).sheet_names

    def find(self, wanted: str | int) -> str:
        """The sheet of that name, or else of that number, counting from 1."""
        numbered = {str(number): name for number, name in enumerate(self.names, 1)}
        by_name = {name.casefold(): name for name in self.names}
        name = (numbered | (by_name if isinstance(wanted, str) else {})).get(str(wanted).casefold())
        if name is None:
            raise InputError(
                f"{self._title} has no sheet {wanted!r}; give ",
                _SHEET,
                f" one of {listed(self.names, 8)}, or a number from 1 to {len(self.names)}",
            )
        return name

    def only_table(self) -> _Sheet:
        sheets = [self.sheet(name) for name in self.names]
        tables = [sheet for sheet in sheets if len(sheets) == 1 or _has_numbers(sheet.text)]
        tables = [sheet for sheet in tables if sheet.is_visible] or tables
        if not tables:
            raise InputError(f"{self._title} has no sheet with a table of numbers; check the file")
        if len(tables) > 1:
            raise InputError(
                f"{self._title} has data in the sheets {listed([s.name for s in tables], 8)}; "
                "choose one with ",
                _SHEET,
            )
        return tables[0]

    def sheet(self, name: str) -> _Sheet:
        title = f"{self._title}, sheet {quoted(name)}"
        failed: list[survey.Cell] = []
        merges: list[survey.Merge] = []
        if self._archive is not None and name in self._parts:
            failed, merges = survey.inspect(self._archive, self._parts[name], title)
        with ThreadPoolExecutor(1) as other:
            exact = other.submit(lambda: self._load(name, "float").to_polars())
            loaded = self._load(name, "string")
        survey.check_extent(title, loaded.height, loaded.width)
        first_column = loaded.selected_columns[0].absolute_index if loaded.width else 0
        text = _with_cells(loaded.to_polars(), failed, first_column)
        text, numeric = (_unmerged(each, merges, first_column) for each in (text, exact.result()))
        return _Sheet(name, title, text, numeric, first_column, loaded.visible == "visible")

    def records(self, sheet: _Sheet, decimal: str | None) -> list[Record]:
        """The rows that hold anything."""
        if sheet.text.is_empty():
            return []
        text, exact = _stacked(sheet.text), _stacked(sheet.exact)
        is_number = text.str.contains(_TRUE_NUMBER).fill_null(False) & exact.is_not_null()
        commas = text.filter(text.str.contains(",", literal=True))
        if (decimal or numbers.find_mark(commas)) == ",":
            # Then the text 1.234 is no fraction. Only true numbers can be read as booleans.
            is_number &= _stacked(self._load(sheet.name, "boolean").to_polars()).is_not_null()
        written = (~is_number & text.is_not_null()).arg_true()
        words = text.gather(written).str.replace_all(r"\s*[\r\n]\s*", " ").str.strip_chars()
        cells = np.full(len(text), "", object)
        cells[is_number.to_numpy()] = exact.filter(is_number).to_numpy()
        cells[written.to_numpy()] = words.str.strip_suffix(" 00:00:00").to_numpy()
        rows = enumerate(cells.reshape(sheet.text.width, -1).T.tolist(), 1)
        return [Record(line, line, row) for line, row in rows if row.count("") < len(row)]

    def _load(self, name: str, dtype: Any) -> fastexcel.ExcelSheet:
        reader = fastexcel.read_excel(self._content)  # One reader cannot serve two threads.
        return reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _stacked(frame: pl.DataFrame) -> pl.Series:
    """All cells, column after column, so that a wide sheet costs no more than a long one."""
    return pl.concat(frame.get_columns(), rechunk=True)


def _has_numbers(text: pl.DataFrame) -> bool:
    """Whether two columns each hold two numbers, as a sheet of notes or settings does not."""
    counts = (sum(map(numbers.is_meant_as_number, column.drop_nulls().tail(50))) for column in text)
    with_numbers = (count for count in counts if count > 1)
    return next(with_numbers, 0) > 0 and next(with_numbers, 0) > 0


def _unmerged(frame: pl.DataFrame, merges: list[survey.Merge], first_column: int) -> pl.DataFrame:
    """Give every row of a merged cell its content, which is stored only in the first."""
    sources: dict[int, np.ndarray] = defaultdict(lambda: np.arange(frame.height))
    for start, stop, column in merges:
        if 0 <= column - first_column < frame.width:
            sources[column - first_column][start:stop] = start
    for column, rows in sources.items():
        frame.replace_column(column, frame.to_series(column).gather(rows))
    return frame


def _with_cells(text: pl.DataFrame, cells: list[survey.Cell], first_column: int) -> pl.DataFrame:
    by_column: dict[int, dict[int, str]] = defaultdict(dict)
    for row, column, content in cells:
        if row < text.height and 0 <= column - first_column < text.width:
            by_column[column - first_column][row] = content
    for column, contents in by_column.items():
        filled = text.to_series(column).scatter(list(contents), list(contents.values()))
        text.replace_column(column, filled)
    return text
