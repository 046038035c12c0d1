"""How far each reading lies from its expected value, in standard deviations of normal noise."""

from collections.abc import Callable

import numpy as np

from eigenlens.core.machine import threads

NORMAL_90 = 1.2816  # The 90% point of normal noise, and the 80% point of its size.
MARGIN = 1.1  # By which a limit allows for the error in the size of normal noise.
_LEAST_NOISE = 1e-4  # Of a place's spread. Less is the error of the fit itself.
_ROUNDING = 12**-0.5  # The least noise of whole numbers.
_FEWEST_READINGS = 20  # From so few, a deviation may be half the true one.
_PIECE_CELLS = 1 << 16  # For the cache.
# Tukey's g, which is the sigma of lognormal noise. At 0.2, a tail is too long by half at 4 sigma.
_SKEWED, _ERROR_OF_G = 0.2, 1.6  # The latter over the root of the count, for normal noise.
# The highest quantile that a tail is fitted to leaves this share, and so many readings, above it.
_TAIL, _FEWEST_IN_TAIL = 0.01, 15
_TAIL_SPAN = 25  # The lowest leaves so many times more.
# From normal noise to a lognormal over six orders of magnitude. A longer tail is made of incidents.
_TAIL_POWERS = (0.5, 4)
_HABIT = 5  # Readings above the least. Fewer may all be incidents.
_TINY = 1e-3  # Keeps tied quantiles out of the logarithms.
_ROUTINE = 0.05  # Of the readings. Drops to the least value that are as common are no incidents.


