"""A delimited text file as a shard: held whole if it is short, and else read block by block."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from eigenlens import progress
from eigenlens.errors import InputError
from eigenlens.io import batches, numbers, roles
from eigenlens.io.ahead import in_pairs
from eigenlens.io.batches import Batch, stacked
from eigenlens.io.grid import transposed
from eigenlens.io.grid.body import Body
from eigenlens.io.grid.cells import Cells
from eigenlens.io.grid.layout import find_layout
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import PROBED_COLUMNS, Record
from eigenlens.io.grid.table import (
    WIDEST_FRAME,
    CellTable,
    find_table,
    first_records,
    given_spelling,
)
from eigenlens.io.options import ReadOptions
from eigenlens.io.roles import Role
from eigenlens.io.text import quick
from eigenlens.io.text.blocks import BLANKS, Block, TextSource
from eigenlens.io.text.records import find_separator, split_records

if TYPE_CHECKING:
    import polars as pl

# The careful reader is done with this much sooner than polars is imported.
_SMALL_BYTES = 2**18
_FIRST_BYTES = 2**20
# Python strings take some twenty times the room of their text, so it goes a piece at a time.
_CAREFUL_CELLS = 2**18
_HEAD_LINES = 24
_MOST_FOLLOWED = 20  # Each column costs a millisecond in every block.
# Notes and totals may parse as rows do, so a file's last lines are always read carefully.
_TAIL_LINES, _TAIL_BYTES = 100, 2**16


def open_text(path: Path, title: str, options: ReadOptions) -> CellTable | TextFile:
    """Open CSV, TSV or their kin."""
    source, places = TextSource(path, title, options.skip_rows), Places(title)
    skipped = set(options.skip_rows)
    line = next(line for line in range(1, len(skipped) + 2) if line not in skipped)
    head = _head(source, line)
    text = source.decoded(head.data)
    separator = options.sep or find_separator(text)
    if options.transpose:
        records, cells = [], 0
        for record in _records(source, source.blocks(batches.BATCH_BYTES, line), separator, line):
            records.append(record)
            transposed.check_size(title, cells := cells + len(record.cells))
        return transposed.find_transposed(records, path, places, options, separator)
    first = split_records(text, separator, title, line)
    if head.is_last and len(head.data) < 2 * _SMALL_BYTES:
        return find_table(list(first), path, places, options, separator)
    return TextFile(source, head, first_records(first), separator, options)


def _head(source: TextSource, line: int) -> Block:
    """The start of the file, long enough to hold some rows however wide they are."""
    size = _SMALL_BYTES
    while True:
        block = next(source.blocks(size, line))
        lines = block.data.count(b"\n")
        # A few rows of a very wide table are all that is sampled.
        is_enough = lines >= _HEAD_LINES or (lines >= 3 and len(block.data) > 4 * _FIRST_BYTES)
        if block.is_last or (is_enough and block.data.strip()) or size >= batches.PART_BYTES:
            return block
        size = min(3 * max(size, len(block.data)), batches.PART_BYTES)


def _records(
    source: TextSource, blocks: Iterable[Block], separator: str, line: int, width: int | None = None
) -> Iterator[Record]:
    for block in blocks:
        yield from split_records(source.decoded(block.data), separator, source.title, line, width)
        line += block.data.count(b"\n")


class TextFile:
    """A long file. Its first rows show the layout, and every later cell is still checked."""

    kind = CellTable.kind
    samples: tuple[str, ...] = ()

    def __init__(
        self,
        source: TextSource,
        start: Block,
        head: list[Record],
        separator: str,
        options: ReadOptions,
    ) -> None:
        if not head and not start.is_last:
            raise InputError(f"{source.title} starts with nothing but empty lines; remove them")
        self.path: Path | None = source.path
        self.title, self._source = source.title, source
        self._row_estimate = start.data.count(b"\n") / start.share
        self._places = Places(source.title)
        layout = find_layout(head, self._places, options)
        self.notes, given = list(layout.notes), given_spelling(head, options, separator)
        self._body, self._line = Body(layout, self._places, given, self.notes), layout.first_line
        under = (record for record in head if record.line >= self._line)
        rows, stop = self._body.rows(under)
        while (stop or start.is_last) and rows and layout.pattern.is_metadata(rows[-1].text()):
            rows.pop()
        sample = CellTable(rows, layout, source.path, self._places, given, self.notes, options)
        self.names, self.has_header, self.width = sample.names, sample.has_header, sample.width
        self.n_rows = 0 if start.is_last and not sample.n_rows else None
        self._roles, self._spelling = sample.roles(), sample.spelling
        self._positions = sample.positions
        self._header = None  # Its line, if that would parse as a row where it is repeated.
        if any(map(numbers.is_number, (layout.heading or [])[:PROBED_COLUMNS])):
            self._header = next(source.blocks(1, layout.heading_line)).data.partition(b"\n")[0]
        self._span: range | None = None  # The bytes of a part; None for the whole file.
        self._before: list[TextFile] = []  # For the last part, the others.

    def roles(self) -> dict[str, Role]:
        """Columns that start empty are followed down to their first values."""
        found = dict(self._roles)
        waiting = [name for name, role in found.items() if role.taken_for == roles.EMPTY]
        if self.width > WIDEST_FRAME and len(waiting) > _MOST_FOLLOWED:
            # The few rows that were sampled lack these by chance. The last may be a margin.
            found |= dict.fromkeys(waiting[:-1], roles.MEASUREMENT)
            del waiting[:-1]
        markers = [*numbers.MISSING, *map(str.lower, self._spelling.markers)]
        for batch, share in self.read((), waiting) if waiting else ():
            progress.report("looking at empty columns", share)
            for column in () if batch.labels is None else batch.labels:
                if found[column.name].taken_for == roles.EMPTY:
                    cells = column.filter(~column.str.to_lowercase().is_in(markers))
                    role = roles.of_cells(column.name, cells.head(roles.sample_size(1)).to_list())
                    found[column.name] = Role(role.taken_for)
            if all(found[name].taken_for != roles.EMPTY for name in waiting):
                break
        return found

    def head(self, columns: Sequence[str]) -> pl.DataFrame:
        """The text of the rows that decide the roles."""
        labels = next(self.read((), columns))[0].labels
        assert labels is not None
        return labels.head(roles.sample_size(self.width))

    def nbytes(self, columns: Sequence[str]) -> int:
        return int(8 * len(columns) * self._row_estimate)

    def load(self, columns: Sequence[str]) -> np.ndarray | pl.DataFrame:
        found = []
        for batch, share in self.read(columns, ()):
            progress.report("reading", share)
            found.append(batch.values)
        return stacked(found or [np.empty((0, len(columns)))])

    def read(self, columns: Sequence[str], labels: Sequence[str]) -> Iterator[tuple[Batch, float]]:
        at = self._positions.__getitem__
        return self._parse([*map(at, columns)], [*map(at, labels)])

    def split(self) -> list[TextFile]:
        if not self._source.can_seek(self._line):
            return [self]
        blocks = self._source.blocks(batches.PART_BYTES, self._line)
        sizes = [(len(b.data), b.data.count(b"\n")) for b in blocks]
        start, line = self._source.size - sum(size for size, _ in sizes), self._line
        parts = []
        for size, lines in sizes:
            parts.append(part := copy.copy(self))
            part._span, part._line = range(start, start + size), line
            start, line = start + size, line + lines
        parts[-1]._before = parts[:-1]
        # For the notes on its end, which would stay with the worker.
        for _ in parts[-1].read((), ()):
            pass
        return parts

    def _blocks(self) -> Iterator[Block]:
        """The last one holds only the file's last lines."""
        # Callers look at the first batch and then start again, so it should cost little.
        # Wide rows are parsed by way of text, which takes several times their room.
        size = batches.BATCH_BYTES // (16 if self.width > WIDEST_FRAME else 2)
        blocks: Iterable[Block] = self._source.blocks(size, self._line, min(size, _FIRST_BYTES))
        if self._span is not None:
            is_last = self._span.stop == self._source.size
            blocks = [self._source.block_at(self._span)._replace(is_last=is_last)]
        for block in blocks:
            if not block.is_last:
                yield block
                continue
            data = block.data
            cut = end = len(data.rstrip(BLANKS))
            for _ in range(_TAIL_LINES):
                if end - cut < _TAIL_BYTES:
                    cut = data.rfind(b"\n", 0, max(0, cut - 1)) + 1
            while cut and data.count(b'"', cut, end) % 2 and end - cut < _FIRST_BYTES:
                cut = data.rfind(b"\n", 0, cut - 1) + 1
            if cut:
                yield Block(data[:cut], block.share, False)
            yield block._replace(data=data[cut:])

    def _parse(self, values: list[int], labels: list[int]) -> Iterator[tuple[Batch, float]]:
        wanted = quick.Wanted(self.names or (), values, labels, self._spelling)

        def attempt(block: Block) -> tuple[Block, quick.Parsed | None]:
            is_odd = block.is_last or (self._header is not None and self._header in block.data)
            return block, None if is_odd else quick.parse_block(block.data, wanted)

        line, count, separator = self._line, 0, self._spelling.separator
        attempts = in_pairs(attempt, self._blocks())
        for block, parsed in attempts:
            if parsed is not None:
                yield parsed.batch, block.share
                line, count = line + parsed.lines, count + parsed.rows
                continue
            records = _records(self._source, [block], separator, line, self.width)
            line += block.data.count(b"\n")
            rows, stop = self._body.rows(records)
            if stop is not None or block.is_last:
                if self._span is not None and self._span.stop < self._source.size and stop:
                    raise self._body.misfit(stop)
                later = _records(
                    self._source, (b for b, _ in attempts), separator, line, self.width
                )
                rest, earlier = chain(records, later), partial(self._earlier, count)
                rows = self._body.finish(rows, stop, rest, earlier)
            step = max(1, _CAREFUL_CELLS // self.width)
            for start in range(0, len(rows), step):
                yield self._batch(rows[start : start + step], wanted), block.share
            count += len(rows)

    def _batch(self, rows: list[Record], wanted: quick.Wanted) -> Batch:
        cells = Cells(rows, wanted.names, self._places)
        labels = cells.labels(wanted.labels) if wanted.labels else None
        values = cells.values(wanted.numbers, self._spelling, self.notes)
        if len(wanted.numbers) > WIDEST_FRAME:
            return Batch(values, labels)
        return Batch(cells.frame(wanted.numbers, values, self._spelling), labels)

    def _earlier(self, count: int, positions: list[int]) -> np.ndarray:
        """These columns in the table's first `count` rows, and in any parts before them."""
        before = (batch for part in self._before for batch, _ in part._parse(positions, []))
        pieces = [np.asarray(batch.values, float) for batch in before]
        own = self._parse(positions, [])
        while count > 0:
            pieces.append(np.asarray(next(own)[0].values, float)[:count])
            count -= len(pieces[-1])
        return np.vstack([np.empty((0, len(positions))), *pieces])
