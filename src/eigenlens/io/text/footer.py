"""Rows that are no observations: the totals, statistics and notes that people add to a table."""

import re
from collections.abc import Mapping, Sequence

from eigenlens.errors import quoted
from eigenlens.io.roles import is_date
from eigenlens.io.text.numbers import is_gap, is_meant_as_number, is_number

_TOTAL = (
    r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|means?|average)|sum|avg|median"
    r"|summe|gesamt|mittelwert|moyenne|promedio|合计|总计|平均值?|均值"
    r"|st(?:andar)?d?[. ]*dev(?:iation)?|standard error"
)
# Alone, these may be ids: SD is also a state, SE a country and Max a name.
_STATISTIC = (
    r"s\.?d|s\.?e\.?m?|std|var(?:iance)?|%? ?(?:cv|rsd)|min(?:imum)?|max(?:imum)?|range|n|count"
    r"|iqr|q[13]|标准差|最大值|最小值"
)
_ENDING = r"[.:]?(?: ?%| ?\(.*\))?:?"
_IS_TOTAL = re.compile(f"(?:{_TOTAL}){_ENDING}", re.IGNORECASE)
_IS_STATISTIC = re.compile(f"(?:{_STATISTIC}){_ENDING}", re.IGNORECASE)
_HAS_TOTAL = re.compile(rf"(?:^| )(?:{_TOTAL})\b(?!-)", re.IGNORECASE)
_LABEL_COLUMNS = 3
SUSPICION = ", and is read as data; remove it if it sums up other rows"


def may_be_footer(cells: list[str], width: int) -> bool:
    """Whether a row could stand under a table. `footer_notes` decides."""
    label = _label(cells)
    return bool(_IS_TOTAL.fullmatch(label) or _IS_STATISTIC.fullmatch(label)) or _is_note(
        cells, width
    )


def footer_notes(rows: Sequence[list[str]], width: int) -> list[str]:
    """Say what is skipped, for as many of these last `rows` as are the table's footer."""
    labels = [_label(cells) for cells in rows]
    starts = [label[:3].lower() for label in labels]
    for first, (cells, label) in enumerate(zip(rows, labels, strict=True)):
        is_list = "min" in starts[first:] and "max" in starts[first:]
        if is_list or _IS_TOTAL.fullmatch(label) or _is_note(cells, width):
            return [
                f"skipped the {'note' if _is_note(cells, width) else 'row'} "
                f"{quoted(_label(cells))} under the table"
                for cells in rows[first:]
            ]
    return []


def suspect_row(columns: Mapping[str, Sequence[str]]) -> tuple[int, str] | None:
    """The first row that seems to sum up others and is not in the footer, and what shows it."""
    for cells in list(columns.values())[:_LABEL_COLUMNS]:
        if len(cells) < 3 or is_number(cells[0]):
            continue
        rows = [row for row, cell in enumerate(cells) if _HAS_TOTAL.search(cell)]
        # A mean of three replicates is one row in four. Commoner, "Average" is a rating.
        if 0 < len(rows) <= len(cells) / 4:
            return rows[0], f"is called {quoted(cells[rows[0]])}"
        if not cells[-1] and len(set(cells)) == len(cells):
            return len(cells) - 1, "is the only one without a name"
    return None


def _label(cells: list[str]) -> str:
    """The row's only words, if it has just one cell of them."""
    words = (cell for cell in cells if not is_gap(cell) and not is_meant_as_number(cell))
    first = next(words, "")
    return "" if next(words, "") else first


def _is_note(cells: list[str], width: int) -> bool:
    # One bare word may be the id of a row without values, or what is left of a cut-off file.
    is_alone = width > 1 and not any(cells[1:]) and bool(_label(cells))
    return is_alone and not is_date(cells[0]) and re.search(r"[:#*`]| .* ", cells[0]) is not None
