"""A table that is held whole as cells: a short text file, a sheet, or anything transposed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.io import batches, numbers, roles
from eigenlens.io.batches import Batch
from eigenlens.io.grid import summary_rows
from eigenlens.io.grid.body import Body
from eigenlens.io.grid.cells import Cells, Spelling
from eigenlens.io.grid.layout import Layout, find_layout
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Record
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role

if TYPE_CHECKING:
    import polars as pl

# Past this many columns, polars spends longer on each column than on its cells.
WIDEST_FRAME = 2000
# Room for titles and notes above a table, beyond the rows that decide its columns' roles.
_LINES_ABOVE = 200
_MOST_SAMPLED_CELLS = 400_000  # As Python strings, 25 MB.
# Labels stand at a table's sides. Further in, numbers are measurements whatever their name.
_EDGE_COLUMNS = 250
_LABEL_COLUMNS = 3  # Where "Subtotal" and the like are looked for.


def first_records(records: Iterable[Record]) -> list[Record]:
    """Enough of them to find a table's layout and its columns' roles."""
    head, rows, width, cells = [], 0, 1, 0
    for record in records:
        head.append(record)
        rows += not record.opening().startswith("#")
        width, cells = max(width, len(record.cells)), cells + len(record.cells)
        is_enough = rows >= roles.sample_size(width) + _LINES_ABOVE
        if is_enough or (cells >= _MOST_SAMPLED_CELLS and cells >= 3 * width):
            break
    return head


def find_table(
    records: Sequence[Record], path: Path, places: Places, options: ReadOptions, separator: str
) -> CellTable:
    """The table among all the rows of a file."""
    head = first_records(records)
    layout, spelling = find_layout(head, places, options), given_spelling(head, options, separator)
    notes = list(layout.notes)
    rows = Body(layout, places, spelling, notes).all_rows(records)
    return CellTable(rows, layout, path, places, spelling, notes, options)


def given_spelling(head: Sequence[Record], options: ReadOptions, separator: str) -> Spelling:
    """What the user has said, and else the decimal mark that the first records show."""
    written = (cell for record in head for cell in record.cells if isinstance(cell, str))
    return Spelling(options.decimal or numbers.find_mark(written), separator, options.na)


class CellTable:
    """A shard whose cells are split once, and whose columns each become numbers once."""

    kind = "cells"
    samples: tuple[str, ...] = ()

    def __init__(
        self,
        rows: Sequence[Record],
        layout: Layout,
        path: Path,
        places: Places,
        spelling: Spelling,
        notes: list[str],
        options: ReadOptions,
    ) -> None:
        self.path: Path | None = path
        self.title, self.notes = places.title, notes
        names = layout.names(places)
        self.names: tuple[str, ...] | None = names
        self.has_header, self.width = layout.heading is not None, len(names)
        self.n_rows: int | None = len(rows)
        self.positions = dict(zip(names, range(len(names)), strict=True))
        self.known_roles: dict[str, Role] = {}
        self._has_blank_corner = layout.heading is not None and not layout.heading[0]
        self._cells, self._sampled = Cells(rows, names, places), roles.sample_size(self.width)
        self.spelling = self._cells.spelling(spelling, self._sampled)
        self._values = np.empty(self._cells.array.shape)
        self._is_parsed = np.zeros(self.width, bool)
        if self.spelling.mark == "," and options.decimal is None:
            notes.append("read commas as decimal marks")
        if self.spelling.percentages:
            notes.append("read percentages as fractions: 50% is 0.5")
        labels = map(self._cells.text, range(min(_LABEL_COLUMNS, self.width)))
        if (suspect := summary_rows.suspect_row(labels)) is not None:
            row = places.row(self._cells.lines[suspect[0]])
            notes.append(f"{row} {suspect[1]}{summary_rows.SUSPICION}")

    def roles(self) -> dict[str, Role]:
        names = list(self.positions)
        found = dict.fromkeys(names, roles.MEASUREMENT)
        is_open = np.ones(self.width, bool)
        if self.width > 2 * _EDGE_COLUMNS:
            inner = slice(_EDGE_COLUMNS, -_EDGE_COLUMNS)
            is_open[inner] = self._cells.lacks_numbers(inner, self._sampled, self.spelling)
        is_first = True
        for position in np.flatnonzero(is_open).tolist():
            role = found[names[position]] = self._role(names[position], position, is_first)
            is_first &= role.taken_for in roles.BEFORE_COUNTERS
        return found | self.known_roles

    def _role(self, name: str, position: int, is_first: bool) -> Role:
        markers = self.spelling.markers
        cells = ["" if c in markers else c for c in self._cells.text(position, self._sampled)]
        role = roles.of_cells(name, cells, is_first)
        if role.taken_for == roles.EMPTY:  # It may only start so.
            later = numbers.blank_missing(c for c in self._cells.text(position) if c not in markers)
            return Role(roles.of_cells(name, list(filter(None, later))[: self._sampled]).taken_for)
        if position == 0 and self._has_blank_corner:
            return Role(roles.INDEX, len(set(cells)) == len(cells))
        return role

    def head(self, columns: Sequence[str]) -> pl.DataFrame:
        """The text of the rows that decide the roles."""
        return self._cells.labels(self.at(columns)).head(self._sampled)

    def at(self, columns: Sequence[str]) -> list[int]:
        """The positions of these columns."""
        return list(map(self.positions.__getitem__, columns))

    def nbytes(self, columns: Sequence[str]) -> int:
        return 8 * len(columns) * len(self._values)

    def load(self, columns: Sequence[str]) -> np.ndarray | pl.DataFrame:
        positions = self.at(columns)
        values = self._parsed(positions)
        if self.spelling.long_integers.intersection(positions):
            return self._cells.frame(positions, values, self.spelling)
        return values  # Which spares importing polars.

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        positions, count = self.at(columns), len(self._values)
        values: np.ndarray | pl.DataFrame = (parsed := self._parsed(positions))
        if len(columns) <= WIDEST_FRAME:
            values = self._cells.frame(positions, parsed, self.spelling)
        text = self._cells.labels(self.at(labels)) if labels else None
        for rows in batches.row_slices(count, 8 * len(columns), batches.BATCH_BYTES):
            yield Batch(values[rows], None if text is None else text[rows]), rows.stop / count

    def split(self) -> list[CellTable]:
        return [self]

    def _parsed(self, positions: list[int]) -> np.ndarray:
        if new := [position for position in positions if not self._is_parsed[position]]:
            self._values[:, new] = self._cells.values(new, self.spelling, self.notes)
            self._is_parsed[new] = True
        return self._values[:, positions]
