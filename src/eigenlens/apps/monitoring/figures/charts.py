"""Control charts, and the columns to blame."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from eigenlens.apps.monitoring.assessment import Assessment, Statistic
from eigenlens.apps.monitoring.findings import suspect_counts
from eigenlens.errors import InputError, Parameter, listed
from eigenlens.report import column_charts
from eigenlens.report.charts import (
    WIDE,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Spans,
    against_limit,
    counting,
)
from eigenlens.report.items import Flag, Items, Names
from eigenlens.report.palette import BLUE, COLOURS, FAINT, INK, RED
from eigenlens.wording import counted, shortened, shortened_apart

if TYPE_CHECKING:
    from eigenlens.report.figures.canvas import Plot

_PANEL_HEIGHT = 1.6  # Inches.
_MOST_LINEAR = 10  # Times the limit. Higher values would flatten the normal rows.
_MOST_SUSPECTS, _MOST_DOTTED = 6, 50


def draw(check: Assessment, name: str, row: object) -> Plot:
    """One figure by name, for print."""
    from eigenlens.report.figures import printing

    by_name = {each.name: each for each in check.statistics}
    if name == "contributions":
        return printing.draw(contributions(check, columns_of(check), row))
    if name != "control" and name not in by_name:
        known = listed(["control", *by_name, "contributions"], 10)
        raise InputError(f"there is no figure {name!r}; choose from {known}")
    return printing.draw(control(check, rows_of(check), by_name.get(name)))


def rows_of(check: Assessment) -> Items:
    def names(rows: Sequence[int]) -> list[str]:
        found = check.row_names(rows)
        return [found[row] for row in rows]

    return Items(
        "row",
        Names(len(check.flagged), names),
        hollow=Flag.if_any("has missing values", check.incomplete),
        crossed=Flag.if_any("left out of the fit", check.left_out),
        priority=check.severity,
    )


def columns_of(check: Assessment) -> Items:
    return Items("column", Names.of(check.columns))


def control(check: Assessment, rows: Items, only: Statistic | None = None) -> Chart:
    """Each statistic, or only one, row by row."""
    count, statistics = rows.names.count, [only] if only else check.statistics
    at = np.arange(1, count + 1)
    across = Axis("", (0.5 - count / 100, count + 0.5 + count / 100), names=rows.names, origin=1)
    episodes: list[Mark] = []
    if check.episodes:
        first, last = np.array([(each.start, each.end) for each in check.episodes]).T
        episodes.append(Spans(first + 0.5, last + 1.5, COLOURS[4], "episode"))
    is_marked = np.zeros(count, bool)
    for flag in filter(None, (rows.hollow, rows.crossed)):
        is_marked |= flag.mask
    panels = []
    for each in statistics:
        is_past = each.values > each.limit
        past, marked = np.flatnonzero(is_past), np.flatnonzero(is_marked & ~is_past)
        marks = [
            *episodes,
            Line(at, each.values, width=0.7, dots=count < _MOST_DOTTED, of=rows),
            Points(marked + 1, each.values[marked], rows, marked, BLUE, 3.5, 1),
            Points(past + 1, each.values[past], rows, past, RED, 3.5, 1),
            Rule("y", each.limit, INK, "limit"),
        ]
        if each.name == "mewma":
            marks.append(Rule("y", check.limits.warning, FAINT, "warning limit"))
        up = against_limit(each.label, each.values, each.limit, _MOST_LINEAR)
        panels.append(Panel(across, up, marks, f"{each.label}: limit {each.limit:.4g}"))
    heights = [_PANEL_HEIGHT] * len(panels)
    if not only and check.flagged.any():
        panels.append(_suspects(check, rows, across))
        heights.append(0.3 + 0.15 * min(len(suspect_counts(check)), _MOST_SUSPECTS + 1))
    caption = " ".join(f"{each.label}: {each.meaning}." for each in statistics)
    if any(each.name == "mewma" for each in statistics):
        caption += (
            " It stands still at rows that are flagged on their own, and a long run above its "
            "warning limit is flagged too."
        )
    return Chart(
        f"{only.label} chart" if only else "Control charts",
        f"{caption} Red marks rows past a limit.",
        panels,
        (WIDE, sum(heights) + 0.9),
        heights=heights,
        share_x=True,
    )


def _suspects(check: Assessment, rows: Items, across: Axis) -> Panel:
    shown = list(suspect_counts(check))[:_MOST_SUSPECTS]
    levels = np.full(len(check.suspect_names), len(shown))
    levels[shown] = range(len(shown))
    flagged, own = np.flatnonzero(check.flagged), levels[check.suspect_indices]
    names = shortened_apart([check.suspect_names[j] for j in shown], 22)
    names += ["others"] * int(own.max() == len(shown))
    down = counting(Names.of(names), downward=True)._replace(grid=True)
    return Panel(
        across, down, [Points(flagged + 1, own, rows, flagged, RED, 3, 1)], "Most to blame"
    )


def contributions(check: Assessment, columns: Items, row: object = None) -> Chart:
    """Of one row, or else of all that are flagged."""
    count = len(check.flagged)
    if row is None and check.flagged.any():
        parts, subject = check.blame, counted(int(check.flagged.sum()), "flagged row")
    elif row is None:
        parts, subject = np.asarray(check.contributions).sum(axis=0), "all rows"
    elif isinstance(row, numbers.Integral) and -count <= int(row) < count:
        at = int(row) % count
        parts, subject = check.contributions_of(np.array([at]))[0], check.row_names([at])[at]
    else:
        raise InputError(
            Parameter("row"), f" must be a whole number from 0 to {count - 1:,}; got {row!r}"
        )
    is_blamed = row is not None or parts.argmax() in check.suspect_indices
    return column_charts.contributions(parts, columns, shortened(subject), is_blamed)