def _by_places(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Run a function of each place's own cells on a few places at a time, in the cache."""

    def run(*arrays: np.ndarray) -> np.ndarray:
        step = max(_PIECE_CELLS // len(arrays[0]), 8)

        def some(start: int) -> np.ndarray:
            return function(*(np.asfortranarray(a[..., start : start + step]) for a in arrays))

        return np.hstack(list(threads.run_in_order(some, range(0, arrays[0].shape[1], step))))

    return run


def quantiles(cells: np.ndarray, shares: float | np.ndarray = 0.5) -> np.ndarray:
    """Of each column, without its NaN."""
    last = np.count_nonzero(~np.isnan(cells), axis=0) - 1
    ranks = np.multiply.outer(shares, last).round().astype(int)
    return np.sort(cells, axis=0)[ranks, np.arange(cells.shape[1])]


def are_whole(values: np.ndarray) -> np.ndarray:
    return ~(np.floor(values) < values).any(axis=0)


class Departures:
    """The readings of a grid, ready to be compared with any estimate of them.

    Attributes:
        spread: A robust size of each place's variation, above 0.
    """

    def __init__(self, values: np.ndarray) -> None:
        self._values, self.spread = values, _spread(values)
        # Dry days and idle hours tell nothing of the noise at other times.
        least = np.nanmin(values, axis=0)
        self._is_active = values > least
        self._counts = self._is_active.sum(axis=0)
        self._skewness = _skewness(
            _deciles(np.where(self._is_active, values, np.nan)) / self.spread
        )
        self._is_idle = values == least

    def scores(self, expected: np.ndarray) -> np.ndarray:
        """Signed, and 0 where there is no reading."""
        scores = standardised(self._values, expected, self.spread)
        active = np.where(self._is_active, scores, np.nan)
        drops = np.mean(self._is_idle & (scores < -NORMAL_90), axis=0)
        if (skewed := self._skewed(active, np.median(drops) > _ROUTINE)).any():
            sizes = quantiles(np.abs(active[:, skewed]), 0.8) / NORMAL_90
            relative = scores[:, skewed] / np.maximum(sizes, 1)
            read = relative[~np.isnan(self._values[:, skewed])]
            high = _normal_equivalents(relative, relative[self._is_active[:, skewed]], len(read))
            low = _normal_equivalents(-relative, -read, len(read))
            scores[:, skewed] = relative.clip(-MARGIN * low, MARGIN * high)
        return scores

    def _skewed(self, active: np.ndarray, is_zero_inflated: bool) -> np.ndarray:
        """The places whose noise is lopsided, or that mostly rest at their least reading."""
        deciles = _deciles(active)
        g, error = _skewness(deciles), 3 * _ERROR_OF_G / np.sqrt(np.maximum(self._counts, 1))
        # A place is taken to be like the others, unless its own readings show that it is not.
        g = np.clip(np.median(g), g - error, g + error)
        # Incidents make the departures lopsided too, but seldom the bulk of the readings.
        is_lopsided = (np.abs(g) > _SKEWED) & (self._skewness * np.sign(g) > _SKEWED - error)
        is_lopsided &= np.ptp(deciles, axis=0) > NORMAL_90  # Else the noise is only rounding.
        is_resting = is_zero_inflated | (self._counts < self._is_idle.sum(axis=0))
        return (is_lopsided | is_resting) & (self._counts >= _HABIT)


def _skewness(deciles: np.ndarray) -> np.ndarray:
    """Tukey's g."""
    lower, upper = np.maximum(np.diff(deciles, axis=0), _TINY)
    return np.nan_to_num(np.log(upper / lower)) / NORMAL_90


@_by_places
def _deciles(cells: np.ndarray) -> np.ndarray:
    return quantiles(cells, np.array([0.1, 0.5, 0.9]))


@_by_places
def _spread(values: np.ndarray) -> np.ndarray:
    distances = np.abs(values - quantiles(values))
    spread = quantiles(distances, 0.8)
    spread = np.where(spread > 0, spread, np.nanmean(distances, axis=0))
    return np.where(spread > 0, spread, 1)


@_by_places
def standardised(values: np.ndarray, expected: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Departures in standard deviations, which at each place are a line in the expected size."""
    departures, seen = (values - expected) / spread, ~np.isnan(values)
    sizes, counts = np.abs(departures), seen.sum(axis=0)
    noise = quantiles(sizes, 0.8) / NORMAL_90
    levels = np.abs(expected) / spread * seen
    levels = (levels - levels.sum(axis=0) / counts) * seen
    # The ridge keeps the line flat where the expected size varies only by its rounding.
    squares = np.einsum("tp,tp->p", levels, levels) + _TINY * counts
    for _ in range(2):
        capped = np.fmin(sizes, 3 * noise) * seen
        mean, slope = capped.sum(axis=0) / counts, np.einsum("tp,tp->p", capped, levels)
        line = mean + levels * np.maximum(slope / squares, 0)
        noise = np.maximum(line, mean / 2) * np.sqrt(np.pi / 2)
    least = np.maximum(_ROUNDING * are_whole(values) / spread, _LEAST_NOISE)
    noise = np.maximum(noise * (1 + _FEWEST_READINGS / counts), least)
    return np.where(seen, departures / noise, 0)


def _normal_equivalents(scores: np.ndarray, sample: np.ndarray, count: int) -> np.ndarray:
    """The normal deviate that is as rare as each score, if `sample` is the top of `count` readings.

    The tail is a shifted Weibull one, which takes in the normal, the gamma and nearly the
    lognormal. Its quantiles are a power of the hazard, -log(share above), so three determine it.
    """
    from scipy.special import ndtri_exp

    last = min(max(_TAIL, _FEWEST_IN_TAIL / len(sample)), 0.1)
    hazards = np.geomspace(-np.log(min(_TAIL_SPAN * last, 0.5)), -np.log(last), 3)
    points, step = np.quantile(sample, -np.expm1(-hazards)), np.log(hazards[1] / hazards[0])
    lower, upper = np.maximum(np.diff(points), _TINY)
    power = np.clip(np.log(upper / lower) / step, *_TAIL_POWERS)
    growth = np.maximum(1 - np.expm1(-power * step) * (scores - points[-1]) / upper, _TINY)
    return np.maximum(
        -ndtri_exp(np.log(len(sample) / count) - hazards[-1] * growth ** (1 / power)), 0
    )
