"""Bars for the columns of a table, which the analysis and the monitor both show."""

from collections.abc import Callable, Sequence

import numpy as np

from eigenlens.report.charts import SIZE, Axis, Bars, Chart, Lookup, Panel, counting
from eigenlens.report.items import Items, Names
from eigenlens.report.palette import BLUE, RED
from eigenlens.report.thinning import largest
from eigenlens.wording import shortened_apart

_MOST_BARS, _BARS_FOR_A_ROW = 15, 10
# Contributions are worked out for this many rows, which take about 1 MB of a page, and for
# fewer if they are so wide that it would take longer than the rest of the page.
_MOST_ROWS, _MOST_CELLS = 10_000, 2_000_000
_BLAME = "Share of the blame (%)"
_CONTRIBUTIONS = (
    "How far correcting each variable alone would bring {} back to normal. A wrong value has the "
    "longest bar, and variables that move with it have shorter ones."
)


def _size(panel: Panel) -> tuple[float, float]:
    assert panel.y.limits is not None
    return SIZE[0], 1.4 + 0.24 * max(panel.y.limits)


def _ranking(x: str, shares: np.ndarray, columns: Items, is_blamed: bool = False) -> Panel:
    order = largest(shares, min(_MOST_BARS, int(np.count_nonzero(shares)) or 1))
    at, lengths, red = np.arange(len(order)), 100 * shares[order], int(is_blamed)
    bars = [
        Bars(at[part], lengths[part], colour, True, of=columns, items=order[part], form=".1f")
        for part, colour in ((slice(red), RED), (slice(red, None), BLUE))
    ]
    names = Names.of(shortened_apart(columns.names.at(order.tolist()), 26))
    along = Axis(x, (0, 1.2 * lengths[0] or 1), "%")
    return Panel(along, counting(names, True), bars)


def contributions(parts: np.ndarray, columns: Items, subject: str, is_blamed: bool) -> Chart:
    """The columns' shares of the blame in the rows that `subject` names."""
    panel = _ranking(_BLAME, parts / (parts.sum() or 1), columns, is_blamed)._replace(title=subject)
    return Chart("Contributions", _CONTRIBUTIONS.format("the rows"), [panel], _size(panel))


def missing_values(counts: np.ndarray, n_rows: int, columns: Items) -> Chart:
    """The columns that lack the most values."""
    (lacking,) = counts.nonzero()
    caption = f"Values are missing from {len(lacking):,} of {len(counts):,} columns."
    caption += f" These {_MOST_BARS} lack the most." * (len(lacking) > _MOST_BARS)
    panel = _ranking("Missing (%)", counts / n_rows, columns)
    return Chart("Missing values by column", caption, [panel], _size(panel))


def contributions_of_selected(
    rows: Items,
    severity: np.ndarray,
    names: Sequence[str],
    parts_of: Callable[[np.ndarray], np.ndarray],
) -> Chart:
    """For a page: the contributions in the selected row, which `parts_of` gives for sorted rows."""
    worst = largest(severity, max(min(_MOST_ROWS, _MOST_CELLS // len(names)), 1))
    parts = parts_of(np.sort(worst))[worst.argsort().argsort()]
    count = min(len(names), _BARS_FOR_A_ROW)
    order = np.argsort(-parts, axis=1, kind="stable")[:, :count]
    totals = parts.sum(axis=1, keepdims=True)
    shares = 100 * np.take_along_axis(parts, order, 1) / np.where(totals > 0, totals, 1)
    lengths = Lookup(rows, worst, shares)
    down = Axis(
        limits=(count - 0.5, -0.5),
        names=Names.of(shortened_apart(names, 26)),
        order=Lookup(rows, worst, order),
    )
    caption = _CONTRIBUTIONS.format("the row") + " Select a row to see its own."
    if len(worst) < len(severity):
        caption += f" The page has those of the {len(worst):,} rows that lie furthest out."
    bars = Bars(np.arange(count), lengths, RED, horizontal=True, form=".1f")
    panel = Panel(Axis(_BLAME, quantity="%"), down, [bars])
    return Chart("What makes a row odd", caption, [panel], _size(panel), about=lengths)
