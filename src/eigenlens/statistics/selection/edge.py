"""The largest variance that independent noise gives a component."""

from functools import cached_property
from math import sqrt

import numpy as np

# Of the variance. The edge is a limit for large matrices, which one draw may pass by a little.
EDGE_MARGIN = 1.15
# In a very tall or wide table the edge hugs the noise itself, and any faint correlation passes it.
_LEAST_RATIO = 1.6
# Grids fine enough to give the edge to three digits.
_LEVELS, _GAPS, _STEPS = 256, np.geomspace(1e-4, 1e5, 128), np.geomspace(1e-2, 1e2, 128)
_LOG_GAPS = np.log(_GAPS)


class Variances:
    """The noise variances of a matrix's rows, or of its columns; or a count of variances of 1."""

    def __init__(self, values: np.ndarray | float) -> None:
        self._values = values
        if isinstance(values, np.ndarray):
            self.largest, self.total = float(values.max()), float(values.sum())
            self.mean = self.total / len(values)
        else:
            self.largest, self.total, self.mean = 1.0, values, 1.0

    @classmethod
    def equal(cls, count: float) -> Variances:
        """`count` variances of 1."""
        return cls(count)

    def pole(self, t: np.ndarray) -> np.ndarray:
        """The z above every variance v at which Σ v / (z - v) is `t`."""
        if not isinstance(self._values, np.ndarray):
            return 1 + self.total / t
        return self.largest * (1 + np.exp(np.interp(-np.log(t), self._log_transform, _LOG_GAPS)))

    @cached_property
    def _log_transform(self) -> np.ndarray:
        sums = means = np.divide(self._values, self.largest)
        if len(sums) > _LEVELS:  # Near values are pooled, so that a million cost as much as a few.
            level = (sums * _LEVELS).astype(np.intp)
            sums = np.bincount(level, sums)
            means = sums / np.maximum(np.bincount(level), 1)
        return -np.log((1 / (1 + _GAPS[:, None] - means)) @ sums)


def noise_edge(rows: Variances, columns: Variances) -> float:
    """The squared norm of a large noise matrix whose cell (i, j) has variance rows[i]·columns[j].

    With n and d variances of 1 this is Marchenko and Pastur's (√n + √d)².
    """
    t = sqrt(rows.total / rows.largest * columns.total / columns.largest) * _STEPS
    return float((t * rows.pole(t) * columns.pole(t)).min())


def threshold(rows: Variances, columns: Variances) -> float:
    """The variance that a component must exceed, in the units of the columns' variances."""
    return _with_margins(noise_edge(rows, columns), rows, columns)


def ceiling(rows: Variances, columns: Variances) -> float:
    """An upper bound on `threshold`, in closed form."""
    most = (sqrt(rows.total * columns.largest) + sqrt(columns.total * rows.largest)) ** 2
    return _with_margins(most, rows, columns)


def exceeds(variance: float, rows: Variances, columns: Variances) -> bool:
    """Whether it is above `threshold`, which closed-form bounds on the edge mostly settle."""
    if variance > ceiling(rows, columns):
        return True
    least = (sqrt(rows.total * columns.mean) + sqrt(columns.total * rows.mean)) ** 2
    return variance > _with_margins(least, rows, columns) and variance > threshold(rows, columns)


def _with_margins(edge: float, rows: Variances, columns: Variances) -> float:
    level = max(rows.largest * columns.total, rows.total * columns.largest)
    return max(EDGE_MARGIN * edge, _LEAST_RATIO * level) / rows.total
