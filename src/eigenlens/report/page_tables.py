"""Tables as a page holds them: every row, in full precision, with a format to show it in."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenlens.report.items import Grouping, Items, Names
from eigenlens.report.thinning import largest

_FIRST_ROWS = 12  # Written as markup, for notebooks and for readers without JavaScript.


class Column(NamedTuple):
    """`form` is such as ".3f", ".2e" or ".3g". With none, it suits the largest number."""

    heading: str
    values: np.ndarray | Names | Grouping
    form: str = ""
    order: np.ndarray | None = None  # What to sort by, if not by the values.

    @property
    def length(self) -> int:
        values = self.values
        if isinstance(values, Names):
            return values.count
        return len(values.codes if isinstance(values, Grouping) else values)

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    def format(self) -> str:
        if self.form or not isinstance(self.values, np.ndarray):
            return self.form.lstrip(",")  # A spreadsheet may take "1,234" for text or a fraction.
        top = np.abs(self.values[np.isfinite(self.values)]).max(initial=0) or 1
        if not 1e-3 <= top < 1e7:
            return ".3e"
        digits = 3 if top < 1 else 4  # Significant ones, in the largest value.
        return f".{max(0, digits - 1 - math.floor(math.log10(top)))}f"

    def texts(self, rows: list[int]) -> list[str]:
        values, form = self.values, self.format()
        if isinstance(values, Names):
            return values.at(rows)
        if isinstance(values, Grouping):
            return [values.levels[code] if code >= 0 else "" for code in values.codes[rows]]
        return [f"{each:z{form}}" if math.isfinite(each) else "" for each in values[rows].tolist()]


class PageTable(NamedTuple):
    """The first column names the rows.

    Attributes:
        of: The items that its rows are, or with `spans` stand for.
        spans: For each row, the first and the last item that it selects.
        rank: Rows are first listed from the highest of these down.
    """

    title: str
    meaning: str
    columns: Sequence[Column]
    of: Items | None = None
    spans: tuple[np.ndarray, np.ndarray] | None = None
    rank: np.ndarray | None = None

    def first_rows(self) -> list[tuple[str, ...]]:
        first = list(range(min(self.columns[0].length, _FIRST_ROWS)))
        shown = first if self.rank is None else largest(self.rank, _FIRST_ROWS).tolist()
        return list(zip(*(column.texts(shown) for column in self.columns), strict=True))
