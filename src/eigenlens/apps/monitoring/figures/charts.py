"""Control charts, and the columns to blame."""

import numbers
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eigenlens.apps.monitoring.check import Check
from eigenlens.apps.monitoring.findings import suspect_counts
from eigenlens.errors import InputError, listed
from eigenlens.report.figures.canvas import BLUE, INK, RED, SIZE, WIDE, Plot, styled, thinned
from eigenlens.wording import counted, percent, shortened

_TITLES = {"control": "Control charts", "t2": "T² chart", "q": "Q chart"}
_PANEL_HEIGHT = 1.9  # Inches.
_BUCKETS, _MOST_DOTS, _MOST_SPOTS = 1000, 3000, 300
_MOST_SUSPECTS, _MOST_BARS = 6, 15


def draw(check: Check, name: str, row: Any) -> Plot:
    if name == "contributions":
        return _contributions(check, row)
    if name not in _TITLES:
        raise InputError(
            f"there is no figure {name!r}; choose from {listed([*_TITLES, 'contributions'])}"
        )
    return _charts(check, name)


def _extremes(values: np.ndarray) -> np.ndarray:
    """The rows that draw the same line as all would: the lowest and highest of each short run."""
    size = -(-len(values) // _BUCKETS)
    runs = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = np.arange(len(runs)) * size
    return np.union1d(starts + runs.argmin(axis=1), starts + runs.argmax(axis=1))


def _chart(axes: Axes, label: str, values: np.ndarray, limit: float) -> np.ndarray:
    """Draw one statistic, and return the places of the rows that are past its limit."""
    rows = _extremes(values)
    heights = np.minimum(values[rows], 1e12 * limit)
    if heights.max() > 10 * limit:
        axes.set_yscale("log")
        heights = np.maximum(heights, limit / 100)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("")
    else:
        axes.set_ylim(0, 1.15 * max(limit, heights.max()))
    points, past = np.column_stack([rows + 1, heights]), heights > limit
    axes.plot(*points.T, color=BLUE, linewidth=0.7, marker="." if len(values) < 50 else "")
    axes.plot(*points[past].T, "o", color=RED, markersize=2.5)
    axes.axhline(limit, color=INK, linewidth=0.8, linestyle="--")
    place = axes.get_yaxis_transform()
    axes.text(1.005, limit, f"limit\n{limit:.3g}", transform=place, va="center", fontsize=8)
    axes.set_ylabel(label)
    return points[past][thinned(points[past], _MOST_SPOTS)]


def _suspects(axes: Axes, check: Check, shown: list[int]) -> None:
    levels = np.full(len(check.suspect_names), len(shown))
    levels[shown] = range(len(shown))
    points = np.column_stack([np.flatnonzero(check.flagged) + 1, levels[check.readings.suspects]])
    labels = [shortened(check.suspect_names[j], 22) for j in shown]
    labels += ["others"] * int(points[:, 1].max() == len(shown))
    axes.plot(*points[thinned(points, _MOST_DOTS)].T, "|", color=RED, markersize=7)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.4, -0.6), ylabel="To blame")
    axes.grid(axis="y")


def _charts(check: Check, name: str) -> Plot:
    both = {"t2": ("T²", check.t2, check.t2_limit), "q": ("Q", check.q, check.q_limit)}
    statistics = list(both.values()) if name == "control" else [both[name]]
    shown = list(suspect_counts(check))[:_MOST_SUSPECTS] if name == "control" else []
    heights = [_PANEL_HEIGHT] * len(statistics) + ([0.5 + 0.15 * len(shown)] if shown else [])
    count = len(check.q)
    ticks = np.unique(np.clip(MaxNLocator(6, integer=True).tick_values(0, count), 1, None))
    ticks = ticks[ticks <= count].astype(int) if count > 1 else np.array([1])
    labels = check.rows.names((ticks - 1).tolist())
    with styled("".join([*labels.values(), *(check.suspect_names[j] for j in shown)])):
        plot = Plot(
            _TITLES[name],
            "T² is how far out a row is along the usual patterns, and Q how far it is from them. "
            "Red marks rows past a limit.",
            (WIDE, sum(heights) + 0.5),
        )
        panels = plot.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)
        drawn = {panels[i, 0]: _chart(panels[i, 0], *each) for i, each in enumerate(statistics)}
        if shown:
            _suspects(panels[-1, 0], check, shown)
        panels[-1, 0].set_xticks(ticks, [shortened(labels[row - 1], 20) for row in ticks.tolist()])
        panels[-1, 0].set_xlim(0.5 - count / 100, count + 0.5 + count / 100)
        plot.align_ylabels()
        plot.settle()
    names = check.rows.names([int(x) - 1 for points in drawn.values() for x in points[:, 0]])
    for axes, points in drawn.items():
        lines = [_spot(check, names, int(x) - 1) for x in points[:, 0]]
        plot.add_spots(axes, points, lines.__getitem__)
    return plot


def _spot(check: Check, names: dict[int, str], row: int) -> list[str]:
    blamed = shortened(check.suspects[row])
    return [shortened(names[row]), f"T² {check.t2[row]:.3g}, Q {check.q[row]:.3g}", blamed]


def _contributions(check: Check, row: Any) -> Plot:
    if row is None and check.flagged.any():
        parts, subject = check.readings.blame, counted(int(check.flagged.sum()), "flagged row")
    elif row is None:
        parts, subject = np.asarray(check.contributions).sum(axis=0), "all rows"
    elif isinstance(row, numbers.Integral) and -len(check.q) <= int(row) < len(check.q):
        row = int(row) % len(check.q)
        parts, subject = np.asarray(check.contributions)[row], check.rows.names([row])[row]
    else:
        raise InputError(f"row must be a whole number from 0 to {len(check.q) - 1:,}; got {row!r}")
    order = np.argsort(-parts, kind="stable")[:_MOST_BARS]
    shares, labels = parts[order] / (parts.sum() or 1), [check.columns[j] for j in order]
    is_blamed = row is not None or order[0] in check.readings.suspects
    colours = [RED if is_blamed else BLUE] + [BLUE] * len(order)
    with styled("".join([subject, *labels])):
        plot = Plot(
            "Contributions",
            "How far correcting each column alone would bring the rows back to normal. A faulty "
            "sensor has the longest bar, and those that move with it have shorter ones.",
            (SIZE[0], 0.9 + 0.24 * len(order)),
        )
        axes = plot.add_subplot(xlabel=f"Share of the blame in {shortened(subject)} (%)")
        bars = axes.barh(range(len(order)), 100 * shares, 0.7, color=colours)
        axes.set_yticks(range(len(order)), [shortened(label, 28) for label in labels])
        axes.bar_label(bars, [percent(share) for share in shares], padding=3, fontsize=8)
        axes.set(xlim=(0, 115 * shares[0] or 1), ylim=(len(order) - 0.4, -0.6))
        plot.settle()
    return plot
