"""How large each statistic may be in a normal row, and how many rows chance may flag."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from eigenlens.apps.monitoring.folds import standardise_by_others
from eigenlens.statistics.diagnostics import mewma
from eigenlens.statistics.diagnostics.autocorrelation import autoregressive_times, correlation_time
from eigenlens.statistics.diagnostics.tails import (
    POWER,
    HotellingTail,
    Tail,
    hill_index,
    student_index,
)

MOST_EXCESS = 50  # A value this many times its limit is no chance, among however many rows.
WARNING = 0.1  # A MEWMA that normal rows pass this often has not come back to normal.
_LEAST_BEYOND = 5  # With this many rows past a quantile, the rows themselves can give it.
# The Mahalanobis distance sees all that T² and Q do and more, so it gets the most of alpha.
_SHARES = np.array([0.2, 0.2, 0.6])
_MEMORY_SHARE = 0.1  # Of alpha. It is small, since the MEWMA's false flags come in long runs.
_FEWEST_DEGREES = 4  # With fewer, Student's t has no kurtosis, and quantiles without bound.
_LEAST_SPREAD = 0.3  # Of what the model gives a part. One that varies less holds only rounding.
_TIES = 1 + 1e-9  # A limit that is one of the values must not flag its ties for their last digit.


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
    def of(
        cls,
        values: np.ndarray,
        rate: float,
        floor: float,
        pareto: float,
        run: float,
        own: float = 1,
    ) -> Self:
        """From consecutive normal rows, and the `floor` that rounding alone could reach.

        `pareto` and `run` are the least to assume. `own` is the run among independent rows.
        """
        run, count = max(correlation_time(values**POWER), run), len(values)
        # A square forgets twice as fast as the rows do, whose mean is as unsure as they are slow.
        n = count / (2 * run - own)
        tail, beyond = Tail.of(values, n), round((count + 1) * rate)
        place = min(max(beyond, round(_LEAST_BEYOND * run)), count)
        limit = float(np.partition(values, -place)[-place])
        if beyond < place:  # Weissman's (1978) extrapolation, if it reaches further than the fit.
            limit = max(tail.limit(n, rate), limit * (place / (count + 1) / rate) ** pareto)
        pareto = max(pareto, hill_index(values)) if tail.skew else pareto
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


class Parts(NamedTuple):
    """What the MEWMA follows in normal rows: `k` scores, then the regression-adjusted columns."""

    values: np.ndarray  # Each column is divided by its unit.
    units: np.ndarray
    k: int
    pareto: float  # The tail index of their squares.

    @classmethod
    def of(
        cls, scores: np.ndarray, gradients: np.ndarray, steps: np.ndarray, others: np.ndarray | None
    ) -> Self:
        """`steps` would give the gradients unit variance, if the model were exact.

        `others` show the tails in their place.
        """
        values, k = np.hstack([scores, gradients]), scores.shape[1]
        spreads = np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        with np.errstate(divide="ignore"):
            units = np.maximum(spreads, _LEAST_SPREAD / np.append(np.ones(k), steps))
        values /= units
        return cls(values, units, k, student_index(values if others is None else others))


def _memory(
    passing: np.ndarray, times: np.ndarray, run: float, rate: float, pareto: float, excess: float
) -> tuple[ControlLimit, np.ndarray]:
    """The MEWMA's limit, and the factors that give the parts' averages unit variance."""
    averages = mewma.settled(passing)
    # Slow parts are smoothed less, and would drown a shift in the others.
    prior = np.vdot(averages, averages) / averages.size
    factors = standardise_by_others(averages, prior, 2 * mewma.RUN) * mewma.GAIN
    values = mewma.statistics(averages) * excess
    # Averages of passing rows have shorter tails than the rows. Half holds for Student's t(5).
    limit = ControlLimit.of(values, rate, 0, pareto / 2, mewma.RUN + run - 1, mewma.RUN)
    # A slow part's variance is the less sure, so it keeps to Student's t with fewer degrees.
    degrees = np.maximum(len(passing) / (mewma.RUN + np.append(times, 1) - 1), _FEWEST_DEGREES)
    quantiles = special.stdtrit(degrees, rate / len(times))
    return limit, factors * quantiles[-1] / quantiles[:-1]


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
        cls, values: np.ndarray, parts: Parts, floor: float, alpha: float, n: int, fitted: bool
    ) -> Self:
        """From the three statistics of normal rows, their parts, and the least Q limit."""
        rates, (rows, units, k, pareto) = _rates(values, alpha * (1 - _MEMORY_SHARE)), parts
        # The parts show how slow the rows are more surely than sums of their squares do.
        times = autoregressive_times(rows)
        along, across = float(times[:k].mean()), float(times[k:].mean())
        runs = along, across, across + (along - across) * k / (len(times) - k)
        alone = tuple(
            map(ControlLimit.of, values, rates, [0, floor, 0], [pareto] * 3, runs, strict=True)
        )
        passing = rows[([limit.value for limit in alone] >= values.T).all(axis=1)]
        # The error of the fitted mean is a lasting shift of new rows, but cancels among the folds.
        excess, rate = 1 if fitted else 1 + mewma.GAIN**2 / n, alpha * _MEMORY_SHARE
        memory, factors = _memory(
            passing if len(passing) > 1 else rows, times, along, rate, pareto, excess
        )
        return cls(alone, alpha, n, fitted, memory, factors / units)

    @property
    def each(self) -> tuple[ControlLimit, ...]:
        return (*self.alone, self.memory) if self.memory else self.alone

    @property
    def warning(self) -> float:
        """The warning limit of the MEWMA."""
        assert self.memory
        return min(self.memory.at(WARNING), self.memory.value)

    @property
    def run(self) -> float:
        """How many consecutive normal rows are worth one independent row."""
        return max(limit.run for limit in self.alone)

    def chance_of(self, count: int, rows: int) -> float:
        """That at least `count` of so many normal rows are flagged on their own."""
        return chance_of(count, rows, self.alpha, min(limit.n for limit in self.alone), self.run)
