"""The upper tails of T², Q and their like, from which limits are set at any false-alarm rate."""

import math
from typing import NamedTuple

import numpy as np

# The cube root makes a chi-squared variable normal (Wilson and Hilferty 1931). A little less also
# suits weighted sums of them, which Q is (Jackson and Mudholkar 1979).
POWER = 0.3
L_SKEWNESS_ERROR = 0.432  # Times 1/√n: its standard error in a normal sample (Hosking 1990).
_KURTOSIS_BY_CHANCE = 4 * 24**0.5  # Times 1/√n: four standard errors.
SIGNIFICANT = 2.5  # Standard errors: one-sided, under 1% by chance.


def score_quantile(k: float, n: float, rate: float) -> float:
    """The score distance that this share of new rows exceed: the root of Hotelling's limit."""
    from scipy.special import betaincinv

    rest = float(betaincinv(max(n - k, 1) / 2, k / 2, rate))
    return math.sqrt((n - 1 / n) * (1 / rest - 1))


def normal_quantile(n: float, rate: float) -> float:
    """The same for one side of one variable, whose moments are estimates from `n` rows."""
    from scipy.special import stdtrit

    return -float(stdtrit(max(n - 1, 1), rate)) * math.sqrt(1 + 1 / n)


def l_moments(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The L-scale and L-skewness of sorted values about their mean, along the last axis.

    One far value moves them far less than it does the variance and the skewness.
    """
    count = ordered.shape[-1]
    places = np.arange(1 - count, count, 2) / max(count - 1, 1)
    scale, third = ordered @ places / count, ordered @ places**2 / count
    return scale, 1.5 * (count - 1) / max(count - 2, 1) * third / (scale + 1e-300)


class HotellingTail(NamedTuple):
    """The F distribution of the T² of normal rows, which are complex if they have two `parts`."""

    k: int
    parts: int = 1

    def limit(self, n: float, rate: float) -> float:
        """What this share of new rows exceed, for a model of `n` rows."""
        return score_quantile(self.parts * self.k, self.parts * n, rate) ** 2 / self.parts


class Tail(NamedTuple):
    """A fitted distribution: (value - shift)^0.3 = mean + deviation·(exp(skew·z) - 1)/skew.

    z is standard normal. Without `skew` that is near a shifted gamma distribution, as normal rows
    give. With it, it is Tukey's g distribution, for the longer tails of other rows.
    """

    shift: float
    mean: float
    deviation: float
    skew: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, n: float = 0) -> Tail:
        """Fit the values, with `skew` if it is significant among `n` independent ones."""
        count = len(values)
        mean = float(values.sum()) / count
        excess = values / (mean or 1) - 1
        second, third = float(excess @ excess), float(excess * excess @ excess)
        share = 1 - 2 * second**2 / third / count if third > 0 else 0
        powers = np.sort(values)
        shift = min(max(share * mean, 0), float(powers[0]))
        powers = (powers - shift) ** POWER
        mean = float(powers.sum()) / count
        powers -= mean
        scale, ratio = map(float, l_moments(powers)) if n else (0, 0)
        if ratio * math.sqrt(n) <= SIGNIFICANT * L_SKEWNESS_ERROR:
            return cls(shift, mean, math.sqrt(float(powers @ powers) / max(count - 1, 1)))
        skew = ratio * (2.0467 + 0.4747 * ratio**2)  # Hosking's series for the log-normal.
        deviation = scale * skew * math.exp(-(skew**2) / 2) / math.erf(skew / 2)
        return cls(shift, mean - deviation * math.expm1(skew**2 / 2) / skew, deviation, skew)

    def limit(self, n: float, rate: float) -> float:
        """What this share of new values exceed, allowing for a fit to only `n`."""
        z = normal_quantile(n, rate)
        if self.skew:
            z = math.expm1(min(self.skew * z, 50)) / self.skew
        return self.shift + max(self.mean + z * self.deviation, 0) ** (1 / POWER)


def equated(ratios: np.ndarray, freedom: np.ndarray, whole: float) -> np.ndarray:
    """Chi-squared values over their means, as the equally rare ones with `whole` degrees."""
    spread, wanted = 2 / 9 / np.maximum(freedom, 1), 2 / 9 / max(whole, 1)
    normal = (np.cbrt(ratios) - 1 + spread) / np.sqrt(spread)
    return np.maximum(1 - wanted + normal * math.sqrt(wanted), 0) ** 3


def hill_index(values: np.ndarray) -> float:
    """Hill's (1975) estimate of the tail index, from the largest √n values. At most 1."""
    top = np.sort(values)[-math.isqrt(len(values)) - 1 :]
    return min(float(np.log(top[1:] / top[0]).mean()), 1) if top[0] > 0 else 1.0


def student_index(rows: np.ndarray) -> float:
    """The tail index of squares, if the cells follow Student's t with their own kurtosis.

    All the cells show a long tail far sooner than a few large statistics do. They are standardised,
    and each column's largest is left out, lest one outlier excuse itself.
    """
    squares, count = rows * rows, len(rows) - 1
    largest = squares.max(axis=0)
    second = (squares.sum(axis=0) - largest) / count
    fourth = (np.einsum("ij,ij->j", squares, squares) - largest**2) / count
    excess = fourth / np.maximum(second**2, 1e-12) - 3
    kurtosis = float(max(excess.mean(), excess.max() - _KURTOSIS_BY_CHANCE / count**0.5, 0))
    return kurtosis / (2 * kurtosis + 3)
