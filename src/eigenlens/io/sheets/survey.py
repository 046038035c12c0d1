"""What must be known of an .xlsx file and fastexcel does not tell: its size, failures and merges.

fastexcel allocates the whole rectangle between a sheet's first and last cell, which aborts the
process for a tiny file with one cell in a far corner, and it reads a formula's error as empty.
"""

import html
import posixpath
import re
import zipfile
from typing import NamedTuple
from xml.etree import ElementTree

import polars as pl

from eigenlens.core.machine import memory
from eigenlens.errors import InputError
from eigenlens.io.numbers import UNCALCULATED

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 20_000_000
# Measured: two copies of 32 bytes in fastexcel, and the cell as text, as a float and in Python.
_CELL_BYTES = 100
# Beyond a size that costs nothing, a rectangle with under one cell in 50 filled has a stray.
_ALWAYS_READ_CELLS, _MOST_EMPTINESS = 2_000_000, 50
# A sheet of nothing but zeros packs about twenty times.
_MOST_PACKING, _ALWAYS_UNPACKED_BYTES = 200, 50_000_000

_CELL = r"<(?:\w+:)?c\s[^>]*?"
_FILLED = r""" r=["'][A-Z]+\d+["'](?:[^>]*[^>/])?>"""
_FORMULA = r"<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</(?:\w+:)?f>)"
_ERROR = _CELL + rf"""\bt=["']e["'][^>]*>\s*(?:{_FORMULA})?\s*<(?:\w+:)?v>[^<]*"""
# Libraries write formulas without results; the spreadsheet computes them on opening the file.
_UNCOMPUTED = _CELL + rf"""[^>]*>{_FORMULA}(?:<v\s*/>|<v></v>)?</c>"""
# XlsxWriter gives them the result 0, and marks the workbook to be calculated.
_CALCULATE_ON_LOAD = rb"""fullCalcOnLoad=["'](?:1|true)"""
_WITH_RESULT = _CELL + rf"""[^>]*>{_FORMULA}<v>[^<]+</v>"""
_ADDRESS = r"""\br=["']([A-Z]+)(\d+)"""
_MERGE = r"""mergeCell\s+ref=["']([A-Z]+)([1-9]\d{0,8}):\1(\d{1,9})"""
_ODS_GAP = (
    rb'rows-repeated="(\d{6,18})"|columns-repeated="(\d{4,18})"/><table:table-cell[^>]*value-type'
)


class Merge(NamedTuple):
    """Rows `start` to `stop` of one column, as in a slice."""

    start: int
    stop: int
    column: int


class Cell(NamedTuple):
    row: int  # From 0, as is the column.
    column: int
    text: str


def check_unpacked_size(archive: zipfile.ZipFile, title: str) -> None:
    packed = sum(member.compress_size for member in archive.infolist())
    limit = min(max(_MOST_PACKING * packed, _ALWAYS_UNPACKED_BYTES), MAX_UNPACKED_BYTES)
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise InputError(
            f"{title} unpacks to more than the limit of {limit // 10**6:,} MB; "
            "save the table as CSV or Parquet"
        )
    # Python stops at the size that a member declares, so one that understates it fails here.
    if (member := archive.testzip()) is not None:
        raise zipfile.BadZipFile(f"{member} fails its checksum")


def check_ods_gaps(archive: zipfile.ZipFile, title: str) -> None:
    """An .ods file stores a run of empty rows or cells as a count, which fastexcel expands."""
    content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
    for sheet in content.split(b"</table:table>"):
        if gap := re.search(_ODS_GAP, sheet.rpartition(b"value-type")[0] + b"value-type"):
            raise InputError(
                f"{title} has a cell beyond {int(gap[1] or gap[2]):,} empty rows or columns; "
                "delete the stray cells, or save the table as CSV"
            )


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """The archive member that holds each sheet of an .xlsx file. Empty for other formats."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    return {
        sheet.attrib["name"]: posixpath.join("xl", targets[value]).lstrip("/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.attrib.items()
        if key.endswith("}id")
    }


def inspect(archive: zipfile.ZipFile, part: str, title: str) -> tuple[list[Cell], list[Merge]]:
    """The formulas that have an error or no result, and the cells that are merged downwards.

    Refuses a sheet that is too large to read.
    """
    rows, columns, filled, failed, rest = 0, 0, 0, [], b""
    is_stale = re.search(_CALCULATE_ON_LOAD, archive.read("xl/workbook.xml")) is not None
    results: list[str] = []
    with archive.open(part) as member:
        while data := member.read(2**24):
            data, tag, rest = (rest + data).rpartition(b"row>")
            xml = pl.Series([(data + tag).decode(errors="replace")])
            if (extent := _extent(xml)) is not None:
                rows, columns = max(rows, extent[0]), max(columns, extent[1])
                filled += extent[2]
            check_extent(title, rows, columns)
            if b'"e"' in data or b"'e'" in data:
                failed += [_cell(c, c.rpartition(">")[2]) for c in _matches(xml, _ERROR)]
            if b"<f" in data:
                found = (c for c in _matches(xml, _UNCOMPUTED) if ' t="str"' not in c)
                failed += [_uncalculated(c) for c in found]
                results += _matches(xml, _WITH_RESULT).to_list() if is_stale else []
    if rows * columns > max(_ALWAYS_READ_CELLS, _MOST_EMPTINESS * filled):
        raise InputError(
            f"{title} reaches row {rows:,} and column {columns:,} with only {filled:,} cells "
            "filled; delete the stray cells, or save the table as CSV"
        )
    memory.require(_CELL_BYTES * rows * columns, title, "save the table as CSV")
    failed += _placeholders(results)
    merges = [
        Merge(int(top) - 1, int(bottom), _number(letters) - 1)
        for letters, top, bottom in re.findall(_MERGE, rest.decode(errors="replace"))
    ]
    return [cell for cell in failed if cell is not None], merges


def check_extent(title: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS:
        raise InputError(
            f"{title} reaches row {rows:,} and column {columns:,}, past the limit of "
            f"{MAX_SHEET_CELLS:,} cells; delete stray cells, or save the table as CSV"
        )


def _matches(xml: pl.Series, pattern: str) -> pl.Series:
    return xml.str.extract_all(pattern)[0]


def _extent(xml: pl.Series) -> tuple[int, int, int] | None:
    tags = _matches(xml, _FILLED)
    if tags.is_empty():
        return None
    rows, letters = tags.to_frame().select(
        row=pl.first().str.extract("[0-9]+", 0).cast(pl.Float64).max(),
        letters=pl.first().str.extract("[A-Z]+", 0).unique(),
    )
    return int(min(rows[0], 1e18)), max(map(_number, letters)), len(tags)


def _uncalculated(xml: str) -> Cell | None:
    return _cell(xml, UNCALCULATED + re.sub("<v>.*|<[^>]*>", "", xml))


def _placeholders(formulas: list[str]) -> list[Cell | None]:
    """The formulas of each column in which no result is anything but 0."""
    zeros = [_uncalculated(xml) for xml in formulas if xml.endswith("<v>0</v>")]
    others = (_cell(xml, "") for xml in formulas if not xml.endswith("<v>0</v>"))
    calculated = {cell.column for cell in others if cell} if zeros else set()
    return [cell for cell in zeros if cell and cell.column not in calculated]


def _cell(xml: str, text: str) -> Cell | None:
    match = re.search(_ADDRESS, xml)
    return match and Cell(int(match[2]) - 1, _number(match[1]) - 1, html.unescape(text))


def _number(letters: str) -> int:
    number = 0
    for letter in letters[:8]:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
