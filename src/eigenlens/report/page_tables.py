"""Tables as a page shows them: rounded, and cut to a size that can be read."""

import math
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from eigenlens.apps.analysis.tables import TABLES, Table
from eigenlens.wording import shortened, signed

_MOST_ROWS, _MOST_COLUMNS = 200, 12


class Cell(NamedTuple):
    text: str
    order: str = ""  # The number to sort by, with more digits than are shown.


class PageTable(NamedTuple):
    title: str
    meaning: str
    headings: list[str]
    rows: list[list[Cell]]  # Each starts with its label.


def page_table(name: str, table: Table, importance: np.ndarray | None = None) -> PageTable:
    """Of too many rows it keeps the first, or those of the greatest `importance`."""
    definition, (count, width) = TABLES[name], table.values.shape
    rows, cuts = np.arange(min(count, _MOST_ROWS)), []
    if count > _MOST_ROWS and importance is not None:
        rows = np.sort(np.argsort(-importance, kind="stable")[:_MOST_ROWS])
        cuts.append(f"the {_MOST_ROWS} of {count:,} {table.of} that {definition.foremost}")
    elif count > _MOST_ROWS:
        cuts.append(f"the first {_MOST_ROWS} of {count:,} rows")
    if width > _MOST_COLUMNS:
        cuts.append(f"the first {_MOST_COLUMNS} of {width:,} columns")
    cut = f" Shown are {' and '.join(cuts)}; the exported tables have all." if cuts else ""

    columns = [[Cell(shortened(table.labels[row], 60)) for row in rows.tolist()]]
    formats = chain(definition.formats, repeat(definition.formats[-1]))
    columns += map(number_cells, table.values[rows].T[:_MOST_COLUMNS], formats)
    headings = [shortened(each) for each in (table.heading, *table.columns[:_MOST_COLUMNS])]
    lines = [list(line) for line in zip(*columns, strict=True)]
    return PageTable(definition.title, definition.meaning + cut, headings, lines)


def _suited_format(values: np.ndarray) -> str:
    largest = np.abs(values[np.isfinite(values)]).max(initial=0) or 1
    if not 1e-3 <= largest < 1e7:
        return ".3e"
    digits = 3 if largest < 1 else 4  # Significant ones, in the largest value.
    return f",.{max(0, digits - 1 - math.floor(math.log10(largest)))}f"


def number_cells(values: np.ndarray, form: str = "") -> list[Cell]:
    """A column in one format. With none, it is rounded to suit its largest value."""
    form = form or _suited_format(values)
    return [
        Cell(signed(value, form), f"{value:.8g}") if math.isfinite(value) else Cell("")
        for value in values.tolist()
    ]
