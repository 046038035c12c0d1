"""How far normal rows go along some components, and from them."""

import math
from typing import NamedTuple

import numpy as np

# The cube root makes a chi-squared variable normal. A little less also suits mixtures of them.
_POWER = 0.3


def score_quantile(k: float, n: float, rate: float) -> float:
    """The score distance that this share of new rows exceed: the root of Hotelling's limit."""
    from scipy.special import betaincinv

    rest = float(betaincinv(max(n - k, 1) / 2, k / 2, rate))
    return math.sqrt((n - 1 / n) * (1 / rest - 1))


def normal_quantile(n: float, rate: float) -> float:
    """The same for one side of one variable, whose moments are estimates from `n` rows."""
    from scipy.special import stdtrit

    return -float(stdtrit(max(n - 1, 1), rate)) * math.sqrt(1 + 1 / n)


class Tail(NamedTuple):
    """A shifted gamma distribution of Q, as the moments of a power of it that is near normal."""

    shift: float
    mean: float
    deviation: float

    @classmethod
    def of(cls, q: np.ndarray) -> "Tail":
        mean = float(q.mean())
        excess = q / (mean or 1) - 1
        second, third = float(excess @ excess), float(excess * excess @ excess)
        share = 1 - 2 * second**2 / third / len(q) if third > 0 else 0
        shift = min(max(share * mean, 0), float(q.min()))
        powers = (q - shift) ** _POWER
        return cls(shift, float(powers.mean()), float(powers.std(ddof=1)))

    def limit(self, n: float, rate: float) -> float:
        power = self.mean + normal_quantile(n, rate) * self.deviation
        return self.shift + max(power, 0) ** (1 / _POWER)
