"""The ends of a column's scale, which its imputed values keep to."""

from typing import NamedTuple, Self

import numpy as np

FAR = np.finfo(float).max  # No bound. A saved file holds finite numbers only.
REACH = 4  # Standard deviations of the noise. Further past a bound, the model is believed.
_LONGEST_SCALE = 10  # Ratings run from 0 to 10 at most.
_FEWEST_TIES = 3  # Measurements hardly ever repeat their extreme, but at a floor or a ceiling.
_TELLING_ROWS = 2000


class Bounds(NamedTuple):
    """A value that is past `low` or `high` by less than `reach` is moved to that bound."""

    low: np.ndarray
    high: np.ndarray
    reach: np.ndarray
    follows_shifts: bool = True  # Not in format 1, whose outlier distances must stay as they were.

    @classmethod
    def of(cls, rows: np.ndarray, noise: np.ndarray) -> Self:
        """Of rows with NaN. `noise` is each column's standard deviation about its model.

        Ratings keep to the range that was observed, and so does a column at an end that many of
        its values share. Any other column without negative values keeps its sign.
        """
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        some = rows[:: 1 + len(rows) // _TELLING_ROWS]
        with np.errstate(over="ignore"):
            is_rating = (high - low <= _LONGEST_SCALE) & ~(np.abs(some - np.rint(some)) > 0).any(0)
        floor, ceiling = (
            is_rating | ((some == end).sum(axis=0) >= _FEWEST_TIES) for end in (low, high)
        )
        return cls(
            np.where(floor, low.astype(float), np.where(low >= 0, 0, -FAR)),
            np.where(ceiling, high.astype(float), FAR),
            np.where(is_rating & (noise > 0), FAR, REACH * noise),
        )

    def shifted(self, origin: np.ndarray) -> Self:
        if not self.follows_shifts:
            return self
        return self._replace(low=self.low - origin, high=self.high - origin)

    def applied(self, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """`columns` says where each value lies."""
        inside = values.clip(self.low.take(columns), self.high.take(columns))
        return np.where(np.abs(inside - values) < self.reach.take(columns), inside, values)
