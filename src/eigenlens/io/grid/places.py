"""Naming a row, a column or a cell as the user sees it in the file."""

from collections.abc import Sequence
from typing import NamedTuple

from eigenlens.errors import Message, Parameter, quoted


class Places(NamedTuple):
    """Lines count from 1, and positions in a line from 0."""

    title: str
    in_sheet: bool = False
    first_column: int = 0  # How many empty columns of a sheet were left out at its left.
    turned_from: Sequence[int] | None = None  # If transposed, the file's line for each position.

    def row(self, line: int) -> str:
        return self._line(line) if self.turned_from is None else f"column {self._column(line - 1)}"

    def or_skip(self, line: int) -> Message:
        """The end of a message about a bad row."""
        if self.turned_from is not None:
            return Message()
        return Message(", or leave it out with ", Parameter("skip_rows", [line], of_read=True))

    def two_columns(self, first: int, second: int) -> str:
        if self.turned_from is None:
            return f"columns {self._column(first)} and {self._column(second)}"
        return f"{self._line(self.turned_from[first])} and {self._line(self.turned_from[second])}"

    def cell(self, line: int, position: int, name: str) -> str:
        named = f"column {quoted(name)}"
        if self.turned_from is not None:
            line, position = self.turned_from[position], line - 1
            named = f"variable {quoted(name)}"
            if not self.in_sheet:
                named = f"column {self._column(position)}, {named}"
        start = f"cell {self._column(position)}{line}" if self.in_sheet else self._line(line)
        return f"{self.title}, {start}, {named}"

    def _line(self, line: int) -> str:
        return f"row {line}" if self.in_sheet else f"line {line}"

    def _column(self, position: int) -> str:
        number, letters = self.first_column + position + 1, ""
        if not self.in_sheet:
            return str(number)
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("A") + letter) + letters
        return letters
