"""A delimited text file as a shard."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from eigenlens import progress
from eigenlens.io import batches, roles
from eigenlens.io.ahead import in_pairs
from eigenlens.io.batches import Batch
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role
from eigenlens.io.text import footer, layout, numbers
from eigenlens.io.text.blocks import Block, Record, TextSource
from eigenlens.io.text.cells import Cells, role_of
from eigenlens.io.text.places import Places
from eigenlens.io.text.separator import find_separator

# The careful reader is done with this much sooner than polars is imported.
_SMALL_BYTES = 2**18
_FIRST_BYTES = 2**20
# Python strings take some twenty times the room of their text, so it goes a piece at a time.
_CAREFUL_CELLS = 2**18
# Room for a title and notes above the table, beyond the rows that decide the columns' roles.
_LINES_ABOVE = 200
_HEAD_LINES = _FOOTER_LINES = 20


class TextFile:
    """CSV, TSV and their kin. The first rows show the layout; every later cell is still checked."""

    def __init__(
        self, source: TextSource, hints: ReadOptions, places: Places, first_is_id: bool = False
    ) -> None:
        self.path: Path | None = source.path
        self.title, self._places, self._first_is_id = source.title, places, first_is_id
        self.notes: list[str] = []
        self._source = source
        head = self._head()
        self._separator = source.separator or find_separator(head.data)
        records = self._first_records(head.data, 1, _LINES_ABOVE)
        self._layout = layout.Layout((), False, False, 1, [])
        if records:
            self._layout = layout.find_layout(self.title, places, records, hints.header)
        self.notes += self._layout.notes
        self.names: tuple[str, ...] | None = self._layout.names
        self.has_header = self._layout.has_header
        self.width = len(self._layout.names)
        self._is_small = head.is_last and len(head.data) < 2 * _SMALL_BYTES
        self._row_estimate = len(head.data.splitlines()) / head.share
        self._first_line = self._layout.first_line
        self._span: range | None = None  # The bytes of a part; None for the whole file.

        sample = self._sample()
        self.n_rows: int | None = None if len(sample) or (records and not head.is_last) else 0
        self._spelling = sample.spelling(hints.decimal)
        if self._spelling.mark == "," and hints.decimal is None:
            self.notes.append("read commas as decimal marks")
        if self._spelling.percentages:
            self.notes.append("read percentages as fractions: 50% is 0.5")
        if (suspect := footer.suspect_row(sample.columns)) is not None:
            row, sign = suspect
            self.notes.append(f"{places.row(sample.lines[row])} {sign}{footer.SUSPICION}")

    def roles(self) -> dict[str, Role]:
        sample = self._sample()
        found = {name: role_of(name, cells) for name, cells in sample.columns.items()}
        found |= self._late_roles([n for n in found if found[n].taken_for == roles.EMPTY])
        first = self._layout.names[0]
        if self._layout.has_blank_corner and found[first].taken_for != roles.EMPTY:
            found[first] = Role(roles.INDEX, len(set(sample.columns[first])) == len(sample))
        if self._first_is_id and found[first].taken_for != roles.GROUP:
            found[first] = Role(roles.ID, True)
        return found

    def head(self, columns: Sequence[str]) -> Any:
        """The text of the rows that decide the roles, as a polars table."""
        return self._sample().to_labels(columns)

    def nbytes(self, columns: Sequence[str]) -> int:
        return int(8 * len(columns) * self._row_estimate)

    def load(self, columns: Sequence[str]) -> Any:
        if self._is_small and not self._spelling.long_integers.intersection(columns):
            (block,) = self._blocks(2 * _SMALL_BYTES)
            records = self._source.records(block.data, self._separator, self._first_line)
            return self._cells(list(records), columns).to_array(columns, self._spelling)
        import polars as pl

        frames = []
        for batch, share in self.read(columns, ()):
            progress.report("reading", share)
            frames.append(batch.values)
        if not frames:  # A part of nothing but empty lines.
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.Float64))
        return pl.concat(frames, how="vertical_relaxed")

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        from eigenlens.io.text import quick

        def parse(block: Block) -> tuple[Block, Any]:
            if self._is_small:
                return block, None
            names = self._layout.names
            return block, quick.parse_block(
                block.data, self._separator, names, columns, self._spelling
            )

        line = self._first_line
        for (data, share, _), frame in in_pairs(parse, self._blocks(batches.BATCH_BYTES // 2)):
            if frame is None:
                yield from ((b, share) for b in self._read_carefully(data, line, columns, labels))
                line += data.count(b"\n")
            elif frame.height:
                yield quick.as_batch(frame, columns, labels), share
                line += frame.height

    def split(self) -> list[TextFile]:
        if self._is_small or not self._source.can_seek:
            return [self]
        lengths = []
        for block in self._source.blocks(batches.PART_BYTES, self._first_line - 1):
            lengths.append((len(block.data), block.data.count(b"\n")))
            self._without_footer(block)  # For its notes, which would stay with the worker.
        start, line = self._source.size - sum(length for length, _ in lengths), self._first_line
        parts = []
        for length, lines in lengths:
            parts.append(copy.copy(self))
            parts[-1]._span, parts[-1]._first_line = range(start, start + length), line
            start, line = start + length, line + lines
        return parts

    def _head(self, skip_lines: int = 0) -> Block:
        """The start of the file, long enough to hold some rows however wide they are."""
        size = _SMALL_BYTES
        while True:
            block = next(self._source.blocks(size, skip_lines))
            lines = block.data.count(b"\n")
            if block.is_last or lines > _HEAD_LINES or size >= batches.PART_BYTES:
                return block
            line_bytes = len(block.data) // max(1, lines)
            size = min(max(2 * size, (_HEAD_LINES + 4) * line_bytes), batches.PART_BYTES)

    def _first_records(self, data: bytes, line: int, spare: int = 0) -> list[Record]:
        records, width = [], 1
        for record in self._source.records(data, self._separator, line):
            records.append(record)
            width = max(width, len(record.cells))
            if len(records) >= roles.sample_size(width) + spare:
                break
        return records

    def _sample(self) -> Cells:
        head = self._without_footer(self._head(self._first_line - 1))
        records = self._first_records(head.data, self._first_line)
        return Cells(self.title, self._places, self._layout.names, records)

    def _late_roles(self, waiting: list[str]) -> dict[str, Role]:
        """Look further down for the values of columns that start empty."""
        found: dict[str, Role] = {}
        for batch, share in self.read((), waiting) if waiting else ():
            assert batch.labels is not None
            progress.report("looking at empty columns", share)
            for column in batch.labels.get_columns():
                if column.name not in found:
                    values = column.filter(~column.str.to_lowercase().is_in(list(numbers.GAPS)))
                    if len(values):
                        role = role_of(column.name, values.head(roles.sample_size(1)).to_list())
                        found[column.name] = Role(role.taken_for)
            if len(found) == len(waiting):
                break
        return found

    def _blocks(self, size: int) -> Iterator[Block]:
        if self._span is not None:
            return iter([self._without_footer(self._source.block_at(self._span))])
        # Callers look at the first batch and then start again, so it should cost little.
        blocks = self._source.blocks(size, self._first_line - 1, min(size, _FIRST_BYTES))
        return map(self._without_footer, blocks)

    def _without_footer(self, block: Block) -> Block:
        if not block.is_last:
            return block
        data, end = block.data, len(block.data)
        rows: list[list[str]] = []
        ends = []  # Where the table ends if the footer has 0, 1, 2, ... of those rows.
        for _ in range(_FOOTER_LINES):
            start = data.rfind(b"\n", 0, max(0, end - 1)) + 1
            last = data[start:end]
            records = list(self._source.records(last, self._separator))
            if last.count(b'"') % 2 or len(records) > 1:
                break
            if records:
                if not footer.may_be_footer(records[0].cells, self.width):
                    break
                rows.insert(0, records[0].cells)
                ends.append(end)
            end = start
        notes = footer.footer_notes(rows, self.width)
        self.notes += [note for note in notes if note not in self.notes]
        return block._replace(data=data[: [*ends, end][len(notes)]])

    def _cells(self, records: Sequence[Record], columns: Sequence[str]) -> Cells:
        cells = Cells(self.title, self._places, self._layout.names, records)
        if self._spelling.mark is None:
            self.notes += cells.check_mark(columns, self._separator)
        return cells

    def _read_carefully(
        self, data: bytes, line: int, columns: Sequence[str], labels: Sequence[str]
    ) -> Iterator[Batch]:
        records = self._source.records(data, self._separator, line)
        while piece := list(islice(records, max(64, _CAREFUL_CELLS // self.width))):
            cells = self._cells(piece, columns)
            values = cells.to_frame(columns, self._spelling)
            yield Batch(values, cells.to_labels(labels) if labels else None)
