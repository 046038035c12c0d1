"""The largest variance that independent noise gives a component."""

import numpy as np

# Of the variance. The edge is a limit for large matrices, which one draw may pass by a little.
_EDGE_MARGIN = 1.15
# In a very tall or wide table the edge hugs the noise itself, and any faint correlation passes it.
_LEAST_RATIO = 1.6
_LEVELS = 256
_GAPS = np.geomspace(1e-4, 1e5, 128)


class Variances:
    """The noise variances of a matrix's rows, or of its columns."""

    def __init__(self, values: np.ndarray) -> None:
        self.largest, self.total = float(values.max()), float(values.sum())
        # Values that are nearly equal are pooled, so that a million rows cost no more than a few.
        relative = values / self.largest
        level = (relative * _LEVELS).astype(np.intp)
        sums, counts = np.bincount(level, relative), np.bincount(level)
        means = sums / np.maximum(counts, 1)
        self._transform = (sums / (1 + _GAPS[:, None] - means)).sum(axis=1)

    @classmethod
    def equal(cls, count: float) -> "Variances":
        """`count` variances of 1."""
        variances = cls(np.ones(1))
        variances.total, variances._transform = count, variances._transform * count
        return variances

    def pole(self, t: np.ndarray) -> np.ndarray:
        """The z above every variance v at which Σ v / (z - v) is `t`."""
        gaps = np.interp(-np.log(t), -np.log(self._transform), np.log(_GAPS))
        return self.largest * (1 + np.exp(gaps))


def noise_edge(rows: Variances, columns: Variances) -> float:
    """The squared norm of a large noise matrix whose cell (i, j) has variance rows[i]·columns[j].

    With n and d variances of 1 this is Marchenko and Pastur's (√n + √d)².
    """
    middle = np.sqrt(rows.total / rows.largest * columns.total / columns.largest)
    t = middle * np.geomspace(1e-2, 1e2, 128)
    return float((t * rows.pole(t) * columns.pole(t)).min())


def threshold(rows: Variances, columns: Variances) -> float:
    """The variance that a component must exceed, in the units of the columns' variances."""
    level = max(rows.largest * columns.total, rows.total * columns.largest)
    return max(_EDGE_MARGIN * noise_edge(rows, columns), _LEAST_RATIO * level) / rows.total
