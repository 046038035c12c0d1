"""How large each statistic may be in a normal row, and how many rows chance may flag."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from eigenlens.apps.monitoring.folds import standardise_by_others
from eigenlens.statistics.diagnostics import mewma
from eigenlens.statistics.diagnostics.tails import POWER, HotellingTail, Tail, correlation_time

MOST_EXCESS = 50  # A value this many times its limit is no chance, among however many rows.
_LEAST_BEYOND = 5  # With this many rows past a quantile, the rows themselves can give it.
# The Mahalanobis distance sees all that T² and Q do and more, so it gets the most of alpha.
_SHARES = np.array([0.2, 0.2, 0.6])
_MEMORY_SHARE = 0.1  # Of alpha. It is small, since the MEWMA's false flags come in long runs.
_TIES = 1 + 1e-9  # A limit that is one of the values must not flag its ties for their last digit.


def _hill(values: np.ndarray) -> float:
    """Hill's (1975) estimate of the tail index, from the largest √n values. At most 1."""
    top = np.sort(values)[-math.isqrt(len(values)) - 1 :]
    return min(float(np.log(top[1:] / top[0]).mean()), 1) if top[0] > 0 else 1.0


class ControlLimit(NamedTuple):
    """The `value` that a statistic of normal rows passes at `rate`.

    `tail` was fitted to the worth of `n` independent rows. `run` consecutive rows are worth one.
    Past the limit, a skewed tail is taken to fall no faster than a Pareto tail of that index.
    """

    value: float
    rate: float
    tail: Tail | HotellingTail
    n: float
    run: float = 1.0
    pareto: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, rate: float, floor: float = 0, least_run: float = 1) -> Self:
        """From consecutive normal rows, and the `floor` that rounding alone could reach."""
        run = max(correlation_time(values**POWER), least_run)
        # A square forgets twice as fast as the rows do, whose mean is as unsure as they are slow.
        n, beyond = len(values) / (2 * run - least_run), round((len(values) + 1) * rate)
        tail = Tail.of(values, n)
        if beyond >= _LEAST_BEYOND * run:
            limit = float(np.partition(values, -beyond)[-beyond])
        else:
            limit = tail.limit(n, rate)
        pareto = _hill(values) if tail.skew else 0.0
        return cls(max(limit * _TIES, floor, 1e-200), rate, tail, n, run, pareto)

    def at(self, rate: float) -> float:
        """The limit for another rate."""
        own, other = self.tail.limit(self.n, self.rate), self.tail.limit(self.n, rate)
        ratio = max(
            other / own if own else 1, (self.rate / rate) ** self.pareto * (rate < self.rate)
        )
        return self.value * min(ratio, MOST_EXCESS)


def chance_of(count: int, rows: int, rate: float, n: float, run: float) -> float:
    """That at least `count` of so many normal rows pass limits that were set from `n` rows.

    The count of independent rows is beta-binomial, since such limits have a rate only near `rate`.
    """
    fewer, rows = np.arange(math.ceil(count / run)), math.ceil(rows / run)
    a, b = rate * n, (1 - rate) * n
    ways = -special.betaln(fewer + 1, rows - fewer + 1) - np.log(rows + 1)
    terms = np.exp(ways + special.betaln(fewer + a, rows - fewer + b) - special.betaln(a, b))
    return max(1 - float(terms.sum()), 0)


def _rates(values: np.ndarray, alpha: float) -> list[float]:
    """For T², Q and the Mahalanobis distance, so that a share `alpha` of rows pass any.

    This is Hunter's (1976) bound, for normal variables with the statistics' correlations.
    """
    powers = values**POWER
    powers -= powers.sum(axis=1, keepdims=True) / powers.shape[1]
    products = powers @ powers.T
    sizes = np.sqrt(products.diagonal()) + 1e-150
    together = np.minimum(np.abs(products[2, :2]) / sizes[:2] / sizes[2], 1 - 1e-9)
    rates = alpha * _SHARES
    h, k = -special.ndtri(rates[1:])
    apart = np.sqrt(1 - together**2)
    # Owen's formula for the chance of passing two limits. It changes little with the rates.
    owen = special.owens_t(h, (k / h - together) / apart)
    owen += special.owens_t(k, (h / k - together) / apart)
    return (rates * alpha / (rates[0] + owen.sum())).tolist()


class ControlLimits(NamedTuple):
    """Together they flag a share `alpha` of normal rows.

    `alone` is for T², Q and the Mahalanobis distance, and `memory` for the MEWMA. A monitor from a
    file of version 1 has only T² and Q. `fitted` limits are for the `n` normal rows themselves.
    """

    alone: tuple[ControlLimit, ...]
    alpha: float
    n: int
    fitted: bool = False
    memory: ControlLimit | None = None
    memory_factors: np.ndarray | None = None  # What gives each average unit variance.

    @classmethod
    def of(
        cls, values: np.ndarray, white: np.ndarray, floor: float, alpha: float, n: int, fitted: bool
    ) -> Self:
        """From the three statistics of normal rows, those rows whitened, and the least Q limit."""
        rates = _rates(values, alpha * (1 - _MEMORY_SHARE))
        alone = tuple(map(ControlLimit.of, values, rates, [0, floor, 0]))
        passing = white[([limit.value for limit in alone] >= values.T).all(axis=1)]
        averages = mewma.settled(passing if len(passing) > 1 else white)
        # Slow directions are smoothed less, and would drown a shift in the others.
        prior = np.vdot(averages, averages) / averages.size
        factors = standardise_by_others(averages, prior, 2 * mewma.RUN) * mewma.GAIN
        # The error of the fitted mean is a lasting shift of new rows, but cancels among the folds.
        values = mewma.statistics(averages, np.ones(len(factors))) * (
            1 if fitted else 1 + mewma.GAIN**2 / n
        )
        memory = ControlLimit.of(values, alpha * _MEMORY_SHARE, least_run=mewma.RUN)
        return cls(alone, alpha, n, fitted, memory, factors)

    @property
    def each(self) -> tuple[ControlLimit, ...]:
        return (*self.alone, self.memory) if self.memory else self.alone

    @property
    def run(self) -> float:
        """How many consecutive normal rows are worth one independent row."""
        return max(limit.run for limit in self.alone)

    def chance_of(self, count: int, rows: int) -> float:
        """That at least `count` of so many normal rows are flagged on their own."""
        return chance_of(count, rows, self.alpha, min(limit.n for limit in self.alone), self.run)
