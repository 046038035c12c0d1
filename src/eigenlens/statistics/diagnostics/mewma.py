"""The multivariate exponentially weighted moving average (MEWMA) of Lowry et al. (1992).

Pieces of rows are averaged apart, in any order, and joined afterwards.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_WEIGHT = 0.1  # Of the newest row: Lowry's choice for a shift of about one standard deviation.
_KEPT = 1 - _WEIGHT
GAIN = ((2 - _WEIGHT) / _WEIGHT) ** 0.5  # What undoes the smoothing of independent rows.
RUN = (1 + _KEPT**2) / (1 - _KEPT**2)  # The statistic's correlation time, for independent rows.
_BLOCK, _REACH = 16, 128  # After `_REACH` rows, a millionth of a row's weight is left.

# Single precision halves the time, and the averages are of standardised values.
_DECAY = (_KEPT ** np.arange(1, _REACH + 1)).astype(np.float32)
_LAGS = np.subtract.outer(np.arange(_BLOCK), np.arange(_BLOCK))
_FILTER = np.tril(_WEIGHT * _KEPT**_LAGS).astype(np.float32)


def averaged(rows: np.ndarray, kept: np.ndarray | None = None) -> np.ndarray:
    """The average at each row, or each with these numbers, from a start at 0."""
    kept = np.arange(len(rows)) if kept is None else kept
    count, width = len(kept), rows.shape[1]
    if count <= _BLOCK:
        return _FILTER[:count, :count] @ rows[kept]
    # Whole blocks of rows make it a matrix product. Each starts from the end of the one before.
    blocks = rows.take(np.append(kept, kept[: -count % _BLOCK]), axis=0).reshape(-1, _BLOCK, width)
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
    return np.abs(averages.T, order="C").max(axis=0) ** 2


Judge = Callable[[np.ndarray], np.ndarray]


class Stretch(NamedTuple):
    """The averages of consecutive rows, as far as they are known without the rows before them."""

    head: np.ndarray  # The first ones, which earlier rows will change.
    judged: list[np.ndarray]  # What `judge` has made of the others.
    last: np.ndarray
    rows: int

    @classmethod
    def of(cls, rows: np.ndarray, kept: np.ndarray, judge: Judge) -> "Stretch":
        averages = averaged(rows, kept)
        judged = [judge(averages[_REACH:])] if len(kept) > _REACH else []
        return cls(averages[:_REACH].copy(), judged, averages[-1:].copy(), len(kept))

    def followed_by(self, other: "Stretch", judge: Judge) -> "Stretch":
        if not (self.rows and other.rows):
            return self if self.rows else other
        head = np.vstack([self.head, other.head + _DECAY[: len(other.head), None] * self.last])
        judged = [*self.judged, judge(head[_REACH:]), *other.judged]
        last = other.last + _KEPT**other.rows * self.last
        return Stretch(head[:_REACH], judged, last, self.rows + other.rows)

    def finished(self, judge: Judge) -> np.ndarray:
        """What `judge` makes of all the averages, if no rows come before."""
        return np.concatenate([judge(self.head), *self.judged]) if self.judged else judge(self.head)
