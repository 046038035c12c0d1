"""The careful way from records to values: any spelling, and a message that names a bad cell."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.errors import InputError, quoted
from eigenlens.io import roles
from eigenlens.io.column_names import placeholder
from eigenlens.io.roles import Role
from eigenlens.io.shard import OR_EXCLUDE
from eigenlens.io.text import numbers
from eigenlens.io.text.blocks import Record
from eigenlens.io.text.places import Places

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Spelling:
    """How one file writes its numbers, as its first rows show."""

    mark: str | None  # None while no cell has shown it.
    gap: str | None  # Its usual word for a missing value.
    percentages: frozenset[str]  # Columns.
    long_integers: frozenset[str]  # Columns that float64 would round.


class Cells:
    """Rows of text, checked to have one cell for each name."""

    def __init__(
        self, title: str, places: Places, names: Sequence[str], records: Sequence[Record]
    ) -> None:
        self._title, self._places = title, places
        self.lines = [record.line for record in records]
        rows = [fitted_row(title, places, record, len(names)) for record in records]
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        self.columns: dict[str, Sequence[str]] = dict(zip(names, columns, strict=True))

    def __len__(self) -> int:
        return len(self.lines)

    def spelling(self, mark: str | None) -> Spelling:
        """Find how numbers are written here. `mark` is the decimal mark, if the user gave it."""
        gap, percentages, long_integers = None, set(), set()
        for name, cells in self.columns.items():
            filled = list(filter(None, numbers.blank_gaps(cells)))
            if len(filled) < len(cells):
                gap = gap or next((c for c in cells if c and numbers.is_gap(c)), None)
            any_sign = numbers.is_percentage("".join(filled))
            if any_sign and 2 * sum(map(numbers.is_percentage, filled)) > len(filled):
                percentages.add(name)
            if all(map(_is_int64, filled)) and any(abs(int(cell)) > 2**53 for cell in filled):
                long_integers.add(name)
        mark = mark or self._find_mark(list(self.columns))
        return Spelling(mark, gap, frozenset(percentages), frozenset(long_integers))

    def check_mark(self, columns: Sequence[str], separator: str) -> list[str]:
        """Where no cell shows the decimal mark, refuse "1,234" or say how it is read."""
        if self._find_mark(columns):
            return []
        for name in columns if separator != "," else ():
            if (row := numbers.grouped_count(self.columns[name])) is not None:
                raise self._ambiguous(name, row)
        for name in columns:
            for row, cell in enumerate(self.columns[name]):
                doubtful = "," in cell or (separator == ";" and "." in cell)
                if not doubtful or not numbers.is_number(cell):
                    continue
                if "," in cell and separator != ",":
                    raise self._ambiguous(name, row)
                point = numbers.parse(cell, ".")
                return [f"read ambiguous {quoted(cell)} as {point:g} (else pass --decimal ,)"]
        return []

    def to_array(self, columns: Sequence[str], spelling: Spelling) -> np.ndarray:
        """The values of `columns` as float64, with NaN for gaps."""
        mark = spelling.mark or self._find_mark(columns) or "."
        array = np.empty((len(self), len(columns)), order="F")
        for index, name in enumerate(columns):
            array[:, index] = self._values(name, mark, name in spelling.percentages)
        return array

    def to_frame(self, columns: Sequence[str], spelling: Spelling) -> pl.DataFrame:
        """The values of `columns`, with nulls for gaps and long integers kept exact."""
        import polars as pl

        series = []
        for name, values in zip(columns, self.to_array(columns, spelling).T, strict=True):
            cells = self.columns[name]
            if name in spelling.long_integers and all(
                _is_int64(cell) or numbers.is_gap(cell) for cell in cells
            ):
                whole = [int(cell) if _is_int64(cell) else None for cell in cells]
                series.append(pl.Series(name, whole, pl.Int64))
            else:
                series.append(pl.Series(name, values, nan_to_null=True))
        return pl.DataFrame(series)

    def to_labels(self, columns: Sequence[str]) -> pl.DataFrame:
        """The text of `columns` as it stands, with nulls for empty cells."""
        import polars as pl

        return pl.DataFrame(
            [
                pl.Series(name, [c or None for c in self.columns[name]], pl.String)
                for name in columns
            ]
        )

    def _find_mark(self, columns: Sequence[str]) -> str | None:
        # Row by row, so that no single column outvotes the rest.
        rows = zip(*(self.columns[name] for name in columns), strict=True)
        return numbers.find_mark(cell for row in rows for cell in row)

    def _values(self, name: str, mark: str, in_percent: bool) -> list[float | None]:
        cells = self.columns[name]
        values = [numbers.parse(cell, mark) for cell in cells]
        if None in values:
            row = values.index(None)
            problem = "is not a number"
            if row == 0 and next(iter(self.columns)) == placeholder(0):
                problem += " (if this line holds names, pass --header)"
            if numbers.is_number(cells[row]):
                problem = f"does not use the file's decimal mark, {mark!r} (see --decimal)"
            raise self._bad_cell(name, row, problem)
        if in_percent or numbers.is_percentage("".join(cells)):
            for row, (cell, value) in enumerate(zip(cells, values, strict=True)):
                if numbers.is_percentage(cell) != in_percent and value and not math.isnan(value):
                    sign = "lacks the % sign of" if in_percent else "has a % sign, unlike"
                    raise self._bad_cell(name, row, f"{sign} the rest of its column")
        return values

    def _place(self, name: str, row: int) -> str:
        position = list(self.columns).index(name)
        return f"{self._title}, {self._places.cell(self.lines[row], position, name)}"

    def _ambiguous(self, name: str, row: int) -> InputError:
        cell = self.columns[name][row]
        point, comma = (numbers.parse(cell, mark) for mark in ".,")
        return InputError(
            f"{self._place(name, row)}: {quoted(cell)} is ambiguous; pass "
            f"--decimal . to read it as {point:g}, or --decimal , for {comma:g}"
        )

    def _bad_cell(self, name: str, row: int, problem: str) -> InputError:
        return InputError(
            f"{self._place(name, row)}: {quoted(self.columns[name][row])} {problem}; "
            f"correct the cell{OR_EXCLUDE}"
        )


def fitted_row(title: str, places: Places, record: Record, width: int) -> list[str]:
    """The record's cells, of which there must be `width`, apart from empty ones at the end."""
    cells = record.cells
    if len(cells) == width:
        return cells
    if len(cells) > width and not any(cells[width:]):
        return cells[:width]
    remedy = "look for a quote that is never closed"
    if record.last_line == record.line:
        remedy = "fix or remove the line"
    raise InputError(
        f"{title}, {places.row(record.line)}: the row has {len(cells)} "
        f"cell{'s' * (len(cells) > 1)}, but the table has {width} columns; {remedy}"
    )


def role_of(name: str, cells: Sequence[str]) -> Role:
    """What a column of text seems to be. A few strays do not stop it being one of numbers."""
    filled = numbers.blank_gaps(cells)
    count = sum(map(bool, filled))
    if count == 0:
        return Role(roles.EMPTY)
    with suppress(ValueError):  # Most columns are plain numbers, which one call can show.
        if "_" not in "".join(filled) and list(map(float, filter(None, filled))):
            return roles.of_numbers(name, filled)
    numeric = sum(map(numbers.is_meant_as_number, filter(None, filled)))
    if 2 * numeric >= count:
        return roles.of_numbers(name, filled)
    role = roles.of_text(name, cells)
    unnamed = role.taken_for in (roles.TEXT, roles.GROUP) and not roles.is_group_name(name)
    return Role(roles.MOSTLY_TEXT) if numeric and unnamed and not role.distinct else role


def _is_int64(cell: str) -> bool:
    return len(cell) <= 20 and cell.removeprefix("-").isdecimal() and abs(int(cell)) < 2**63
