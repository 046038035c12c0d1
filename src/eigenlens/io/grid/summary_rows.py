"""Totals and statistics that people add under a table. Their numbers show what they are."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

import numpy as np

from eigenlens.errors import quoted
from eigenlens.io.grid.rows import PROBED_COLUMNS
from eigenlens.io.numbers import UNCALCULATED, is_number, is_word

# What each label promises of a column. A grand total over subtotals is half of the sum.
_STATISTICS: dict[str, Callable[[np.ndarray], list[float]]] = {
    r"(?:(?:grand|sub|overall)[ -]?)?totals?|sum|summe|gesamt|合计|总计": lambda x: [
        x.sum(),
        x.sum() / 2,
    ],
    r"(?:(?:grand|overall) )?(?:means?|average)|avg|mittelwert|moyenne|promedio|平均值?|均值": (
        lambda x: [x.mean()]
    ),
    r"median": lambda x: [np.median(x)],
    r"st(?:andar)?d?[. ]*dev(?:iation)?|s\.?d|std|标准差": lambda x: [x.std(), x.std(ddof=1)],
    r"min(?:imum)?|最小值": lambda x: [x.min()],
    r"max(?:imum)?|最大值": lambda x: [x.max()],
    r"n|count": lambda x: [len(x)],
    # These count only beside one of the others.
    r"standard error|s\.?e\.?m?|var(?:iance)?|%? ?(?:cv|rsd)|range|iqr|q[13]": lambda x: [],
    r"\d\d?%": lambda x: [],
}
_TOTAL, _MEAN, _MEDIAN, _, _MIN, _MAX, _, _, _ = _STATISTICS
_LABELS = {
    words: re.compile(rf"(?:{words})[.:]?(?: ?%| ?\(.*\))?:?", re.IGNORECASE)
    for words in _STATISTICS
}
_MENTION = re.compile(rf"(?:^| )(?:{_TOTAL}|{_MEAN}|{_MEDIAN})\b(?!-)", re.IGNORECASE)
SUSPICION = ", and is read as data; remove it if it sums up other rows"


def statistic_of(cells: Sequence[str]) -> str | None:
    """Which statistic the row's only words name, if they do."""
    words = filter(is_word, cells[:PROBED_COLUMNS])
    label = next(words, cells[0] if cells else "")  # A percentile's is no word.
    named = (statistic for statistic, form in _LABELS.items() if form.fullmatch(label))
    return None if next(words, "") else next(named, None)


def count_summaries(rows: Sequence[Sequence[str]], values: np.ndarray) -> int:
    """How many of a table's last `rows` sum up those above them. `values` ends with theirs.

    Either all of `rows` are labelled as statistics, or it is one row that may be a total.
    """
    labels = [statistic_of(cells) for cells in rows]
    if any(cell.startswith(UNCALCULATED) for cell in rows[0]) and labels[0]:
        return len(rows)
    for count in range(len(rows), 0, -1):
        data, proven = values[:-count], set()
        for label, given in zip(labels[-count:], values[-count:], strict=True):
            share = _share_matched(given, data, label or _TOTAL)
            # Under a total's label, rates and means may stand beside the sums.
            if share >= 0.5 if label else (share == 1 and min(data.shape) > 2):
                proven.add(label)
        if proven - {_MIN, _MAX} or len(proven) > 1:  # Max may be the pupil with the best marks.
            return count
    return 0


def _share_matched(given: np.ndarray, data: np.ndarray, statistic: str) -> float:
    matches = []
    for value, column in zip(given.tolist(), data.T, strict=True):
        column = column[np.isfinite(column)]
        if np.isfinite(value) and len(column) > 1 and column.any():
            # Each term of a sum may have been rounded, unless all are counts.
            is_rounded = statistic == _TOTAL and (column % 1).any()
            terms = 1 + is_rounded * np.sqrt(len(column))
            unit = 10.0 ** min(0, int(Decimal(repr(value)).normalize().as_tuple().exponent))
            slack = unit / 2 * terms + 1e-9 * np.abs(column).sum()
            matches.append(any(abs(value - s) <= slack for s in _STATISTICS[statistic](column)))
    return sum(matches) / max(1, len(matches))


def suspect_row(columns: Iterable[Sequence[str]]) -> tuple[int, str] | None:
    """The first row whose label says that it sums up others, and what shows it."""
    for cells in columns:
        if len(cells) < 3 or is_number(cells[0]):
            continue
        rows = [row for row, cell in enumerate(cells) if _MENTION.search(cell)]
        # A mean of three replicates is one row in four. Commoner, "Average" is a rating.
        if 0 < len(rows) <= len(cells) / 4:
            return rows[0], f"is called {quoted(cells[rows[0]])}"
        if not cells[-1] and len(set(cells)) == len(cells):
            return len(cells) - 1, "is the only one without a name"
    return None
