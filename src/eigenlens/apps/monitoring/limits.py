"""How large T² and Q may be in a normal row, and how many rows chance may flag."""

from typing import NamedTuple

import numpy as np
from scipy import special

from eigenlens.statistics.diagnostics.tails import Tail, score_quantile

_LEAST_BEYOND = 5  # With this many rows past a quantile, the rows themselves can give it.
MOST_EXCESS = 50  # A Q this many times its limit is no chance, among however many rows.


def t2_limit(k: int, n: int, rate: float, fitted: bool = False) -> float:
    """For a new row it follows F, and for one of the `n` that were `fitted`, Beta."""
    if fitted:
        return (n - 1) ** 2 / n * float(special.betainccinv(k / 2, (n - k - 1) / 2, rate))
    return score_quantile(k, n, rate) ** 2


def t2_rate(k: int, n: int, limit: float) -> float:
    """The inverse of `t2_limit` for a new row."""
    return float(special.betainc((n - k) / 2, k / 2, 1 / (1 + limit * n / (n * n - 1))))


class Limits(NamedTuple):
    """`alpha` is the rate at which normal rows pass either, and `q_rate` is Q's part of it."""

    t2: float
    q: float
    alpha: float
    q_rate: float
    tail: Tail
    k: int
    n: int
    fitted: bool = False

    @classmethod
    def of(
        cls, q: np.ndarray, floor: float, k: int, n: int, alpha: float, q_rate: float, fitted: bool
    ) -> "Limits":
        """From the Q of normal rows, and the `floor` that rounding alone could reach."""
        tail, beyond = Tail.of(q), round((len(q) + 1) * q_rate)
        if beyond >= _LEAST_BEYOND:
            limit = float(np.partition(q, -beyond)[-beyond])
        else:
            limit = tail.limit(len(q), q_rate)
        # A limit that is one of the values must not flag its ties for their last digit.
        limit = max(limit * (1 + 1e-9), floor)
        return cls(t2_limit(k, n, alpha / 2, fitted), limit, alpha, q_rate, tail, k, n, fitted)

    def far(self, rows: int) -> tuple[float, float]:
        """What the worst of so many normal rows passes as rarely as one row does the limits."""
        near, far = (self.tail.limit(self.n, self.q_rate / count) for count in (1, rows))
        excess = min(far / near, MOST_EXCESS) if near else 1
        return t2_limit(self.k, self.n, self.alpha / 2 / rows, self.fitted), self.q * excess

    def chance_of(self, flagged: int, rows: int) -> float:
        """That at least so many normal rows are flagged.

        The count is beta-binomial, since limits from `n` rows have a rate that is only near alpha.
        """
        a, b, fewer = self.alpha * self.n, (1 - self.alpha) * self.n, np.arange(flagged)
        ways = -special.betaln(fewer + 1, rows - fewer + 1) - np.log(rows + 1)
        terms = np.exp(ways + special.betaln(fewer + a, rows - fewer + b) - special.betaln(a, b))
        return max(1 - float(terms.sum()), 0)
