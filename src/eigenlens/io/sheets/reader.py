"""One sheet of a workbook, written out as text so that the text reader's rules apply to it."""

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

from eigenlens.errors import InputError, listed, quoted
from eigenlens.io.damage import reading
from eigenlens.io.options import ReadOptions
from eigenlens.io.sheets import survey
from eigenlens.io.text import numbers
from eigenlens.io.text.blocks import TextSource
from eigenlens.io.text.places import Places
from eigenlens.io.text.reader import TextFile
from eigenlens.io.text.transposing import open_source

_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    LookupError,
    EOFError,
)


class _Sheet(NamedTuple):
    name: str
    title: str
    text: pl.DataFrame  # From row 1 on. Its numbers are rounded to nine decimals.
    exact: pl.DataFrame  # The same cells as floats.
    first_column: int
    is_visible: bool
    has_uncomputed: bool


def open_sheet(path: Path, title: str, hints: ReadOptions) -> TextFile:
    """Open the chosen sheet, or the only one that holds a table of numbers."""
    with (
        reading(title, "a workbook without a password", *_DAMAGE, RuntimeError),
        zipfile.ZipFile(path) if zipfile.is_zipfile(path) else nullcontext() as archive,
    ):
        book = _Workbook(path, title, archive)
        sheet = book.only_table() if hints.sheet is None else book.sheet(book.find(hints.sheet))
        text = book.as_text(sheet, hints.decimal)
    places = Places(in_sheet=True, first_column=sheet.first_column)
    opened = open_source(TextSource(path, sheet.title, text, "\t"), hints, places)
    if hints.sheet is None and len(book.names) > 1:
        opened.notes.insert(0, f"read the sheet {quoted(sheet.name)} (else pass --sheet)")
    if sheet.has_uncomputed:
        opened.notes.append("some formulas have no saved result; open and save the workbook")
    return opened


class _Workbook:
    def __init__(self, path: Path, title: str, archive: zipfile.ZipFile | None) -> None:
        self._title, self._archive, self._parts = title, archive, {}
        if archive is not None:
            survey.check_unpacked_size(archive, title)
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
                f"{self._title} has no sheet {wanted!r}; give --sheet one of "
                f"{listed(self.names, 8)}, or a number from 1 to {len(self.names)}"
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
                "choose one with --sheet"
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
        flags = loaded.visible == "visible", any(cell.text.startswith("=") for cell in failed)
        text, numeric = (_unmerged(each, merges, first_column) for each in (text, exact.result()))
        return _Sheet(name, title, text, numeric, first_column, *flags)

    def as_text(self, sheet: _Sheet, decimal: str | None) -> bytes:
        """The sheet as tab-separated lines, one for each row, with every digit of its numbers."""
        if sheet.text.is_empty():
            return b""
        text, exact = _stacked(sheet.text), _stacked(sheet.exact)
        rounded = text.cast(pl.Float64, strict=False)
        text = exact.cast(pl.String).zip_with((rounded != exact).fill_null(False), text)
        words = (rounded.is_null() & text.is_not_null()).arg_true()
        tidy = (
            text.gather(words).str.replace_all(r"\s*[\r\n]\s*", " ").str.strip_suffix(" 00:00:00")
        )
        text = text.scatter(words, tidy)
        if (decimal or numbers.find_mark(tidy.filter(tidy.str.contains(",")))) == ",":
            # Numbers stored as text have decimal commas, so the true numbers must have them too.
            is_true = _stacked(self._load(sheet.name, "boolean").to_polars()).is_not_null()
            text = text.str.replace(".", ",", literal=True).zip_with(is_true, text)
        height = sheet.text.height
        columns = {
            name: text.slice(j * height, height) for j, name in enumerate(sheet.text.columns)
        }
        return pl.DataFrame(columns).write_csv(separator="\t", include_header=False).encode()

    def _load(self, name: str, dtype: Any) -> fastexcel.ExcelSheet:
        reader = fastexcel.read_excel(self._content)  # One reader cannot serve two threads.
        return reader.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _stacked(frame: pl.DataFrame) -> pl.Series:
    """All cells, column after column, so that a wide sheet costs no more than a long one."""
    return pl.concat(frame.get_columns(), rechunk=True)


def _has_numbers(text: pl.DataFrame) -> bool:
    """Whether two columns each hold two numbers, as a sheet of notes or settings does not."""
    counts = (sum(map(numbers.is_number, column.drop_nulls().tail(50))) for column in text)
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
