"""Limits for new rows, from the rows that a model was fitted to."""

import numpy as np

from eigenlens.core.sources.base import Source
from eigenlens.statistics.diagnostics.distances import Subspace, unit
from eigenlens.statistics.diagnostics.outliers import Limits, distances
from eigenlens.statistics.diagnostics.tails import Tail
from eigenlens.statistics.missing.imputation import Imputer
from eigenlens.statistics.missing.survey import even_shares

ROWS_A_COMPONENT = 3  # With fewer, distances along the components say nothing.
_MOST_LEVERAGE = 0.9  # Past this, a first-order correction means nothing.


def _as_if_complete(q: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """A missing value adds only its mean to Q. This deals out its scatter, evenly by rank."""
    from scipy.special import ndtri

    order, draws = np.argsort(q, kind="stable"), np.empty(len(q))
    draws[order] = ndtri(even_shares(1, len(q))) ** 2
    return np.maximum(q + lost * (draws - 1), 0)


def _as_if_new(found: np.ndarray, shares: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Rows pull a fit towards themselves. This undoes that in their T² and Q, to first order."""
    (t2, q), lost = found[:2] ** 2, found[3]
    if lost.any():
        q = _as_if_complete(q, lost)
    rest = 1 - np.minimum(shares * (1 + t2), _MOST_LEVERAGE)
    # In wide data a component may be no more than single rows' noise, which no new row shares.
    noise = np.minimum(np.mean(shares * q) / deviations**2, 1)
    return np.array([t2 / rest, q / rest ** (2 - noise.sum() / max(len(noise), 1))])


def limits_of(
    imputer: Imputer, source: Source, counts: np.ndarray, skewed: bool = False
) -> tuple[Limits, np.ndarray]:
    """And the rows' `distances`. `counts` are the weights that they had in the fit."""
    fitted, used = imputer.fitted, counts > 0
    shares = counts[used] / counts.sum()
    rank = min(int(np.count_nonzero(~fitted.is_null)), max(len(shares) // ROWS_A_COMPONENT, 1))
    space = Subspace.of(imputer, rank, unit(fitted))
    floor, rows = space.rounding(fitted, source.epsilon), float(1 / (shares @ shares))
    found = distances(imputer, source, space, floor)
    t2, q = _as_if_new(found[:, used], shares, space.deviations)
    tails = (Tail.of(q, rows), Tail.of(t2, rows)) if skewed and rank else (Tail.of(q), None)
    return Limits(len(shares), rank, rows, floor, *tails), found
