"""From the times that have readings to the rows of the grid."""

import calendar
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.apps.modes.grid import Timeline
from eigenlens.apps.modes.intake import steps
from eigenlens.apps.modes.intake.dates import DAY, HOUR
from eigenlens.apps.modes.intake.opening_hours import calendar_of, closed_rows
from eigenlens.apps.modes.intake.stamps import Stamps
from eigenlens.apps.modes.intake.steps import Lattice
from eigenlens.errors import InputError, Message, Parameter, quoted
from eigenlens.statistics.supplementary import Categories

# Empty rows are cheap up to the first. Past the second, the grid is too empty in any case.
_ALWAYS_ALLOWED_STEPS, _MOST_STEPS_PER_TIME = 2_000_000, 50
_NAMED_TIMES = [name.lower() for name in (*calendar.day_abbr, *calendar.month_abbr[1:])]


class Usage(NamedTuple):
    """How the readings use the levels of the time columns."""

    codes: np.ndarray  # Of each reading.
    has_reading: np.ndarray  # For each level: whether any value there is not missing.
    is_in_order: bool  # Whether the table's order is that of time, as in a wide one.
    per_place: float  # Readings.
    of_busiest: Callable[[], np.ndarray]  # The codes of the place with most readings.


class Rows(NamedTuple):
    timeline: Timeline
    of_level: np.ndarray  # A level without readings may have any row.
    notes: list[str]


def lay_out(stamps: Stamps, usage: Usage, every: Any) -> Rows:
    if stamps.kind == "labels":
        return _labelled(stamps, usage, every)
    times, of_level = np.unique_inverse(stamps.values)
    if len(times) < 2:
        raise InputError(f"{quoted(stamps.name)} holds only one time; modes need several")
    axis = _Axis(stamps, times)
    if every is not None:
        lattice: Lattice | None = axis.rounded(every, axis.intervals(usage))
    else:
        if usage.per_place < 0.9 * len(times):
            axis.require_shared(axis.intervals(usage))
        lattice = axis.found()
    if lattice is None:
        return axis.uneven(of_level)
    axis.require_compact(lattice)
    return axis.rows(lattice, of_level, usage.has_reading)


def _labelled(stamps: Stamps, usage: Usage, every: Any) -> Rows:
    if every is not None:
        raise InputError(
            f"{quoted(stamps.name)} holds no dates or numbers; drop the option ", Parameter("every")
        )
    labels = Categories.of(stamps.name, stamps.values.tolist())
    starts = [label[:3].lower() for label in labels.levels]
    if not usage.is_in_order and set(starts) <= set(_NAMED_TIMES):
        order = np.argsort([_NAMED_TIMES.index(start) for start in starts], kind="stable")
    elif not usage.is_in_order and all(any(map(str.isdigit, label)) for label in labels.levels):
        order = np.arange(len(starts))
    else:
        order = np.argsort(np.unique(labels.codes[usage.codes], return_index=True)[1])
    times = np.array(labels.levels, object)[order]
    note = f"took the times for labels, in order from {quoted(times[0])} to {quoted(times[-1])}"
    timeline = Timeline(stamps.name, times, np.arange(len(times), dtype=float))
    return Rows(timeline, np.argsort(order)[labels.codes], [note])


