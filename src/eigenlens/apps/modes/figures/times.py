"""Time profiles, in full and folded, and the energy of each mode."""

import numpy as np

from eigenlens.apps.modes.figures.subject import ModesSubject
from eigenlens.apps.modes.folding import WEEKDAYS, Folds, clock, folds
from eigenlens.report.charts import SIZE, WIDE, Area, Axis, Bars, Chart, Line, Mark, Panel, Spans
from eigenlens.report.palette import BLUE, COLOURS, FAINT, MUTED
from eigenlens.report.thinning import starts

_MOST_SPANS, _MOST_BARS, _MOST_NUMBERED_BARS = 1000, 30, 10
_KINDS_OF_DAY = {"Monday to Friday": (0, 1, 2, 3, 4), "Saturday": (5,), "Sunday": (6,)}
_PROFILE = Axis(quantity="profile")


def profiles(subject: ModesSubject, modes: list[int]) -> Chart:
    fit, empty = subject.fit, subject.fit.grid.empty_times
    rows, runs = np.arange(len(empty)), starts(len(empty), _MOST_SPANS)
    blank = np.diff(np.logical_and.reduceat(empty, runs), prepend=False, append=False)
    first, last = np.r_[runs, len(empty)][np.flatnonzero(blank)].reshape(-1, 2).T - 0.5
    spans = [Spans(first, last, MUTED, "no readings: imputed")] * bool(len(first))
    panels = [
        Panel(
            subject.time_axis,
            _PROFILE,
            [*spans, Line(rows, fit.time_profiles[:, mode], width=0.9)],
            subject.title(mode),
        )
        for mode in modes
    ]
    caption = "How strongly each mode is present at each time."
    return Chart("Time profiles", caption, panels, (WIDE, 0.7 + 1.15 * len(modes)), share_x=True)


def rhythm(subject: ModesSubject, modes: list[int]) -> Chart:
    folded = folds(subject.fit)
    assert folded is not None
    cycles = [("day", _day, 1.0)] * folded.by_day + [("week", _week, 2.4)] * folded.by_week
    panels = [
        cycle(folded, mode)._replace(title=subject.title(mode) * (place == 0))
        for mode in modes
        for place, (_, cycle, _) in enumerate(cycles)
    ]
    caption = "Each mode's time profile, averaged over all days that are alike."
    caption += " The band holds the middle 80% of the weeks." * folded.by_week
    title = f"The {' and the '.join(name for name, _, _ in cycles)}"
    widths = [width for _, _, width in cycles]
    return Chart(title, caption, panels, (WIDE, 0.5 + 1.45 * len(modes)), "", widths, share_y=True)


def _day(folded: Folds, mode: int) -> Panel:
    hours, lines = folded.hours, []
    closed = np.flatnonzero(np.diff(hours) > 1.5 * np.median(np.diff(hours))) + 1
    texts = np.insert([clock(hour) for hour in hours], closed, "").tolist()
    for (name, days), colour in zip(_KINDS_OF_DAY.items(), COLOURS, strict=False):
        if (chosen := np.isin(folded.weekday, days)).any():
            means = folded.means(mode, np.where(chosen, folded.slot, len(hours)), len(hours) + 1)
            x, y = np.insert([hours, means[:-1]], closed, np.nan, axis=1)
            lines.append(Line(x, y, colour, 1.6, name=name, texts=texts))
    step = next(step for step in (0.25, 0.5, 1, 2, 3, 6) if np.ptp(hours) <= 4 * step)
    ticks = {hour: clock(hour) for hour in np.arange(0, 24, step) if hours[0] <= hour <= hours[-1]}
    return Panel(Axis("", (hours[0], hours[-1]), ticks=ticks), _PROFILE, lines)


def _week(folded: Folds, mode: int) -> Panel:
    slots, groups = len(folded.hours), folded.slot_of_week
    means = folded.means(mode, groups, len(WEEKDAYS) * slots)
    counts = np.bincount(groups, minlength=len(means))
    ranked = folded.profiles[np.lexsort((folded.profiles[:, mode], groups)), mode]
    ranks = np.cumsum(counts) - counts + np.outer([0.1, 0.9], counts - 1)
    band = np.where(counts, np.interp(ranks, np.arange(len(ranked)), ranked), np.nan)
    across = (np.arange(slots) + 0.5) / slots if slots > 1 else np.array([0.15, 0.85])
    clocks = [f" {clock(hour)}" for hour in folded.hours] if slots > 1 else ["", ""]
    days, marks = np.unique(folded.weekday), list[Mark]()
    for place, day in enumerate(days):
        colour, of_day, x = (
            COLOURS[max(day - 4, 0)],
            slice(day * slots, (day + 1) * slots),
            place + across,
        )
        low, high, mean = (np.broadcast_to(each[of_day], x.shape) for each in (*band, means))
        outline = np.array([[*x, *x[::-1]], [*low, *high[::-1]]])
        outline = outline[:, ~np.isnan(outline[1])]
        marks.append(Area(outline[0], outline[1], colour, 0.18))
        marks.append(Line(x, mean, colour, 1.6, texts=[WEEKDAYS[day] + each for each in clocks]))
    ticks = {place + 0.5: WEEKDAYS[day][:3] for place, day in enumerate(days)}
    return Panel(Axis("", (0, len(days)), ticks=ticks), _PROFILE, marks)


def energy(subject: ModesSubject) -> Chart:
    fit = subject.fit
    shares, close = 100 * np.maximum(fit.energy[:_MOST_BARS], 1e-16), fit.close[:_MOST_BARS]
    numbers, form = np.arange(1, len(shares) + 1), ".3g" * (len(shares) <= _MOST_NUMBERED_BARS)
    floor, errors = shares[-1] / 12, 100 * fit.sampling_errors[:_MOST_BARS]
    ends = np.c_[shares - errors, shares + errors].clip(floor)
    bars = [
        Bars(
            numbers[own],
            shares[own],
            colour,
            form=form,
            intervals=None if fit.is_rotated else ends[own],
        )
        for own, colour in ((~close, BLUE), (close, FAINT))
    ]
    caption = "Each mode's share of the sum of squares, on a scale of powers of ten."
    caption += " Grey modes are too close to a neighbour to tell apart." * bool(close.any())
    across = Axis("Mode", (0.4, max(len(shares), 4) + 0.6), integer=True)
    up = Axis("Energy (%)", (floor, 250), log=True, grid=True)
    return Chart(
        "Energy",
        caption,
        [Panel(across, up, bars)],
        (SIZE[0], 3.2),
        "Lines on the bars: North's sampling error." * (not fit.is_rotated),
    )
