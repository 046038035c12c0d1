"""The careful way from cells to values: any spelling, and a message that names a bad cell."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.errors import InputError, Message, Parameter, quoted
from eigenlens.io import numbers
from eigenlens.io.column_names import or_exclude, placeholder
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Record, spelled

if TYPE_CHECKING:
    import polars as pl

_LONG_INTEGER = re.compile(r"\0-?[0-9]{16,19}(?=\0)")
_MOST_MARKERS = 3  # More different words in place of numbers are hardly markers.


@dataclass(frozen=True)
class Spelling:
    """How one file writes its numbers, as its first rows show. Columns are given by position."""

    mark: str | None  # None while no cell has shown it.
    separator: str
    markers: tuple[str, ...]  # The user's for a missing value.
    usual_marker: str | None = None
    percentages: frozenset[int] = frozenset()
    long_integers: frozenset[int] = frozenset()  # Which float64 would round.


class Cells:
    """Rows that have one cell for each name."""

    def __init__(self, rows: Sequence[Record], names: Sequence[str], places: Places) -> None:
        self._places, self._names = places, names
        self.lines = [row.line for row in rows]
        self.array = np.array([row.cells for row in rows], object).reshape(len(rows), len(names))

    def text(self, position: int, count: int | None = None) -> list[str]:
        """The first cells of a column, or all, as they would be written."""
        return list(map(spelled, self.array[:count, position].tolist()))

    def spelling(self, given: Spelling, count: int) -> Spelling:
        """Add how the first `count` rows write their numbers to what the user has `given`."""
        cells = _written(self.array[:count])
        text = "\0".join(["", *cells, ""])
        percentages, long_integers = set(), set()
        if numbers.is_percentage(text) or _LONG_INTEGER.search(text):
            for position, column in enumerate(self.array[:count].T):
                filled = list(filter(None, numbers.blank_missing(_written(column))))
                if 2 * sum(map(numbers.is_percentage, filled)) > len(filled):
                    percentages.add(position)
                if all(map(_is_int64, filled)) and any(abs(int(cell)) > 2**53 for cell in filled):
                    long_integers.add(position)
        seen = (numbers.USUAL_MARKERS - {""}).intersection(cells)
        usual = next(iter([*given.markers, *sorted(seen)]), None)
        mark = given.mark or numbers.find_mark(cells)
        return Spelling(
            mark,
            given.separator,
            given.markers,
            usual,
            *map(frozenset, (percentages, long_integers)),
        )

    def lacks_numbers(self, columns: slice, count: int, spelling: Spelling) -> np.ndarray:
        """For each of these columns, whether its first `count` rows hold no plain number."""
        chosen, mark = self.array[:count, columns], spelling.mark or "."
        waiting = np.arange(chosen.shape[1])
        for row in chosen:
            cells = ["0" if type(cell) is float else cell for cell in row[waiting].tolist()]
            if (values := numbers.parse_plain(cells, mark)) is None:
                values = np.array([numbers.parse(cell, mark) for cell in cells], float)
            waiting = waiting[np.isnan(values)]
        return np.bincount(waiting, minlength=chosen.shape[1]) > 0

    def values(self, positions: Sequence[int], spelling: Spelling, notes: list[str]) -> np.ndarray:
        """These columns as float64, with NaN where a value is missing."""
        chosen = self.array[:, positions]
        written = cells = chosen.ravel().tolist()
        if is_mixed := float in map(type, cells):
            is_written = np.fromiter((type(cell) is str for cell in cells), bool, len(cells))
            written = chosen.ravel()[is_written].tolist()
        if spelling.markers:
            written = ["" if cell in spelling.markers else cell for cell in written]
        mark = spelling.mark or numbers.find_mark(written)
        if mark is None:
            self._check_ambiguous(positions, spelling.separator, "".join(written), notes)
        parsed = numbers.parse_plain(written, mark or ".")
        if parsed is None:
            each = [numbers.parse(cell, mark or ".") for cell in written]
            if None in each:
                raise self._first_stray(positions, spelling, mark or ".")
            parsed = np.array(each, float)
        if is_mixed:
            mixed = chosen.flatten()
            mixed[is_written] = parsed
            parsed = mixed.astype(float)
        values = parsed.reshape(chosen.shape)
        if spelling.percentages or numbers.is_percentage("".join(written)):
            self._check_percentages(positions, values, spelling)
        return values

    def frame(
        self, positions: Sequence[int], values: np.ndarray, spelling: Spelling
    ) -> pl.DataFrame:
        """The `values` of these columns, with nulls where missing and long integers kept exact."""
        import polars as pl

        series = []
        for position, column in zip(positions, np.asfortranarray(values).T, strict=True):
            series.append(pl.Series(self._names[position], column, nan_to_null=True))
            if position in spelling.long_integers:
                whole = [int(cell) if _is_int64(cell) else None for cell in self.text(position)]
                if whole.count(None) == np.isnan(column).sum():
                    series[-1] = pl.Series(self._names[position], whole, pl.Int64)
        return pl.DataFrame(series)

    def labels(self, positions: Sequence[int]) -> pl.DataFrame:
        """The text of these columns as it stands, with nulls for empty cells."""
        import polars as pl

        columns = {self._names[j]: [cell or None for cell in self.text(j)] for j in positions}
        return pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns.items()])

    def _check_ambiguous(
        self, positions: Sequence[int], separator: str, text: str, notes: list[str]
    ) -> None:
        """Where no cell shows the decimal mark, refuse "1,234" or say how it is read."""
        if "," not in text and ("." not in text or separator == ","):
            return
        for position in positions:
            cells = [cell if isinstance(cell, str) else "" for cell in self.array[:, position]]
            row = numbers.grouped_count(cells) if separator != "," else None
            doubtful = (
                row
                for row, cell in enumerate(cells)
                if ("," in cell or (separator == ";" and "." in cell)) and numbers.is_number(cell)
            )
            is_refused = row is not None
            if (row := row if is_refused else next(doubtful, None)) is None:
                continue
            cell = cells[row]
            point, comma = (numbers.parse(cell, mark) for mark in ".,")
            if is_refused or ("," in cell and separator != ","):
                raise InputError(
                    f"{self._place(row, position)}: {quoted(cell)} is ambiguous; pass ",
                    *(_decimal("."), f" to read it as {point:g}, or "),
                    *(_decimal(","), f" for {comma:g}"),
                )
            if not any(note.startswith("read ambiguous") for note in notes):
                said = f"read ambiguous {quoted(cell)} as {point:g} (else pass "
                notes.append(Message(said, _decimal(","), ")"))

    def _first_stray(self, positions: Sequence[int], spelling: Spelling, mark: str) -> InputError:
        """Offer only a remedy that gets past all the strays here, and not just the first."""
        strays = [
            (row, position, cell)
            for row, cells in enumerate(self.array[:, positions].tolist())
            for position, cell in zip(positions, cells, strict=True)
            if isinstance(cell, str)
            and cell not in spelling.markers
            and numbers.parse(cell, mark) is None
        ]
        rows, columns, words = (list(dict.fromkeys(each)) for each in zip(*strays, strict=True))
        row, position, cell = strays[0]
        place = f"{self._place(row, position)}: "
        if cell.startswith(numbers.UNCALCULATED):
            formula = quoted("=" + cell.removeprefix(numbers.UNCALCULATED))
            return InputError(
                f"{place}the formula {formula} was never calculated; open the workbook in a "
                "spreadsheet program and save it"
            )
        said: list[str | Parameter] = [f"{place}{quoted(cell)} is not a number"]
        if numbers.is_number(cell):
            said = [f"{place}{quoted(cell)} does not use the file's decimal mark, {mark!r} (see "]
            said += [Parameter("decimal", of_read=True), ")"]
        elif row == 0 and self._names[0] == placeholder(0):
            said += [" (if this line holds names, pass ", Parameter("header", True, True), ")"]
        others = f" and {len(strays) - 1:,} more like it" if len(strays) > 1 else ""
        said.append(f"; correct the cell{others}")
        is_worded = len(strays) > 1 or not any(map(str.isdigit, cell))
        if is_worded and len(words) <= _MOST_MARKERS and not any(map(numbers.is_number, words)):
            markers = Parameter("na", [*spelling.markers, *words], of_read=True)
            said += [", or if it marks a missing value pass ", markers]
        elif len(rows) == 1 < len(columns):
            said.append(self._places.or_skip(self.lines[row]))
        if len(columns) == 1 < len(positions):
            said.append(or_exclude(self._names[position]))
        return InputError(*said)

    def _check_percentages(
        self, positions: Sequence[int], values: np.ndarray, spelling: Spelling
    ) -> None:
        for position, column in zip(positions, values.T.tolist(), strict=True):
            in_percent = position in spelling.percentages
            for row, (cell, value) in enumerate(zip(self.array[:, position], column, strict=True)):
                is_odd = isinstance(cell, str) and numbers.is_percentage(cell) != in_percent
                if is_odd and value and not math.isnan(value):
                    sign = "lacks the % sign of" if in_percent else "has a % sign, unlike"
                    raise InputError(
                        f"{self._place(row, position)}: {quoted(cell)} {sign} the rest of its "
                        "column; correct the cell",
                        or_exclude(self._names[position]),
                    )

    def _place(self, row: int, position: int) -> str:
        return self._places.cell(self.lines[row], position, self._names[position])


def _written(cells: np.ndarray) -> list[str]:
    """The cells that are text, row by row."""
    flat = cells.ravel().tolist()
    return [cell for cell in flat if type(cell) is str] if float in map(type, flat) else flat


def _decimal(mark: str) -> Parameter:
    return Parameter("decimal", mark, of_read=True)


def _is_int64(cell: str) -> bool:
    return len(cell) <= 20 and cell.removeprefix("-").isdecimal() and abs(int(cell)) < 2**63
