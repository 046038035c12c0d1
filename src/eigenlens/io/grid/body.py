"""The rows under a header, up to the table's end. Every line is a row, a note or an error."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from eigenlens.errors import InputError, Parameter, quoted
from eigenlens.io.grid import summary_rows
from eigenlens.io.grid.cells import Spelling
from eigenlens.io.grid.layout import Layout, starts_table
from eigenlens.io.grid.places import Places
from eigenlens.io.grid.rows import Cell, Record
from eigenlens.io.numbers import is_number, is_word, parse

# The values of some columns, by position, in the table's rows before those at hand.
Earlier = Callable[[list[int]], np.ndarray]

_MOST_NAMED = 5  # Skipped lines that each get a note.
_VERIFIED_COLUMNS = 12  # Enough to tell a total, and few enough to hold for a long file.


class Body:
    """Sorts records into the table's rows and the rest, which it names in `notes`."""

    def __init__(
        self,
        layout: Layout,
        places: Places,
        spelling: Spelling,
        notes: list[str],
        keeps_words: bool = False,
    ) -> None:
        """With `keeps_words`, a last row of words under a name of its own is part of the table."""
        self._layout, self._pattern, self._places = layout, layout.pattern, places
        self._spelling, self._notes, self._keeps_words = spelling, notes, keeps_words

    def rows(self, records: Iterator[Record]) -> tuple[list[Record], Record | None]:
        """The rows up to a record that is no part of the table, and that record, if one is."""
        pattern, rows = self._pattern, list[Record]()
        for record in records:
            cells = record.cells
            if not pattern.looks_like_data(cells) or cells == self._layout.heading:
                text = self._text(record)
                is_titled = bool(rows) and not pattern.count_numbers(rows[-1].text())
                if self._repeats_header(text) and not is_titled:
                    self._note("skipped each line that repeats the header")
                    continue
                if text[0].startswith("# ") and not pattern.fits(text):
                    self._note("skipped each comment that starts with '#' among the rows")
                    continue
                if not pattern.fits(cells) or (rows and self._starts_table(record, rows[-1])):
                    return rows, record
                record = record._replace(cells=cells[: pattern.width])
            rows.append(record)
        return rows, None

    def all_rows(self, records: Iterable[Record]) -> list[Record]:
        """The rows of a table that is held whole."""
        rest = (record for record in records if record.line >= self._layout.first_line)
        return self.finish(*self.rows(rest), rest)

    def finish(
        self,
        rows: list[Record],
        stop: Record | None,
        rest: Iterator[Record],
        earlier: Earlier | None = None,
    ) -> list[Record]:
        """The last `rows` of the table, less the notes and totals that stand under it."""
        end = len(rows)
        while end > 0 and self._is_below(rows[end - 1], rows[end - 2] if end > 1 else None, stop):
            end -= 1
        skipped, count = rows[end:], 0
        if stop is not None:
            is_set_off = bool(skipped) or not rows or stop.line > rows[-1].last_line + 1
            count = self._count_rest(stop, rest, is_set_off)
            skipped.append(stop)
        kept = end - self._count_summaries(rows[:end], earlier)
        skipped = rows[kept:end] + skipped
        for record in rows[kept:end]:  # A long file's first rows may have raised a doubt on it.
            doubt = f"{self._places.row(record.line)} is "
            self._notes[:] = (note for note in self._notes if not note.startswith(doubt))
        named = skipped if len(skipped) <= _MOST_NAMED and not count else skipped[: end - kept]
        for record in named:
            self._note(f"skipped {self._named(record)}, under the table")
        if others := skipped[len(named) :]:
            lines = len(others) + count
            self._note(f"skipped the {lines:,} lines under the table from {self._named(others[0])}")
        return rows[:kept]

    def misfit(self, record: Record) -> InputError:
        """The error for a record that stops the rows and does not end the table."""
        count, row = len(record.cells), self._places.row(record.line)
        problem = "another table starts here"
        if not self._pattern.fits(record.cells):
            problem = (
                f"the row has {count} cell{'s' * (count > 1)}, "
                f"but the table has {self._pattern.width} columns"
            )
        is_split = record.last_line > record.line
        remedy = "look for a quote that is never closed" if is_split else "fix the line"
        return InputError(
            f"{self._places.title}, {row}: {problem}; {remedy}", self._places.or_skip(record.line)
        )

    def _is_below(self, record: Record, previous: Record | None, stop: Record | None) -> bool:
        cells, pattern = self._text(record), self._pattern
        if pattern.is_remark(cells) if self._keeps_words else pattern.is_metadata(cells):
            return True
        is_set_off = previous is not None and record.line > previous.last_line + 1
        is_title = stop is not None and pattern.fits(stop.cells)
        is_alone = pattern.width > 1 and sum(map(bool, cells)) == 1 and is_word(record.opening())
        return is_alone and (is_title or (is_set_off and not pattern.dated))

    def _count_rest(self, stop: Record, rest: Iterator[Record], is_set_off: bool) -> int:
        """Count the lines after `stop`, once it is sure that they do not continue the table."""
        pattern, cells = self._pattern, stop.text()
        is_heading = pattern.fits(cells)
        is_prose = is_word(cells[0]) and not any(map(is_number, cells[1:])) and len(cells) > 1
        if not (is_set_off or is_heading or is_prose or pattern.is_metadata(cells)):
            raise self.misfit(stop)
        if stop.last_line > stop.line and len(cells) < pattern.width and not is_set_off:
            raise self.misfit(stop)
        count, run, start, previous = 0, 0, stop, stop
        for record in rest:
            count += 1
            if pattern.count_numbers(text := self._text(record)) and not pattern.is_metadata(text):
                if not is_heading:
                    raise self.misfit(stop)
                run += 1
            elif self._starts_table(record, previous):
                is_heading, run, start = True, 0, record
            else:
                run += len(record.cells) == len(previous.cells) > 1
            if run > stop.line - self._layout.first_line + _MOST_NAMED:
                raise InputError(
                    f"{self._places.title} has a longer table from {self._places.row(start.line)} "
                    "than the first; delete one, or read it with ",
                    Parameter("skip_rows", range(1, start.line), of_read=True),
                )
            previous = record
        return count

    def _count_summaries(self, rows: list[Record], earlier: Earlier | None) -> int:
        count = 0
        while count < len(rows) and summary_rows.statistic_of(self._text(rows[-1 - count])):
            count += 1
        columns = self._pattern.numeric[-_VERIFIED_COLUMNS:]
        if not rows or not columns:
            return 0
        if not count:
            # Under any other label or none, a total of positive numbers exceeds each term.
            *above, last = self._values(rows[-_MOST_NAMED:], columns)
            if (last < np.nansum(above, axis=0)).any() or not above:
                return 0
        values = self._values(rows, columns)
        if earlier is not None:
            values = np.vstack([earlier(columns), values])
        found = summary_rows.count_summaries([row.text() for row in rows[-(count or 1) :]], values)
        if earlier is not None and count > found:
            label = f"is called {quoted(rows[-1 - found].opening())}{summary_rows.SUSPICION}"
            self._note(f"{self._places.row(rows[-1 - found].line)} {label}")
        return found

    def _values(self, rows: Sequence[Record], columns: list[int]) -> np.ndarray:
        def value(cell: Cell) -> float | None:
            return parse(cell, self._spelling.mark or ".") if isinstance(cell, str) else cell

        return np.array([[value(row.cells[j]) for j in columns] for row in rows], float)

    def _text(self, record: Record) -> list[str]:
        return record.without(self._spelling.markers).text()

    def _starts_table(self, record: Record, previous: Record) -> bool:
        return starts_table(record.without(self._spelling.markers), previous, self._pattern)

    def _repeats_header(self, cells: list[str]) -> bool:
        heading = self._layout.heading or []
        return bool(heading) and list(filter(None, cells)) == list(filter(None, heading))

    def _named(self, record: Record) -> str:
        return f"{self._places.row(record.line)}, {quoted(record.opening())}"

    def _note(self, note: str) -> None:
        if note not in self._notes:
            self._notes.append(note)
