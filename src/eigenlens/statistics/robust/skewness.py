"""Whether regular rows are skewed, and the transformation under which they are not."""

import numpy as np

from eigenlens.statistics.diagnostics.tails import L_SKEWNESS_ERROR, l_moments, normal_quantile

_LEVEL = 0.05  # On each side. It is lenient, since the rows tested have lost their tails.
_LEAST_SKEWNESS = 0.07  # L-skewness. With less, limits for normal rows flag about as they should.
_TESTED_ROWS = 1000  # Among so many, that much is significant.
_SHIFTS = np.array([100, 10, 4, 2, 1, 0.4, 0.15, 0.05])  # In deviations: from none to a plain log.


def _ordered(rows: np.ndarray) -> np.ndarray:
    columns = np.array(rows[:: -(-len(rows) // _TESTED_ROWS)].T, order="C")
    columns.sort()
    return columns


def _skewness(ordered: np.ndarray) -> np.ndarray:
    return l_moments(ordered - ordered.mean(axis=1, keepdims=True))[1]


def is_skewed(rows: np.ndarray) -> bool:
    """Whether any column is, by more than chance explains."""
    width, count = (columns := _ordered(rows)).shape
    chance = normal_quantile(count, _LEVEL / width) * L_SKEWNESS_ERROR / count**0.5
    return bool(np.abs(_skewness(columns)).max() > max(chance, _LEAST_SKEWNESS))


def symmetrised(cells: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Each column under the shifted logarithm that makes the trusted rows least skewed.

    This is the inverse of Tukey's g transformation. The trusted rows get unit variance.
    """
    columns = _ordered(cells[trusted])
    sides = np.where(_skewness(columns) < 0, -1, 1)
    columns = np.sort(columns * sides[:, None])
    ends, spreads = columns[:, 0], columns.std(axis=1) + 1e-300
    columns = (columns - ends[:, None]) / spreads[:, None]
    best = np.argmin([np.abs(_skewness(np.log1p(columns / each))) for each in _SHIFTS], axis=0)
    cells = np.clip((cells * sides - ends) / spreads / _SHIFTS[best], -1e50, 1e50)
    cells = np.log1p(np.maximum(cells, 0)) + np.minimum(cells, 0)  # Straight past the short end.
    return (cells - cells[trusted].mean(axis=0)) / (cells[trusted].std(axis=0) + 1e-100)
