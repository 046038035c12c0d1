"""What repeats in time: the usual value for a time of day and a weekday."""

import numpy as np

from eigenlens.apps.modes.grid import Timeline

_SATURDAY, _WEEK = 5, 7
_HABIT = 3  # Times. Twice may be one event and a coincidence.
# A cycle counts if it comes so often, and with so much autocorrelation of the changes.
_FEWEST_CYCLES, _LEAST_ECHO = 4, 0.3


class SeasonalMean:
    """Rows in nested groups: all, then by time of day, by kind of day, and by weekday.

    Each group's mean is drawn towards that of the group around it, by as much as chance explains
    the differences. A series with no season therefore keeps its plain mean.

    Without a calendar, a cycle that is found in the series `leading` stands in for the day.

    Attributes:
        period: The rows in a day, or in the week of daily readings; 0 if nothing repeats.
        group: For each row, its smallest group.
        depth: For each row, the rows since the start or since the last closed hours.
    """

    def __init__(self, timeline: Timeline, leading: np.ndarray) -> None:
        rows, calendar = np.arange(len(timeline.positions)), timeline.calendar
        levels = [np.zeros_like(rows)]
        if calendar is not None:
            slot, weekday = calendar.slot.astype(np.intp), calendar.weekday
            kind = np.where(weekday < _SATURDAY, 0, weekday)
            levels += [slot, slot * _WEEK + kind, slot * _WEEK + weekday]
            daily = len(calendar.slots) == 1
            self.period = len(np.unique(weekday)) if daily else len(calendar.slots)
        else:
            self.period = _cycle(leading)
            if self.period:
                levels += [rows % self.period, rows % (_WEEK * self.period)]
        _, first, self.group = np.unique(levels[-1], return_index=True, return_inverse=True)
        self._levels = [np.unique(level[first], return_inverse=True)[1] for level in levels]
        self.depth = rows - np.maximum.accumulate(rows * _openings(timeline))

    def usual(self, series: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The usual value of each cell of `series`, judged from those that were `seen`."""
        series = series * seen
        sums, counts = _totals(series, self.group), _totals(seen, self.group)
        squares, cells = np.einsum("tp,tp->p", series, series), counts.sum(axis=0)
        means = ratio(sums.sum(axis=0), cells) + np.zeros_like(sums)
        for level in self._levels[1:]:
            total, count = _totals(sums, level), _totals(counts, level)
            offsets = ratio(_totals(sums - counts * means, level), count)
            groups = np.count_nonzero(count, axis=0)
            within = ratio(np.abs(squares - ratio(total**2, count).sum(axis=0)), cells - groups)
            excess = (count * offsets**2).sum(axis=0) - groups * within
            between = ratio(np.maximum(excess, 0), cells) * (cells > groups)
            means += (offsets * ratio(count * between, count * between + within))[level]
        return means.astype(series.dtype)[self.group]

    def habitual(self, marked: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The cells at whose time of the day or week most of a place's readings are `marked`."""
        hits, counts = _totals(marked, self.group), _totals(seen, self.group)
        found = np.zeros(hits.shape, bool)
        for level in self._levels[1:]:
            total = _totals(hits, level)
            found |= ((total >= _HABIT) & (2 * total > _totals(counts, level)))[level]
        return found[self.group]


def _openings(timeline: Timeline) -> np.ndarray:
    """Whether each row is the first, or follows closed hours or an unusually long pause."""
    steps = np.diff(timeline.positions)
    return np.r_[True, steps > 1.5 * np.median(steps)]


def _cycle(series: np.ndarray) -> int:
    """The shortest lag at which the changes in a series clearly come again, or 0."""
    changes = np.diff(series)
    changes -= changes.mean()
    echo = np.fft.irfft(np.abs(np.fft.rfft(changes, 2 * len(changes))) ** 2)
    echo = echo[: len(changes) // _FEWEST_CYCLES + 2]
    peaks = 1 + np.flatnonzero((echo[1:-1] > echo[:-2]) & (echo[1:-1] >= echo[2:]))
    peaks = peaks[echo[peaks] > _LEAST_ECHO * echo[0]]
    return int(peaks[np.argmax(echo[peaks] > 0.8 * echo[peaks].max())]) if len(peaks) else 0


def _totals(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sum of each group's rows, by the shorter loop. NumPy's `reduceat` is far slower."""
    order, sizes = np.argsort(groups, kind="stable"), np.bincount(groups)
    ends, kind = np.cumsum(sizes), np.result_type(values, np.float32)
    if len(sizes) < sizes.max():
        return np.array(
            [values[rows].sum(axis=0, dtype=kind) for rows in np.split(order, ends[:-1])]
        )
    sums = np.zeros((len(sizes), values.shape[1]), kind)
    for back in range(1, sizes.max() + 1):
        which = slice(None) if back <= sizes.min() else sizes >= back
        sums[which] += values[order[ends[which] - back]]
    return sums


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """A quotient that is 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)
