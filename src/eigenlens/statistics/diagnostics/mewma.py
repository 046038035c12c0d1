"""The multivariate exponentially weighted moving average (MEWMA) of Lowry et al. (1992).

Pieces of rows are averaged apart, in any order, and joined afterwards.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.core import kernels

_WEIGHT = 0.1  # Of the newest row: Lowry's choice for a shift of about one standard deviation.
_KEPT = 1 - _WEIGHT
GAIN = ((2 - _WEIGHT) / _WEIGHT) ** 0.5  # What undoes the smoothing of independent rows.
RUN = (1 + _KEPT**2) / (1 - _KEPT**2)  # The statistic's correlation time, for independent rows.
_BLOCK, _REACH = 16, 128  # After `_REACH` rows, a millionth of a row's weight is left.

# Single precision halves the time, and the averages are of standardised values.
_DECAY = (_KEPT ** np.arange(1, _REACH + 1)).astype(np.float32)
_LAGS = np.subtract.outer(np.arange(_BLOCK), np.arange(_BLOCK))
_FILTER = np.tril(_WEIGHT * _KEPT**_LAGS).astype(np.float32)


def averaged(rows: np.ndarray) -> np.ndarray:
    """The average at each row, from a start at 0."""
    count, width = rows.shape
    if count <= _BLOCK:
        return _FILTER[:count, :count] @ rows
    # Whole blocks of rows make it a matrix product. Each starts from the end of the one before.
    blocks = np.concatenate([rows, rows[: -count % _BLOCK]]).reshape(-1, _BLOCK, width)
    ends, step = _FILTER[-1] @ blocks, 1
    while step * _BLOCK < min(count, 2 * _REACH):
        ends[step:] += _KEPT ** (step * _BLOCK) * ends[:-step]
        step *= 2
    blocks[1:, 0] += _KEPT / _WEIGHT * ends[:-1]
    return (_FILTER @ blocks).reshape(-1, width)[:count]


def settled(rows: np.ndarray) -> np.ndarray:
    """The averages, each scaled so that independent rows would keep their variance in it."""
    averages = averaged(rows)
    averages[:_REACH] /= np.sqrt(1 - _DECAY[: len(rows), None] ** 2)
    return averages * GAIN


def statistics(averages: np.ndarray) -> np.ndarray:
    """The largest square in each row of averages, which have unit variance.

    Lowry's sum of squares would drown a shift of one column in the noise of all the others, so
    these are simultaneous charts of regression-adjusted variables, as in Hawkins (1993).
    """
    return np.maximum.reduce(np.square(averages.T, order="C"))


class Stretch(NamedTuple):
    """The averages of consecutive rows, as far as they are known without the rows before them."""

    head: np.ndarray  # The first ones, which earlier rows will change.
    judged: list[np.ndarray]  # The statistic and the suspect of the others.
    last: np.ndarray
    rows: int


class Chart(NamedTuple):
    """For rows of `k` scores and then columns, whose averages `factors` give unit variance.

    Where the statistic is past `warning`, its suspect is the column with the largest average.
    """

    factors: np.ndarray
    k: int
    warning: float

    def stretch(self, rows: np.ndarray, kept: np.ndarray, compiled: bool = False) -> Stretch:
        """Of the rows with these numbers."""
        first = rows.take(kept[:_REACH] if compiled else kept, axis=0)
        averages = averaged(np.multiply(first, self.factors, out=first).astype(np.float32))
        if len(kept) <= _REACH:
            return Stretch(averages, [], averages[-1:], len(kept))
        if compiled:
            return Stretch(averages, *self._continued(averages[-1], rows, kept[_REACH:]), len(kept))
        judged = [self._judged(averages[_REACH:])]
        return Stretch(averages[:_REACH].copy(), judged, averages[-1:].copy(), len(kept))

    def joined(self, first: Stretch, second: Stretch) -> Stretch:
        if not (first.rows and second.rows):
            return first if first.rows else second
        head = np.vstack([first.head, second.head + _DECAY[: len(second.head), None] * first.last])
        judged = [*first.judged, self._judged(head[_REACH:]), *second.judged]
        last = second.last + _KEPT**second.rows * first.last
        return Stretch(head[:_REACH], judged, last, first.rows + second.rows)

    def finished(self, stretch: Stretch) -> np.ndarray:
        """The statistic and the suspect of each row, if no rows come before."""
        head = self._judged(stretch.head)
        return np.concatenate([head, *stretch.judged]) if stretch.judged else head

    def _judged(self, averages: np.ndarray) -> np.ndarray:
        found = np.zeros((len(averages), 2))
        found[:, 0] = values = statistics(averages)
        if len(past := (values > self.warning).nonzero()[0]):
            found[past, 1] = np.abs(averages[past, self.k :]).argmax(axis=1)
        return found

    def _continued(
        self, last: np.ndarray, rows: np.ndarray, kept: np.ndarray
    ) -> tuple[list[np.ndarray], np.ndarray]:
        from eigenlens.core.kernels.ewma import largest_averages

        width, found = len(last), np.empty((len(kept), 2))
        work = np.zeros((3, width + kernels.register_bytes() // 8))
        work[:2, :width] = _WEIGHT * self.factors, last
        named = self.k, float(self.warning)
        largest_averages(np.ascontiguousarray(rows), kept, _KEPT, named, work.ravel(), found)
        return [found], work[1:2, :width].astype(np.float32)