class _Axis:
    """Distinct sorted times. Under a changing clock, they step evenly in UTC or by that clock."""

    def __init__(self, stamps: Stamps, times: np.ndarray) -> None:
        self._stamps, self._clock, self._times = stamps, stamps.clock, times
        self._has_unit = stamps.kind != "numbers"
        self._local = times if self._clock is None else self._clock.local(times)
        self._is_local = False

    def intervals(self, usage: Usage) -> np.ndarray:
        spacings = np.diff(np.unique(self._stamps.values[usage.of_busiest()]))
        return spacings if len(spacings) else np.diff(self._times)

    def rounded(self, every: Any, intervals: np.ndarray) -> Lattice:
        step = steps.parse_step(every, self._has_unit)
        self._is_local = step.in_months or HOUR % step.size != 0
        shift = 0 if self._is_local else int(self._local[0] - self._times[0])
        times = self._local if self._is_local else self._times
        usual = float(np.median(intervals))
        return steps.rounded(times, step, usual, shift if self._has_unit else None)

    def require_shared(self, intervals: np.ndarray) -> None:
        """Refuse stamps that lie closer together than any one place's readings do."""
        own, overall = np.quantile(intervals, 0.1), np.quantile(np.diff(self._times), 0.1)
        if own > 1.5 * overall:
            raise InputError(
                f"the places do not share their times, so a grid of all {len(self._times):,} would "
                f"be too empty; round them, as with ",
                self._advice(intervals),
            )

    def found(self) -> Lattice | None:
        if self._stamps.kind != "dates":
            return steps.even(self._times)
        spacings = np.diff(self._local)
        lattice = steps.monthly(self._local)
        self._is_local = lattice is not None or (
            spacings.min() > 0 and np.gcd.reduce(spacings) > np.gcd.reduce(np.diff(self._times))
        )
        return lattice or steps.even(self._local if self._is_local else self._times, self._local)

    def uneven(self, of_level: np.ndarray) -> Rows:
        spacings = np.diff(self._times)
        sizes, counts = np.unique_counts(spacings)
        if self._stamps.kind == "dates" and counts.max() > 0.6 * len(spacings):
            usual = sizes[counts.argmax()]
            raise InputError(
                f"most times are {steps.Step(int(usual)).in_words()} apart, but not "
                f"{self._shown(np.argmax(spacings % usual != 0))} and the next; round them with ",
                self._advice(spacings),
            )
        note = Message(
            "the times are uneven, and none counts as missing; see ", self._advice(spacings)
        )
        positions = (self._times - self._times[0]) / np.median(spacings)
        return Rows(self._timeline(self._local, self._times, positions), of_level, [note])

    def require_compact(self, lattice: Lattice) -> None:
        """Refuse, before making them, rows that nearly all would be empty."""
        if not lattice.ticks.any():
            raise InputError(
                "all the times fall in one step; shorten the option ", Parameter("every")
            )
        span, count = lattice.ticks.max() + 1, len(self._times)
        jumps = np.diff(lattice.ticks)
        at = int(jumps.argmax())
        is_stray = (
            jumps[at] > max(0.8 * span, 100) and min(at + 1, count - at - 1) <= 1 + count / 100
        )
        is_vast = span > max(_ALWAYS_ALLOWED_STEPS, _MOST_STEPS_PER_TIME * count)
        if is_stray or (is_vast and jumps[at] > span / 4):
            raise InputError(
                f"the times jump from {self._shown(at)} to {self._shown(at + 1)}, so the grid "
                "would be too empty; correct a wrong time, or take each period by itself"
            )
        if is_vast:
            raise InputError(
                f"a grid of {span:,.0f} steps for {count:,} times would be too empty; take a "
                f"longer step, as with ",
                self._advice(np.diff(self._times)),
            )

    def rows(self, lattice: Lattice, of_level: np.ndarray, has_reading: np.ndarray) -> Rows:
        step, ticks, notes = lattice.step, lattice.ticks.astype(np.intp), []
        marks = lattice.at(np.arange(ticks.max() + 1))
        given = self._local if self._is_local else self._times
        if lattice.rounding is None:
            marks[ticks] = given
        elif not self._has_unit and marks.dtype.kind == "f":
            marks = marks.round(12 - int(np.log10(step.size)))  # 0.3, not 0.30000000000000004.
        words = step.in_words() if self._has_unit else f"{step.size:g}"
        if (marks[ticks] != given).any():
            notes.append(f"rounded the times {lattice.rounding} step of {words}")
        local = instants = marks
        if self._clock is not None and self._is_local:
            instants = self._clock.instants(marks)
            instants[ticks[marks[ticks] == given]] = self._times[marks[ticks] == given]
        elif self._clock is not None:
            local = self._clock.local(marks)

        is_kept, days = np.ones(len(marks), bool), None
        if self._stamps.kind == "dates" and not step.in_months and DAY % step.size == 0:
            is_seen = np.zeros(len(marks), bool)
            is_seen[ticks[of_level[has_reading]]] = True
            if not is_seen.all():
                is_closed, remarks = closed_rows(calendar_of(local, step.size == DAY), is_seen)
                is_kept, notes = ~is_closed, notes + remarks
            days = calendar_of(local[is_kept], step.size == DAY)
        kept = np.flatnonzero(is_kept)
        positions = (kept - kept[0]).astype(float)
        timeline = self._timeline(local[kept], instants[kept], positions, words, days)
        return Rows(timeline, np.maximum(np.cumsum(is_kept) - 1, 0)[ticks[of_level]], notes)

    def _timeline(self, local: np.ndarray, instants: np.ndarray, *rest: Any) -> Timeline:
        name, times = self._stamps.name, self._typed(local)
        if self._clock is None:
            return Timeline(name, times, *rest)
        in_utc = self._typed(instants)
        return replace(Timeline(name, times, *rest), zone=self._clock.zone, instants=in_utc)

    def _typed(self, times: np.ndarray) -> np.ndarray:
        if self._stamps.kind == "dates":
            return times.astype("M8[us]")
        return times / HOUR if self._stamps.kind == "hours" else times

    def _shown(self, index: Any) -> str:
        return str(self._typed(self._local[index]).item())

    def _advice(self, intervals: np.ndarray) -> Parameter:
        return steps.suggestion(float(np.median(intervals)), self._has_unit)
