"""Time profiles, in full and folded, and the energy of each mode."""

import numpy as np
from matplotlib.axes import Axes

from eigenlens.apps.modes.figures.axes import heading, label_times, mode_title, starts
from eigenlens.apps.modes.fit import ModeFit
from eigenlens.apps.modes.folding import WEEKDAYS, Folds, clock, folds
from eigenlens.report.figures.canvas import BLUE, COLOURS, FAINT, MUTED, RULE, SIZE, WIDE, Plot
from eigenlens.wording import percent

_MOST_POINTS, _MOST_BARS = 2000, 30
_KINDS_OF_DAY = {"Monday to Friday": (0, 1, 2, 3, 4), "Saturday": (5,), "Sunday": (6,)}


def _plain(axes: Axes, profile: np.ndarray) -> None:
    axes.locator_params(axis="y", nbins=3)
    if profile.min() < 0 < profile.max():
        axes.axhline(0, color=FAINT, linewidth=0.7, zorder=0)


def draw_profiles(fit: ModeFit, modes: list[int]) -> Plot:
    empty = fit.grid.empty_times
    caption = "How strongly each mode is present at each time."
    caption += " Grey marks times without any reading, which are filled." * bool(empty.any())
    plot = Plot("Time profiles", caption, (WIDE, 0.4 + 1.15 * len(modes)))
    rows, runs = np.arange(len(empty)), starts(len(empty), _MOST_POINTS // 2)
    blank = np.logical_and.reduceat(empty, runs)
    panels = plot.subplots(len(modes), sharex=True, squeeze=False)[:, 0]
    for axes, mode in zip(panels, modes, strict=True):
        profile = fit.time_profiles[:, mode]
        if len(rows) <= _MOST_POINTS:
            axes.plot(rows, profile, color=BLUE, linewidth=0.9)
        else:
            low, high = np.minimum.reduceat(profile, runs), np.maximum.reduceat(profile, runs)
            axes.fill_between(runs, low, high, color=BLUE, linewidth=0.6)
        spans = [(start - 0.5, runs[1]) for start in runs[blank]]
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), color=RULE, zorder=0)
        heading(axes, mode_title(fit, mode))
        _plain(axes, profile)
    label_times(panels[-1], fit)
    return plot


def draw_rhythm(fit: ModeFit, modes: list[int]) -> Plot:
    folded = folds(fit)
    assert folded is not None
    cycles = [(_draw_day, 1)] * folded.by_day + [(_draw_week, 2.4)] * folded.by_week
    names = " and the ".join(["day"] * folded.by_day + ["week"] * folded.by_week)
    caption = "Each mode's time profile, averaged over all days that are alike."
    caption += " The band holds the middle 80% of the weeks." * folded.by_week
    plot = Plot(f"The {names}", caption, (WIDE, 0.5 + 1.45 * len(modes)))
    widths = [width for _, width in cycles]
    grid = plot.subplots(len(modes), len(cycles), sharey="row", squeeze=False, width_ratios=widths)
    for panels, mode in zip(grid, modes, strict=True):
        heading(panels[0], mode_title(fit, mode))
        for axes, (draw, _) in zip(panels, cycles, strict=True):
            draw(axes, folded, mode)
            _plain(axes, folded.profiles[:, mode])
    if folded.by_day:
        plot.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return plot


def _draw_day(axes: Axes, folded: Folds, mode: int) -> None:
    hours = folded.hours
    closed = np.flatnonzero(np.diff(hours) > 1.5 * np.median(np.diff(hours))) + 1
    for (name, days), colour in zip(_KINDS_OF_DAY.items(), COLOURS, strict=False):
        if (chosen := np.isin(folded.weekday, days)).any():
            means = folded.means(mode, np.where(chosen, folded.slot, len(hours)), len(hours) + 1)
            points = np.insert([hours, means[:-1]], closed, np.nan, axis=1)
            axes.plot(*points, color=colour, linewidth=1.6, label=name)
    axes.locator_params(axis="x", nbins=5, steps=[1, 2, 3, 6, 10])
    axes.xaxis.set_major_formatter(lambda hour, _: clock(hour))
    axes.set_xlim(hours[0], hours[-1])


def _draw_week(axes: Axes, folded: Folds, mode: int) -> None:
    slots, groups = len(folded.hours), folded.slot_of_week
    means = folded.means(mode, groups, len(WEEKDAYS) * slots)
    counts = np.bincount(groups, minlength=len(means))
    ranked = folded.profiles[np.lexsort((folded.profiles[:, mode], groups)), mode]
    ranks = np.cumsum(counts) - counts + np.outer([0.1, 0.9], counts - 1)
    band = np.where(counts, np.interp(ranks, np.arange(len(ranked)), ranked), np.nan)
    across, days = (np.arange(slots) + 0.5) / slots, np.unique(folded.weekday)
    for place, day in enumerate(days):
        colour, of_day = COLOURS[max(day - 4, 0)], slice(day * slots, (day + 1) * slots)
        x = place + (across if slots > 1 else np.array([0.15, 0.85]))
        low, high, mean = (np.broadcast_to(each[of_day], x.shape) for each in (*band, means))
        axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(x, mean, color=colour, linewidth=1.6)
        axes.axvline(place, color=RULE, linewidth=0.6, zorder=0)
    axes.set_xticks(np.arange(len(days)) + 0.5, [WEEKDAYS[day] for day in days])
    axes.tick_params(axis="x", length=0, pad=7)
    axes.set_xlim(0, len(days))


def draw_energy(fit: ModeFit) -> Plot:
    shares = np.maximum(fit.energy[:_MOST_BARS], 1e-16)
    numbers, close = np.arange(1, len(shares) + 1), fit.close[: len(shares)]
    caption = "Each mode's share of the sum of squares, on a scale of powers of ten."
    caption += " Grey modes are too close to a neighbour to tell apart." * bool(close.any())
    plot = Plot("Energy", caption, (SIZE[0], 3.2))
    axes = plot.add_subplot(xlabel="Mode", ylabel="Energy", yscale="log")
    bars = axes.bar(numbers, shares, 0.72, color=np.where(close, FAINT, BLUE))
    axes.set(ylim=(shares[-1] / 12, 2.5), xlim=(0.4, max(len(shares), 4) + 0.6))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.minorticks_off()
    axes.grid(axis="y")
    if len(shares) <= 10:
        axes.set_xticks(numbers)
        axes.bar_label(bars, list(map(percent, shares)), padding=2, fontsize=7.5, color=MUTED)
    else:
        axes.locator_params(axis="x", integer=True)
    return plot
