"""How many components are wanted: the one home of truncation."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from eigenlens.errors import InputError


class Truncation(NamedTuple):
    """The `most` components, or the fewest of them that hold a `share` of the total."""

    most: int
    share: float | None = None

    @classmethod
    def make(cls, k: Any, most: int, reason: str = "") -> Truncation:
        if k is None:
            return cls(most)
        if type(k) is int and 1 <= k <= most:
            return cls(k)
        if not isinstance(k, bool) and isinstance(k, numbers.Real):
            if 0 < float(k) < 1:
                return cls(most, float(k))
            # 1.0 could mean one component or all of the variance.
            if isinstance(k, numbers.Integral) and 1 <= int(k) <= most:
                return cls(int(k))
        raise InputError(
            f"k must be a whole number from 1 to {most:,}{reason}, a fraction between 0 and 1, "
            f"or left out for all; got {k!r}"
        )

    def needed(self, values: np.ndarray, total: float) -> int:
        """How many to keep. More than `len(values)` if those fall short."""
        if self.share is None:
            return self.most
        # A share that is met exactly must not hang on the last bit of a sum.
        target = self.share * total * (1 - 1e-13)
        return min(int(np.searchsorted(np.cumsum(values * values), target)) + 1, self.most)
