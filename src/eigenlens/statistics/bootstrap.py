"""Bootstrap intervals for the variances, shares and loadings of principal components.

They come from the resamples' first two moments, which need fewer resamples than percentiles do,
and no memory for each.
"""

from typing import NamedTuple

import numpy as np

from eigenlens.statistics.resamples import Spread
from eigenlens.statistics.supplementary import ratio

LEVEL = 0.95
RESAMPLES, FEWEST_RESAMPLES = 500, 20  # They give an interval's width to about 3% and 16%.
# Nanoseconds on one slow core, as measured: for a cell that is drawn or rescaled, an entry of a
# matrix that is decomposed, and a multiply-add.
_CELL, _ENTRY, _PRODUCT = 5, 80, 0.05
_CHEAP = 0.7e9  # So that an estimate that is somewhat low still means under a second.


class Intervals(NamedTuple):
    """The last axis holds the lower and the upper end."""

    variances: np.ndarray  # Components x 2.
    shares: np.ndarray  # Components x 2.
    loadings: np.ndarray  # Variables x components x 2.


def intervals(
    spread: Spread,
    variances: np.ndarray,
    shares: np.ndarray,
    loadings: np.ndarray,
    reliability: np.ndarray | float = 1.0,
    observed: np.ndarray | float = 1.0,
) -> Intervals:
    """Intervals for these estimates.

    Imputed values vary less than real ones, though they leave the estimates less sure. Both
    effects go with the fraction of missing information, by which the intervals are widened.

    Args:
        reliability: The share of each component's variance that its imputed scores have.
        observed: The share of each variable's cells that were observed, as a column.
    """
    from scipy.special import stdtrit

    # Student's t and the divisor n - 1 offset the bootstrap's narrowness (Hesterberg 2015).
    freedom = max(spread.rows - 1, 1)
    reach = stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(1 + 1 / freedom) / reliability
    margin = reach * spread.loadings / observed
    # A scaled component's variance moves with the columns' noise, which only observed cells have.
    reach /= np.mean(observed) ** (spread.power / 2)
    odds, held = _factors(spread.logit_shares, reach), shares[:, None]
    return Intervals(
        variances[:, None] * _factors(spread.log_variances, reach),
        np.minimum(ratio(held * odds, 1 - held + held * odds), 1),
        np.clip(np.stack([loadings - margin, loadings + margin], axis=-1), -1, 1),
    )


def _factors(differences: np.ndarray, reach: np.ndarray | float) -> np.ndarray:
    """Normal intervals that span those with and without the bootstrap's correction for bias.

    The correction is itself an estimate: alone, it covers 90% of eigenvalues from 100 rows.
    """
    bias, margin = differences.mean(axis=0), reach * differences.std(axis=0, ddof=1)
    ends = np.column_stack([np.minimum(-bias, 0) - margin, np.maximum(-bias, 0) + margin])
    return np.exp(np.clip(ends, -700, 700))


def is_cheap(rows: int, width: int, k: int, rescaled: bool) -> bool:
    """Whether the usual number of resamples takes under a second, judged by size alone."""
    rank = min(rows - 1, width)
    cells = rows * rank + 2 * rescaled * width * (k + 1)
    each = cells * (_CELL + _PRODUCT * rank / 2) + rank**2 * (_ENTRY + 4 * _PRODUCT * rank)
    return RESAMPLES * each <= _CHEAP
